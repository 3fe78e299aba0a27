#include "Formats/Repository.h"

#include "Formats/Formats.h"
#include "Formats/Names.h"
#include "Formats/ShardIndex.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"

namespace ckpt {
namespace {

namespace fs = llvm::sys::fs;

/// A link to a folder can lead in a circle.
constexpr size_t deepest = 8;

bool isForOtherFramework(StringRef name) {
  static const llvm::Regex pattern(
      R"(^(tf_model|flax_model|rust_model|openvino_model|diffusion_flax_model)[-.]|)"
      R"(\.(onnx|onnx_data|onnx\.data|gguf|tflite|mlmodel|mlpackage)$)");
  return pattern.match(name);
}

bool isEarlierStep(StringRef name) {
  return name.consume_front("checkpoint-") && llvm::all_of(name, llvm::isDigit);
}

/// Empty if nothing is there.
std::string realFolder(const Twine &path) {
  llvm::SmallString<128> real;
  return fs::real_path(path, real) ? "" : pathIn(real, "");
}

class Scanner {
public:
  Scanner(StringRef folder, Repository::Role role)
      : found{folder.str()}, lends(role == Repository::Role::Lender), home(realFolder(folder)) {
    // In Hugging Face's cache, a snapshot is links to the files of a folder beside all snapshots.
    if (size_t at = home.rfind("/snapshots/"); at != std::string::npos)
      blobs = home.substr(0, at) + "/blobs/";
  }

  Error scan(const std::string &subfolder, const FolderNames &names) {
    if (StringRef(subfolder).count('/') > deepest)
      return fail("its subfolders are nested more than {0} deep", deepest);
    std::set<std::string> shards;
    for (const auto &[set, name] : weightsIn(names))
      found.weights.push_back({subfolder, set, subfolder + name});
    for (StringRef name : names)
      if (WeightsName::parse(name) && !indexSuffixOf(name).empty())
        shards.merge(shardsListedIn(
            TRY(within(quote(name), MappedFile::open(pathIn(found.folder, subfolder + name))))
                ->bytes()));
    for (StringRef name : names) {
      name.consume_back("/");
      if (WeightsName::ofPart(name) || shards.contains(name.str()))
        found.weightFiles.push_back(subfolder + name.str());
      else if (!name.starts_with(".") || name == ".gitattributes")
        TRY(add(subfolder + name.str(), name));
    }
    return Error::success();
  }

  Repository found;

private:
  Error add(const std::string &name, StringRef last) {
    std::string path = pathIn(found.folder, name), real = realFolder(path);
    bool isFolder = fs::is_directory(path);
    FolderNames inner = isFolder ? TRY(within(quote(name), listFolder(path))) : FolderNames();
    bool isCheckpoint = !checkpointSuffixOf(last).empty() || last.ends_with(".distcp") ||
                        last.ends_with(".metadata");
    bool isOtherWeights = isForOtherFramework(last) || isEarlierStep(last) ||
                          joinedFormatOf(inner) || last == "latest";
    if (lends && (isCheckpoint || isOtherWeights || !weightsIn(inner).empty()))
      return Error::success();
    if (isOtherWeights) {
      found.leftOut.push_back(name);
      return Error::success();
    }
    if (isFolder)
      return scan(name + "/", inner);
    found.others.push_back(name);
    if (isCheckpoint)
      found.checkpoints.push_back(name);
    if (!real.empty() && !real.starts_with(home) && (blobs.empty() || !real.starts_with(blobs)))
      found.outsideLinks.push_back(name);
    return Error::success();
  }

  bool lends;
  std::string home, blobs;
};

} // namespace

bool isRepository(const FolderNames &names) {
  return names.contains(modelConfigName) || names.contains(adapterConfigName) ||
         names.contains("model_index.json") || names.contains("modules.json");
}

Expected<Repository> Repository::at(StringRef folder, Role role) {
  Scanner scanner(folder, role);
  TRY(scanner.scan("", TRY(listFolder(folder))));
  return std::move(scanner.found);
}

} // namespace ckpt
