// Fuzzes the parser of `.ckir` text.
#include "Harness.h"
#include "Text/Format.h"

namespace ckpt {

Error fuzz(StringRef bytes) {
  Graph graph;
  TRY(parseGraph(graph, bytes, ""));
  return exerciseGraph(graph, bytes);
}

} // namespace ckpt
