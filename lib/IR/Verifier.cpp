#include "IR/Verifier.h"

#include "IR/Paths.h"
#include "IR/Prefetch.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Threads.h"

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Support/MathExtras.h"

namespace ckpt {
namespace {

Error verifyStorage(const Storage &storage) {
  if (storage.dtype->stem.empty())
    return fail("a storage cannot have the type {0}", storage.dtype->name);
  if (Storage *base = storage.base()) {
    if (base->base() || base->dtype != storage.dtype ||
        llvm::SaturatingAdd(storage.offset, storage.count) > base->count)
      return fail("a view of {0} elements from {1} reaches outside its storage of {2}",
                  storage.count, storage.offset, base->count);
    return Error::success();
  }
  if (storage.data && storage.data->depth > limits::nesting)
    return fail("more than {0} edits are stacked on one storage", limits::nesting);
  uint64_t needed = llvm::SaturatingMultiply<uint64_t>(storage.count, storage.dtype->size);
  if (!storage.data || storage.data->size != needed)
    return fail("a storage of {0} {1} elements needs {2} bytes, but has {3}", storage.count,
                storage.dtype->name, needed, storage.data ? storage.data->size : 0);
  return Error::success();
}

Error verifyEncoding(const Tensor &tensor) {
  using enum Tensor::Encoding;
  Storage *storage = tensor.storage();
  bool suits =
      (tensor.encoding == Meta) == !storage &&
      (tensor.encoding == Quantized) == (tensor.quantizer() != nullptr) &&
      (!storage || tensor.encoding == V3 || storage->dtype == tensor.dtype) &&
      (tensor.encoding == V2 || tensor.encoding == V3 || !(tensor.conjugate || tensor.negative)) &&
      !(tensor.predatesScalars() && (tensor.shape.empty() || tensor.requiresGrad)) &&
      (tensor.encoding >= V1 || !tensor.subclass());
  if (!suits || tensor.dtype == DType::untyped() || (storage && storage->base()))
    return fail("the encoding {0} cannot hold this tensor<{1}>", nameOf(tensor.encoding),
                typeName(tensor.shape, *tensor.dtype));
  return Error::success();
}

Error verifyTensor(const Tensor &tensor) {
  if (tensor.shape.size() != tensor.strides.size())
    return fail("a tensor has {0} sizes but {1} strides", tensor.shape.size(),
                tensor.strides.size());
  if (tensor.shape.size() > limits::tensorRank)
    return fail("a tensor has {0} dimensions; the limit is {1}", tensor.shape.size(),
                limits::tensorRank);
  auto negative = [](int64_t number) { return number < 0; };
  if (tensor.offset < 0 || llvm::any_of(tensor.shape, negative) ||
      llvm::any_of(tensor.strides, negative))
    return fail("a tensor has a negative size, stride or offset");
  uint64_t count = tensor.elementCount();
  if (count > INT64_MAX / tensor.dtype->size)
    return fail("the size of tensor<{0}> overflows", typeName(tensor.shape, *tensor.dtype));
  TRY(verifyEncoding(tensor));
  if (auto *parts = dyn_cast_if_present<Tuple>(tensor.subclass());
      tensor.subclass() && (!parts || parts->operands.size() != 3))
    return fail("the subclass of a tensor is not a function, a class and attributes");
  if (!tensor.storage() || count == 0)
    return Error::success();

  uint64_t last = tensor.offset;
  for (auto [extent, stride] : llvm::zip(tensor.shape, tensor.strides))
    last = llvm::SaturatingMultiplyAdd<uint64_t>(extent - 1, stride, last);
  uint64_t available = tensor.storage()->bytes() / tensor.dtype->size * tensor.dtype->packed;
  if (last >= available)
    return fail("tensor<{0}> reaches outside its storage: it reads element {1} of {2}",
                typeName(tensor.shape, *tensor.dtype), last, available);
  return Error::success();
}

/// Writing recurses into nested saves, and spells out anew in each save whatever it holds.
Error verifySave(Archive &save, unsigned depth, Budget &budget) {
  if (depth > limits::archiveDepth)
    return fail("checkpoints are nested more than {0} deep", limits::archiveDepth);
  uint64_t cost = 0;
  SmallVector<Archive *> nested;
  llvm::SmallPtrSet<Value *, 8> strings;
  auto count = [&](Value *edge) {
    auto *string = dyn_cast<String>(edge);
    uint64_t bytesCost = string ? Budget::costOf(string->value) : 0;
    cost += 1 + (bytesCost > 0 && strings.insert(string).second ? bytesCost : 0);
  };
  count(save.root());
  walk(save.root(), [&](Node &node) {
    forEachEdge(node, count);
    if (auto *inner = dyn_cast<Archive>(&node))
      nested.push_back(inner);
  });
  TRY(budget.spend(cost, "the values that its saves share"));
  for (Archive *inner : nested)
    TRY(verifySave(*inner, depth + 1, budget));
  return Error::success();
}

Error verifyNode(Node &node) {
  if (isa<Tuple, Archive, Storage, Tensor, Variable, PersistentId>(node) && !node.isEmpty())
    return fail("{0} cannot be changed after it is made", describe(&node));
  if (auto *sequence = dyn_cast<Sequence>(&node); sequence && !isa<Set>(sequence->result()))
    if (node.has(Fill::Add))
      return fail("{0} is not a set", describe(sequence->result()));
  if (auto *storage = dyn_cast<Storage>(&node))
    return verifyStorage(*storage);
  if (auto *tensor = dyn_cast<Tensor>(&node))
    return verifyTensor(*tensor);
  if (auto *variable = dyn_cast<Variable>(&node); variable && !isTensorLike(variable->data()))
    return fail("a parameter holds {0}, not a tensor", describe(variable->data()));
  return Error::success();
}

/// Describing a fault can change the graph, so this leaves to the caller the nodes that may have
/// one.
bool areAllSound(ArrayRef<Node *> nodes) {
  return !llvm::errorToBool(runInStretches(nodes.size(), [&](size_t begin, size_t end) -> Error {
    for (Node *node : nodes.slice(begin, end - begin)) {
      prefetchAfter(node);
      if (isa<Object, Dict, List, Set>(node))
        continue;
      if (!node->isEmpty() || (isa<Variable>(node) && !isTensorLike(cast<Variable>(node)->data())))
        return fail("a node is in doubt");
      if (isa<Storage, Tensor>(node))
        TRY(verifyNode(*node));
    }
    return Error::success();
  }));
}

} // namespace

Error verify(Graph &graph) {
  // If even the nodes that nothing leads to are sound, no walk is needed to tell them apart.
  if (graph.archives().size() == 1 && areAllSound(graph.nodes()))
    return Error::success();
  llvm::SmallPtrSet<Node *, 1> outermost(llvm::from_range, graph.saves);
  Budget budget = graph.budget;
  auto check = [&](Node &node) -> Error {
    if (isa<Archive>(node) && (graph.saves.size() > 1 || !outermost.contains(&node)))
      TRY(verifySave(cast<Archive>(node), !outermost.contains(&node), budget));
    Error error = verifyNode(node);
    std::string path = error ? Paths(graph, &node).to(&node).value_or("") : "";
    return path.empty() ? std::move(error) : within("at " + path, std::move(error));
  };
  Error first = Error::success();
  walk(graph, [&](Node &node) {
    if (!first)
      first = check(node);
  });
  return first;
}

} // namespace ckpt
