#include "Support/Colour.h"

#include <cstdlib>
#include <unistd.h>

namespace ckpt {

bool decideOnColour() {
  static const bool wanted = isatty(STDERR_FILENO) && StringRef(std::getenv("NO_COLOR")).empty() &&
                             StringRef(std::getenv("TERM")) != "dumb";
  return wanted;
}

std::string label(StringRef severity) {
  if (!decideOnColour())
    return (severity + ": ").str();
  StringRef colour = severity == "error" ? "31" : severity == "warning" ? "35" : "36";
  return ("\x1b[1;" + colour + "m" + severity + ":\x1b[0m ").str();
}

} // namespace ckpt
