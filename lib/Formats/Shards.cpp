#include "Formats/Shards.h"

#include "Formats/Formats.h"
#include "Formats/ShardIndex.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <set>

namespace ckpt {
namespace {

struct ShardedFormat final : Format {
  bool recognizes(const Input &input) const override {
    return input.isFolder || isShardIndex(input.bytes);
  }

  Error read(Graph &graph, const Input &input, Report &report) const override {
    if (input.path == "-")
      return fail(
          "the shards of a set lie beside its index, so name the index instead of piping it");
    graph.input =
        input.file ? input.file : &graph.keep(TRY(MappedFile::open(TRY(findIndex(input.path)))));
    return openShards(graph, report);
  }

  Error write(Graph &graph, const Output &output) const override {
    return writeShards(graph, output);
  }
};

} // namespace

const Format &shardedFormat() {
  static const ShardedFormat format;
  return format;
}

Expected<std::string> findIndex(StringRef folder) {
  std::set<std::string> found;
  std::error_code code;
  for (llvm::sys::fs::directory_iterator entry(folder, code), end; !code && entry != end;
       entry.increment(code))
    if (StringRef(entry->path()).ends_with(indexSuffix))
      found.insert(entry->path());
  if (code)
    return fail("cannot read the folder: {0}", code.message());
  if (found.empty())
    return fail("this is a folder, not a file, and has no *{0} of a sharded set", indexSuffix);
  if (found.size() > 1)
    return fail("this folder holds several sharded sets; name one of {0}",
                llvm::join(llvm::map_range(found, shellWord), ", "));
  return *found.begin();
}

} // namespace ckpt
