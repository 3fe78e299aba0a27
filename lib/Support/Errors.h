// Makes and propagates errors.
#pragma once

#include "Support/LLVM.h"

#include "llvm/Support/FormatVariadic.h"

#include <string>

namespace ckpt {

template <typename... Args>
std::string formatted(const char *pattern, const Args &...args) {
  return llvm::formatv(pattern, args...).str();
}

/// An error with a formatted message.
template <typename... Args>
[[gnu::cold, gnu::noinline]] Error fail(const char *pattern, const Args &...args) {
  return llvm::createStringError(formatted(pattern, args...));
}

/// Puts "where: " before the message of an error, if there is one.
inline Error within(const Twine &where, Error error) {
  return error ? llvm::createStringError(where + ": " + llvm::toString(std::move(error)))
               : Error::success();
}

template <typename T>
Expected<T> within(const Twine &where, Expected<T> result) {
  if (result)
    return result;
  return within(where, result.takeError());
}

/// The command line is at fault, not the checkpoint.
class UsageError : public llvm::ErrorInfo<UsageError, llvm::StringError> {
public:
  explicit UsageError(const Twine &message) : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
  static inline char ID = 0; // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

template <typename... Args>
Error misuse(const char *pattern, const Args &...args) {
  return llvm::make_error<UsageError>(formatted(pattern, args...));
}

namespace detail {
inline bool failed(Error &error) { return static_cast<bool>(error); }
inline Error errorOf(Error &error) { return std::move(error); }
inline void valueOf(Error &) {}

template <typename T>
bool failed(Expected<T> &result) {
  return !result;
}
template <typename T>
Error errorOf(Expected<T> &result) {
  return result.takeError();
}
template <typename T>
T valueOf(Expected<T> &result) {
  return std::move(*result);
}
} // namespace detail
} // namespace ckpt

/// Returns from the caller if an Error or Expected failed; otherwise yields its value.
#define TRY(...) CKPT_TRY(CKPT_JOIN(outcome, __COUNTER__), __VA_ARGS__)
#define CKPT_JOIN(a, b) CKPT_PASTE(a, b)
#define CKPT_PASTE(a, b) a##b
#define CKPT_TRY(outcome, ...)                                                                     \
  ({                                                                                               \
    auto outcome = (__VA_ARGS__);                                                                  \
    if (::ckpt::detail::failed(outcome)) [[unlikely]]                                              \
      return ::ckpt::detail::errorOf(outcome);                                                     \
    ::ckpt::detail::valueOf(outcome);                                                              \
  })
