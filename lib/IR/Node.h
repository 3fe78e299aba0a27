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
  /// Whether a Node or a Global has ever been among the row's values or keys.
  bool hasLinks : 1 = false;
};

/// A value that is constructed from operands, and then filled with a row of values.
///
/// Every edit of a row goes through this class, which notifies the graph. Views.h has the usual
/// ways to read and edit a row.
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

  /// An immediate: a marker that stands in a dict for an empty OrderedDict to which nothing else
  /// refers, such as each of a module's dozen hook tables. Only slots() returns the marker. Every
  /// other accessor first replaces it with a real node.
  static inline Value immediateTable{Kind::None};
  ArrayRef<Value *> slots() const {
    rowShape();
    return {row->values(), row->size};
  }
  /// Replaces each unshared empty OrderedDict in this dict with `immediateTable`. Every shared
  /// value must already have `isKept` set, as the pickle's memo ensures.
  void dissolveBlanks();

  /// Starts to fetch the first values into the cache.
  void prefetchRow() const {
    for (size_t offset : {0, 64, 128})
      __builtin_prefetch(reinterpret_cast<const char *>(row) + offset);
  }
  /// False only if its row holds nothing but numbers, strings and None.
  bool hasLinks() const { return row->hasLinks; }

  /// Whether any value, or every value, of the row was added by `fill`.
  bool has(Fill fill) const;
  bool hasOnly(Fill fill) const;
  SmallVector<Value *> valuesBy(Fill fill) const;
  /// What Python's `for` yields: the keys, and the values that were appended or added.
  SmallVector<Value *> members() const;
  size_t memberCount() const;
  /// Whether the pickle refers to this node between two filling steps of the same kind, and so may
  /// see it unfinished.
  bool isUsedUnfinished() const;

  /// Whether its first value has a key.
  bool startsWithItem() const { return !isEmpty() && row->shape->keyAt(0); }
  /// The state that BUILD gives the node after all its items and elements, or null.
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
  /// Replaces this node's row with a copy of the row of `model`.
  void fillLike(const Node &model);
  void appendRowOf(const Node &other);

  /// Where an edge stands in its node.
  enum class Role : uint8_t { Operand, Key, Member, Value };
  /// Replaces each edge with the result of `change`, in the order in which a pickle evaluates them.
  void rewire(function_ref<Value *(Value *edge, Role, size_t position)> change);

  // Access to the row as the steps of a pickle.
  Mutation mutationAt(size_t position) const {
    const RowShape &shape = rowShape();
    RowShape::Step step = shape.stepAt(position);
    return {step.fill, step.barrier, shape.keyAt(position), valueAt(position)};
  }
  SmallVector<Mutation> mutations() const;
  void apply(const Mutation &mutation) { insert(row->size, mutation); }
  /// For SetItem, keys and values alternate. `barrier` applies only to the first step.
  void applyAll(Fill fill, ArrayRef<Value *> values, bool barrier = false);

  /// In a raised node, such as a Tensor, an absent operand is null.
  MutableArrayRef<Value *> operands;

private:
  friend class Graph;
  friend class Table;
  friend struct ModuleView;

  void makeImmediates() const;
  Value *makeImmediate(size_t position) const;
  /// The positions of valueAt and `find` count holes (see RowShape::holes).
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

/// Evaluates its operands in order and yields the last one. The Sequence's own row is then applied
/// to that result. This preserves the order of a pickle that discards values or goes back to change
/// a finished one, as CPython's pickles do when a tuple or a call's arguments lie on a cycle.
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

inline bool isPlainDict(Value *value) {
  return isa_and_present<Dict>(value) || isOrderedDict(value);
}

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
