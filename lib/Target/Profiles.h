// What each release of PyTorch can load.
#pragma once

#include "IR/Tensor.h"
#include "Profiles_generated.h"
#include "Support/Version.h"

#include <vector>

namespace ckpt {

using Names = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

/// The profile entry that lists the attributes common to all modules.
constexpr const char *moduleClass = "torch.nn.modules.module.Module";

/// Whether a sorted list holds `name`.
bool lists(const Names *names, StringRef name);

class Profile {
public:
  explicit Profile(const fb::Profile &facts);

  Version release() const { return version; }
  /// As in "torch 1.9.1".
  std::string name() const { return "torch " + version.getAsString(); }

  bool reads(Container container) const { return lists(facts->reads(), nameOf(container)); }
  Container container() const { return named<Container>(facts->writes()); }
  Tensor::Encoding tensorEncoding() const { return named<Tensor::Encoding>(facts->tensor()); }
  Variable::Encoding parameterEncoding() const {
    return named<Variable::Encoding>(facts->parameter());
  }

  bool hasDType(const DType &dtype) const { return lists(facts->dtypes(), dtype.name); }
  /// Takes a device with or without an index.
  bool hasDevice(StringRef device) const {
    return lists(facts->devices(), device.split(':').first);
  }
  bool hasFeature(StringRef feature) const { return lists(facts->features(), feature); }
  bool hasGlobal(StringRef module, StringRef name) const;
  /// Whether all of torch was measured, and not only some of its modules.
  bool isComplete() const { return facts->scope()->empty(); }
  /// Whether `module` is within the part of torch that was measured, whether or not the release has
  /// it.
  bool covers(StringRef module) const;
  /// Why the module could not be measured although the release has it, or "".
  StringRef whyUnimported(StringRef module) const;
  /// How many arguments a named tuple or a rebuild function accepts, or null if that is not
  /// recorded.
  const fb::ArgumentCount *argumentCount(const std::string &fullName) const {
    return facts->arguments()->LookupByKey(fullName.c_str());
  }
  /// Takes a name without its overload, such as "aten::conv2d".
  const fb::Operator *findOperator(const std::string &name) const {
    return facts->operators()->LookupByKey(name.c_str());
  }
  /// The highest TorchScript file version that the release reads, or 0 if it has no TorchScript.
  unsigned scriptVersion() const { return facts->script_version(); }

  /// The class that this release pickles under that name.
  const fb::Class *findClass(const std::string &fullName) const {
    return facts->classes()->LookupByKey(fullName.c_str());
  }
  /// The class that unpickling `fullName` finds. Unlike findClass, this also accepts the old name
  /// of a class that has moved.
  const fb::Class *classAt(const std::string &fullName) const;
  const auto &classes() const { return *facts->classes(); }
  const auto &optimizers() const { return *facts->optimizers(); }
  /// Null before `weights_only` existed.
  const fb::RestrictedLoader *restrictedLoader() const { return facts->restricted(); }

private:
  template <typename Enum>
  static Enum named(const flatbuffers::String *name) {
    return enumNamed<Enum>(name->string_view()).value_or(Enum{});
  }

  const fb::Profile *facts;
  Version version;
};

class Profiles {
public:
  /// `bytes` come from compileProfiles, and must outlive this.
  explicit Profiles(StringRef bytes);

  /// Oldest first.
  ArrayRef<Profile> all() const { return profiles; }
  /// The class with this full or public name, in the newest release that covers it.
  const fb::Class *classNamed(StringRef name) const;
  /// A class from any profile that satisfies `wanted`, or null.
  const fb::Class *findClass(function_ref<bool(const fb::Class &)> wanted) const;

private:
  const fb::Profiles *pack;
  std::vector<Profile> profiles;
};

/// Packs profiles from their JSON files.
Expected<std::string> compileProfiles(ArrayRef<std::string> paths);

} // namespace ckpt
