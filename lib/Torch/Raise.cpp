#include "Torch/Raise.h"

#include "Container/Container.h"
#include "Container/Numbers.h"
#include "Container/PersistentIds.h"
#include "Container/Rebuild.h"
#include "IR/Paths.h"
#include "IR/Prefetch.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Torch/Bytes.h"
#include "Torch/Expansion.h"

namespace ckpt {
namespace {

using Encoding = Tensor::Encoding;
using Values = ArrayRef<Value *>;

StringRef deviceOfClass(Object &call) {
  return call.global()->module == "torch.cuda" ? "cuda:0" : "cpu";
}

/// Whether a `copyreg._reconstructor` call makes an object that rules have to see. Others are left
/// alone: unlike NEWOBJ, that function passes over the class's own `__new__`.
bool isPyTorchs(Object &call) {
  auto *type = dyn_cast<Global>(call.arguments()[0]);
  return (type && type->isTorchs) || ModuleView::of(&call) || OptimizerView::of(&call);
}

class Raiser {
public:
  explicit Raiser(Graph &graph) : graph(graph) {}

  /// Raises the nodes from `first` on. Each stage finds its operands raised by the one before.
  Error run(size_t first, unsigned depth) {
    // Until the charges below are paid, any failure is at a limit.
    isBeyondLimit = true;
    if (depth > limits::archiveDepth)
      return fail("checkpoints are nested more than {0} deep", limits::archiveDepth);
    std::vector<Object *> calls;
    for (Node *node : graph.nodes().drop_front(first)) {
      prefetchNeighbours(*node);
      Global *callee = classOf(node);
      if (callee && (callee->isTorchs || node->operands.size() > 1 ||
                     (!node->isEmpty() && !stateOf(*cast<Object>(node)).empty())))
        calls.push_back(cast<Object>(node));
      else if (isa<Sequence>(node) && !node->isEmpty())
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
    isBeyondLimit = false;
    for (Object *call : stages[Storages])
      replace(call, TRY(storage(*call, depth)));
    for (Object *call : stages[Tensors])
      replace(call, TRY(tensor(*call)));
    for (Object *call : stages[Variables])
      replace(call, variable(*call));
    return Error::success();
  }

  Error openEmbedded(Value *root, unsigned depth, Report &report) {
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
      if (!save && (isBeyondLimit || llvm::errorToBool(graph.budget.spend(0, ""))))
        return save.takeError();
      if (!save) {
        report.warning("these bytes start like a checkpoint, but are left as they are: " +
                           llvm::toString(save.takeError()),
                       bytes);
        continue;
      }
      replace(bytes, *save);
      TRY(openEmbedded(*save, depth + 1, report));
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
    if (!callee.isTorchs)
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
    } else if (arguments.size() == 1 && callee.is("builtins", "set") && call.isEmpty()) {
      if (auto elements = settledElements(arguments[0]))
        replace(&call, graph.set(*elements));
    }
  }

  /// Nothing for a list that grew after it was first used: a call may have seen only part of it.
  std::optional<SmallVector<Value *>> settledElements(Value *value) {
    auto *list = dyn_cast<List>(value);
    if (list && (changedLate[list] || list->isUsedUnfinished()))
      return std::nullopt;
    return elementsOf(value);
  }

  /// Python 2 passes the items to the constructor.
  void normalizeOrderedDict(Object &call) {
    auto pairs = settledElements(call.arguments()[0]);
    if (!pairs)
      return;
    auto *filled = graph.node<Dict>();
    for (Value *pair : *pairs) {
      auto parts = settledElements(pair);
      if (!parts || parts->size() != 2)
        return;
      filled->setItem((*parts)[0], (*parts)[1]);
    }
    filled->appendRowOf(call);
    call.fillLike(*filled);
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
    if (call.arguments().size() != 1 || !call.isEmpty())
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
      if (arguments.size() != 1 || !isa<List>(arguments[0]) || !call.isEmpty())
        return nullptr;
      Tensor *tensor = TRY(fromList(graph, arguments[0], *dtype, deviceOfClass(call)));
      tensor->encoding = Encoding::List;
      return tensor;
    }
    if (!call.isEmpty())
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
    return raiseTensor(graph, encoding, arguments,
                       arguments.empty() ? nullptr : resolved(arguments[0]));
  }

  Variable *variable(Variable::Encoding encoding, Value *data, Value *requiresGrad,
                     Value *isVolatile, Value *hooks) {
    return raiseVariable(graph, encoding, resolved(data), requiresGrad, isVolatile, hooks);
  }

  Variable *variable(Object &call) {
    using enum Variable::Encoding;
    Global &callee = *call.global();
    Values given = call.arguments(), state = stateOf(call);
    bool plain = call.isEmpty();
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

  Graph &graph;
  bool isBeyondLimit = false;
  SideTable<Value *> replacements;
  SideTable<bool> changedLate;
  SideTable<std::optional<Stage>> stageByCallee;
};

} // namespace

Error raise(Graph &graph) {
  Raiser raiser(graph);
  TRY(raiser.run(0, 0));
  raiser.finish();
  return Error::success();
}

Error raiseEmbeddedSaves(Graph &graph, Report &report) {
  Locator locator(graph, report);
  Raiser raiser(graph);
  for (Archive *save : graph.saves)
    TRY(raiser.openEmbedded(save, 0, report));
  raiser.finish();
  return Error::success();
}

bool isUnraisedTensor(Value *value) {
  Global *callee = classOf(value);
  return callee && callee->isTorchs &&
         (encodingOf(callee) || dtypeOfClass(callee, "Tensor") ||
          callee->name.starts_with("_rebuild_parameter"));
}

} // namespace ckpt
