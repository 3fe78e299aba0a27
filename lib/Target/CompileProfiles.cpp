// Packs the JSON profiles into one flatbuffer, when the project is built.
#include "Support/Errors.h"
#include "Support/MappedFile.h"
#include "Target/Profiles.h"

#include "llvm/Support/JSON.h"

#include <map>
#include <set>

namespace ckpt {
namespace {

namespace json = llvm::json;
using flatbuffers::Offset;
using Strings = std::vector<std::string>;

struct ClassFacts {
  std::string name;
  Strings bases, attributes, needs, buffers, options, neededOptions;
};

struct LoaderFacts {
  bool isDefault = false, floats = false;
  Strings globals;
};

struct ProfileFacts {
  int64_t format = 0;
  uint64_t scriptVersion = 0;
  std::string release, writes, tensor, parameter;
  Strings reads, dtypes, devices, features, operators;
  std::map<std::string, Strings> globals;
  std::map<std::string, ClassFacts> classes;
  std::optional<LoaderFacts> restricted;
};

bool fromJSON(const json::Value &value, ClassFacts &facts, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("name", facts.name) && object.mapOptional("bases", facts.bases) &&
         object.mapOptional("attributes", facts.attributes) &&
         object.mapOptional("needs", facts.needs) && object.mapOptional("buffers", facts.buffers) &&
         object.mapOptional("options", facts.options) &&
         object.mapOptional("needed_options", facts.neededOptions);
}

bool fromJSON(const json::Value &value, LoaderFacts &facts, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("default", facts.isDefault) && object.map("floats", facts.floats) &&
         object.map("globals", facts.globals);
}

bool fromJSON(const json::Value &value, ProfileFacts &facts, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("format", facts.format) && object.map("release", facts.release) &&
         object.map("reads", facts.reads) && object.map("writes", facts.writes) &&
         object.map("tensor", facts.tensor) && object.map("parameter", facts.parameter) &&
         object.map("dtypes", facts.dtypes) && object.map("devices", facts.devices) &&
         object.mapOptional("features", facts.features) && object.map("globals", facts.globals) &&
         object.map("classes", facts.classes) && object.map("weights_only", facts.restricted) &&
         object.mapOptional("script_version", facts.scriptVersion) &&
         object.mapOptional("operators", facts.operators);
}

Expected<ProfileFacts> readProfile(StringRef path) {
  auto facts = TRY(json::parse<ProfileFacts>(TRY(MappedFile::open(path))->bytes()));
  if (facts.format != 1)
    return fail("unknown profile format {0}", facts.format);
  if (!parseVersion(facts.release) || !enumNamed<Container>(facts.writes) ||
      !enumNamed<Tensor::Encoding>(facts.tensor) || !enumNamed<Variable::Encoding>(facts.parameter))
    return fail("unknown release, container or encoding");
  return facts;
}

/// Neighbouring releases mostly agree, so equal lists are stored once.
class Packer {
public:
  Offset<fb::Profile> add(const ProfileFacts &facts, std::set<std::string> absentOperators) {
    for (const std::string &name : facts.operators)
      absentOperators.erase(name);
    std::vector<Offset<fb::Package>> packages;
    packages.reserve(facts.globals.size());
    for (const auto &[name, globals] : facts.globals)
      packages.push_back(fb::CreatePackage(builder, string(name), sorted(globals)));
    std::vector<Offset<fb::Class>> classes;
    classes.reserve(facts.classes.size());
    for (const auto &[fullName, of] : facts.classes)
      classes.push_back(fb::CreateClass(builder, string(fullName), string(of.name), list(of.bases),
                                        sorted(of.attributes), sorted(of.needs), sorted(of.buffers),
                                        sorted(of.options), sorted(of.neededOptions)));
    Offset<fb::RestrictedLoader> restricted;
    if (const auto &loader = facts.restricted)
      restricted = fb::CreateRestrictedLoader(builder, loader->isDefault, loader->floats,
                                              sorted(loader->globals));
    return fb::CreateProfile(
        builder, string(facts.release), sorted(facts.reads), string(facts.writes),
        string(facts.tensor), string(facts.parameter), sorted(facts.dtypes), sorted(facts.devices),
        sorted(facts.features), builder.CreateVector(packages), builder.CreateVector(classes),
        restricted, facts.scriptVersion, list({absentOperators.begin(), absentOperators.end()}));
  }

  std::string finish(const std::vector<Offset<fb::Profile>> &profiles) {
    builder.Finish(fb::CreateProfilesDirect(builder, &profiles));
    return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
  }

private:
  Offset<flatbuffers::String> string(const std::string &text) {
    return builder.CreateSharedString(text);
  }

  Offset<Names> list(const Strings &names) {
    auto [known, isNew] = lists.try_emplace(names);
    if (isNew)
      known->second = builder.CreateVector<Offset<flatbuffers::String>>(
          names.size(), [&](size_t index) { return string(names[index]); });
    return known->second;
  }

  Offset<Names> sorted(Strings names) {
    llvm::sort(names);
    return list(names);
  }

  flatbuffers::FlatBufferBuilder builder;
  std::map<Strings, Offset<Names>> lists;
};

} // namespace

Expected<std::string> compileProfiles(ArrayRef<std::string> paths) {
  std::vector<ProfileFacts> all;
  for (const std::string &path : paths)
    all.push_back(TRY(within(path, readProfile(path))));
  llvm::sort(all, [](const ProfileFacts &a, const ProfileFacts &b) {
    return parseVersion(a.release) < parseVersion(b.release);
  });
  std::set<std::string> operators;
  for (const ProfileFacts &facts : all)
    operators.insert(facts.operators.begin(), facts.operators.end());
  Packer packer;
  std::vector<Offset<fb::Profile>> profiles;
  profiles.reserve(all.size());
  for (const ProfileFacts &facts : all)
    profiles.push_back(packer.add(facts, operators));
  return packer.finish(profiles);
}

} // namespace ckpt
