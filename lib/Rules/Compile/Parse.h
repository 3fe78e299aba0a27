// Parses one rule file into a syntax tree. No ANTLR type or exception gets past this interface.
#pragma once

#include "Rules/Compile/Diagnostics.h"
#include "Rules_generated.h"

namespace ckpt {

/// A token, and what it means for the indentation.
struct RuleToken {
  enum class Role : uint8_t { Other, StartsStatement, OpensBlock, ClosesBlock };

  std::string text;
  Role role;
};

/// Fails unless `text` is in UTF-8 with usual line ends. Returns it without a byte order mark.
Expected<StringRef> checkEncoding(StringRef text);

/// Fills in the declarations and passes of `file` from its source, or reports why it cannot. If
/// `listed` is not null, it receives the tokens, without the comments.
void parseRules(fb::FileT &file, RuleDiagnostics &diagnostics,
                std::vector<RuleToken> *listed = nullptr);

} // namespace ckpt
