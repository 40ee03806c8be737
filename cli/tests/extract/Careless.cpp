// Passes that get their declarations wrong, each in its own way, for the audit to find.

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

using namespace llvm;

#define FETCH(Analysis) AM.getResult<Analysis>(F)

namespace {

void splitEntry(Function &F) { F.getEntryBlock().splitBasicBlock(F.getEntryBlock().getTerminator()); }

/// Edits the CFG and says that it did nothing.
struct SplitSilently : PassInfoMixin<SplitSilently> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    splitEntry(F);
    return PreservedAnalyses::all();
  }
};

struct SplitHonestly : PassInfoMixin<SplitHonestly> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &AM) {
    FETCH(PostDominatorTreeAnalysis);
    if (F.isVarArg())
      AM.getResult<LoopAnalysis>(F);
    splitEntry(F);
    return PreservedAnalyses::none();
  }
};

struct Timid : PassInfoMixin<Timid> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    new AllocaInst(Type::getInt8Ty(F.getContext()), 0, "spare", F.getEntryBlock().begin());
    return PreservedAnalyses::none();
  }
};

bool parse(StringRef Name, FunctionPassManager &PM, ArrayRef<PassBuilder::PipelineElement>) {
  if (Name == "split-silently")
    PM.addPass(SplitSilently());
  else if (Name == "split-honestly")
    PM.addPass(SplitHonestly());
  else if (Name == "timid")
    PM.addPass(Timid());
  else
    return false;
  return true;
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Careless", "1",
          [](PassBuilder &PB) { PB.registerPipelineParsingCallback(parse); }};
}
