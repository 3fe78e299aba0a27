// Tells the user how a conversion of one checkpoint went: what matters first, the result last.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

/// The line of Python that loads `graph` once it is written to the file `path`.
std::string loadingCode(Graph &graph, const Plan &plan, const Registry &registry, StringRef path);

/// Prints the summary of a successful run. `code` is the result of loadingCode, if one file was
/// written.
void printSummary(const Converter &converter, StringRef input, const Report &report,
                  StringRef code);

/// The note that tells the user of a run without `-o` how to write the result. May be empty.
std::string adviceToWrite(const Plan &plan, const Report &report);

} // namespace ckpt
