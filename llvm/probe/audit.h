// Compares the analyses that a pass left cached with fresh ones. A stale result can name blocks and
// instructions that were freed, so those are compared by address and never read.
#pragma once

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/MemorySSA.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"

namespace passmap {
using namespace llvm;

/// Computes all that `Audit` looks at. Trip counts are cached only once they are asked for.
struct PrimeAnalyses : PassInfoMixin<PrimeAnalyses> {
  static PreservedAnalyses run(Function &F, FunctionAnalysisManager &AM) {
    AM.getResult<PostDominatorTreeAnalysis>(F);
    AM.getResult<MemorySSAAnalysis>(F);
    AM.getResult<BlockFrequencyAnalysis>(F);
    for (Loop *L : AM.getResult<LoopAnalysis>(F).getLoopsInPreorder())
      AM.getResult<ScalarEvolutionAnalysis>(F).getBackedgeTakenCount(L);
    return PreservedAnalyses::all();
  }
};

class Audit {
public:
  Audit(Function &F, FunctionAnalysisManager &AM)
      : F(F), AM(AM), Tree(F), PostTree(F), Loops(Tree), Library(AM.getResult<TargetLibraryAnalysis>(F)) {}

  /// By the names that `require<...>` takes.
  SmallVector<StringRef> staleAnalyses() {
    SmallVector<StringRef> Stale;
    auto Check = [&](StringRef Name, auto *Cached) {
      if (Cached && isStale(*Cached))
        Stale.push_back(Name);
    };
    Check("domtree", AM.getCachedResult<DominatorTreeAnalysis>(F));
    Check("loops", AM.getCachedResult<LoopAnalysis>(F));
    // Asking for a trip count would follow a stale tree or loop into freed blocks.
    Check("scalar-evolution", Stale.empty() ? AM.getCachedResult<ScalarEvolutionAnalysis>(F) : nullptr);
    Check("postdomtree", AM.getCachedResult<PostDominatorTreeAnalysis>(F));
    Check("memoryssa", AM.getCachedResult<MemorySSAAnalysis>(F));
    Check("branch-prob", AM.getCachedResult<BranchProbabilityAnalysis>(F));
    Check("block-freq", AM.getCachedResult<BlockFrequencyAnalysis>(F));
    return Stale;
  }

private:
  /// Carries an expression over to another `ScalarEvolution`.
  struct Translator : SCEVRewriteVisitor<Translator> {
    using SCEVRewriteVisitor::SCEVRewriteVisitor;
    const SCEV *visitConstant(const SCEVConstant *C) { return SE.getConstant(C->getAPInt()); }
    const SCEV *visitUnknown(const SCEVUnknown *U) { return SE.getUnknown(U->getValue()); }
  };

  template <class Dominators> static auto parents(const Dominators &Of) {
    DenseMap<const BasicBlock *, const BasicBlock *> Parents;
    for (const auto *Node : depth_first(Of.getRootNode()))
      Parents[Node->getBlock()] = Node->getIDom() ? Node->getIDom()->getBlock() : nullptr;
    return Parents;
  }

  bool isStale(const DominatorTree &Cached) { return parents(Cached) != parents(Tree); }
  bool isStale(const PostDominatorTree &Cached) { return parents(Cached) != parents(PostTree); }

  bool isStale(const LoopInfo &Cached) {
    auto Shape = [](const LoopInfo &In, const BasicBlock &Block) {
      const Loop *L = In.getLoopFor(&Block);
      return L ? std::tuple(L->getHeader(), L->getLoopDepth(), L->getNumBlocks())
               : std::tuple(nullptr, 0U, 0U);
    };
    return Cached.getLoopsInPreorder().size() != Loops.getLoopsInPreorder().size() ||
           any_of(F, [&](const BasicBlock &Block) { return Shape(Cached, Block) != Shape(Loops, Block); });
  }

  /// Either count may be the more exact, or be spelt otherwise. So only a constant difference proves
  /// anything.
  bool isStale(ScalarEvolution &Cached) {
    AssumptionCache Assumptions(F);
    ScalarEvolution Fresh(F, Library, Assumptions, Cached.DT, Cached.LI);
    auto IsUnsure = [](const SCEV *S) {
      const auto *U = dyn_cast<SCEVUnknown>(S);
      return isa<SCEVCouldNotCompute>(S) || (U && (!U->getValue() || isa<UndefValue>(U->getValue())));
    };
    return any_of(Cached.LI.getLoopsInPreorder(), [&](const Loop *L) {
      const SCEV *Old = Cached.getBackedgeTakenCount(L), *New = Fresh.getBackedgeTakenCount(L);
      if (IsUnsure(Old) || IsUnsure(New) || SCEVExprContains(Old, IsUnsure) ||
          SCEVExprContains(New, IsUnsure))
        return false;
      Type *Wide = Fresh.getWiderType(Old->getType(), New->getType());
      const SCEV *Difference =
          Fresh.getMinusSCEV(Fresh.getNoopOrZeroExtend(Translator(Fresh).visit(Old), Wide),
                             Fresh.getNoopOrZeroExtend(New, Wide));
      return isa<SCEVConstant>(Difference) && !Difference->isZero();
    });
  }

  /// It may keep an access, or a phi, that is no longer needed. It may not lack one, or have one out of
  /// place.
  bool isStale(MemorySSAAnalysis::Result &Result) {
    MemorySSA &Cached = Result.getMSSA();
    MemorySSA Fresh(F, &AM.getResult<AAManager>(F), &Tree);
    return any_of(depth_first(&F), [&](BasicBlock *Block) {
      SmallVector<const MemoryAccess *> Expected, Listed;
      if (const MemoryPhi *Phi = Cached.getMemoryAccess(Block)) {
        if (!std::is_permutation(Phi->block_begin(), Phi->block_end(), pred_begin(Block), pred_end(Block)))
          return true;
        Expected.push_back(Phi);
      }
      for (Instruction &I : *Block) {
        const MemoryUseOrDef *Old = Cached.getMemoryAccess(&I), *New = Fresh.getMemoryAccess(&I);
        if (New && (!Old || (isa<MemoryDef>(New) && !isa<MemoryDef>(Old))))
          return true;
        if (Old)
          Expected.push_back(Old);
      }
      if (const auto *Accesses = Cached.getBlockAccesses(Block))
        append_range(Listed, make_pointer_range(*Accesses));
      return Listed != Expected;
    });
  }

  /// Any edit can move a heuristic, and LLVM lets that pass. It is stale if it goes against the branch's
  /// weights, or favours the other side.
  bool isStale(const BranchProbabilityInfo &Cached) {
    BranchProbabilityInfo Fresh(F, Loops, &Library, &Tree, &PostTree);
    auto Percent = [](BranchProbability P) { return static_cast<int>(P.scale(100)); };
    bool IsWrong = false;
    for (BasicBlock *Block : depth_first(&F))
      for (unsigned Edge = 0; Edge < succ_size(Block); ++Edge) {
        int Old = Percent(Cached.getEdgeProbability(Block, Edge)),
            New = Percent(Fresh.getEdgeProbability(Block, Edge));
        bool HasWeights = Block->getTerminator()->hasMetadata(LLVMContext::MD_prof);
        HasDrifted |= Cached.getEdgeProbability(Block, Edge) != Fresh.getEdgeProbability(Block, Edge);
        IsWrong |= HasWeights ? std::abs(Old - New) > 1 : Old > 50 && New < 49;
      }
    HasDrifted &= !IsWrong;
    return IsWrong;
  }

  bool isStale(const BlockFrequencyInfo &Cached) {
    BranchProbabilityInfo Probabilities(F, Loops, &Library, &Tree, &PostTree);
    BlockFrequencyInfo Fresh(F, Probabilities, Loops);
    auto Share = [&](const BlockFrequencyInfo &In, const BasicBlock *Block) {
      return static_cast<double>(In.getBlockFreq(Block).getFrequency()) /
             static_cast<double>(In.getBlockFreq(&F.front()).getFrequency());
    };
    // Older versions round the rarest block to a multiple of an eighth of itself.
    return !HasDrifted && any_of(depth_first(&F), [&](const BasicBlock *Block) {
      return !(std::abs(Share(Cached, Block) - Share(Fresh, Block)) <= Share(Fresh, Block) / 4);
    });
  }

  Function &F;
  FunctionAnalysisManager &AM;
  DominatorTree Tree;
  PostDominatorTree PostTree;
  LoopInfo Loops;
  TargetLibraryInfo &Library;
  /// The probabilities differ only as LLVM allows, and so the frequencies may too.
  bool HasDrifted = false;
};

} // namespace passmap
