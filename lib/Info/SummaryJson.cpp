// The JSON form of ckpt-info's findings. docs/reference/commands.md gives the schema.
#include "Driver/Messages.h"
#include "Info/Summary.h"

namespace ckpt {
namespace {

namespace json = llvm::json;

json::Array releaseNames(ArrayRef<const Profile *> releases) {
  return json::Array(
      llvm::map_range(releases, [](const Profile *p) { return p->release().getAsString(); }));
}

json::Array texts(const auto &all) {
  return json::Array(llvm::map_range(all, [](StringRef text) { return textOrNull(text); }));
}

json::Object toJson(const Verdict &verdict, Version release) {
  return json::Object{{"release", release.getAsString()},
                      {"works", verdict.works()},
                      {"answer", verdict.word()},
                      {"reason", textOrNull(verdict.reason)}};
}

} // namespace

json::Value toJson(const FileSummary &summary) {
  json::Object result{{"path", textOrNull(summary.path)},
                      {"readable", summary.file != nullptr},
                      {"findings", toJson(summary.report)}};
  if (!summary.file)
    return result;
  const Examination &file = *summary.file;
  const Contents &contents = file.contents;
  json::Array timeline, imports;
  for (const Verdict &verdict : summary.timeline)
    timeline.push_back(toJson(verdict, verdict.release->release()));
  for (const Import &import : contents.imports)
    imports.push_back(json::Object{{"module", textOrNull(import.module)},
                                   {"name", textOrNull(import.name)},
                                   {"hazard", textOrNull(import.hazard)}});
  result["format"] = file.format;
  result["one_rank"] = !file.part.empty();
  result["content"] = contents.kind;
  result["written_by"] = json::Object{{"releases", releaseNames(file.writers.releases)},
                                      {"python", file.graph.python2 ? 2 : 3},
                                      {"evidence", texts(file.writers.evidence)}};
  result["timeline"] = std::move(timeline);
  result["target"] = nullptr;
  if (summary.target)
    result["target"] =
        toJson(summary.verdict, summary.target->unmeasured.value_or(summary.target->version));
  result["unchecked"] = texts(file.unchecked());
  result["weights_only"] = json::Object{{"works", summary.restrictedObstacle.empty()},
                                        {"reason", textOrNull(summary.restrictedObstacle)}};
  result["tensors"] = contents.tensors;
  result["parameters"] = contents.parameters;
  result["bytes"] = contents.bytes;
  result["dtypes"] = texts(contents.dtypes);
  result["devices"] = texts(contents.devices);
  result["imports"] = std::move(imports);
  result["operators"] =
      file.script ? texts(llvm::make_first_range(file.script->operators)) : json::Array();
  result["fix"] = textOrNull(summary.fix.command);
  return result;
}

json::Value toJson(const Consensus &consensus) {
  return json::Object{
      {"releases", releaseNames(consensus.releases)},
      {"convert_to",
       textOrNull(consensus.meetingPoint ? consensus.meetingPoint->release().getAsString() : "")},
      {"commands", texts(consensus.commands)}};
}

} // namespace ckpt
