#include "Driver/Journal.h"

#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SHA256.h"

#include <set>

namespace ckpt {
namespace {

std::string stateOf(const Twine &path) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status))
    return "absent;";
  return formatted("{0} {1};", status.getSize(),
                   status.getLastModificationTime().time_since_epoch().count());
}

/// Of a file, or of the files of a sharded set.
std::string stateOfOutput(const std::string &path) {
  std::set<std::string> parts;
  std::error_code code;
  for (llvm::sys::fs::directory_iterator entry(path, code), end; !code && entry != end;
       entry.increment(code))
    parts.insert(llvm::sys::path::filename(entry->path()).str() + stateOf(entry->path()));
  return parts.empty() ? stateOf(path) : llvm::join(parts, "");
}

std::string digest(StringRef text) {
  return llvm::toHex(llvm::SHA256::hash(llvm::arrayRefFromStringRef(text)), true).substr(0, 32);
}

std::string settingsOf(const Request &r, const Plan &plan, const Registry &registry) {
  std::string text =
      formatted("{0} {1} {2} {3};", CKPT_VERSION, r.weightsOnly, r.strict, plan.safetensors);
  for (const auto &version : {plan.settings.target, plan.settings.source, plan.python, plan.numpy})
    text += version.value_or(Version()).getAsString() + ";";
  for (const auto &words : {{r.emit, r.maxShardSize, r.mapLocation, r.verify},
                            r.passes,
                            r.assume,
                            r.assumeAt,
                            r.accept})
    text += llvm::join(words, "\n") + ";";
  for (StringRef pack : registry.loadedPacks())
    text += pack;
  return digest(text);
}

} // namespace

Journal::Journal(StringRef folder, const Request &request, const Plan &plan,
                 const Registry &registry)
    : folder(folder), path((folder + "/.ckpt-opt-done").str()),
      settings(settingsOf(request, plan, registry)) {
  if (auto file = llvm::expectedToOptional(MappedFile::open(path)))
    finished.insert_range(llvm::split((*file)->bytes(), '\n'));
}

std::string Journal::stateOfInputs(const Job &job) {
  llvm::SmallString<128> place;
  std::ignore = llvm::sys::fs::real_path(job.input, place);
  std::string state = place.str().str() + stateOf(job.input);
  for (const std::string &shard : job.shards)
    state += stateOf(shard);
  return state;
}

std::string Journal::digestOf(const Job &job, StringRef inputs) const {
  return digest(settings + inputs.str() + job.name + stateOfOutput(folder + "/" + job.name));
}

Error Journal::add(const Job &job, StringRef inputs) const {
  std::error_code code;
  llvm::raw_fd_ostream out(path, code, llvm::sys::fs::OF_Append);
  if (!code) {
    out << digestOf(job, inputs) << '\n';
    out.close();
    code = out.error();
    out.clear_error();
  }
  return code ? fail("cannot write {0}: {1}", quote(path), code.message()) : Error::success();
}

} // namespace ckpt
