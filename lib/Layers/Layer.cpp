#include "Layers/Layer.h"

#include "IR/Paths.h"
#include "IR/Walk.h"
#include "Layers/Definitions.h"
#include "Layers/Packed.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// Calls recurse through containers, and a container can hold itself.
constexpr unsigned deepest = 32;

Quantization quantizationOf(Global *type) {
  if (!type || !type->isTorchs)
    return Quantization::None;
  return type->module.contains(".quantized.dynamic.modules") ? Quantization::Dynamic
         : type->module.contains(".quantized.modules")       ? Quantization::Static
                                                             : Quantization::None;
}

StringRef kindOf(const Run &run, Global *type) {
  if (!type)
    return "";
  if (type->isUnder("torch.nn.modules") || type->module == "torch.nn.parallel.data_parallel" ||
      quantizationOf(type) != Quantization::None)
    return type->name;
  if (!run.assumed)
    return "";
  auto base = run.assumed->find(type->fullName());
  return base == run.assumed->end() ? "" : StringRef(base->second).rsplit('.').second;
}

const Definition *definitionToRun(Layer &layer) {
  const Definition *definition = definitionOf(layer.kind(), layer.quantization());
  Global *type = classOf(layer.view.object);
  if (!definition)
    layer.run.giveUp(type && type->isTorchs ? "the evaluator does not know " + type->name.str()
                                            : "a forward of your own is not run");
  return layer.run.problem.empty() ? definition : nullptr;
}

} // namespace

const Definition *definitionOf(StringRef kind, Quantization quantization) {
  using Index = llvm::StringMap<const Definition *>;
  auto index = [](std::initializer_list<ArrayRef<Definition>> families) {
    Index byClass;
    for (ArrayRef<Definition> family : families)
      for (const Definition &definition : family)
        for (StringRef pattern : llvm::split(definition.classes, ' '))
          for (char digit : {'1', '2', '3'}) {
            std::string name = pattern.str();
            llvm::replace(name, '#', digit);
            byClass[name] = &definition;
          }
    return byClass;
  };
  static const std::array<Index, 3> indexes{
      index({activations(), attention(), containers(), convolutions(), dense(), losses(), norms(),
             pools(), recurrent(), resampling()}),
      index({staticallyQuantized()}), index({dynamicallyQuantized()})};
  return indexes[static_cast<size_t>(quantization)].lookup(kind);
}

Array Probe::images(int64_t channels, size_t axes) const {
  Shape shape{axes ? 2 : 3, channels};
  shape.append(axes, extent);
  // Unequal sides show options whose axes were swapped. Chains need a square, of a usual size.
  if (axes > 1 && extent < 16)
    ++shape.back();
  return noise(shape);
}

Array Probe::labels(const Shape &shape, int64_t count, int64_t first) const {
  int64_t total = 1;
  for (int64_t each : shape)
    total *= each;
  return engine.call("arange", {total})("place")("add.Scalar", first)(
      "remainder.Scalar", std::max<int64_t>(count, 1))("reshape", shape);
}

Layer::Layer(Run &run, ModuleView view, Value *counterpart, unsigned depth)
    : Options(run, {view.attributes, view.parameters, view.buffers, view.children}), view(view),
      name(kindOf(run, classOf(view.object))), quantized(quantizationOf(classOf(view.object))),
      counterpart(counterpart), depth(depth) {}

size_t Layer::rank() const {
  StringRef digit = name.drop_until(llvm::isDigit);
  return digit.empty() ? 2 : digit[0] - '0';
}

bool Layer::predates(Since landmark) const {
  if (run.release)
    return run.before(landmark);
  return !view.attributes.get(landmark < Since(1, 0)   ? "_forward_pre_hooks"
                              : landmark < Since(1, 6) ? "_state_dict_hooks"
                              : landmark < Since(1, 8) ? "_non_persistent_buffers_set"
                              : landmark < Since(2, 0) ? "_is_full_backward_hook"
                                                       : "_state_dict_pre_hooks");
}

Value *Layer::counterpartsMember(StringRef member) const {
  auto other = asLayer(run.loader.graph, counterpart);
  return other ? Layer(run, *other).find(member) : nullptr;
}

Array Layer::load(Value *value, Value *counterpart) {
  Tensor *stored = tensorOf(value), *narrow = tensorOf(counterpart);
  if (stored && stored->quantizer())
    return dequantize(run, *stored);
  if (!stored || !stored->storage() || !stored->dtype->isReal() || stored->subclass()) {
    run.giveUp("a weight is " + describe(value) + ", and not a plain tensor of real numbers");
    return run.loader.engine.zeros({1});
  }
  Array &copy = run.loaded[stored];
  if (copy)
    return copy;
  copy = run.loader.numbers(*stored, 0, stored->elementCount())("reshape", Shape(stored->shape));
  if (narrow && narrow->dtype != stored->dtype && narrow->dtype->isFloat())
    copy = copy("to.dtype", *narrow->dtype)("to.dtype", wideType());
  auto *variable = dyn_cast<Variable>(value);
  if (run.wantsGradients && variable && variable->isParameter && variable->requiresGrad) {
    copy = copy("detach")("requires_grad_");
    run.parameters.emplace_back(stored, copy);
  }
  return copy;
}

Array Layer::tensor(StringRef member, Since since) {
  if (Array result = computed.lookup(member))
    return result;
  return has(member, since) ? load(find(member), counterpartsMember(member)) : Array();
}

Array Layer::weight(StringRef member) {
  if (Array found = tensor(member))
    return found;
  reject(find(member), member);
  return run.loader.engine.zeros({1});
}

void Layer::update(StringRef member, const Array &contents) {
  run.loaded[tensorOf(find(member))] = contents("detach");
}

Layer Layer::descend(StringRef member, Value *found, Value *counterpart) const {
  auto inner = asLayer(run.loader.graph, found ? resultOf(found) : nullptr);
  if (!inner)
    reject(found, member);
  else if (depth >= deepest)
    run.giveUp("its layers nest too deeply");
  return run.problem.empty() ? Layer(run, *inner, counterpart, depth + 1) : *this;
}

Layer Layer::child(StringRef member) const {
  return descend(member, find(member), counterpartsMember(member));
}

std::vector<Layer> Layer::children() const {
  std::vector<Layer> all;
  SmallVector<Value *> counterparts;
  if (auto other = ModuleView::of(counterpart))
    for (Entry entry : other->children.entries())
      counterparts.push_back(entry.value);
  for (Entry entry : view.children.entries())
    if (Layer inner =
            descend(textOf(entry.key).value_or(""), entry.value,
                    all.size() < counterparts.size() ? counterparts[all.size()] : nullptr);
        run.problem.empty())
      all.push_back(inner);
  return all;
}

uint64_t Layer::weightCount() const {
  uint64_t count = 0;
  walk(view.object, [&](Node &node) {
    if (auto *found = dyn_cast<Tensor>(&node); found && found->storage())
      count += std::min(found->elementCount(), found->storage()->bytes() / found->dtype->size);
  });
  return count;
}

Arrays Layer::inputsFor(const Probe &probe) {
  const Definition *definition = definitionToRun(*this);
  Arrays inputs = definition ? definition->inputs(*this, probe) : Arrays();
  return run.problem.empty() ? inputs : Arrays();
}

Arrays Layer::call(const Arrays &inputs) {
  const Definition *definition = definitionToRun(*this);
  if (definition && inputs.size() < definition->arity)
    run.fail(name + " takes more inputs than it is given");
  if (run.problem.empty())
    applyHooks(*this);
  return run.problem.empty() ? definition->forward(*this, inputs) : inputs;
}

bool onlyHolds(const Layer &layer) {
  return llvm::is_contained({"Module", "Container", "ModuleList", "ModuleDict", "ParameterList",
                             "ParameterDict", "LinearPackedParams", "EmbeddingPackedParams",
                             "PackedParameter"},
                            layer.kind());
}

} // namespace ckpt
