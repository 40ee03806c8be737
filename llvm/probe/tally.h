// Counts LLVM's optimisation remarks, and reads its statistics.
#pragma once

#include "wire.h"

#include "llvm/ADT/Statistic.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LLVMContext.h"

namespace passmap {

/// It asks for remarks at large and for those of no pass by name, since that would make the pass analyse
/// more.
class Tally final : public DiagnosticHandler {
public:
  /// The context owns it.
  static Tally *startIn(LLVMContext &Context) {
    EnableStatistics(false);
    auto Own = std::make_unique<Tally>();
    Tally *Started = Own.get();
    Context.setDiagnosticHandler(std::move(Own));
    return Started;
  }

  [[nodiscard]] bool isAnyRemarkEnabled() const override { return true; }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    const auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    if (!Remark || Info.getSeverity() != DS_Remark)
      return false;
    if (Remark->isPassed() || Remark->isMissed())
      ++Remarks[(Remark->getPassName() + "." + Remark->getRemarkName() +
                 (Remark->isMissed() ? " (missed)" : ""))
                    .str()];
    return true;
  }

  void write(Outgoing &Out) const {
    Out.number(Remarks.size());
    for (const auto &Entry : Remarks)
      Out.text(Entry.getKey()).number(Entry.getValue());
    std::string Statistics;
    raw_string_ostream OS(Statistics);
    PrintStatisticsJSON(OS);
    Out.text(OS.str());
  }

private:
  StringMap<uint64_t> Remarks;
};

} // namespace passmap
