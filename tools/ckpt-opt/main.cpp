// Runs the program by whose name it was started.
#include "Programs.h"

#include <string_view>

int main(int argc, char **argv) {
  std::string_view name = argc > 0 ? argv[0] : "";
  auto *program = name == "ckpt-info"     ? ckpt::infoMain
                  : name == "ckpt-rules"  ? ckpt::rulesMain
                  : name == "ckpt-verify" ? ckpt::verifyMain
                                          : ckpt::optMain;
  return program(argc, argv);
}
