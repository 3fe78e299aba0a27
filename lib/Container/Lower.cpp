#include "Container/Lower.h"

#include "Container/Numbers.h"
#include "Container/PersistentIds.h"
#include "IR/Paths.h"
#include "Support/Errors.h"

namespace ckpt {

using Encoding = Tensor::Encoding;

Expected<Node *> Lowering::operator()(Node &raised) {
  if (auto *tensor = dyn_cast<Tensor>(&raised))
    return spellTensor(*tensor);
  if (auto *variable = dyn_cast<Variable>(&raised))
    return spellVariable(*variable);
  if (container != Container::Pickle)
    return fail("{0} cannot be written in this container", describe(&raised));
  return spellStorage(cast<Storage>(raised));
}

Global *Lowering::classOn(const Storage &storage, StringRef suffix) {
  return classOfDType(graph, *storage.dtype, suffix,
                      storage.device.starts_with("cuda") ? "torch.cuda" : "torch");
}

SmallVector<Value *, 8> Lowering::argumentsOf(Tensor &tensor) {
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
  arguments.append({requiresGrad, hooksOrEmpty(tensor.hooks())});
  if (tensor.encoding == Encoding::V3)
    arguments.push_back(graph.global("torch", tensor.dtype->name));
  if (tensor.conjugate || tensor.negative) {
    auto *metadata = graph.node<Dict>();
    for (auto [name, set] : {std::pair{"conj", tensor.conjugate}, {"neg", tensor.negative}})
      if (set)
        metadata->setItem(graph.newText(name), graph.boolean(true));
    arguments.push_back(metadata);
  }
  return arguments;
}

Expected<Node *> Lowering::spellTensor(Tensor &tensor) {
  if (tensor.encoding == Encoding::Record)
    return fail("only a tar file can hold a tensor as a record");
  if (tensor.encoding == Encoding::List)
    return graph.call(classOn(*tensor.storage(), "Tensor"), TRY(toList(graph, tensor)));
  auto arguments = argumentsOf(tensor);
  if (tensor.encoding == Encoding::State) {
    Object *call = graph.call(classOn(*tensor.storage(), "Tensor"), {});
    call->setState(graph.tuple(arguments));
    return call;
  }
  Global *&rebuilder = rebuilders[static_cast<size_t>(tensor.encoding)];
  if (!rebuilder)
    rebuilder = graph.global("torch._utils", rebuilderOf(tensor.encoding));
  if (!tensor.subclass())
    return graph.call(rebuilder, arguments);
  ArrayRef<Value *> parts = cast<Tuple>(tensor.subclass())->operands;
  return graph.call(parts[0], {rebuilder, parts[1], graph.tuple(arguments), parts[2]});
}

Node *Lowering::spellVariable(Variable &variable) {
  Value *data = variable.data(), *hooks = hooksOrEmpty(variable.hooks());
  Value *requiresGrad = graph.boolean(variable.requiresGrad);
  Value *isVolatile = graph.boolean(variable.isVolatile);
  auto type = [&] {
    return variable.isParameter ? graph.global("torch.nn.parameter", "Parameter")
                                : graph.global("torch.autograd.variable", "Variable");
  };
  Object *call = nullptr;
  switch (variable.encoding) {
  case Variable::Encoding::Fields:
    call = graph.call(type(), {}, Object::Form::New);
    call->setState(graph.tuple({data, variable.gradient() ? variable.gradient() : graph.none(),
                                hooks, requiresGrad, isVolatile}));
    return call;
  case Variable::Encoding::State:
    call = graph.call(type(), data);
    call->setState(graph.tuple({requiresGrad, isVolatile, hooks}));
    return call;
  case Variable::Encoding::Call:
    return graph.call(type(), {data, requiresGrad});
  case Variable::Encoding::Rebuild:
    if (variable.attributes())
      return graph.call(graph.global("torch._utils", "_rebuild_parameter_with_state"),
                        {data, requiresGrad, hooks, variable.attributes()});
    if (!parameterRebuilder)
      parameterRebuilder = graph.global("torch._utils", "_rebuild_parameter");
    return graph.call(parameterRebuilder, {data, requiresGrad, hooks});
  }
  llvm_unreachable("unknown encoding");
}

/// A plain pickle has no persistent ids, so each storage carries its own data.
Expected<Node *> Lowering::spellStorage(Storage &storage) {
  if (storage.encoding == Storage::Encoding::Nested)
    return graph.call(graph.global("torch.storage", "_load_from_bytes"),
                      graph.archive(Container::Stream, graph.clone(storage)));
  Tensor *whole = graph.tensor(&storage, *storage.dtype, 0, static_cast<int64_t>(storage.count), 1);
  return graph.call(classOn(storage, "Storage"), TRY(toList(graph, *whole)));
}

} // namespace ckpt
