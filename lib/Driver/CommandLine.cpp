#include "Driver/CommandLine.h"

#include "Support/Fatal.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

namespace ckpt {

namespace cl = llvm::cl;
using cl::cat, cl::desc, cl::location, cl::value_desc;

bool parseCommandLine(int argc, char **argv, ArrayRef<const cl::OptionCategory *> categories,
                      StringRef overview) {
  handleFatalEvents();
  // Settled once, since messages also reach the terminal through buffers and child processes.
  static const bool coloured =
      llvm::errs().has_colors() && StringRef(std::getenv("NO_COLOR")).empty();
  llvm::WithColor::setAutoDetectFunction([](const raw_ostream &) { return coloured; });
  cl::SetVersionPrinter([](raw_ostream &out) { out << "ckpt-opt " CKPT_VERSION "\n"; });
  cl::HideUnrelatedOptions(categories);
  // LLVM would unhide it.
  cl::getRegisteredOptions().lookup("help-list")->Categories.clear();
  cl::getRegisteredOptions().lookup("help")->setDescription("Display these options");
  std::string problems;
  llvm::raw_string_ostream log(problems);
  if (cl::ParseCommandLineOptions(argc, argv, overview, &log))
    return true;
  StringRef program = llvm::sys::path::filename(argv[0]);
  llvm::WithColor::error(llvm::errs(), program) << "wrong usage\n";
  for (StringRef line : llvm::split(StringRef(problems).rtrim(), '\n'))
    llvm::errs() << printable(line) << '\n';
  return false;
}

const cl::OptionCategory &declareTargetOptions(Request &request) {
  static cl::OptionCategory group("Target");
  static TextOption target("target", location(request.target), cat(group), value_desc("RELEASE"),
                           desc("The release that is to load the file: torch-0.3.1, torch-1.9, "
                                "latest...; or safetensors"));
  static TextOption env("env", location(request.env), cat(group), value_desc("PYTHON"),
                        desc("Take torch, Python and NumPy from that interpreter"));
  static TextOption python("python", location(request.python), cat(group), value_desc("VERSION"),
                           desc("The Python that is to load it (default: any Python 3)"));
  static TextOption numpy("numpy", location(request.numpy), cat(group), value_desc("VERSION"),
                          desc("The NumPy that is to load it (default: any)"));
  static FlagOption weightsOnly("weights-only", location(request.weightsOnly), cat(group),
                                desc("It must load with torch.load(weights_only=True)"));
  static TextOption source("source", location(request.source), cat(group), value_desc("RELEASE"),
                           desc("The release that wrote the file, where a rule asks"));
  static TextsOption assume("assume", location(request.assume), cat(group),
                            value_desc("CLASS=BASE"),
                            desc("The torch class that a class of yours derives from"));
  static TextsOption assumeAt("assume-at", location(request.assumeAt), cat(group),
                              value_desc("PREFIX=CLASS"),
                              desc("The torch class at a prefix of a state dict"));
  return group;
}

cl::OptionCategory &declarePassOptions(Request &request) {
  static cl::OptionCategory group("Passes");
  static TextsOption passes("pass", location(request.passes), cat(group),
                            value_desc("NAME{KEY=VALUE,...}"),
                            desc("Run a pass; repeatable, in order, before --target"));
  static TextsOption rules("rules", location(request.ruleFiles), cat(group), value_desc("FILE"),
                           desc("Load a rule file or pack; without --pass, run its passes"));
  static TextOption mapLocation("map-location", location(request.mapLocation), cat(group),
                                value_desc("DEVICE"), desc("Move every storage to cpu, cuda:0..."));
  static TextsOption accept(
      "accept", location(request.accept), cat(group), value_desc("NAME"),
      desc("Go on, with a warning, where that pass or loss would be refused"));
  return group;
}

std::optional<Command> parseCommand(int argc, char **argv) {
  static Command command;
  Request &r = command.request;
  static cl::OptionCategory writing("Output");
  cl::OptionCategory &rewriting = declarePassOptions(r);
  static cl::OptionCategory many("Many files");
  static TextsOption inputs(cl::Positional, location(command.batch.inputs), desc("FILE..."));
  static TextOption outputFolder(
      "output-dir", location(command.batch.outputFolder), cat(many), value_desc("FOLDER"),
      desc("Convert several files, or a folder, into this one; skip what is done"));
  static cl::opt<unsigned, true> width("j", cl::Prefix, location(command.batch.width), cat(many),
                                       value_desc("N"),
                                       desc("Convert so many files at a time (default: 1)"));

  static TextOption like("like", location(r.like), cat(rewriting), value_desc("FILE"),
                         desc("Require the keys and shapes of this model, and take its order"));
  static TextOption optimizerOf("optimizer-of", location(r.optimizerOf), cat(rewriting),
                                value_desc("FILE"),
                                desc("The input is an optimizer, and this is its model"));
  static FlagOption listPasses("list-passes", location(r.listPasses), cat(rewriting),
                               desc("List the passes and their options"));
  static FlagOption printAfterAll("print-after-all", location(r.printAfterAll), cat(rewriting),
                                  desc("Verify and print the IR after each pass that changes it"));

  static TextOption output("o", location(r.output), cat(writing), value_desc("FILE"),
                           desc("Write the result; without this it is printed as text"));
  static TextOption emit("emit", location(r.emit), cat(writing), value_desc("FORM"),
                         desc("Write a folder for from_pretrained (pretrained), a distributed "
                              "checkpoint (dcp), a Python package from TorchScript (python) "
                              "or the text form (ckir)"));
  static TextOption config("config", location(r.config), cat(writing), value_desc("FOLDER"),
                           desc("For --emit=pretrained: take the config and tokenizer from there"));
  static TextOption maxShardSize("max-shard-size", location(r.maxShardSize), cat(writing),
                                 value_desc("5GB"),
                                 desc("Write a sharded set into the new folder that -o names"));
  static cl::opt<std::string> verify(
      "verify", cl::ValueOptional, cat(writing), value_desc("cuda"),
      desc("Keep the result only if ckpt-verify finds it equivalent"));
  static FlagOption strict("strict", location(r.strict), cat(writing),
                           desc("Refuse where there would be a warning: any guess or loss"));
  static FlagOption dryRun("dry-run", location(r.dryRun), cat(writing),
                           desc("Do and check everything, but write no file"));
  static FlagOption diff("diff", location(r.diff), cat(writing),
                         desc("Print what changed, path by path"));
  static FlagOption json("json", location(r.json), cat(writing), desc("Print the report as JSON"));
  static FlagOption quiet("quiet", location(r.quiet), cat(writing),
                          desc("Print only warnings and errors"));

  // These are how the Python package talks to us, and change with it.
  static TextsOption spellOut("spell-out", location(r.spellOut), cl::ReallyHidden);
  static TextOption checkpointsIn("checkpoints-in", location(r.checkpointsIn), cl::ReallyHidden);
  static TextOption onlyShard("only-shard", location(r.onlyShard), cl::ReallyHidden);
  static TextOption mirror("mirror", location(r.mirror), cl::ReallyHidden);
  static cl::opt<int, true> mirrorSocket("mirror-socket", location(r.mirrorSocket),
                                         cl::ReallyHidden);
  static TextOption listing("listing", location(command.batch.listing), cl::ReallyHidden);

  constexpr StringRef overview =
      "converts a PyTorch checkpoint without running it\n\n"
      "  ckpt-opt old.pth --target=torch-2.13 --map-location=cpu -o new.pth\n"
      "  ckpt-opt in.pth --pass='strip-prefix{prefix=module.}' -o out.pth\n"
      "  ckpt-opt in.pth --rules=refactor.rules --diff\n"
      "  ckpt-opt models/ --target=latest --output-dir=converted -j 8\n";
  if (!parseCommandLine(argc, argv, {&writing, &many, &rewriting, &declareTargetOptions(r)},
                        overview))
    return std::nullopt;
  if (verify.getNumOccurrences() > 0)
    r.verify = verify.empty() ? "cpu" : verify.getValue();
  r.commandLine = "ckpt-opt";
  for (StringRef word : ArrayRef(argv, argc).drop_front())
    r.commandLine += " " + shellWord(word);
  return command;
}

} // namespace ckpt
