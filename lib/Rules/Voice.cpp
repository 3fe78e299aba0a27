#include "Rules/Voice.h"

namespace ckpt {

Finding &Voice::say(Severity severity, const Twine &message, Value *subject, StringRef key) {
  Finding &finding = workspace.report.add(severity, message, subject, pass);
  if (finding.count == 1) {
    finding.key = key;
    finding.rule = file.empty() ? "" : formatted("{0}:{1}", file, line);
  }
  return finding;
}

Error Voice::mistake(const Twine &message, Value *subject, StringRef key) {
  say(Severity::Error, message, subject, key);
  return llvm::make_error<Refusal>();
}

Error Voice::refuse(const Twine &message, Value *subject, StringRef key) {
  if (!workspace.settings.accepted.contains(pass))
    return mistake(message, subject, key);
  say(Severity::Warning, "accepted: " + message, subject, key);
  return Error::success();
}

void Voice::absorb(Error error, Value *subject) {
  llvm::handleAllErrors(
      std::move(error), [](const Refusal &) {},
      [&](const llvm::ErrorInfoBase &other) { say(Severity::Error, other.message(), subject); });
}

} // namespace ckpt
