// Fuzzes the reader of pickles.
#include "Harness.h"
#include "Pickle/Reader.h"

namespace ckpt {

Error fuzz(StringRef bytes) {
  Graph graph;
  Cursor cursor(bytes);
  graph.saves = {graph.archive(Container::Pickle, TRY(readPickle(graph, cursor)))};
  return exerciseGraph(graph, bytes);
}

} // namespace ckpt
