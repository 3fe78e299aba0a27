// Shows a report to a person, or as JSON to a program.
#pragma once

#include "IR/Report.h"

#include "llvm/Support/JSON.h"

namespace ckpt {

enum ExitStatus : uint8_t { Done = 0, Refused = 1, WrongUsage = 2, NotChecked = 3 };

/// The version of all JSON output. It rises only if a field changes its meaning or goes.
constexpr int jsonSchema = 1;

/// The message, and the first place.
std::string oneLine(const Finding &finding);

/// Changes come first and errors last, nearest to the prompt. Those below `least` are left out.
void printFindings(raw_ostream &out, StringRef file, const Report &report, Severity least);
/// The same for those findings that `isShown` accepts.
void printFindings(raw_ostream &out, StringRef file, const Report &report,
                   function_ref<bool(const Finding &)> isShown);

/// Offers `command` with an `--accept` for each name.
std::string wayOn(StringRef command, ArrayRef<std::string> toAccept);
/// Ends the messages of a refusal with that, if there are any names.
void printWayOn(StringRef command, ArrayRef<std::string> toAccept);

/// Null for empty text. JSON holds only UTF-8, so other bytes are escaped.
llvm::json::Value textOrNull(StringRef text);
llvm::json::Value toJson(const Report &report);

/// docs/reference/commands.md gives the schema.
llvm::json::Object reportAsJson(StringRef input, StringRef output, const Report &report);

/// Prints an error that is about no checkpoint, and returns the status to exit with.
ExitStatus printFailure(StringRef program, Error error);

/// All JSON goes through here, which escapes what could steer a terminal.
void writeJson(raw_ostream &out, const llvm::json::Value &value);

} // namespace ckpt
