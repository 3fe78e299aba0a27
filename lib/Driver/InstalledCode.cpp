#include "Driver/InstalledCode.h"

#include "BuiltIn/BuiltIn.h"
#include "Driver/Environment.h"
#include "IR/Losses.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Support/OutputFile.h"
#include "Support/Process.h"
#include "Support/ScratchFile.h"
#include "Support/Text.h"
#include "Target/Legality.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <set>

namespace ckpt {

namespace json = llvm::json;

static bool fromJSON(const json::Value &value, CodeFinding &finding, json::Path path) {
  constexpr StringRef kinds[] = {"module", "name", "attribute", "doubt", "unread"};
  json::ObjectMapper object(value, path);
  std::string kind;
  bool isRead =
      object && object.map("kind", kind) && object.map("module", finding.module) &&
      object.map("name", finding.name) && object.mapOptional("attribute", finding.attribute) &&
      object.mapOptional("places", finding.places) && object.map("default", finding.fallback);
  finding.kind = static_cast<CodeFinding::Kind>(llvm::find(kinds, kind) - std::begin(kinds));
  return isRead;
}

bool canBeNamed(StringRef name) {
  return llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; });
}

static std::set<StringRef> attributesOf(Value *object) {
  std::set<StringRef> names;
  SmallVector<Table> tables{Table::attributesOf(object)};
  if (auto module = ModuleView::of(object))
    llvm::append_range(tables, module->tables());
  for (Table table : tables)
    for (Entry entry : table.entries())
      if (auto name = textOf(entry.key); name && llvm::isASCII(*name))
        names.insert(*name);
  return names;
}

/// Each name that is not torch's, Python's or NumPy's, whose histories the rules have. It comes
/// with the attributes that all its instances have.
static json::Array questionsAbout(Graph &graph) {
  llvm::MapVector<Global *, std::optional<std::set<StringRef>>> names;
  auto note = [&](Value *value) {
    auto *name = dyn_cast<Global>(value);
    if (name && isOthersCode(name->module) && name->module != "__main__" &&
        !name->isUnder("numpy") && canBeNamed(name->module) && canBeNamed(name->name))
      names[name];
  };
  walk(graph, [&](Node &node) {
    forEachLink(node, note);
    auto *known = names.find(classOf(&node));
    if (known == names.end() || !Table::attributesOf(&node) ||
        cast<Object>(node).form == Object::Form::Call)
      return;
    std::set<StringRef> own = attributesOf(&node);
    std::erase_if(known->second ? *known->second : known->second.emplace(own),
                  [&](StringRef name) { return !own.contains(name); });
  });
  json::Array questions;
  for (const auto &[name, attributes] : names)
    questions.push_back(json::Array{name->module, name->name,
                                    attributes ? json::Value(json::Array(*attributes)) : nullptr});
  return questions;
}

Expected<std::vector<CodeFinding>> readInstalledCode(Graph &graph, StringRef interpreter) {
  json::Array questions = questionsAbout(graph);
  std::vector<CodeFinding> findings;
  // The reader of source needs Python 3.8.
  if (questions.empty() || parseVersion(TRY(probeEnvironment(interpreter)).python) < Version(3, 8))
    return findings;
  ScratchFile file;
  TRY(file.create());
  TRY(writeFile(file.path(), [&](raw_ostream &out) {
    return out << json::Value(std::move(questions)), Error::success();
  }));
  // The current folder leaves the path, since it may hold a stranger's files.
  constexpr StringRef program =
      "import sys; sys.path = [each for each in sys.path if each]; exec(sys.argv.pop())";
  Answer answer = TRY(ask({TRY(findInterpreter(interpreter)), "-B", "-c", program, file.path(),
                           builtInSourceReader()}));
  if (!answer.succeeded)
    return fail("{0} cannot read the source of its packages: {1}", interpreter,
                printable(answer.lastLine));
  return json::parse<std::vector<CodeFinding>>(answer.lastLine);
}

Error checkInstalledCode(Graph &graph, StringRef interpreter, StringRef input, Report &report) {
  using enum CodeFinding::Kind;
  std::string help = formatted("ckpt-rules infer {0} {1} -o fix.rules drafts the rules for this",
                               shellWord(input), shellWord(("--env=" + interpreter).str()));
  for (const CodeFinding &each : TRY(readInstalledCode(graph, interpreter))) {
    std::string name = each.fullName(),
                moved = each.places.empty()
                            ? ""
                            : "; " + each.name + " is now in " + listSome(each.places);
    if (each.kind == Module || each.kind == Name)
      report
          .refuse(losses::installedCode,
                  formatted("{0} has no {1}{2}", interpreter,
                            each.kind == Module ? "module " + each.module : name, moved))
          .help = help;
    else if (each.kind == Attribute)
      report
          .refuse(losses::installedCode,
                  formatted("in {0}, {1} reads the attribute {2}, which the file's objects lack",
                            interpreter, name, quote(each.attribute)))
          .help = help;
    else if (each.kind == Doubt)
      report
          .warning(formatted(
              "in {0}, {1} has the attribute {2}, which the file's objects lack and may need",
              interpreter, name, quote(each.attribute)))
          .help = help;
    else if (each.kind == Unchecked)
      report.note(
          formatted("the source in {0} does not show whether it has {1}", interpreter, name));
  }
  return Error::success();
}

} // namespace ckpt
