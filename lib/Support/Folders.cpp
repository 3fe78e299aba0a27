#include "Support/Folders.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace ckpt {

namespace path = llvm::sys::path;

std::optional<std::string> pathWithin(StringRef folder, StringRef name) {
  llvm::SmallString<128> root(folder), whole(name);
  if (name.contains('\0') || llvm::sys::fs::make_absolute(root))
    return std::nullopt;
  path::make_absolute(root, whole);
  path::remove_dots(root, /*remove_dot_dot=*/true);
  path::remove_dots(whole, /*remove_dot_dot=*/true);
  StringRef inner = whole;
  if (!inner.consume_front(root.str().rtrim('/')) || !inner.consume_front("/"))
    return std::nullopt;
  llvm::SmallString<128> result(folder);
  path::append(result, inner);
  return result.str().str();
}

} // namespace ckpt
