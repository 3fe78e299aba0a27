#include "Formats/Shards.h"

#include "Formats/Formats.h"
#include "Formats/ShardIndex.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

struct ShardedFormat final : Format {
  bool recognizes(const Input &input) const override { return isShardIndex(input.bytes); }

  Error read(Graph &graph, const Input &input, Report &report) const override {
    if (input.path == "-")
      return fail(
          "the shards of a set lie beside its index, so name the index instead of piping it");
    graph.input = input.file;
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

} // namespace ckpt
