#include "Infer/Elements.h"

#include "Data/Element.h"
#include "Data/Evaluate.h"
#include "Data/Operation.h"

#include <cmath>
#include <cstring>

namespace ckpt::infer {
namespace {

constexpr uint64_t smallBytes = 16 << 10, mostRecent = 256;

double asDouble(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

/// Plain 32-bit arithmetic, which the compiler does in vectors.
template <typename Word>
void mixInto(StringRef bytes, uint64_t &sum, uint32_t &least, uint32_t &most) {
  uint32_t low = 0, high = 0, all = least, any = most;
  for (size_t at = 0; at < bytes.size() / sizeof(Word); ++at) {
    Word word;
    std::memcpy(&word, bytes.data() + at * sizeof(Word), sizeof(Word));
    auto value = static_cast<uint32_t>(word ^ (static_cast<uint64_t>(word) >> 32) * 0x9e3779b1);
    uint32_t mixed = (value + 1) * 0x85ebca6b;
    mixed ^= mixed >> 15;
    low += mixed;
    high += mixed ^ (mixed << 7) ^ (mixed >> 9);
    all &= value;
    any |= value;
  }
  sum = addFingerprints(sum, static_cast<uint64_t>(high) << 32 | low);
  least = all;
  most = any;
}

} // namespace

const DType &coarsestOf(const Weights &olds, const Weights &news) {
  const DType *coarsest = DType::named("float64");
  constexpr double third = 1.0 / 3;
  llvm::DenseSet<const DType *> seen;
  for (const Weight &each : llvm::concat<const Weight>(olds, news))
    if (each.dtype->isFloat() && each.dtype->size > 1 && seen.insert(each.dtype).second &&
        std::abs(roundedTo(*each.dtype, third) - third) >
            std::abs(roundedTo(*coarsest, third) - third))
      coarsest = each.dtype;
  return *coarsest;
}

double roundedTo(const DType &dtype, double value) {
  std::array<char, sizeof(double)> bytes{};
  storeElement(dtype, bytes.data(), Number(value));
  return asDouble(loadElement(dtype, bytes.data()));
}

Error Elements::takeFingerprint(Weight &weight) const {
  const DType &own = *weight.dtype, &seen = own.isFloat() && own.size > 1 ? coarsest : own;
  uint32_t all = UINT32_MAX, any = 0;
  std::string converted;
  TRY(anyTile(*weight.tensor->elements(graph), graph.reads, [&](StringRef tile) {
    if (&seen != &own) {
      converted.resize(tile.size() / own.size * seen.size);
      convertElements(own, tile.data(), seen, converted.data(), tile.size() / own.size);
      tile = converted;
    }
    (seen.size == 1   ? mixInto<uint8_t>
     : seen.size == 2 ? mixInto<uint16_t>
     : seen.size == 4 ? mixInto<uint32_t>
                      : mixInto<uint64_t>)(tile, weight.fingerprint, all, any);
    return false;
  }));
  weight.isUniform = all == any || countOf(weight.shape) == 0;
  return Error::success();
}

double Elements::exact(const Weight &weight, int64_t position) {
  if (!weight.members.empty()) {
    int64_t each = countOf(weight.members[0]->shape);
    return exact(*weight.members[position / each], position % each);
  }
  const Tensor &tensor = *weight.tensor;
  const DType &dtype = *tensor.dtype;
  auto read = [&](const Tensor &part) {
    return llvm::expectedToOptional(readData(*part.elements(graph), graph.reads)).value_or("");
  };
  if (!dtype.isReal())
    return NAN;
  if (tensor.elementCount() * dtype.size <= smallBytes) {
    if (recent.size() > mostRecent)
      recent.clear();
    auto [known, isNew] = recent.try_emplace(&tensor);
    if (isNew)
      known->second = read(tensor);
    return known->second.empty()
               ? NAN
               : asDouble(loadElement(dtype, &known->second[position * dtype.size]));
  }
  int64_t offset = tensor.offset;
  for (auto [extent, stride] : llvm::reverse(llvm::zip(tensor.shape, tensor.strides))) {
    offset += position % extent * stride;
    position /= extent;
  }
  std::string bytes = read(*graph.tensor(tensor.storage(), dtype, offset, {}, {}));
  return bytes.empty() ? NAN : asDouble(loadElement(dtype, bytes.data()));
}

double Elements::rounded(const Weight &weight, int64_t position) {
  double value = exact(weight, position);
  return weight.dtype->isFloat() ? roundedTo(coarsest, value) : value;
}

} // namespace ckpt::infer
