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

/// Like openGraph, for `.ckir` text in memory.
Error openText(Graph &graph, StringRef text);

/// Wraps the `.ckir` text of one value so that it is a complete file. A complete file is returned
/// unchanged.
std::string textOfValue(StringRef text);

/// Fails if `output` is one of the input files `paths`. `role` describes those in the message.
Error checkNotReplaced(StringRef output, ArrayRef<std::string> paths, StringRef role);

} // namespace ckpt
