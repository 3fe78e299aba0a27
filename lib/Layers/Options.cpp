#include "IR/Paths.h"
#include "Layers/Layer.h"

#include <cmath>

namespace ckpt {

Value *Options::find(StringRef name, Since since) const {
  run.consulted.insert(name);
  if (run.before(since))
    return nullptr;
  for (Table table : tables)
    if (Value *value = table.get(name))
      return resultOf(value);
  return nullptr;
}

bool Options::has(StringRef name, Since since) const {
  Value *value = find(name, since);
  return value && !isa<None>(value);
}

void Options::reject(Value *value, StringRef name) const {
  if (!value)
    run.fail("it has no " + name);
  else if (isa<Object>(value))
    run.giveUp("its " + name + " is an object of " + describe(value));
  else
    run.fail("its " + name + " is " + describe(value));
}

double Options::numberOf(Value *value, StringRef name) const {
  if (auto *real = dyn_cast_if_present<Float>(value))
    return real->value;
  if (auto *boolean = dyn_cast_if_present<Bool>(value))
    return boolean->value;
  if (auto integer = intOf(value))
    return static_cast<double>(*integer);
  Tensor *scalar = tensorOf(value);
  if (scalar && scalar->storage() && scalar->dtype->isReal() && scalar->elementCount() == 1)
    return run.loader.numbers(*scalar, 0, 1).item();
  reject(value, name);
  return 1;
}

double Options::real(StringRef name, std::optional<double> fallback, Since since) const {
  Value *value = find(name, since);
  return fallback && !has(name, since) ? *fallback : numberOf(value, name);
}

/// Bounded, so that the sizes that follow from it cannot overflow.
static int64_t toInteger(double number) {
  return std::isnan(number) ? 0 : static_cast<int64_t>(std::clamp(number, -0x1p31, 0x1p31));
}

int64_t Options::integer(StringRef name, std::optional<int64_t> fallback, Since since) const {
  return toInteger(real(name, fallback, since));
}

StringRef Options::text(StringRef name, std::optional<StringRef> fallback, Since since) const {
  Value *value = find(name, since);
  auto characters = value ? textOf(value) : fallback;
  if (!characters)
    reject(value, name);
  return characters.value_or("");
}

bool Options::flag(StringRef name, bool fallback, Since since) const {
  return find(name, since) ? real(name, 0) != 0 : fallback;
}

SmallVector<double, 4> Options::reals(StringRef name, size_t count,
                                      std::optional<double> hole) const {
  Value *value = find(name);
  if (Object *size = asCallOf(value, "torch", "Size"); size && size->arguments().size() == 1)
    value = size->arguments()[0];
  SmallVector<Value *> elements = elementsOf(value).value_or(SmallVector<Value *>{value});
  if (elements.size() == 1)
    elements.resize(std::max<size_t>(count, 1), elements[0]);
  SmallVector<double, 4> numbers;
  for (Value *element : elements)
    numbers.push_back(hole && (!element || isa<None>(element)) ? *hole : numberOf(element, name));
  if (count > 0 && numbers.size() != count) {
    reject(value, name);
    numbers.resize(count, 1);
  }
  return numbers;
}

Shape Options::integers(StringRef name, size_t count, std::optional<int64_t> fallback) const {
  return Shape(llvm::map_range(reals(name, count, fallback), toInteger));
}

bool hasNoBearing(StringRef option) {
  return llvm::is_contained({"inplace", "sparse", "foreach", "fused", "capturable",
                             "differentiable", "defaults", "nonlinearity", "dropout_state"},
                            option);
}

} // namespace ckpt
