#include "Driver/FolderOutput.h"

#include "Support/FileState.h"
#include "Support/Streams.h"
#include "Support/Text.h"

namespace ckpt {

FolderOutput::FolderOutput(const Request &request, const Destination &destination)
    : request(request), path(destination.path),
      isTaken(!destination.mayReplace && !stateOfFile(path).empty()),
      terms{.announce = destination.announce} {}

Error FolderOutput::create(Readers readers) {
  terms.readers = readers;
  return request.dryRun || isTaken ? Error::success() : folder.emplace(terms).create(path);
}

Error FolderOutput::add(StringRef name, Producer produce) {
  return folder           ? folder->add(name, produce)
         : request.dryRun ? measure(produce).takeError()
                          : confirmOutput(path, pathIn(path, name), produce);
}

Error FolderOutput::commit(Inspector inspect) {
  terms.inspect = inspect;
  return folder ? folder->commit() : inspect ? inspect(path) : Error::success();
}

Error confirmOutput(StringRef output, StringRef file, Producer produce) {
  if (TRY(holdsAlready(file, produce)))
    return Error::success();
  return fail(
      "{0} is there already and holds something else; remove it, or choose another --output-dir",
      quote(output));
}

} // namespace ckpt
