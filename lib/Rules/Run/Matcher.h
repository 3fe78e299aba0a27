// Finds what a `match` clause asks for.
#pragma once

#include "Rules/Run/Evaluator.h"
#include "Rules/Run/PassReporter.h"

namespace ckpt {

struct Match {
  Value *value = nullptr;
  /// The base that the value's class was guessed to have, if the match rests on that.
  const fb::Class *guess = nullptr;
  /// Whether the clause names classes.
  bool byClass = false;
  /// Whether it takes only modules.
  bool isModule = false;
};

/// Calls `body` for each match, with the clause's names bound. An error ends the work on that match
/// alone, and goes into the report.
Error forEachMatch(Workspace &workspace, Evaluator &evaluator, PassReporter &reporter,
                   const Term &clause, function_ref<Error(const Match &)> body);

} // namespace ckpt
