#include "Info/Examination.h"

#include "BuiltIn/BuiltIn.h"
#include "Driver/Advice.h"
#include "Driver/Messages.h"
#include "Driver/PythonPackage.h"
#include "Formats/Distributed/RankFile.h"
#include "Formats/Open.h"
#include "IR/Paths.h"
#include "Passes/History.h"
#include "Support/Text.h"
#include "Syntax/Schema.h"
#include "Target/Legality.h"
#include "Target/Readable.h"
#include "Torch/Raise.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace ckpt {
namespace {

/// Beside the input, so that files of one name in several folders do not meet.
std::string outputFor(StringRef path, Version release) {
  path = path.rtrim('/');
  StringRef extension = llvm::sys::path::extension(path);
  bool holdsOtherFormat = formatBySuffix(path) || extension == ".json" || extension == ".ckir";
  return shellPath(path.drop_back(extension.size()) + "-torch-" + release.getAsString() +
                   (holdsOtherFormat ? ".pth" : extension));
}

/// Beside the archive, under a name that Python can import.
std::string packageFor(StringRef path) {
  std::string name = llvm::sys::path::stem(path).str() + "_model";
  for (char &c : name)
    c = llvm::isAlnum(c) ? c : '_';
  return shellPath(path.drop_back(llvm::sys::path::filename(path).size()) +
                   (llvm::isDigit(name[0]) ? "_" : "") + name);
}

/// For a name beside the folder, and not in it.
std::string nameOfFolder(StringRef path) {
  llvm::SmallString<128> name = path.rtrim('/');
  if (llvm::sys::path::filename(name).ltrim('.').empty())
    std::ignore = llvm::sys::fs::real_path(path, name);
  return name.str().str();
}

std::set<std::string> pathsIn(Graph &graph) {
  std::set<std::string> paths;
  llvm::consumeError(
      forEachPath(graph, [&](StringRef path, Value *) { paths.insert(path.str()); }));
  return paths;
}

/// What of `use` the release's overloads do not take, or "".
std::string rejectedBy(const fb::Operator &facts, const OperatorUse &use) {
  std::set<std::string> keywords = use.keywords;
  size_t most = 0;
  for (const flatbuffers::String *text : *facts.schemas())
    if (auto schema = syntax::Schema::parse(facts.name()->string_view(), text->string_view())) {
      most = std::max(most, schema->takesMore ? SIZE_MAX : schema->arguments.size());
      for (const syntax::Schema::Argument &argument : schema->arguments)
        keywords.erase(argument.name);
    } else {
      // torch 1.0 does not say what its operators take.
      return "";
    }
  if (!keywords.empty())
    return "the argument " + *keywords.begin();
  return use.mostArguments > most ? formatted("{0} arguments", use.mostArguments) : "";
}

} // namespace

void Verdict::doubt(StringRef why) {
  if (works() && !why.empty())
    *this = {release, Answer::Unknown, why.str()};
}

std::string shellPath(const Twine &path) {
  std::string text = path.str();
  // These would be taken for an option, or for a file of options.
  return shellWord(text.starts_with('-') || text.starts_with('@') ? "./" + text : text);
}

Examination::Examination(StringRef path, const Registry &registry)
    : path(path), registry(registry), assessor(registry, graph) {}

Expected<std::unique_ptr<Examination>> Examination::of(StringRef path, const Registry &registry,
                                                       Report &report) {
  std::unique_ptr<Examination> file(new Examination(path, registry));
  TRY(file->open(report));
  file->format = file->script ? file->script->kind : nameOf(file->graph.saves[0]->container).str();
  file->contents = takeStock(file->graph, registry);
  if (file->script || formatOf(file->graph).traits.holdsBareTensors)
    file->contents.imports.clear();
  else
    file->writers = findWriters(file->graph, registry.profiles());
  if (std::string what = describePart(file->graph); !what.empty())
    file->part = "it holds only " + what + "; " + adviceForPart(file->graph);
  if (!file->graph.joinedFrom.empty()) {
    file->format = file->graph.joinedFrom;
    // Its tensors were made here, and say nothing of their writer.
    file->writers = {};
  }
  if (file->graph.joinedFrom == dcpFormat().name)
    TRY(file->openIndex());
  for (const auto &[name, doubt] : file->graph.doubts)
    report.warning(doubt);
  return file;
}

Error Examination::openIndex() {
  Report remarks;
  TRY(openGraph(index, graph.input->path(), remarks));
  writers = findWriters(index, registry.profiles());
  // dcp.load unpickles it without any restriction.
  for (const Import &import : takeStock(index, registry).imports)
    if (!import.hazard.empty() ||
        (isOthersCode(import.module) && !import.module.starts_with("pathlib")))
      contents.imports.push_back(import);
  return Error::success();
}

Error Examination::open(Report &report) {
  if (!llvm::sys::fs::is_directory(path))
    script = TRY(inspectScript(TRY(openInput(path))->bytes()));
  if (!script) {
    TRY(openGraph(graph, path, report));
    return raiseEmbeddedSaves(graph, report);
  }
  if (Error error = openGraph(graph, path, report, /*forWeights=*/true)) {
    report.warning("its weights cannot be read: " + llvm::toString(std::move(error)));
    graph.saves = {graph.archive(Container::Zip, graph.none())};
  }
  return Error::success();
}

void Examination::assessScript(const Release &target, Report &report) const {
  const Profile &profile = *target.profile;
  if (script->feature.empty()) {
    if (!profile.hasGlobal("torch.export", "load"))
      report.error(target.name() + " has no torch.export.load");
    return;
  }
  if (!profile.hasFeature(script->feature))
    report.error(target.name() + " cannot read this kind of " + script->kind);
  else if (script->version > profile.scriptVersion())
    report.error(formatted("{0} reads archives up to version {1}, and this has {2}", target.name(),
                           profile.scriptVersion(), script->version));
  for (const auto &[name, use] : script->operators) {
    // What no release lists, or takes, is the compiler's own doing or a library's.
    auto takesIt = [&](const Profile &release) {
      const fb::Operator *facts = release.findOperator(name);
      return facts && rejectedBy(*facts, use).empty();
    };
    const fb::Operator *facts = profile.findOperator(name);
    if (!facts && isTorchs(name))
      report.error(target.name() + " lacks the operator " + name);
    else if (facts && !takesIt(profile) && llvm::any_of(registry.profiles().all(), takesIt))
      report.error(
          formatted("{0} cannot call {1} with {2}", target.name(), name, rejectedBy(*facts, use)));
  }
}

bool Examination::isTorchs(const std::string &name) const {
  return llvm::any_of(registry.profiles().all(),
                      [&](const Profile &release) { return release.findOperator(name); });
}

/// `load_state_dict` supplies an option that an optimizer has gained, but `dcp.load` asks for it.
void Examination::checkOptionsOfDcp(const Plan &plan, Report &report) {
  auto areApart = llvm::expectedToOptional(
      Definitions(index).call("dcp_stores_options_apart", index.saves[0]->root()));
  if (areApart != index.boolean(true))
    return;
  std::unique_ptr<Graph> converted = graph.copy();
  Report effects;
  if (llvm::errorToBool(runPlan(*converted, plan, registry, effects)))
    return;
  std::set<std::string> stored = pathsIn(graph);
  for (const std::string &path : pathsIn(*converted))
    if (!stored.contains(path))
      report.error(plan.target->name() + " looks for " + quote(path) + ", which is missing");
}

Verdict Examination::assess(const Plan &plan, Report &report, bool firstOnly) {
  if (!script && plan.target->version >= Version(2, 13) && !llvm::sys::fs::is_directory(path) &&
      graph.shards.empty() && formatBySuffix(path) != formatByName(formatOf(graph).traits.name))
    report.error(plan.target->name() +
                 " tells safetensors by the file's name, which here misleads");
  std::string doubt;
  if (script) {
    if (plan.weightsOnly)
      report.error(restrictedObstacle());
    assessScript(*plan.target, report);
    if (script->feature.empty())
      doubt = "whether torch.export.load takes the program is not checked";
    else if (!report.has(Severity::Error))
      report.warning("only its layout, version and operators are checked; a release can still "
                     "reject newer syntax or types in its code");
  } else if (isDcp()) {
    Plan forDcp = plan;
    forDcp.settings.emit = "dcp";
    forDcp.weightsOnly = false;
    doubt = indexAssessor.assess(forDcp, report, firstOnly);
    if (!report.has(Severity::Error))
      doubt = assessor.assess(forDcp, report, firstOnly);
    if (!report.has(Severity::Error))
      checkOptionsOfDcp(forDcp, report);
  } else if (!graph.joinedFrom.empty()) {
    report.error("torch.load takes one file, so this folder must be merged first");
  } else {
    doubt = assessor.assess(plan, report, firstOnly);
  }
  Verdict verdict{plan.target->profile};
  if (plan.target->unmeasured)
    verdict.doubt("it is newer than every release that this ckpt-info knows, the last being " +
                  verdict.release->release().getAsString());
  else if (report.has(Severity::Error))
    verdict = {verdict.release, Verdict::Answer::No, report.firstError()};
  verdict.doubt(doubt);
  return verdict;
}

void Examination::warnOfExpectations(const Plan &plan, Report &report) {
  Locator locator(graph, report);
  Workspace workspace(graph, report, registry.profiles(), plan.settings, registry.programs());
  for (const Invocation &step : passesOn(registry, "info"))
    step.run(workspace);
}

std::vector<std::string> Examination::unchecked() const {
  std::vector<std::string> names;
  for (const Import &import : contents.imports)
    if (isOthersCode(import.module))
      names.push_back(import.module + "." + import.name);
  if (script)
    for (const std::string &name : llvm::make_first_range(script->operators))
      if (!name.starts_with("aten::") && !name.starts_with("prim::") && !isTorchs(name))
        names.push_back(name);
  return names;
}

std::vector<Verdict> Examination::timeline(Plan plan) {
  std::vector<Verdict> verdicts;
  for (const Profile &profile : registry.profiles().all()) {
    plan.aimAt({profile.release(), &profile});
    Report report;
    verdicts.push_back(assess(plan, report, /*firstOnly=*/true));
  }
  return verdicts;
}

std::string Examination::restrictedObstacle() {
  if (script)
    return script->feature.empty() ? "torch.load does not read an exported program"
                                   : "weights_only=True does not load TorchScript, which is code";
  Report report;
  checkRestricted(graph, *registry.profiles().all().back().restrictedLoader(), report);
  return report.firstError();
}

std::string Examination::mergeCommand() const {
  return formatted("ckpt-opt {0} -o {1}", shellPath(path), shellPath(nameOfFolder(path) + ".pth"));
}

Fix Examination::fixForJoined(Plan plan, StringRef flags, bool needed) {
  if (!needed)
    return {};
  plan.settings.emit = isDcp() ? "dcp" : "";
  Report report;
  Trials trials(graph, registry);
  if (Error error = unlessRefusal(trials.run(plan, report)))
    return {"", llvm::toString(std::move(error))};
  std::string release = plan.target->version.getAsString();
  std::string command =
      formatted("ckpt-opt {0} --target=torch-{1}{2}{3}{4} -o {5}", shellPath(path), release, flags,
                plan.weightsOnly ? " --weights-only" : "", isDcp() ? " --emit=dcp" : "",
                shellPath(nameOfFolder(path) + "-torch-" + release + (isDcp() ? "" : ".pth")));
  return report.has(Severity::Error) ? Fix{"", report.firstError()} : Fix{command, ""};
}

Fix Examination::fixForScript(Plan plan, StringRef flags) {
  std::string options = flags.str();
  if (isOffCpu()) {
    plan.settings.mapLocation = "cpu";
    options += " --map-location=cpu";
  }
  std::string obstacle = script->feature.empty() ? "its graph cannot be converted"
                                                 : obstacleToPackage(path, plan, registry);
  if (obstacle.empty())
    return {formatted("ckpt-opt {0} --emit=python --target=torch-{1}{2} -o {3}", shellPath(path),
                      plan.target->version.getAsString(), options, packageFor(path)),
            ""};
  Request bare;
  if (Trials trials(path, registry);
      !StringRef(obstacle).contains("--pass=state-dict") &&
      Adviser{trials, bare, registry}.obstacleTo({"--pass=state-dict"}).empty())
    obstacle += formatted("; ckpt-opt {0} --pass=state-dict -o weights.pth extracts its weights",
                          shellPath(path));
  return {"", obstacle};
}

Fix Examination::fix(Plan plan, StringRef flags, bool needed) {
  if (!graph.joinedFrom.empty())
    return fixForJoined(std::move(plan), flags, needed);
  if (script)
    return needed ? fixForScript(plan, flags) : Fix();
  std::string options = flags.str();
  if (isOffCpu()) {
    plan.settings.mapLocation = "cpu";
    options += " --map-location=cpu";
  }
  bool required = plan.weightsOnly;
  std::vector<std::string> toAccept;
  Trials trials(graph, registry);
  auto attempt = [&](bool weightsOnly) {
    Report report;
    plan.weightsOnly = weightsOnly;
    if (Error error = unlessRefusal(trials.run(plan, report)))
      return llvm::toString(std::move(error));
    // The obstacle to what is merely desired is never shown.
    if (needed && weightsOnly == required && report.has(Severity::Error))
      trials.findAcceptances(plan, report);
    toAccept = report.toAccept;
    return report.firstError();
  };
  // Where the restricted loader is the default, a file is not cured until that takes it.
  const fb::RestrictedLoader *loader = plan.target->profile->restrictedLoader();
  bool desired = loader && loader->is_default() && graph.saves[0]->container != Container::Pickle &&
                 !restrictedObstacle().empty();
  if (!needed && !desired)
    return {};
  std::string obstacle = attempt(required || desired);
  if (!needed && !obstacle.empty())
    return {};
  if (!obstacle.empty() && desired && !required)
    obstacle = attempt(false);
  std::string command =
      formatted("ckpt-opt {0} --target=torch-{1}{2}{3} -o {4}", shellPath(path),
                plan.target->version.getAsString(), options,
                plan.weightsOnly ? " --weights-only" : "", outputFor(path, plan.target->version));
  if (obstacle.empty())
    return {command, ""};
  // Only the user can accept a loss, so such a command is no fix.
  return {"", toAccept.empty() ? obstacle : obstacle + "; " + wayOn(command, toAccept)};
}

} // namespace ckpt
