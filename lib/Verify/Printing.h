// Shows a judgement to a person, or as JSON to a program.
#pragma once

#include "Driver/Messages.h"
#include "Driver/Request.h"
#include "Verify/Judgement.h"

namespace ckpt {

/// `files` has the first file as its input, and the second as its output.
void printJudgement(raw_ostream &out, const Request &files, const Engine &engine,
                    const Judgement &judgement, ExitStatus status);
/// docs/reference/verification.md gives the schema.
void printJudgementAsJson(raw_ostream &out, const Request &files, const Engine &engine,
                          const Judgement &judgement, ExitStatus status);

/// Adds the first few differences as errors.
void reportDifferences(const Judgement &judgement, size_t most, const Twine &heading,
                       Report &report);

} // namespace ckpt
