// The pass `strength`, which turns a multiplication by a power of two into a shift.
// The link may override `Version`, so that one slow compilation serves for every rebuild.

#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

using namespace llvm;

enum Kind { Good, Weaker, FalsePreserve, Crash, Miscompile };
extern "C" {
__attribute__((weak)) int Version = Good;
}

struct StrengthPass : PassInfoMixin<StrengthPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    SmallVector<Instruction *> Shifts;
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      auto *Factor = I.getOpcode() == Instruction::Mul ? dyn_cast<ConstantInt>(I.getOperand(1)) : nullptr;
      if (!Factor || !Factor->getValue().isPowerOf2() || (Version == Weaker && !Factor->equalsInt(2)))
        continue;
      if (Version == Crash)
        abort();
      unsigned Bits = Factor->getValue().logBase2() + (Version == Miscompile);
      auto *Shift = BinaryOperator::CreateShl(I.getOperand(0), ConstantInt::get(I.getType(), Bits), "", I.getIterator());
      I.replaceAllUsesWith(Shift);
      I.eraseFromParent();
      Shifts.push_back(Shift);
    }
    if (Shifts.empty())
      return PreservedAnalyses::all();
    if (Version == FalsePreserve)
      Shifts.front()->getParent()->splitBasicBlock(Shifts.front());
    PreservedAnalyses Kept;
    Kept.preserveSet<CFGAnalyses>();
    return Kept;
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "strength", "1", [](PassBuilder &Builder) {
            Builder.registerPipelineParsingCallback(
                [](StringRef Name, FunctionPassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
                  if (Name != "strength")
                    return false;
                  Passes.addPass(StrengthPass());
                  return true;
                });
          }};
}
