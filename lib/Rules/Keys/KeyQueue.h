// Gathers the changes of many key statements, so that one walk of the file serves them all.
#pragma once

#include "Rules/Keys/KeyDraft.h"
#include "Rules/Run/Evaluator.h"

namespace ckpt {

/// Ties, `_metadata` and optimizers follow a change at the cost of reading all the keys, however
/// few of them change. So statements are planned on drafts, and their changes wait in rounds. The
/// changes of a round have one verb and do not depend on each other, so they can be applied as if
/// one statement had made them.
class KeyQueue {
public:
  /// Where the keys of a subject start. A module inside another is edited as a part of that one, so
  /// that its ties and its place in an optimizer are seen.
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
  /// Those of a subject, or of the whole file if it is null.
  ArrayRef<Scope> scopesOf(Value *subject);
  MutableArrayRef<KeyDraft> drafts() { return all; }

  /// Applies the changes of one statement at once. The queue must be empty, and then be closed.
  Error apply(ArrayRef<Edit> edits);
  /// Makes them wait instead. With `show`, a module's tables have them meanwhile, for other
  /// statements to read. Returns false if the queue must be closed: it is full, or the changes are
  /// faulty, and closing it says why.
  bool add(MutableArrayRef<Edit> edits, StringRef verb, bool show);
  /// Applies all that waits, and drops the drafts.
  Error close();

  /// Whether a statement may read what is yet to follow the changes, or edit what the drafts have
  /// been made from. In doubt, it does.
  bool conflictsWith(const Term &statement);

private:
  using Entries = std::vector<std::pair<Value *, Value *>>;
  struct Round {
    StringRef verb;
    llvm::DenseMap<Value *, Edit> edits;
  };
  /// The first rounds in which a change may take a key, give it, or alter which keys the module of
  /// that name has.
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
  /// The first round for an edit of any tensor on a storage, which a dropped key no longer shares;
  /// and for one that starts at a certain element, so that two statements never pass for one.
  llvm::DenseMap<Storage *, size_t> afterDrops;
  llvm::DenseMap<std::pair<Storage *, int64_t>, size_t> afterEdits;
  /// The tensors that others have replaced, and the last segments of the keys that were given.
  llvm::DenseSet<Value *> replaced;
  llvm::StringSet<> namesGiven;
  /// The entries of each table before it showed any change.
  std::vector<std::pair<Table, Entries>> originals;
  llvm::DenseSet<Node *> shown;
};

} // namespace ckpt
