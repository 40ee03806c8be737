// Which blocks and instructions survive a pass, and what replaces the others, from LLVM's value handles.
#pragma once

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ValueHandle.h"

namespace passmap {
using namespace llvm;

/// Gives each block and instruction a tag that it keeps for life. Tags count up in each function, so two
/// processes that ran the same passes agree on them.
class Record {
public:
  void tag(Function &F) {
    visit(F, [](const Mark &) {});
  }

  /// The line that `passmap_ir::parse_recorded` reads.
  void print(Function &F, raw_ostream &OS) {
    uint32_t First = 0, Count = 0;
    auto EndRange = [&] {
      if (Count > 0)
        OS << ' ' << First << '+' << std::exchange(Count, 0);
    };
    OS << ";tags";
    visit(F, [&](const Mark &M) {
      if (M.Replaced || M.Tag != First + Count)
        EndRange();
      if (M.Replaced)
        OS << ' ' << M.Tag << '<' << M.Replaced;
      else if (Count++ == 0)
        First = M.Tag;
    });
    EndRange();
    OS << '\n';
  }

  /// The functions that have lost a block or an instruction since this was cleared. They may be gone too.
  DenseSet<const Value *> Losers;

private:
  struct Mark final : CallbackVH {
    Mark(Value *V, Record &All) : CallbackVH(V), All(All) {}

    void deleted() override {
      if (Tag)
        All.Losers.insert(Owner);
      All.Marks.erase(getValPtr());
    }

    void allUsesReplacedWith(Value *New) override {
      if (!isa<Instruction, BasicBlock>(New))
        return;
      Mark &Heir = All.markOf(*New);
      if (!Heir.Tag && !Heir.Replaced)
        Heir.Replaced = Tag ? Tag : Replaced;
    }

    Record &All;
    const Function *Owner = nullptr;
    /// 0 for none. `Replaced` is the tag of the value whose uses this one took over when it was new.
    uint32_t Tag = 0, Replaced = 0;
  };

  Mark &markOf(Value &V) {
    std::unique_ptr<Mark> &Found = Marks[&V];
    if (!Found)
      Found = std::make_unique<Mark>(&V, *this);
    return *Found;
  }

  template <class Visitor> void visit(Function &F, Visitor Visit) {
    // By name, since a pass that changes a signature moves the body to a new function.
    uint32_t &Last = LastTags[F.getName()];
    auto See = [&](Value &V) {
      Mark &M = markOf(V);
      if (!M.Tag)
        M.Tag = ++Last;
      if (M.Owner != &F)
        M.Owner = &F;
      Visit(M);
    };
    for (BasicBlock &Block : F) {
      See(Block);
      for (Instruction &I : Block)
        if (!isa<DbgInfoIntrinsic>(I))
          See(I);
    }
  }

  DenseMap<const Value *, std::unique_ptr<Mark>> Marks;
  StringMap<uint32_t> LastTags;
};

} // namespace passmap
