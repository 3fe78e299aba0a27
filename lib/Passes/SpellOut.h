// Encodes objects as plain data, from which `ckpt_opt.load` rebuilds them. The file then loads with
// `weights_only=True`, and the objects keep their classes.
#pragma once

#include "IR/Graph.h"

#include "llvm/ADT/StringSet.h"

namespace ckpt {

/// Replaces each reference to a class or function in `names`, and each call of one, by
/// `("ckpt-opt", index)`. The root of each save becomes `(root, table)`. `table[index]` is
/// `(name,)` for a reference, and `(name, arguments, items, appended, state)` for a call.
void spellOut(Graph &graph, const llvm::StringSet<> &names);

/// Turns each bytes value into a call of `_codecs.encode`, as pickle protocol 2 writes it, so that
/// a rule can match it.
void spellBytesAsCalls(Graph &graph);

} // namespace ckpt
