#include "Rules/KeyFilter.h"

namespace ckpt {

bool KeyFilter::mayContain(StringRef key) {
  for (Node *node : graph.nodes().drop_front(std::exchange(nodesRead, graph.nodes().size())))
    if (isa<Dict, Object>(node))
      for (Mutation &entry : node->mutations)
        if (entry.key)
          tags[entry.key->tag] = true;
  return tags[String::tagOf(key)];
}

} // namespace ckpt
