// Compares which tensors lie over the same memory.
#include "Verify/Tensors.h"

#include "llvm/ADT/Sequence.h"

namespace ckpt {
namespace {

/// Where a tensor lies among those that it overlaps: the first of them, and its distance from the
/// lowest, in elements.
struct Tie {
  bool operator==(const Tie &) const = default;

  uint32_t leader = Pair::none;
  uint64_t offset = 0;
};

std::vector<Tie> tiesOf(const Alignment &alignment, Value *Pair::*side) {
  struct Span {
    uint32_t storage;
    uint64_t begin, end;
    uint32_t pair;
    auto operator<=>(const Span &) const = default;
  };
  auto tensorAt = [&](uint32_t pair) { return cast<Tensor>(alignment.pairs[pair].*side); };
  std::vector<Span> spans;
  for (uint32_t pair : alignment.tensors)
    if (Tensor *tensor = tensorAt(pair); tensor->elementCount() > 0)
      spans.push_back({tensor->storage()->id, tensor->reach().begin, tensor->reach().end, pair});
  llvm::sort(spans);

  std::vector<Tie> ties(alignment.pairs.size());
  for (ArrayRef<Span> rest = spans; !rest.empty();) {
    uint64_t end = rest[0].end;
    uint32_t leader = rest[0].pair;
    size_t size = 1;
    for (; size < rest.size() && rest[size].storage == rest[0].storage && rest[size].begin < end;
         ++size) {
      end = std::max(end, rest[size].end);
      leader = std::min(leader, rest[size].pair);
    }
    for (const Span &span : rest.take_front(size > 1 ? size : 0))
      ties[span.pair] = {leader, (span.begin - rest[0].begin) / tensorAt(span.pair)->dtype->size};
    rest = rest.drop_front(size);
  }
  return ties;
}

bool stepAlike(const Tensor &a, const Tensor &b) {
  return llvm::all_of(llvm::seq(a.shape.size()), [&](size_t axis) {
    return a.shape[axis] == 1 || a.strides[axis] == b.strides[axis];
  });
}

} // namespace

void compareSharing(const Alignment &alignment, bool canTie, Judgement &judgement) {
  std::vector<Tie> inA = tiesOf(alignment, &Pair::a), inB = tiesOf(alignment, &Pair::b);
  for (uint32_t index : alignment.tensors) {
    const Pair &pair = alignment.pairs[index];
    Tie a = inA[index], b = inB[index];
    bool tiedInA = a.leader != Pair::none && a.leader != index;
    bool tiedInB = b.leader != Pair::none && b.leader != index;
    if ((!tiedInA && !tiedInB) ||
        (a == b && stepAlike(*cast<Tensor>(pair.a), *cast<Tensor>(pair.b))))
      continue;
    if (!canTie) {
      judgement.skip("a tie, which one of the formats cannot hold, is up to the model's code",
                     pair.path.str());
      continue;
    }
    std::string other = alignment.pairs[tiedInA ? a.leader : b.leader].path.str();
    judgement.differences.push_back({"sharing", pair.path.str(),
                                     a.leader == b.leader
                                         ? "it overlaps " + other + " in another way"
                                         : formatted("it is tied to {0} only in the {1} file",
                                                     other, tiedInA ? "first" : "second")});
  }
}

} // namespace ckpt
