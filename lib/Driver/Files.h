// Opens a file as a raised graph, and saves one.
#pragma once

#include "Passes/Pipeline.h"

namespace ckpt {

/// "-" is the standard input.
Expected<std::unique_ptr<MappedFile>> openInput(StringRef path);

/// Reads a checkpoint or its text form into an empty graph, raises it and verifies it. A sharded
/// set, given by its index or its folder, becomes one save.
Error openGraph(Graph &graph, StringRef path, Report &report);

/// Whether it is a TorchScript archive. False if it cannot be read.
bool isScriptFile(StringRef path);

/// As openGraph, for the state dict of a TorchScript archive, which that refuses.
Error openScriptWeights(Graph &graph, StringRef path, Report &report);

/// Whichever of those two takes the file, if the plan starts with the pass state-dict; otherwise
/// the first.
Error openFor(const Plan &plan, Graph &graph, StringRef path, Report &report);

/// The same for text, which may refer to files beside its `path`.
Error openText(Graph &graph, StringRef text, Report &report, StringRef path = "");

/// Completes an error of readSaves, if the file is cut short, with the tensors that it has lost.
Error nameLosses(Error error, Graph &graph, Report &report);

/// Fails if `output` is one of `paths`, which the command reads as `role`.
Error checkNotReplaced(StringRef output, ArrayRef<std::string> paths, StringRef role);

/// Lowers the graph, which is of no further use, and writes it as a checkpoint.
Error writeCheckpoint(raw_ostream &out, Graph &graph);

} // namespace ckpt
