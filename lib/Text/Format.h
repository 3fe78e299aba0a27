// The `.ckir` text form of a graph. docs/text-form.md gives its syntax.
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

/// Fills an empty graph. An error starts with its line and column.
Error parseGraph(Graph &graph, StringRef text);

/// Ties a text to the file that it refers to, without reading the whole of it. A text from a
/// stranger therefore cannot pull in a file that its author has never seen.
std::string fingerprint(const MappedFile &file);

} // namespace ckpt
