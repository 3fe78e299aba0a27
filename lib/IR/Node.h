// The values of a checkpoint that hold others.
#pragma once

#include "IR/Shape.h"

namespace ckpt {

/// One step in filling a node, as a pickle or the text form spells it.
struct Mutation {
  Fill fill;
  bool barrier = false; ///< As in RowShape::Step.
  Value *key = nullptr;
  Value *value = nullptr;
};

/// A node's values, which follow this header in memory.
struct Row {
  Value **values() { return reinterpret_cast<Value **>(this + 1); }

  RowShape *shape;
  uint32_t size = 0;
  uint32_t capacity : 31 = 0;
  /// Whether a node or a name has ever been among its values or keys.
  bool hasLinks : 1 = false;
};

/// A value that is constructed from operands, and then filled with a row of values.
///
/// Each edit of a row goes through here, and tells the graph. Views.h has the usual ways to read
/// and edit one.
struct Node : Value {
  using Value::Value;
  static bool classof(const Value *value) { return value->kind >= Kind::Tuple; }

  Graph &graph() const { return *row->shape->graph; }

  size_t size() const { return row->size - row->shape->holes; }
  bool isEmpty() const { return row->size == 0; }
  /// Two nodes with one shape have the same keys in the same order.
  const RowShape &rowShape() const {
    if (row->shape->holes) [[unlikely]]
      closeHoles();
    return *row->shape;
  }
  bool hasSharedShape() const { return row->shape->isShared; }
  /// These are valid until the next edit that adds or drops a value.
  ArrayRef<Value *> values() const {
    if (hasImmediates) [[unlikely]]
      makeImmediates();
    return slots();
  }

  /// Stands in a dict for an empty OrderedDict that nothing else refers to, as a module's dozen
  /// hook tables are. Only `slots` shows it. Any other way of reading makes a node of it first.
  static inline Value immediateTable{Kind::None};
  ArrayRef<Value *> slots() const {
    rowShape();
    return {row->values(), row->size};
  }
  /// Turns the values that can be immediates into them. The pickle's memo must know all sharing.
  void dissolveBlanks();

  /// Starts to fetch the first values into the cache.
  void prefetchRow() const {
    for (size_t offset : {0, 64, 128})
      __builtin_prefetch(reinterpret_cast<const char *>(row) + offset);
  }
  /// False only if its row holds nothing but numbers, strings and None.
  bool hasLinks() const { return row->hasLinks; }

  /// Whether any value got there in this way, and whether all did.
  bool has(Fill fill) const;
  bool hasOnly(Fill fill) const;
  SmallVector<Value *> valuesBy(Fill fill) const;
  /// What Python's `for` yields: the keys, and the values that were appended or added.
  SmallVector<Value *> members() const;
  size_t memberCount() const;
  /// Whether a pickle uses it between two steps of one kind.
  bool isUsedUnfinished() const;

  /// Whether its first value has a key.
  bool startsWithItem() const { return !isEmpty() && row->shape->keyAt(0); }
  /// The state that it is given after all its items and elements, or null.
  Value *finalState() const {
    for (size_t at = row->size; at-- > 0;)
      if (Fill fill = row->shape->stepAt(at).fill; fill != Fill::Effect)
        return fill == Fill::SetState ? row->values()[at] : nullptr;
    return nullptr;
  }

  void append(Value *value) { apply({.fill = Fill::Append, .value = value}); }
  void setItem(Value *key, Value *value) { apply({Fill::SetItem, false, key, value}); }
  void setState(Value *state) { apply({.fill = Fill::SetState, .value = state}); }
  void setValueAt(size_t position, Value *value);
  void dropAt(size_t position);
  void dropAll(Fill fill);
  void setOperand(size_t position, Value *value);
  /// Takes over the row of `model`.
  void fillLike(const Node &model);
  void appendRowOf(const Node &other);

  /// Where an edge stands in its node.
  enum class Role : uint8_t { Operand, Key, Member, Value };
  /// Points each edge at what `change` gives for it, in the order of evaluation.
  void rewire(function_ref<Value *(Value *edge, Role, size_t position)> change);

  // The level of the pickle.
  Mutation mutationAt(size_t position) const {
    const RowShape &shape = rowShape();
    RowShape::Step step = shape.stepAt(position);
    return {step.fill, step.barrier, shape.keyAt(position), valueAt(position)};
  }
  SmallVector<Mutation> mutations() const;
  void apply(const Mutation &mutation) { insert(row->size, mutation); }
  /// For SetItem, keys and values alternate. `barrier` is for the first.
  void applyAll(Fill fill, ArrayRef<Value *> values, bool barrier = false);

  /// Raised nodes leave the operands that they lack null.
  MutableArrayRef<Value *> operands;

private:
  friend class Graph;
  friend class Table;
  friend struct ModuleView;

  void makeImmediates() const;
  Value *makeImmediate(size_t position) const;
  /// These three count holes among the positions.
  Value *valueAt(size_t position) const {
    Value *value = row->values()[position];
    return value == &immediateTable ? makeImmediate(position) : value;
  }
  uint32_t find(StringRef key) const;
  uint32_t find(Value *key) const;
  const RowShape::Index *exactIndex() const;

  void insert(size_t position, const Mutation &mutation);
  void store(size_t position, Value *value);
  void remove(size_t position);
  void renameAt(size_t position, Value *key);
  void clear();
  void closeHoles() const;
  void reserve(size_t count);
  RowShape &ownShape();
  void noteKey(Value *key, size_t position);
  void noteValue(Value *value);
  void noteEdit(Value *value);
  bool isPartLike(Value *other);

  Row *row = nullptr;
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

/// Evaluates its operands in order, and yields the last, which its own row then fills. This
/// keeps the order of a pickle that discards values or returns to a finished one, as CPython's do
/// when a tuple or a call's arguments lie on a cycle.
struct Sequence : OfKind<Kind::Sequence, Node> {
  Value *result() const { return operands.back(); }
};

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

/// Whether it is a call of `collections.OrderedDict`.
inline bool isOrderedDict(Value *value) { return classOf(value) && classOf(value)->isOrderedDict; }

inline bool isPlainDict(Value *value) { return isa<Dict>(value) || isOrderedDict(value); }

/// Whether it is a dict or an OrderedDict that is given items and nothing else.
inline bool isPlainTable(Value *value) {
  return isPlainDict(value) && cast<Node>(value)->operands.size() == isa<Object>(value) &&
         cast<Node>(value)->hasOnly(Fill::SetItem);
}

/// Whether it is `OrderedDict()`, for which an immediate can stand.
inline bool isEmptyTableCall(Value *value) {
  return isOrderedDict(value) && cast<Node>(value)->operands.size() == 1 &&
         cast<Node>(value)->isEmpty() && cast<Object>(value)->form == Object::Form::Call;
}

/// Whether it is a dict, an OrderedDict, a list or a set with nothing in it.
inline bool isBlank(Value *value) {
  return (isa<Dict, List, Set>(value) ||
          (isOrderedDict(value) && cast<Node>(value)->operands.size() == 1)) &&
         cast<Node>(value)->isEmpty();
}

} // namespace ckpt
