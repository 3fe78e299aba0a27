#include "Script/Script.h"

#include "Container/Containers.h"
#include "Container/ZipFile.h"
#include "Script/ScriptArchive.h"
#include "Script/ScriptCode.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"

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

void reportLosses(const ScriptArchive &archive, const ScriptState &state, Report &report) {
  if (!state.otherTensors.empty())
    report.warning("tensors that are neither parameters nor buffers are left out, as state_dict() "
                   "leaves them out: " +
                   listSome(state.otherTensors, quote));
  if (state.hasConstants)
    report.warning("tensors that are constants of the code have no keys, and are left out");
  std::vector<std::string> extras;
  for (StringRef name : llvm::make_first_range(archive.records))
    if (name.consume_front("extra/"))
      extras.push_back(name.str());
  if (!extras.empty())
    report.warning("the extra files are left out: " + listSome(extras, quote));
}

} // namespace

bool isScript(StringRef bytes) { return ScriptArchive::of(entriesOf(bytes)).has_value(); }

Expected<std::optional<ScriptFacts>> inspectScript(StringRef bytes) {
  if (isMobileFlatbuffer(bytes))
    return TRY(within("the mobile flatbuffer is damaged", inspectMobileFlatbuffer(bytes)));
  std::vector<SourceData> entries = entriesOf(bytes);
  auto archive = ScriptArchive::of(entries);
  if (!archive)
    return std::nullopt;
  Graph scratch;
  scratch.budget.admitInput(bytes.size());
  unsigned version = 0;
  StringRef record = archive->records.contains(".data/version") ? ".data/version" : "version";
  if (StringRef text = TRY(archive->content(scratch, record)).trim();
      text.getAsInteger(10, version))
    return fail("the archive's version is {0}, not a number", quote(text));
  ScriptOperators operators;
  for (StringRef name : llvm::make_first_range(archive->records))
    if (name.ends_with(".py") && !name.starts_with("extra/"))
      collectOperators(TRY(archive->content(scratch, name)), operators);
  return ScriptFacts{archive->kind.str(), version, std::move(operators),
                     archive->isJson() ? "script-json" : "script-pickle"};
}

Expected<Archive *> readScriptWeights(Graph &graph, StringRef bytes, Report &report) {
  if (isMobileFlatbuffer(bytes))
    return refuseMobileFlatbuffer();
  auto archive = ScriptArchive::of(graph.keepAll(TRY(readZipEntries(bytes))));
  if (!archive)
    return fail("this is not a TorchScript archive");
  // Tracing gives each layer a class in a file of its own. None of them reaches the state dict.
  graph.globalsAllowed += archive->records.size();
  ScriptState state = TRY((archive->isJson() ? readJsonState : readPickledState)(graph, *archive));
  if (state.weights.empty() && state.hasConstants)
    return fail(
        "the module has no state dict: its tensors are constants of the code, without "
        "names, as torch.jit.freeze and optimize_for_mobile leave them; extract the weights "
        "from the module as it was before");
  Object *dict = graph.orderedDict();
  llvm::StringSet<> keys;
  for (const auto &[key, tensor] : state.weights) {
    if (!keys.insert(key).second)
      return fail("two tensors have the key {0}", quote(key));
    dict->setItem(graph.text(key), tensor);
  }
  report.change("state-dict", "a " + archive->kind + " became its state dict, without its code");
  reportLosses(*archive, state, report);
  return graph.archive(Container::Zip, dict);
}

} // namespace ckpt
