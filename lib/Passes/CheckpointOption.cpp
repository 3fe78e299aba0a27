#include "Passes/CheckpointOption.h"

#include "Formats/Open.h"
#include "Formats/ShardIndex.h"
#include "Formats/Shards.h"
#include "IR/Paths.h"
#include "Passes/JsonValues.h"
#include "Rules/Keys/KeySpace.h"
#include "Support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

namespace ckpt {
namespace {

namespace fs = llvm::sys::fs;

std::string inFolder(StringRef folder, const Twine &name) {
  return (folder.empty() ? name : folder.rtrim('/') + "/" + name).str();
}

StringRef folderOf(StringRef path) {
  return fs::is_directory(path) ? path : llvm::sys::path::parent_path(path);
}

/// The file that Hugging Face's libraries would read from a folder.
std::string fileAt(StringRef path) {
  if (!fs::is_directory(path))
    return path.str();
  for (StringRef stem : {"adapter_model", "model", "pytorch_model", "diffusion_pytorch_model"})
    for (StringRef suffix : {".safetensors", ".bin"})
      if (std::string file = inFolder(path, stem + suffix); fs::exists(file))
        return file;
  return llvm::expectedToOptional(findIndex(path)).value_or(path.str());
}

Expected<Value *> adopt(Workspace &workspace, std::unique_ptr<Graph> other, StringRef name,
                        Value *json) {
  if (other->saves.size() != 1)
    return fail("it holds {0} saves, not one", other->saves.size());
  std::vector<Node *> models = TRY(modelsIn(*other));
  std::vector<Value *> values(models.begin(), models.end());
  OtherCheckpoint opened{.path = name.str(), .json = json};
  for (Paths paths(*other); Node *model : models)
    opened.models.emplace_back(paths.to(model).value_or(""), nullptr);
  values.push_back(other->saves[0]->root());
  workspace.graph.adopt(std::move(other), values);
  for (auto [model, copy] : llvm::zip(opened.models, values))
    model.second = copy;
  workspace.checkpoints[values.back()] = std::move(opened);
  return values.back();
}

} // namespace

std::vector<std::string> CheckpointOption::Files::paths() const {
  std::vector<std::string> all;
  all.reserve(names.size());
  for (StringRef name : names)
    all.push_back(inFolder(folder, name));
  return all;
}

CheckpointOption::Files CheckpointOption::files() const {
  std::string file = fileAt(path);
  Files found{folderOf(path).str(), {}};
  std::set<std::string> names{llvm::sys::path::filename(file).str(), json.str()};
  if (auto opened = llvm::expectedToOptional(MappedFile::open(file));
      opened && isShardIndex((*opened)->bytes()))
    for (const auto &[key, shard] :
         llvm::expectedToOptional(readShardIndex((*opened)->bytes())).value_or(WeightMap()))
      names.insert(shard);
  llvm::copy_if(names, std::back_inserter(found.names),
                [&](StringRef name) { return fs::is_regular_file(inFolder(found.folder, name)); });
  return found;
}

Expected<Value *> CheckpointOption::open(Workspace &workspace) const {
  auto other = std::make_unique<Graph>();
  std::string file = fileAt(path), beside = inFolder(folderOf(path), json);
  // What its reader remarks on would be lost with the rest of it, and is no part of the result.
  Report remarks;
  TRY(within(file, openGraph(*other, file, remarks, /*forWeights=*/true)));
  Value *settings = workspace.graph.none();
  if (!json.empty() && fs::exists(beside)) {
    const MappedFile &text = other->keep(TRY(within(beside, MappedFile::open(beside))));
    settings = TRY(within(beside, valueOfJson(workspace.graph, text.bytes())));
  }
  return within(file, adopt(workspace, std::move(other), path, settings));
}

Expected<Value *> CheckpointOption::parse(Workspace &workspace) const {
  auto other = std::make_unique<Graph>();
  TRY(openText(*other, other->keep(textOfValue(path))));
  return adopt(workspace, std::move(other), "the other checkpoint", workspace.graph.none());
}

} // namespace ckpt
