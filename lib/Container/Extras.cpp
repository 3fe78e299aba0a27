#include "Container/Extras.h"

#include "IR/Losses.h"
#include "Support/Text.h"

#include "llvm/Support/Path.h"

namespace ckpt {

void noteBytesAfter(Graph &graph, Container container, StringRef bytes) {
  if (bytes.find_first_not_of('\0') != StringRef::npos)
    graph.unkept.push_back(
        {losses::trailingBytes,
         formatted("the {0} bytes of comments or other data after the {1} archive", bytes.size(),
                   nameOf(container))});
}

/// macOS adds these to a folder that it shows or packs. They describe the old files.
static bool isFindersOwn(StringRef name) {
  StringRef file = llvm::sys::path::filename(name);
  return file == ".DS_Store" || file.starts_with("._");
}

void noteStrayEntries(Graph &graph, ArrayRef<std::string> names) {
  std::vector<std::string> lost = names.vec();
  llvm::erase_if(lost, isFindersOwn);
  if (!lost.empty())
    graph.unkept.push_back(
        {losses::archiveEntries, "the archive's other entries " + listSome(lost, quote)});
}

void takeExtras(Graph &graph, Archive &save, std::optional<Container> container) {
  if (container != Container::Zip) {
    std::vector<std::string> names;
    for (const Archive::Record &record : std::exchange(save.extraRecords, {}))
      names.push_back(record.name.str());
    noteStrayEntries(graph, names);
  }
  if (save.trailer && container != Container::Stream && container != Container::Pickle)
    graph.unkept.push_back(
        {losses::trailingBytes, formatted("the {0} bytes that follow the checkpoint",
                                          std::exchange(save.trailer, nullptr)->size)});
}

void reportUnkept(Graph &graph, Report &report, bool asked) {
  for (const auto &[loss, what] : std::exchange(graph.unkept, {}))
    if (asked && loss != losses::fileMetadata)
      report.warning("the result leaves out " + what);
    else
      report.refuse(loss, "the result has no place for " + what);
}

} // namespace ckpt
