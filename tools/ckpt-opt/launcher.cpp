// Starts the ckpt-opt beside it under the name CKPT_PROGRAM.
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <libgen.h>
#include <unistd.h>

int main(int, char **argv) {
  char self[PATH_MAX], driver[PATH_MAX + 16], name[] = CKPT_PROGRAM;
  if (realpath("/proc/self/exe", self)) {
    std::snprintf(driver, sizeof driver, "%s/ckpt-opt", dirname(self));
    argv[0] = name;
    execv(driver, argv);
  }
  std::perror(CKPT_PROGRAM ": error: cannot start the ckpt-opt that belongs beside it");
  return 2;
}
