#include "Target/TensorLegality.h"

namespace ckpt {

TensorLegality::TensorLegality(const Release &target, Report &report, StringRef verb)
    : target(target), profile(*target.profile), report(report), verb(verb) {
  for (const DType &type : DType::all())
    if (profile.hasDType(type))
      types.insert(&type);
}

void TensorLegality::reject(const Twine &what, Value *subject) {
  report.error(target.name() + " cannot " + verb + " " + what, subject);
}

void TensorLegality::checkDevice(Storage &storage) {
  if (storage.device == acceptedDevice || profile.hasDevice(storage.device))
    acceptedDevice = storage.device;
  else
    report.error(target.name() + " has no device " + storage.device.split(':').first, &storage);
}

void TensorLegality::checkType(Storage &storage) {
  if (storage.dtype != DType::untyped() && !types.contains(storage.dtype))
    reject("storages of " + storage.dtype->name, &storage);
  if (storage.dtype == DType::untyped() && !profile.hasGlobal("torch.storage", "UntypedStorage"))
    reject("an untyped storage", &storage);
}

bool TensorLegality::checkType(Tensor &tensor) {
  if (!types.contains(tensor.dtype))
    reject("tensors of " + tensor.dtype->name, &tensor);
  return types.contains(tensor.dtype);
}

void TensorLegality::checkRebuilder(Tensor &tensor, Tensor::Encoding encoding) {
  if (encoding >= Tensor::Encoding::V3 && !profile.hasGlobal("torch._utils", rebuilderOf(encoding)))
    reject(nameOf(encoding) + " tensors", &tensor);
}

void TensorLegality::checkMarks(Tensor &tensor) {
  if ((tensor.conjugate || tensor.negative) && !profile.hasFeature("tensor-metadata"))
    reject("a tensor that is marked as conjugated or negated", &tensor);
}

} // namespace ckpt
