#include "Torch/Lower.h"

#include "Container/PersistentIds.h"
#include "Support/Errors.h"
#include "Torch/Numbers.h"

namespace ckpt {
namespace {

using Encoding = Tensor::Encoding;

class Lowering {
public:
  explicit Lowering(Graph &graph) : graph(graph) {}

  Error run() {
    SideTable<Value *> replacements;
    for (auto [node, save] : collectRaised(graph)) {
      auto *tensor = dyn_cast<Tensor>(node);
      if (auto *storage = dyn_cast<Storage>(node)) {
        if (save->container == Container::Pickle)
          replacements[node] = TRY(spellStorage(*storage));
      } else if (!tensor) {
        replacements[node] = spellVariable(*cast<Variable>(node));
      } else if (tensor->encoding != Encoding::Record || save->container != Container::Tar) {
        replacements[node] = TRY(spellTensor(*tensor));
      }
    }
    replaceReachable(graph, replacements);
    return Error::success();
  }

private:
  static Value *pattern(Value *value) {
    value->isPattern = true;
    return value;
  }

  Value *integers(ArrayRef<int64_t> numbers) {
    Value *&tuple = tuples[StringRef(reinterpret_cast<const char *>(numbers.data()),
                                     numbers.size() * sizeof(int64_t))];
    return tuple ? tuple : tuple = pattern(graph.integers(numbers));
  }

  Global *classOn(const Storage &storage, StringRef suffix) {
    return classOfDType(graph, *storage.dtype, suffix,
                        storage.device.starts_with("cuda") ? "torch.cuda" : "torch");
  }

  Value *hooksOrEmpty(Value *hooks) {
    if (!hooks && !noHooks)
      noHooks = pattern(graph.orderedDict());
    return hooks ? hooks : noHooks;
  }

  SmallVector<Value *, 8> argumentsOf(Tensor &tensor) {
    Value *shape = integers(tensor.shape.take_front(tensor.storedRank()));
    Value *strides = integers(tensor.strides.take_front(tensor.storedRank()));
    Value *requiresGrad = graph.boolean(tensor.requiresGrad);
    if (tensor.encoding == Encoding::Meta)
      return {graph.global("torch", tensor.dtype->name), shape, strides, requiresGrad};
    SmallVector<Value *, 8> arguments{tensor.storage(), graph.integer(tensor.offset), shape,
                                      strides};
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
          metadata->setItem(graph.text(name), graph.boolean(true));
      arguments.push_back(metadata);
    }
    return arguments;
  }

  Expected<Value *> spellTensor(Tensor &tensor) {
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

  Value *spellVariable(Variable &variable) {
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
      return graph.call(graph.global("torch._utils", "_rebuild_parameter"),
                        {data, requiresGrad, hooks});
    }
    llvm_unreachable("unknown encoding");
  }

  /// A plain pickle has no persistent ids, so each storage carries its own data.
  Expected<Value *> spellStorage(Storage &storage) {
    if (storage.encoding == Storage::Encoding::Nested)
      return graph.call(graph.global("torch.storage", "_load_from_bytes"),
                        graph.archive(Container::Stream, graph.clone(storage)));
    Tensor *whole =
        graph.tensor(&storage, *storage.dtype, 0, static_cast<int64_t>(storage.count), 1);
    return graph.call(classOn(storage, "Storage"), TRY(toList(graph, *whole)));
  }

  Graph &graph;
  std::array<Global *, static_cast<size_t>(Encoding::Meta) + 1> rebuilders{};
  TextMap<Value *> tuples;
  Value *noHooks = nullptr;
};

} // namespace

Error lower(Graph &graph) { return Lowering(graph).run(); }

} // namespace ckpt
