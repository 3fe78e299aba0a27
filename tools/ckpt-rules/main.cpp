// ckpt-rules: checks, tests, compiles and documents rule files.
#include "../ckpt-opt/Programs.h"
#include "Driver/Authoring.h"
#include "Driver/CommandLine.h"
#include "Infer/Infer.h"

namespace cl = llvm::cl;

int ckpt::rulesMain(int argc, char **argv) {
  cl::OptionCategory category("Rules");
  cl::opt<std::string> command(cl::Positional, cl::desc("infer|check|test|compile|doc"));
  cl::list<std::string> files(cl::Positional, cl::desc("FILE..."));
  cl::opt<std::string> output("o", cl::cat(category), cl::value_desc("FILE"),
                              cl::desc("Where infer, compile and doc write"));
  cl::opt<std::string> env(
      "env", cl::cat(category), cl::value_desc("PYTHON"),
      cl::desc("For infer: read the source of the packages that are installed there"));
  cl::opt<bool> strict("strict", cl::cat(category), cl::desc("Fail on warnings too"));
  constexpr llvm::StringRef overview =
      "tools for the authors of rules\n\n"
      "  infer    draft the rules that take an old checkpoint to a new model's layout\n"
      "  check    find mistakes, without a checkpoint\n"
      "  test     check, then run the examples in the file\n"
      "  compile  write one pack, includes and all, for ckpt-opt --rules\n"
      "  doc      write the reference of a file's passes, or of the built-in ones\n\n"
      "  ckpt-rules infer old.pth new.pth -o port.rules\n"
      "  ckpt-rules test port.rules\n";
  if (!ckpt::parseCommandLine(argc, argv, &category, overview))
    return ckpt::WrongUsage;
  return (command == "infer" ? ckpt::inferRules
                             : ckpt::runAuthoringCommand)({command, output, files, strict, env});
}
