// The signature of one overload of an operator.
#pragma once

#include "Syntax/Tree.h"

#include <optional>

namespace ckpt::syntax {

struct Schema {
  struct Argument {
    std::string name;
    TypeRef type;
    /// The default value. Null if there is none, or if the release does not say what it is.
    ExprRef fallback;
    /// The 2 of `int[2]`. Such an argument also accepts a single number.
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
