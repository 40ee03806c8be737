// Reports each run of a pass, the symbols that it changed, and the analyses that came and went.
#pragma once

#include "print.h"
#include "steps.h"

namespace passmap {

/// After a module pass it looks at everything. After any other it looks at the pass's own functions and, if
/// there is a sign of change, at what is next to them. It looks at everything again before each module pass
/// and at the end, so a change that this missed is still reported, though outside any pass.
class Watcher {
public:
  Watcher(Wire &Link, Module &M, Selection Wanted) : Link(Link), M(M), Wanted(std::move(Wanted)) {
    forEachSymbol(M, [&](GlobalValue &G, std::string Name) {
      Unnamed += !G.hasName();
      entryOf(G).Name = std::move(Name);
    });
  }

  void checkAll(bool ClaimsChange = false) {
    for (GlobalValue &G : M.global_values())
      check(G, ClaimsChange);
    uint64_t Now = Hash(M).Sum;
    if (std::exchange(Properties, Now) != Now && !Wanted)
      Link.post(symbol("", Kind::Global, ""), printProperties(M));
    reportDeleted();
    Tags.Losers.clear();
    IsAllChecked = true;
  }

  Around hookFor(Place At) {
    return [=](StringRef Class, const Unit &On, function_ref<PreservedAnalyses()> Run) {
      SmallVector<WeakVH, 1> Own(On.Functions.begin(), On.Functions.end());
      SmallVector<StringRef, 1> Names;
      for (Function *F : On.Functions) {
        if (F != Current)
          check(*F);
        Names.push_back(entryOf(*F).Name);
      }
      if (On.Kind == Level::Module && !IsAllChecked)
        checkAll();
      Outgoing Began(Reply::Began);
      Link.post(Began.text(Class)
                    .number(At.Position)
                    .number(At.IsListed)
                    .number(static_cast<uint64_t>(On.Kind))
                    .texts(Names));
      // What earlier passes printed would be taken for this one's error.
      if (std::exchange(Said, errs().tell()) != errs().tell())
        std::ignore = ftruncate(STDERR_FILENO, 0);
      PreservedAnalyses Kept = Run();
      Current = Own.size() == 1 ? static_cast<Value *>(Own[0]) : nullptr;
      On.Kind == Level::Module ? checkAll(!Kept.areAllPreserved())
                               : checkAround(Own, On.Kind, !Kept.areAllPreserved());
      Link.post(Outgoing(Reply::Finished).number(!Kept.areAllPreserved()));
      return Kept;
    };
  }

  void followAnalyses(PassInstrumentationCallbacks &Callbacks) {
    auto Tell = [this](uint64_t Event, StringRef Class, StringRef On) {
      Link.post(Outgoing(Reply::Analysis).number(Event).text(Class).text(On));
    };
    Callbacks.registerBeforeAnalysisCallback([=](StringRef Class, Any IR) { Tell(0, Class, unitName(IR)); });
    Callbacks.registerAnalysisInvalidatedCallback(
        [=](StringRef Class, Any IR) { Tell(1, Class, unitName(IR)); });
    Callbacks.registerAnalysesClearedCallback([=](StringRef On) { Tell(2, "", On); });
  }

private:
  enum class Kind : uint8_t { Gone, Global, Definition };

  struct Entry final : CallbackVH {
    Entry(GlobalValue &G, Watcher &All) : CallbackVH(&G), All(All) {}

    void deleted() override {
      if (IsReported)
        All.Deleted.push_back(Name);
      All.Entries.erase(getValPtr());
    }

    Watcher &All;
    std::string Name;
    bool IsReported = false;
    uint64_t Sum = 0, Names = 0;
    /// These may be gone.
    SmallVector<GlobalValue *, 0> Used;
  };

  template <class IR> static const IR *unitIn(Any &Held) {
    const IR **Found = any_cast<const IR *>(&Held);
    return Found ? *Found : nullptr;
  }

  static std::string unitName(Any &IR) {
    if (const auto *F = unitIn<Function>(IR))
      return F->getName().str();
    if (const auto *C = unitIn<LazyCallGraph::SCC>(IR))
      return C->getName();
    return unitIn<Module>(IR) ? "[module]" : "[loop]";
  }

  static Outgoing symbol(StringRef Name, Kind What, StringRef Comdat) {
    return Outgoing(Reply::Symbol).text(Name).number(static_cast<uint64_t>(What)).text(Comdat);
  }

  Entry &entryOf(GlobalValue &G) {
    std::unique_ptr<Entry> &Found = Entries[&G];
    if (!Found)
      Found = std::make_unique<Entry>(G, *this);
    return *Found;
  }

  /// Reports a symbol if it is new or has changed, and says whether it did.
  bool check(GlobalValue &G, bool MayBeRenamed = false) {
    Entry &Known = entryOf(G);
    bool IsDefinition = isa<Function>(G) && !G.isDeclaration();
    // A function whose name and body went to its successor only waits to be deleted.
    bool IsHusk = !G.hasName() && isa<Function>(G) && !IsDefinition && G.use_empty();
    if (G.hasName() ? G.getName() != Known.Name : IsHusk || Known.Name.empty()) {
      if (std::exchange(Known.IsReported, false))
        Deleted.push_back(Known.Name);
      Known.Name = G.hasName() || IsHusk ? G.getName().str() : std::to_string(Unnamed++);
    }
    if (IsHusk || (Wanted && !Wanted->contains(Known.Name)))
      return false;
    Hash Now(G);
    bool HasLost = Tags.Losers.erase(&G);
    bool IsAsBefore = Known.IsReported && Known.Sum == Now.Sum && !HasLost;
    if (IsAsBefore && !MayBeRenamed)
      return false;
    if (uint64_t Names = namesIn(G); std::exchange(Known.Names, Names) == Names && IsAsBefore)
      return false;
    Nearby.insert(Known.Used.begin(), Known.Used.end());
    Known.IsReported = true;
    Known.Sum = Now.Sum;
    Known.Used.assign(Now.Used.begin(), Now.Used.end());
    for (GlobalValue *Used : Known.Used) {
      entryOf(*Used);
      Nearby.insert(Used);
    }
    std::string Comdat;
    if (const auto *Object = dyn_cast<GlobalObject>(&G); Object && Object->hasComdat())
      raw_string_ostream(Comdat) << *Object->getComdat();
    Link.post(symbol(Known.Name, IsDefinition ? Kind::Definition : Kind::Global, Comdat),
              Excerpt(M, &G).text(&Tags));
    return true;
  }

  void checkAround(ArrayRef<WeakVH> Own, Level Of, bool ClaimsChange) {
    IsAllChecked = false;
    Nearby.clear();
    for (Value *F : Own) {
      if (F && (check(*cast<Function>(F), ClaimsChange) || ClaimsChange))
        Nearby.insert(Entries[F]->Used.begin(), Entries[F]->Used.end());
      // A pass on an SCC may edit the calls of its functions.
      if (F && Of == Level::Cgscc && ClaimsChange)
        checkUsers(*F);
    }
    for (const Value *Loser : std::exchange(Tags.Losers, {}))
      if (auto Found = Entries.find(Loser); Found != Entries.end())
        check(*cast<GlobalValue>(static_cast<Value *>(*Found->second)));
    checkNewest(M.FunctionList);
    checkNewest(M.GlobalList);
    for (size_t Index = 0; Index < Nearby.size(); ++Index) {
      GlobalValue *G = Nearby[Index];
      auto Found = Entries.find(G);
      if (Found == Entries.end() || (Found->second->IsReported && isa<Function>(G) && !G->isDeclaration()))
        continue;
      if (check(*G) && isPrivate(*G))
        checkUsers(*G);
    }
    reportDeleted();
  }

  void checkUsers(Value &Of) {
    SetVector<Value *> Reached;
    Reached.insert(&Of);
    for (size_t Index = 0; Index < Reached.size(); ++Index) {
      auto *G = dyn_cast<GlobalValue>(Reached[Index]);
      if (Index > 0 && G && (!check(*G) || !isPrivate(*G)))
        continue;
      for (User *U : Reached[Index]->users())
        if (auto *I = dyn_cast<Instruction>(U); !I || I->getParent())
          Reached.insert(I ? I->getFunction() : U);
    }
  }

  template <class List> void checkNewest(List &Symbols) {
    for (GlobalValue &G : reverse(Symbols)) {
      if (Entries.count(&G) && !Entries[&G]->Name.empty())
        break;
      check(G);
    }
  }

  /// A symbol that has taken the name of a deleted one is a new version of it.
  void reportDeleted() {
    for (const std::string &Name : std::exchange(Deleted, {})) {
      GlobalValue *Heir = M.getNamedValue(Name);
      if (Heir)
        check(*Heir);
      else
        Link.post(symbol(Name, Kind::Gone, ""));
    }
  }

  Wire &Link;
  Module &M;
  const Selection Wanted;
  Record Tags;
  DenseMap<const Value *, std::unique_ptr<Entry>> Entries;
  std::vector<std::string> Deleted;
  /// What the symbols that just changed use, or did use.
  SetVector<GlobalValue *> Nearby;
  /// The function that the last pass ran on.
  const Value *Current = nullptr;
  uint64_t Properties = 0, Unnamed = 0, Said = 0;
  bool IsAllChecked = false;
};

} // namespace passmap
