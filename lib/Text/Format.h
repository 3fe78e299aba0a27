// The `.ckir` text form of a graph. docs/reference/text-form.md gives its syntax.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

constexpr int64_t textFormVersion = 1;

enum class Payloads : uint8_t {
  Embedded,   ///< The text stands alone.
  Referenced, ///< Large payloads are offsets into the graph's input file.
};

Error printGraph(raw_ostream &out, Graph &graph, Payloads payloads);

bool isTextForm(StringRef bytes);

/// Fills an empty graph. `path` is the file that the text came from, or empty. An error message
/// starts with the line and column.
Error parseGraph(Graph &graph, StringRef text, StringRef path);

} // namespace ckpt
