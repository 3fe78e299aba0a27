#include "Text/InputFiles.h"

namespace ckpt {

void InputFiles::add(const MappedFile &file) {
  if (file.bytes().empty())
    return;
  byOffset[total] = &file;
  byAddress[file.bytes().data()] = total;
  total += file.bytes().size();
}

std::optional<uint64_t> InputFiles::offsetOf(StringRef bytes) const {
  auto after = byAddress.upper_bound(bytes.data());
  if (after == byAddress.begin())
    return std::nullopt;
  auto [address, start] = *std::prev(after);
  return byOffset.at(start)->contains(bytes) ? std::optional(start + (bytes.data() - address))
                                             : std::nullopt;
}

std::pair<const MappedFile *, StringRef> InputFiles::at(uint64_t offset, uint64_t size) const {
  if (empty())
    return {};
  auto [start, file] = *std::prev(byOffset.upper_bound(offset));
  StringRef bytes = file->bytes().substr(offset - start, size);
  return {offset <= total && bytes.size() == size ? file : nullptr, bytes};
}

} // namespace ckpt
