// Reports on behalf of one statement of a pass.
#pragma once

#include "Rules/Run/Workspace.h"
#include "Support/Errors.h"

namespace ckpt {

struct PassReporter {
  Finding &say(Severity severity, const Twine &message, Value *subject, StringRef key = {});
  void change(const Twine &message, Value *subject, StringRef key = {}) {
    say(Severity::Change, message, subject, key);
  }

  /// A mistake in the rule, which no flag overrides. Returns a Refusal.
  Error mistake(const Twine &message, Value *subject, StringRef key = {});
  /// Returns a Refusal, unless the pass is accepted: then it warns, and the edit goes on.
  Error refuse(const Twine &message, Value *subject, StringRef key = {});
  /// A mistake, unless the statement is optional.
  Error matchedNothing(function_ref<std::string()> message) {
    return optional ? Error::success() : mistake(message(), nullptr);
  }
  /// Consumes `error`, and adds it to the report unless it is a Refusal.
  void absorb(Error error, Value *subject);

  Workspace &workspace;
  StringRef pass, file;
  unsigned line = 0;
  bool optional = false;
};

} // namespace ckpt
