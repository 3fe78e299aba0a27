// Keeps a model's `config.json` consistent with the weights that are written beside it.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// The properties of the weights that a config records.
struct WeightTypes {
  static WeightTypes of(Graph &graph);
  bool operator==(const WeightTypes &) const = default;

  /// The float type of 16 bits or more that has the most elements, or null.
  const DType *dtype = nullptr;
  /// Whether any matrix has a type that quantized weights are packed in.
  bool isQuantized = false;
};

/// Returns the config's text with the new dtype, and without `quantization_config` if the weights
/// are no longer quantized. The rest of the text is unchanged. `before` describes the input's
/// weights, and is nullopt if the config was written for other weights.
Expected<std::string> updateConfig(StringRef text, std::optional<WeightTypes> before,
                                   WeightTypes after, Report &report);

/// Refuses a state dict that `from_pretrained` would not load unchanged into the model that
/// `config` describes. `model` holds the weights that came with the config, or is null.
Error checkAgainstConfig(Graph &graph, Value *config, Graph *model, Report &report);

} // namespace ckpt
