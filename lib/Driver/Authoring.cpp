#include "Driver/Authoring.h"

#include "Driver/Examples.h"
#include "Driver/Reference.h"
#include "Formats/Open.h"
#include "Rules/Compile/Format.h"
#include "Support/MappedFile.h"
#include "Support/OutputFile.h"
#include "Support/Text.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Path.h"

#include <unistd.h>

namespace ckpt {
namespace {

Error load(Registry &registry, StringRef path, RuleDiagnostics &diagnostics, bool strict) {
  TRY(registry.load(path, diagnostics));
  return strict && diagnostics.warnings ? fail("{0} has warnings [--strict]", path)
                                        : Error::success();
}

/// Goes on after a bad file, so that one run shows every mistake.
ExitStatus checkEach(const AuthoringRequest &request) {
  ExitStatus status = Done;
  ExampleTally tally;
  for (const std::string &path : request.files) {
    Registry registry;
    RuleDiagnostics diagnostics(llvm::errs());
    if (Error error = load(registry, path, diagnostics, request.strict))
      status = printFailure("ckpt-rules", std::move(error));
    else if (request.command == "test" && runExamples(registry, diagnostics, tally) == 0 &&
             request.strict)
      status = printFailure("ckpt-rules", fail("{0} has no example to test [--strict]", path));
  }
  if (request.command == "test")
    llvm::outs() << "examples: " << tally.passed << " passed, " << tally.failed << " failed\n";
  return tally.failed ? Refused : status;
}

Error format(StringRef path, bool onlyChecks) {
  std::unique_ptr<MappedFile> file = TRY(within(path, MappedFile::open(path)));
  RuleDiagnostics diagnostics(llvm::errs());
  std::string text = TRY(within(path, formatRules(path, file->bytes(), diagnostics)));
  if (text == file->bytes())
    return Error::success();
  if (onlyChecks)
    return fail("{0} is not formatted; run: ckpt-rules format {1}", path, shellWord(path));
  return writeFile(path, [&](raw_ostream &out) {
    out << text;
    return Error::success();
  });
}

ExitStatus formatEach(const AuthoringRequest &request) {
  ExitStatus status = Done;
  for (const std::string &path : request.files)
    if (Error error = format(path, request.onlyChecks))
      status = printFailure("ckpt-rules", std::move(error));
  return status;
}

Error write(const AuthoringRequest &request) {
  Registry registry;
  for (const std::string &path : request.files) {
    RuleDiagnostics diagnostics(llvm::errs());
    TRY(load(registry, path, diagnostics, request.strict));
  }
  bool documents = request.command == "doc";
  llvm::SmallString<128> output(request.output);
  if (output.empty() && !documents) {
    output = request.files[0];
    llvm::sys::path::replace_extension(output, "pack");
    if (auto old = llvm::expectedToOptional(MappedFile::open(output));
        old && !isRulePack((*old)->bytes()))
      return fail("{0} is there already, and is no pack; name the output with -o", quote(output));
  }
  TRY(checkNotReplaced(output, registry.pathsRead(), "a source"));
  auto produce = [&](raw_ostream &out) {
    if (documents)
      writeReference(out, registry, /*builtIn=*/request.files.empty());
    else
      out << registry.loaded().back().portablePack;
    return Error::success();
  };
  return writeFile(output.empty() ? "-" : output.str(), produce,
                   {Readers(registry.pathsRead(), output)});
}

Expected<ExitStatus> dispatch(const AuthoringRequest &request) {
  constexpr StringRef commands[] = {"check", "test", "format", "compile", "doc"};
  StringRef command = request.command;
  if (!llvm::is_contained(commands, command))
    return misuse("the command is infer, check, test, format, compile or doc{0}",
                  didYouMean(command, commands));
  if (!request.env.empty())
    return misuse("--env goes with infer");
  if (command == "compile" ? request.files.size() != 1 : request.files.empty() && command != "doc")
    return misuse("{0} takes {1}", command, command == "compile" ? "one rule file" : "rule files");
  if (command != "compile" && command != "doc") {
    if (!request.output.empty())
      return misuse("{0} writes no new file, so it takes no -o", command);
    return command == "format" ? formatEach(request) : checkEach(request);
  }
  if (command == "compile" && request.output == "-" && isatty(STDOUT_FILENO))
    return misuse("a pack is binary, and is not written to a terminal");
  TRY(write(request));
  return Done;
}

} // namespace

ExitStatus runAuthoringCommand(const AuthoringRequest &request) {
  Expected<ExitStatus> status = dispatch(request);
  return status ? *status : printFailure("ckpt-rules", status.takeError());
}

} // namespace ckpt
