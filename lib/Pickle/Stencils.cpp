#include "Pickle/Stencils.h"

namespace ckpt {
namespace {

bool hasNoHooks(Value *hooks) { return !hooks || isa<None>(hooks); }

auto fieldsOf(const Variable &variable) {
  return std::tie(variable.encoding, variable.isParameter, variable.requiresGrad,
                  variable.isVolatile, variable.hooks());
}

auto fieldsOf(const Tensor &tensor) {
  return std::tie(tensor.dtype, tensor.offset, tensor.shape, tensor.strides, tensor.encoding,
                  tensor.requiresGrad, tensor.hooks());
}

auto fieldsOf(const Storage &storage) {
  return std::tie(storage.dtype, storage.count, storage.device);
}

} // namespace

bool Stencil::fits(Node &other) const {
  if (!model || model->kind != other.kind)
    return false;
  if (auto *variable = dyn_cast<Variable>(model);
      variable && fieldsOf(*variable) != fieldsOf(cast<Variable>(other)))
    return false;
  Tensor &mine = *tensorOf(model), &theirs = *tensorOf(&other);
  return fieldsOf(mine) == fieldsOf(theirs) &&
         fieldsOf(*mine.storage()) == fieldsOf(*theirs.storage());
}

Storage *Stencils::storageIfPlain(Node &raised) {
  if (auto *variable = dyn_cast<Variable>(&raised);
      variable &&
      (!hasNoHooks(variable->hooks()) || variable->attributes() || variable->gradient()))
    return nullptr;
  Tensor *tensor = tensorOf(&raised);
  bool isPlain = tensor && tensor->encoding >= Tensor::Encoding::State &&
                 hasNoHooks(tensor->hooks()) && !tensor->quantizer() && !tensor->subclass() &&
                 !tensor->conjugate && !tensor->negative && tensor->storage();
  return isPlain ? tensor->storage() : nullptr;
}

Stencil &Stencils::placeFor(Node &raised) {
  uint64_t hash = isa<Variable>(raised);
  for (int64_t extent : tensorOf(&raised)->shape)
    hash = (hash + extent) * 0x9e3779b97f4a7c15;
  std::unique_ptr<Stencil> &place = all[(hash ^ hash >> 48) % places];
  return *(place ? place : place = std::make_unique<Stencil>());
}

} // namespace ckpt
