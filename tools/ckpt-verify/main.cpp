// ckpt-verify: checks that two checkpoints compute the same.
#include "../ckpt-opt/Programs.h"
#include "Driver/CommandLine.h"
#include "Verify/Command.h"

namespace cl = llvm::cl;

int ckpt::verifyMain(int argc, char **argv) {
  using cl::cat, cl::desc, cl::location, cl::value_desc, ckpt::FlagOption, ckpt::TextOption;
  ckpt::VerifyRequest request;
  ckpt::Request &making = request.making;
  ckpt::BehaviourRequest &behaviour = request.behaviour;
  cl::OptionCategory checking("Checking"), running("Behaviour (this runs whatever the files name)");
  TextOption a(cl::Positional, location(making.input), desc("FILE"));
  TextOption b(cl::Positional, location(making.output), desc("CONVERTED"));
  TextOption device("device", location(request.device), cat(checking), value_desc("cpu|cuda"),
                    desc("Where tensors are compared and layers run"));
  FlagOption strict("strict", location(making.strict), cat(checking),
                    desc("Exit with 3 if anything was not checked"));
  FlagOption json("json", location(making.json), cat(checking), desc("Print the report as JSON"));
  FlagOption quiet("quiet", location(making.quiet), cat(checking), desc("Print only errors"));
  TextOption envA("env-a", location(behaviour.interpreters[0]), cat(running), value_desc("PYTHON"),
                  desc("The interpreter that loads the first file"));
  TextOption envB("env-b", location(behaviour.interpreters[1]), cat(running), value_desc("PYTHON"),
                  desc("The interpreter that loads the second file"));
  TextOption input("input", location(behaviour.input), cat(running), value_desc("FILE"),
                   desc("The model's arguments, as torch.save wrote them"));
  TextOption code("code", location(behaviour.code), cat(running), value_desc("FILE.py"),
                  desc("Your classes, and perhaps run(checkpoint, *inputs)"));
  cl::opt<double, true> tolerance("tolerance", location(behaviour.tolerance), cat(running),
                                  value_desc("1e-4"), desc("How far the outputs may differ"));
  constexpr llvm::StringRef overview =
      "checks that two checkpoints compute the same; give it the options that made the second\n\n"
      "  ckpt-verify old.pth new.pth\n"
      "  ckpt-verify old.pth new.pth --rules=refactor.rules --device=cuda\n"
      "  ckpt-verify old.pth new.pth --env-a=old/bin/python --env-b=python --input=x.pth\n";
  if (!ckpt::parseCommandLine(argc, argv,
                              {&checking, &running, &ckpt::declareTargetOptions(making),
                               &ckpt::declarePassOptions(making)},
                              overview))
    return ckpt::WrongUsage;
  return ckpt::verifyFiles(request);
}
