// `ckpt-info --stats` and `--diff`: the numbers in one file, and how two files differ.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

Error printStatistics(raw_ostream &out, ArrayRef<std::string> paths, bool asJson);
Error printDifferences(raw_ostream &out, StringRef first, StringRef second, bool asJson);

} // namespace ckpt
