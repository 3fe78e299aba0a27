// A pack's syntax trees in the form that runs: names interned, constants made, functions found.
#pragma once

#include "Rules/Functions/Functions.h"
#include "Rules/Language/Program.h"

namespace ckpt {

/// The operators and the verbs that the evaluator and the rewriter treat apart.
enum class Word : uint8_t {
  Other,
  Has,
  Had,
  Fallback,
  Not,
  And,
  Or,
  In,
  Add,
  Added,
  Removed,
  Set,
  Renamed,
  Down,
};

struct Term {
  const Term &operator[](size_t index) const { return parts[index]; }
  bool isGiven() const { return kind != SyntaxKind::Absent; }
  bool isLiteral() const { return kind >= SyntaxKind::Nothing && kind <= SyntaxKind::Text; }

  SyntaxKind kind;
  Word word;
  bool flag;
  /// Whether the term reads no variable, so that every evaluation gives an equal value.
  bool isClosed;
  unsigned line;
  /// For a test: the type that it names, or 0 for classes.
  TypeSet type;
  StringRef text;
  /// A literal's value.
  Value *constant;
  /// The variable or attribute that it names. Equal names are one string.
  String *name;
  /// The block of a match has no parts here. Most blocks never run, so Terms::of prepares each one
  /// when it first does.
  ArrayRef<Term> parts;
  const Syntax *syntax;
  /// For a call, either the built-in function or the `def`. `definition` is set on first use.
  const Function *builtIn;
  mutable const Term *definition;
};

class Terms {
public:
  Terms(Graph &graph, const Program &program) : graph(graph), program(program) {}

  const Term &of(const Syntax &syntax);

private:
  void prepare(Term &term, const Syntax &syntax);

  Graph &graph;
  const Program &program;
  llvm::BumpPtrAllocator arena;
  llvm::DenseMap<const Syntax *, Term *> known;
};

} // namespace ckpt
