// The pass `change`, which runs at the start of a standard pipeline and does what `-change=` says.
#include "llvm/ADT/Statistic.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

using namespace llvm;

#define DEBUG_TYPE "change"
ALWAYS_ENABLED_STATISTIC(NumShifts, "Multiplications that became shifts");

namespace {

enum Kind : uint8_t { Nothing, Shift, DropFlag, Miscompile, Burn };
cl::opt<Kind>
    Chosen("change",
           cl::values(clEnumValN(Shift, "shift", "a multiplication becomes a shift, without its flags"),
                      clEnumValN(DropFlag, "drop-flag", "an addition loses nsw"),
                      clEnumValN(Miscompile, "miscompile", "an exclusive or becomes an or"),
                      clEnumValN(Burn, "burn", "count to -burn-rounds in each function")));
cl::opt<unsigned> Rounds("burn-rounds");

void replace(Instruction &Old, Instruction::BinaryOps Opcode, Value *Right) {
  Old.replaceAllUsesWith(BinaryOperator::Create(Opcode, Old.getOperand(0), Right, "", Old.getIterator()));
  Old.eraseFromParent();
}

struct ChangePass : PassInfoMixin<ChangePass> {
  static PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (volatile unsigned Left = Chosen == Burn ? Rounds.getValue() : 0; Left > 0;)
      Left = Left - 1;
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      auto *Factor = I.getOpcode() == Instruction::Mul ? dyn_cast<ConstantInt>(I.getOperand(1)) : nullptr;
      if (Chosen == Shift && Factor && Factor->getValue().isPowerOf2()) {
        replace(I, Instruction::Shl, ConstantInt::get(I.getType(), Factor->getValue().logBase2()));
        ++NumShifts;
      } else if (Chosen == DropFlag && I.getOpcode() == Instruction::Add) {
        I.setHasNoSignedWrap(false);
      } else if (Chosen == Miscompile && I.getOpcode() == Instruction::Xor) {
        replace(I, Instruction::Or, I.getOperand(1));
      }
    }
    return PreservedAnalyses::none();
  }
};

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "change", "1", [](PassBuilder &Builder) {
            Builder.registerPipelineStartEPCallback([](ModulePassManager &Passes, OptimizationLevel) {
              Passes.addPass(createModuleToFunctionPassAdaptor(ChangePass()));
            });
          }};
}
