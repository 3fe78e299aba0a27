// What a folder for `from_pretrained` holds: sets of weights, and the files that go with them.
#pragma once

#include "Formats/WeightsName.h"

namespace ckpt {

constexpr StringRef modelConfigName = "config.json", adapterConfigName = "adapter_config.json";

/// Whether a folder has the config of a model, an adapter or a pipeline.
bool isRepository(const FolderNames &names);

/// All names are relative to the folder, and may lead through subfolders.
struct Repository {
  /// A lender gives only what describes one model: no weights, and no state of its training.
  enum class Role : uint8_t { Input, Lender };
  static Expected<Repository> at(StringRef folder, Role role);

  struct Weights {
    /// Empty, or with its slash.
    std::string subfolder;
    WeightsName set;
    /// Its one file or its index.
    std::string name;
  };

  std::string folder;
  /// In each subfolder, those without a variant come first.
  std::vector<Weights> weights;
  /// Every file of those, and of the same weights in another format.
  std::vector<std::string> weightFiles;
  /// These are copied.
  std::vector<std::string> others;
  /// Those of `others` that may hold tensors, and those that are links to somewhere else.
  std::vector<std::string> checkpoints, outsideLinks;
  /// Weights for other frameworks, and the checkpoints of earlier steps of training.
  std::vector<std::string> leftOut;
};

} // namespace ckpt
