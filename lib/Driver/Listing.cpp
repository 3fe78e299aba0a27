#include "Driver/Listing.h"

#include "Support/Errors.h"
#include "Support/FileState.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"

#include <map>

namespace ckpt {
namespace {

namespace fs = llvm::sys::fs;
namespace json = llvm::json;

class LocalListing : public Listing {
public:
  bool isFolder(StringRef path) const override { return fs::is_directory(path); }

  Expected<FolderNames> namesIn(StringRef folder) const override { return listFolder(folder); }

  std::optional<std::string> versionOf(StringRef path) const override {
    return versionOfFile(path);
  }

  std::string placeOf(StringRef path) const override {
    llvm::SmallString<128> place;
    return fs::real_path(path, place) ? "" : place.str().str();
  }

  std::string textOf(StringRef path) const override {
    auto file = llvm::expectedToOptional(MappedFile::open(path));
    return file ? (*file)->bytes().take_front(limits::jsonBytes).str() : "";
  }
};

struct ListedFile {
  std::string place, text;
  std::optional<std::string> version;
};

bool fromJSON(const json::Value &value, ListedFile &entry,
              json::Path path) { // NOLINT(readability-identifier-naming): LLVM looks for this name.
  json::ObjectMapper fields(value, path);
  return fields && fields.map("place", entry.place) && fields.map("version", entry.version) &&
         fields.mapOptional("text", entry.text);
}

class GivenListing : public Listing {
public:
  explicit GivenListing(std::map<std::string, ListedFile> entries) : entries(std::move(entries)) {}

  bool isFolder(StringRef path) const override { return find(path) && !find(path)->version; }

  Expected<FolderNames> namesIn(StringRef folder) const override {
    FolderNames names;
    std::string prefix = pathIn(folder, "");
    for (auto at = entries.lower_bound(prefix);
         at != entries.end() && at->first.starts_with(prefix); ++at) {
      StringRef rest = StringRef(at->first).substr(prefix.size());
      if (StringRef name = rest.split('/').first; !name.empty() && at->second.version)
        names.insert(rest.take_front(name.size() + 1).str());
    }
    return names;
  }

  std::optional<std::string> versionOf(StringRef path) const override {
    return find(path) ? find(path)->version : std::nullopt;
  }

  std::string placeOf(StringRef path) const override {
    if (const ListedFile *entry = find(path))
      return entry->place;
    auto [folder, name] = path.rsplit('/');
    return name.empty() ? "" : pathIn(placeOf(folder), name);
  }

  std::string textOf(StringRef path) const override { return find(path) ? find(path)->text : ""; }

private:
  const ListedFile *find(StringRef path) const {
    auto found = entries.find(path.rtrim('/').str());
    return found == entries.end() ? nullptr : &found->second;
  }

  std::map<std::string, ListedFile> entries;
};

} // namespace

std::unique_ptr<Listing> Listing::local() { return std::make_unique<LocalListing>(); }

Expected<std::unique_ptr<Listing>> Listing::parse(StringRef text) {
  using Entries = std::map<std::string, ListedFile>;
  return std::make_unique<GivenListing>(TRY(json::parse<Entries>(text)));
}

} // namespace ckpt
