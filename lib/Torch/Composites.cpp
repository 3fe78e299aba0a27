#include "Torch/Composites.h"

#include "IR/Losses.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Torch/BackEnds.h"

namespace ckpt {
namespace {

bool isUtility(Global *function, StringRef name) {
  return function && function->is("torch._utils", name);
}

void encodeSparse(Graph &graph, const CompositeView &view, const Release &target, Report &report) {
  std::optional<SparseView> sparse = SparseView::of(view);
  if (!sparse)
    return;
  const Profile &profile = *target.profile;
  Object &call = *view.call;
  Value *&function = view.function;
  StringRef layout = sparse->layout;
  auto *parts = dyn_cast<Tuple>(sparse->parts);
  auto *wanted = cast<Global>(function);
  if (layout == "torch.sparse_coo") {
    if (profile.container() == Container::Stream && graph.saves[0]->container != Container::Pickle)
      report.error(target.name() + " cannot load sparse tensors, not even its own", &call);
    if (parts && parts->operands.size() == 4 && !profile.hasFeature("sparse-coalesced")) {
      sparse->parts = graph.tuple(parts->operands.take_front(3));
      report.change("encode", "a sparse tensor no longer says whether it is coalesced", &call);
    }
  } else if (profile.hasFeature("sparse-compressed")) {
    wanted = graph.global("torch._utils", "_rebuild_sparse_tensor");
  } else if (layout == "torch.sparse_csr" &&
             profile.hasGlobal("torch._utils", "_rebuild_sparse_csr_tensor")) {
    wanted = graph.global("torch._utils", "_rebuild_sparse_csr_tensor");
  } else {
    report.error(target.name() + " cannot load tensors of the layout " + layout, &call);
  }
  if (std::exchange(function, wanted) != wanted)
    report.change("encode", "a sparse tensor is rebuilt by " + wanted->name, &call);
}

void encodeBackEnd(Graph &graph, Value *&function, const Profile &profile) {
  if (!isNumPyRebuilder(function) ||
      profile.hasGlobal("torch._utils", cast<Global>(function)->name))
    return;
  for (StringRef name : llvm::reverse(numpyRebuilders))
    if (profile.hasGlobal("torch._utils", name))
      function = graph.global("torch._utils", name);
}

Global *subclassRebuilder(Graph &graph, Value *current, Value *state, const Profile &profile) {
  auto *function = dyn_cast<Global>(current);
  if (function && profile.hasGlobal(function->module, function->name))
    return function;
  // The first version takes a plain dict of attributes, and nothing else.
  if (isa<Dict>(state))
    for (StringRef module : {"torch._tensor", "torch.tensor"})
      if (profile.hasGlobal(module, "_rebuild_from_type"))
        return graph.global(module, "_rebuild_from_type");
  return nullptr;
}

} // namespace

const DType *statedType(Object &call) {
  auto view = CompositeView::of(&call);
  bool statesIt =
      view && (isBackEndRebuilder(view->function) ||
               isUtility(dyn_cast<Global>(view->function), "_rebuild_wrapper_subclass"));
  auto *type =
      statesIt && view->arguments.size() > 1 ? dyn_cast<Global>(view->arguments[1]) : nullptr;
  return type ? DType::named(type->name) : nullptr;
}

bool packQuantizer(Graph &graph, Object &call, Report &report) {
  ArrayRef<Value *> given = call.arguments();
  if (!isUtility(call.global(), "_rebuild_qtensor") || given.size() != 8 || !isa<Float>(given[4]))
    return false;
  Value *quantizer = graph.tuple({graph.global("torch", "per_tensor_affine"), given[4], given[5]});
  call.operands = graph.keep<Value *>(
      {call.callee(), given[0], given[1], given[2], given[3], quantizer, given[6], given[7]});
  report.change("encode", "a quantized tensor names its scheme", &call);
  return true;
}

bool keepsSubclass(Graph &graph, Node &tensor, Value *&function, Value *type, Value *state,
                   const Release &target, Report &report) {
  // Until parameters kept their attributes too, loaders passed over those of a plain tensor.
  if (type == graph.global("torch", "Tensor") &&
      !target.profile->hasGlobal("torch._utils", "_rebuild_parameter_with_state")) {
    report.refuse(losses::tensorAttributes, target.name() + " cannot store a tensor's attributes",
                  &tensor);
    return false;
  }
  Global *rebuilder = subclassRebuilder(graph, function, state, *target.profile);
  if (rebuilder)
    function = rebuilder;
  else
    report.error(target.name() + " cannot load a tensor of the class " + describe(type), &tensor);
  return rebuilder != nullptr;
}

void encodeComposite(Graph &graph, Object &call, const Release &target, Report &report) {
  auto view = CompositeView::of(&call);
  if (!view)
    return;
  encodeSparse(graph, *view, target, report);
  encodeBackEnd(graph, view->function, *target.profile);
  if (view->type &&
      !keepsSubclass(graph, call, call.operands[0], view->type, view->attributes, target, report))
    call.operands = graph.call(view->function, view->arguments)->operands;
}

} // namespace ckpt
