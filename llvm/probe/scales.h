// Answers the requests for the size and the cost of functions, as they are or after a trial of a pass.
#pragma once

#include "cost.h"
#include "hash.h"
#include "steps.h"

#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace passmap {

inline void verify(bool IsBroken) {
  if (IsBroken)
    report_fatal_error("Broken module found, compilation aborted!", false);
}

/// Functions go by their names, so one without a name is not followed.
inline bool isFollowed(const Function &F) { return F.hasName() && !F.isDeclaration(); }

class Scales {
public:
  Scales(PassBuilder &Builder, Module &M, FunctionAnalysisManager &Analyses, Spellings &Known)
      : Builder(Builder), M(M), Analyses(Analyses), Known(Known) {}

  Outgoing weigh(ArrayRef<Function *> Functions) {
    for (Function *F : Functions)
      verify(verifyFunction(*F, &errs()));
    Charges All = chargesOf(M, Functions, Analyses);
    Outgoing Weights(Reply::Weights);
    Weights.number(Functions.size());
    for (Function *F : Functions)
      write(Weights, F->getName(), *F, All[F].Cost, All);
    return Weights;
  }

  /// Each function's callees are charged what the request says, and nothing if it does not name them.
  Outgoing reweigh(Incoming &Message) {
    Outgoing Weights(Reply::Weights), Found = Weights;
    uint64_t Count = 0;
    for (uint64_t Left = Message.number(); Left > 0; --Left) {
      Function *F = M.getFunction(Message.text());
      Charges Given;
      for (uint64_t Callees = Message.number(); Callees > 0; --Callees) {
        const Function *Callee = M.getFunction(Message.text());
        Charge Own{Message.real(), Message.number() != 0};
        if (Callee)
          Given[Callee] = Own;
      }
      if (!F || !isFollowed(*F))
        continue;
      verify(verifyFunction(*F, &errs()));
      write(Found, F->getName(), *F, Estimate(*F, Analyses, Given).Total.Cost, Given);
      ++Count;
    }
    return Weights.number(Count).fieldsOf(Found);
  }

  /// Weighs a function, and then a copy of it after each of some function pipelines, all without their
  /// callees. A copy goes by its pipeline, and is left out if that changed nothing.
  Outgoing tryPasses(Incoming &Message) {
    Function *F = M.getFunction(Message.text());
    std::vector<std::string> Pipelines = Message.texts();
    Outgoing Weights(Reply::Weights), Found = Weights;
    uint64_t Count = 0;
    auto Weigh = [&](StringRef Name, Function &It) {
      write(Found, Name, It, Estimate(It, Analyses, Charges()).Total.Cost, Charges());
      ++Count;
    };
    // A copy's blocks would not be those whose addresses the globals hold.
    if (!F || !isFollowed(*F) || any_of(*F, [](BasicBlock &Block) { return Block.hasAddressTaken(); }))
      return Weights.number(0);
    Weigh(F->getName(), *F);
    for (auto Next = Pipelines.begin(); Next != Pipelines.end();) {
      ValueToValueMapTy Copied;
      Function *Copy = CloneFunction(F, Copied);
      // All copies have one name, so that their forms can be compared.
      Copy->setName("passmap.copy");
      for (uint64_t Sum = Hash(*Copy).Sum; Next != Pipelines.end();) {
        auto [Entry, IsNew] = Trials.try_emplace(*Next++);
        if (IsNew)
          parseOrExit(Builder, Entry->second, Entry->getKey());
        Entry->second.run(*Copy, Analyses);
        if (Hash(*Copy).Sum != Sum) {
          Weigh(Entry->getKey(), *Copy);
          break;
        }
      }
      Analyses.clear(*Copy, Copy->getName());
      Copy->eraseFromParent();
    }
    return Weights.number(Count).fieldsOf(Found);
  }

private:
  void write(Outgoing &Out, StringRef Name, const Function &F, double Cost, const Charges &All) {
    SetVector<const Function *> Callees;
    for (const Instruction &I : instructions(F))
      if (const auto *Call = dyn_cast<CallBase>(&I))
        if (const Function *Callee = Call->getCalledFunction(); Callee && !Callee->isDeclaration())
          Callees.insert(Callee);
    Out.text(Name).number(sizeOf(F)).real(Cost).number(Hash(F, &Known).Sum).number(Callees.size());
    for (const Function *Callee : Callees) {
      Charge Own = All.lookup(Callee);
      if (Own.Cycle != 0 && Own.Cycle == All.lookup(&F).Cycle)
        Own = Charge();
      Out.text(Callee->getName()).real(Own.Cost).number(Own.HasLoop);
    }
  }

  PassBuilder &Builder;
  Module &M;
  FunctionAnalysisManager &Analyses;
  Spellings &Known;
  StringMap<FunctionPassManager> Trials;
};

} // namespace passmap
