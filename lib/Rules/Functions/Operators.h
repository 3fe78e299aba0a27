// Python's meaning of truth, iteration, arithmetic and slicing, on the IR's plain data.
#pragma once

#include "IR/Graph.h"
#include "Rules/Language/Types.h"

namespace ckpt {

bool isTrue(Value *value);

/// A bool, an int or a float.
double realOf(Value *number);

/// The elements of a list, tuple or set, or the keys of a dict.
SmallVector<Value *> iterate(Value *iterable);

/// Where each character of UTF-8 text starts, and then where the text ends.
SmallVector<size_t> characterOffsets(StringRef text);

/// The types that an arithmetic or comparison operator can give. The set is empty if the operator
/// does not accept such operands.
TypeSet resultTypes(StringRef op, TypeSet left, TypeSet right);
Expected<Value *> applyOperator(Graph &graph, StringRef op, Value *left, Value *right);
Expected<Value *> negate(Graph &graph, Value *value);

/// The bounds of a Python slice of `size` elements.
std::pair<int64_t, int64_t> sliceBounds(int64_t size, std::optional<int64_t> low,
                                        std::optional<int64_t> high);
Expected<Value *> slice(Graph &graph, Value *whole, std::optional<int64_t> low,
                        std::optional<int64_t> high);

/// Checks the limits and charges the budget. Call it before making `count` elements. `packed` means
/// that they belong to a string or a tensor, and so cost less than those of a list.
Error admitElements(Graph &graph, uint64_t count, bool packed = false);
Expected<Global *> globalNamed(Graph &graph, StringRef fullName);

} // namespace ckpt
