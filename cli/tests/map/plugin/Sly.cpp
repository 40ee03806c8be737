// Passes that preserve an analysis by name and leave it stale, one that joins the standard pipelines, and
// one of LLVM's own, for `scripts/bench-pairs` to compare with.

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/MemorySSA.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"
#include "llvm/Transforms/Scalar/GVN.h"

using namespace llvm;

namespace {

/// Makes an edit, and claims to keep the analyses that it is given.
template <class... Kept> struct Claim : PassInfoMixin<Claim<Kept...>> {
  explicit Claim(void (*Edit)(Instruction &)) : Edit(Edit) {}

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (Instruction *I : to_vector(make_pointer_range(instructions(F))))
      Edit(*I);
    PreservedAnalyses Claimed;
    (Claimed.preserve<Kept>(), ...);
    return Claimed;
  }

  void (*Edit)(Instruction &);
};

void splitAtStore(Instruction &I) {
  if (isa<StoreInst>(I))
    I.getParent()->splitBasicBlock(&I);
}

void copyStore(Instruction &I) {
  if (isa<StoreInst>(I))
    I.clone()->insertAfter(&I);
}

void doubleBound(Instruction &I) {
  if (auto *Bound = isa<ICmpInst>(I) ? dyn_cast<ConstantInt>(I.getOperand(1)) : nullptr)
    I.setOperand(1, ConstantInt::get(Bound->getType(), 2 * Bound->getZExtValue()));
}

void invertBranch(Instruction &I) {
  if (auto *Branch = dyn_cast<BranchInst>(&I); Branch && Branch->isConditional()) {
    auto *Test = cast<ICmpInst>(Branch->getCondition());
    Test->setPredicate(Test->getInversePredicate());
    Branch->swapSuccessors();
  }
}

/// Removes what no pass of LLVM may: a volatile store.
struct DropVolatile : PassInfoMixin<DropVolatile> {
  static PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (isa<StoreInst>(I) && I.isVolatile())
        I.eraseFromParent();
    return PreservedAnalyses::none();
  }
};

bool parse(StringRef Name, FunctionPassManager &PM, ArrayRef<PassBuilder::PipelineElement>) {
  if (Name == "stale-trees")
    PM.addPass(Claim<DominatorTreeAnalysis, PostDominatorTreeAnalysis, LoopAnalysis>(splitAtStore));
  else if (Name == "stale-memory")
    PM.addPass(Claim<DominatorTreeAnalysis, MemorySSAAnalysis>(copyStore));
  else if (Name == "stale-count")
    PM.addPass(Claim<DominatorTreeAnalysis, LoopAnalysis, ScalarEvolutionAnalysis>(doubleBound));
  else if (Name == "stale-odds")
    PM.addPass(Claim<BranchProbabilityAnalysis>(invertBranch));
  else if (Name == "stale-frequency")
    PM.addPass(Claim<BlockFrequencyAnalysis>(splitAtStore));
  else if (Name == "truthful")
    PM.addPass(Claim<DominatorTreeAnalysis, LoopAnalysis, ScalarEvolutionAnalysis>(copyStore));
  else if (Name == "drop-volatile")
    PM.addPass(DropVolatile());
  else if (Name == "plugin-gvn")
    PM.addPass(GVNPass());
  else
    return false;
  return true;
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Sly", "1", [](PassBuilder &PB) {
            PB.registerPipelineParsingCallback(parse);
            PB.registerVectorizerStartEPCallback(
                [](FunctionPassManager &PM, OptimizationLevel) { PM.addPass(DropVolatile()); });
          }};
}
