#include "Formats/WeightsName.h"

#include "Formats/Formats.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace ckpt {
namespace {

std::string stemFor(const WeightsName &name, const SaveFormat &format) {
  return name.stem.empty() ? format.traits.shardStem.str() : name.stem;
}

std::string dotted(StringRef variant) { return variant.empty() ? "" : "." + variant.str(); }

/// Libraries take safetensors before a checkpoint, and one file before an index.
int rankOf(StringRef name) {
  return 2 * !name.contains(safetensorsFormat().traits.suffix) + !indexSuffixOf(name).empty();
}

} // namespace

std::optional<WeightsName> WeightsName::parse(StringRef name) {
  StringRef ending = indexSuffixOf(name);
  SmallVector<StringRef> words(llvm::split(name.drop_back(ending.size()), '.'));
  // An index names its variant after the format, or else after "index".
  if (StringRef variant = ending.rsplit('.').first.substr(strlen(".index.")); !variant.empty())
    words.push_back(variant);
  if (words.size() < 2 || words.size() > 3)
    return std::nullopt;
  for (const SaveFormat *format : {&safetensorsFormat(), &checkpointFormat()}) {
    StringRef stem = words[0], suffix = format->traits.shardSuffix.drop_front();
    StringRef variant = words.size() == 2 ? "" : ending.empty() ? words[1] : words[2];
    bool isTransformers = stem == format->traits.shardStem;
    if ((ending.empty() ? words.back() : words[1]) == suffix && !variant.contains("-of-") &&
        (isTransformers || stem == diffusersStem || stem == adapterStem))
      return WeightsName{isTransformers ? "" : stem.str(), variant.str()};
  }
  return std::nullopt;
}

std::optional<WeightsName> WeightsName::ofPart(StringRef name) {
  static const llvm::Regex numbers("-[0-9]+-of-[0-9]+");
  return parse(numbers.sub("", name));
}

std::string WeightsName::file(const SaveFormat &format) const {
  return stemFor(*this, format) + dotted(variant) + format.traits.shardSuffix.str();
}

std::string WeightsName::index(const SaveFormat &format) const {
  return formatted("{0}{1}.index{2}.json", stemFor(*this, format), format.traits.shardSuffix,
                   dotted(variant));
}

std::string WeightsName::shard(const SaveFormat &format, size_t number, size_t count) const {
  return formatted("{0}{1}-{2:d5}-of-{3:d5}{4}", stemFor(*this, format), dotted(variant), number,
                   count, format.traits.shardSuffix);
}

StringRef indexSuffixOf(StringRef name) {
  StringRef ending = name.substr(name.rfind(".index."));
  return ending.ends_with(".json") && ending.count('.') <= 3 && !ending.contains('/') ? ending : "";
}

std::map<WeightsName, std::string> weightsIn(const FolderNames &names) {
  std::map<WeightsName, std::string> sets;
  for (const std::string &name : names)
    if (auto set = WeightsName::parse(name))
      if (std::string &best = sets[*set]; best.empty() || rankOf(name) < rankOf(best))
        best = name;
  return sets;
}

Expected<std::string> findWeights(StringRef folder, std::optional<StringRef> preferredStem) {
  FolderNames names = TRY(listFolder(folder));
  std::vector<std::string> plain, variants, subfolders;
  for (const auto &[set, name] : weightsIn(names)) {
    if (set.stem == preferredStem && set.variant.empty())
      return pathIn(folder, name);
    (set.variant.empty() ? plain : variants).push_back(pathIn(folder, name));
  }
  for (StringRef name : names) {
    if (!indexSuffixOf(name).empty() && !WeightsName::parse(name))
      plain.push_back(pathIn(folder, name));
    auto inner = name.ends_with("/") ? llvm::expectedToOptional(listFolder(pathIn(folder, name)))
                                     : std::nullopt;
    if (inner && (joinedFormatOf(*inner) || !weightsIn(*inner).empty()))
      subfolders.push_back(pathIn(folder, name.drop_back()));
  }
  const std::vector<std::string> &found = plain.empty() ? variants : plain;
  if (found.size() == 1)
    return found[0];
  if (found.empty() && subfolders.empty())
    return fail(
        "this is a folder, not a file, and has no *.index.json of a sharded set, no weights "
        "under a usual name and no distributed checkpoint");
  return fail("this folder holds {0}; name one of {1}",
              found.empty() ? "checkpoints only in its subfolders" : "several sets of weights",
              listSome(found.empty() ? subfolders : found, shellWord));
}

} // namespace ckpt
