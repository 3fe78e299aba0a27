// Decides whether the profiles know enough to check a global or an object. Legality.h checks the
// object's attributes.
#pragma once

#include "IR/Views.h"
#include "Target/Release.h"

namespace ckpt {

/// An object with its class and its pickled state. For a subclass of Tensor, the class and the
/// state are arguments of `_rebuild_from_type`.
struct Instance {
  static std::optional<Instance> of(Node &node);
  /// The state's `__dict__`, and the values of its slots.
  std::array<Table, 2> attributes() const;

  Object *object;
  Global *type;
  Value *state;
  /// Whether unpickling runs the constructor, which then sets the attributes that the class needs.
  bool isConstructed;
};

class Coverage {
public:
  /// `source` is the release that wrote the file, if that is known.
  Coverage(const Release &target, const Profiles &profiles, std::optional<Version> source);

  /// For a name that the target's profile does not list: the reason why the target might have it
  /// anyway, or "" if the target certainly lacks it.
  std::string doubtAbout(const Global &name) const;
  /// The reason why the target's profile cannot tell whether the object loads, or "" if it can
  /// tell. `facts` is the profile's entry for the class, or null.
  std::string doubtAbout(const Instance &instance, const fb::Class *facts) const;

private:
  std::string doubtAboutMember(const Instance &instance, const fb::Class &facts) const;
  /// Whether `differs` holds for the entry of `type` in any release that may have written the file.
  bool anyWriter(const Global &type, function_ref<bool(const fb::Class &)> differs) const;

  const Release &target;
  const Profiles &profiles;
  ArrayRef<Profile> writers;
};

/// Whether `release` has the global `name`. For a method or an inner class, such as `Outer.Inner`,
/// only the outer name is looked up.
bool hasName(const Profile &release, const Global &name);

} // namespace ckpt
