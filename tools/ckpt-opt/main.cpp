// ckpt-opt: converts a checkpoint.
#include "Driver/CommandLine.h"
#include "Verify/Command.h"

int main(int argc, char **argv) {
  std::optional<ckpt::Request> request = ckpt::parseRequest(argc, argv);
  return request ? ckpt::convert(*request, ckpt::prepareCheck) : ckpt::WrongUsage;
}
