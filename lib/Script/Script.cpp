#include "Script/Script.h"

#include "Container/Containers.h"
#include "Container/ZipFile.h"
#include "Script/ScriptArchive.h"

namespace ckpt {
namespace {

/// None for a damaged archive, which the reader of checkpoints then reports.
std::vector<SourceData> entriesOf(StringRef bytes) {
  if (!isZip(bytes))
    return {};
  auto entries = llvm::expectedToOptional(readZipEntries(bytes));
  if (!entries || llvm::errorToBool(checkIfSmall(*entries)))
    return {};
  return std::move(*entries);
}

void collectOperators(const syntax::Block &file, ScriptOperators &operators) {
  visitExpressions(file, [&](const syntax::Expr &call) {
    std::string name =
        call.is(syntax::Expr::Kind::Call) ? operatorNamed(dottedName(*call.parts[0])) : "";
    if (name.empty())
      return;
    OperatorUse &use = operators[name];
    use.mostArguments = std::max(use.mostArguments, call.parts.size() - 1);
    for (const syntax::ExprRef &argument : call.parts)
      if (argument->is(syntax::Expr::Kind::Keyword))
        use.keywords.insert(argument->text);
  });
}

} // namespace

std::string operatorNamed(StringRef callee) {
  StringRef space;
  if (callee.consume_front("torch."))
    space = "aten";
  else if (callee.consume_front("ops."))
    std::tie(space, callee) = callee.split('.');
  return space.empty() || callee.empty() || callee.contains('.') ? ""
                                                                 : (space + "::" + callee).str();
}

bool isScript(StringRef bytes) { return ScriptArchive::of(entriesOf(bytes)).has_value(); }

bool isExportedProgram(StringRef bytes) { return holdsExportedProgram(entriesOf(bytes)); }

Expected<std::optional<ScriptFacts>> inspectScript(StringRef bytes) {
  if (isMobileFlatbuffer(bytes))
    return TRY(within("the mobile flatbuffer is damaged", inspectMobileFlatbuffer(bytes)));
  std::vector<SourceData> entries = entriesOf(bytes);
  if (holdsExportedProgram(entries))
    return ScriptFacts{"exported program"};
  auto archive = ScriptArchive::of(entries);
  if (!archive)
    return std::nullopt;
  Graph scratch;
  scratch.budget.admitInput(bytes.size());
  unsigned version = TRY(archive->version(scratch));
  TRY(archive->checkCodeSize());
  ScriptOperators operators;
  for (StringRef name : archive->codeRecords())
    collectOperators(TRY(archive->code(scratch, name)), operators);
  return ScriptFacts{archive->kind.str(), version, std::move(operators),
                     archive->isJson() ? "script-json" : "script-pickle"};
}

} // namespace ckpt
