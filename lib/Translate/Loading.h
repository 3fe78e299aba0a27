// Writes the part of `load()` that gives a new module the values which its constructor cannot.
#pragma once

#include "Translate/Lowering.h"
#include "Translate/Weights.h"

namespace ckpt::translate {

class Loading {
public:
  Loading(Phrases &phrases, Lowering &lowering, Weights &weights)
      : phrases(phrases), lowering(lowering), weights(weights) {}

  /// An expression for `value` that a constructor can use, or null if the value needs the file of
  /// weights.
  Expected<syntax::ExprRef> literalFor(Value *value, const syntax::TypeRef &type, bool isShared);
  /// An expression for `value` that `load()` can use. It may depend on statements that this call
  /// adds to `statements`.
  Expected<syntax::ExprRef> restore(Value *value, const syntax::TypeRef &type, StringRef path,
                                    unsigned depth = 0);

  syntax::Block statements;

private:
  Expected<syntax::TypeRef> actualType(Value *value, const syntax::TypeRef &declared) const;
  Expected<syntax::ExprRef> restoreObject(Object &object, const ScriptClass &declared,
                                          StringRef path, unsigned depth);
  Expected<syntax::ExprRef> restoreContainer(Value *value, const syntax::TypeRef &type,
                                             StringRef path, unsigned depth);
  syntax::ExprRef named(const syntax::ExprRef &value);

  Phrases &phrases;
  const ScriptProgram &program = phrases.checker.program;
  Lowering &lowering;
  Weights &weights;
  /// The variables of objects and of the lists that hold them, with their types.
  llvm::DenseMap<Value *, syntax::ExprRef> restored;
};

} // namespace ckpt::translate
