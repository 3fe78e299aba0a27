#include "Rules/Run/PassReporter.h"

namespace ckpt {

static Finding &sign(Finding &finding, const PassReporter &reporter, StringRef key) {
  if (finding.count == 1) {
    finding.key = key;
    finding.rule = reporter.file.empty() ? "" : formatted("{0}:{1}", reporter.file, reporter.line);
  }
  return finding;
}

Finding &PassReporter::say(Severity severity, const Twine &message, Value *subject, StringRef key) {
  return sign(workspace.report.add(severity, message, subject, pass), *this, key);
}

Error PassReporter::mistake(const Twine &message, Value *subject, StringRef key) {
  return llvm::make_error<Refusal>(say(Severity::Error, message, subject, key).message);
}

Error PassReporter::refuse(const Twine &message, Value *subject, StringRef key) {
  Finding &finding = sign(workspace.report.refuse(pass, message, subject), *this, key);
  return finding.severity == Severity::Error ? llvm::make_error<Refusal>(message)
                                             : Error::success();
}

void PassReporter::absorb(Error error, Value *subject) {
  llvm::handleAllErrors(
      std::move(error), [](const Refusal &) {},
      [&](const llvm::ErrorInfoBase &other) { say(Severity::Error, other.message(), subject); });
}

} // namespace ckpt
