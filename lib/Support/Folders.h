// Lists folders, and checks that a path read from a file stays inside its folder.
#pragma once

#include "Support/LLVM.h"

#include <optional>
#include <set>
#include <string>

namespace ckpt {

/// The name of a subfolder ends in a slash. The name of a symbolic link to a folder does not.
using FolderNames = std::set<std::string, std::less<>>;
Expected<FolderNames> listFolder(StringRef folder);

/// Joins a folder, as the user typed it, and a name in it. "" is the current folder.
std::string pathIn(StringRef folder, const Twine &name);
/// The folder that holds a file, which is "." for a bare name.
StringRef folderOf(StringRef path);

/// Whether `name` is a plain file name: not empty, "." or "..", and without a slash, backslash or
/// NUL.
bool isFileName(StringRef name);

/// Resolves `name` against `folder`, removing any `..` in `name`. Returns nothing if the result
/// lies outside `folder`. Symbolic links are not followed: they are the choice of the folder's
/// owner.
std::optional<std::string> pathWithin(StringRef folder, StringRef name);

} // namespace ckpt
