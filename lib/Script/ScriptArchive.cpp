#include "Script/ScriptArchive.h"

#include "Container/Containers.h"
#include "Support/Errors.h"
#include "Support/Text.h"
#include "Syntax/Parse.h"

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

Expected<unsigned> ScriptArchive::version(Graph &graph) const {
  unsigned number = 0;
  StringRef name = records.contains(".data/version") ? ".data/version" : "version";
  if (StringRef text = TRY(content(graph, name)).trim(); text.getAsInteger(10, number))
    return fail("the archive's version is {0}, not a number", quote(text));
  return number;
}

std::vector<StringRef> ScriptArchive::codeRecords() const {
  std::vector<StringRef> names;
  for (StringRef name : llvm::make_first_range(records))
    if (name.ends_with(".py") && (name.starts_with("code/") || name.starts_with("libs/")))
      names.push_back(name);
  return names;
}

Error ScriptArchive::checkCodeSize() const {
  uint64_t bytes = 0;
  for (StringRef name : codeRecords())
    bytes = llvm::SaturatingAdd(bytes, records.at(name)->size);
  if (bytes > limits::scriptBytes)
    return fail("its code has {0} bytes, over the limit of {1}", bytes, limits::scriptBytes);
  return Error::success();
}

Expected<syntax::Block> ScriptArchive::code(Graph &graph, StringRef name) const {
  return within("record " + quote(name), syntax::parse(TRY(content(graph, name))));
}

} // namespace ckpt
