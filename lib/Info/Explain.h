// Finds the cause and the cure of an error that PyTorch printed.
#pragma once

#include "Info/Inspect.h"

namespace ckpt {

struct Explanation {
  std::string cause, cure;
};

/// `message` is an error message or a whole traceback. The `explain` declaration that matches the
/// most of it wins. If the request has files, the commands in the cure are for the first file, and
/// have been tried on it.
std::optional<Explanation> explain(const Registry &registry, StringRef message,
                                   const InfoRequest &request);

} // namespace ckpt
