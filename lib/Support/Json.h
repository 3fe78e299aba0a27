// Reads JSON from an untrusted file, one level at a time.
//
// Plain llvm::json is not enough: its recursion is unbounded, it loses the order of members, and it
// accepts duplicate keys.
#pragma once

#include "Support/LLVM.h"

#include <string>
#include <vector>

namespace ckpt {

struct JsonMember {
  std::string key;
  StringRef value; ///< Unparsed JSON text, not yet checked.
};

/// Parses `text` as one JSON object, and returns its members in order.
Expected<std::vector<JsonMember>> parseJsonObject(StringRef text);

/// Parses `text` as one JSON array, and returns the unparsed text of each element.
Expected<std::vector<StringRef>> parseJsonArray(StringRef text);

Expected<std::string> parseJsonString(StringRef text);

/// An array of at most `most` integers, none negative.
Expected<SmallVector<int64_t>> parseJsonNaturals(StringRef text, size_t most);

} // namespace ckpt
