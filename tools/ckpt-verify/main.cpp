// ckpt-verify: checks that two checkpoints compute the same.
#include "../ckpt-opt/Programs.h"
#include "Driver/CommandLine.h"
#include "Verify/Command.h"

namespace cl = llvm::cl;

int ckpt::verifyMain(int argc, char **argv) {
  using cl::desc, cl::location, cl::value_desc, ckpt::FlagOption, ckpt::TextOption;
  ckpt::VerifyRequest request;
  ckpt::Request &making = request.making;
  ckpt::BehaviourRequest &behaviour = request.behaviour;
  TextOption a(cl::Positional, location(making.input), desc("FILE"));
  TextOption b(cl::Positional, location(making.output), desc("CONVERTED"));
  TextOption device("device", location(request.device), value_desc("cpu|cuda"),
                    desc("Where tensors are compared and layers run"));
  FlagOption strict("strict", location(making.strict),
                    desc("Exit with 3 if anything was not checked"));
  FlagOption json("json", location(making.json), desc("Print the report as JSON"));
  FlagOption quiet("quiet", location(making.quiet), desc("Print only errors"));
  TextOption envA("env-a", location(behaviour.interpreters[0]), value_desc("PYTHON"),
                  desc("The interpreter that loads the first file"));
  TextOption envB("env-b", location(behaviour.interpreters[1]), value_desc("PYTHON"),
                  desc("The interpreter that loads the second file"));
  TextOption input("input", location(behaviour.input), value_desc("FILE"),
                   desc("The model's arguments, as torch.save wrote them"));
  TextOption code("code", location(behaviour.code), value_desc("FILE.py"),
                  desc("Your classes, and perhaps run(checkpoint, *inputs)"));
  cl::opt<double, true> tolerance("tolerance", location(behaviour.tolerance), value_desc("1e-4"),
                                  desc("How far the outputs may differ"));
  constexpr llvm::StringRef overview = R"(checks that two checkpoints compute the same.

  Compare a file with its conversion:
    ckpt-verify old.pth new.pth
  Say how the second was made, with the options that ckpt-opt had:
    ckpt-verify old.pth new.pth --rules=port.rules
  Run both models, each with its own Python:
    ckpt-verify old.pth new.pth --env-a=old/bin/python --env-b=python --input=x.pth

Usage: ckpt-verify [OPTIONS] FILE CONVERTED
)";
  ckpt::OptionGroup target = ckpt::declareTargetOptions(making),
                    editing = ckpt::declarePassOptions(making);
  target.title = "Say what the second file was made for";
  editing.title = "Say how the second file was edited";
  if (!ckpt::parseCommandLine(argc, argv,
                              {"ckpt-verify",
                               overview,
                               {{"Check", {"device", "strict", "json", "quiet"}},
                                {"Run the models, and so whatever code the files name",
                                 {"env-a", "env-b", "input", "code", "tolerance"}},
                                target,
                                editing}}))
    return ckpt::WrongUsage;
  return ckpt::verifyFiles(request);
}
