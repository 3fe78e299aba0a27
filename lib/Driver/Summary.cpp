#include "Driver/Summary.h"

#include "Formats/Names.h"
#include "Support/Text.h"
#include "Syntax/Tree.h"
#include "Target/WeightsOnly.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

namespace ckpt {
namespace {

/// JSON's strings are Python's too. A path that is not UTF-8 has no such spelling.
std::string literalOf(StringRef path) {
  return llvm::json::isUTF8(path) ? printableJson(formatted("{0}", llvm::json::Value(path)))
                                  : "PATH";
}

const Pass *passOf(const Finding &finding, const Converter &converter) {
  return llvm::expectedToOptional(converter.registry.find(finding.pass)).value_or(nullptr);
}

/// A routine change only spells the same model as another release or device needs it.
bool isRoutine(const Finding &change, const Converter &converter) {
  if (converter.plan.hasPass(change.pass))
    return false;
  // For safetensors, encoding also chooses what is kept.
  if (change.pass == "encode")
    return converter.plan.target && !converter.plan.writesFolder();
  if (change.pass == "map-location" || change.pass == "python-strings")
    return true;
  const Pass *pass = passOf(change, converter);
  return pass && pass->builtIn && !pass->product.empty();
}

/// A change quotes its key statement, which says little to someone who has not written the rule.
Finding inPlainWords(Finding finding, const Converter &converter) {
  auto [verb, rest] = StringRef(finding.message).split(' ');
  if (finding.severity != Severity::Change || !rest.starts_with("key \""))
    return finding;
  const Pass *pass = passOf(finding, converter);
  if (pass && pass->builtIn)
    finding.message = verb == "rename"    ? "renamed a tensor"
                      : verb == "drop"    ? "dropped a tensor"
                      : verb == "default" ? "added a tensor"
                                          : "changed a tensor";
  return finding;
}

std::string codeForFolder(const Request &request) {
  StringRef folder = StringRef(request.output).rtrim('/');
  if (request.emit == "pretrained")
    return "YourModelClass.from_pretrained(" + literalOf(folder) + ")";
  if (request.emit == "dcp")
    return "torch.distributed.checkpoint.load(state, checkpoint_id=" + literalOf(folder) + ")";
  if (request.emit != "python")
    return "";
  StringRef name = llvm::sys::path::filename(folder), parent = llvm::sys::path::parent_path(folder);
  return (parent.empty() ? "" : "import sys; sys.path.insert(0, " + literalOf(parent) + "); ") +
         (syntax::isPlainName(name) ? formatted("import {0}; model = {0}.load()", name)
                                    : "model = __import__(" + literalOf(name) + ").load()");
}

std::string lastLine(const Converter &converter, const Report &report, StringRef code) {
  const Request &request = converter.request;
  if (request.dryRun)
    return "the conversion would succeed; --dry-run wrote nothing";
  if (request.output.empty())
    return adviceToWrite(converter.plan, report);
  std::string wrote =
      "wrote " + (request.output == "-" ? "the standard output" : printable(request.output));
  std::string python = request.writesFolder() ? codeForFolder(request) : code.str();
  return python.empty() ? wrote : wrote + "; load it with: " + python;
}

} // namespace

std::string loadingCode(Graph &graph, const Plan &plan, const Registry &registry, StringRef path) {
  if (formatOf(graph).traits.holdsBareTensors)
    return "safetensors.torch.load_file(" + literalOf(path) + ")";
  bool isPickle = graph.saves[0]->container == Container::Pickle;
  std::string opened = "open(" + literalOf(path) + ", \"rb\")";
  std::string source = graph.saves.size() > 1 ? "file" : isPickle ? opened : literalOf(path);
  const fb::RestrictedLoader *loader =
      (plan.target ? *plan.target->profile : registry.profiles().all().back()).restrictedLoader();
  Report obstacles;
  if (loader && loader->is_default() && !isPickle && !plan.weightsOnly)
    checkWeightsOnly(graph, *loader, obstacles);
  std::string call = isPickle ? "pickle.load(" + source + ")"
                     : obstacles.has(Severity::Error)
                         ? "torch.load(" + source + ", weights_only=False)"
                     : loader && plan.weightsOnly ? "torch.load(" + source + ", weights_only=True)"
                                                  : "torch.load(" + source + ")";
  return graph.saves.size() > 1
             ? formatted("file = {0}; [{1} for _ in range({2})]", opened, call, graph.saves.size())
             : call;
}

std::string adviceToWrite(const Plan &plan, const Report &report) {
  if (plan.writesFolder())
    return plan.writesDcp() ? "-o FOLDER writes the result" : "-o FOLDER writes the shards";
  if (report.has(Severity::Change))
    return "-o FILE writes the result";
  return plan.passes.empty() && !plan.target ? "" : "nothing changed; -o FILE writes the result";
}

void printSummary(const Converter &converter, StringRef input, const Report &report,
                  StringRef code) {
  const Request &request = converter.request;
  std::string last = lastLine(converter, report, code);
  std::string text;
  llvm::raw_string_ostream out(text);
  uint64_t routine = 0;
  Report shown;
  for (const Finding &finding : report.findings())
    if (finding.severity == Severity::Change && !request.verbose && isRoutine(finding, converter))
      routine += finding.count;
    else if (finding.message != last)
      shown.findings().push_back(request.verbose ? finding : inPlainWords(finding, converter));
  printFindings(out, input, shown, Severity::Change);
  if (routine > 0)
    out << formatted("made {0} routine change{1}{2}, which --verbose lists\n", routine,
                     routine == 1 ? "" : "s",
                     converter.plan.target ? " for " + converter.plan.target->name() : "");
  bool writes = request.dryRun || !request.output.empty();
  bool joins = llvm::sys::fs::is_directory(input) || !indexSuffixOf(input).empty();
  if (writes && !report.has(Severity::Change) && !report.has(Severity::Warning) && !joins &&
      request.emit.empty() && !request.writesFolder())
    out << "nothing in the checkpoint needed to change\n";
  if (!last.empty())
    out << (writes ? "" : "no file was written: ") << last << '\n';
  llvm::errs() << text;
}

} // namespace ckpt
