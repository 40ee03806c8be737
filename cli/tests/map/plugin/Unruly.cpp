// Passes that fail in each way that a map must survive, and one that works.

#include "llvm/IR/Instructions.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

#include <cstdlib>
#include <fstream>
#include <unistd.h>

using namespace llvm;

namespace {

using Action = void (*)(Function &);

struct Run : PassInfoMixin<Run> {
  Action Act;
  explicit Run(Action Act) : Act(Act) {}
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    Act(F);
    return PreservedAnalyses::none();
  }
};

void addSlot(Function &F, unsigned Bytes) {
  new AllocaInst(ArrayType::get(Type::getInt8Ty(F.getContext()), Bytes), 0, "", F.getEntryBlock().begin());
}

void addSlots(Function &F) {
  // The test rebuilds the plugin with another count by changing this text in the binary.
  static const volatile char Count[] = "slots=1";
  for (char Slot = '0'; Slot < Count[6]; ++Slot)
    addSlot(F, 1);
}

// Deletes an unused first instruction, except in every third run in this folder.
void shirk(Function &F) {
  std::ofstream Runs("runs", std::ios::app | std::ios::ate);
  if ((Runs << '.').tellp() % 3 != 0 && F.front().front().use_empty())
    F.front().front().eraseFromParent();
}

// Makes valid, and wrong, what `corrupts` leaves.
void seal(Function &F) {
  if (!F.front().getTerminator()) {
    F.front().erase(F.front().begin(), F.front().end());
    ReturnInst::Create(F.getContext(), &F.front());
  }
}

const std::pair<const char *, Action> Actions[] = {
    {"adds-slots", addSlots},
    {"crashes", [](Function &) { report_fatal_error("it was bound to happen"); }},
    {"hangs", [](Function &) { for (;;) pause(); }},
    {"hoards", [](Function &) { for (;;) *static_cast<volatile char *>(safe_malloc(1 << 28)) = 1; }},
    {"corrupts", [](Function &F) { F.getEntryBlock().getTerminator()->eraseFromParent(); }},
    {"wavers", [](Function &F) { addSlot(F, getpid()); }},
    {"seals", seal},
    {"shirks", shirk},
    {"needs-twins", [](Function &F) { if (F.getInstructionCount() < 4) abort(); }},
};

bool parse(StringRef Name, FunctionPassManager &PM, ArrayRef<PassBuilder::PipelineElement>) {
  for (const auto &[Known, Act] : Actions)
    if (Name == Known) {
      PM.addPass(Run(Act));
      return true;
    }
  return false;
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Unruly", "1",
          [](PassBuilder &PB) { PB.registerPipelineParsingCallback(parse); }};
}
