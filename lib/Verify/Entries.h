// What a node holds once it is loaded, and which entries of two nodes correspond.
#pragma once

#include "IR/Views.h"
#include "IR/Walk.h"

namespace ckpt {

using Entries = std::vector<Entry>;

/// Those of a dict; none of anything else.
Entries entriesOf(Value *table);

struct Holdings {
  explicit Holdings(Node &node);

  /// A module's parameters, buffers and children are among its attributes. Those that are None,
  /// and its empty tables of hooks, are left out: releases differ in which of them they store.
  Entries attributes;
  /// The members of a set are keys, and their own values.
  Entries items;
  SmallVector<Value *> appended, states;
};

/// Whether two modules list the parameters, and the children, that both have in the same order; or
/// two dicts their modules, of which a Sequential may be made. True of anything else.
bool sameOrder(Value *a, Value *b);

/// Calls `visit` for each key of either side; the other is null if it lacks the key. Keys that are
/// objects go by `partners`, or else by their order.
void matchEntries(const Entries &a, const Entries &b, SideTable<Value *> &partners,
                  function_ref<void(const Entry *, const Entry *)> visit);

} // namespace ckpt
