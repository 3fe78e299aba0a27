#include "Formats/ShardIndex.h"

#include "Support/Errors.h"
#include "Support/Folders.h"
#include "Support/Json.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include "llvm/Support/JSON.h"

namespace ckpt {

bool isShardIndex(StringRef bytes) {
  return bytes.size() <= limits::jsonBytes && bytes.ltrim().starts_with("{") &&
         bytes.contains("\"weight_map\"");
}

Expected<WeightMap> readShardIndex(StringRef bytes) {
  WeightMap weights;
  for (const auto &[section, text] : TRY(parseJsonObject(bytes))) {
    if (section != "weight_map")
      continue;
    for (const auto &[key, value] : TRY(parseJsonObject(text))) {
      std::string file = TRY(within(quote(key), parseJsonString(value)));
      if (!isFileName(file))
        return fail("{0} is in {1}, which is not the name of a file beside the index", quote(key),
                    quote(file));
      weights[key] = std::move(file);
    }
  }
  if (weights.empty())
    return fail("its weight_map lists no tensor");
  return weights;
}

std::set<std::string> shardsListedIn(StringRef bytes) {
  std::set<std::string> names;
  if (auto weights =
          isShardIndex(bytes) ? llvm::expectedToOptional(readShardIndex(bytes)) : std::nullopt)
    for (const auto &[key, file] : *weights)
      names.insert(file);
  return names;
}

Expected<std::vector<std::string>> notesInShardIndex(StringRef bytes) {
  std::vector<std::string> names;
  for (const auto &[section, text] : TRY(parseJsonObject(bytes))) {
    if (section == "metadata" && text.starts_with("{")) {
      for (const JsonMember &member : TRY(parseJsonObject(text)))
        if (!llvm::is_contained({"total_size", "total_parameters", "format"},
                                StringRef(member.key)))
          names.push_back("metadata." + member.key);
    } else if (section != "weight_map" && text != "null") {
      names.push_back(section);
    }
  }
  return names;
}

void writeShardIndex(raw_ostream &out, const WeightMap &weights, uint64_t totalSize) {
  llvm::json::OStream json(out, 2);
  json.object([&] {
    json.attributeObject("metadata", [&] { json.attribute("total_size", totalSize); });
    json.attributeObject("weight_map", [&] {
      for (const auto &[key, file] : weights)
        json.attribute(key, file);
    });
  });
  out << '\n';
}

} // namespace ckpt
