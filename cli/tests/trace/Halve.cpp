// A pass that turns unsigned division by 2 into a shift. With -halve-crash=NAME it aborts on that
// function, and built with -DWEAK it only talks.

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace PatternMatch;

static cl::opt<std::string> Crash("halve-crash");

struct Halve : PassInfoMixin<Halve> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (F.getName() == Crash)
      report_fatal_error("halve gave up");
    errs() << "no newline follows this";
#ifndef WEAK
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      Value *X;
      if (match(&I, m_UDiv(m_Value(X), m_SpecificInt(2))))
        ReplaceInstWithInst(&I, BinaryOperator::CreateLShr(X, ConstantInt::get(X->getType(), 1)));
    }
#endif
    return PreservedAnalyses::none();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Halve", "1", [](PassBuilder &PB) {
            PB.registerPipelineParsingCallback([](StringRef Name, FunctionPassManager &PM, auto) {
              if (Name == "halve")
                PM.addPass(Halve());
              return Name == "halve";
            });
            PB.registerPipelineStartEPCallback([](ModulePassManager &PM, OptimizationLevel) {
              PM.addPass(createModuleToFunctionPassAdaptor(Halve()));
            });
          }};
}
