#include "Formats/Formats.h"

#include "Formats/WeightsName.h"

namespace ckpt {

/// A SaveFormat is listed here, and any other in `joinedFormatOf` or `formatOf`.
static const SaveFormat *findSaveFormat(function_ref<bool(const SaveFormat &)> fits) {
  for (const SaveFormat *format : {&safetensorsFormat()})
    if (fits(*format))
      return format;
  return nullptr;
}

static const SaveFormat &orCheckpoint(const SaveFormat *format) {
  return format ? *format : checkpointFormat();
}

const SaveFormat &saveFormatOf(const Input &input) {
  return orCheckpoint(findSaveFormat([&](const SaveFormat &f) { return f.recognizes(input); }));
}

const JoinedFormat *joinedFormatOf(const FolderNames &names) {
  Input folder{.names = names};
  for (const JoinedFormat *format : {&dcpFormat(), &dcpSafetensorsFormat()})
    if (format->recognizes(folder))
      return format;
  // A trainer saves the whole weights beside the state of its ranks.
  if (!weightsIn(names).empty())
    return nullptr;
  for (const JoinedFormat *format : {&zeroFormat(), &rankFilesFormat()})
    if (format->recognizes(folder))
      return format;
  return nullptr;
}

const Format &formatOf(const Input &input) {
  if (const SaveFormat &format = saveFormatOf(input); &format != &checkpointFormat())
    return format;
  for (const Format *format : {&textFormat(), &shardedFormat(), &scriptFormat(), &exportedFormat()})
    if (format->recognizes(input))
      return *format;
  return checkpointFormat();
}

const SaveFormat &formatOf(const Graph &graph) {
  return orCheckpoint(
      findSaveFormat([&](const SaveFormat &f) { return f.owns(graph.saves[0]->container); }));
}

const SaveFormat *formatByName(StringRef target) {
  return findSaveFormat([&](const SaveFormat &f) { return f.traits.name == target; });
}

const SaveFormat *formatBySuffix(StringRef path) {
  return findSaveFormat([&](const SaveFormat &f) { return path.ends_with(f.traits.suffix); });
}

} // namespace ckpt
