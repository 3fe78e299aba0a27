// The model that `--like` names: its keys, and what it shows of how it is trained.
#pragma once

#include "Rules/Optimizers/Conventions.h"

namespace ckpt {

class NewModel {
public:
  static Expected<std::unique_ptr<NewModel>> open(StringRef path);

  /// Reports the keys that are missing from `result`, are unexpected, or have another shape.
  void checkKeys(const KeySpace &result, Report &report) const;

  /// Whether the key is a parameter that requires a gradient, or nullopt if the file does not say.
  /// A plain state dict does not say. A model saved whole does, as do `state_dict(keep_vars=True)`
  /// and an optimizer with names.
  std::optional<bool> trains(StringRef key) const;
  /// The key's position in `keys`. Tied keys all get the position of the first, which is the one
  /// that `named_parameters()` lists.
  std::optional<size_t> placeOf(StringRef key) const;

  struct Optimizer {
    Slots slots;
    size_t groups;
    /// Known if the optimizer holds the parameters themselves or records their names.
    std::optional<NameFit> fit;
  };

  std::string path;
  KeySpace keys;
  /// False for safetensors, which sorts its keys.
  bool hasOrder = true;
  std::vector<Optimizer> optimizers;

private:
  Graph graph;
  std::vector<size_t> firstTied;
  bool marksParameters = false;
};

/// Returns the graph's model, and fails unless there is exactly one. `name` identifies the graph in
/// the error.
Expected<KeySpace> onlyModelOf(Graph &graph, StringRef name);

/// For each entry, the position of the first one that is the same tensor.
std::vector<size_t> firstTiedOf(const KeySpace &space);

} // namespace ckpt
