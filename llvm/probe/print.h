// Prints a few symbols as a module of their own, at a cost that does not grow with the rest.
#pragma once

#include "hash.h"
#include "record.h"

#include "llvm/IR/AssemblyAnnotationWriter.h"
#include "llvm/Support/FormattedStream.h"

namespace passmap {

/// LLVM measures the width of each character that it prints, to line up comments, and up to version 19 that
/// is a third of the cost. No comment follows an instruction, so this marks its line as measured.
struct SkipMeasuring final : AssemblyAnnotationWriter {
  void printInfoComment(const Value &, formatted_raw_ostream &OS) override { OS.Scanned = OS.OutBufCur; }
};

inline void printQuickly(const Module &M, raw_ostream &OS) {
  SkipMeasuring Writer;
  OS.SetBufferSize(1 << 16);
  M.print(OS, &Writer);
  OS.flush();
}

/// LLVM walks a whole module to print any part of it. So the symbols move to an empty module, with the
/// private ones that they use, and go back to their places when this ends. Their uses are not disturbed.
class Excerpt {
public:
  Excerpt(Module &Home, ArrayRef<GlobalValue *> Symbols) : Home(Home), Away("", Home.getContext()) {
    Away.setDataLayout(Home.getDataLayout());
    SetVector<GlobalValue *> All(Symbols.begin(), Symbols.end());
    SetVector<Type *> Types;
    for (size_t Index = 0; Index < All.size(); ++Index) {
      Hash Uses(*All[Index]);
      All.insert(Uses.Addressed.begin(), Uses.Addressed.end());
      for (GlobalValue *Used : Uses.Used)
        if (isPrivate(*Used))
          All.insert(Used);
        else if (Used->getType()->getNumContainedTypes() > 0)
          Types.insert(Used->getType());
    }
    for (GlobalValue *G : All)
      Places.emplace_back(G, move(G, Home, Away, nullptr));
    // With typed pointers, a type that only a global of the other module has would be left undefined.
    if (!Types.empty())
      Function::Create(FunctionType::get(Type::getVoidTy(Home.getContext()), Types.getArrayRef(), false),
                       GlobalValue::ExternalLinkage, "passmap.types", Away);
  }

  Excerpt(const Excerpt &) = delete;

  ~Excerpt() {
    for (auto [G, Next] : reverse(Places))
      move(G, Away, Home, Next);
  }

  std::string text(Record *Tags) {
    std::string Text;
    raw_string_ostream OS(Text);
    for (Function &F : Away)
      if (Tags && !F.isDeclaration())
        Tags->print(F, OS);
    printQuickly(Away, OS);
    return Text;
  }

private:
  /// Puts `G` before `Next`, or last. Returns what followed it.
  static GlobalValue *move(GlobalValue *G, Module &From, Module &To, GlobalValue *Next) {
    auto Between = [&](auto &Old, auto &New) -> GlobalValue * {
      using Symbol = std::remove_reference_t<decltype(Old.front())>;
      GlobalValue *Followed = Old.getNextNode(*cast<Symbol>(G));
      New.splice(Next ? cast<Symbol>(Next)->getIterator() : New.end(), Old, cast<Symbol>(G));
      return Followed;
    };
    return isa<Function>(G)         ? Between(From.FunctionList, To.FunctionList)
           : isa<GlobalVariable>(G) ? Between(From.GlobalList, To.GlobalList)
           : isa<GlobalAlias>(G)    ? Between(From.AliasList, To.AliasList)
                                    : Between(From.IFuncList, To.IFuncList);
  }

  Module &Home, Away;
  SmallVector<std::pair<GlobalValue *, GlobalValue *>, 8> Places;
};

/// The named metadata and the inline assembly, as a module.
inline std::string printProperties(const Module &M) {
  Module Copy("", M.getContext());
  Copy.setModuleInlineAsm(M.getModuleInlineAsm());
  for (const NamedMDNode &Named : M.named_metadata())
    for (const MDNode *Node : Named.operands())
      Copy.getOrInsertNamedMetadata(Named.getName())->addOperand(const_cast<MDNode *>(Node));
  std::string Text;
  raw_string_ostream(Text) << Copy;
  return Text;
}

/// Calls `Visit` with each symbol and its name, which for one without is its number in the printed module.
template <class Visitor> void forEachSymbol(Module &M, Visitor Visit) {
  unsigned Number = 0;
  for (GlobalValue &G : concat<GlobalValue>(M.globals(), M.aliases(), M.ifuncs(), M.functions()))
    Visit(G, G.hasName() ? G.getName().str() : std::to_string(Number++));
}

} // namespace passmap
