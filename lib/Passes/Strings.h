// Converts strings between Python 2, which has one type for text and data, and Python 3.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// A Python 2 string becomes `bytes` if it is known to hold raw data, as in a NumPy array, or is
/// not UTF-8. Any other becomes `str`.
void convertStringsToPython3(Graph &graph, Report &report);

/// ASCII text and all bytes become Python 2 strings; other text stays `unicode`.
void convertStringsToPython2(Graph &graph, Report &report);

} // namespace ckpt
