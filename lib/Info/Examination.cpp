#include "Info/Examination.h"

#include "Driver/Files.h"
#include "Info/Readable.h"
#include "Support/Text.h"
#include "Torch/Raise.h"

#include "llvm/Support/Path.h"

namespace ckpt {
namespace {

Error openWhole(Graph &graph, StringRef path, Report &report) {
  TRY(openGraph(graph, path, report));
  return raiseEmbeddedSaves(graph, report);
}

std::string firstError(const Report &report) {
  for (const Finding &finding : report.findings())
    if (finding.severity == Severity::Error)
      return finding.message;
  return "";
}

/// Beside the input, so that files of one name in several folders do not meet.
std::string outputFor(StringRef path, Version release) {
  path = path.rtrim('/');
  StringRef extension = llvm::sys::path::extension(path);
  bool holdsOtherFormat = llvm::is_contained({".safetensors", ".json", ".ckir"}, extension);
  return shellPath(path.drop_back(extension.size()) + "-torch-" + release.getAsString() +
                   (holdsOtherFormat ? ".pth" : extension));
}

} // namespace

std::string shellPath(const Twine &path) {
  std::string text = path.str();
  // These would be taken for an option, or for a file of options.
  return shellWord(text.starts_with('-') || text.starts_with('@') ? "./" + text : text);
}

Examination::Examination(StringRef path, const Registry &registry)
    : path(path), registry(registry), assessor(registry, graph, [this](Graph &copy) {
        Report repeated;
        return openWhole(copy, this->path, repeated);
      }) {}

Expected<std::unique_ptr<Examination>> Examination::of(StringRef path, const Registry &registry,
                                                       Report &report) {
  std::unique_ptr<Examination> file(new Examination(path, registry));
  TRY(openWhole(file->graph, path, report));
  report.locate(file->graph);
  file->format = nameOf(file->graph.saves[0]->container);
  file->contents = takeStock(file->graph, registry);
  file->writers = findWriters(file->graph, registry.profiles());
  return file;
}

Error Examination::assess(const Plan &plan, Report &report, bool firstOnly) {
  return assessor.assess(plan, report, firstOnly);
}

Expected<std::vector<Verdict>> Examination::timeline(Plan plan) {
  std::vector<Verdict> verdicts;
  for (const Profile &profile : registry.profiles().all()) {
    plan.aimAt({profile.release(), &profile});
    Report report;
    TRY(assess(plan, report, /*firstOnly=*/true));
    verdicts.push_back({&profile, firstError(report)});
  }
  return verdicts;
}

std::string Examination::restrictedObstacle() {
  Report report;
  checkRestricted(graph, *registry.profiles().all().back().restrictedLoader(), report);
  return firstError(report);
}

bool Examination::isOffCpu() const {
  return llvm::any_of(contents.devices,
                      [](StringRef device) { return device != "cpu" && device != "meta"; });
}

Fix Examination::fix(Plan plan, StringRef flags, bool needed) {
  std::string options = flags.str();
  if (isOffCpu()) {
    plan.settings.mapLocation = "cpu";
    options += " --map-location=cpu";
  }
  auto attempt = [&](bool weightsOnly) {
    Graph copy;
    Report report;
    plan.weightsOnly = weightsOnly;
    Error error = openGraph(copy, path, report);
    return error ? llvm::toString(std::move(error))
                 : llvm::toString(runPlan(copy, plan, registry, report)) + firstError(report);
  };
  // Where the restricted loader is the default, a file is not cured until that takes it.
  const fb::RestrictedLoader *loader = plan.target->profile->restrictedLoader();
  bool required = plan.weightsOnly;
  bool desired = loader && loader->is_default() && graph.saves[0]->container != Container::Pickle &&
                 !restrictedObstacle().empty();
  if (!needed && !desired)
    return {};
  std::string obstacle = attempt(required || desired);
  if (!needed && !obstacle.empty())
    return {};
  if (!obstacle.empty() && desired && !required)
    obstacle = attempt(false);
  if (!obstacle.empty())
    return {"", obstacle};
  return {formatted("ckpt-opt {0} --target=torch-{1}{2}{3} -o {4}", shellPath(path),
                    plan.target->version.getAsString(), options,
                    plan.weightsOnly ? " --weights-only" : "",
                    outputFor(path, plan.target->version)),
          ""};
}

} // namespace ckpt
