#include "Driver/Jobs.h"

#include "Container/ShardIndex.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

namespace ckpt {
namespace {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// ckpt_opt.convert_many has the same list.
constexpr StringRef suffixes[] = {".pth.tar", ".pt.tar", ".pth",         ".pt",      ".bin",
                                  ".ckpt",    ".pkl",    ".safetensors", indexSuffix};

StringRef suffixOf(StringRef name) {
  const StringRef *found =
      llvm::find_if(suffixes, [&](StringRef suffix) { return name.ends_with_insensitive(suffix); });
  return name.take_back(found == std::end(suffixes) ? 0 : found->size());
}

/// Loaders tell the format of a file by its name. A sharded set becomes one file, or a folder.
std::string outputName(StringRef name, const Request &request) {
  name.consume_back(indexSuffix);
  StringRef suffix = suffixOf(name), stem = name.drop_back(suffix.size());
  if (!request.maxShardSize.empty())
    return stem.str();
  if (!request.emit.empty())
    return (name + "." + request.emit).str();
  if (request.target == "safetensors")
    return (stem + ".safetensors").str();
  bool forTorch = !request.target.empty() || !request.env.empty() || request.weightsOnly;
  return (forTorch && suffix == ".safetensors" ? stem + ".pth" : Twine(name)).str();
}

/// An index that cannot be read lists nothing here, and is refused in its turn.
std::vector<std::string> shardsOf(StringRef index) {
  auto file = llvm::expectedToOptional(MappedFile::open(index));
  auto weights = file ? llvm::expectedToOptional(readShardIndex((*file)->bytes())) : std::nullopt;
  std::set<std::string> paths;
  for (const auto &[key, name] : weights.value_or(WeightMap()))
    paths.insert(index.drop_back(path::filename(index).size()).str() + name);
  return {paths.begin(), paths.end()};
}

class Finder {
public:
  Finder(StringRef outputFolder, const Request &request)
      : outputFolder(outputFolder), request(request) {}

  void addFile(StringRef input, StringRef name) {
    jobs.all.push_back({input.str(), outputName(name, request)});
    if (input.ends_with(indexSuffix))
      jobs.all.back().shards = shardsOf(input);
  }

  /// Hidden files, and links to folders, are passed over.
  void addFolder(const std::string &folder, const std::string &prefix) {
    std::set<std::string> names;
    std::error_code code;
    for (fs::directory_iterator entry(folder, code), end; !code && entry != end;
         entry.increment(code))
      names.insert(path::filename(entry->path()).str());
    if (code)
      jobs.all.push_back({folder, prefix, {}, "cannot read the folder: " + code.message()});
    for (const std::string &name : names) {
      std::string input = StringRef(folder).rtrim('/').str() + "/" + name;
      if (name[0] == '.' || fs::equivalent(input, outputFolder))
        continue;
      if (fs::is_directory(input) && !fs::is_symlink_file(input))
        addFolder(input, prefix + name + "/");
      else if (suffixOf(name).empty())
        jobs.ignored.push_back(input);
      else
        addFile(input, prefix + name);
    }
  }

  Jobs finish() {
    llvm::StringSet<> shards;
    std::set<fs::UniqueID> inputs;
    for (const Job &job : jobs.all) {
      shards.insert_range(job.shards);
      if (fs::UniqueID id; !fs::getUniqueID(job.input, id))
        inputs.insert(id);
    }
    std::erase_if(jobs.all, [&](const Job &job) { return shards.contains(job.input); });

    llvm::StringMap<StringRef> owners;
    for (Job &job : jobs.all) {
      auto [owner, fresh] = owners.try_emplace(job.name, job.input);
      fs::UniqueID id;
      if (!fresh)
        job.obstacle = formatted("its output {0} would replace that of {1}", quote(job.name),
                                 quote(path::filename(owner->second)));
      else if (!outputFolder.empty() && !fs::getUniqueID(outputFolder + "/" + job.name, id) &&
               inputs.contains(id))
        job.obstacle = "its output would replace an input; choose another --output-dir";
    }
    return std::move(jobs);
  }

private:
  StringRef outputFolder;
  const Request &request;
  Jobs jobs;
};

} // namespace

Expected<Jobs> findJobs(ArrayRef<std::string> inputs, StringRef outputFolder,
                        const Request &request) {
  Finder finder(outputFolder, request);
  for (const std::string &input : inputs)
    if (input == "-")
      return misuse("the standard input has no name for --output-dir; use -o");
    else if (fs::is_directory(input))
      finder.addFolder(input, "");
    else
      finder.addFile(input, path::filename(input));
  Jobs jobs = finder.finish();
  if (jobs.all.empty())
    return fail("found no checkpoint: in a folder, their names end in {0}",
                llvm::make_range(std::begin(suffixes), std::end(suffixes)));
  return jobs;
}

} // namespace ckpt
