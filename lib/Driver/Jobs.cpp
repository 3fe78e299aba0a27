#include "Driver/Jobs.h"

#include "Driver/Names.h"
#include "Support/Text.h"

#include "llvm/Support/Path.h"

namespace ckpt {
namespace {

/// Loaders tell the format of a file by its name. A sharded set becomes one file, or a folder.
std::string outputName(StringRef name, const Request &request) {
  name.consume_back(indexSuffix);
  StringRef suffix = suffixOf(name), stem = name.drop_back(suffix.size());
  if (!request.maxShardSize.empty())
    return stem.str();
  if (!request.emit.empty())
    return (name + "." + request.emit).str();
  if (const SaveFormat *format = formatByName(request.target))
    return (stem + format->traits.suffix).str();
  bool forTorch = !request.target.empty() || !request.env.empty() || request.weightsOnly;
  return (forTorch && formatBySuffix(suffix) ? stem + ".pth" : Twine(name)).str();
}

class Finder {
public:
  Finder(const Listing &listing, StringRef outputFolder, const Request &request)
      : listing(listing), outputFolder(outputFolder), outputPlace(listing.placeOf(outputFolder)),
        request(request) {}

  void addFile(StringRef input, StringRef name) {
    if (!added.emplace(input, name).second)
      return;
    jobs.all.push_back({input.str(), outputName(name, request)});
    if (input.ends_with(indexSuffix))
      jobs.all.back().shards = shardsOf(input);
  }

  /// Hidden files, and links to folders, are passed over.
  void addFolder(StringRef folder, const std::string &prefix) {
    auto names = listing.namesIn(folder);
    if (!names) {
      jobs.all.push_back({folder.str(), prefix, {}, llvm::toString(names.takeError())});
      return;
    }
    for (const std::string &name : *names) {
      std::string input = pathIn(folder, StringRef(name).rtrim('/'));
      if (name[0] == '.')
        continue;
      if (name.ends_with('/')) {
        if (outputPlace.empty() || listing.placeOf(input) != outputPlace)
          addFolder(input, prefix + name);
      } else if (suffixOf(name).empty()) {
        jobs.ignored.push_back(input);
      } else {
        addFile(input, prefix + name);
      }
    }
  }

  Jobs finish() {
    llvm::StringSet<> shards, inputs;
    for (const Job &job : jobs.all) {
      shards.insert_range(job.shards);
      inputs.insert(listing.placeOf(job.input));
    }
    for (StringRef shard : shards.keys())
      inputs.insert(listing.placeOf(shard));
    inputs.erase("");
    std::erase_if(jobs.all, [&](const Job &job) { return shards.contains(job.input); });
    llvm::StringMap<StringRef> owners;
    for (Job &job : jobs.all) {
      auto [owner, fresh] = owners.try_emplace(job.name, job.input);
      if (!fresh)
        job.obstacle = formatted("its output {0} would replace that of {1}", quote(job.name),
                                 quote(llvm::sys::path::filename(owner->second)));
      else if (!outputFolder.empty() &&
               inputs.contains(listing.placeOf(pathIn(outputFolder, job.name))))
        job.obstacle = "its output would replace an input; choose another output folder";
    }
    return std::move(jobs);
  }

private:
  /// An index that cannot be read lists nothing here, and is refused in its turn.
  std::vector<std::string> shardsOf(StringRef index) const {
    auto weights = llvm::expectedToOptional(readShardIndex(listing.textOf(index)));
    std::set<std::string> paths;
    for (const auto &[key, name] : weights.value_or(WeightMap()))
      paths.insert(index.drop_back(llvm::sys::path::filename(index).size()).str() + name);
    return {paths.begin(), paths.end()};
  }

  const Listing &listing;
  StringRef outputFolder;
  std::string outputPlace;
  const Request &request;
  Jobs jobs;
  std::set<std::pair<std::string, std::string>> added;
};

} // namespace

Jobs findJobs(const Listing &listing, ArrayRef<BatchInput> inputs, StringRef outputFolder,
              const Request &request) {
  Finder finder(listing, outputFolder, request);
  for (const auto &[path, name] : inputs)
    if (listing.isFolder(path))
      finder.addFolder(path, name.empty() ? "" : name + "/");
    else
      finder.addFile(path, name);
  return finder.finish();
}

} // namespace ckpt
