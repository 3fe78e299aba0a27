// Checks the names and records that a reader meets, and charges the file's budget for them.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// Admits a device name or a storage key. Its length is limited because it is copied and hashed
/// wherever it is used.
Error admitName(Graph &graph, StringRef name);

Error admitGlobal(Graph &graph, StringRef module, StringRef name);

/// Attaches to a class the source code that the file embeds for it.
Error admitSource(Graph &graph, Global &owner, String &file, String &text);

/// Charges for the bytes of a storage, at a low rate because they are only streamed through.
Error admitStorage(Graph &graph, const SourceData &data);

/// Charges for data that a `.ckir` file computes or repeats.
Error admitComputed(Graph &graph, const Data &data);

/// Charges for an archive record that is not a storage.
Error admitRecord(Graph &graph, const SourceData &data);

/// Charges for data that a rule evaluates while it runs.
Error admitEvaluation(Graph &graph, ArrayRef<const Data *> roots);

} // namespace ckpt
