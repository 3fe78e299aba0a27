#include "Torch/Encodings.h"

#include "Container/Extras.h"
#include "Container/Numbers.h"
#include "Data/Operation.h"
#include "IR/Losses.h"
#include "IR/Paths.h"
#include "IR/Prefetch.h"
#include "IR/Subjects.h"
#include "Support/Errors.h"
#include "Target/TensorLegality.h"
#include "Torch/Composites.h"
#include "Torch/Raise.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace ckpt {
namespace {

using Encoding = Tensor::Encoding;

class Encoder {
public:
  Encoder(Graph &graph, const Release &target, Report &report)
      : graph(graph), target(target), profile(*target.profile), report(report),
        emptyHooks(profile.hasFeature("ordered-hooks") ? nullptr : graph.none()),
        usualTensor(profile.tensorEncoding()), usualParameter(profile.parameterEncoding()),
        usualStorage(profile.hasGlobal("torch.storage", "_load_from_bytes")
                         ? Storage::Encoding::Nested
                         : Storage::Encoding::List) {}

  Error run() {
    std::shared_ptr<const Subjects> subjects = graph.subjectsAndTensors();
    for (Archive *save : subjects->saves)
      encodeSave(*save);
    bool hasCalls = false;
    for (const auto &[callee, instances] : subjects->byClass)
      for (Node *call : callee->isTorchs ? ArrayRef(instances.others) : ArrayRef<Node *>())
        if (isTensorLike(call) || isUnraisedTensor(call)) {
          encodeCall(*cast<Object>(call));
          hasCalls = true;
        }
    // A Variable comes before its data, whose `requires_grad` it settles.
    if (hasCalls || subjects->saves.size() > 1) {
      for (auto [node, save] : collectRaised(graph))
        TRY(encode(*node, *save));
    } else {
      for (Node *tensor : subjects->tensors)
        TRY(encode(*tensor, *graph.saves[0]));
      for (Storage *storage : subjects->storages)
        encodeStorage(*storage, *graph.saves[0]);
    }
    replaceReachable(graph, replacements);
    return Error::success();
  }

private:
  bool hasScalars() const { return usualTensor >= Encoding::V2; }

  void encodeCall(Object &call) {
    if (isUnraisedTensor(&call) && !packQuantizer(graph, call, report))
      report.warning("this tensor has a field that is not understood, so it is not checked", &call);
    else
      encodeComposite(graph, call, target, report);
  }

  Error encode(Node &raised, Archive &save) {
    prefetchNeighbours(raised);
    if (auto *tensor = dyn_cast<Tensor>(&raised))
      return encodeTensor(*tensor, save);
    if (auto *variable = dyn_cast<Variable>(&raised))
      encodeVariable(*variable, save);
    else
      encodeStorage(cast<Storage>(raised), save);
    return Error::success();
  }

  void encodeSave(Archive &save) {
    if (save.container == Container::Pickle)
      return;
    Container container = profile.container();
    // Only after a stream can a program go on reading the file.
    if ((graph.saves.size() > 1 && outermost.contains(&save)) ||
        (save.trailer && profile.reads(Container::Stream)))
      container = Container::Stream;
    if (!profile.reads(container))
      legality.reject("several saves from one file", nullptr);
    if (container != save.container)
      report.change("encode",
                    "container " + nameOf(save.container) + " became " + nameOf(container));
    save.container = container;
    save.zipVersion = 3;
    takeExtras(graph, save, container);
  }

  void encodeStorage(Storage &storage, Archive &save) {
    legality.checkDevice(storage);
    if (!ofTensor[&storage])
      legality.checkType(storage);
    storage.encoding = usualStorage;
    if (storage.base() && (hasScalars() || save.container == Container::Pickle)) {
      report.refuse(losses::sharedStorage,
                    target.name() +
                        " has no views of storages, and a copy would no longer share its elements",
                    &storage);
      Tensor *window =
          graph.tensor(&storage, *storage.dtype, 0, static_cast<int64_t>(storage.count), 1);
      storage.data = window->elements(graph);
      storage.operands[0] = nullptr;
      storage.offset = 0;
    }
  }

  Encoding encodingFor(const Tensor &tensor, Container container) const {
    if (tensor.encoding >= Encoding::V3)
      return tensor.encoding;
    return usualTensor == Encoding::Record && container != Container::Tar ? Encoding::List
                                                                          : usualTensor;
  }

  void setHooks(Value *&hooks, bool storable, Value *owner) {
    if (!storable && !Table::of(hooks).entries().empty())
      report.refuse(losses::tensorAttributes, target.name() + " cannot store a tensor's hooks",
                    owner);
    if (!hooks || isa<None>(hooks) || !storable)
      hooks = emptyHooks;
  }

  Error encodeTensor(Tensor &tensor, Archive &save) {
    if (tensor.storage())
      ofTensor[tensor.storage()] = true;
    Encoding encoding = encodingFor(tensor, save.container);
    if (legality.checkType(tensor))
      legality.checkRebuilder(tensor, encoding);
    legality.checkMarks(tensor);
    if (encoding != tensor.encoding)
      report.change("encode",
                    "tensor encoding " + nameOf(tensor.encoding) + " became " + nameOf(encoding),
                    &tensor);
    tensor.encoding = encoding;
    fitShape(tensor);
    if (tensor.subclass())
      encodeSubclass(tensor);
    if (tensor.quantizer() && !profile.hasFeature("per-channel-tensors"))
      TRY(listChannels(tensor));
    if (!tensor.predatesScalars()) {
      setHooks(tensor.hooks(), /*storable=*/true, &tensor);
      return Error::success();
    }
    if (encoding == Encoding::List && std::exchange(listed[tensor.storage()], true))
      report.refuse(losses::sharedStorage,
                    "in a plain pickle for " + target.name() + ", tensors cannot share a storage",
                    &tensor);
    Value *hooks = std::exchange(tensor.hooks(), nullptr);
    if (std::exchange(tensor.requiresGrad, false) && !isData[&tensor]) {
      Variable *variable = graph.parameter(graph.clone(tensor));
      variable->isParameter = false;
      variable->hooks() = hooks;
      variable->encoding = usualParameter;
      setHooks(variable->hooks(), /*storable=*/true, &tensor);
      report.change("encode", "a tensor that requires a gradient became a Variable", &tensor);
      replacements[&tensor] = variable;
    }
    return Error::success();
  }

  void fitShape(Tensor &tensor) {
    static constexpr int64_t zero = 0, one = 1;
    if (tensor.shape.empty() && !hasScalars()) {
      report.warning(target.name() +
                         " has no scalars: a tensor of shape () became one of shape (1,)",
                     &tensor);
      tensor.shape = tensor.strides = one;
    } else if (tensor.elementCount() == 0 && tensor.shape.size() > 1 &&
               !profile.hasFeature("empty-shapes")) {
      report.warning(target.name() + " has one shape for all empty tensors: this one lost its own",
                     &tensor);
      tensor.shape = zero;
      tensor.strides = one;
    } else if (tensor.elementCount() == 0 && tensor.shape.size() > 1 &&
               profile.container() == Container::Stream) {
      // 1.0 grows a storage to 1 + the sum of (size - 1) * stride, and then cannot fill it.
      SmallVector<int64_t> strides;
      for (int64_t extent : tensor.shape)
        strides.push_back(extent == 0);
      tensor.strides = graph.keep<int64_t>(strides);
      tensor.offset = 0;
    }
  }

  void encodeSubclass(Tensor &tensor) {
    MutableArrayRef<Value *> parts = cast<Tuple>(tensor.subclass())->operands;
    if (!keepsSubclass(graph, tensor, parts[0], parts[1], parts[2], target, report))
      tensor.subclass() = nullptr;
  }

  /// Early releases take a quantizer's scales and zero points as lists.
  Error listChannels(Tensor &tensor) {
    if (auto *quantizer = dyn_cast<Tuple>(tensor.quantizer()))
      for (Value *&part : quantizer->operands)
        if (auto *channels = dyn_cast<Tensor>(part))
          part = TRY(toList(graph, *channels));
    return Error::success();
  }

  void encodeVariable(Variable &variable, Archive &save) {
    Variable::Encoding encoding = usualParameter;
    isData[variable.data()] = true;
    if (encoding != Variable::Encoding::Fields && std::exchange(variable.gradient(), nullptr))
      report.refuse(losses::tensorAttributes, target.name() + " does not load a saved gradient",
                    &variable);
    if (variable.attributes() &&
        !profile.hasGlobal("torch._utils", "_rebuild_parameter_with_state")) {
      report.refuse(losses::tensorAttributes,
                    target.name() + " cannot store a parameter's attributes", &variable);
      variable.attributes() = nullptr;
    }
    setHooks(variable.hooks(), encoding != Variable::Encoding::Call, &variable);
    variable.isVolatile &= !hasScalars();
    if (Tensor *data = tensorOf(&variable); data && data->dtype->isReal() &&
                                            !data->dtype->isFloat() && hasScalars() &&
                                            std::exchange(variable.requiresGrad, false))
      report.warning(target.name() + " has no gradients for " + data->dtype->name +
                         ", so requires_grad became False",
                     &variable);
    if (auto *data = dyn_cast<Tensor>(variable.data());
        data && !variable.isParameter && hasScalars()) {
      Tensor *tensor = graph.clone(*data);
      tensor->encoding = encodingFor(*data, save.container);
      tensor->requiresGrad = variable.requiresGrad;
      tensor->hooks() = variable.hooks();
      report.change("encode", "a Variable became a tensor", &variable);
      replacements[&variable] = tensor;
    } else if (variable.isParameter || !hasScalars()) {
      if (encoding != variable.encoding)
        report.change("encode",
                      "parameter encoding " + nameOf(variable.encoding) + " became " +
                          nameOf(encoding),
                      &variable);
      variable.encoding = encoding;
    }
  }

  Graph &graph;
  llvm::SmallPtrSet<Archive *, 1> outermost{llvm::from_range, graph.saves};
  const Release &target;
  const Profile &profile;
  Report &report;
  Value *emptyHooks;
  Encoding usualTensor;
  Variable::Encoding usualParameter;
  Storage::Encoding usualStorage;
  TensorLegality legality{target, report, "load"};
  SideTable<Value *> replacements;
  SideTable<bool> isData, ofTensor, listed;
};

} // namespace

Error encodeFor(Graph &graph, const Release &target, Report &report) {
  return Encoder(graph, target, report).run();
}

NativeEncodings::NativeEncodings(Graph &graph) : firstNewId(graph.make<None>()->id) {
  if (graph.saves[0]->container == Container::Tar)
    tensor = Encoding::Record;
  for (Node *node : graph.nodes()) {
    if (auto *found = dyn_cast<Tensor>(node))
      tensor = std::min(tensor, found->encoding);
    else if (auto *variable = dyn_cast<Variable>(node))
      parameter = std::min(parameter, variable->encoding);
    else if (auto *held = dyn_cast<Storage>(node))
      storage = std::max(storage, held->encoding);
  }
}

void NativeEncodings::applyToNewTensors(Graph &graph, Report &report) const {
  for (auto [node, save] : collectRaised(graph)) {
    if (node->id < firstNewId)
      continue;
    if (auto *held = dyn_cast<Storage>(node))
      held->encoding = held->dtype->isReal() ? storage : held->encoding;
    else if (auto *variable = dyn_cast<Variable>(node))
      variable->encoding = parameter;
    auto *made = dyn_cast<Tensor>(node);
    if (!made || tensor == Encoding::V2)
      continue;
    if (made->encoding == Encoding::V2 && !made->shape.empty() && !made->requiresGrad) {
      made->encoding = tensor;
    } else if (!made->predatesScalars()) {
      made->hooks() = graph.none();
      report.note("the file's tensor encoding, " + nameOf(tensor) +
                      ", cannot hold this tensor, so it gets " + nameOf(made->encoding) +
                      ", which releases before 0.4 do not load",
                  made);
    }
  }
}

} // namespace ckpt
