// The values of a checkpoint that hold no others.
#pragma once

#include "Support/LLVM.h"

#include <optional>
#include <string>

namespace ckpt {

enum class Kind : uint8_t {
  None,
  Bool,
  Int,
  BigInt,
  Float,
  Text,
  Bytes,
  Str2, ///< Python 2's `str`, which may hold text or data.
  Global,
  Extension,
  // The rest are nodes.
  Tuple,
  List,
  Dict,
  Set,
  Object,
  PersistentId,
  Sequence,
  Archive,
  Storage,
  Tensor,
  Variable,
};

/// A Graph owns every value. The address is the identity.
struct Value {
  explicit constexpr Value(Kind kind) noexcept : kind(kind) {}

  Kind kind;
  /// The value is in a pickle's memo or the graph's table of strings, so it may gain more
  /// references.
  bool isKept : 1 = false;
  /// The value has been stored in a node that the Subjects index covers.
  bool isAttached : 1 = false;
  /// Its row may hold `Node::immediateTable`.
  mutable bool hasImmediates : 1 = false;
  /// A string or a large integer has been among the values of its row.
  bool hasStrings : 1 = false;
  uint16_t tag = 0; ///< For a string, String::tagOf its bytes.
  uint32_t id = 0;  ///< Dense, for side tables.
};

/// Gives a class of values its kind and its `classof`.
template <Kind K, typename Base = Value>
struct OfKind : Base {
  OfKind() : Base(K) {}
  static bool classof(const Value *value) { return value->kind == K; }
};

template <Kind K, typename T>
struct Scalar : OfKind<K> {
  explicit Scalar(T value) : value(value) {}
  T value;
};

using None = OfKind<Kind::None>;
using Bool = Scalar<Kind::Bool, bool>;
using Int = Scalar<Kind::Int, int64_t>;
/// An integer beyond 64 bits, in little-endian two's complement.
using BigInt = Scalar<Kind::BigInt, StringRef>;
using Float = Scalar<Kind::Float, double>;
/// A code in `copyreg`'s extension registry.
using Extension = Scalar<Kind::Extension, uint32_t>;

/// Text in UTF-8, bytes, or a Python 2 string.
struct String : Value {
  String(Kind kind, StringRef value) : Value(kind), value(value) { tag = tagOf(value); }
  static bool classof(const Value *value) {
    return value->kind >= Kind::Text && value->kind <= Kind::Str2;
  }

  /// A cheap hash that tells most names apart without comparing their bytes. It uses only the
  /// length and the first and last byte, so numbered keys produce few distinct tags and large
  /// payloads are not read. A key that ends in a digit never has the same tag as one that does not.
  static constexpr uint16_t tagOf(StringRef bytes) {
    if (bytes.empty() || bytes.size() > UINT8_MAX)
      return 1;
    char first = bytes.data()[0], last = bytes.data()[bytes.size() - 1];
    return 2 * (bytes.size() * 9973 + first * 131 + last) + (last >= '0' && last <= '9');
  }

  const StringRef value;
};

/// A class or function, by name. A graph has one Global for each name.
struct Global : OfKind<Kind::Global> {
  Global(StringRef module, StringRef name)
      : module(module), name(name),
        isDictClass(module == "collections" &&
                    llvm::is_contained({"OrderedDict", "defaultdict", "Counter"}, name)),
        isOrderedDict(isDictClass && name == "OrderedDict"), isTorchs(isUnder("torch")) {}
  bool is(StringRef otherModule, StringRef otherName) const {
    return name == otherName && module == otherModule;
  }
  bool isUnder(StringRef package) const {
    return module.starts_with(package) &&
           (module.size() == package.size() || module[package.size()] == '.');
  }
  std::string fullName() const { return (module + "." + name).str(); }

  const StringRef module, name;
  const bool isDictClass, isOrderedDict, isTorchs;
  /// The file name and source code that files before 1.6 embed for each module class, or null.
  String *sourceFile = nullptr, *sourceText = nullptr;
};

/// The characters of text, or of a Python 2 string.
inline std::optional<StringRef> textOf(const Value *value) {
  const auto *string = dyn_cast_if_present<String>(value);
  return string && string->kind != Kind::Bytes ? std::optional(string->value) : std::nullopt;
}

inline std::optional<int64_t> intOf(const Value *value) {
  const auto *integer = dyn_cast_if_present<Int>(value);
  return integer ? std::optional(integer->value) : std::nullopt;
}

} // namespace ckpt
