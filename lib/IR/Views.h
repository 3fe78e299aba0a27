// Typed views over pickle nodes: tables, modules, state dicts and optimizers.
#pragma once

#include "IR/Graph.h"
#include "Support/Limits.h"

namespace ckpt {

/// The entries of a dict, or of any object that is filled by setting items. May be null, and is
/// then empty.
class Table {
public:
  Table() = default;
  static Table of(Value *value) {
    if (auto *dict = dyn_cast_if_present<Dict>(value))
      return Table(dict);
    auto *object = dyn_cast_if_present<Object>(value);
    bool isTable = object && ((!object->mutations.empty() && object->mutations.front().key) ||
                              (object->global() && object->global()->isDictClass));
    return Table(isTable ? object : nullptr);
  }
  /// The `__dict__` that an object is given as its state.
  static Table attributesOf(Value *value);

  explicit operator bool() const { return owner != nullptr; }
  Node *node() const { return owner; }

  auto entries() const {
    return llvm::make_filter_range(mutations(), [](const Mutation &m) { return m.key != nullptr; });
  }
  Mutation *find(StringRef key) const;
  Mutation *find(Value *key) const;
  Value *get(StringRef key) const {
    Mutation *entry = find(key);
    return entry ? entry->value : nullptr;
  }

  /// Adds a key that is not there.
  void add(Value *key, Value *value) const;
  /// Replaces all the entries.
  void assign(ArrayRef<std::pair<Value *, Value *>> replacements) const;

private:
  explicit Table(Node *owner) : owner(owner) {}
  MutableArrayRef<Mutation> mutations() const {
    return owner ? MutableArrayRef<Mutation>(owner->mutations) : MutableArrayRef<Mutation>();
  }

  Node *owner = nullptr;
};

/// An object with the tables of a `torch.nn.Module`.
struct ModuleView {
  static std::optional<ModuleView> of(Value *value);
  std::array<Table, 3> tables() const { return {parameters, buffers, children}; }

  Object *object;
  Table attributes, parameters, buffers, children;
};

/// A dict with text keys that holds tensors.
struct StateDictView {
  static std::optional<StateDictView> of(Value *value);

  Table entries;
  /// From each module's path to its version. Null before 0.4.
  Table metadata;
};

/// An optimizer saved whole, or its state dict.
struct OptimizerView {
  static std::optional<OptimizerView> of(Value *value);

  Table state;
  SmallVector<Table> groups;
};

/// The elements of a list or a tuple.
std::optional<SmallVector<Value *>> elementsOf(Value *value);
std::optional<SmallVector<int64_t>> integersOf(Value *value);

/// Whether `value` is a tensor of any layout, or a parameter.
bool isTensorLike(Value *value);

/// The elements of an object's state, if a tuple for that is its one mutation.
ArrayRef<Value *> stateOf(Object &object);

/// What a Sequence yields; any other value is itself.
inline Value *resultOf(Value *value) {
  // Only hand-written text can make a sequence that yields itself.
  for (unsigned depth = 0; isa<Sequence>(value) && depth < limits::nesting; ++depth)
    value = cast<Sequence>(value)->result();
  return value;
}

/// Python's `==` on plain data; identity on anything else.
bool equal(Value *left, Value *right);

} // namespace ckpt
