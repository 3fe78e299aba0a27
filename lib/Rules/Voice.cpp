#include "Rules/Voice.h"

namespace ckpt {

static Finding &sign(Finding &finding, const Voice &voice, StringRef key) {
  if (finding.count == 1) {
    finding.key = key;
    finding.rule = voice.file.empty() ? "" : formatted("{0}:{1}", voice.file, voice.line);
  }
  return finding;
}

Finding &Voice::say(Severity severity, const Twine &message, Value *subject, StringRef key) {
  return sign(workspace.report.add(severity, message, subject, pass), *this, key);
}

Error Voice::mistake(const Twine &message, Value *subject, StringRef key) {
  say(Severity::Error, message, subject, key);
  return llvm::make_error<Refusal>();
}

Error Voice::refuse(const Twine &message, Value *subject, StringRef key) {
  Finding &finding = sign(workspace.report.refuse(pass, message, subject), *this, key);
  return finding.severity == Severity::Error ? llvm::make_error<Refusal>() : Error::success();
}

void Voice::absorb(Error error, Value *subject) {
  llvm::handleAllErrors(
      std::move(error), [](const Refusal &) {},
      [&](const llvm::ErrorInfoBase &other) { say(Severity::Error, other.message(), subject); });
}

} // namespace ckpt
