// Checks the names and records that a reader meets, and charges the file's budget for them.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// For a device or the key of a storage, which is copied and hashed wherever it is used.
Error admitName(Graph &graph, StringRef name);

Error admitGlobal(Graph &graph, StringRef module, StringRef name);

/// Gives a class the source that a file embeds for it.
Error admitSource(Graph &graph, Global &owner, String &file, String &text);

/// For the bytes of a storage, which only pass through.
Error admitStorage(Graph &graph, const SourceData &data);

/// For bytes that a text has computed, or repeats.
Error admitComputed(Graph &graph, const Data &data);

/// For any other record of an archive.
Error admitRecord(Graph &graph, const SourceData &data);

/// For data that a rule evaluates while it runs.
Error admitEvaluation(Graph &graph, ArrayRef<const Data *> roots);

} // namespace ckpt
