#include "Layers/Packed.h"

#include "IR/Paths.h"

namespace ckpt {
namespace {

constexpr std::array convolutionFields{
    "in_channels", "out_channels", "kernel_size",    "stride",     "padding",
    "dilation",    "transposed",   "output_padding", "groups",     "padding_mode",
    "weight",      "bias",         "scale",          "zero_point", "training"};

bool isQuantizedConvolution(Value *value) {
  Global *type = classOf(value);
  return type && type->isTorchs && type->module.contains(".quantized.") &&
         type->name.contains("Conv") &&
         stateOf(*cast<Object>(value)).size() == convolutionFields.size();
}

/// One number, or a tensor or list of them.
Array numbersIn(Run &run, Value *value) {
  if (Tensor *stored = tensorOf(value); stored && stored->storage() && stored->dtype->isReal())
    return run.loader.numbers(*stored, 0, stored->elementCount());
  Arrays each;
  for (Value *element : elementsOf(value).value_or(SmallVector{value}))
    each.push_back(run.loader.engine.zeros({1}) + Options(run, {}).numberOf(element, "scale"));
  return each.empty() ? run.loader.engine.zeros({0}) : concatenate(each, 0);
}

} // namespace

bool isLayer(Value *value) { return ModuleView::of(value) || isQuantizedConvolution(value); }

std::optional<ModuleView> asLayer(Graph &graph, Value *value) {
  if (!isQuantizedConvolution(value))
    return ModuleView::of(value);
  auto *object = cast<Object>(value);
  Table fields = Table::of(graph.node<Dict>());
  for (auto [name, field] : llvm::zip(convolutionFields, stateOf(*object)))
    fields.add(graph.text(name), field);
  return ModuleView{.object = object, .attributes = fields};
}

SmallVector<Value *> unpack(Run &run, Value *packed, size_t count) {
  auto *object = dyn_cast_if_present<Object>(packed);
  ArrayRef<Value *> state = object ? stateOf(*object) : ArrayRef<Value *>();
  auto parts = elementsOf(state.empty() ? nullptr : state[0]);
  if (parts && parts->size() >= count)
    return *parts;
  run.giveUp("its weights are packed in a form that the evaluator does not know");
  return SmallVector<Value *>(count, run.loader.graph.none());
}

PackedLinear unpackLinear(Layer &layer, Value *packed) {
  SmallVector<Value *> parts;
  // Before 1.12, a LinearPackedParams pickles as a tuple that starts with the weight and the bias.
  if (auto module = ModuleView::of(packed))
    parts = unpack(layer.run, module->attributes.get("_packed_params"), 2);
  else if (classOf(packed) && classOf(packed)->name == "LinearPackedParams" &&
           stateOf(*cast<Object>(packed)).size() >= 2)
    llvm::append_range(parts, stateOf(*cast<Object>(packed)));
  else
    parts = unpack(layer.run, packed, 2);
  Tensor *weight = tensorOf(parts[0]);
  return {layer.load(parts[0], nullptr),
          isa<None>(parts[1]) ? Array() : layer.load(parts[1], nullptr),
          weight && weight->quantizer()};
}

Array dequantize(Run &run, const Tensor &tensor) {
  // The scheme, the scales, the zero points, and their axis if there are several.
  auto quantizer = elementsOf(tensor.quantizer()).value_or(SmallVector<Value *>());
  auto axis = quantizer.size() == 4 ? intOf(quantizer[3]) : std::nullopt;
  if (!tensor.storage() || tensor.dtype->category != DType::Category::Quantized ||
      tensor.dtype->packed > 1 ||
      (axis ? *axis < 0 || *axis >= std::ssize(tensor.shape) : quantizer.size() != 3)) {
    run.giveUp("the evaluator cannot read a weight of " + typeName(tensor.shape, *tensor.dtype));
    return run.loader.engine.zeros({1});
  }
  Shape along(tensor.shape.size(), 1);
  if (axis)
    along[*axis] = -1;
  Array levels = run.loader.numbers(tensor, 0, tensor.elementCount());
  return (levels("reshape", Shape(tensor.shape)) - numbersIn(run, quantizer[2])("reshape", along)) *
         numbersIn(run, quantizer[1])("reshape", along);
}

} // namespace ckpt
