#include "Container/ScriptArchive.h"

#include "Container/Formats.h"
#include "Support/Errors.h"
#include "Support/Text.h"

namespace ckpt {

std::optional<ScriptArchive> ScriptArchive::of(ArrayRef<SourceData> entries) {
  std::optional<StringRef> folder;
  for (const SourceData &entry : entries)
    if (StringRef name = entry.record;
        (name.consume_back("constants.pkl") || name.consume_back("model.json")) &&
        (name.empty() || name.ends_with("/")) && (!folder || name.size() < folder->size()))
      folder = name;
  if (!folder)
    return std::nullopt;
  ScriptArchive archive{entries, {}};
  for (const SourceData &entry : entries)
    if (StringRef name = entry.record; name.consume_front(*folder))
      archive.records[name] = &entry;
  // Other programs' archives have a model.json too.
  bool isWhole = archive.records.contains(archive.isJson() ? "version" : "data.pkl");
  return isWhole ? std::optional(std::move(archive)) : std::nullopt;
}

Expected<const SourceData *> ScriptArchive::record(StringRef name) const {
  auto found = records.find(name);
  if (found == records.end())
    return fail("the record {0} is missing", quote(name));
  return found->second;
}

Expected<StringRef> ScriptArchive::content(Graph &graph, StringRef name) const {
  return recordContent(graph, *TRY(record(name)));
}

Error refuseScript(StringRef kind) {
  return fail("this is a {0}, which holds code and cannot be converted; torch.jit.load reads it, "
              "and --pass=state-dict, as the first pass, extracts its weights",
              kind);
}

} // namespace ckpt
