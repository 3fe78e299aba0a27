// Helpers for kernels that use the processor's vector instructions.
#pragma once

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <type_traits>

namespace ckpt {

/// Kernels take this many elements at a time. Their loops have a fixed length and no branches, so
/// the compiler vectorises them.
constexpr uint64_t blockElements = 1024;

template <typename T>
[[gnu::always_inline]] inline T loadAt(const char *bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes + index * sizeof value, sizeof value);
  return value;
}

template <typename T>
[[gnu::always_inline]] inline void storeAt(char *bytes, size_t index, T value) {
  std::memcpy(bytes + index * sizeof value, &value, sizeof value);
}

#ifdef __x86_64__
inline bool hasAvx2() {
  static const bool found = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                            !std::getenv("CKPT_OPT_NO_AVX2");
  return found;
}

template <auto Kernel, typename... Arguments>
[[gnu::target("avx2")]] auto runWithAvx2(Arguments... arguments) {
  return Kernel(arguments...);
}
#endif

/// Runs `Kernel`, which must be always_inline. It is compiled twice, for any processor and for
/// AVX2, and the version is chosen at run time.
template <auto Kernel, typename... Arguments>
std::invoke_result_t<decltype(Kernel), Arguments...> runVectorised(Arguments... arguments) {
#ifdef __x86_64__
  if (hasAvx2())
    return runWithAvx2<Kernel>(arguments...);
#endif
  return Kernel(arguments...);
}

/// Returns a word whose top bit is set if `value` is infinite or NaN.
template <typename Bits, typename T>
[[gnu::always_inline]] inline Bits markIfNotFinite(T value) {
  constexpr auto exponent = std::bit_cast<Bits>(std::numeric_limits<T>::infinity());
  return (std::bit_cast<Bits>(value) & exponent) + (exponent & -exponent);
}

} // namespace ckpt
