// Works out which releases could have written a file. A file does not record it.
#pragma once

#include "IR/Graph.h"
#include "Target/Profiles.h"

namespace ckpt {

struct Writers {
  /// Oldest first. Empty if the file mixes features of several releases, as a converted file can.
  std::vector<const Profile *> releases;
  /// Empty for a file that no pickler wrote.
  std::string python;
  /// The facts that rule out earlier and later releases.
  std::vector<std::string> evidence;
};

Writers findWriters(Graph &graph, const Profiles &profiles);

} // namespace ckpt
