#include "Driver/CommandLine.h"

#include "Support/Fatal.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace ckpt {

namespace cl = llvm::cl;
using cl::cat, cl::desc, cl::location, cl::value_desc;

namespace {

/// An unset shell variable must not turn a conversion into a copy.
struct NonEmpty : cl::parser<std::string> {
  using parser::parser;
  static bool parse(cl::Option &option, StringRef, StringRef given, std::string &value) {
    value = given;
    return given.empty() && option.error("error: its value is empty");
  }
};

using Text = cl::opt<std::string, true, NonEmpty>;
using Texts = cl::list<std::string, std::vector<std::string>, NonEmpty>;
using Flag = cl::opt<bool, true>;

} // namespace

bool parseCommandLine(int argc, char **argv, ArrayRef<const cl::OptionCategory *> categories,
                      StringRef overview) {
  handleFatalEvents();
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

const cl::OptionCategory &declareTargetOptions(Request &request) {
  static cl::OptionCategory group("Target");
  static Text target("target", location(request.target), cat(group), value_desc("RELEASE"),
                     desc("The release that is to load the file: torch-0.3.1, torch-1.9, "
                          "latest...; or safetensors"));
  static Text env("env", location(request.env), cat(group), value_desc("PYTHON"),
                  desc("Take torch, Python and NumPy from that interpreter"));
  static Text python("python", location(request.python), cat(group), value_desc("VERSION"),
                     desc("The Python that is to load it (default: any Python 3)"));
  static Text numpy("numpy", location(request.numpy), cat(group), value_desc("VERSION"),
                    desc("The NumPy that is to load it (default: any)"));
  static Flag weightsOnly("weights-only", location(request.weightsOnly), cat(group),
                          desc("It must load with torch.load(weights_only=True)"));
  static Text source("source", location(request.source), cat(group), value_desc("RELEASE"),
                     desc("The release that wrote the file, where a rule asks"));
  static Texts assume("assume", location(request.assume), cat(group), value_desc("CLASS=BASE"),
                      desc("The torch class that a class of yours derives from"));
  static Texts assumeAt("assume-at", location(request.assumeAt), cat(group),
                        value_desc("PREFIX=CLASS"),
                        desc("The torch class at a prefix of a state dict"));
  return group;
}

std::optional<Request> parseRequest(int argc, char **argv) {
  static Request r;
  static cl::OptionCategory writing("Output"), rewriting("Passes");
  static Text input(cl::Positional, location(r.input), desc("FILE"));

  static Texts passes("pass", location(r.passes), cat(rewriting), value_desc("NAME{KEY=VALUE,...}"),
                      desc("Run a pass; repeatable, in order, before --target"));
  static Texts rules("rules", location(r.ruleFiles), cat(rewriting), value_desc("FILE"),
                     desc("Load a rule file or pack; without --pass, run its passes"));
  static Text mapLocation("map-location", location(r.mapLocation), cat(rewriting),
                          value_desc("DEVICE"), desc("Move every storage to cpu, cuda:0..."));
  static Texts accept("accept", location(r.accept), cat(rewriting), value_desc("PASS"),
                      desc("Go on, with a warning, where that pass would refuse"));
  static Flag listPasses("list-passes", location(r.listPasses), cat(rewriting),
                         desc("List the passes and their options"));
  static Flag printAfterAll("print-after-all", location(r.printAfterAll), cat(rewriting),
                            desc("Verify and print the IR after each pass that changes it"));

  static Text output("o", location(r.output), cat(writing), value_desc("FILE"),
                     desc("Write the result; without this it is printed as text"));
  static Text emit("emit", location(r.emit), cat(writing), value_desc("ckir"),
                   desc("Write the text form instead of a checkpoint"));
  static Text maxShardSize("max-shard-size", location(r.maxShardSize), cat(writing),
                           value_desc("5GB"),
                           desc("Write a sharded set into the new folder that -o names"));
  static Flag strict("strict", location(r.strict), cat(writing),
                     desc("Refuse where there would be a warning: any guess or loss"));
  static Flag dryRun("dry-run", location(r.dryRun), cat(writing),
                     desc("Do and check everything, but write no file"));
  static Flag diff("diff", location(r.diff), cat(writing),
                   desc("Print what changed, path by path"));
  static Flag json("json", location(r.json), cat(writing), desc("Print the report as JSON"));
  static Flag quiet("quiet", location(r.quiet), cat(writing),
                    desc("Print only warnings and errors"));

  constexpr StringRef overview =
      "converts a PyTorch checkpoint without running it\n\n"
      "  ckpt-opt old.pth --target=torch-2.13 --map-location=cpu -o new.pth\n"
      "  ckpt-opt in.pth --pass='strip-prefix{prefix=module.}' -o out.pth\n"
      "  ckpt-opt in.pth --rules=refactor.rules --diff\n";
  if (!parseCommandLine(argc, argv, {&writing, &rewriting, &declareTargetOptions(r)}, overview))
    return std::nullopt;
  return r;
}

} // namespace ckpt
