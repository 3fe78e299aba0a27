#include "Driver/CommandLine.h"

#include "Support/Fatal.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/WithColor.h"

namespace ckpt {

namespace cl = llvm::cl;
using cl::desc, cl::location, cl::value_desc;

bool parseCommandLine(int argc, char **argv, Usage usage, std::string *topic) {
  handleFatalEvents();
  // Settled once, since messages also reach the terminal through buffers and child processes.
  static const bool coloured =
      llvm::errs().has_colors() && StringRef(std::getenv("NO_COLOR")).empty();
  llvm::WithColor::setAutoDetectFunction([](const raw_ostream &) { return coloured; });
  cl::SetVersionPrinter([](raw_ostream &out) { out << "ckpt-opt " CKPT_VERSION "\n"; });
  // LLVM's own help sorts the options by name, and shows those of its libraries.
  for (StringRef name : {"help", "help-hidden", "help-list", "help-list-hidden"})
    cl::getRegisteredOptions().lookup(name)->removeArgument();
  cl::getRegisteredOptions().lookup("version")->setDescription("Print the version");
  static cl::opt<std::string> help(
      "help", cl::ValueOptional, value_desc(topic ? "PASS" : ""),
      desc(topic ? "Print this text, or a pass's options and an example" : "Print this text"));
  static cl::alias shortHelp("h", cl::aliasopt(help));
  static cl::opt<std::string> completions("completions", value_desc("bash|zsh"),
                                          desc("Print the completions for that shell"));
  usage.groups.push_back({"Help", {"help", "completions", "version"}});
  std::string problems;
  llvm::raw_string_ostream log(problems);
  bool isRight = cl::ParseCommandLineOptions(argc, argv, "", &log);
  if (topic && !help.empty()) {
    *topic = help;
  } else if (help.getNumOccurrences() > 0) {
    printHelp(llvm::outs(), usage);
    std::exit(Done); // NOLINT(concurrency-mt-unsafe): there is one thread so far.
  }
  if (isRight && completions.getNumOccurrences() == 0)
    return true;
  if (isRight && printCompletions(llvm::outs(), usage, completions))
    std::exit(Done); // NOLINT(concurrency-mt-unsafe)
  llvm::WithColor::error(llvm::errs(), usage.program)
      << (isRight ? "--completions takes bash or zsh\n" : "wrong usage\n");
  for (StringRef line : llvm::split(StringRef(problems).rtrim(), '\n'))
    if (!line.empty())
      llvm::errs() << printable(line) << '\n';
  return false;
}

OptionGroup declareTargetOptions(Request &request) {
  static TextOption target("target", location(request.target), value_desc("RELEASE"),
                           desc("The PyTorch that is to load the file, such as torch-1.9 or "
                                "latest; or safetensors"));
  static TextOption env("env", location(request.env), value_desc("PYTHON"),
                        desc("Take the PyTorch, Python and NumPy of that interpreter, and check "
                             "the file's classes against its packages"));
  static FlagOption weightsOnly("weights-only", location(request.weightsOnly),
                                desc("The file must load with torch.load(weights_only=True)"));
  static TextOption python("python", location(request.python), value_desc("VERSION"),
                           desc("The Python that is to load the file (default: any Python 3)"));
  static TextOption numpy("numpy", location(request.numpy), value_desc("VERSION"),
                          desc("The NumPy that is to load the file (default: any)"));
  static TextOption source("source", location(request.source), value_desc("RELEASE"),
                           desc("The PyTorch that wrote the file, if a message asks for it"));
  static TextsOption assume("assume", location(request.assume), value_desc("CLASS=BASE"),
                            desc("The torch class that a class of yours derives from"));
  static TextsOption assumeAt("assume-at", location(request.assumeAt), value_desc("PREFIX=CLASS"),
                              desc("The torch class of the layer at a prefix of a state dict"));
  return {"Say where the file is to be loaded",
          {"target", "env", "weights-only", "python", "numpy", "source", "assume", "assume-at"}};
}

OptionGroup declarePassOptions(Request &request) {
  static TextsOption passes("pass", location(request.passes), value_desc("NAME{KEY=VALUE,...}"),
                            desc("Run a pass. Several run in their order, before --target"));
  static TextsOption rules("rules", location(request.ruleFiles), value_desc("FILE"),
                           desc("Load a rule file; without --pass, run all its passes"));
  static TextOption like("like", location(request.like), value_desc("FILE"),
                         desc("Require the keys and shapes of that model, and put the keys and the "
                              "optimizer in its order"));
  static TextOption optimizerOf("optimizer-of", location(request.optimizerOf), value_desc("FILE"),
                                desc("With --like: the input is an optimizer, and this is the "
                                     "model that it has trained"));
  static TextOption mapLocation("map-location", location(request.mapLocation), value_desc("DEVICE"),
                                desc("Move every tensor to a device, such as cpu or cuda:0"));
  static TextsOption accept("accept", location(request.accept), value_desc("NAME"),
                            desc("Go on with a warning where that pass or loss would be refused"));
  return {"Edit the checkpoint",
          {"pass", "rules", "like", "optimizer-of", "map-location", "accept"}};
}

std::optional<Command> parseCommand(int argc, char **argv) {
  static Command command;
  Request &r = command.request;
  static TextsOption inputs(cl::Positional, location(command.batch.inputs));

  static TextOption output("o", location(r.output), value_desc("FILE"),
                           desc("Write the result there; without this, it is printed as text"));
  static TextOption emit("emit", location(r.emit), value_desc("pretrained|dcp|python|ckir"),
                         desc("Write a folder for from_pretrained, a distributed checkpoint, a "
                              "Python package from TorchScript, or the text form"));
  static TextOption config("config", location(r.config), value_desc("FOLDER"),
                           desc("For --emit=pretrained: take the config and tokenizer from there"));
  static TextOption maxShardSize("max-shard-size", location(r.maxShardSize), value_desc("5GB"),
                                 desc("Write shards of that size into the folder that -o names"));
  static TextOption outputFolder(
      "output-dir", location(command.batch.outputFolder), value_desc("FOLDER"),
      desc("Convert several files, or a folder of them, into this one. A "
           "second run skips what is done"));
  static cl::opt<unsigned, true> width("j", cl::Prefix, location(command.batch.width),
                                       value_desc("N"),
                                       desc("Convert so many files at a time (default: 1)"));

  static cl::opt<std::string> verify("verify", cl::ValueOptional, value_desc("cpu|cuda"),
                                     desc("Keep the result only if it computes the same numbers"));
  static FlagOption strict("strict", location(r.strict),
                           desc("Refuse any guess or loss, instead of warning of it"));
  static FlagOption dryRun("dry-run", location(r.dryRun),
                           desc("Do and check everything, but write no file"));

  static FlagOption diff("diff", location(r.diff), desc("Print each key or value that changed"));
  static FlagOption verbose("verbose", location(r.verbose), desc("List the routine changes too"));
  static FlagOption quiet("quiet", location(r.quiet), desc("Print only warnings and errors"));
  static FlagOption json("json", location(r.json), desc("Print the report as JSON"));
  static FlagOption printAfterAll("print-after-all", location(r.printAfterAll),
                                  desc("Print the checkpoint after each pass that changes it"));
  static cl::opt<std::string> listPasses(
      "list-passes", cl::ValueOptional, value_desc("all"),
      desc("List the passes that you run; with all, the automatic ones too"));

  // These are how the Python package talks to us, and change with it.
  static TextsOption spellOut("spell-out", location(r.spellOut), cl::ReallyHidden);
  static TextOption checkpointsIn("checkpoints-in", location(r.checkpointsIn), cl::ReallyHidden);
  static TextOption onlyShard("only-shard", location(r.onlyShard), cl::ReallyHidden);
  static TextOption mirror("mirror", location(r.mirror), cl::ReallyHidden);
  static cl::opt<int, true> mirrorSocket("mirror-socket", location(r.mirrorSocket),
                                         cl::ReallyHidden);
  static TextOption listing("listing", location(command.batch.listing), cl::ReallyHidden);

  constexpr StringRef overview = R"(converts a PyTorch checkpoint without running it.

  Make an old model load in the PyTorch that you have:
    ckpt-opt old.pth --env=python --map-location=cpu -o new.pth
  Get past "Weights only load failed":
    ckpt-opt old.pth --weights-only -o new.pth
  Remove "module." from the keys:
    ckpt-opt old.pth --pass='strip-prefix{prefix=module.}' -o new.pth
  Merge a distributed checkpoint into one file:
    ckpt-opt step_1000/ -o merged.pth
  Turn a TorchScript archive into Python code:
    ckpt-opt traced.pt --emit=python -o my_model

Usage: ckpt-opt [OPTIONS] FILE...
)";
  OptionGroup editing = declarePassOptions(r);
  editing.names.insert(editing.names.begin() + 1, "list-passes");
  if (!parseCommandLine(
          argc, argv,
          {"ckpt-opt",
           overview,
           {declareTargetOptions(r),
            editing,
            {"Write the result", {"o", "emit", "config", "max-shard-size", "output-dir", "j"}},
            {"Check the result", {"verify", "strict", "dry-run"}},
            {"See what happened", {"diff", "verbose", "quiet", "json", "print-after-all"}}}},
          &command.passToExplain))
    return std::nullopt;
  if (listPasses.getNumOccurrences() > 0)
    command.listPasses = listPasses;
  if (verify.getNumOccurrences() > 0)
    r.verify = verify.empty() ? "cpu" : verify.getValue();
  r.commandLine = "ckpt-opt";
  for (StringRef word : ArrayRef(argv, argc).drop_front())
    r.commandLine += " " + shellWord(word);
  return command;
}

} // namespace ckpt
