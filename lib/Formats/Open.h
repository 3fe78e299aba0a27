// Opens a file or a folder as a raised graph.
#pragma once

#include "Formats/Formats.h"

namespace ckpt {

/// "-" is the standard input.
Expected<std::unique_ptr<MappedFile>> openInput(StringRef path);

/// Reads any format into an empty graph, raises it and verifies it. A TorchScript archive opens
/// only `forWeights`, as its state dict.
Error openGraph(Graph &graph, StringRef path, Report &report, bool forWeights = false);

/// Whether it is a TorchScript archive. False if it cannot be read.
bool isScriptFile(StringRef path);

/// The same as openGraph, for the text form in memory.
Error openText(Graph &graph, StringRef text);

/// A whole text for the text form of one value, or of a whole file already.
std::string textOfValue(StringRef text);

/// Fails if `output` is one of `paths`, which the command reads as `role`.
Error checkNotReplaced(StringRef output, ArrayRef<std::string> paths, StringRef role);

} // namespace ckpt
