// Runs a clause once for each shape, by recording one run and repeating it.
#pragma once

#include "Rules/Run/Workspace.h"

namespace ckpt {

/// What one run of a match has read of its subject, and done to it. The run goes the same way for
/// any instance of that class and shape whose attributes pass the same checks, and for any plain
/// tensor of that type.
///
/// The evaluator and the rewriter tell it of their steps. Each `note` is false for a step that it
/// cannot repeat, and the trace is then given up.
class Trace {
public:
  /// Subjects that may share a trace have the same kin. It is null for those that cannot.
  using Kin = std::pair<const void *, uintptr_t>;
  /// A subject and its attributes, which a tensor lacks.
  struct Subject {
    explicit Subject(Value *value) : value(value), attributes(Table::attributesOf(value)) {}
    Value *value;
    Table attributes;
  };
  static Kin kinOf(Subject subject);

  Trace(Value *subject, const Graph &graph)
      : subject(subject), attributes(Table::attributesOf(subject).node()),
        shape(attributes ? &attributes->rowShape() : nullptr), tables(tablesOf(subject)),
        firstNewId(graph.size()) {}

  bool isSubject(Value *value) const { return value == subject; }
  /// The subject, and those of its tables that have entries: their contents differ from run to run.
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
  /// The run has read a place, and then stored `value` there, or dropped it for null. `finding`
  /// counts the edit, and is neutral for a subject whose id is `neutralFrom` or more.
  bool noteEdit(const Place &place, Value *value, Finding &finding, uint32_t neutralFrom);

  /// For a subject of the same kin: whether the run would go the same way.
  bool fits(Subject other) const;
  bool isIdle() const { return edits.empty(); }
  /// Whether the run did nothing, for reasons that hold for every instance of the subject's class.
  bool isIdleForClass(Places &places) const;
  Error repeat(Subject other, Workspace &workspace) const;

private:
  /// An attribute is this scalar, or else an empty container or an opaque table of this class.
  struct Check {
    uint32_t position;
    Value *scalar;
    Kind kind;
    bool isOpaque;
  };
  struct Edit {
    Value *key;
    /// Among the subject's attributes at first, and at this point. Absent for a new one.
    uint32_t origin, position;
    /// What the run stored, and a copy as it was then.
    Value *stored, *model;
    Finding *finding;
    uint32_t neutralFrom;
    /// The model takes over the entries of the value that it replaces.
    bool refills = false;
  };
  using Tables = std::array<const RowShape *, 3>;

  static Tables tablesOf(Value *subject);
  uint32_t originOf(Value *key) const;
  bool isEdited(Value *key) const;

  Value *subject;
  Node *attributes;
  const RowShape *shape;
  Tables tables;
  uint32_t firstNewId;
  bool readsTables = false, readsForm = false;
  /// The names that it has looked for in vain, and that another subject may have in a table.
  SmallVector<Value *, 2> missed;
  SmallVector<Check, 4> checks;
  SmallVector<Edit, 4> edits;
  /// Each opaque table, and the attribute that it is or copies.
  SmallVector<std::pair<Value *, Value *>, 2> opaque;
};

} // namespace ckpt
