// The steps of a pipeline as LLVM built it, with all the settings that its printed text does not hold.
//
// LLVM has no interface for looking into a pass manager, so the probe is compiled with -fno-access-control.
#pragma once

#include "wire.h"

#include "llvm/Passes/PassBuilder.h"
#if LLVM_VERSION_MAJOR >= 15
#include "llvm/Transforms/Coroutines/CoroConditionalWrapper.h"
#endif

#include <set>

namespace passmap {

enum class Level : uint8_t { Module, Cgscc, Function, Loop };

using ModuleStep = ModulePassManager::PassConceptT;
using CgsccStep = ModuleToPostOrderCGSCCPassAdaptor::PassConceptT;
using FunctionStep = FunctionPassManager::PassConceptT;
using LoopStep = LoopPassManager::LoopPassConceptT;
using NestStep = LoopPassManager::LoopNestPassConceptT;

/// What a pass runs on. A module has no functions here.
struct Unit {
  explicit Unit(const Module &) : Kind(Level::Module) {}
  explicit Unit(const LazyCallGraph::SCC &C) : Kind(Level::Cgscc) {
    for (LazyCallGraph::Node &Node : C)
      Functions.push_back(&Node.getFunction());
  }
  explicit Unit(Function &F) : Kind(Level::Function), Functions{&F} {}
  explicit Unit(const Loop &L) : Kind(Level::Loop), Functions{L.getHeader()->getParent()} {}
  explicit Unit(const LoopNest &Nest) : Unit(Nest.getOutermostLoop()) {}

  Level Kind;
  SmallVector<Function *, 1> Functions;
};

/// Is called in the place of a pass, with its class and a way to run it.
using Around = std::function<PreservedAnalyses(StringRef, const Unit &, function_ref<PreservedAnalyses()>)>;

/// Where a pass stands. One that the text does not list has its neighbour's position.
struct Place {
  uint64_t Position;
  bool IsListed, IsRequired;
};

template <class Step> struct Proxy;
template <class IR, class Analyses, class... Extras>
struct Proxy<detail::PassConcept<IR, Analyses, Extras...>> final
    : detail::PassConcept<IR, Analyses, Extras...> {
  using Step = detail::PassConcept<IR, Analyses, Extras...>;

  Proxy(std::shared_ptr<Step> Pass, Around Hook) : Pass(std::move(Pass)), Hook(std::move(Hook)) {}

  PreservedAnalyses run(IR &Subject, Analyses &AM, Extras... More) override {
    auto Run = [&] { return Pass->run(Subject, AM, More...); };
    return Hook ? Hook(name(), Unit(Subject), Run) : Run();
  }
  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)> Names) override {
    Pass->printPipeline(OS, Names);
  }
  [[nodiscard]] StringRef name() const override { return Pass->name(); }
  [[nodiscard]] bool isRequired() const override { return Pass->isRequired(); }

  std::shared_ptr<Step> Pass;
  Around Hook;
};

template <class Step> std::unique_ptr<Step> proxy(std::shared_ptr<Step> Pass, Around Hook = {}) {
  return std::make_unique<Proxy<Step>>(std::move(Pass), std::move(Hook));
}

/// The pass that a step holds, if its class's name starts with `Class`.
template <class Pass, class Step> Pass *passIn(Step &Held, StringRef Class) {
  // Laid out as LLVM's `PassModel`, whose parameters differ between versions.
  struct Model : Step {
    Pass Inner;
  };
  return Held.name().take_front(Class.size()) == Class ? &static_cast<Model &>(Held).Inner : nullptr;
}

template <class Manager, class Step> void append(Manager &PM, std::unique_ptr<Step> Pass) {
  if constexpr (!std::is_same_v<Manager, LoopPassManager>) {
    PM.Passes.push_back(std::move(Pass));
  } else {
    PM.IsLoopNestPass.push_back(std::is_same_v<Step, NestStep>);
    std::get<std::vector<std::unique_ptr<Step>> &>(std::tie(PM.LoopPasses, PM.LoopNestPasses))
        .push_back(std::move(Pass));
  }
}

template <class Manager> void parseOrExit(PassBuilder &Builder, Manager &PM, StringRef Text) {
  ExitOnError("opt: ")(Builder.parsePassPipeline(PM, Text));
}

/// Numbers the passes of a pipeline, and removes and inserts steps on the way.
class Steps {
public:
  struct Insertion {
    /// It follows the element of this level that ends with the pass at this position.
    uint64_t After;
    Level Within;
    std::string Text;
  };

  explicit Steps(PassBuilder &Builder) : Builder(Builder) {}

  void walk(ModulePassManager &PM) { sequence(PM, Level::Module); }

  /// Adds the pass at `Position` to a manager, if it is of that level.
  template <class Step, class Manager> bool lend(uint64_t Position, Manager &PM) {
    auto &Known = std::get<Lendable<Step>>(Passes);
    auto Found = Known.find(Position);
    if (Found != Known.end())
      append(PM, proxy(Found->second));
    return Found != Known.end();
  }

  /// The passes that the module's target adds, which get no position, by their place among all.
  std::set<uint64_t> Foreign;
  /// The same by their addresses, for a later walk of the edited pipeline.
  std::set<const void *> ForeignPasses;
  std::set<uint64_t> Removed;
  std::vector<Insertion> Insertions;
  std::function<Around(Place)> HookFor;
  uint64_t Count = 0;

private:
  template <class Step> using Lendable = DenseMap<uint64_t, std::shared_ptr<Step>>;

  /// Returns whether the element stays.
  template <class Step> bool element(std::unique_ptr<Step> &Held, bool IsInSequence) {
    uint64_t First = Count, KeptBefore = Kept;
    if (enter(*Held, IsInSequence))
      return Kept > KeptBefore || Count == First;
    bool IsForeign = Unlisted < 0 && (Foreign.count(Seen++) || ForeignPasses.count(Held.get()));
    bool IsListed = Unlisted < 0 && !IsForeign;
    uint64_t Position = IsListed ? Count++ : IsForeign ? std::max<uint64_t>(Count, 1) - 1 : Unlisted;
    Kept += IsForeign;
    std::shared_ptr<Step> Pass = std::move(Held);
    Held = proxy(Pass, HookFor ? HookFor({Position, IsListed, Pass->isRequired()}) : nullptr);
    if (IsForeign)
      ForeignPasses.insert(Held.get());
    if (!IsListed)
      return true;
    std::get<Lendable<Step>>(Passes)[Position] = Pass;
    Kept += !Removed.count(Position);
    return Kept > KeptBefore;
  }

  /// A manager inside a manager runs under a condition, so what follows its last pass goes after it.
  template <class Manager> bool sequence(Manager &PM, Level Within, bool IsConditional = false) {
    auto Next = [&](auto &Held, bool IsLast) {
      uint64_t First = Count;
      if (element(Held, true))
        append(PM, std::move(Held));
      if (Count > First && !(IsLast && IsConditional))
        insert(PM, Within);
    };
    Manager Old = std::exchange(PM, Manager());
    if constexpr (std::is_same_v<Manager, LoopPassManager>) {
      for (size_t Index = 0, Loops = 0, Size = Old.IsLoopNestPass.size(); Index < Size; ++Index)
        Old.IsLoopNestPass[Index] ? Next(Old.LoopNestPasses[Index - Loops], Index + 1 == Size)
                                  : Next(Old.LoopPasses[Loops++], Index + 1 == Size);
    } else {
      for (auto &Held : Old.Passes)
        Next(Held, &Held == &Old.Passes.back());
    }
    return true;
  }

  template <class Manager> bool insert(Manager &PM, Level Within) {
    uint64_t KeptBefore = Kept;
    for (Insertion &Each : Insertions)
      if (Each.After + 1 == Count && Each.Within == Within && !Each.Text.empty()) {
        parseOrExit(Builder, PM, std::exchange(Each.Text, ""));
        ++Kept;
      }
    return Kept > KeptBefore;
  }

  /// An adaptor may hold one pass and no manager. It gets one if a step is to follow that pass.
  template <class Manager, class Step, class Wrap>
  bool inside(std::unique_ptr<Step> &Held, Level Within, Wrap Adapt) {
    bool Stays = element(Held, false);
    Manager PM;
    if (Stays)
      append(PM, std::move(Held));
    if (insert(PM, Within))
      Held = std::move(Adapt(std::move(PM)).Pass);
    else if constexpr (std::is_same_v<Manager, LoopPassManager>)
      Held = Stays ? std::move(PM.LoopPasses[0]) : nullptr;
    else
      Held = Stays ? std::move(PM.Passes[0]) : nullptr;
    return true;
  }

  bool inside(std::unique_ptr<CgsccStep> &Held) {
    return inside<CGSCCPassManager>(Held, Level::Cgscc, [](CGSCCPassManager PM) {
      return createModuleToPostOrderCGSCCPassAdaptor(std::move(PM));
    });
  }

  bool inside(std::unique_ptr<FunctionStep> &Held) {
    return inside<FunctionPassManager>(Held, Level::Function, [](FunctionPassManager PM) {
      return createModuleToFunctionPassAdaptor(std::move(PM));
    });
  }

  template <class Manager> void unlisted(Manager &PM, Level Within, uint64_t Neighbour) {
    Unlisted = static_cast<int64_t>(Neighbour);
    sequence(PM, Within);
    Unlisted = -1;
  }

  /// Each `enter` walks a step that runs other passes, and returns false for any other.
  bool enter(ModuleStep &Held, bool IsInSequence) {
    if (auto *Adaptor = passIn<ModuleToFunctionPassAdaptor>(Held, "ModuleToFunctionPassAdaptor"))
      return inside(Adaptor->Pass);
    if (auto *Adaptor = passIn<ModuleToPostOrderCGSCCPassAdaptor>(Held, "ModuleToPostOrderCGSCCPassAdaptor"))
      return inside(Adaptor->Pass);
    if (auto *Inliner = passIn<ModuleInlinerWrapperPass>(Held, "ModuleInlinerWrapperPass")) {
      sequence(Inliner->MPM, Level::Module);
      sequence(Inliner->PM, Level::Cgscc);
      unlisted(Inliner->AfterCGMPM, Level::Module, Count - 1);
      return true;
    }
#if LLVM_VERSION_MAJOR >= 15
    if (auto *Coroutines = passIn<CoroConditionalWrapper>(Held, "CoroConditionalWrapper"))
      return sequence(Coroutines->PM, Level::Module);
#endif
    auto *PM = passIn<ModulePassManager>(Held, "PassManager<");
    return PM && sequence(*PM, Level::Module, IsInSequence);
  }

  bool enter(CgsccStep &Held, bool IsInSequence) {
    if (auto *Adaptor = passIn<CGSCCToFunctionPassAdaptor>(Held, "CGSCCToFunctionPassAdaptor"))
      return inside(Adaptor->Pass);
    if (auto *Repeater = passIn<DevirtSCCRepeatedPass>(Held, "DevirtSCCRepeatedPass"))
      return inside(Repeater->Pass);
    auto *PM = passIn<CGSCCPassManager>(Held, "PassManager<");
    return PM && sequence(*PM, Level::Cgscc, IsInSequence);
  }

  bool enter(FunctionStep &Held, bool IsInSequence) {
    if (auto *Adaptor = passIn<FunctionToLoopPassAdaptor>(Held, "FunctionToLoopPassAdaptor")) {
      unlisted(Adaptor->LoopCanonicalizationFPM, Level::Function, Count);
      inside<LoopPassManager>(Adaptor->Pass, Level::Loop, [](LoopPassManager PM) {
        return createFunctionToLoopPassAdaptor(std::move(PM));
      });
      if (auto *PM = Adaptor->Pass ? passIn<LoopPassManager>(*Adaptor->Pass, "PassManager<") : nullptr)
        const_cast<bool &>(Adaptor->LoopNestMode) = PM->LoopPasses.empty();
      return true;
    }
    auto *PM = passIn<FunctionPassManager>(Held, "PassManager<");
    return PM && sequence(*PM, Level::Function, IsInSequence);
  }

  bool enter(LoopStep &Held, bool IsInSequence) {
    auto *PM = passIn<LoopPassManager>(Held, "PassManager<");
    return PM && sequence(*PM, Level::Loop, IsInSequence);
  }

  static bool enter(NestStep &, bool) { return false; }

  PassBuilder &Builder;
  std::tuple<Lendable<ModuleStep>, Lendable<CgsccStep>, Lendable<FunctionStep>, Lendable<LoopStep>,
             Lendable<NestStep>>
      Passes;
  /// How many passes so far there were, and how many of them will run.
  uint64_t Seen = 0, Kept = 0;
  /// While among passes that the text does not list: their neighbour's position.
  int64_t Unlisted = -1;
};

/// Keeps a pipeline's function and loop passes from the functions that `IsWanted` refuses.
inline void restrictTo(ModulePassManager &PM, const std::function<bool(const Function &)> &IsWanted) {
  for (auto &Held : PM.Passes)
    if (auto *Adaptor = passIn<ModuleToFunctionPassAdaptor>(*Held, "ModuleToFunctionPassAdaptor"))
      Adaptor->Pass = proxy<FunctionStep>(std::move(Adaptor->Pass), [=](StringRef, const Unit &On, auto Run) {
        return IsWanted(*On.Functions[0]) ? Run() : PreservedAnalyses::all();
      });
}

} // namespace passmap
