// Evaluates the rule language's tensor functions on whole tensors, with ATen's operators of the
// same names.
#pragma once

#include "Aten/Loader.h"
#include "Rules/Language/Transcript.h"

namespace ckpt {

/// Serves one edit, and holds its tensors while it lives.
class ExpressionWitness {
public:
  ExpressionWitness(const Transcript &transcript, Loader &loader)
      : transcript(transcript), loader(loader), engine(loader.engine) {}

  /// A tensor or a number. Floats below float32 are widened to that, and integers to int64.
  Array valueOf(Value *value);
  /// A tensor as it stands in the plan. The elements of one that is not real are integers.
  Array load(const Tensor &tensor);
  Array operate(StringRef op, const Array &left, const Array &right);
  /// Rounds to a type, and widens again.
  static Array rounded(const Array &array, const DType &type);
  /// An operand in the type in which all of them are computed.
  Array promoted(Value *operand, ArrayRef<Value *> all, bool needsFloat = false);

private:
  Array call(const Transcript::Call &call, Value *result);
  Array reduce(StringRef name, ArrayRef<Value *> arguments);
  Array move(StringRef name, ArrayRef<Value *> arguments);

  const Transcript &transcript;
  Loader &loader;
  Engine &engine;
  llvm::DenseMap<Value *, Array> known;
};

} // namespace ckpt
