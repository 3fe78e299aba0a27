// What `torch.distributed.checkpoint` writes through its Hugging Face writer, before it
// consolidates.
#include "Formats/Distributed/Assembly.h"
#include "Formats/Distributed/RankFile.h"
#include "Formats/Distributed/RankFolder.h"
#include "Formats/Formats.h"
#include "IR/Losses.h"
#include "Support/Json.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

/// As in `shard-00001-model-00002-of-00003.safetensors`. All three count from 1.
struct FileName {
  static std::optional<FileName> parse(StringRef name) {
    FileName found{};
    bool fits = name.consume_front("shard-") && !name.consumeInteger(10, found.rank) &&
                name.consume_front("-model-") && !name.consumeInteger(10, found.part) &&
                name.consume_front("-of-") && !name.consumeInteger(10, found.parts) &&
                name == ".safetensors";
    return fits ? std::optional(found) : std::nullopt;
  }

  std::string str() const {
    return formatted("shard-{0:d5}-model-{1:d5}-of-{2:d5}.safetensors", rank, part, parts);
  }

  uint16_t rank, part, parts;
};

using Blocks = llvm::MapVector<StringRef, std::vector<TensorBlock>>;

Expected<llvm::StringMap<SmallVector<int64_t>>> offsetsIn(const Archive &save) {
  llvm::StringMap<SmallVector<int64_t>> offsets;
  for (auto [name, text] : save.metadata)
    if (name == shardingInfoName)
      for (const auto &[key, facts] : TRY(parseJsonObject(text)))
        for (const auto &[field, value] : TRY(parseJsonObject(facts)))
          if (field == "saved_offsets")
            offsets[key] = TRY(parseJsonNaturals(value, limits::tensorRank));
  return offsets;
}

Error collectBlocks(RankFolder &folder, StringRef name, Blocks &blocks) {
  Graph &graph = folder.graph;
  std::unique_ptr<Graph> file = TRY(folder.readApart(name));
  auto offsets = TRY(within(shardingInfoName + " of " + quote(name), offsetsIn(*file->saves[0])));
  for (Table tensors = Table::of(file->saves[0]->root()); Entry entry : tensors.entries()) {
    StringRef key = graph.text(textOf(entry.key).value_or(""))->value;
    auto found = offsets.find(key);
    if (found == offsets.end())
      return fail("{0} does not say where its part of {1} lies", quote(name), quote(key));
    blocks[key].push_back({graph.keep<int64_t>(found->second),
                           TRY(folder.elementsOf(entry.value, name)), TRY(folder.open(name)).name});
  }
  return Error::success();
}

/// No file records it.
SmallVector<int64_t> shapeAround(ArrayRef<TensorBlock> blocks) {
  SmallVector<int64_t> shape(blocks[0].elements->shape.size());
  for (const TensorBlock &block : blocks)
    for (auto [whole, offset, extent] : llvm::zip(shape, block.offsets, block.elements->shape))
      if (extent > 0)
        whole = std::max<int64_t>(whole, llvm::SaturatingAdd<uint64_t>(offset, extent));
  return shape;
}

struct DcpSafetensorsFormat final : JoinedFormat {
  DcpSafetensorsFormat() : JoinedFormat("distributed checkpoint in safetensors") {}

  bool recognizes(const Input &input) const override {
    return llvm::any_of(input.names, FileName::parse);
  }

  Error read(Graph &graph, const Input &input, Report &report) const override {
    RankFolder folder(graph, input.path);
    Blocks blocks;
    uint16_t ranks = 0, parts = 0;
    for (StringRef name : input.names)
      if (auto file = FileName::parse(name)) {
        if (parts && parts != file->parts)
          return fail("{0} is of another save than the files before it", quote(name));
        std::tie(ranks, parts) = std::pair(std::max(ranks, file->rank), file->parts);
        TRY(collectBlocks(folder, name, blocks));
      }
    std::string missing;
    for (unsigned at = 0; at < unsigned{ranks} * parts && missing.empty(); ++at)
      if (FileName file{static_cast<uint16_t>(at / parts + 1),
                        static_cast<uint16_t>(at % parts + 1), parts};
          !input.names.contains(file.str()))
        missing = file.str();

    Object *root = graph.orderedDict();
    for (const auto &[key, own] : blocks)
      root->setItem(
          graph.text(key),
          TRY(within(quote(key), blamingFile(missing, assembleTensor(graph, *own[0].elements->dtype,
                                                                     shapeAround(own), own)))));
    folder.finish(root);
    if (missing.empty() && ranks == 1)
      missing = FileName{2, 1, parts}.str();
    if (!missing.empty())
      graph.doubts.push_back(
          {losses::missingRank, "there is no " + quote(missing) +
                                    ", so tensors may lack their last rows, unless that rank had "
                                    "nothing to write there"});
    else
      report.warning(formatted("these files record neither the size of a whole tensor nor the "
                               "number of ranks; they are taken to be all of {0} ranks",
                               ranks));
    return Error::success();
  }
};

} // namespace

const JoinedFormat &dcpSafetensorsFormat() {
  static const DcpSafetensorsFormat format;
  return format;
}

} // namespace ckpt
