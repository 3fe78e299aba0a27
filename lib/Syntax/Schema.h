// The signature of one overload of an operator.
#pragma once

#include "Syntax/Tree.h"

#include <optional>

namespace ckpt::syntax {

struct Schema {
  struct Argument {
    std::string name;
    TypeRef type;
    /// Null if it has none, or if the release does not say which.
    ExprRef fallback;
    /// For `int[2]`, which also takes one number.
    unsigned length = 0;
    bool isOptional = false, isKeywordOnly = false, isWritten = false;
  };

  /// `text` is what follows the operator's name, as in ".Tensor(Tensor self, Tensor other) ->
  /// Tensor".
  static std::optional<Schema> parse(StringRef name, StringRef text);

  bool writes() const {
    return llvm::any_of(arguments, [](const Argument &each) { return each.isWritten; });
  }
  /// Whether `value` is the default of the argument at that position.
  bool isDefault(size_t position, const Expr &value) const;

  std::string name, overload;
  std::vector<Argument> arguments;
  /// None if it has no result, and a tuple if it has several.
  TypeRef result;
  bool takesMore = false, returnsWritten = false;
};

} // namespace ckpt::syntax
