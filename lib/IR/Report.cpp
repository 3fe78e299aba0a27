#include "IR/Report.h"

#include "Data/Cast.h"
#include "IR/Paths.h"
#include "IR/Views.h"

#include "llvm/ADT/SmallString.h"

namespace ckpt {

Finding &Report::add(Severity severity, const Twine &message, Value *subject, StringRef pass) {
  llvm::SmallString<128> key;
  Finding *&finding =
      byMessage[(Twine(static_cast<int>(severity)) + pass + ":" + message).toStringRef(key)];
  if (!finding) {
    finding = &all.emplace_back();
    finding->severity = severity;
    finding->message = message.str();
    finding->pass = pass;
    finding->subject = subject;
  }
  ++finding->count;
  if (severity == Severity::Error)
    refused.insert(subject);
  return *finding;
}

Finding &Report::refuse(StringRef name, const Twine &message, Value *subject) {
  Finding &finding = accepted.contains(name)
                         ? add(Severity::Warning, acceptedLabel + message, subject, name)
                         : add(Severity::Error, message, subject, name);
  finding.acceptable = true;
  return finding;
}

void Report::addHelp(const Twine &text) {
  for (Finding &finding : llvm::reverse(all))
    if (finding.severity == Severity::Error) {
      finding.help += ((finding.help.empty() ? "" : "; ") + text).str();
      return;
    }
}

void Locator::locate(bool isLastChance) {
  SmallVector<Value *> subjects;
  for (Finding &finding : report.findings())
    if (finding.subject)
      subjects.push_back(finding.subject);
  if (subjects.empty())
    return;
  Paths paths(graph, subjects);
  for (Finding &finding : report.findings()) {
    // A subject that cannot be reached may be about to take another's place.
    if (!finding.subject || (!isLastChance && !paths.of(finding.subject)))
      continue;
    Value *subject = std::exchange(finding.subject, nullptr);
    finding.path = paths.to(subject);
    if (finding.path && !finding.key.empty())
      finding.path = joinPath(*finding.path, finding.key);
    else if (tensorOf(subject) || classOf(subject))
      finding.type = describe(subject);
  }
}

void Report::noteArithmetic(ArrayRef<Storage *> made, StringRef pass) {
  if (made.empty())
    return;
  llvm::DenseSet<const Data *> judged(llvm::from_range,
                                      llvm::map_range(casts, std::mem_fn(&CastTensor::data)));
  forEachData(llvm::to_vector(llvm::map_range(made, std::mem_fn(&Storage::data))),
              [&](const Data &data) {
                if ((computes(&data) || isa<CastData>(data)) && !judged.contains(&data))
                  arithmetic.try_emplace(&data, pass);
              });
}

Error Report::outcome() const {
  return has(Severity::Error) ? llvm::make_error<Refusal>(firstError()) : Error::success();
}

std::string Report::firstError() const {
  for (const Finding &finding : all)
    if (finding.severity == Severity::Error)
      return finding.message;
  return "";
}

bool Report::has(Severity severity) const {
  return llvm::any_of(all, [&](const Finding &finding) { return finding.severity == severity; });
}

} // namespace ckpt
