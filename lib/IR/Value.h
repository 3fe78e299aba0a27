// The values of a checkpoint at the level of its pickle.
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
  explicit Value(Kind kind) : kind(kind) {}

  Kind kind;
  /// Stands for a copy of itself at each use, which a writer spells out. Only lowering sets it.
  bool isPattern = false;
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

  /// A hash that tells most names apart without reading them again. It takes in only the length and
  /// the ends, so that numbered keys share few tags, and leaves payloads unread.
  static constexpr uint16_t tagOf(StringRef bytes) {
    if (bytes.empty() || bytes.size() > UINT8_MAX)
      return 1;
    return bytes.size() * 9973 + bytes.data()[0] * 131 + bytes.data()[bytes.size() - 1];
  }

  const StringRef value;
};

/// A class or function, by name. A graph has one of each.
struct Global : OfKind<Kind::Global> {
  Global(StringRef module, StringRef name)
      : module(module), name(name),
        isDictClass(module == "collections" &&
                    llvm::is_contained({"OrderedDict", "defaultdict", "Counter"}, name)) {}
  bool is(StringRef otherModule, StringRef otherName) const {
    return name == otherName && module == otherModule;
  }
  bool isUnder(StringRef package) const {
    return module.starts_with(package) &&
           (module.size() == package.size() || module[package.size()] == '.');
  }
  std::string fullName() const { return (module + "." + name).str(); }

  const StringRef module, name;
  const bool isDictClass;
  /// What files before 1.6 embed for each module class; otherwise null.
  String *sourceFile = nullptr, *sourceText = nullptr;
};

/// One step in filling a node after it has been constructed.
struct Mutation {
  enum class Op : uint8_t {
    Append,
    SetItem,
    Add,
    SetState,
    Effect, ///< Evaluates the value and discards it, as cloudpickle's state setters do.
  };

  Op op;
  /// The node is reachable from this value, so earlier mutations must be applied before it is
  /// built.
  bool barrier = false;
  Value *key = nullptr;
  Value *value = nullptr;
};

/// A value that is constructed from operands, then mutated in order.
struct Node : Value {
  using Value::Value;
  static bool classof(const Value *value) { return value->kind >= Kind::Tuple; }

  void append(Value *value) { mutations.push_back({.op = Mutation::Op::Append, .value = value}); }
  void setItem(Value *key, Value *value) {
    mutations.push_back({.op = Mutation::Op::SetItem, .key = key, .value = value});
  }
  void setState(Value *state) {
    mutations.push_back({.op = Mutation::Op::SetState, .value = state});
  }

  /// Raised nodes leave the operands that they lack null.
  MutableArrayRef<Value *> operands;
  SmallVector<Mutation, 0> mutations;
};

using Tuple = OfKind<Kind::Tuple, Node>;
using List = OfKind<Kind::List, Node>;
using Dict = OfKind<Kind::Dict, Node>;
using Set = OfKind<Kind::Set, Node>;
/// A persistent id that no container claimed; its one operand is the id.
using PersistentId = OfKind<Kind::PersistentId, Node>;

/// The result of calling a class or function.
struct Object : OfKind<Kind::Object, Node> {
  enum class Form : uint8_t {
    Call,     ///< `callee(*arguments)`
    New,      ///< `callee.__new__(callee, *arguments)`
    Instance, ///< An instance of one of Python 2's old-style classes.
  };

  Value *callee() const { return operands[0]; }
  MutableArrayRef<Value *> arguments() const { return operands.drop_front(); }
  /// The callee, if it has a name.
  Global *global() const { return dyn_cast<Global>(callee()); }

  Form form = Form::Call;
};

/// Evaluates its operands in order, and yields the last, to which its mutations then apply. This
/// keeps the order of a pickle that discards values or returns to a finished one, as CPython's do
/// when a tuple or a call's arguments lie on a cycle.
struct Sequence : OfKind<Kind::Sequence, Node> {
  Value *result() const { return operands.back(); }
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

/// The class of an instance, if it has a name.
inline Global *classOf(Value *value) {
  auto *object = dyn_cast_if_present<Object>(value);
  return object ? object->global() : nullptr;
}

/// `value` as a call of that global, or null.
inline Object *asCallOf(Value *value, StringRef module, StringRef name) {
  auto *object = dyn_cast_if_present<Object>(value);
  return object && object->global() && object->global()->is(module, name) ? object : nullptr;
}

} // namespace ckpt
