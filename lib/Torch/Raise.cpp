#include "Torch/Raise.h"

#include "Container/Container.h"
#include "Container/PersistentIds.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Torch/Bytes.h"
#include "Torch/Expansion.h"
#include "Torch/Numbers.h"

namespace ckpt {
namespace {

using Encoding = Tensor::Encoding;
using Values = ArrayRef<Value *>;

std::optional<Encoding> encodingOf(Value *function) {
  auto *global = dyn_cast<Global>(function);
  if (global && global->module == "torch._utils")
    for (Encoding encoding :
         {Encoding::V2, Encoding::V1, Encoding::V3, Encoding::Quantized, Encoding::Meta})
      if (global->name == rebuilderOf(encoding))
        return encoding;
  return std::nullopt;
}

const DType *dtypeOf(Value *value) {
  auto *global = dyn_cast<Global>(value);
  return global && global->module == "torch" ? DType::named(global->name) : nullptr;
}

StringRef deviceOfClass(Object &call) {
  return call.global()->module == "torch.cuda" ? "cuda:0" : "cpu";
}

Value *hooksOf(Value *value) {
  Object *hooks = asCallOf(value, "collections", "OrderedDict");
  return hooks && hooks->arguments().empty() && hooks->mutations.empty() ? nullptr : value;
}

/// Whether a `copyreg._reconstructor` call makes an object that rules have to see. Others are left
/// alone: unlike NEWOBJ, that function passes over the class's own `__new__`.
bool isPyTorchs(Object &call) {
  auto *type = dyn_cast<Global>(call.arguments()[0]);
  return (type && type->isUnder("torch")) || ModuleView::of(&call) || OptimizerView::of(&call);
}

class Raiser {
public:
  Raiser(Graph &graph, Report &report) : graph(graph), report(report) {}

  /// Raises the nodes from `first` on. Each stage finds its operands raised by the one before.
  Error run(size_t first, unsigned depth) {
    if (depth > limits::archiveDepth)
      return fail("checkpoints are nested more than {0} deep", limits::archiveDepth);
    std::vector<Object *> calls;
    for (Node *node : graph.nodes().drop_front(first)) {
      Global *callee = classOf(node);
      if (callee && (callee->isUnder("torch") || node->operands.size() > 1 ||
                     !stateOf(*cast<Object>(node)).empty()))
        calls.push_back(cast<Object>(node));
      else if (isa<Sequence>(node) && !node->mutations.empty())
        changedLate[resultOf(node)] = true;
    }
    TRY(chargeArguments(graph, calls));
    std::array<std::vector<Object *>, 3> stages;
    for (Object *call : calls) {
      normalize(*call);
      if (Stage stage = call->global() ? stageOf(*call->global()) : Never; stage != Never)
        stages[stage].push_back(call);
    }
    TRY(chargeTables(graph, first));
    for (Object *call : stages[Storages])
      replace(call, TRY(storage(*call, depth)));
    for (Object *call : stages[Tensors])
      replace(call, TRY(tensor(*call)));
    for (Object *call : stages[Variables])
      replace(call, variable(*call));
    return Error::success();
  }

  Error openEmbedded(Value *root, unsigned depth) {
    if (!mayHoldBytes(graph))
      return Error::success();
    std::vector<Value *> candidates;
    SideTable<bool> isArrayData;
    walk(root, [&](Node &node) {
      // An array's shape fixes the length of its bytes, which lie in its state or a bytearray.
      if (Global *callee = classOf(&node); callee && callee->isUnder("numpy"))
        forEachEdge(node, [&](Value *edge) {
          isArrayData[edge] = true;
          if (isa<Tuple, Object>(edge))
            forEachEdge(*cast<Node>(edge), [&](Value *inner) { isArrayData[inner] = true; });
        });
      // The text under `_codecs.encode` is not a value of its own.
      if (!isBytes(&node))
        forEachEdge(node, [&](Value *edge) {
          auto *string = dyn_cast<String>(edge);
          if (isBytes(edge) && (!string || string->value.size() > signatureBytes))
            candidates.push_back(edge);
        });
    });
    for (Value *bytes : candidates) {
      if (replacements.lookup(bytes) || isArrayData[bytes] ||
          !startsLikeCheckpoint(TRY(bytesOf(graph, bytes, signatureBytes))))
        continue;
      Expected<Archive *> save = open(bytes, depth);
      if (!save) {
        report.warning("these bytes start like a checkpoint, but are left as they are: " +
                           llvm::toString(save.takeError()),
                       bytes);
        continue;
      }
      replace(bytes, *save);
      TRY(openEmbedded(*save, depth + 1));
    }
    return Error::success();
  }

  void finish() { replaceReachable(graph, replacements); }

private:
  static constexpr uint64_t signatureBytes = 32;

  enum Stage : uint8_t { Storages, Tensors, Variables, Never };

  /// The stage that may raise calls of `callee`.
  Stage stageOf(Global &callee) {
    std::optional<Stage> &stage = stageByCallee[&callee];
    if (stage)
      return *stage;
    StringRef name = callee.name;
    stage = Never;
    if (!callee.isUnder("torch"))
      return Never;
    if (name == "_load_from_bytes" || dtypeOfClass(&callee, "Storage"))
      stage = Storages;
    else if (encodingOf(&callee) || name.starts_with("_rebuild_from_type") ||
             dtypeOfClass(&callee, "Tensor"))
      stage = Tensors;
    else if (name.starts_with("_rebuild_parameter") || name == "Parameter" || name == "Variable")
      stage = Variables;
    return *stage;
  }

  void replace(Value *old, Value *raised) {
    if (raised)
      replacements[old] = raised;
  }
  Value *resolved(Value *value) {
    Value *raised = replacements.lookup(value);
    return raised ? raised : value;
  }

  void normalize(Object &call) {
    Global &callee = *call.global();
    Values arguments = call.arguments();
    if (call.form != Object::Form::Call || arguments.empty())
      return;
    bool reconstructs = callee.is("copyreg", "_reconstructor") && arguments.size() == 3 &&
                        arguments[1] == graph.global("builtins", "object") &&
                        isa<None>(arguments[2]) && isPyTorchs(call);
    if (reconstructs || callee.is("copyreg", "__newobj__")) {
      call.operands = call.arguments().take_front(reconstructs ? 1 : arguments.size());
      call.form = Object::Form::New;
    } else if (arguments.size() == 1 && callee.is("collections", "OrderedDict")) {
      normalizeOrderedDict(call);
    } else if (arguments.size() == 1 && callee.is("builtins", "set") && call.mutations.empty()) {
      if (auto elements = settledElements(arguments[0]))
        replace(&call, graph.set(*elements));
    }
  }

  /// Nothing for a list that grew after it was first used: a call may have seen only part of it.
  std::optional<SmallVector<Value *>> settledElements(Value *value) {
    auto *list = dyn_cast<List>(value);
    if (list && (changedLate[list] ||
                 llvm::any_of(list->mutations, [](Mutation &step) { return step.barrier; })))
      return std::nullopt;
    return elementsOf(value);
  }

  /// Python 2 passes the items to the constructor.
  void normalizeOrderedDict(Object &call) {
    auto pairs = settledElements(call.arguments()[0]);
    if (!pairs)
      return;
    SmallVector<Mutation> items;
    for (Value *pair : *pairs) {
      auto parts = settledElements(pair);
      if (!parts || parts->size() != 2)
        return;
      items.push_back({.op = Mutation::Op::SetItem, .key = (*parts)[0], .value = (*parts)[1]});
    }
    call.mutations.insert(call.mutations.begin(), items.begin(), items.end());
    call.operands = call.operands.take_front();
  }

  Expected<Archive *> open(Value *bytes, unsigned depth) {
    size_t first = graph.nodes().size();
    auto saves = TRY(readSaves(graph, TRY(bytesOf(graph, bytes))));
    if (saves.size() != 1)
      return fail("it holds {0} saves", saves.size());
    TRY(run(first, depth + 1));
    return saves[0];
  }

  Expected<Value *> storage(Object &call, unsigned depth) {
    if (call.arguments().size() != 1 || !call.mutations.empty())
      return nullptr;
    Value *argument = call.arguments()[0];
    if (call.global()->is("torch.storage", "_load_from_bytes") && isBytes(argument)) {
      Archive *save =
          TRY(within("the checkpoint nested in _load_from_bytes", open(argument, depth)));
      if (isa<Storage>(save->root()))
        return save->root();
      call.arguments()[0] = save;
      return nullptr;
    }
    const DType *dtype = dtypeOfClass(call.callee(), "Storage");
    if (!dtype || !isa<List>(argument))
      return nullptr;
    Storage *storage = TRY(fromList(graph, argument, *dtype, deviceOfClass(call)))->storage();
    storage->encoding = Storage::Encoding::List;
    return storage;
  }

  Expected<Value *> tensor(Object &call) {
    Values arguments = call.arguments();
    if (const DType *dtype = dtypeOfClass(call.callee(), "Tensor")) {
      if (arguments.empty() && stateOf(call).size() == 4)
        return rebuilt(Encoding::State, stateOf(call));
      if (arguments.size() != 1 || !isa<List>(arguments[0]) || !call.mutations.empty())
        return nullptr;
      Tensor *tensor = TRY(fromList(graph, arguments[0], *dtype, deviceOfClass(call)));
      tensor->encoding = Encoding::List;
      return tensor;
    }
    if (!call.mutations.empty())
      return nullptr;
    if (auto encoding = encodingOf(call.callee()))
      return rebuilt(*encoding, arguments);
    if (!call.global()->name.starts_with("_rebuild_from_type") || arguments.size() != 4)
      return nullptr;
    auto encoding = encodingOf(arguments[0]);
    auto *inner = dyn_cast<Tuple>(arguments[2]);
    Tensor *tensor = encoding && inner ? TRY(rebuilt(*encoding, inner->operands)) : nullptr;
    if (tensor)
      tensor->subclass() = graph.tuple({call.callee(), arguments[1], arguments[3]});
    return tensor;
  }

  Expected<Tensor *> rebuilt(Encoding encoding, Values arguments) {
    if (arguments.size() < 4)
      return fail("a tensor is rebuilt from {0} arguments, too few", arguments.size());
    if (encoding == Encoding::Meta)
      return meta(arguments);
    Value *source = resolved(arguments[0]);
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

  /// Reads the arguments after the strides; false if they are not all understood.
  static bool readFlags(Tensor &tensor, Values rest) {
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
    for (Table table = Table::of(metadata); Mutation &entry : table.entries()) {
      auto name = textOf(entry.key);
      // PyTorch sets each bit that is named, whatever its value.
      if ((name != "conj" && name != "neg") || !isa<Bool>(entry.value) ||
          !cast<Bool>(entry.value)->value)
        return false;
      (name == "conj" ? tensor.conjugate : tensor.negative) = true;
    }
    return rest.empty();
  }

  Tensor *meta(Values arguments) {
    const DType *dtype = dtypeOf(arguments[0]);
    auto shape = integersOf(arguments[1]), strides = integersOf(arguments[2]);
    if (arguments.size() != 4 || !dtype || !shape || !strides || !isa<Bool>(arguments[3]))
      return nullptr;
    Tensor *tensor = graph.tensor(nullptr, *dtype, 0, *shape, *strides);
    tensor->requiresGrad = cast<Bool>(arguments[3])->value;
    return tensor;
  }

  Variable *variable(Object &call) {
    using enum Variable::Encoding;
    Global &callee = *call.global();
    Values given = call.arguments(), state = stateOf(call);
    bool plain = call.mutations.empty();
    Value *no = graph.boolean(false);
    if (callee.is("torch._utils", "_rebuild_parameter") && given.size() == 3 && plain)
      return variable(Rebuild, given[0], given[1], no, given[2]);
    Variable *made = nullptr;
    if (callee.is("torch._utils", "_rebuild_parameter_with_state") && given.size() == 4 && plain) {
      if ((made = variable(Rebuild, given[0], given[1], no, given[2])))
        made->attributes() = given[3];
      return made;
    }
    bool isParameter = callee.is("torch.nn.parameter", "Parameter");
    if (!isParameter && !callee.is("torch.autograd.variable", "Variable"))
      return nullptr;
    if (given.empty() && state.size() == 5) {
      if ((made = variable(Fields, state[0], state[3], state[4], state[2])) && !isa<None>(state[1]))
        made->gradient() = state[1];
    } else if (given.size() == 1 && state.size() == 3) {
      made = variable(State, given[0], state[0], state[1], state[2]);
    } else if (given.size() == 2 && plain && isParameter) {
      made = variable(Call, given[0], given[1], no, graph.none());
    }
    if (made)
      made->isParameter = isParameter;
    return made;
  }

  Variable *variable(Variable::Encoding encoding, Value *data, Value *requiresGrad,
                     Value *isVolatile, Value *hooks) {
    if (!isa<Bool>(requiresGrad) || !isa<Bool>(isVolatile) || !isTensorLike(resolved(data)))
      return nullptr;
    Variable *made = graph.parameter(data);
    made->encoding = encoding;
    made->requiresGrad = cast<Bool>(requiresGrad)->value;
    made->isVolatile = cast<Bool>(isVolatile)->value;
    made->hooks() = hooksOf(hooks);
    return made;
  }

  Graph &graph;
  Report &report;
  SideTable<Value *> replacements;
  SideTable<bool> changedLate;
  SideTable<std::optional<Stage>> stageByCallee;
};

} // namespace

Error raise(Graph &graph, Report &report) {
  Raiser raiser(graph, report);
  TRY(raiser.run(0, 0));
  raiser.finish();
  return Error::success();
}

Error raiseEmbeddedSaves(Graph &graph, Report &report) {
  Raiser raiser(graph, report);
  for (Archive *save : graph.saves)
    TRY(raiser.openEmbedded(save, 0));
  raiser.finish();
  return Error::success();
}

bool isUnraisedTensor(Value *value) {
  Global *callee = classOf(value);
  return callee && callee->isUnder("torch") &&
         (encodingOf(callee) || dtypeOfClass(callee, "Tensor") ||
          callee->name.starts_with("_rebuild_parameter"));
}

} // namespace ckpt
