// What a node holds once it is loaded, and which entries of two nodes correspond.
#pragma once

#include "IR/Views.h"
#include "IR/Walk.h"

namespace ckpt {

using Entries = std::vector<Entry>;

/// The entries of a dict. Empty for any other value.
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

/// For two modules, whether their common parameters and their common children are in the same
/// order. For two dicts, whether the modules in them are, since a Sequential may be built from such
/// a dict. True for any other values.
bool sameOrder(Value *a, Value *b);

/// Calls `visit` once for each key in `a` or `b`, with null for a side that lacks the key. Keys
/// that are objects are paired through `partners`, or else by their order.
void matchEntries(const Entries &a, const Entries &b, SideTable<Value *> &partners,
                  function_ref<void(const Entry *, const Entry *)> visit);

} // namespace ckpt
