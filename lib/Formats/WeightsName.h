// The names under which Hugging Face's libraries look for the weights in a folder.
#pragma once

#include "Formats/Format.h"

#include <map>

namespace ckpt {

/// As in `diffusion_pytorch_model.fp16.safetensors`, or the index of its shards.
struct WeightsName {
  /// Parses the name of a file of weights or of an index. Returns nothing for any other name,
  /// including a shard's.
  static std::optional<WeightsName> parse(StringRef name);
  /// Like `parse`, but also accepts the name of a shard.
  static std::optional<WeightsName> ofPart(StringRef name);

  std::string file(const SaveFormat &format) const;
  std::string index(const SaveFormat &format) const;
  /// Shards count from 1.
  std::string shard(const SaveFormat &format, size_t number, size_t count) const;

  auto operator<=>(const WeightsName &) const = default;

  /// Empty for transformers, whose stem depends on the format.
  std::string stem;
  /// Such as "fp16", or empty.
  std::string variant;
};

constexpr StringRef diffusersStem = "diffusion_pytorch_model", adapterStem = "adapter_model";

/// The ending `.index.json` or `.index.VARIANT.json` of a name, or "".
StringRef indexSuffixOf(StringRef name);

/// For each set of weights in a folder, the file that its library would read.
std::map<WeightsName, std::string> weightsIn(const FolderNames &names);

/// The path of the file of weights, or of the index, to read when the user names `folder`. If there
/// are several, the one with `preferredStem` is chosen.
Expected<std::string> findWeights(StringRef folder, std::optional<StringRef> preferredStem = {});

} // namespace ckpt
