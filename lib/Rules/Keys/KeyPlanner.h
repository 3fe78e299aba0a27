// Finds the changes that one run of a key statement asks for.
#pragma once

#include "Rules/Keys/TensorPlanner.h"

namespace ckpt {

class KeyPlanner {
public:
  /// `run` is a number that is unique to this run of the statement.
  KeyPlanner(Evaluator &evaluator, PassReporter &reporter, KeyStatement &statement, Casts *casts,
             unsigned run);

  /// Adds the changes for the keys under `path` to `changes`. With `byIndex`, it tries only the
  /// candidates from the draft's KeyIndex.
  Error plan(KeyDraft &draft, StringRef path, bool byIndex, std::vector<KeyChange> &changes);
  Error checkEditedOnce(const KeySpace &space, ArrayRef<KeyChange> changes, Value *subject);

  bool matched = false;
  uint64_t keysTried = 0;

private:
  void start(const KeyDraft &draft, StringRef path, ArrayRef<size_t> positions);
  bool matches(const KeyPattern &pattern, StringRef key, Captures &captures) const;
  Expected<std::string> fill(const KeyPattern &pattern, Captures captures);
  Expected<std::optional<KeyChange>> planOne(const KeyDraft &draft, const KeyEntry &entry,
                                             Captures captures, bool leads);
  Expected<bool> findInputs(const KeySpace &space, const KeyEntry &entry, Captures captures,
                            KeyChange &change);
  Error computeNames(Captures &captures);
  Error addOutputs(const KeyEntry &entry, Captures captures, ArrayRef<Value *> values,
                   KeyChange &change);
  void transcribe(const KeySpace &space, const KeyChange &change, const Captures &captures,
                  const KeyArguments &arguments);
  bool wouldRepeat(const KeyChange &change);

  Evaluator &evaluator;
  PassReporter &reporter;
  Workspace &workspace;
  KeyStatement &statement;
  StringRef verb;
  unsigned run;
  TensorPlanner tensors;
  /// For each of the statement's `from` patterns, the captures that are already bound as variables.
  SmallVector<Captures> bound;
  /// The path, with its dot, of the module whose keys are being matched.
  std::string prefix;
  /// Set if the statement counts from the end.
  std::function<int64_t(StringRef)> lengths;
  Transcript::Statement *transcribed = nullptr;
};

} // namespace ckpt
