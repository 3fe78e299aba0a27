// The error of a file that stops early, with what can still be read of it.
#pragma once

#include "IR/Report.h"

namespace ckpt {

class CutShort : public llvm::ErrorInfo<CutShort> {
public:
  /// `where` says where the file stops. The storages of `remains` that are lost have no data.
  explicit CutShort(std::string where, Archive *remains = nullptr)
      : where(std::move(where)), remains(remains) {}

  void log(raw_ostream &out) const override;
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  /// Names the first lost tensors in the message, and each in a note. The remains must be the
  /// graph's one save, and raised.
  void nameLosses(Graph &graph, Report &report);

  std::string where;
  Archive *remains;
  static inline char ID = 0; // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

/// Reads from the front a zip archive that has lost its directory. Null if its pickle is lost too.
Archive *salvageZip(Graph &graph, StringRef bytes);

} // namespace ckpt
