// The long views of a file, shown on request.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

using TextRow = SmallVector<std::string, 0>;
/// Prints the rows with their columns aligned. No row may have more cells than the first.
void printTable(raw_ostream &out, ArrayRef<TextRow> rows);

/// Each model saved whole, as an indented tree; failing that, the tree that state dicts' keys
/// imply.
Error printModuleTree(raw_ostream &out, Graph &graph);

/// The same tree for Graphviz. A module that is shared is one node with several edges.
Error printModuleGraph(raw_ostream &out, Graph &graph);

/// One line a tensor: path, type, shape, device, and the tensor whose storage it shares.
Error printTensorTable(raw_ostream &out, Graph &graph);

/// The source of each module class, which files from before 1.6 embed.
Error printClassSources(raw_ostream &out, Graph &graph);

} // namespace ckpt
