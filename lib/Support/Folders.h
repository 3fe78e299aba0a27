// Lists folders, and keeps a name that comes from a file within one.
#pragma once

#include "Support/LLVM.h"

#include <optional>
#include <set>
#include <string>

namespace ckpt {

/// The name of a folder, though not of a link to one, ends in a slash.
using FolderNames = std::set<std::string, std::less<>>;
Expected<FolderNames> listFolder(StringRef folder);

/// Joins a folder, as the user typed it, and a name in it. "" is the current folder.
std::string pathIn(StringRef folder, const Twine &name);
/// The folder that holds a file, which is "." for a bare name.
StringRef folderOf(StringRef path);

/// Whether `name` can only be that of a file in the folder itself.
bool isFileName(StringRef name);

/// The path that `name` has from `folder`, with no `..` of its own, or nothing if it leads outside.
/// Only the text is judged: a symbolic link is the choice of the folder's owner.
std::optional<std::string> pathWithin(StringRef folder, StringRef name);

} // namespace ckpt
