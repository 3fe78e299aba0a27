// What a folder for `from_pretrained` holds: sets of weights, and the files that go with them.
#pragma once

#include "Formats/WeightsName.h"

namespace ckpt {

constexpr StringRef modelConfigName = "config.json", adapterConfigName = "adapter_config.json";

/// Whether a folder has the config of a model, an adapter or a pipeline.
bool isRepository(const FolderNames &names);

/// All names are relative to the folder, and may lead through subfolders.
struct Repository {
  /// A Lender is a folder from which only the files that describe one model are taken, and no
  /// weights or training state.
  enum class Role : uint8_t { Input, Lender };
  static Expected<Repository> at(StringRef folder, Role role);

  struct Weights {
    /// Empty, or ending in a slash.
    std::string subfolder;
    WeightsName set;
    /// The name of the single file of weights, or of the index.
    std::string name;
  };

  std::string folder;
  /// Within each subfolder, the sets without a variant come first.
  std::vector<Weights> weights;
  /// Every file of the sets in `weights`, and of the same weights in other formats.
  std::vector<std::string> weightFiles;
  /// The files that are copied unchanged.
  std::vector<std::string> others;
  /// Two subsets of `others`: files that may hold tensors, and links that lead outside the folder.
  std::vector<std::string> checkpoints, outsideLinks;
  /// Weights for other frameworks, and the checkpoints of earlier steps of training.
  std::vector<std::string> leftOut;
};

} // namespace ckpt
