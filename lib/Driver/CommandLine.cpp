#include "Driver/CommandLine.h"

#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace ckpt {

namespace cl = llvm::cl;

bool parseCommandLine(int argc, char **argv, ArrayRef<const cl::OptionCategory *> categories,
                      StringRef overview) {
  cl::SetVersionPrinter([](raw_ostream &out) { out << "ckpt-opt " CKPT_VERSION "\n"; });
  cl::HideUnrelatedOptions(categories);
  std::string problems;
  llvm::raw_string_ostream log(problems);
  if (cl::ParseCommandLineOptions(argc, argv, overview, &log))
    return true;
  StringRef program = llvm::sys::path::filename(argv[0]);
  llvm::errs() << program << ": error: wrong usage\n";
  for (StringRef line : llvm::split(StringRef(problems).rtrim(), '\n'))
    llvm::errs() << printable(line) << '\n';
  return false;
}

std::optional<Request> parseRequest(int argc, char **argv) {
  using Text = cl::opt<std::string, true>;
  using Flag = cl::opt<bool, true>;
  using Texts = cl::list<std::string, std::vector<std::string>>;
  using cl::cat, cl::desc, cl::location, cl::value_desc;
  static Request r;
  static cl::OptionCategory output("Output"), passes("Passes"), target("Target");

  static Text input(cl::Positional, location(r.input), desc("FILE"));
  static std::array texts{
      std::make_unique<Text>("o", location(r.output), cat(output), value_desc("FILE"),
                             desc("Write the result; without this it is printed as text")),
      std::make_unique<Text>("emit", location(r.emit), cat(output), value_desc("ckir"),
                             desc("Write the text form instead of a checkpoint")),
      std::make_unique<Text>("target", location(r.target), cat(target), value_desc("RELEASE"),
                             desc("Convert for torch-0.3.1, torch-1.9, latest...")),
      std::make_unique<Text>("env", location(r.env), cat(target), value_desc("PYTHON"),
                             desc("Convert for the torch, Python and NumPy of that interpreter")),
      std::make_unique<Text>("source", location(r.source), cat(target), value_desc("RELEASE"),
                             desc("The release that wrote the file, where a rule asks")),
      std::make_unique<Text>("python", location(r.python), cat(target), value_desc("VERSION"),
                             desc("The Python that will load it (default: any Python 3)")),
      std::make_unique<Text>("numpy", location(r.numpy), cat(target), value_desc("VERSION"),
                             desc("The NumPy that will load it (default: any)")),
      std::make_unique<Text>("map-location", location(r.mapLocation), cat(target),
                             value_desc("DEVICE"), desc("Move every storage to cpu, cuda:0...")),
  };
  static std::array lists{
      std::make_unique<Texts>("pass", location(r.passes), cat(passes),
                              value_desc("NAME{KEY=VALUE,...}"),
                              desc("Run a pass; repeatable, in order, before --target")),
      std::make_unique<Texts>("rules", location(r.ruleFiles), cat(passes), value_desc("FILE"),
                              desc("Load a rule file or pack; without --pass, run its passes")),
      std::make_unique<Texts>("accept", location(r.accept), cat(passes), value_desc("PASS"),
                              desc("Go on, with a warning, where that pass would refuse")),
      std::make_unique<Texts>("assume", location(r.assume), cat(target), value_desc("CLASS=BASE"),
                              desc("The torch class that a class of yours derives from")),
      std::make_unique<Texts>("assume-at", location(r.assumeAt), cat(target),
                              value_desc("PREFIX=CLASS"),
                              desc("The torch class at a prefix of a state dict")),
  };
  static std::array flags{
      std::make_unique<Flag>("weights-only", location(r.weightsOnly), cat(target),
                             desc("The result must load with torch.load(weights_only=True)")),
      std::make_unique<Flag>("list-passes", location(r.listPasses), cat(passes),
                             desc("List the passes and their options")),
      std::make_unique<Flag>("print-after-all", location(r.printAfterAll), cat(passes),
                             desc("Verify and print the IR after each pass that changes it")),
      std::make_unique<Flag>("strict", location(r.strict), cat(output),
                             desc("Refuse where there would be a warning: any guess or loss")),
      std::make_unique<Flag>("dry-run", location(r.dryRun), cat(output),
                             desc("Do and check everything, but write no file")),
      std::make_unique<Flag>("diff", location(r.diff), cat(output),
                             desc("Print what changed, path by path")),
      std::make_unique<Flag>("json", location(r.json), cat(output),
                             desc("Print the report as JSON")),
      std::make_unique<Flag>("quiet", location(r.quiet), cat(output),
                             desc("Print only warnings and errors")),
  };
  constexpr StringRef overview =
      "converts a PyTorch checkpoint without running it\n\n"
      "  ckpt-opt old.pth --target=torch-2.13 --map-location=cpu -o new.pth\n"
      "  ckpt-opt in.pth --pass='strip-prefix{prefix=module.}' -o out.pth\n"
      "  ckpt-opt in.pth --rules=refactor.rules --diff\n";
  if (!parseCommandLine(argc, argv, {&output, &passes, &target}, overview))
    return std::nullopt;
  // An unset shell variable must not turn a conversion into a copy.
  for (const auto &option : texts)
    if (option->getNumOccurrences() > 0 && option->getValue().empty()) {
      llvm::errs() << "ckpt-opt: error: the option " << option->ArgStr << " has an empty value\n";
      return std::nullopt;
    }
  return r;
}

} // namespace ckpt
