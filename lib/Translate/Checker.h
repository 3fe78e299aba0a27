// Checks the types of an archive's functions, and finds the overload of each operator in them.
#pragma once

#include "Script/ScriptProgram.h"
#include "Translate/Overloads.h"

namespace ckpt::translate {

struct Signature {
  struct Parameter {
    std::string name;
    syntax::TypeRef type;
    syntax::ExprRef fallback;
  };

  std::vector<Parameter> parameters;
  syntax::TypeRef result;
};

/// In a checked body, every expression has a type and calls are never nested: each call is the
/// whole value of a statement. Intermediate results get names that start with `%`.
class Checker {
public:
  Checker(Graph &graph, const ScriptProgram &program, Overloads &overloads, Rulebook &rules);

  Expected<const Signature *> signatureOf(const ScriptFunction &function);
  Expected<const syntax::Block *> bodyOf(const ScriptFunction &function);
  /// For a default, or a constant of a class.
  Expected<syntax::ExprRef> checkConstant(const syntax::Expr &expr);

  /// The tensor or object that a Constant stands for.
  Value *constantAt(size_t index) const { return constants[index]; }
  syntax::ExprRef constantFor(Value *value);
  /// Whether any code assigns an attribute of that name.
  bool isAssigned(StringRef attribute) const { return assigned.contains(attribute); }

  Graph &graph;
  const ScriptProgram &program;
  Overloads &overloads;
  Rulebook &rules;

private:
  struct Body {
    syntax::Block block;
    std::string mistake;
  };

  llvm::StringSet<> assigned;
  std::map<const ScriptFunction *, Signature> signatures;
  std::map<const ScriptFunction *, Body> bodies;
  std::vector<Value *> constants;
  llvm::DenseMap<Value *, size_t> positions;
  unsigned constantDepth = 0;
};

/// As in `record "code/__torch__.py": line 12`.
std::string placeOf(const ScriptFunction &function, unsigned line);
/// Whether Python gives a name of this form a meaning of its own.
inline bool isSpecialName(StringRef name) { return name.starts_with("__") && name.ends_with("__"); }

} // namespace ckpt::translate
