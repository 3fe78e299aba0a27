#include "Passes/CastLosses.h"

#include "Data/Cast.h"
#include "Data/Element.h"
#include "Data/Evaluate.h"
#include "IR/Walk.h"
#include "Passes/Overflows.h"
#include "Support/Limits.h"

namespace ckpt {
namespace {

/// A view that repeats its elements stands for the part of its storage that it lies over.
const Operation *elementsToRead(Graph &graph, const Tensor &tensor) {
  auto [begin, end] = tensor.reach();
  auto span = static_cast<int64_t>((end - begin) / tensor.dtype->size);
  return std::cmp_less(span, tensor.elementCount())
             ? graph.tensor(tensor.storage(), *tensor.dtype, tensor.offset, span, 1)
                   ->elements(graph)
             : tensor.elements(graph);
}

Expected<bool> hasNonZero(const Data &data, ReadLog &log) {
  const DType &type = *data.dtype;
  return anyTile(data, log, [&](StringRef tile) {
    for (size_t at = tile.find_first_not_of('\0') / type.size * type.size; at < tile.size();
         at += type.size)
      if (std::visit([](auto number) { return number != 0; }, loadElement(type, tile.data() + at)))
        return true;
    return false;
  });
}

} // namespace

void keepLiveCasts(Graph &graph, Report &report) {
  if (report.casts.empty())
    return;
  llvm::DenseSet<const Data *> live;
  SmallVector<const Data *> roots;
  for (Storage *storage : collect<Storage>(graph))
    roots.push_back(storage->data);
  forEachData(roots, [&](const Data &data) { live.insert(&data); });
  llvm::erase_if(report.casts, [&](const CastTensor &each) {
    return !live.contains(each.data) || each.original->elementCount() == 0;
  });
}

Error judgeCasts(Graph &graph, Report &report, bool written) {
  ReadLog &log = graph.reads;
  llvm::DenseSet<const Data *> seen;
  uint64_t allowed = limits::growthBytes, read = 0;
  for (const auto &[original, data, pass, path] : std::exchange(report.casts, {})) {
    auto refuse = [&](const Twine &message) {
      Finding &finding = report.refuse(pass, message);
      finding.path = finding.path.value_or(path);
    };
    // Many tensors can share the storage that was cast, so each is cast again by itself.
    const Operation *elements = elementsToRead(graph, *original);
    const CastData &alone = *graph.make<CastData>(elements, *data->dtype);
    allowed += seen.insert(data).second ? data->input->size * limits::growthRatio : 0;
    if (read > allowed)
      return fail("the tensors that were cast overlap beyond the limit of {0} bytes", allowed);
    if (!written || log.hasOverflowed(*data)) {
      read += elements->size;
      TRY(anyTile(alone, log, [&](StringRef) { return log.hasOverflowed(alone); }));
    }
    if (log.hasOverflowed(alone)) {
      refuse("this tensor has elements beyond the range of " + data->dtype->name +
             ", which would lose their values");
    } else if (!TRY(hasNonZero(alone, log))) {
      read += elements->size;
      if (TRY(hasNonZero(*elements, log)))
        refuse("every element of this tensor is too small for " + data->dtype->name +
               ", and would become zero");
    }
  }
  return judgeArithmetic(graph, report, written);
}

} // namespace ckpt
