// ckpt-opt: converts a checkpoint.
#include "Driver/CommandLine.h"
#include "Driver/Convert.h"

int main(int argc, char **argv) {
  std::optional<ckpt::Request> request = ckpt::parseRequest(argc, argv);
  return request ? ckpt::convert(*request) : ckpt::WrongUsage;
}
