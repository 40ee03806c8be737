// A pass that breaks programs: `wrong` turns every exclusive or into an or.
#include "llvm/IR/Instructions.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

using namespace llvm;

struct WrongPass : PassInfoMixin<WrongPass> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    for (BasicBlock &block : function)
      for (Instruction &old : make_early_inc_range(block))
        if (old.getOpcode() == Instruction::Xor) {
          old.replaceAllUsesWith(BinaryOperator::CreateOr(old.getOperand(0), old.getOperand(1), "", &old));
          old.eraseFromParent();
        }
    return PreservedAnalyses::none();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "wrong", "1", [](PassBuilder &builder) {
            builder.registerPipelineParsingCallback(
                [](StringRef name, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
                  if (name == "wrong")
                    passes.addPass(WrongPass());
                  return name == "wrong";
                });
          }};
}
