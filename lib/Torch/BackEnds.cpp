#include "Torch/BackEnds.h"

#include "Data/Cast.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Torch/NumPy.h"

namespace ckpt {
namespace {

/// The arguments are the copy, the type, the device and `requires_grad`.
Expected<Tensor *> stored(Graph &graph, ArrayRef<Value *> arguments) {
  if (arguments.size() != 4 || !isa<Global>(arguments[1]) || !isa<Bool>(arguments[3]))
    return fail("its arguments are malformed");
  Value *elements = arguments[0];
  if (classOf(elements))
    elements = TRY(plainFromNumPy(graph, *cast<Object>(elements)));
  auto *copy = dyn_cast_if_present<Tensor>(elements);
  const DType *dtype = DType::named(cast<Global>(arguments[1])->name);
  if (!copy || !copy->storage() || !dtype ||
      (dtype != copy->dtype && !(dtype->isReal() && copy->dtype->isReal())))
    return fail("{0} does not hold elements of {1}", describe(arguments[0]),
                describe(arguments[1]));
  Tensor *tensor = graph.clone(*copy);
  // NumPy has no bfloat16, so those elements are saved as float32.
  if (dtype != copy->dtype) {
    const Data *data = graph.make<CastData>(copy->elements(graph), *dtype);
    tensor =
        graph.tensor(graph.storage(*dtype, copy->elementCount(), "cpu", data), *dtype, copy->shape);
  }
  tensor->requiresGrad = cast<Bool>(arguments[3])->value;
  return tensor;
}

} // namespace

bool isNumPyRebuilder(Value *function) {
  auto *global = dyn_cast<Global>(function);
  return global && global->module == "torch._utils" &&
         llvm::is_contained(numpyRebuilders, global->name);
}

bool isBackEndRebuilder(Value *function) {
  auto *global = dyn_cast<Global>(function);
  return isNumPyRebuilder(function) ||
         (global && global->is("torch._utils", "_rebuild_device_tensor_from_cpu_tensor"));
}

Error storeBackEndTensors(Graph &graph, Report &report) {
  if (llvm::none_of(graph.allGlobals(), isBackEndRebuilder))
    return Error::success();
  SideTable<Value *> replacements;
  for (Object *call : collect<Object>(graph)) {
    auto view = CompositeView::of(call);
    if (!view || !isBackEndRebuilder(view->function))
      continue;
    Tensor *tensor = TRY(within("a tensor of another back end", stored(graph, view->arguments)));
    if (view->type)
      tensor->subclass() = graph.tuple({call->callee(), view->type, view->attributes});
    report.change("map-location",
                  "a tensor on " + textOf(view->arguments[2]).value_or("another back end") +
                      " became an ordinary one",
                  call);
    replacements[call] = tensor;
  }
  replaceReachable(graph, replacements);
  return Error::success();
}

} // namespace ckpt
