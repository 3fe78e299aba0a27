#include "Driver/Messages.h"

#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/Support/JSON.h"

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
  auto detail = [&](StringRef label, const std::string &text) {
    if (!text.empty())
      out << "  " << label << printable(text) << '\n';
  };
  if (finding.severity == Severity::Change) {
    out << printable(finding.pass + ": " + finding.message + (finding.path ? ", " : "") +
                     placeOf(finding))
        << '\n';
    return;
  }
  out << printable(file) << ": " << nameOf(finding.severity) << ": " << printable(finding.message)
      << '\n';
  detail("", placeOf(finding));
  if (finding.severity >= Severity::Warning && !finding.pass.empty())
    detail("note: ", finding.rule.empty() ? "pass " + finding.pass
                                          : "rule " + finding.pass + ", " + finding.rule);
  detail("help: ", finding.help);
}

/// JSON holds only UTF-8.
std::string jsonText(StringRef text) { return isUtf8(text) ? text.str() : printable(text); }

} // namespace

void printFindings(raw_ostream &out, StringRef file, const Report &report, Severity least) {
  std::string text;
  llvm::raw_string_ostream buffer(text);
  for (Severity severity : {Severity::Change, Severity::Note, Severity::Warning, Severity::Error})
    for (const Finding &finding : report.findings())
      if (finding.severity == severity && severity >= least)
        printFinding(buffer, file, finding);
  out << text;
}

void printJson(raw_ostream &out, StringRef input, StringRef output, const Report &report) {
  llvm::json::OStream json(out, 2);
  auto optional = [&](StringRef name, StringRef text) {
    json.attribute(name, text.empty() ? llvm::json::Value(nullptr) : jsonText(text));
  };
  json.object([&] {
    json.attribute("schema_version", jsonSchema);
    json.attribute("status", report.has(Severity::Error) ? "refused" : "done");
    optional("input", input);
    optional("output", output);
    json.attributeArray("findings", [&] {
      for (const Finding &finding : report.findings())
        json.object([&] {
          json.attribute("severity", nameOf(finding.severity));
          optional("message", finding.message);
          json.attribute("path",
                         finding.path ? jsonText(*finding.path) : llvm::json::Value(nullptr));
          json.attribute("count", finding.count);
          optional("pass", finding.pass);
          optional("rule", finding.rule);
          optional("help", finding.help);
        });
    });
  });
  out << '\n';
}

ExitStatus printFailure(StringRef program, Error error) {
  ExitStatus status = error.isA<UsageError>() ? WrongUsage : Refused;
  llvm::errs() << program << ": error: " << printable(llvm::toString(std::move(error))) << '\n';
  return status;
}

} // namespace ckpt
