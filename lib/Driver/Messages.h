// Shows a report to a person, or as JSON to a program.
#pragma once

#include "IR/Report.h"

#include "llvm/Support/JSON.h"

namespace ckpt {

enum ExitStatus : uint8_t { Done = 0, Refused = 1, WrongUsage = 2, NotChecked = 3 };

/// The version of all JSON output. It rises only if a field changes its meaning or is removed.
constexpr int jsonSchema = 1;

/// The finding's pass, message and first place, on one line.
std::string oneLine(const Finding &finding);

/// Prints changes first and errors last, so that errors are nearest to the prompt. Findings less
/// severe than `least` are left out.
void printFindings(raw_ostream &out, StringRef file, const Report &report, Severity least);

/// A help text that suggests running `command` again with an `--accept` for each name.
std::string wayOn(StringRef command, ArrayRef<std::string> toAccept);
/// Prints the text of `wayOn` after the messages of a refusal, unless `toAccept` is empty.
void printWayOn(StringRef command, ArrayRef<std::string> toAccept);

/// Null for empty text. JSON holds only UTF-8, so other bytes are escaped.
llvm::json::Value textOrNull(StringRef text);
llvm::json::Value toJson(const Report &report);

/// docs/reference/commands.md gives the schema.
llvm::json::Object reportAsJson(StringRef input, StringRef output, const Report &report);

/// Prints an error that is about no checkpoint, and returns the status to exit with.
ExitStatus printFailure(StringRef program, Error error);

/// Use this for all JSON output. It escapes the characters that could control a terminal.
void writeJson(raw_ostream &out, const llvm::json::Value &value);

} // namespace ckpt
