#include "Rules/Language/Program.h"

#include "llvm/ADT/SetVector.h"

namespace ckpt {

Program::Program(StringRef pack) : root(fb::GetRulePack(pack.data())) {
  for (const fb::File *file : each(root->files()))
    for (const Syntax *declaration : each(file->declarations())) {
      if (declaration->kind() == SyntaxKind::Definition)
        functions.try_emplace(nameIn(*declaration), declaration);
      else if (declaration->kind() == SyntaxKind::Classes)
        classes.try_emplace(nameIn(*declaration), declaration);
      else if (declaration->kind() == SyntaxKind::Guess)
        allGuesses.push_back(declaration);
    }
}

SmallVector<std::string> Program::expand(const Syntax &classSet) const {
  SmallVector<std::string> patterns;
  llvm::SmallSetVector<const Syntax *, 4> sets;
  sets.insert(&classSet);
  for (size_t next = 0; next < sets.size(); ++next)
    for (const Syntax *pattern : each(sets[next]->children())) {
      StringRef name = nameIn(*pattern);
      if (const Syntax *named = findClasses(name))
        sets.insert(&child(*named, 0));
      else
        patterns.push_back((str(pattern->detail()) + name).str());
    }
  return patterns;
}

bool readsKeys(const Syntax &expression) {
  return (expression.kind() == SyntaxKind::Name && nameIn(expression) == "value") ||
         (expression.kind() == SyntaxKind::Call && nameIn(expression) == "key") ||
         llvm::any_of(each(expression.children()), [](auto *part) { return readsKeys(*part); });
}

/// Whether it takes `value` once through + - * and /, with operands that no key gives.
static bool isInvertible(const Syntax &expression) {
  StringRef name = nameIn(expression);
  if (expression.kind() == SyntaxKind::Name)
    return name == "value";
  if (expression.kind() == SyntaxKind::Unary)
    return name == "-" && isInvertible(child(expression, 0));
  if (expression.kind() != SyntaxKind::Binary || !llvm::is_contained({"+", "-", "*", "/"}, name))
    return false;
  bool isRight = readsKeys(child(expression, 1));
  return !readsKeys(child(expression, !isRight)) && isInvertible(child(expression, isRight));
}

const Syntax *findIrreversible(const Syntax &statement) {
  StringRef verb = nameIn(statement);
  switch (statement.kind()) {
  case SyntaxKind::Keys:
    if (verb == "compute")
      return isInvertible(child(statement, KeyValue)) ? nullptr : &statement;
    if (verb == "rename" && !each(child(statement, KeySizes).children()).empty())
      return &statement;
    [[fallthrough]];
  case SyntaxKind::Assign:
  case SyntaxKind::Move:
    return llvm::is_contained(
               {"added", "removed", "renamed", "rename", "reshape", "split", "concat"}, verb)
               ? nullptr
               : &statement;
  case SyntaxKind::Drop:
  case SyntaxKind::SetClass:
  case SyntaxKind::Replace:
    return &statement;
  case SyntaxKind::Block:
  case SyntaxKind::Match:
  case SyntaxKind::If:
  case SyntaxKind::For:
    for (const Syntax *part : each(statement.children()))
      if (const Syntax *found = findIrreversible(*part))
        return found;
    return nullptr;
  default:
    return nullptr;
  }
}

} // namespace ckpt
