// The error behind exit status 3.
#pragma once

#include "Support/Errors.h"

namespace ckpt {

/// Verification could not run because something that it needs is missing. This says nothing about
/// whether the files are correct.
class CannotCheck : public llvm::ErrorInfo<CannotCheck, llvm::StringError> {
public:
  explicit CannotCheck(const Twine &message) : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
  static inline char ID = 0; // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

inline Error cannotCheck(const Twine &message) { return llvm::make_error<CannotCheck>(message); }

} // namespace ckpt
