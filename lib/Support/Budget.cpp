#include "Support/Budget.h"

#include "Support/Limits.h"

namespace ckpt {

Budget::Budget() : allowed(limits::baseValues) {}

void Budget::admitInput(uint64_t bytes) { allowed += bytes * limits::valuesPerByte; }

Error Budget::exceeded(const char *what) const {
  return fail("{0} expand beyond the limit of {1} values for a file of this size", what, allowed);
}

} // namespace ckpt
