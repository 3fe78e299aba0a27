// ckpt-info: says what a checkpoint is, and which PyTorch loads it.
#include "../ckpt-opt/Programs.h"
#include "Driver/CommandLine.h"
#include "Info/Inspect.h"

#include "llvm/Support/FileSystem.h"

namespace cl = llvm::cl;

int ckpt::infoMain(int argc, char **argv) {
  using cl::cat, cl::desc, cl::location;
  using Flag = ckpt::FlagOption;
  ckpt::InfoRequest request;
  cl::OptionCategory views("Output");
  const cl::OptionCategory &target = ckpt::declareTargetOptions(request.environment);
  cl::list<std::string, std::vector<std::string>> files(cl::Positional, location(request.files),
                                                        desc("FILE..."));
  cl::opt<std::string> explain("explain", cl::ValueOptional, cat(views), cl::value_desc("MESSAGE"),
                               desc("Explain an error, or a traceback on the standard input"));
  Flag json("json", location(request.json), cat(views), desc("Print JSON"));
  Flag tree("tree", location(request.tree), cat(views), desc("Print the tree of modules"));
  Flag tensors("tensors", location(request.tensors), cat(views), desc("Print a table of tensors"));
  // LLVM has an option of this name for statistics about itself.
  cl::getRegisteredOptions().lookup("stats")->removeArgument();
  Flag stats("stats", location(request.stats), cat(views),
             desc("Print each tensor's range, mean, norm and count of NaN and infinity"));
  Flag diff("diff", location(request.diff), cat(views),
            desc("Print how the tensors of the second file differ from the first's"));
  Flag source("class-source", location(request.classSource), cat(views),
              desc("Print the class source that files before 1.6 embed"));
  Flag dot("dot", location(request.dot), cat(views), desc("Print the module graph for Graphviz"));
  constexpr llvm::StringRef overview =
      "says what a checkpoint is and which PyTorch loads it, without running it\n\n"
      "  ckpt-info model.pth\n"
      "  ckpt-info model.pth --target=torch-1.9\n"
      "  python load.py 2>&1 | ckpt-info --explain model.pth\n";
  if (!ckpt::parseCommandLine(argc, argv, {&views, &target}, overview))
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
