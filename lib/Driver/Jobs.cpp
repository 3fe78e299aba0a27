#include "Driver/Jobs.h"

#include "Formats/Names.h"
#include "Formats/Repository.h"
#include "Formats/ShardIndex.h"
#include "Support/Text.h"

#include "llvm/Support/Path.h"

namespace ckpt {
namespace {

/// Null where the result keeps the format of its input.
const SaveFormat *formatAskedFor(const Request &request) {
  if (const SaveFormat *format = formatByName(request.target))
    return format;
  bool forTorch = !request.target.empty() || !request.env.empty() || request.weightsOnly;
  return forTorch ? &checkpointFormat() : nullptr;
}

/// Loaders tell the format of a file by its name. A sharded set becomes one file, or a folder.
std::string outputName(StringRef name, const Request &request, bool isInRepository) {
  StringRef last = llvm::sys::path::filename(name), folder = name.drop_back(last.size());
  const SaveFormat *format = formatAskedFor(request);
  std::string file = last.drop_back(indexSuffixOf(last).size()).str();
  if (auto set = WeightsName::parse(last)) {
    const SaveFormat &own =
        last.contains(".safetensors") ? safetensorsFormat() : checkpointFormat();
    // Outside a repository, `model.safetensors` is a name like any other.
    if (format && request.emit.empty() && request.maxShardSize.empty() &&
        (isInRepository || format != &checkpointFormat()))
      return (folder + set->file(*format)).str();
    file = set->file(own);
  }
  StringRef suffix = checkpointSuffixOf(file), stem = StringRef(file).drop_back(suffix.size());
  if (request.writesFolder())
    return (folder + stem).str();
  if (!request.emit.empty())
    return (folder + file + "." + request.emit).str();
  if (format && format != &checkpointFormat())
    return (folder + stem + format->traits.suffix).str();
  return (format && formatBySuffix(suffix) ? folder + stem + ".pth" : folder + file).str();
}

class Finder {
public:
  Finder(const Listing &listing, StringRef outputFolder, const Request &request)
      : listing(listing), outputFolder(outputFolder), outputPlace(listing.placeOf(outputFolder)),
        request(request) {}

  void addFile(StringRef input, StringRef name, bool isInRepository = false) {
    Job &job = jobs.all.emplace_back(input.str(), outputName(name, request, isInRepository));
    // An index that cannot be read lists nothing here, and is refused in its turn.
    if (!indexSuffixOf(input).empty())
      for (const std::string &shard : shardsListedIn(listing.textOf(input)))
        job.shards.push_back(input.drop_back(llvm::sys::path::filename(input).size()).str() +
                             shard);
  }

  /// Hidden files, and links to folders, are passed over.
  void addFolder(StringRef folder, const std::string &prefix) {
    auto names = listing.namesIn(folder);
    if (!names) {
      jobs.all.push_back({folder.str(), prefix, {}, llvm::toString(names.takeError())});
      return;
    }
    if (isOneJob(*names, request))
      return addWhole(folder, StringRef(prefix).rtrim('/'));
    std::map<WeightsName, std::string> best = weightsIn(*names);
    // The same weights in two formats would have one output.
    auto isTwin = [&](StringRef name) {
      auto set = WeightsName::ofPart(name);
      return set && formatAskedFor(request) && isRepository(*names) && best.contains(*set) &&
             name.contains(".safetensors") != StringRef(best[*set]).contains(".safetensors");
    };
    for (const std::string &name : *names) {
      std::string input = pathIn(folder, StringRef(name).rtrim('/'));
      if (name[0] == '.')
        continue;
      if (name.ends_with('/')) {
        if (outputPlace.empty() || listing.placeOf(input) != outputPlace)
          addFolder(input, prefix + name);
      } else if (checkpointSuffixOf(name).empty() || isTwin(name)) {
        jobs.ignored.push_back(input);
      } else {
        addFile(input, prefix + name, isRepository(*names));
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
    llvm::StringSet<> seen;
    llvm::erase_if(jobs.all, [&](const Job &job) {
      return shards.contains(job.input) || !seen.insert(job.input + '\0' + job.name).second;
    });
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
  void addWhole(StringRef folder, StringRef name) {
    std::string own =
        (name.empty() ? llvm::sys::path::filename(listing.placeOf(folder)) : name).str();
    Job &job = jobs.all.emplace_back(
        folder.str(), request.writesFolder() ? own : outputName(own + ".pth", request, false));
    if (Error error = filesBelow(listing, folder).moveInto(job.shards))
      job.obstacle = llvm::toString(std::move(error));
  }

  const Listing &listing;
  StringRef outputFolder;
  std::string outputPlace;
  const Request &request;
  Jobs jobs;
};

} // namespace

bool isOneJob(const FolderNames &names, const Request &request) {
  const JoinedFormat *joined = joinedFormatOf(names);
  return joined == &dcpFormat() || joined == &dcpSafetensorsFormat() ||
         (joined && (request.writesFolder() || formatByName(request.target))) ||
         (request.emit == "pretrained" && isRepository(names));
}

Expected<std::vector<std::string>> filesBelow(const Listing &listing, StringRef folder) {
  std::vector<std::string> paths;
  for (StringRef name : TRY(listing.namesIn(folder)))
    if (!name.ends_with("/"))
      paths.push_back(pathIn(folder, name));
    else if (!name.starts_with("."))
      llvm::append_range(paths, TRY(filesBelow(listing, pathIn(folder, name.drop_back()))));
  return paths;
}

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
