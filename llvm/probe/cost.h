// The cost of a function: LLVM's cost of each instruction, times how often its block is expected to run.
//
// LLVM expects about 32 trips of every loop, however much one trip does, and skips a guarded loop three times
// in eight. By that, unrolling and vectorising would always lose, and every guard would gain. So loops and
// the branches that lead to them get frequencies of their own here. `docs/steps.md` has the rules.
#pragma once

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

namespace passmap {
using namespace llvm;

struct Charge {
  double Cost = 0;
  bool HasLoop = false;
  /// From 1, the same for functions that call one another.
  unsigned Cycle = 0;
};

/// What a call of each function is charged. A function that is not here is charged nothing.
using Charges = DenseMap<const Function *, Charge>;

/// Makes analyses of its own, as those that are cached may be stale.
class Estimate {
public:
  Estimate(Function &F, FunctionAnalysisManager &Analyses, const Charges &Callees)
      : Callees(Callees), Library(Analyses.getResult<TargetLibraryAnalysis>(F)), Assumptions(F),
        Dominators(F), Loops(Dominators), Evolution(F, Library, Assumptions, Dominators, Loops),
        Odds(F, Loops, &Library, &Dominators) {
    for (Loop *L : Loops.getLoopsInPreorder())
      Trips[L] = tripsOf(*L);
    favourLoops(F);
    BlockFrequencyInfo Frequencies(F, Odds, Loops);
    auto Frequency = [&](const BasicBlock *Block) {
      return static_cast<double>(Frequencies.getBlockFreq(Block).getFrequency());
    };
    DenseMap<const Loop *, double> Scale{{nullptr, 1 / Frequency(&F.getEntryBlock())}};
    for (Loop *L : Loops.getLoopsInPreorder()) {
      double Entries = 0;
      for (BasicBlock *From :
           SmallPtrSet<BasicBlock *, 2>(pred_begin(L->getHeader()), pred_end(L->getHeader())))
        if (!L->contains(From))
          Entries += Frequency(From) * Odds.getEdgeProbability(From, L->getHeader()).getNumerator();
      Entries /= BranchProbability::getDenominator();
      Scale[L] =
          Scale.lookup(L->getParentLoop()) * Trips[L] * Entries / std::max(Frequency(L->getHeader()), 1.0);
    }
    const TargetTransformInfo &Target = Analyses.getResult<TargetIRAnalysis>(F);
    for (BasicBlock &Block : F) {
      double Sum = 0;
      for (Instruction &I : Block) {
        InstructionCost Own = Target.getInstructionCost(&I, TargetTransformInfo::TCK_SizeAndLatency);
        Sum += (Own.isValid() && Own.Value >= 0 ? static_cast<double>(Own.Value) : 1) + calleeOf(I).Cost;
      }
      Total.Cost += Sum * Frequency(&Block) * Scale.lookup(Loops.getLoopFor(&Block));
    }
    // A long chain of calls in loops must not reach infinity, which compares with nothing.
    Total.Cost = std::min(Total.Cost, 1e100);
  }

  Charge Total;

private:
  /// Of a loop as its source has it, and of one that finishes what a vector loop left.
  static constexpr double UsualTrips = 100, RemainderTrips = 4;
  static constexpr uint64_t WidestStride = 64;

  [[nodiscard]] Charge calleeOf(const Instruction &I) const {
    const auto *Call = dyn_cast<CallBase>(&I);
    return Call ? Callees.lookup(Call->getCalledFunction()) : Charge();
  }

  /// An unrolled or vectorised loop shows by the stride of its integer variables how much a trip does.
  double tripsOf(Loop &L) {
    constexpr uint64_t None = UINT64_MAX;
    uint64_t OfUsed = None, OfCounter = None;
    bool StartsAfresh = false;
    for (PHINode &Phi : L.getHeader()->phis()) {
      const auto *Variable =
          Phi.getType()->isIntegerTy() ? dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(&Phi)) : nullptr;
      const auto *Step = Variable ? dyn_cast<SCEVConstant>(Variable->getStepRecurrence(Evolution)) : nullptr;
      if (!Step || Variable->getLoop() != &L)
        continue;
      // The counter that the unroller adds knows nothing of the stride that the loop had.
      bool IsCounter = Phi.hasOneUse();
      uint64_t &Least = IsCounter ? OfCounter : OfUsed;
      Least = std::min(Least, Step->getAPInt().abs().getLimitedValue(WidestStride));
      StartsAfresh |= !IsCounter && isa<SCEVConstant>(Variable->getStart());
    }
    uint64_t Stride = OfUsed == None || OfCounter == 1 ? OfCounter : OfUsed;
    double Expected = UsualTrips / static_cast<double>(Stride == None ? 1 : Stride);
    bool IsRemainder = !StartsAfresh && getBooleanLoopAttribute(&L, "llvm.loop.isvectorized");
    if (IsRemainder)
      Expected = std::max(1.0, Expected * RemainderTrips / UsualTrips);
    // What the unroller leaves over runs any number of times up to its bound.
    if (unsigned Most = Evolution.getSmallConstantMaxTripCount(&L); Most > 0 && Most < Expected) {
      bool IsRest =
          getBooleanLoopAttribute(&L, "llvm.loop.unroll.disable") && !Evolution.getSmallConstantTripCount(&L);
      Expected = IsRest ? (Most + 1) / 2.0 : Most;
      IsRemainder |= IsRest;
    }
    if (IsRemainder)
      Remainders.insert(&L);
    return Expected;
  }

  /// A branch with a loop on one side alone goes that way, unless it has weights or that side is cold.
  void favourLoops(Function &F) {
    SmallPtrSet<const BasicBlock *, 32> AboveLoop;
    for (BasicBlock &Block : F) {
      bool IsLoop = Loops.isLoopHeader(&Block) && !Remainders.contains(Loops.getLoopFor(&Block));
      if (!IsLoop && none_of(Block, [&](Instruction &I) { return calleeOf(I).HasLoop; }))
        continue;
      Total.HasLoop = true;
      for (DomTreeNode *Node = Dominators.getNode(&Block); Node && AboveLoop.insert(Node->getBlock()).second;)
        Node = Node->getIDom();
    }
    const BranchProbability Rare(1, 1024), Cold(1, 4);
    for (BasicBlock &Block : F) {
      Instruction *Branch = Block.getTerminator();
      if (!isa<BranchInst>(Branch) || Branch->getNumSuccessors() != 2 ||
          Branch->hasMetadata(LLVMContext::MD_prof) ||
          (Loops.getLoopFor(&Block) && Loops.getLoopFor(&Block)->isLoopExiting(&Block)))
        continue;
      auto LeadsToLoop = [&](unsigned Side) {
        BasicBlock *To = Branch->getSuccessor(Side);
        return AboveLoop.contains(To) && Dominators.dominates(BasicBlockEdge(&Block, To), To);
      };
      unsigned Side = LeadsToLoop(1);
      if (LeadsToLoop(0) == LeadsToLoop(1) || Odds.getEdgeProbability(&Block, Side) < Cold)
        continue;
      SmallVector<BranchProbability, 2> Sides(2, Rare);
      Sides[Side] = Rare.getCompl();
      Odds.setEdgeProbability(&Block, Sides);
    }
  }

  const Charges &Callees;
  TargetLibraryInfo Library;
  AssumptionCache Assumptions;
  DominatorTree Dominators;
  LoopInfo Loops;
  ScalarEvolution Evolution;
  BranchProbabilityInfo Odds;
  DenseMap<const Loop *, double> Trips;
  SmallPtrSet<const Loop *, 8> Remainders;
};

/// Of these functions and all that they call. A call within a cycle is not charged for its callee.
inline Charges chargesOf(Module &M, ArrayRef<Function *> Wanted, FunctionAnalysisManager &Analyses) {
  CallGraph Graph(M);
  // A root that calls only what is wanted.
  CallGraphNode *Root = Graph.getExternalCallingNode();
  Root->removeAllCalledFunctions();
  for (Function *F : Wanted)
    Root->addCalledFunction(nullptr, Graph[F]);
  Charges All;
  for (auto Cycle = scc_begin(Root); !Cycle.isAtEnd(); ++Cycle) {
    SmallVector<std::pair<Function *, Charge>, 1> Members;
    for (CallGraphNode *Node : *Cycle)
      if (Function *F = Node->getFunction(); F && !F->isDeclaration())
        Members.emplace_back(F, Estimate(*F, Analyses, All).Total);
    for (auto &Member : Members)
      Member.second.Cycle = All.size() + 1;
    All.insert(Members.begin(), Members.end());
  }
  return All;
}

} // namespace passmap
