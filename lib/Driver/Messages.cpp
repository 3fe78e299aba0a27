#include "Driver/Messages.h"

#include "IR/Losses.h"
#include "Support/CannotCheck.h"
#include "Support/Text.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/WithColor.h"

namespace ckpt {
namespace {

using llvm::WithColor;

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

void printHelp(raw_ostream &out, StringRef text) {
  WithColor(out, llvm::HighlightColor::Remark) << "help: ";
  out << printable(text) << '\n';
}

void printFinding(raw_ostream &out, StringRef file, const Finding &finding) {
  if (finding.severity == Severity::Change) {
    out << printable(oneLine(finding)) << '\n';
    return;
  }
  using Label = raw_ostream &(*)(raw_ostream &, StringRef, bool);
  constexpr Label labels[] = {nullptr, WithColor::note, WithColor::warning, WithColor::error};
  labels[static_cast<size_t>(finding.severity)](out, printable(file), false)
      << printable(finding.message) << '\n';
  if (finding.path)
    out << "  " << printable(placeOf(finding)) << '\n';
  if (finding.severity >= Severity::Warning && !finding.pass.empty() &&
      !llvm::is_contained(losses::all, finding.pass))
    WithColor::note(out << "  ") << printable(finding.rule.empty()
                                                  ? "pass " + finding.pass
                                                  : "rule " + finding.pass + ", " + finding.rule)
                                 << '\n';
  if (!finding.help.empty())
    printHelp(out << "  ", finding.help);
}

} // namespace

std::string oneLine(const Finding &finding) {
  return (finding.pass.empty() ? "" : finding.pass + ": ") + finding.message +
         (finding.path ? ", " : "") + placeOf(finding);
}

void printFindings(raw_ostream &out, StringRef file, const Report &report, Severity least) {
  std::string text;
  llvm::raw_string_ostream buffer(text);
  buffer.enable_colors(true);
  for (Severity severity : {Severity::Change, Severity::Note, Severity::Warning, Severity::Error})
    for (const Finding &finding : report.findings())
      if (finding.severity == severity && severity >= least)
        printFinding(buffer, file, finding);
  out << text;
}

std::string wayOn(StringRef command, ArrayRef<std::string> toAccept) {
  std::string text = "if you can live with that, run: " + command.str();
  for (const std::string &name : toAccept)
    text += " " + shellWord("--accept=" + name);
  return text;
}

void printWayOn(StringRef command, ArrayRef<std::string> toAccept) {
  if (!toAccept.empty())
    printHelp(llvm::errs(), wayOn(command, toAccept));
}

llvm::json::Value textOrNull(StringRef text) {
  if (text.empty())
    return nullptr;
  return llvm::json::isUTF8(text) ? withoutPasswords(text) : printable(text);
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
  return llvm::json::Object{
      {"schema_version", jsonSchema}, {"status", refused ? "refused" : "done"},
      {"input", textOrNull(input)},   {"output", textOrNull(refused ? "" : output)},
      {"findings", toJson(report)},   {"accept", llvm::json::Array(report.toAccept)}};
}

ExitStatus printFailure(StringRef program, Error error) {
  ExitStatus status = error.isA<UsageError>()    ? WrongUsage
                      : error.isA<CannotCheck>() ? NotChecked
                                                 : Refused;
  WithColor::error(llvm::errs(), program) << printable(llvm::toString(std::move(error))) << '\n';
  return status;
}

} // namespace ckpt
