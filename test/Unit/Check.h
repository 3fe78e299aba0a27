// All that a unit test needs: TEST declares a case, CHECK states a fact, and main runs them all.
#pragma once

#include "Support/Errors.h"

#include <vector>

namespace ckpt::unit {

struct Case {
  Case(const char *name, void (*body)()) noexcept : name(name), body(body) {
    all().push_back(this);
  }
  static std::vector<const Case *> &all() {
    static std::vector<const Case *> cases;
    return cases;
  }

  const char *name;
  void (*body)();
};

inline unsigned failures = 0;

inline void check(bool holds, const char *text, const char *file, int line) {
  if (holds)
    return;
  llvm::errs() << file << ':' << line << ": this does not hold: " << text << '\n';
  ++failures;
}

/// The value of what must not fail.
template <typename T>
T must(Expected<T> result) {
  if (!result)
    llvm::report_fatal_error(result.takeError());
  return std::move(*result);
}

/// Whether there is an error, and it says `words`.
inline bool says(Error error, StringRef words) {
  return error && StringRef(llvm::toString(std::move(error))).contains(words);
}

/// The exit status of the program.
inline int runAll() {
  for (const Case *each : Case::all()) {
    llvm::errs() << each->name << '\n';
    each->body();
  }
  return failures > 0 || Case::all().empty();
}

} // namespace ckpt::unit

#define TEST(name)                                                                                 \
  void name();                                                                                     \
  const ::ckpt::unit::Case name##Case(#name, name);                                                \
  void name()

#define CHECK(...)                                                                                 \
  ::ckpt::unit::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
