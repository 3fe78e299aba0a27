// A hash map whose keys are text that it does not own.
#pragma once

#include "Support/LLVM.h"

#include "llvm/ADT/CachedHashString.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/xxhash.h"

namespace ckpt {

/// A key carries its hash, so that neither a collision nor growth reads the text again.
struct HashedText : llvm::CachedHashStringRef {
  HashedText(StringRef text) : CachedHashStringRef(text, hashOf(text)) {}
  HashedText(CachedHashStringRef key) : CachedHashStringRef(key) {}

  /// Keys that differ only in their last character, such as "w0" to "w9", get consecutive hashes,
  /// so their entries share a few cache lines.
  static uint32_t hashOf(StringRef text) {
    return text.empty() ? 0 : llvm::xxh3_64bits(text.drop_back()) + text.back();
  }
};

/// Each key must be shorter than 4 GiB.
template <typename T>
using TextMap = llvm::DenseMap<HashedText, T, llvm::DenseMapInfo<llvm::CachedHashStringRef>>;

} // namespace ckpt
