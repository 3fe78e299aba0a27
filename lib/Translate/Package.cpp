#include "Translate/Package.h"

#include "BuiltIn/BuiltIn.h"
#include "IR/Paths.h"
#include "Support/Text.h"
#include "Torch/Raise.h"
#include "Translate/Construction.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

using namespace translate;

/// The first release that has buffers outside the state dict, and today's rules of promotion.
constexpr Version oldestTarget(1, 6);

/// A name in the folder `extra` that no other file has, and that Python would not import.
std::string extraName(StringRef original, llvm::StringSet<> &taken) {
  constexpr size_t longest = 100;
  std::string name = original.take_back(longest).str();
  for (char &c : name)
    c = llvm::isAlnum(c) || c == '.' || c == '-' ? c : '_';
  if (StringRef(name).ltrim('.').empty() || StringRef(name).contains_insensitive(".py") ||
      name.ends_with(".so"))
    name += ".txt";
  if (!taken.insert(StringRef(name).lower()).second)
    return extraName(formatted("{0}-{1}.txt", name, taken.size()), taken);
  return "extra/" + name;
}

Error raiseTensors(Graph &graph, ScriptProgram &program) {
  SmallVector<Value *> all{program.root};
  for (Value *constant : program.constants)
    all.push_back(constant ? constant : graph.none());
  graph.saves = {graph.archive(Container::Zip, graph.tuple(all))};
  TRY(raise(graph));
  ArrayRef<Value *> raised = cast<Tuple>(graph.saves[0]->root())->operands;
  program.root = raised[0];
  for (auto [constant, now] : llvm::zip(program.constants, raised.drop_front()))
    constant = constant ? now : nullptr;
  return Error::success();
}

void noteUnmarkedBuffers(const std::deque<Instance> &instances, Report &report) {
  std::vector<std::string> paths;
  for (const Instance &instance : instances)
    for (const Member &member : instance.members)
      if (!instance.declared->listsBuffers && member.role == Member::Role::OtherTensor &&
          isa_and_present<Tensor>(member.value))
        paths.push_back(joinPath(instance.path, member.name));
  if (!paths.empty())
    report.note("an archive from before torch 1.6 does not mark its buffers, so state_dict() "
                "leaves these out, as it does after torch.jit.load: " +
                listSome(paths, quote));
}

} // namespace

Expected<Package> translateScript(Graph &graph, StringRef archive, const Release &target,
                                  StringRef device, Report &report) {
  if (target.version < oldestTarget)
    return fail(
        "a package needs torch {0} or later; for {1}, --pass=state-dict extracts the weights",
        oldestTarget.getAsString(), target.name());
  ScriptProgram program = TRY(ScriptProgram::read(graph, archive));
  TRY(raiseTensors(graph, program));
  Rulebook rules;
  Overloads overloads(builtInProfiles(), rules);
  Checker checker(graph, program, overloads, rules);
  std::deque<Instance> instances = TRY(findInstances(checker));
  RealLayers layers = findRealLayers(instances, checker, target);

  Phrases phrases(checker, target, device, report);
  Sources sources(rules);
  Lowering lowering(phrases, layers, sources);
  Weights weights(graph, program, instances);
  Package package{sources.print(TRY(construct(instances, phrases, lowering, sources, weights)))};
  graph.saves = {graph.archive(Container::Zip, weights.finish())};

  noteUnmarkedBuffers(instances, report);
  llvm::StringSet<> taken;
  for (auto [name, data] : program.extras)
    package.extras.emplace_back(extraName(name, taken), data);
  report.change(
      "python",
      formatted(
          "a {0} became a Python package for {1}; {2} of its {3} modules are classes of torch.nn",
          program.kind, target.name(),
          llvm::count_if(instances, [](const Instance &each) { return each.layer != nullptr; }),
          instances.size()));
  return package;
}

} // namespace ckpt
