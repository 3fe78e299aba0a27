// Shows a verdict to a person, or as JSON to a program.
#pragma once

#include "Driver/Messages.h"
#include "Driver/Request.h"
#include "Verify/Verdict.h"

namespace ckpt {

/// `files` has the first file as its input, and the second as its output.
void printVerdict(raw_ostream &out, const Request &files, const Engine &engine,
                  const Verdict &verdict, ExitStatus status);
/// docs/verification.md gives the schema.
void printVerdictAsJson(raw_ostream &out, const Request &files, const Engine &engine,
                        const Verdict &verdict, ExitStatus status);

/// Adds the first few differences as errors.
void reportDifferences(const Verdict &verdict, size_t most, const Twine &heading, Report &report);

} // namespace ckpt
