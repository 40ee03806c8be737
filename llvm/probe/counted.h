// Functions whose names tell Callgrind what to count. `measure/src/compile_cost.rs` reads them back.
#pragma once

#include "steps.h"

#include <array>

namespace passmap {

/// Steps past these count as the pass managers do.
constexpr size_t CountedSteps = 512;

/// Writing it keeps the compiler from merging these functions, and from ending one with a jump.
inline volatile size_t LastCounted;

template <size_t Position>
LLVM_ATTRIBUTE_NOINLINE PreservedAnalyses countedStep(function_ref<PreservedAnalyses()> Run) {
  PreservedAnalyses Kept = Run();
  LastCounted = Position;
  return Kept;
}

LLVM_ATTRIBUTE_NOINLINE inline void countedPipeline(function_ref<void()> Run) {
  Run();
  LastCounted = CountedSteps;
}

LLVM_ATTRIBUTE_NOINLINE inline void countingDone() { LastCounted = CountedSteps + 1; }

template <size_t... Positions> Around countingHook(Place At, std::index_sequence<Positions...>) {
  static constexpr std::array<decltype(&countedStep<0>), CountedSteps> All{&countedStep<Positions>...};
  if (!At.IsListed || At.Position >= All.size())
    return {};
  return [Step = All[At.Position]](StringRef, const Unit &, auto Run) { return Step(Run); };
}

inline Around countingHook(Place At) { return countingHook(At, std::make_index_sequence<CountedSteps>()); }

} // namespace passmap
