// Which storages and tensors a release has, however they are encoded.
#pragma once

#include "Target/Release.h"

namespace ckpt {

class TensorLegality {
public:
  /// A message says that the release cannot "load" a result, or "read" a file as it is.
  TensorLegality(const Release &target, Report &report, StringRef verb);

  void checkDevice(Storage &storage);
  /// For a storage that no tensor is laid over.
  void checkType(Storage &storage);
  /// Returns whether the release has it.
  bool checkType(Tensor &tensor);
  void checkRebuilder(Tensor &tensor, Tensor::Encoding encoding);
  void checkMarks(Tensor &tensor);

  void reject(const Twine &what, Value *subject);

private:
  const Release &target;
  const Profile &profile;
  Report &report;
  StringRef verb;
  llvm::SmallDenseSet<const DType *> types;
  std::optional<StringRef> acceptedDevice;
};

} // namespace ckpt
