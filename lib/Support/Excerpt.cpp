#include "Support/Excerpt.h"

#include "Support/Text.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {

std::string quoteSome(ArrayRef<std::string> names) {
  constexpr size_t most = 10;
  std::string text = llvm::join(llvm::map_to_vector(names.take_front(most), quote), ", ");
  return names.size() > most ? text + " and " + std::to_string(names.size() - most) + " more"
                             : text;
}

} // namespace ckpt
