// Reads and writes zip archives; knows nothing of checkpoints.
#pragma once

#include "Data/Data.h"
#include "Support/Cursor.h"

#include <string>
#include <vector>

namespace ckpt {

/// The files of an archive, in its order, each named by its `record`. Their headers agree, their
/// names are distinct and they do not overlap. CRCs are not checked yet.
Expected<std::vector<SourceData>> readZipEntries(StringRef bytes);

/// The archive's comment, and whatever follows that.
StringRef afterZipEnd(StringRef bytes);

/// So little takes no time to read, and then even a run that needs no tensor finds any damage. The
/// CRCs of more are checked only when the data is read.
constexpr uint64_t checkedAtOnce = 2 << 20;

Error checkIfSmall(ArrayRef<SourceData> entries);

/// Without the directory: moves past the next local header, if one is near, and gives its name.
std::optional<StringRef> skipToZipData(Cursor &cursor);

/// Writes stored entries as PyTorch does, their data aligned for mapping, without seeking.
class ZipWriter {
public:
  explicit ZipWriter(raw_ostream &out) : out(out), start(out.tell()) {}

  /// `produce` writes the content and returns its CRC-32.
  Error add(const Twine &name, function_ref<Expected<uint32_t>(raw_ostream &)> produce);
  void finish();

private:
  raw_ostream &out;
  uint64_t start, entries = 0;
  std::string directory;
};

} // namespace ckpt
