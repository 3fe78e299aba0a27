// Reads the JSON files of rules/releases, when the project is built.
#pragma once

#include "Support/LLVM.h"

#include <map>
#include <string>
#include <vector>

namespace ckpt::stored {

using Strings = std::vector<std::string>;

struct Class {
  std::string name, code, uncovered;
  Strings bases, attributes, needs, holds, forms, members, buffers, options, neededOptions;
  bool isRead = false;
};

struct ArgumentCount {
  uint64_t least = 0, most = 0;
};

struct Loader {
  bool isDefault = false, floats = false;
  Strings globals;
};

struct Profile {
  uint64_t scriptVersion = 0;
  std::string release, writes, tensor, parameter;
  Strings reads, dtypes, devices, features, scope;
  std::map<std::string, Strings> globals, operators;
  std::map<std::string, std::string> unimported, aliases;
  std::map<std::string, Class> classes;
  std::map<std::string, ArgumentCount> arguments;
  std::optional<Loader> restricted;
};

/// Calls `visit` on each profile, oldest first, after merging in the profile that it is based on.
Error forEachProfile(ArrayRef<std::string> paths, function_ref<void(const Profile &)> visit);

} // namespace ckpt::stored
