// A compiled set of rule files, and the means to read its syntax trees.
#pragma once

#include "Rules_generated.h"
#include "Support/LLVM.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/GlobPattern.h"

namespace ckpt {

constexpr unsigned ruleLanguageVersion = 1, rulePackVersion = 1;

using Syntax = fb::Node;
using SyntaxKind = fb::NodeKind;

inline StringRef str(const flatbuffers::String *text) { return text ? text->string_view() : ""; }
inline StringRef nameIn(const Syntax &node) { return str(node.text()); }
inline const Syntax &child(const Syntax &node, unsigned index) {
  return *node.children()->Get(index);
}
inline bool isGiven(const Syntax &node) { return node.kind() != SyntaxKind::Absent; }

/// The elements of a list in a pack. `list` may be null, since a pack omits empty lists.
template <typename T>
SmallVector<const T *, 8> each(const flatbuffers::Vector<flatbuffers::Offset<T>> *list) {
  SmallVector<const T *, 8> elements;
  for (unsigned i = 0; list && i < list->size(); ++i)
    elements.push_back(list->Get(i));
  return elements;
}

class Program {
public:
  /// `pack` comes from compileRules, and must outlive this.
  explicit Program(StringRef pack);

  const fb::RulePack &pack() const { return *root; }
  const Syntax *findFunction(StringRef name) const { return functions.lookup(name); }
  const Syntax *findClasses(StringRef name) const { return classes.lookup(name); }
  ArrayRef<const Syntax *> guesses() const { return allGuesses; }

  /// The full patterns of a ClassSet, with named sets expanded.
  SmallVector<std::string> expand(const Syntax &classSet) const;

private:
  const fb::RulePack *root;
  llvm::DenseMap<StringRef, const Syntax *> functions, classes;
  SmallVector<const Syntax *> allGuesses;
};

/// A pass, with the place where it is declared.
struct RulePass {
  const Program *program;
  const fb::File *file;
  const fb::Pass *syntax;
};

/// Compiles a pattern from Program::expand. `pattern` must outlive the result. This cannot fail,
/// since the grammar allows no special character but `*`.
inline llvm::GlobPattern globOf(StringRef pattern) {
  return llvm::cantFail(llvm::GlobPattern::create(pattern));
}

/// The indexes of a key statement's children.
enum KeyPart : uint8_t { KeysFrom, KeysTo, KeyAxes, KeyValue, KeySizes, KeyCondition, KeyOver };

/// Whether an expression reads `value` or calls `key()`.
bool readsKeys(const Syntax &expression);

/// The first statement that stops a block from running down, or null.
const Syntax *findIrreversible(const Syntax &block);

} // namespace ckpt
