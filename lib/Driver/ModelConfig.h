// Keeps the `config.json` of a model true to the weights that are written beside it.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// What a config says of its weights.
struct WeightTypes {
  static WeightTypes of(Graph &graph);
  bool operator==(const WeightTypes &) const = default;

  /// The float type of 16 bits or more that has the most elements, or null.
  const DType *dtype = nullptr;
  /// Whether any matrix has a type that quantized weights are packed in.
  bool isQuantized = false;
};

/// The text with the new dtype, and without the `quantization_config` of weights that have none any
/// more. All else stays as it is. `before` is nothing if the config is of other weights.
Expected<std::string> updateConfig(StringRef text, std::optional<WeightTypes> before,
                                   WeightTypes after, Report &report);

/// Refuses a state dict that `from_pretrained` would not load as it is into the config's model.
/// `model` is what that config came with, or null.
Error checkAgainstConfig(Graph &graph, Value *config, Graph *model, Report &report);

} // namespace ckpt
