// Every type goes through float32. The loops have a fixed length and no branches, so the compiler
// vectorises them, once for any processor and once more for those with AVX2.
#include "Data/FloatCasts.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace ckpt {
namespace {

using Specials = FloatFormat::Specials;

constexpr uint32_t singleSign = 1U << 31, singleInfinity = 0x7f800000, singleNan = 0x7fc00000;
constexpr int singleMantissa = 23, singleBias = 127;

template <typename T>
[[gnu::always_inline]] inline T load(const char *bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof value, sizeof value);
  return value;
}

template <typename T>
[[gnu::always_inline]] inline void store(char *bytes, size_t index, T value) {
  std::memcpy(bytes + index * sizeof value, &value, sizeof value);
}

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
  for (size_t i = 0; i < castBlock; ++i) {
    uint32_t bits = load<Code>(input, i), code = bits & (signBit - 1);
    auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(code)) * unit);
    uint32_t single = choose(below(code, firstNormal), subnormal, (code << shift) + rebias);
    single = choose(below(largest, code),
                    choose(below(0, code & mantissaMask), singleNan, singleInfinity), single);
    single |= (bits & signBit) << (32 - 8 * sizeof(Code));
    store(singles, i, choose(below(bits ^ loneNan, 1), singleNan, single));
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
  for (size_t i = 0; i < castBlock; ++i) {
    uint32_t bits = load<uint32_t>(singles, i), magnitude = bits & ~singleSign;
    uint32_t normal = (magnitude - rebias + belowHalf + (magnitude >> shift & 1)) >> shift;
    uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + anchor) -
                         std::bit_cast<uint32_t>(anchor);
    uint32_t code = choose(below(magnitude, firstNormal), subnormal, normal);
    misfits -= below(largest, code) & below(magnitude, firstThatFits);
    code =
        choose(below(singleInfinity, magnitude), nan, choose(below(largest, code), beyond, code));
    uint32_t sign = bits >> (32 - 8 * sizeof(Code)) & signBit;
    store(output, i, static_cast<Code>(code | (sign & below(0, code | signedZero))));
  }
  return misfits;
}

[[gnu::always_inline]] inline uint32_t fromDoubles(const char *__restrict input,
                                                   char *__restrict singles) {
  uint32_t misfits = 0;
  for (size_t i = 0; i < castBlock; ++i) {
    auto value = load<double>(input, i);
    auto single = static_cast<float>(value);
    misfits += (std::fabs(single) == INFINITY) != (std::fabs(value) == INFINITY);
    store(singles, i, single);
  }
  return misfits;
}

[[gnu::always_inline]] inline void toDoubles(const char *__restrict singles,
                                             char *__restrict output) {
  for (size_t i = 0; i < castBlock; ++i)
    store<double>(output, i, load<float>(singles, i));
}

[[gnu::always_inline]] inline uint64_t castBlocks(const DType &from, const char *input,
                                                  const DType &to, char *output, uint64_t blocks) {
  alignas(64) std::array<char, castBlock * sizeof(float)> scratch{};
  uint64_t misfits = 0;
  for (; blocks > 0; --blocks, input += castBlock * from.size, output += castBlock * to.size) {
    char *widened = to.size == 4 ? output : scratch.data();
    if (from.size == 1)
      widen<uint8_t>(from, input, widened);
    else if (from.size == 2)
      widen<uint16_t>(from, input, widened);
    else if (from.size == 8)
      misfits += fromDoubles(input, widened);
    const char *singles = from.size == 4 ? input : widened;
    if (to.size == 1)
      misfits += narrow<uint8_t>(to, singles, output);
    else if (to.size == 2)
      misfits += narrow<uint16_t>(to, singles, output);
    else if (to.size == 8)
      toDoubles(singles, output);
  }
  return misfits;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] uint64_t castWithAvx2(const DType &from, const char *input, const DType &to,
                                              char *output, uint64_t blocks) {
  return castBlocks(from, input, to, output, blocks);
}
#endif

} // namespace

bool castsInBlocks(const DType &from, const DType &to) {
  // From a double to a type below float32, going through that would round twice.
  return from.isFloat() && to.isFloat() && &from != &to && (from.size < 8 || to.size == 4);
}

uint64_t castFloatBlocks(const DType &from, const char *input, const DType &to, char *output,
                         uint64_t blocks) {
#ifdef __x86_64__
  static const bool hasAvx2 = __builtin_cpu_supports("avx2") && !std::getenv("CKPT_OPT_NO_AVX2");
  if (hasAvx2)
    return castWithAvx2(from, input, to, output, blocks);
#endif
  return castBlocks(from, input, to, output, blocks);
}

} // namespace ckpt
