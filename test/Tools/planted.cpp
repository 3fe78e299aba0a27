// ckpt-opt, to be linked with the planners that plant_bugs.py writes.
#include "Driver/CommandLine.h"
#include "Verify/Command.h"

int main(int argc, char **argv) {
  std::optional<ckpt::Command> command = ckpt::parseCommand(argc, argv);
  return command ? ckpt::runCommand(*command, ckpt::prepareCheck) : ckpt::WrongUsage;
}
