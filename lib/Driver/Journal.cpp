#include "Driver/Journal.h"

#include "Formats/Names.h"
#include "Support/FileState.h"
#include "Support/OutputFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"

namespace ckpt {
namespace {

namespace json = llvm::json;

std::string digest(StringRef text) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)), true).substr(0, 32);
}

std::string settingsOf(const Request &r, const Plan &plan, const Registry &registry) {
  std::string text = formatted("{0} {1} {2} {3};", CKPT_VERSION, r.weightsOnly, r.strict,
                               plan.format ? plan.format->traits.name : "");
  for (const auto &version : {plan.settings.target, plan.settings.source, plan.python, plan.numpy})
    text += version.value_or(Version()).getAsString() + ";";
  for (const auto &words : {{r.emit + r.config, r.maxShardSize, r.mapLocation, r.verify},
                            r.passes,
                            r.assume,
                            r.assumeAt,
                            r.accept})
    text += llvm::join(words, "\n") + ";";
  for (const CompiledRules &rules : registry.loaded())
    text += rules.portablePack;
  for (const CheckpointOption::Files &other : plan.otherFiles())
    for (const std::string &path : other.paths())
      text += path + " " + versionOfFile(path).value_or("") + ";";
  for (const std::string &model : {r.like, r.optimizerOf})
    if (!model.empty())
      text += model + " " + versionOfFile(model).value_or("") + ";";
  if (auto lent = r.config.empty()
                      ? std::nullopt
                      : llvm::expectedToOptional(filesBelow(*Listing::local(), r.config)))
    for (const std::string &path : *lent)
      text += path + " " + versionOfFile(path).value_or("") + ";";
  return digest(text);
}

} // namespace

Journal::Journal(const Listing &listing, StringRef folder, const Request &request, const Plan &plan,
                 const Registry &registry)
    : listing(listing), folder(folder), settings(settingsOf(request, plan, registry)),
      ownsAllFiles(request.emitsFolder()) {}

Standing Journal::standingOf(const Job &job) const {
  std::string origin = digest(listing.placeOf(job.input)), facts = settings;
  for (const std::string &input : llvm::concat<const std::string>(ArrayRef(job.input), job.shards))
    facts += (listing.isFolder(input) ? "" : listing.versionOf(input).value_or("")) + ";";
  std::string stamp = digest(facts);
  Standing standing{.receipt = ".ckpt-opt/" + digest(job.name) + ".json",
                    .record = json::Object{{"origin", origin}, {"stamp", stamp}}};
  auto last =
      llvm::expectedToOptional(json::parse(listing.textOf(pathIn(folder, standing.receipt))));
  const json::Object *record = last ? last->getAsObject() : nullptr;
  const json::Object *files = record ? record->getObject("files") : nullptr;
  if (!files || record->getString("origin") != origin)
    return standing;
  for (const auto &[name, version] : *files)
    if (auto now = listing.versionOf(pathIn(folder, name.str()));
        now && version.getAsString() == *now)
      standing.own[name.str()] = *now;
  standing.done = record->getString("stamp") == stamp && !files->empty() &&
                  standing.own.size() == files->size();
  return standing;
}

Error Journal::add(const Job &job, Standing standing) const {
  std::vector<std::string> names{job.name};
  if (std::string output = pathIn(folder, job.name); listing.isFolder(output)) {
    names.clear();
    for (StringRef path : TRY(filesBelow(listing, output)))
      if (ownsAllFiles || !checkpointSuffixOf(path).empty())
        names.push_back(path.drop_front(pathIn(folder, "").size()).str());
  }
  json::Object files;
  for (const std::string &name : names)
    files[json::fixUTF8(name)] = listing.versionOf(pathIn(folder, name)).value_or("");
  standing.record["files"] = std::move(files);
  std::string path = pathIn(folder, standing.receipt);
  // A failure to make the folder shows when the file is written.
  std::ignore = llvm::sys::fs::create_directories(llvm::sys::path::parent_path(path));
  return writeFile(path, [&](raw_ostream &out) {
    out << json::Value(std::move(standing.record)) << '\n';
    return Error::success();
  });
}

} // namespace ckpt
