// The syntax tree of TorchScript, and of the Python that it becomes.
#pragma once

#include "Syntax/Type.h"

namespace ckpt::syntax {

struct Expr;
struct Schema;
/// An expression never changes, so trees share their parts.
using ExprRef = std::shared_ptr<const Expr>;
using Exprs = std::vector<ExprRef>;

struct Expr {
  enum class Kind : uint8_t {
    None,
    Bool,
    Int,
    Float,
    Imaginary,
    Text,
    Name,
    Global, ///< A name that a file of the package imports or defines, or a built-in one.
    List,
    Tuple,
    Dict, ///< Keys and values alternate.
    Attribute,
    Subscript,
    Slice,   ///< Three parts, of which any can be None.
    Call,    ///< The callee comes first.
    Keyword, ///< An argument with a name.
    Starred,
    Unary,
    Binary,
    Conditional, ///< The condition, and then the two values.
    // The type checker makes these, and lowering to Python removes them.
    Operator, ///< With an argument for each parameter of its schema.
    Invoke,   ///< A method's call. The object comes first.
    Apply,    ///< The call of a function or a class of the archive.
    Constant, ///< A tensor or an object in the archive's table of constants.
  };

  bool is(Kind other) const { return kind == other; }
  bool is(Kind other, StringRef spelled) const { return kind == other && text == spelled; }
  /// Whether it is None, a boolean, a number or text.
  bool isScalar() const { return kind <= Kind::Text; }
  bool isDisplay() const { return kind >= Kind::List && kind <= Kind::Dict; }
  /// Whether it is a scalar, or a display of literals.
  bool isLiteral() const;
  bool hasType(Type::Kind other) const { return type && type->is(other); }

  Kind kind;
  std::string text;
  Exprs parts;
  /// Null where it is not known.
  TypeRef type;
  int64_t integer = 0;
  double real = 0;
  const Schema *schema = nullptr;
  /// Whether the value is the same whenever it is read, as for an attribute that no code assigns.
  /// In a Simulation, this instead marks a tensor whose `parts` are its sizes.
  bool isStable = false;
  /// Roughly how many columns it takes.
  uint64_t width = 0;
};

ExprRef make(Expr expr);
inline ExprRef make(Expr::Kind kind, StringRef text, Exprs parts = {}, TypeRef type = nullptr) {
  return make({kind, text.str(), std::move(parts), std::move(type)});
}
ExprRef withParts(const ExprRef &expr, Exprs parts);
ExprRef withType(const ExprRef &expr, TypeRef type);

ExprRef none();
ExprRef boolean(bool value);
ExprRef integer(int64_t value);
ExprRef real(double value);
ExprRef text(StringRef value);
inline ExprRef name(StringRef text) { return make(Expr::Kind::Name, text); }
inline ExprRef global(StringRef text) { return make(Expr::Kind::Global, text); }
ExprRef attribute(ExprRef object, StringRef name, bool isStable = true);
ExprRef call(ExprRef callee, Exprs arguments = {});
inline ExprRef keyword(StringRef name, ExprRef value) {
  return make(Expr::Kind::Keyword, name, {std::move(value)});
}
inline ExprRef binary(ExprRef left, StringRef sign, ExprRef right) {
  return make(Expr::Kind::Binary, sign, {std::move(left), std::move(right)});
}

/// "a.b.c" for such an expression, and otherwise "".
std::string dottedName(const Expr &expr);
/// Whether it calls that global.
bool isCallOf(const Expr &expr, StringRef callee);
/// Whether both are written alike.
bool areSame(const Expr &left, const Expr &right);
/// Visits the whole before its parts.
void visit(const Expr &expr, function_ref<void(const Expr &)> visitor);
/// Changes the parts before the whole.
ExprRef rewrite(const ExprRef &expr, function_ref<ExprRef(const ExprRef &)> change);
/// Whether `text` is a Python identifier that is not a keyword and does not start with two
/// underscores, which Python could mangle.
bool isPlainName(StringRef text);

struct Parameter {
  std::string name;
  /// Either can be null.
  ExprRef annotation, fallback;
  bool isStarred = false;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : uint8_t {
    Assign, ///< It has no value if it only declares its target's type.
    Evaluate,
    Return,
    Raise,
    Assert,
    If,
    For,
    While,
    With,
    Def,
    Class, ///< Its value is the tuple of its bases.
    Rule,  ///< `annotation` is the condition. A rule without a name has a pattern in `target`.
  };

  bool is(Kind other) const { return kind == other; }

  Kind kind;
  ExprRef target, value, annotation;
  Block body, otherwise;
  std::string name;
  std::vector<Parameter> parameters;
  unsigned line = 0;
};

inline Statement assignment(ExprRef target, ExprRef value) {
  return {Statement::Kind::Assign, std::move(target), std::move(value)};
}
inline Statement evaluation(ExprRef value) {
  return {Statement::Kind::Evaluate, nullptr, std::move(value)};
}

/// Visits a statement before those inside it.
void visit(const Block &block, function_ref<void(const Statement &)> visitor);
void visit(Block &block, function_ref<void(Statement &)> visitor);
/// Visits each expression, and each of its parts, in the targets and values of a block.
void visitExpressions(const Block &block, function_ref<void(const Expr &)> visitor);
/// The variables that a target binds.
SmallVector<StringRef, 2> namesBoundBy(const ExprRef &target);
/// Whether it ends in `return` or `raise` on every path.
bool alwaysLeaves(const Block &block);

} // namespace ckpt::syntax
