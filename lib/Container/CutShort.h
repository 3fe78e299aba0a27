// The error for a truncated file. It carries the part of the file that could still be read.
#pragma once

#include "IR/Report.h"

namespace ckpt {

class CutShort : public llvm::ErrorInfo<CutShort> {
public:
  /// `where` describes where the file ends. In `remains`, a storage whose bytes are lost has no
  /// data.
  explicit CutShort(std::string where, Archive *remains = nullptr)
      : where(std::move(where)), remains(remains) {}

  void log(raw_ostream &out) const override;
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  /// Adds the first few lost tensors to the message, and a note for every lost tensor to `report`.
  /// `remains` must be the graph's only save, and its tensors must have been raised.
  void nameLosses(Graph &graph, Report &report);

  std::string where;
  Archive *remains;
  static inline char ID = 0; // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

/// Reads a zip archive that has lost its central directory, by following the local headers. Returns
/// null if data.pkl cannot be read either.
Archive *salvageZip(Graph &graph, StringRef bytes);

} // namespace ckpt
