// Moves a checkpoint to another device.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// Whether this is a device's name, with or without an index.
bool isDeviceName(StringRef text);

/// Retags every storage and every stored device. Meta tensors have no data, and stay as they are.
void mapLocation(Graph &graph, StringRef device, Report &report);

} // namespace ckpt
