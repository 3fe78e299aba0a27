#include "Script/ScriptArchive.h"

#include "Container/Containers.h"
#include "Support/Errors.h"
#include "Support/Text.h"

namespace ckpt {

std::optional<ScriptArchive> ScriptArchive::of(ArrayRef<SourceData> entries) {
  std::optional<CodeFolder> folder = findCodeFolder(entries);
  if (!folder)
    return std::nullopt;
  ScriptArchive archive{folder->kind, entries, {}};
  for (const SourceData &entry : entries)
    if (StringRef name = entry.record; name.consume_front(folder->path))
      archive.records[name] = &entry;
  return archive;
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

} // namespace ckpt
