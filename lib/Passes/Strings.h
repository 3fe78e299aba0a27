// Converts strings between Python 2, which has one type for text and data, and Python 3.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// Judges each Python 2 string: data where it is used as such or is not UTF-8, and otherwise text.
void convertStringsToPython3(Graph &graph, Report &report);

/// ASCII text and all bytes become Python 2 strings; other text stays `unicode`.
void convertStringsToPython2(Graph &graph, Report &report);

} // namespace ckpt
