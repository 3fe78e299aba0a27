// Every float type goes through float32.
#include "Data/BlockCasts.h"

#include <array>
#include <bit>
#include <cmath>

namespace ckpt {
namespace {

using Specials = FloatFormat::Specials;

constexpr uint32_t singleSign = 1U << 31, singleInfinity = 0x7f800000, singleNan = 0x7fc00000;
constexpr int singleMantissa = 23, singleBias = 127;

/// All ones if `left < right`, both being below 2^31. With a bool, the compiler makes branches.
[[gnu::always_inline]] inline uint32_t below(uint32_t left, uint32_t right) {
  return static_cast<int32_t>(left - right) >> 31;
}

[[gnu::always_inline]] inline uint32_t choose(uint32_t mask, uint32_t yes, uint32_t no) {
  return (yes & mask) | (no & ~mask);
}

/// How the bits of a small type lie against those of float32.
struct Alignment {
  uint32_t shift, rebias, largest;
};

Alignment alignmentOf(const DType &type) {
  uint32_t shift = singleMantissa - type.layout.mantissaBits;
  uint32_t rebias = (singleBias - type.layout.bias) << singleMantissa;
  return {shift, rebias, type.largestCode()};
}

template <typename Code>
[[gnu::always_inline]] inline void widen(const DType &type, const char *__restrict input,
                                         char *__restrict singles) {
  constexpr uint32_t signBit = 1 << (8 * sizeof(Code) - 1);
  auto [mantissaBits, bias, specials] = type.layout;
  auto [shift, rebias, largest] = alignmentOf(type);
  uint32_t mantissaMask = (1 << mantissaBits) - 1;
  // With the exponents of float32, subnormal numbers need no treatment of their own.
  uint32_t firstNormal = rebias ? mantissaMask + 1 : 0;
  float unit = rebias ? std::ldexp(1.0F, 1 - bias - mantissaBits) : 0;
  uint32_t loneNan = specials == Specials::ZeroNan ? signBit : 2 * signBit;
  for (size_t i = 0; i < blockElements; ++i) {
    uint32_t bits = loadAt<Code>(input, i), code = bits & (signBit - 1);
    auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(code)) * unit);
    uint32_t single = choose(below(code, firstNormal), subnormal, (code << shift) + rebias);
    single = choose(below(largest, code),
                    choose(below(0, code & mantissaMask), singleNan, singleInfinity), single);
    single |= (bits & signBit) << (32 - 8 * sizeof(Code));
    storeAt(singles, i, choose(below(bits ^ loneNan, 1), singleNan, single));
  }
}

template <typename Code>
[[gnu::always_inline]] inline uint32_t narrow(const DType &type, const char *__restrict singles,
                                              char *__restrict output) {
  constexpr uint32_t signBit = 1 << (8 * sizeof(Code) - 1);
  Specials specials = type.layout.specials;
  auto [shift, rebias, largest] = alignmentOf(type);
  uint32_t belowHalf = (1 << (shift - 1)) - 1;
  uint32_t firstNormal = rebias + (1 << singleMantissa);
  // The last place of this number is the smallest subnormal one, so adding it does the rounding.
  float anchor = std::ldexp(1.0F, 1 - type.layout.bias + static_cast<int>(shift));
  uint32_t signedZero = specials != Specials::ZeroNan;
  uint32_t nan = signedZero ? signBit - 1 : signBit;
  uint32_t beyond = signedZero ? largest + (specials == Specials::Ieee) : nan;
  uint32_t firstThatFits = singleInfinity + (specials != Specials::Ieee), misfits = 0;
  for (size_t i = 0; i < blockElements; ++i) {
    uint32_t bits = loadAt<uint32_t>(singles, i), magnitude = bits & ~singleSign;
    uint32_t normal = (magnitude - rebias + belowHalf + (magnitude >> shift & 1)) >> shift;
    uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + anchor) -
                         std::bit_cast<uint32_t>(anchor);
    uint32_t code = choose(below(magnitude, firstNormal), subnormal, normal);
    misfits -= below(largest, code) & below(magnitude, firstThatFits);
    code =
        choose(below(singleInfinity, magnitude), nan, choose(below(largest, code), beyond, code));
    uint32_t sign = bits >> (32 - 8 * sizeof(Code)) & signBit;
    storeAt(output, i, static_cast<Code>(code | (sign & below(0, code | signedZero))));
  }
  return misfits;
}

[[gnu::always_inline]] inline uint32_t fromDoubles(const char *__restrict input,
                                                   char *__restrict singles) {
  uint32_t misfits = 0;
  for (size_t i = 0; i < blockElements; ++i) {
    auto value = loadAt<double>(input, i);
    auto single = static_cast<float>(value);
    misfits += (std::fabs(single) == INFINITY) != (std::fabs(value) == INFINITY);
    storeAt(singles, i, single);
  }
  return misfits;
}

[[gnu::always_inline]] inline void toDoubles(const char *__restrict singles,
                                             char *__restrict output) {
  for (size_t i = 0; i < blockElements; ++i)
    storeAt<double>(output, i, loadAt<float>(singles, i));
}

/// bfloat16 is the upper half of float32, and the commonest type, so it has shorter loops.
[[gnu::always_inline]] inline void widenBFloat(const char *__restrict input,
                                               char *__restrict singles) {
  for (size_t i = 0; i < blockElements; ++i) {
    uint32_t bits = uint32_t{loadAt<uint16_t>(input, i)} << 16;
    storeAt(
        singles, i,
        choose(below(singleInfinity, bits & ~singleSign), (bits & singleSign) | singleNan, bits));
  }
}

/// Returns false, having done only some of its work, if an element is not finite at the end.
[[gnu::always_inline]] inline bool narrowFiniteBFloat(const char *__restrict singles,
                                                      char *__restrict output) {
  constexpr int32_t firstTooLarge = 0x7f7f8000;
  int32_t largest = 0;
  for (size_t i = 0; i < blockElements; ++i) {
    auto bits = loadAt<uint32_t>(singles, i);
    largest = std::max(largest, static_cast<int32_t>(bits & ~singleSign));
    storeAt(output, i, static_cast<uint16_t>((bits + 0x7fff + (bits >> 16 & 1)) >> 16));
  }
  return largest < firstTooLarge;
}

/// Returns false, having done nothing, if an element may not be finite.
[[gnu::always_inline]] inline bool widenFiniteBytes(const DType &type, const char *__restrict input,
                                                    char *__restrict singles) {
  auto [shift, rebias, largest] = alignmentOf(type);
  auto firstNormal = std::bit_cast<float>(rebias + (1 << singleMantissa));
  uint8_t most = 0;
  for (size_t i = 0; i < blockElements; ++i)
    most = std::max<uint8_t>(most, loadAt<uint8_t>(input, i) & 0x7f);
  if (most > largest || type.layout.specials == Specials::ZeroNan)
    return false;
  for (size_t i = 0; i < blockElements; ++i) {
    int32_t bits = loadAt<int8_t>(input, i); // NOLINT(*-signed-char-misuse): the sign spreads.
    auto normal = std::bit_cast<float>(((bits & 0x7f) << shift) + rebias);
    // The second is the smaller just for a subnormal number, and is its value.
    float magnitude = std::min(normal, normal + normal - firstNormal);
    storeAt(singles, i, std::bit_cast<uint32_t>(magnitude) | (bits & singleSign));
  }
  return true;
}

bool isBFloat(const DType &type) { return type.layout.bias == singleBias; }

[[gnu::always_inline]] inline uint64_t castFloats(const DType *from, const char *input,
                                                  const DType *to, char *output) {
  // NOLINTNEXTLINE(*-member-init): it is written before it is read.
  alignas(64) std::array<char, blockElements * sizeof(float)> scratch;
  uint64_t misfits = 0;
  char *widened = to->size == 4 ? output : scratch.data();
  if (from->size == 1 && !widenFiniteBytes(*from, input, widened))
    widen<uint8_t>(*from, input, widened);
  else if (isBFloat(*from))
    widenBFloat(input, widened);
  else if (from->size == 2)
    widen<uint16_t>(*from, input, widened);
  else if (from->size == 8)
    misfits += fromDoubles(input, widened);
  const char *singles = from->size == 4 ? input : widened;
  if (to->size == 1)
    misfits += narrow<uint8_t>(*to, singles, output);
  else if (to->size == 2 && !(isBFloat(*to) && narrowFiniteBFloat(singles, output)))
    misfits += narrow<uint16_t>(*to, singles, output);
  else if (to->size == 8)
    toDoubles(singles, output);
  return misfits;
}

template <typename From, typename To>
[[gnu::always_inline]] inline void convertIntegers(const char *__restrict input,
                                                   char *__restrict output) {
  for (size_t i = 0; i < blockElements; ++i)
    storeAt(output, i, static_cast<To>(loadAt<From>(input, i))); // NOLINT(*-signed-char-misuse)
}

template <typename From>
void castIntegers(const char *input, const DType &to, char *output) {
  if (!to.isFloat())
    runVectorised<convertIntegers<From, int64_t>>(input, output);
  else if (to.size == 4)
    runVectorised<convertIntegers<From, float>>(input, output);
  else
    runVectorised<convertIntegers<From, double>>(input, output);
}

} // namespace

bool castsInBlocks(const DType &from, const DType &to) {
  bool toWide =
      to.isFloat() ? to.size >= 4 : to.category == DType::Category::Signed && to.size == 8;
  if (!from.isFloat())
    return toWide && (from.category == DType::Category::Signed || from.size == 1);
  // From a double to a type below float32, going through that would round twice.
  return to.isFloat() && &from != &to && (from.size < 8 || to.size == 4);
}

uint64_t castBlocks(const DType &from, const char *input, const DType &to, char *output,
                    uint64_t blocks) {
  constexpr std::array bySize{castIntegers<int8_t>, castIntegers<int16_t>, castIntegers<int32_t>,
                              castIntegers<int64_t>};
  uint64_t misfits = 0;
  for (; blocks > 0;
       --blocks, input += blockElements * from.size, output += blockElements * to.size) {
    if (from.isFloat())
      misfits += runVectorised<castFloats>(&from, input, &to, output);
    else if (from.category == DType::Category::Signed)
      bySize[std::countr_zero(from.size)](input, to, output);
    else
      castIntegers<uint8_t>(input, to, output);
  }
  return misfits;
}

} // namespace ckpt
