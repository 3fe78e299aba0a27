// What each release of PyTorch can load.
#pragma once

#include "IR/Tensor.h"
#include "Profiles_generated.h"
#include "Support/Version.h"

#include <vector>

namespace ckpt {

using Names = flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>;

/// The entry of a profile that has what every module has.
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
  /// Takes a name without its overload, such as "aten::conv2d". True of a name that no profile
  /// lists, which may be the compiler's own or a library's.
  bool hasOperator(StringRef name) const { return !lists(facts->absent_operators(), name); }
  /// The highest TorchScript file version that it reads; 0 where it has no TorchScript.
  unsigned scriptVersion() const { return facts->script_version(); }

  const fb::Class *findClass(const std::string &fullName) const {
    return facts->classes()->LookupByKey(fullName.c_str());
  }
  const auto &classes() const { return *facts->classes(); }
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
  /// `pack` comes from compileProfiles, and must outlive this.
  explicit Profiles(StringRef pack);

  /// Oldest first.
  ArrayRef<Profile> all() const { return profiles; }
  /// The class with this full or public name, in the newest release that has it.
  const fb::Class *classNamed(StringRef name) const;
  /// The newest class that satisfies `wanted`.
  const fb::Class *findClass(function_ref<bool(const fb::Class &)> wanted) const;

private:
  std::vector<Profile> profiles;
};

/// Packs profiles from their JSON files.
Expected<std::string> compileProfiles(ArrayRef<std::string> paths);

} // namespace ckpt
