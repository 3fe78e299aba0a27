// Packs the JSON profiles into one flatbuffer, when the project is built.
#include "Support/Errors.h"
#include "Target/Profiles.h"
#include "Target/StoredProfiles.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/TypeName.h"

namespace ckpt {
namespace {

using flatbuffers::Offset;
using stored::Strings;
using Classes = std::map<std::string, Offset<fb::Class>>;

/// Neighbouring releases mostly agree, so equal strings, lists and tables are stored once.
class Packer {
public:
  void add(const stored::Profile &facts) {
    Classes classes, optimizers, aliases;
    for (const auto &[fullName, of] : facts.classes) {
      Offset<fb::Class> packed = classes[fullName] = pack(fullName, of);
      if (!of.options.empty())
        optimizers[fullName] = packed;
      if (of.uncovered.empty())
        newest[fullName] = packed;
      if (of.uncovered.empty() && !of.name.empty())
        publicNames[of.name] = aliases[of.name] = packed;
    }
    for (const auto &[alias, fullName] : facts.aliases)
      if (auto found = classes.find(fullName); found != classes.end())
        aliases[alias] = found->second;
    Offset<fb::RestrictedLoader> restricted;
    if (const auto &loader = facts.restricted)
      restricted = fb::CreateRestrictedLoader(builder, loader->isDefault, loader->floats,
                                              list(loader->globals));
    auto packages = each(facts.globals, [&](const std::string &name, const Strings &globals) {
      return shared<fb::Package>(string(name), list(globals));
    });
    auto unimported = each(facts.unimported, [&](const std::string &name, const std::string &why) {
      return shared<fb::Unimported>(string(name), string(why));
    });
    auto arguments = each(facts.arguments, [&](const std::string &name, stored::ArgumentCount of) {
      return shared<fb::ArgumentCount>(string(name), of.least, of.most);
    });
    auto operators = each(facts.operators, [&](const std::string &name, const Strings &schemas) {
      return shared<fb::Operator>(string(name), list(schemas));
    });
    profiles.push_back(fb::CreateProfile(
        builder, string(facts.release), list(facts.reads), string(facts.writes),
        string(facts.tensor), string(facts.parameter), list(facts.dtypes), list(facts.devices),
        list(facts.features), list(facts.scope), packages, unimported, values(classes),
        values(optimizers), named(aliases), arguments, operators, restricted, facts.scriptVersion));
  }

  std::string finish() {
    builder.Finish(fb::CreateProfiles(builder, builder.CreateVector(profiles), values(newest),
                                      named(publicNames)));
    return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
  }

private:
  template <typename Table>
  using Tables = Offset<flatbuffers::Vector<Offset<Table>>>;

  Offset<fb::Class> pack(const std::string &fullName, const stored::Class &of) {
    return shared<fb::Class>(string(fullName), string(of.name.empty() ? fullName : of.name),
                             list(of.bases), list(of.attributes), list(of.needs), list(of.holds),
                             list(of.forms), list(of.members), list(of.buffers), list(of.options),
                             list(of.neededOptions), string(of.code), string(of.uncovered),
                             of.isRead);
  }

  Offset<flatbuffers::String> string(const std::string &text) {
    auto [known, isNew] = strings.try_emplace(text);
    if (isNew)
      known->second = builder.CreateString(text);
    return known->second;
  }

  Offset<Names> list(Strings names) {
    llvm::sort(names);
    return vector(
        llvm::map_to_vector(names, [&](const std::string &name) { return string(name); }));
  }

  Tables<fb::Class> values(const Classes &classes) {
    return vector(llvm::to_vector(llvm::make_second_range(classes)));
  }

  Tables<fb::Alias> named(const Classes &classes) {
    return each(classes, [&](const std::string &name, Offset<fb::Class> facts) {
      return shared<fb::Alias>(string(name), facts);
    });
  }

  template <typename Item, typename Pack>
  auto each(const std::map<std::string, Item> &items, Pack pack)
      -> Offset<flatbuffers::Vector<std::invoke_result_t<Pack, std::string, Item>>> {
    return vector(llvm::map_to_vector(
        items, [&](const auto &item) { return pack(item.first, item.second); }));
  }

  template <typename Table, unsigned N>
  Tables<Table> vector(const SmallVector<Offset<Table>, N> &items) {
    auto [known, isNew] = vectors.try_emplace(
        llvm::map_to_vector<0>(items, [](Offset<Table> item) { return item.o; }));
    if (isNew)
      known->second = builder.CreateVector(items.data(), items.size()).o;
    return known->second;
  }

  /// A table with these fields, which may have been made before.
  template <typename Table>
  Offset<Table> shared(auto... fields) {
    auto [known, isNew] = tables[llvm::getTypeName<Table>()].try_emplace(Key{numberOf(fields)...});
    if (isNew)
      known->second = Table::Traits::Create(builder, fields...).o;
    return known->second;
  }

  template <typename Part>
  static uint32_t numberOf(Offset<Part> part) {
    return part.o;
  }
  static uint32_t numberOf(uint32_t number) { return number; }

  using Key = SmallVector<uint32_t, 0>;

  flatbuffers::FlatBufferBuilder builder;
  llvm::StringMap<Offset<flatbuffers::String>> strings;
  std::map<Key, flatbuffers::uoffset_t> vectors;
  llvm::StringMap<std::map<Key, flatbuffers::uoffset_t>> tables;
  std::vector<Offset<fb::Profile>> profiles;
  Classes newest, publicNames;
};

} // namespace

Expected<std::string> compileProfiles(ArrayRef<std::string> paths) {
  Packer packer;
  TRY(stored::forEachProfile(paths, [&](const stored::Profile &facts) { packer.add(facts); }));
  return packer.finish();
}

} // namespace ckpt
