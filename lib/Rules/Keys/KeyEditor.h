// Runs the statements that edit keys: rename, drop, default, reshape, split, concat, slice, cast,
// fill, compute.
#pragma once

#include "Rules/Keys/Casts.h"
#include "Rules/Keys/KeyQueue.h"

namespace ckpt {

struct KeyStatement;

/// One KeyEditor serves one pass. It may queue its edits, so call prepareFor before running any
/// other statement.
class KeyEditor {
public:
  KeyEditor(Evaluator &evaluator, PassReporter &reporter);
  ~KeyEditor();

  /// Edits `subject` if there is one, and otherwise every state dict and every module saved whole.
  /// Returns whether any key matched.
  Expected<bool> run(const Syntax &syntax, Value *subject, bool reversed);
  /// Says that a statement matched no key of the graph, and which keys come nearest.
  Expected<std::string> explainNoMatch(const Syntax &syntax, bool reversed);

  /// Applies the queued edits if `statement` could otherwise notice that they are still pending.
  Error prepareFor(const Term &statement) {
    return queue.isOpen() && queue.conflictsWith(statement) ? finish() : Error::success();
  }
  /// Call this at the end of a match, and of the pass.
  Error finish();

private:
  Expected<KeyStatement *> parse(const Syntax &syntax, bool reversed);

  Evaluator &evaluator;
  PassReporter &reporter;
  KeyQueue queue;
  std::optional<Casts> casts;
  std::map<std::pair<const Syntax *, std::string>, std::unique_ptr<KeyStatement>> statements;
  uint64_t keysTried = 0;
  unsigned runs = 0, hints = 0;
};

} // namespace ckpt
