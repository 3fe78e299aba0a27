#include "Passes/CheckpointOption.h"

#include "Formats/Distributed/RankFile.h"
#include "Formats/Open.h"
#include "Formats/ShardIndex.h"
#include "Formats/WeightsName.h"
#include "IR/Paths.h"
#include "Passes/JsonValues.h"
#include "Rules/Keys/KeySpace.h"
#include "Support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace ckpt {
namespace {

namespace fs = llvm::sys::fs;

StringRef folderAt(StringRef path) { return fs::is_directory(path) ? path : folderOf(path); }

bool isJoined(StringRef path) {
  auto names = llvm::expectedToOptional(listFolder(path));
  return names && joinedFormatOf(*names);
}

/// The file that Hugging Face's libraries would read from a folder.
std::string fileAt(StringRef path) {
  if (!fs::is_directory(path) || isJoined(path))
    return path.str();
  return llvm::expectedToOptional(findWeights(path, adapterStem)).value_or(path.str());
}

/// Those that reading it opens.
std::set<std::string> namesOfJoined(StringRef folder) {
  Graph graph;
  Report remarks;
  llvm::consumeError(openGraph(graph, folder, remarks));
  std::set<std::string> names;
  for (StringRef path : graph.pathsRead())
    names.insert(path.drop_front(pathIn(folder, "").size()).str());
  return names;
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
    all.push_back(pathIn(folder, name));
  return all;
}

CheckpointOption::Files CheckpointOption::files() const {
  std::string file = fileAt(path);
  Files found{folderAt(path).str(), {}};
  std::set<std::string> names;
  if (isJoined(path))
    names = namesOfJoined(path);
  else if (auto opened = llvm::expectedToOptional(MappedFile::open(file)))
    (names = shardsListedIn((*opened)->bytes())).insert(llvm::sys::path::filename(file).str());
  names.insert(json.str());
  llvm::copy_if(names, std::back_inserter(found.names),
                [&](StringRef name) { return fs::is_regular_file(pathIn(found.folder, name)); });
  return found;
}

Expected<Value *> CheckpointOption::open(Workspace &workspace) const {
  auto other = std::make_unique<Graph>();
  std::string file = fileAt(path), beside = pathIn(folderAt(path), json);
  // What its reader remarks on would be lost with the rest of it, and is no part of the result.
  Report remarks;
  TRY(within(file, openGraph(*other, file, remarks, /*forWeights=*/true)));
  if (std::string part = describeUnmarkedPart(*other); !part.empty())
    return fail("{0}: it holds only {1}; {2}", file, part, adviceForPart(*other));
  for (const auto &[name, doubt] : other->doubts)
    workspace.report.refuse(name, Twine(file) + ": " + doubt);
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
