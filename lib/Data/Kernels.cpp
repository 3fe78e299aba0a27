#include "Data/Kernels.h"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace ckpt {
namespace {

using enum Elementwise;

/// As Python's, it has the sign of the divisor.
template <typename T>
[[gnu::always_inline]] inline T withSignOf(T divisor, T rest) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

template <Elementwise Function, std::floating_point T>
[[gnu::always_inline]] inline T apply(T a, T b, bool &) {
  switch (Function) {
  case Add:
    return a + b;
  case Subtract:
    return a - b;
  case Multiply:
    return a * b;
  case Divide:
    return a / b;
  case Remainder:
    return withSignOf(b, std::fmod(a, b));
  case Power:
    return std::pow(a, b);
  case Minimum:
    return a < b || std::isnan(a) ? a : b;
  case Maximum:
    return a > b || std::isnan(a) ? a : b;
  case Negate:
    return -a;
  case Absolute:
    return std::fabs(a);
  case SquareRoot:
    return std::sqrt(a);
  case Exp:
    return std::exp(a);
  case Log:
    return std::log(a);
  case Floor:
    return std::floor(a);
  default:
    return std::nearbyint(a);
  }
}

template <Elementwise Function>
[[gnu::always_inline]] inline int64_t apply(int64_t a, int64_t b, bool &failed) {
  int64_t result = 0;
  switch (Function) {
  case Add:
    failed |= __builtin_add_overflow(a, b, &result);
    return result;
  case Subtract:
    failed |= __builtin_sub_overflow(a, b, &result);
    return result;
  case Multiply:
    failed |= __builtin_mul_overflow(a, b, &result);
    return result;
  case Remainder:
    failed |= b == 0;
    return b == 0 || b == -1 ? 0 : withSignOf(b, a % b);
  case Minimum:
    return std::min(a, b);
  case Maximum:
    return std::max(a, b);
  case Negate:
  case Absolute:
    failed |= __builtin_sub_overflow(0, a, &result);
    return Function == Absolute && a > 0 ? a : result;
  case BitAnd:
    return a & b;
  case BitOr:
    return a | b;
  case BitXor:
    return a ^ b;
  case ShiftLeft:
    result = a << (b & 63);
    failed |= b != (b & 63) || result >> (b & 63) != a;
    return result;
  default:
    failed |= b != (b & 63);
    return a >> (b & 63);
  }
}

template <Elementwise Function, typename T>
[[gnu::always_inline]] inline bool loop(const char *__restrict first, const char *__restrict second,
                                        const char *__restrict third, char *__restrict output) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  Bits marks = 0;
  bool failed = false;
  for (size_t i = 0; i < blockElements; ++i) {
    if constexpr (Function == Where) {
      Bits mask = -Bits{first[i] != 0};
      storeAt(output, i, (loadAt<Bits>(second, i) & mask) | (loadAt<Bits>(third, i) & ~mask));
    } else if constexpr (isComparison(Function)) {
      T a = loadAt<T>(first, i), b = loadAt<T>(second, i);
      output[i] = Function == Less ? a < b : Function == LessOrEqual ? a <= b : a == b;
    } else {
      T b = arityOf(Function) == 2 ? loadAt<T>(second, i) : 0;
      T result = apply<Function>(loadAt<T>(first, i), b, failed);
      storeAt(output, i, result);
      if constexpr (std::floating_point<T>)
        marks |= markIfNotFinite<Bits>(result);
    }
  }
  return failed || marks >> (8 * sizeof marks - 1);
}

template <Elementwise Function, typename T>
constexpr Kernel kernelOf() {
  if constexpr (std::floating_point<T> ? needsIntegers(Function) : needsFloats(Function))
    return nullptr;
  else
    return runVectorised<loop<Function, T>, const char *, const char *, const char *, char *>;
}

template <typename T, size_t... Function>
constexpr auto tableOf(std::index_sequence<Function...>) {
  return std::array{kernelOf<static_cast<Elementwise>(Function), T>()...};
}

template <typename T>
constexpr auto kernels = tableOf<T>(std::make_index_sequence<static_cast<size_t>(Where) + 1>());

} // namespace

Kernel kernelFor(Elementwise function, const DType &working) {
  return (!working.isFloat()  ? kernels<int64_t>
          : working.size == 4 ? kernels<float>
                              : kernels<double>)[static_cast<size_t>(function)];
}

} // namespace ckpt
