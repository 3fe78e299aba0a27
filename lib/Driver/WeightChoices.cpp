#include "Driver/WeightChoices.h"

#include "IR/Paths.h"
#include "IR/Subjects.h"
#include "Rules/Keys/ModuleState.h"
#include "Rules/Keys/Records.h"

namespace ckpt {
namespace {

/// How surely some tensors are a model's weights. Only the surest in a file are offered, so that a
/// loss with its class weights, or a list of scores, is never passed off as the model.
enum class Likelihood : uint8_t { MereTensors, Weights, Parameters };

struct Candidate {
  std::string path;
  bool isModel;
  Likelihood likelihood = Likelihood::MereTensors;
  uint64_t elements = 0;
};

std::optional<Candidate> candidateAt(Node *owner, Paths &paths) {
  auto space = llvm::expectedToOptional(KeySpace::of(owner));
  if (!space || isRecords(*space))
    return std::nullopt;
  Candidate candidate{paths.of(owner)->str(), space->isModule()};
  bool anyTensor = false, anyParameter = false;
  walk(owner, [&](Node &node) {
    anyTensor |= isTensorLike(&node);
    anyParameter |= isa<Variable>(node);
    if (auto *tensor = dyn_cast<Tensor>(&node))
      candidate.elements = llvm::SaturatingAdd(candidate.elements, tensor->elementCount());
  });
  if (!anyTensor)
    return std::nullopt;
  bool hasLayers = space->modules.size() > 1;
  if (space->isModule() ? anyParameter || hasLayers : namesParameters(*space))
    candidate.likelihood = Likelihood::Parameters;
  else if (space->hasWeights())
    candidate.likelihood = Likelihood::Weights;
  return candidate;
}

/// Where no name says that they are weights, the real ones may lie in something that we cannot
/// see into. An optimizer's state can be three times as large as they are.
bool holdsMost(Graph &graph, ArrayRef<Candidate> candidates, Likelihood likelihood) {
  uint64_t held = 0, all = 0;
  for (const Candidate &each : candidates)
    held = llvm::SaturatingAdd(held, each.elements);
  for (Tensor *tensor : collect<Tensor>(graph))
    all = llvm::SaturatingAdd(all, tensor->elementCount());
  return held >= (likelihood == Likelihood::Weights ? all / 4 : all);
}

Options passesFor(StringRef path, bool holdsModel) {
  Options passes;
  // A comma would end the option's value, and spaces around it would be lost.
  StringRef mark = path.find_first_of(",'\"") == StringRef::npos && path.trim() == path ? ""
                   : path.contains('"')                                                 ? "'"
                                                                                        : "\"";
  if (!path.empty())
    passes.push_back(("--pass=select{path=" + mark + path + mark + "}").str());
  if (holdsModel)
    passes.emplace_back("--pass=state-dict");
  return passes;
}

} // namespace

WeightChoices findWeightChoices(Graph &graph) {
  // Each candidate takes a walk, and candidates can hold one another.
  constexpr size_t mostCandidates = 256;
  std::vector<Node *> owners;
  for (const ModuleView &model : outermostModules(collect<Node>(graph)))
    owners.push_back(model.object);
  bool anyModel = !owners.empty();
  llvm::append_range(owners, Subjects(graph).stateDicts);
  Paths paths(graph);
  std::vector<Candidate> candidates;
  Likelihood surest = Likelihood::MereTensors;
  for (Node *owner : ArrayRef(owners).take_front(mostCandidates))
    if (auto candidate = candidateAt(owner, paths))
      surest = std::max(surest, candidates.emplace_back(*candidate).likelihood);
  llvm::erase_if(candidates, [&](const Candidate &each) { return each.likelihood < surest; });
  if (candidates.empty() ||
      (surest < Likelihood::Parameters && !holdsMost(graph, candidates, surest)))
    return {};

  WeightChoices choices;
  if (anyModel)
    choices.forAll.push_back(passesFor("", /*holdsModel=*/true));
  StringRef common = candidates[0].path;
  for (const Candidate &each : candidates)
    while (!common.empty() && !(each.path + ".").starts_with((common + ".").str()))
      common = splitKey(common).first;
  if (!common.empty() && owners.size() <= mostCandidates)
    choices.forAll.push_back(
        passesFor(common, llvm::any_of(candidates, std::mem_fn(&Candidate::isModel))));
  llvm::stable_sort(candidates,
                    [](const Candidate &a, const Candidate &b) { return a.elements > b.elements; });
  for (const Candidate &each : candidates)
    if (Options passes = passesFor(each.path, each.isModel);
        !each.path.empty() && !llvm::is_contained(choices.forAll, passes))
      choices.forOne.push_back(passes);
  return choices;
}

} // namespace ckpt
