// Runs the statements that edit keys: rename, drop, default, reshape, split, concat, slice, cast,
// fill.
#pragma once

#include "Rules/Evaluator.h"
#include "Rules/Voice.h"

namespace ckpt {

/// For each key that one statement has written, in its state dict or model: the subject then.
using KeysWritten = std::map<std::pair<Node *, std::string>, Value *>;

/// Edits `subject` if there is one, and otherwise every state dict and every module saved whole.
/// Returns whether any key matched.
Expected<bool> runKeyStatement(Evaluator &evaluator, Voice &voice, const Syntax &statement,
                               Value *subject, bool reversed, KeysWritten &written);

/// Says that a statement matched no key of the graph, and which keys come nearest.
Expected<std::string> explainNoKeys(Workspace &workspace, const Syntax &statement, bool reversed);

} // namespace ckpt
