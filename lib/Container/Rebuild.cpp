#include "Container/Rebuild.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

using Encoding = Tensor::Encoding;
using Values = ArrayRef<Value *>;

const DType *dtypeOf(Value *value) {
  auto *global = dyn_cast<Global>(value);
  return global && global->module == "torch" ? DType::named(global->name) : nullptr;
}

Value *hooksOf(Value *value) {
  bool isEmpty = isOrderedDict(value) && cast<Object>(value)->arguments().empty() &&
                 cast<Object>(value)->isEmpty();
  return isEmpty ? nullptr : value;
}

/// Reads the arguments after the strides; false if they are not all understood.
bool readFlags(Tensor &tensor, Values rest) {
  auto take = [&] { return rest.empty() ? nullptr : rest.consume_front(); };
  if (tensor.encoding == Encoding::Quantized)
    tensor.quantizer() = take();
  if (rest.size() < 2 || !isa<Bool>(rest[0]))
    return false;
  tensor.requiresGrad = cast<Bool>(take())->value;
  tensor.hooks() = hooksOf(take());
  if (tensor.encoding == Encoding::V3 && (rest.empty() || !(tensor.dtype = dtypeOf(take()))))
    return false;
  Value *metadata = tensor.encoding == Encoding::Quantized ? nullptr : take();
  if (metadata && !isa<Dict, None>(metadata))
    return false;
  for (Table table = Table::of(metadata); Entry entry : table.entries()) {
    auto name = textOf(entry.key);
    // PyTorch sets each bit that is named, whatever its value.
    if ((name != "conj" && name != "neg") || !isa<Bool>(entry.value) ||
        !cast<Bool>(entry.value)->value)
      return false;
    (name == "conj" ? tensor.conjugate : tensor.negative) = true;
  }
  return rest.empty();
}

Tensor *meta(Graph &graph, Values arguments) {
  const DType *dtype = dtypeOf(arguments[0]);
  auto shape = integersOf(arguments[1]), strides = integersOf(arguments[2]);
  if (arguments.size() != 4 || !dtype || !shape || !strides || !isa<Bool>(arguments[3]))
    return nullptr;
  Tensor *tensor = graph.tensor(nullptr, *dtype, 0, *shape, *strides);
  tensor->requiresGrad = cast<Bool>(arguments[3])->value;
  return tensor;
}

} // namespace

std::optional<Encoding> encodingOf(Value *function) {
  auto *global = dyn_cast<Global>(function);
  if (global && global->module == "torch._utils")
    for (Encoding encoding :
         {Encoding::V2, Encoding::V1, Encoding::V3, Encoding::Quantized, Encoding::Meta})
      if (global->name == rebuilderOf(encoding))
        return encoding;
  return std::nullopt;
}

Expected<Tensor *> raiseTensor(Graph &graph, Encoding encoding, Values arguments, Value *source) {
  if (arguments.size() < 4)
    return fail("a tensor is rebuilt from {0} arguments, too few", arguments.size());
  if (encoding == Encoding::Meta)
    return meta(graph, arguments);
  auto *storage = dyn_cast<Storage>(source);
  if (!storage && isa<Object, PersistentId>(source))
    return nullptr;
  auto offset = intOf(arguments[1]);
  auto shape = integersOf(arguments[2]), strides = integersOf(arguments[3]);
  if (!storage)
    return fail("the storage of a tensor is {0}", describe(source));
  if (!offset || !shape || !strides)
    return fail("a tensor has a malformed offset, size or stride: {0}, {1}, {2}",
                describe(arguments[1]), describe(arguments[2]), describe(arguments[3]));
  Tensor *tensor = graph.tensor(storage, *storage->dtype, *offset, *shape, *strides);
  tensor->encoding = encoding;
  Values rest = arguments.drop_front(4);
  if (!tensor->predatesScalars())
    return readFlags(*tensor, rest) ? tensor : nullptr;
  tensor->adoptOldEncoding(encoding);
  return rest.empty() ? tensor : nullptr;
}

Variable *raiseVariable(Graph &graph, Variable::Encoding encoding, Value *data, Value *requiresGrad,
                        Value *isVolatile, Value *hooks) {
  if (!isa<Bool>(requiresGrad) || !isa<Bool>(isVolatile) || !isTensorLike(data))
    return nullptr;
  Variable *made = graph.parameter(data);
  made->encoding = encoding;
  made->requiresGrad = cast<Bool>(requiresGrad)->value;
  made->isVolatile = cast<Bool>(isVolatile)->value;
  made->hooks() = hooksOf(hooks);
  return made;
}

EarlyRaiser::Callee EarlyRaiser::kindOf(Global &callee) {
  Callee &kind = callees[&callee];
  if (kind == Callee::Unseen)
    kind = encodingOf(&callee) == Encoding::V1               ? Callee::TensorV1
           : encodingOf(&callee) == Encoding::V2             ? Callee::TensorV2
           : callee.is("torch._utils", "_rebuild_parameter") ? Callee::Parameter
           : callee.is("builtins", "set")                    ? Callee::Set
                                                             : Callee::Other;
  return kind;
}

Value *EarlyRaiser::operator()(Object &call) {
  Callee kind = kindOf(*call.global());
  Values given = call.arguments();
  size_t count = kind == Callee::TensorV1   ? 4
                 : kind == Callee::TensorV2 ? 6
                 : kind == Callee::Set      ? 1
                                            : 3;
  if (kind == Callee::Other || given.size() != count || call.form != Object::Form::Call)
    return nullptr;
  if (kind == Callee::Set) {
    if (!isa<List>(given[0]) || given[0]->isKept || !isBlank(given[0]))
      return nullptr;
    graph.recycle(*cast<List>(given[0]));
    return graph.set({});
  }
  auto isOwnTuple = [](Value *value) { return isa<Tuple>(value) && !value->isKept; };
  Value *hooks = kind == Callee::TensorV1 ? graph.none() : given.back(), *raised = nullptr;
  if (!isa<None>(hooks) && (hooks->isKept || hooksOf(hooks)))
    return nullptr;
  if (kind == Callee::Parameter && isa<Tensor>(given[0])) {
    raised = raiseVariable(graph, Variable::Encoding::Rebuild, given[0], given[1],
                           graph.boolean(false), hooks);
  } else if (kind != Callee::Parameter && isa<Storage>(given[0]) && isOwnTuple(given[2]) &&
             isOwnTuple(given[3])) {
    // What is wrong with it is said when it is met again.
    Encoding encoding = kind == Callee::TensorV1 ? Encoding::V1 : Encoding::V2;
    raised =
        llvm::expectedToOptional(raiseTensor(graph, encoding, given, given[0])).value_or(nullptr);
    for (Value *numbers : given.slice(2, raised ? 2 : 0))
      graph.recycle(*cast<Node>(numbers));
  }
  if (raised && !isa<None>(hooks))
    graph.recycle(*cast<Node>(hooks));
  return raised;
}

} // namespace ckpt
