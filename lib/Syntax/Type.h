// The types of TorchScript.
#pragma once

#include "Support/LLVM.h"

#include <memory>
#include <string>
#include <vector>

namespace ckpt::syntax {

struct Type;
using TypeRef = std::shared_ptr<const Type>;

struct Type {
  enum class Kind : uint8_t {
    None,
    Bool,
    Int, ///< With a name, such as "ScalarType", if a schema says what the number stands for.
    Float,
    Complex,
    Number,
    Text,
    Tensor,
    Device,
    Any,
    Unknown, ///< The result of a library's operator, whose schema is not known.
    List,
    Dict,
    Tuple, ///< With a name for a named tuple.
    Union, ///< `Optional[T]` is the union of T and None.
    Future,
    Class,    ///< Of the archive.
    Opaque,   ///< A class that is written in C++.
    Variable, ///< In a schema.
  };

  static TypeRef make(Kind kind, std::vector<TypeRef> parts = {}, StringRef name = "");
  /// The type of a word such as `int`, in code or in a schema; or null.
  static TypeRef named(StringRef word);
  /// The least type that holds the values of both.
  static TypeRef either(const TypeRef &left, const TypeRef &right);

  bool is(Kind other) const { return kind == other; }
  bool operator==(const Type &other) const;
  /// Whether it, or any part of it, satisfies `wanted`.
  bool mentions(function_ref<bool(const Type &)> wanted) const;
  /// As TorchScript writes it.
  std::string text() const;

  Kind kind;
  std::vector<TypeRef> parts;
  std::string name;
  /// How many parts it has in all, and how deep they nest.
  uint64_t size = 1, depth = 1;
};

/// The members of a union, or else the type itself.
std::vector<TypeRef> choicesOf(const TypeRef &type);
TypeRef withoutNone(const TypeRef &type);

} // namespace ckpt::syntax
