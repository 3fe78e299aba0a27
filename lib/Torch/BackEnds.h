// Tensors of back ends without storages, such as XLA. Each is saved as a copy on the CPU, in a
// NumPy array or a tensor, and the name of the device to which loading sends it.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// The functions of `torch._utils` that rebuild such a tensor from a NumPy array, newest first.
inline constexpr StringRef numpyRebuilders[] = {"_rebuild_device_tensor_from_numpy",
                                                "_rebuild_xla_tensor", "_rebuild_mlc_tensor"};

bool isNumPyRebuilder(Value *function);
/// Whether `function` is one of `numpyRebuilders`, or the rebuilder that takes a CPU tensor.
bool isBackEndRebuilder(Value *function);

/// Replaces each such tensor with an ordinary one on the CPU.
Error storeBackEndTensors(Graph &graph, Report &report);

} // namespace ckpt
