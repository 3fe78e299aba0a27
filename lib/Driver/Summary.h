// Tells the user how a conversion of one checkpoint went: what matters first, the result last.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

/// The line of Python that loads `graph` once it is written to the file `path`.
std::string loadingCode(Graph &graph, const Plan &plan, const Registry &registry, StringRef path);

/// For a run that has succeeded. `code` is the result of loadingCode, if one file was written.
void printSummary(raw_ostream &out, const Converter &converter, StringRef input,
                  const Report &report, StringRef code);

/// The note that a run without `-o` leaves in its report.
std::string adviceToWrite(const Plan &plan, const Report &report);

} // namespace ckpt
