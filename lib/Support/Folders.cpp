#include "Support/Folders.h"

#include "Support/Errors.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace ckpt {

namespace path = llvm::sys::path;

Expected<FolderNames> listFolder(StringRef folder) {
  namespace fs = llvm::sys::fs;
  FolderNames names;
  std::error_code code;
  for (fs::directory_iterator entry(folder, code), end; !code && entry != end;
       entry.increment(code)) {
    bool isFolder = fs::is_directory(entry->path()) && !fs::is_symlink_file(entry->path());
    names.insert(path::filename(entry->path()).str() + (isFolder ? "/" : ""));
  }
  if (code)
    return fail("cannot read the folder: {0}", code.message());
  return names;
}

std::string pathIn(StringRef folder, const Twine &name) {
  return (folder.empty() ? name : folder.rtrim('/') + "/" + name).str();
}

StringRef folderOf(StringRef file) {
  StringRef folder = path::parent_path(file);
  return folder.empty() ? "." : folder;
}

bool isFileName(StringRef name) {
  return !llvm::is_contained({"", ".", ".."}, name) &&
         name.find_first_of(StringRef("/\\\0", 3)) == StringRef::npos;
}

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
