// Parses the expressions of tensor data, and the types that they and tensors state.
#pragma once

#include "Data/Operation.h"
#include "IR/Graph.h"
#include "Text/InputFiles.h"
#include "Text/Lexer.h"

namespace ckpt {

class DataParser {
public:
  struct Type {
    SmallVector<int64_t> shape;
    const DType *dtype = nullptr;
  };

  DataParser(Graph &graph, Lexer &lexer) : graph(graph), lexer(lexer) {}

  /// Parses `<2x3xf32>`.
  Expected<Type> type();
  /// Listed elements are numbers of `dtype`.
  Expected<const Data *> data(const DType &dtype);
  /// Parses `(offset, size`.
  Expected<StringRef> inputRange();

  InputFiles inputs;

private:
  Expected<const Data *> labelled(const DType &dtype);
  Expected<const Data *> unlabelled(const DType &dtype);
  Expected<const Data *> listed(const DType &dtype);
  Expected<const Data *> base64();
  Expected<const Data *> referenced();
  Expected<const Data *> operation(const Operator &kind, const DType &outer);
  Expected<Attribute> attribute(StringRef name);
  /// Charges the file's budget for data that starts at `start` in the text.
  Expected<const Data *> admitted(const Data *data, StringRef start);

  Graph &graph;
  Lexer &lexer;
  llvm::DenseMap<StringRef, const Data *> labels;
  unsigned depth = 0;
};

} // namespace ckpt
