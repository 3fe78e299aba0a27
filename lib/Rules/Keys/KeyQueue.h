// Gathers the changes of many key statements, so that one walk of the file serves them all.
#pragma once

#include "Rules/Keys/KeyDraft.h"
#include "Rules/Run/Evaluator.h"

namespace ckpt {

/// Updating ties, `_metadata` and optimizers after a change means reading all the keys, however few
/// of them change. So statements are planned on drafts, and their changes are queued in rounds. The
/// changes of a round have the same verb and do not depend on each other, so they can be applied as
/// if one statement had made them.
class KeyQueue {
public:
  /// The draft that holds a subject's keys, and the subject's paths in it. A nested module is
  /// edited as a part of the outermost one, so that its ties and its place in an optimizer are
  /// seen.
  struct Scope {
    KeyDraft *draft;
    SmallVector<StringRef, 1> paths;
  };

  /// What one statement changes in one draft.
  struct Edit {
    KeyDraft *draft;
    std::vector<KeyChange> changes;
  };

  KeyQueue(Evaluator &evaluator, PassReporter &reporter)
      : evaluator(evaluator), reporter(reporter) {}

  /// Drafts every state dict and model, unless that has been done.
  Error open();
  bool isOpen() const { return opened; }
  bool isEmpty() const { return rounds.empty(); }
  /// How many keys and modules have been read from the graph so far.
  uint64_t keysRead() const { return keysReadSoFar; }
  /// The scopes of `subject`, or of the whole file if `subject` is null.
  ArrayRef<Scope> scopesOf(Value *subject);
  MutableArrayRef<KeyDraft> drafts() { return all; }

  /// Applies the changes of one statement immediately. The queue must be empty, and the caller must
  /// close it afterwards.
  Error apply(ArrayRef<Edit> edits);
  /// Queues the changes of one statement. With `show`, they also appear in a module's tables right
  /// away, so that other statements can read them. Returns false if the caller must close the
  /// queue: either it is full, or the changes are faulty and close() will report why.
  bool add(MutableArrayRef<Edit> edits, StringRef verb, bool show);
  /// Applies all the queued changes, and drops the drafts.
  Error close();

  /// Whether `statement` may read something that the queued changes have yet to update, or edit
  /// something that the drafts were made from. Returns true when in doubt.
  bool conflictsWith(const Term &statement);

private:
  using Entries = std::vector<std::pair<Value *, Value *>>;
  struct Round {
    StringRef verb;
    llvm::DenseMap<Value *, Edit> edits;
  };
  /// For one key, the earliest round in which a change may use it as an input (`take`), produce it
  /// (`give`), or alter which keys the module at that path has (`regroup`).
  struct Turns {
    size_t take = 0, give = 0, regroup = 0;
  };

  Expected<std::vector<KeySpace>> readSpaces();
  size_t schedule(ArrayRef<Edit> edits, StringRef verb);
  bool showInTables(const KeySpace &space, MutableArrayRef<KeyChange> changes);
  Error applyRound(Round &round);

  bool readsStale(const Term &expression);
  std::optional<Value *> peek(const Term &expression);
  bool isStale(Value *value) const;
  bool editsDrafts(const Term &place, const Term *value);

  Evaluator &evaluator;
  PassReporter &reporter;
  bool opened = false;
  uint64_t keysReadSoFar = 0;
  std::vector<KeyDraft> all;
  llvm::DenseMap<Value *, SmallVector<Scope, 1>> scopes;
  /// The optimizers, and the holders of moving averages.
  llvm::DenseSet<Value *> trainingState;

  std::vector<Round> rounds;
  size_t changesWaiting = 0, keysAtOpening = 0;
  /// For each state dict or model with changes, by key.
  llvm::DenseMap<Value *, llvm::StringMap<Turns>> turns;
  /// Both give the earliest round in which a tensor may be edited. `afterDrops` is by storage: an
  /// edit waits until dropped keys no longer share it. `afterEdits` is by storage and offset: it
  /// keeps two statements that edit one tensor in separate rounds, so that they are not taken for
  /// one statement.
  llvm::DenseMap<Storage *, size_t> afterDrops;
  llvm::DenseMap<std::pair<Storage *, int64_t>, size_t> afterEdits;
  /// The tensors that queued changes replace, and the last segment of each key that they produce.
  llvm::DenseSet<Value *> replaced;
  llvm::StringSet<> namesGiven;
  /// The entries that each table had before `add` showed changes in it.
  std::vector<std::pair<Table, Entries>> originals;
  llvm::DenseSet<Node *> shown;
};

} // namespace ckpt
