#include "Data/Element.h"

#include "Data/BlockCasts.h"

#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace ckpt {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as host numbers");

using Specials = FloatFormat::Specials;

double decodeSmallFloat(const DType &type, uint64_t bits) {
  auto [mantissaBits, bias, specials] = type.layout;
  uint64_t signBit = uint64_t{1} << (type.size * 8 - 1), code = bits & (signBit - 1);
  uint64_t mantissa = code & llvm::maxUIntN(mantissaBits);
  int exponent = static_cast<int>(code >> mantissaBits);
  double magnitude = std::ldexp(static_cast<double>(mantissa + (exponent ? 1 << mantissaBits : 0)),
                                std::max(exponent, 1) - bias - mantissaBits);
  if (code > type.largestCode())
    magnitude = mantissa ? NAN : INFINITY;
  if (specials == Specials::ZeroNan && bits == signBit)
    return NAN;
  return bits & signBit ? -magnitude : magnitude;
}

uint64_t encodeSmallFloat(const DType &type, double value, bool &fits) {
  auto [mantissaBits, bias, specials] = type.layout;
  uint64_t signBit = uint64_t{1} << (type.size * 8 - 1), sign = std::signbit(value) ? signBit : 0;
  uint64_t nan = specials == Specials::ZeroNan ? signBit : sign | (signBit - 1);
  if (std::isnan(value))
    return nan;
  auto bits = std::bit_cast<uint64_t>(std::fabs(value));
  int exponent = static_cast<int>(bits >> 52) - 1023 + bias;
  uint64_t significand = (bits & llvm::maxUIntN(52)) | uint64_t{1} << 52;
  int dropped = std::min(52 - mantissaBits + std::max(1 - exponent, 0), 63);
  uint64_t rounded =
      (significand + llvm::maxUIntN(dropped - 1) + (significand >> dropped & 1)) >> dropped;
  // The leading one of a normal number, and any carry, add themselves to the exponent.
  uint64_t code = (static_cast<uint64_t>(std::max(exponent - 1, 0)) << mantissaBits) + rounded;
  if (code <= type.largestCode())
    return code == 0 && specials == Specials::ZeroNan ? 0 : sign | code;
  fits = specials == Specials::Ieee && std::isinf(value);
  // As in PyTorch 2.13, float8_e4m3fn saturates, and the other types without infinities do not.
  return specials == Specials::ZeroNan ? nan
                                       : sign | (type.largestCode() + (specials == Specials::Ieee));
}

/// A double from which a narrower float rounds as it would from the integer itself.
double roundToOdd(uint64_t magnitude) {
  uint64_t lost = llvm::maskTrailingOnes<uint64_t>(std::max(llvm::bit_width(magnitude) - 53, 0));
  return static_cast<double>(magnitude & lost ? (magnitude & ~lost) | (lost + 1) : magnitude);
}

uint64_t encodeFloat(const DType &type, Number number, bool &fits) {
  if (type.size == 8)
    return std::bit_cast<uint64_t>(
        std::visit([](auto n) { return static_cast<double>(n); }, number));
  double value = 0;
  if (auto *integer = std::get_if<int64_t>(&number))
    value = *integer < 0 ? -roundToOdd(-static_cast<uint64_t>(*integer)) : roundToOdd(*integer);
  else if (auto *natural = std::get_if<uint64_t>(&number))
    value = roundToOdd(*natural);
  else
    value = std::get<double>(number);
  if (type.size < 4)
    return encodeSmallFloat(type, value, fits);
  auto single = static_cast<float>(value);
  fits = std::isinf(single) == std::isinf(value);
  return std::bit_cast<uint32_t>(single);
}

uint64_t encodeInteger(const DType &type, Number number, bool &fits) {
  if (auto *real = std::get_if<double>(&number); real && !(std::fabs(*real) < 0x1p64)) {
    fits = false;
    return 0;
  }
  auto value = std::visit([](auto n) { return static_cast<__int128>(n); }, number);
  unsigned width = type.size * 8;
  fits = type.category == DType::Category::Signed
             ? value >= llvm::minIntN(width) && value <= llvm::maxIntN(width)
             : value >= 0 && value <= llvm::maxUIntN(width);
  return static_cast<uint64_t>(value);
}

} // namespace

Number loadElement(const DType &type, const char *bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, type.size);
  if (type.category == DType::Category::Signed)
    return llvm::SignExtend64(bits, type.size * 8);
  if (!type.isFloat())
    return bits;
  if (type.size == 8)
    return std::bit_cast<double>(bits);
  if (type.size == 4)
    return double{std::bit_cast<float>(static_cast<uint32_t>(bits))};
  return decodeSmallFloat(type, bits);
}

bool storeElement(const DType &type, char *bytes, Number number) {
  bool fits = true;
  uint64_t bits = 0;
  if (type.category == DType::Category::Bool)
    bits = std::visit([](auto n) { return n != 0; }, number);
  else
    bits = type.isFloat() ? encodeFloat(type, number, fits) : encodeInteger(type, number, fits);
  std::memcpy(bytes, &bits, type.size);
  return fits;
}

uint64_t convertElements(const DType &from, const char *input, const DType &to, char *output,
                         uint64_t count) {
  uint64_t blocks = castsInBlocks(from, to) ? count / blockElements : 0;
  uint64_t misfits = blocks ? castBlocks(from, input, to, output, blocks) : 0;
  for (uint64_t i = blocks * blockElements; i < count; ++i)
    misfits += !storeElement(to, output + i * to.size, loadElement(from, input + i * from.size));
  return misfits;
}

} // namespace ckpt
