// ckpt-rules: drafts, checks, tests, formats, compiles and documents rule files.
#include "../ckpt-opt/Programs.h"
#include "Driver/Authoring.h"
#include "Driver/CommandLine.h"
#include "Infer/Infer.h"
#include "Support/Errors.h"

namespace cl = llvm::cl;

int ckpt::rulesMain(int argc, char **argv) {
  cl::opt<std::string> command(cl::Positional);
  cl::list<std::string> files(cl::Positional);
  cl::opt<std::string> output("o", cl::value_desc("FILE"),
                              cl::desc("Where infer, compile and doc write"));
  cl::opt<std::string> env(
      "env", cl::value_desc("PYTHON"),
      cl::desc("For infer: read the source of the packages that are installed there"));
  cl::opt<bool> strict("strict",
                       cl::desc("Fail on warnings too, and for test on a file without an example"));
  cl::opt<bool> onlyChecks("check",
                           cl::desc("For format: change nothing, and fail if a file would change"));
  constexpr llvm::StringRef overview = R"(drafts, checks and tests rule files.

  Draft the rules that take an old checkpoint to a new model:
    ckpt-rules infer old.pth new.pth -o port.rules
  Run the examples in a rule file:
    ckpt-rules test port.rules

Usage: ckpt-rules COMMAND [OPTIONS] FILE...

Commands:
  infer    Draft the rules that take an old checkpoint to a new model's layout
  check    Find mistakes, without a checkpoint
  test     Check, and then run the examples in the file
  format   Indent and space the files in place
  compile  Write one file that holds the rules and all that they include
  doc      Write the reference of a file's passes, or of the built-in ones
)";
  if (!ckpt::parseCommandLine(argc, argv,
                              {"ckpt-rules",
                               overview,
                               {{"Options", {"o", "env", "strict", "check"}}},
                               {"infer", "check", "test", "format", "compile", "doc"}}))
    return ckpt::WrongUsage;
  if (onlyChecks && command != "format")
    return ckpt::printFailure("ckpt-rules", ckpt::misuse("--check goes with format"));
  return (command == "infer" ? ckpt::inferRules : ckpt::runAuthoringCommand)(
      {command, output, files, strict, env, onlyChecks});
}
