#include "Torch/Lower.h"

#include "Container/PersistentIds.h"
#include "Support/Errors.h"
#include "Torch/Numbers.h"

namespace ckpt {
namespace {

using Encoding = Tensor::Encoding;

Global *classOn(Graph &graph, const Storage &storage, StringRef suffix) {
  return classOfDType(graph, *storage.dtype, suffix,
                      storage.device.starts_with("cuda") ? "torch.cuda" : "torch");
}

Value *hooksOrEmpty(Graph &graph, Value *hooks) { return hooks ? hooks : graph.orderedDict(); }

SmallVector<Value *, 8> argumentsOf(Graph &graph, Tensor &tensor) {
  Value *shape = graph.integers(tensor.shape.take_front(tensor.storedRank()));
  Value *strides = graph.integers(tensor.strides.take_front(tensor.storedRank()));
  Value *requiresGrad = graph.boolean(tensor.requiresGrad);
  if (tensor.encoding == Encoding::Meta)
    return {graph.global("torch", tensor.dtype->name), shape, strides, requiresGrad};
  SmallVector<Value *, 8> arguments{tensor.storage(), graph.integer(tensor.offset), shape, strides};
  if (tensor.predatesScalars())
    return arguments;
  if (tensor.quantizer())
    arguments.push_back(tensor.quantizer());
  arguments.append({requiresGrad, hooksOrEmpty(graph, tensor.hooks())});
  if (tensor.encoding == Encoding::V3)
    arguments.push_back(graph.global("torch", tensor.dtype->name));
  if (tensor.conjugate || tensor.negative) {
    auto *metadata = graph.node<Dict>();
    for (auto [name, set] : {std::pair{"conj", tensor.conjugate}, {"neg", tensor.negative}})
      if (set)
        metadata->setItem(graph.text(name), graph.boolean(true));
    arguments.push_back(metadata);
  }
  return arguments;
}

Expected<Value *> spellTensor(Graph &graph, Tensor &tensor) {
  if (tensor.encoding == Encoding::Record)
    return fail("only a tar file can hold a tensor as a record");
  if (tensor.encoding == Encoding::List)
    return graph.call(classOn(graph, *tensor.storage(), "Tensor"), TRY(toList(graph, tensor)));
  auto arguments = argumentsOf(graph, tensor);
  if (tensor.encoding == Encoding::State) {
    Object *call = graph.call(classOn(graph, *tensor.storage(), "Tensor"), {});
    call->setState(graph.tuple(arguments));
    return call;
  }
  Global *rebuilder = graph.global("torch._utils", rebuilderOf(tensor.encoding));
  if (!tensor.subclass())
    return graph.call(rebuilder, arguments);
  ArrayRef<Value *> parts = cast<Tuple>(tensor.subclass())->operands;
  return graph.call(parts[0], {rebuilder, parts[1], graph.tuple(arguments), parts[2]});
}

Value *spellVariable(Graph &graph, Variable &variable) {
  Value *data = variable.data(), *hooks = hooksOrEmpty(graph, variable.hooks());
  Value *requiresGrad = graph.boolean(variable.requiresGrad);
  Value *isVolatile = graph.boolean(variable.isVolatile);
  Global *type = variable.isParameter ? graph.global("torch.nn.parameter", "Parameter")
                                      : graph.global("torch.autograd.variable", "Variable");
  Object *call = nullptr;
  switch (variable.encoding) {
  case Variable::Encoding::Fields:
    call = graph.call(type, {}, Object::Form::New);
    call->setState(graph.tuple({data, variable.gradient() ? variable.gradient() : graph.none(),
                                hooks, requiresGrad, isVolatile}));
    return call;
  case Variable::Encoding::State:
    call = graph.call(type, data);
    call->setState(graph.tuple({requiresGrad, isVolatile, hooks}));
    return call;
  case Variable::Encoding::Call:
    return graph.call(type, {data, requiresGrad});
  case Variable::Encoding::Rebuild:
    if (variable.attributes())
      return graph.call(graph.global("torch._utils", "_rebuild_parameter_with_state"),
                        {data, requiresGrad, hooks, variable.attributes()});
    return graph.call(graph.global("torch._utils", "_rebuild_parameter"),
                      {data, requiresGrad, hooks});
  }
  llvm_unreachable("unknown encoding");
}

/// A plain pickle has no persistent ids, so each storage carries its own data.
Expected<Value *> spellStorage(Graph &graph, Storage &storage) {
  if (storage.encoding == Storage::Encoding::Nested)
    return graph.call(graph.global("torch.storage", "_load_from_bytes"),
                      graph.archive(Container::Stream, graph.clone(storage)));
  Tensor *whole = graph.tensor(&storage, *storage.dtype, 0, static_cast<int64_t>(storage.count), 1);
  return graph.call(classOn(graph, storage, "Storage"), TRY(toList(graph, *whole)));
}

} // namespace

Error lower(Graph &graph) {
  SideTable<Value *> replacements;
  for (auto [node, save] : collectRaised(graph)) {
    auto *tensor = dyn_cast<Tensor>(node);
    if (auto *storage = dyn_cast<Storage>(node)) {
      if (save->container == Container::Pickle)
        replacements[node] = TRY(spellStorage(graph, *storage));
    } else if (!tensor) {
      replacements[node] = spellVariable(graph, *cast<Variable>(node));
    } else if (tensor->encoding != Encoding::Record || save->container != Container::Tar) {
      replacements[node] = TRY(spellTensor(graph, *tensor));
    }
  }
  replaceAll(graph, replacements);
  return Error::success();
}

} // namespace ckpt
