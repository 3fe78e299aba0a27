// Typed views over pickle nodes: tables, modules, state dicts and optimizers.
#pragma once

#include "IR/Graph.h"
#include "Support/Limits.h"

namespace ckpt {

struct Entry {
  Value *key, *value;
};

/// The entries of a dict, or of any object that is filled by setting items. A Table may be null,
/// and then has no entries.
class Table {
public:
  /// Assigning to an existing key keeps iterators valid. Adding or dropping a key invalidates them.
  class Iterator : public llvm::iterator_facade_base<Iterator, std::bidirectional_iterator_tag,
                                                     Entry, ptrdiff_t, Entry *, Entry> {
  public:
    Iterator() = default;
    Iterator(const Node *node, size_t position) : node(node), position(position) { skip(); }
    Entry operator*() const { return {node->rowShape().keys[position], node->values()[position]}; }
    bool operator==(const Iterator &other) const { return position == other.position; }
    // NOLINTBEGIN(*-shadowing-base-method): the facade is made to be used so.
    Iterator &operator++() {
      ++position;
      return skip();
    }
    Iterator &operator--() {
      while (!node->rowShape().keys[--position])
        ;
      return *this;
    }
    // NOLINTEND(*-shadowing-base-method)

  private:
    Iterator &skip() {
      while (node && position < node->rowShape().keys.size() && !node->rowShape().keys[position])
        ++position;
      return *this;
    }

    const Node *node = nullptr;
    size_t position = 0;
  };

  Table() = default;
  static Table of(Value *value) {
    if (auto *dict = dyn_cast_if_present<Dict>(value))
      return Table(dict);
    auto *object = dyn_cast_if_present<Object>(value);
    bool isTable =
        object && ((object->global() && object->global()->isDictClass) || object->startsWithItem());
    return Table(isTable ? object : nullptr);
  }
  /// The items of any node, even one that is given other values first.
  static Table itemsOf(Node &node) { return Table(&node); }
  /// The `__dict__` that an object is given as its state.
  static Table attributesOf(Value *value) {
    Value *state = isa_and_present<Object>(value) ? cast<Object>(value)->finalState() : nullptr;
    // A class with `__slots__` has a pair for its state, the dict first.
    auto *pair = dyn_cast_if_present<Tuple>(state);
    return of(pair && pair->operands.size() == 2 ? pair->operands[0] : state);
  }

  explicit operator bool() const { return owner != nullptr; }
  Node *node() const { return owner; }

  llvm::iterator_range<Iterator> entries() const {
    return {Iterator(owner, 0), Iterator(owner, owner ? owner->rowShape().keys.size() : 0)};
  }
  /// Null if the key is not there. A large table is searched through an index.
  Value *get(StringRef key) const { return owner ? valueAt(owner->find(key)) : nullptr; }
  Value *get(Value *key) const { return owner ? valueAt(owner->find(key)) : nullptr; }
  /// False only if no key is `name`, or ends in a dot and `name`.
  bool mayHaveEnding(StringRef name) const;

  /// Adds a key that is not there.
  void add(Value *key, Value *value) const;
  /// Adds the key, or gives it a new value.
  void set(Value *key, Value *value) const;
  void erase(Value *key) const;
  /// Renames an existing entry, keeping its position.
  void rename(Value *key, Value *newKey) const;
  /// Replaces all the entries.
  void assign(ArrayRef<std::pair<Value *, Value *>> replacements) const;

private:
  friend Node;
  explicit Table(Node *owner) : owner(owner) {}
  Value *valueAt(uint32_t position) const {
    return position == RowShape::absent ? nullptr : owner->valueAt(position);
  }
  static void noteEnding(RowShape &shape, Value *key);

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

/// A tensor that is not raised, and remains a call of one of torch's `_rebuild_` functions with
/// raised arguments. Examples are sparse and nested tensors, wrappers such as DTensor, and tensors
/// of other back ends.
struct CompositeView {
  static std::optional<CompositeView> of(Value *value);

  Object *call;
  /// The function that makes the tensor, and its arguments.
  Value *&function;
  MutableArrayRef<Value *> arguments;
  /// The class and attributes that `_rebuild_from_type` gives the tensor. Null if it is not used.
  Value *type = nullptr, *attributes = nullptr;
};

/// A sparse tensor, which consists of dense tensors and a size.
struct SparseView {
  static std::optional<SparseView> of(const CompositeView &composite);

  /// As in "torch.sparse_coo".
  StringRef layout;
  /// The tuple of its parts, whose order the layout decides.
  Value *&parts;
};

/// The elements of a list or a tuple.
std::optional<SmallVector<Value *>> elementsOf(Value *value);
std::optional<SmallVector<int64_t>> integersOf(Value *value);

/// Whether `value` is a tensor of any layout, or a parameter.
inline bool isTensorLike(Value *value) {
  Global *rebuilder = classOf(value);
  return isa<Tensor, Variable>(value) ||
         (rebuilder && rebuilder->isTorchs && rebuilder->name.starts_with("_rebuild_"));
}

/// If the object's row holds only a state, and that state is a tuple, returns the tuple's elements.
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
