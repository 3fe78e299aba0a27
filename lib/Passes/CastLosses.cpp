#include "Passes/CastLosses.h"

#include "IR/Element.h"
#include "IR/Evaluate.h"
#include "IR/Walk.h"
#include "Support/Limits.h"

namespace ckpt {
namespace {

/// A view that repeats its elements stands for the part of its storage that it lies over.
const Data *elementsToRead(Graph &graph, const Tensor &tensor) {
  auto [begin, end] = tensor.reach();
  auto span = static_cast<int64_t>((end - begin) / tensor.dtype->size);
  return std::cmp_less(span, tensor.elementCount())
             ? graph.tensor(tensor.storage(), *tensor.dtype, tensor.offset, span, 1)
                   ->elements(graph)
             : tensor.elements(graph);
}

Expected<bool> hasNonZero(const Data &data, const DType &type) {
  return anyPiece(data, [&](StringRef piece) {
    for (size_t at = piece.find_first_not_of('\0') / type.size * type.size; at < piece.size();
         at += type.size)
      if (std::visit([](auto number) { return number != 0; }, loadElement(type, piece.data() + at)))
        return true;
    return false;
  });
}

} // namespace

void keepLiveCasts(Graph &graph, Report &report) {
  if (report.casts.empty())
    return;
  llvm::DenseSet<const Data *> live;
  SmallVector<const Data *> pending;
  for (Storage *storage : collect<Storage>(graph))
    pending.push_back(storage->data);
  while (!pending.empty()) {
    const Data *data = pending.pop_back_val();
    if (!data || !live.insert(data).second)
      continue;
    if (const auto *converted = dyn_cast<CastData>(data))
      pending.push_back(converted->input);
    else if (const auto *view = dyn_cast<GatherData>(data))
      pending.push_back(view->input);
    else if (const auto *joined = dyn_cast<ConcatData>(data))
      llvm::append_range(pending, joined->parts);
  }
  llvm::erase_if(report.casts, [&](const CastTensor &each) {
    return !live.contains(each.data) || each.original->elementCount() == 0;
  });
}

Error judgeCasts(Graph &graph, Report &report, bool written) {
  llvm::DenseSet<const Data *> seen;
  uint64_t allowed = limits::growthBytes, read = 0;
  for (const auto &[original, data, pass, path] : std::exchange(report.casts, {})) {
    auto refuse = [&](const Twine &message) {
      Finding &finding = report.refuse(pass, message);
      finding.path = finding.path.value_or(path);
    };
    // Many tensors can share the storage that was cast, so each is cast again by itself.
    const Data *elements = elementsToRead(graph, *original);
    CastData alone(elements, data->from, data->to);
    allowed += seen.insert(data).second ? data->input->size * limits::growthRatio : 0;
    if (read > allowed)
      return fail("the tensors that were cast overlap beyond the limit of {0} bytes", allowed);
    if (!written || data->overflowed) {
      read += elements->size;
      TRY(anyPiece(alone, [&](StringRef) { return alone.overflowed; }));
    }
    if (alone.overflowed) {
      refuse("this tensor has elements beyond the range of " + data->to.name +
             ", which would lose their values");
    } else if (!TRY(hasNonZero(alone, data->to))) {
      read += elements->size;
      if (TRY(hasNonZero(*elements, data->from)))
        refuse("every element of this tensor is too small for " + data->to.name +
               ", and would become zero");
    }
  }
  return Error::success();
}

} // namespace ckpt
