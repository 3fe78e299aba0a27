#include "Driver/Messages.h"

#include "Support/CannotCheck.h"
#include "Support/Colour.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

constexpr StringRef severityNames[] = {"change", "note", "warning", "error"};

StringRef nameOf(Severity severity) { return severityNames[static_cast<size_t>(severity)]; }

std::string placeOf(const Finding &finding) {
  if (!finding.path)
    return "";
  std::string place = "at " + (finding.path->empty() ? "the top level" : *finding.path);
  if (!finding.type.empty() && finding.severity != Severity::Change)
    place += " (" + finding.type + ")";
  return finding.count > 1 ? formatted("{0}, and {1} more", place, finding.count - 1) : place;
}

void printFinding(raw_ostream &out, StringRef file, const Finding &finding) {
  auto detail = [&](StringRef heading, const std::string &text) {
    if (!text.empty())
      out << "  " << heading << printable(text) << '\n';
  };
  if (finding.severity == Severity::Change) {
    out << printable(oneLine(finding)) << '\n';
    return;
  }
  out << printable(file) << ": " << label(nameOf(finding.severity)) << printable(finding.message)
      << '\n';
  detail("", placeOf(finding));
  if (finding.severity >= Severity::Warning && !finding.pass.empty())
    detail(label("note"), finding.rule.empty() ? "pass " + finding.pass
                                               : "rule " + finding.pass + ", " + finding.rule);
  detail(label("help"), finding.help);
}

} // namespace

std::string oneLine(const Finding &finding) {
  return (finding.pass.empty() ? "" : finding.pass + ": ") + finding.message +
         (finding.path ? ", " : "") + placeOf(finding);
}

void printFindings(raw_ostream &out, StringRef file, const Report &report, Severity least) {
  std::string text;
  llvm::raw_string_ostream buffer(text);
  for (Severity severity : {Severity::Change, Severity::Note, Severity::Warning, Severity::Error})
    for (const Finding &finding : report.findings())
      if (finding.severity == severity && severity >= least)
        printFinding(buffer, file, finding);
  out << text;
}

llvm::json::Value textOrNull(StringRef text) {
  if (text.empty())
    return nullptr;
  return isUtf8(text) ? text.str() : printable(text);
}

llvm::json::Value toJson(const Report &report) {
  llvm::json::Array findings;
  for (const Finding &finding : report.findings())
    findings.push_back(llvm::json::Object{
        {"severity", nameOf(finding.severity)},
        {"message", textOrNull(finding.message)},
        {"path", finding.path == "" ? "" : textOrNull(finding.path.value_or(""))},
        {"count", finding.count},
        {"pass", textOrNull(finding.pass)},
        {"rule", textOrNull(finding.rule)},
        {"help", textOrNull(finding.help)}});
  return findings;
}

void writeJson(raw_ostream &out, const llvm::json::Value &value) {
  out << printableJson(formatted("{0:2}\n", value));
}

llvm::json::Object reportAsJson(StringRef input, StringRef output, const Report &report) {
  bool refused = report.has(Severity::Error);
  return llvm::json::Object{{"schema_version", jsonSchema},
                            {"status", refused ? "refused" : "done"},
                            {"input", textOrNull(input)},
                            {"output", textOrNull(refused ? "" : output)},
                            {"findings", toJson(report)}};
}

ExitStatus printFailure(StringRef program, Error error) {
  ExitStatus status = error.isA<UsageError>()    ? WrongUsage
                      : error.isA<CannotCheck>() ? NotChecked
                                                 : Refused;
  llvm::errs() << program << ": " << label("error") << printable(llvm::toString(std::move(error)))
               << '\n';
  return status;
}

} // namespace ckpt
