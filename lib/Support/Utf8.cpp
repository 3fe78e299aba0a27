#include "Support/Utf8.h"

namespace ckpt {

bool isPythonText(StringRef text) {
  const unsigned char *next = text.bytes_begin(), *end = text.bytes_end();
  while (next != end) {
    unsigned lead = *next++;
    if (lead < 0x80)
      continue;
    int following = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || following > end - next)
      return false;
    uint32_t code = lead & 0x3f >> following;
    for (int i = 0; i < following; ++i, ++next) {
      if (*next >> 6 != 2)
        return false;
      code = code << 6 | (*next & 0x3f);
    }
    constexpr uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    if (code < least[following] || code > 0x10ffff)
      return false;
  }
  return true;
}

} // namespace ckpt
