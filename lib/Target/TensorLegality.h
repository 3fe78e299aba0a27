// Checks that a release supports the devices, types and features of storages and tensors.
#pragma once

#include "Target/Release.h"

namespace ckpt {

class TensorLegality {
public:
  /// `verb` goes into the messages: "load" for a converted result, "read" for an unconverted file.
  TensorLegality(const Release &target, Report &report, StringRef verb);

  void checkDevice(Storage &storage);
  /// For a storage that no tensor uses.
  void checkType(Storage &storage);
  /// Returns whether the release has the tensor's dtype.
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
