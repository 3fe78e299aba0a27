// What a file holds beside its saves, and what becomes of that where it has no place.
#pragma once

#include "IR/Graph.h"
#include "IR/Report.h"

#include <optional>

namespace ckpt {

/// Notes what follows the end of a zip or a tar. Zeros are padding.
void noteBytesAfter(Graph &graph, Container container, StringRef bytes);
/// Notes the entries of a zip or a tar that cannot be carried over.
void noteStrayEntries(Graph &graph, ArrayRef<std::string> names);

/// Takes from `save` what `container` cannot hold, or without one all, and notes that as unkept.
void takeExtras(Graph &graph, Archive &save, std::optional<Container> container = std::nullopt);

/// Refuses each part that has been noted as unkept. `asked` means that the command wants a part of
/// the checkpoint alone, and then what lies around the checkpoint only gets a warning.
void reportUnkept(Graph &graph, Report &report, bool asked);

} // namespace ckpt
