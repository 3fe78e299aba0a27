// Collects each rank's share of one DTensor or ShardedTensor, and joins the shares.
#pragma once

#include "Formats/Distributed/Assembly.h"
#include "Formats/Distributed/RankFolder.h"

#include <map>

namespace ckpt {

class Shares {
public:
  /// `share` is what `rank_share` in rules/torch/ranks.rules makes of the tensor in the file
  /// `name`.
  Error add(RankFolder &folder, Table share, StringRef name);

  /// Equal for two tensors that are tied on every rank.
  std::vector<uint64_t> identity() const;

  Expected<Tensor *> join(Graph &graph) const;

private:
  Error place(Graph &graph, const Operation &local, ArrayRef<Value *> cuts, StringRef file,
              std::vector<TensorBlock> &blocks) const;

  const DType *dtype = nullptr;
  SmallVector<int64_t> shape;
  /// For a Partial placement, the tensor is a reduction, such as a sum, of several terms. These say
  /// which reduction, and how many terms there must be.
  std::string reduction;
  int64_t termCount = 1;
  /// The blocks of each term. A Partial placement has a term for each of its ranks, and any other
  /// has one term.
  std::map<int64_t, std::vector<TensorBlock>> terms;
};

} // namespace ckpt
