// Reads JSON from an untrusted file, one level at a time.
//
// llvm::json alone recurses as deep as its input, forgets the order of members, and lets a key be
// given twice.
#pragma once

#include "Support/LLVM.h"

#include <string>
#include <vector>

namespace ckpt {

struct JsonMember {
  std::string key;
  StringRef value; ///< Still text, and not checked.
};

/// The members of the object that is the whole of `text`, in order.
Expected<std::vector<JsonMember>> parseJsonObject(StringRef text);

/// The same for the elements of an array.
Expected<std::vector<StringRef>> parseJsonArray(StringRef text);

Expected<std::string> parseJsonString(StringRef text);

/// An array of at most `most` integers, none negative.
Expected<SmallVector<int64_t>> parseJsonNaturals(StringRef text, size_t most);

} // namespace ckpt
