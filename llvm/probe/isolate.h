// Cuts some functions out of a module, so that a pipeline treats them much as it does in the whole.
#pragma once

#include "hash.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace passmap {

/// The bitcode of a module that defines `Functions` and the variables that they need, and declares the rest.
/// The first function becomes external. So does each local symbol that has users outside, or passes would
/// take it that they see all its uses.
inline std::string isolate(const Module &M, ArrayRef<Function *> Functions) {
  SetVector<const GlobalValue *> Defined(Functions.begin(), Functions.end());
  auto IsDefined = [&](const GlobalValue *G) { return Defined.contains(G); };
  for (size_t Index = 0; Index < Defined.size(); ++Index)
    for (GlobalValue *Used : Hash(*Defined[Index]).Used)
      if (isa<GlobalVariable>(Used) && all_of(Hash(*Used).Addressed, IsDefined))
        Defined.insert(Used);
  ValueToValueMapTy Copied;
  std::unique_ptr<Module> Copy = CloneModule(M, Copied, IsDefined);
  auto IsOutside = [&](const User *U) {
    return !isa<Instruction>(U) || !IsDefined(cast<Instruction>(U)->getFunction());
  };
  for (const GlobalValue *G : Defined) {
    bool IsConstant = isa<GlobalVariable>(G) && cast<GlobalVariable>(G)->isConstant();
    if (G == Defined[0] || (G->hasLocalLinkage() && !IsConstant && any_of(G->users(), IsOutside)))
      cast<GlobalValue>(Copied[G])->setLinkage(GlobalValue::ExternalLinkage);
  }
  StripDebugInfo(*Copy);
  for (GlobalValue *G : to_vector(make_pointer_range(Copy->global_values())))
    if (G->isDeclaration() && G->use_empty())
      G->eraseFromParent();
  std::string Bitcode;
  raw_string_ostream OS(Bitcode);
  WriteBitcodeToFile(*Copy, OS, true);
  return OS.str();
}

} // namespace passmap
