#include "Target/Profiles.h"

namespace ckpt {

bool lists(const Names *names, StringRef name) {
  auto found =
      std::partition_point(names->begin(), names->end(), [&](const flatbuffers::String *entry) {
        return StringRef(entry->string_view()) < name;
      });
  return found != names->end() && StringRef(found->string_view()) == name;
}

Profile::Profile(const fb::Profile &facts)
    : facts(&facts), version(parseVersion(facts.release()->string_view()).value_or(Version())) {}

bool Profile::hasGlobal(StringRef module, StringRef name) const {
  const fb::Package *package = facts->packages()->LookupByKey(module.str().c_str());
  return package && lists(package->globals(), name);
}

Profiles::Profiles(StringRef pack) {
  for (const fb::Profile *facts : *fb::GetProfiles(pack.data())->profiles())
    profiles.emplace_back(*facts);
}

const fb::Class *Profiles::classNamed(StringRef name) const {
  for (const Profile &profile : llvm::reverse(profiles))
    if (const fb::Class *found = profile.findClass(name.str()))
      return found;
  return findClass(
      [&](const fb::Class &known) { return StringRef(known.name()->string_view()) == name; });
}

const fb::Class *Profiles::findClass(function_ref<bool(const fb::Class &)> wanted) const {
  for (const Profile &profile : llvm::reverse(profiles))
    for (const fb::Class *candidate : profile.classes())
      if (wanted(*candidate))
        return candidate;
  return nullptr;
}

} // namespace ckpt
