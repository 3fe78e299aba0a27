// Tracks what a file holds besides its saves, and reports the parts that the output cannot keep.
#pragma once

#include "IR/Graph.h"
#include "IR/Report.h"

#include <optional>

namespace ckpt {

/// Adds the bytes after the end of a zip or tar archive to `graph.unkept`, unless they are all
/// zeros, which count as padding.
void noteBytesAfter(Graph &graph, Container container, StringRef bytes);
/// Adds to `graph.unkept` the entries of a zip or tar archive that cannot be carried over.
void noteStrayEntries(Graph &graph, ArrayRef<std::string> names);

/// Removes from `save` the extra records and trailing bytes that `container` cannot hold, and adds
/// them to `graph.unkept`. Without a container, removes all of them.
void takeExtras(Graph &graph, Archive &save, std::optional<Container> container = std::nullopt);

/// Refuses each entry of `graph.unkept`, and clears the list. `asked` means that the user asked for
/// only a part of the checkpoint. Each loss is then just a warning, except that of file metadata.
void reportUnkept(Graph &graph, Report &report, bool asked);

} // namespace ckpt
