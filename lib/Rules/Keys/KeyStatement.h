// A statement on keys, as it reads in the direction in which it runs.
#pragma once

#include "Rules/Language/Axes.h"
#include "Rules/Language/KeyPattern.h"
#include "Rules/Language/Program.h"

#include "llvm/ADT/StringMap.h"

namespace ckpt {

struct Node;
struct Value;

struct KeyStatement {
  static Expected<KeyStatement> of(const Syntax &syntax, bool reversed,
                                   KeyPattern::Options options);

  const Syntax &part(KeyPart which) const { return child(*syntax, which); }
  bool countsFromEnd() const;
  std::string summary() const;

  const Syntax *syntax;
  bool reversed;
  StringRef verb;
  /// The capture that numbers the parts of a `split` or `concat`, if there is one.
  StringRef over;
  SmallVector<KeyPattern, 0> from, to;
  Formula formula;
  /// For each state dict or model, the keys that the statement has written, each with the subject
  /// of the match that wrote it.
  std::map<Node *, llvm::StringMap<Value *>> written;
};

} // namespace ckpt
