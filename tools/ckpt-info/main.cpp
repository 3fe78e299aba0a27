// ckpt-info: says what a checkpoint is, and which PyTorch loads it.
#include "../ckpt-opt/Programs.h"
#include "Driver/CommandLine.h"
#include "Info/Inspect.h"

#include "llvm/Support/FileSystem.h"

namespace cl = llvm::cl;

int ckpt::infoMain(int argc, char **argv) {
  using cl::desc, cl::location;
  using Flag = ckpt::FlagOption;
  ckpt::InfoRequest request;
  ckpt::OptionGroup target = ckpt::declareTargetOptions(request.environment);
  cl::list<std::string, std::vector<std::string>> files(cl::Positional, location(request.files),
                                                        desc("FILE..."));
  cl::opt<std::string> explain("explain", cl::ValueOptional, cl::value_desc("MESSAGE"),
                               desc("Explain an error, or a traceback on the standard input"));
  Flag json("json", location(request.json), desc("Print JSON"));
  Flag tree("tree", location(request.tree), desc("Print the tree of modules"));
  Flag tensors("tensors", location(request.tensors), desc("Print a table of tensors"));
  // LLVM has an option of this name for statistics about itself.
  cl::getRegisteredOptions().lookup("stats")->removeArgument();
  Flag stats("stats", location(request.stats),
             desc("Print each tensor's range, mean, norm and count of NaN and infinity"));
  Flag diff("diff", location(request.diff),
            desc("Print how the tensors of the second file differ from the first's"));
  Flag source("class-source", location(request.classSource),
              desc("Print the class source that files before 1.6 embed"));
  Flag dot("dot", location(request.dot), desc("Print the module graph for Graphviz"));
  constexpr llvm::StringRef overview =
      R"(says what a checkpoint is and which PyTorch loads it, without running it.

  See what a file holds:
    ckpt-info model.pth
  Ask whether it works in the PyTorch that you have:
    ckpt-info model.pth --env=python
  Find the cause of an error, and the cure:
    python load.py 2>&1 | ckpt-info --explain model.pth

Usage: ckpt-info [OPTIONS] FILE...
)";
  ckpt::OptionGroup views{
      "Choose what is printed",
      {"explain", "tree", "tensors", "stats", "diff", "class-source", "dot", "json"}};
  if (!ckpt::parseCommandLine(argc, argv, {"ckpt-info", overview, {views, target}}))
    return ckpt::WrongUsage;
  if (explain.getNumOccurrences() > 0)
    request.explain = explain;
  // `--explain MESSAGE`, without the equals sign.
  if (request.explain == "" && !request.files.empty() && !llvm::sys::fs::exists(request.files[0]) &&
      request.files[0].find(' ') != std::string::npos) {
    request.explain = request.files[0];
    request.files.erase(request.files.begin());
  }
  return ckpt::inspect(request);
}
