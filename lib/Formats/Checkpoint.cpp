// Torch's own checkpoints and plain pickles, in all the containers of lib/Container.
#include "Container/Container.h"
#include "Formats/Formats.h"

namespace ckpt {
namespace {

struct CheckpointFormat final : SaveFormat {
  CheckpointFormat() : SaveFormat({.shardStem = "pytorch_model", .shardSuffix = ".bin"}) {}

  bool recognizes(const Input &) const override { return true; }
  bool owns(Container container) const override { return container <= Container::Pickle; }

  Expected<SmallVector<Archive *, 1>> readSaves(Graph &graph, StringRef bytes) const override {
    return ckpt::readSaves(graph, bytes);
  }
  Error writeSave(raw_ostream &out, Graph &graph, Archive &save) const override {
    return ckpt::writeSave(out, graph, save);
  }
};

} // namespace

const SaveFormat &checkpointFormat() {
  static const CheckpointFormat format;
  return format;
}

} // namespace ckpt
