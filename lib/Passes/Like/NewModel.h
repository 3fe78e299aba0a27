// The model that `--like` names: its keys, and what it shows of how it is trained.
#pragma once

#include "Rules/Optimizers/Conventions.h"

namespace ckpt {

class NewModel {
public:
  static Expected<std::unique_ptr<NewModel>> open(StringRef path);

  /// Reports the keys that `result` lacks or has too many, and those with other shapes.
  void checkKeys(const KeySpace &result, Report &report) const;

  /// Whether the key is a parameter that requires a gradient. A plain state dict does not say;
  /// a model saved whole does, as do `state_dict(keep_vars=True)` and an optimizer with names.
  std::optional<bool> trains(StringRef key) const;
  /// The position under which `named_parameters()` has the key: the first of those tied to it.
  std::optional<size_t> placeOf(StringRef key) const;

  struct Optimizer {
    Slots slots;
    size_t groups;
    /// Known if it holds its parameters or keeps their names.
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

/// The one model of a graph. `name` says in an error which graph that is.
Expected<KeySpace> onlyModelOf(Graph &graph, StringRef name);

/// For each entry, the position of the first one that is the same tensor.
std::vector<size_t> firstTiedOf(const KeySpace &space);

} // namespace ckpt
