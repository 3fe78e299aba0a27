// Reads and writes zip archives; knows nothing of checkpoints.
#pragma once

#include "Data/Data.h"
#include "Support/Cursor.h"

#include <string>
#include <vector>

namespace ckpt {

/// Lists the files of an archive in order, with each name in SourceData::record. Checks that their
/// headers agree, that their names are distinct and that they do not overlap. Does not check CRCs.
Expected<std::vector<SourceData>> readZipEntries(StringRef bytes);

/// The archive's comment, and whatever follows that.
StringRef afterZipEnd(StringRef bytes);

/// If the entries total at most this many bytes, their CRCs are checked immediately. That takes no
/// noticeable time, and finds damage even in a run that reads no tensor. The CRCs of a larger
/// archive are checked only when its data is read.
constexpr uint64_t checkedAtOnce = 2 << 20;

Error checkIfSmall(ArrayRef<SourceData> entries);

/// For an archive without a central directory: moves `cursor` past the next local header, and
/// returns the entry's name. Returns nothing if no header starts within 64 KiB.
std::optional<StringRef> skipToZipData(Cursor &cursor);

/// Writes uncompressed entries as PyTorch does, with their data aligned for mmap. It never seeks.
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
