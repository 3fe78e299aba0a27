#include "Driver/Pretrained.h"

#include "Driver/Conversion.h"
#include "Driver/ModelConfig.h"
#include "Formats/Open.h"
#include "Formats/Repository.h"
#include "IR/Losses.h"
#include "IR/Views.h"
#include "Passes/JsonValues.h"
#include "Support/Streams.h"
#include "Support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace ckpt {
namespace {

bool isRepositoryAt(StringRef folder) {
  auto names = llvm::expectedToOptional(listFolder(folder));
  return names && isRepository(*names);
}

/// Where the config of a checkpoint lies, if the user does not say. Trainers put it beside the
/// files of the ranks.
std::string ownConfigFolder(StringRef input) {
  if (WeightsName::parse(llvm::sys::path::filename(input)))
    return folderOf(input).str();
  std::string inner = pathIn(input, "huggingface");
  return isRepositoryAt(inner) ? inner : input.str();
}

/// One set of weights, from its input to its files.
struct Component {
  std::string input, subfolder;
  /// Nothing where the config is to say.
  std::optional<WeightsName> set;
  std::unique_ptr<Conversion> conversion;
};

class RepositoryWriter {
public:
  RepositoryWriter(const Converter &converter, const Destination &destination, Report &report)
      : converter(converter), request(converter.request), report(report),
        folder(request, destination) {}

  Error run(StringRef input, const OutputCheck &check) {
    TRY(findComponents(input));
    TRY(reportFiles());
    for (Component &component : components) {
      size_t known = report.findings().size();
      Error error = convert(component);
      if (components.size() > 1) {
        StringRef name = StringRef(component.input).drop_front(pathIn(input, "").size());
        for (Finding &finding : llvm::drop_begin(report.findings(), known))
          if (finding.severity == Severity::Error)
            finding.message = formatted("{0}: {1}", name, finding.message);
        error = error.isA<Refusal>() ? std::move(error) : within(name, std::move(error));
      }
      TRY(std::move(error));
    }
    if (!isWorker())
      for (const std::string &name : repository.others)
        TRY(copy(name));
    auto inspect = [&](StringRef written) { return inspectAll(check, written); };
    return folder.commit(check ? Inspector(inspect) : nullptr);
  }

private:
  bool isWorker() const { return !request.onlyShard.empty() && request.onlyShard != "-"; }
  std::string pathOf(const Twine &name) const { return pathIn(repository.folder, name); }
  bool has(StringRef name) const { return llvm::is_contained(repository.others, name); }

  Error findComponents(StringRef input) {
    auto names = llvm::expectedToOptional(listFolder(input));
    if (request.config.empty() && names && isRepository(*names) && !joinedFormatOf(*names)) {
      repository = TRY(Repository::at(input, Repository::Role::Input));
      for (const auto &[subfolder, set, name] : repository.weights)
        components.push_back({pathOf(name), subfolder, set});
      return components.empty() ? findWeights(input).takeError() : Error::success();
    }
    std::string lender = request.config.empty() ? ownConfigFolder(input) : request.config;
    isLent = true;
    if (request.config.empty() && !isRepositoryAt(lender))
      return fail("from_pretrained needs a config.json, and this checkpoint has none beside it; "
                  "name the folder of its model with --config=FOLDER");
    repository =
        TRY(within("--config=" + lender, Repository::at(lender, Repository::Role::Lender)));
    if (!has(modelConfigName) && !has(adapterConfigName))
      return fail("{0} has no {1} or {2}; of a pipeline, name the subfolder of one model",
                  quote(lender), modelConfigName, adapterConfigName);
    // from_pretrained would go looking for the adapter's weights.
    if (has(modelConfigName))
      llvm::erase(repository.others, adapterConfigName);
    components.push_back({input.str()});
    return Error::success();
  }

  Error reportFiles() {
    report.accepted = converter.plan.accepted;
    if (!repository.outsideLinks.empty())
      report.refuse(losses::outsideLinks,
                    "the result would hold copies of files from outside " +
                        quote(repository.folder) +
                        ", to which these are links: " + listSome(repository.outsideLinks, quote));
    if (!repository.leftOut.empty())
      report.warning(
          "left out, since they hold weights for another framework or from another step: " +
          listSome(repository.leftOut, quote));
    if (!repository.checkpoints.empty())
      report.add(converter.plan.passes.empty() ? Severity::Note : Severity::Warning,
                 "copied as they are, and not converted: " +
                     listSome(repository.checkpoints, quote),
                 nullptr);
    return withOwnWayOn(checkStrictness(request, report));
  }

  /// For the refusals that no trial of a plan meets.
  Error withOwnWayOn(Error error) {
    for (const Finding &finding : report.findings())
      if (finding.severity == Severity::Error && finding.acceptable &&
          !llvm::is_contained(report.toAccept, finding.pass))
        report.toAccept.push_back(finding.pass);
    return error;
  }

  Error convert(Component &component) {
    component.conversion = std::make_unique<Conversion>(converter, component.input, report);
    Conversion &conversion = *component.conversion;
    Graph &graph = *conversion.graph;
    TRY(conversion.open());
    WeightTypes before = WeightTypes::of(graph);
    TRY(conversion.withWayOn(conversion.edit(/*isFinal=*/false)));

    std::string configName = component.subfolder + modelConfigName.str();
    Value *config = graph.node<Dict>();
    bool isAdapter = component.set ? component.set->stem == adapterStem : !has(configName);
    if (has(configName) && !isAdapter) {
      StringRef text =
          graph.keep(TRY(within(configName, MappedFile::open(pathOf(configName))))).bytes();
      config = TRY(within(configName, valueOfJson(graph, text)));
      if (!configs.contains(configName))
        configs[configName] =
            TRY(within(configName, updateConfig(text,
                                                request.config.empty() && graph.joinedFrom.empty()
                                                    ? std::optional(before)
                                                    : std::nullopt,
                                                WeightTypes::of(graph), report)));
    }
    if ((isLent || !conversion.plan.passes.empty()) && !isWorker())
      TRY(withOwnWayOn(checkAgainstConfig(graph, config, lendersWeights().get(), report)));
    bool isOfDiffusers = Table::of(config).get("_class_name") != nullptr;
    if (!component.set)
      component.set = {(isAdapter ? adapterStem : isOfDiffusers ? diffusersStem : "").str()};

    Output output{nullptr, report, *conversion.plan.maxShardSize, &*component.set,
                  /*indexesOneShard=*/false};
    // peft, timm and the modules of sentence-transformers read one file, and no index.
    if (!isOfDiffusers && !Table::of(config).get("model_type")) {
      output.maxShardSize = UINT64_MAX;
      if (!request.maxShardSize.empty())
        report.note(
            "weights stay in one file unless their config is one of transformers or diffusers");
    }
    if (&component == components.data())
      TRY(folder.create(readersOf(graph)));
    return conversion.withWayOn(conversion.writeTo(folder, component.subfolder, output));
  }

  /// Null unless --config names a folder with weights that can be read.
  std::unique_ptr<Graph> lendersWeights() const {
    auto weights = std::make_unique<Graph>();
    Report remarks;
    if (request.config.empty() || repository.weights.empty() ||
        llvm::errorToBool(openGraph(*weights, request.config, remarks)))
      return nullptr;
    return weights;
  }

  Readers readersOf(const Graph &first) const {
    std::vector<std::string> paths = first.pathsRead();
    for (const std::string &name : repository.others)
      paths.push_back(pathOf(name));
    if (!isLent)
      for (const std::string &name : repository.weightFiles)
        paths.push_back(pathOf(name));
    return {paths, ""};
  }

  Error copy(const std::string &name) {
    auto updated = configs.find(name);
    std::unique_ptr<MappedFile> file = TRY(within(quote(name), MappedFile::open(pathOf(name))));
    return folder.add(name, [&](raw_ostream &out) {
      writeMapped(out, updated == configs.end() ? file->bytes() : updated->second);
      out.flush();
      return checkInputsUnchanged();
    });
  }

  Error inspectAll(const OutputCheck &check, StringRef written) {
    for (Component &component : components) {
      const SaveFormat &format = formatOf(*component.conversion->graph);
      std::string subfolder = pathIn(written, component.subfolder);
      std::string index = pathIn(subfolder, component.set->index(format));
      TRY(component.conversion->inspect(
          check,
          llvm::sys::fs::exists(index) ? index : pathIn(subfolder, component.set->file(format))));
    }
    return Error::success();
  }

  const Converter &converter;
  const Request &request;
  Report &report;
  FolderOutput folder;
  Repository repository;
  /// Whether the weights come from elsewhere than `repository`.
  bool isLent = false;
  std::vector<Component> components;
  /// The new text of each config, by its name.
  llvm::StringMap<std::string> configs;
};

} // namespace

Error convertRepository(const Converter &converter, StringRef input, const Destination &destination,
                        const OutputCheck &check, Report &report) {
  return RepositoryWriter(converter, destination, report).run(input, check);
}

} // namespace ckpt
