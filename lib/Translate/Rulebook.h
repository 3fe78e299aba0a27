// The files of rules/script. Each part is parsed when it is first wanted.
#pragma once

#include "Syntax/Tree.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

namespace ckpt::translate {

class Rulebook {
public:
  Rulebook();

  /// The rules for a name such as "aten::add", in their order. Those for "::" simplify Python.
  const syntax::Block &rulesFor(StringRef name);
  /// The schemas that no profile has.
  ArrayRef<StringRef> schemasOf(StringRef name) const;
  /// Whether a namespace such as "torch" or "Tensor" has that overload of an aten operator.
  bool offers(StringRef place, StringRef name, StringRef overload = "") const;
  /// A class, a function or a constant of layers.script, or null.
  const syntax::Statement *layerDefinition(StringRef name);
  /// Whether every nn.Module has something of this name, and whether a module may still hide it.
  bool isModuleMember(StringRef name) const { return offers("nn.Module", name); }
  bool mayHide(StringRef name);

  /// The definitions of runtime.py by name, in their order.
  const llvm::MapVector<StringRef, StringRef> &helpers() const { return runtime; }

  /// For tests, which parse them all.
  auto ruleNames() const { return ruleTexts.keys(); }
  auto layerNames() const { return llvm::make_first_range(layerTexts); }

private:
  const syntax::Block &parsed(StringRef text);

  llvm::StringMap<std::string> ruleTexts;
  llvm::StringMap<SmallVector<StringRef, 1>> schemas;
  llvm::StringMap<llvm::StringSet<>> bindings;
  llvm::MapVector<StringRef, StringRef> layerTexts, runtime;
  llvm::StringMap<syntax::Block> blocks;
};

} // namespace ckpt::translate
