// Reads a pickle of any protocol into the IR, without running it.
#pragma once

#include "IR/Graph.h"
#include "Support/Cursor.h"

namespace ckpt {

/// Gives the value that a persistent id stands for.
using PersistentLoad = function_ref<Expected<Value *>(Value *id)>;

/// Returns the node that replaces `call`, or null to keep the call. The reader offers only calls
/// that nothing else refers to. The raiser may recycle arguments whose `isKept` is false.
using CallRaiser = function_ref<Value *(Object &call)>;

/// Reads one pickle, and leaves `cursor` after it. Strings point into the cursor's bytes. Without
/// `load`, persistent ids stay in the graph as they are.
Expected<Value *> readPickle(Graph &graph, Cursor &cursor, PersistentLoad load = nullptr,
                             CallRaiser raise = nullptr);

} // namespace ckpt
