// ckpt-opt: converts checkpoints.
#include "Driver/CommandLine.h"
#include "Programs.h"
#include "Verify/Command.h"

int ckpt::optMain(int argc, char **argv) {
  std::optional<ckpt::Command> command = ckpt::parseCommand(argc, argv);
  return command ? ckpt::runCommand(*command, ckpt::prepareCheck) : ckpt::WrongUsage;
}
