// Reads the weights of quantized layers, which pickle in forms of their own.
#pragma once

#include "Layers/Layer.h"

namespace ckpt {

/// Whether `value` is a module, or a quantized convolution, which pickles as a tuple.
bool isLayer(Value *value);
/// The module that loading `value` would give. This may allocate an unreferenced table in `graph`.
std::optional<ModuleView> asLayer(Graph &graph, Value *value);

/// The parts that a `torch.ScriptObject` of packed weights is made from. The run gives up unless
/// there are `count` or more.
SmallVector<Value *> unpack(Run &run, Value *packed, size_t count);

struct PackedLinear {
  /// The bias may be null.
  Array weight, bias;
  /// False if the weight was rounded to float16 instead of being quantized to integers.
  bool hasIntegers = false;
};

/// From a `LinearPackedParams`, or from the `torch.ScriptObject` in one.
PackedLinear unpackLinear(Layer &layer, Value *packed);

/// The numbers that a quantized tensor stands for.
Array dequantize(Run &run, const Tensor &tensor);

} // namespace ckpt
