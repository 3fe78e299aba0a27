// Runs a clause once for each shape, by recording one run and repeating it.
#pragma once

#include "Rules/Run/Workspace.h"

namespace ckpt {

/// Records what one run of a match read from its subject, and how it edited the subject. The run
/// would go the same way for any instance of the same class and shape whose attributes pass the
/// recorded checks, and for any plain tensor of the same type. The evaluator and the rewriter
/// report their steps through the `note` methods. If one returns false, the step cannot be repeated
/// and the trace is given up.
class Trace {
public:
  /// A key that is equal for subjects that may share a trace. Its pointer is null for a subject
  /// that cannot share one.
  using Kin = std::pair<const void *, uintptr_t>;
  /// A subject and its attributes, which a tensor lacks.
  struct Subject {
    explicit Subject(Value *value) : value(value), attributes(Table::attributesOf(value)) {}
    Value *value;
    Table attributes;
  };
  static Kin kinOf(Subject subject);

  /// The subject must have a kin.
  Trace(Value *subject, const Graph &graph);

  bool isSubject(Value *value) const { return value == subject; }
  /// Whether the contents of `value` differ from subject to subject. That is so for the subject
  /// itself, and for its nonempty tables that the run has read.
  bool isOpaque(Value *value) const {
    return value == subject || llvm::is_contained(llvm::make_first_range(opaque), value);
  }
  /// The run has depended on whether the subject is a module, or on the keys of its tables.
  void noteTables() { readsTables = true; }
  /// The run has depended on more of the subject than its class.
  void noteForm() { readsForm = true; }
  /// The run has looked for a place under this name.
  void noteSearch(const Place &place, Value *name);
  /// The run has read what is in a place.
  bool noteRead(const Place &place);
  /// The run has made a table with the entries of another.
  bool noteCopy(Value *original, Value *copy);
  /// The run has read a place, and then stored `value` there, or dropped the entry if `value` is
  /// null. Each repetition counts in `finding`, and is neutral if the subject's id is `neutralFrom`
  /// or more.
  bool noteEdit(const Place &place, Value *value, Finding &finding, uint32_t neutralFrom);

  bool isKinOf(Subject other) const {
    if (!attributes)
      return isSameType(other.value);
    Node *own = other.attributes.node();
    return own && &own->rowShape() == shape && classOf(other.value) == type &&
           !Table::of(other.value);
  }
  /// For a subject of the same kin: whether the run would go the same way.
  bool fits(Subject other) const { return !attributes || passesChecks(other); }
  bool isIdle() const { return edits.empty(); }
  /// Whether the run did nothing, for reasons that hold for every instance of the subject's class.
  bool isIdleForClass(Places &places) const;
  Error repeat(Subject other, Workspace &workspace) const;

private:
  /// A condition on the attribute at `position`. If `scalar` is set, the attribute must equal it.
  /// Otherwise it must be of `kind`, and be a plain table if `isOpaque` or else an empty container.
  struct Check {
    uint32_t position;
    Value *scalar;
    Kind kind;
    bool isOpaque;
  };
  struct Edit {
    Value *key;
    /// The key's position among the subject's attributes before the run, and at the time of this
    /// edit. `origin` is RowShape::absent for a new attribute.
    uint32_t origin, position;
    /// The value that the run stored, and a snapshot of it from which each repetition makes a copy.
    Value *stored, *model;
    Finding *finding;
    uint32_t neutralFrom;
    /// Whether each copy of `model` is filled with the entries of the value that it replaces.
    bool refills = false;
  };
  using Tables = std::array<const RowShape *, 3>;

  /// The tensor of a subject that has nothing to it but a type, a device and elements.
  static Tensor *plainTensorOf(Value *value) {
    Tensor *tensor = tensorOf(value);
    bool hasMore = !tensor || tensor->subclass() || tensor->quantizer() || !tensor->storage() ||
                   (isa<Variable>(value) && cast<Variable>(value)->attributes());
    return hasMore ? nullptr : tensor;
  }
  static unsigned marksOf(Value *tensor) {
    auto *variable = dyn_cast<Variable>(tensor);
    return variable ? 1 + variable->isParameter : 0;
  }
  bool isSameType(Value *other) const {
    Tensor *theirs = plainTensorOf(other);
    if (!theirs || theirs->dtype != tensor->dtype || marksOf(other) != marksOf(subject))
      return false;
    StringRef device = tensor->storage()->device, otherDevice = theirs->storage()->device;
    return llvm::equal(tensor->shape, theirs->shape, std::equal_to()) &&
           (device.data() == otherDevice.data() ? device.size() == otherDevice.size()
                                                : device == otherDevice);
  }
  bool passesChecks(Subject other) const;
  static Tables tablesOf(Value *subject);
  uint32_t originOf(Value *key) const;
  bool isEdited(Value *key) const;

  Value *subject;
  /// A subject has either a class and attributes, or a plain tensor.
  Global *type;
  Tensor *tensor;
  Node *attributes;
  const RowShape *shape;
  Tables tables;
  uint32_t firstNewId;
  bool readsTables = false, readsForm = false;
  /// The names that the run looked up without success. Another subject may have them in a table.
  SmallVector<Value *, 2> missed;
  SmallVector<Check, 4> checks;
  SmallVector<Edit, 4> edits;
  /// Each opaque table, paired with the attribute's value that it is, or is a copy of.
  SmallVector<std::pair<Value *, Value *>, 2> opaque;
};

} // namespace ckpt
