#include "Container/Numbers.h"

#include "Data/Element.h"
#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "IR/Admit.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Limits.h"

namespace ckpt {
namespace {

Error tooMany() {
  return fail("a tensor of more than {0} elements cannot be a Python list", limits::listLength);
}

} // namespace

Error appendNumber(std::string &bytes, const DType &dtype, Value *number) {
  std::optional<Number> element = intOf(number);
  if (auto *real = dyn_cast<Float>(number))
    element = real->value;
  else if (auto *boolean = dyn_cast<Bool>(number))
    element = int64_t{boolean->value};
  bytes.resize(bytes.size() + dtype.size);
  if (!element || !dtype.isReal() ||
      !storeElement(dtype, &bytes[bytes.size() - dtype.size], *element))
    return fail("{0} is not a value of {1}", describe(number), dtype.name);
  return Error::success();
}

Expected<SmallVector<Value *>> numbersOf(Graph &graph, const Tensor &tensor) {
  const DType &dtype = *tensor.dtype;
  if (!dtype.isReal() || !tensor.storage() || tensor.negative)
    return fail("the elements of this {0} tensor cannot be read as numbers", dtype.name);
  if (tensor.elementCount() > limits::listLength)
    return tooMany();
  TRY(graph.budget.spend(2 * tensor.elementCount(), "the tensors that become lists"));
  const Data *elements = tensor.elements(graph);
  if (computes(elements))
    TRY(admitEvaluation(graph, elements));
  std::string bytes = TRY(readData(*elements, graph.reads));
  SmallVector<Value *> numbers;
  auto toValue =
      llvm::makeVisitor([&](double real) -> Value * { return graph.real(real); },
                        [&](int64_t integer) -> Value * { return graph.integer(integer); },
                        [&](uint64_t natural) -> Value * {
                          if (dtype.category == DType::Category::Bool)
                            return graph.boolean(natural != 0);
                          return graph.integer(llvm::APInt(65, natural));
                        });
  for (size_t at = 0; at < bytes.size(); at += dtype.size)
    numbers.push_back(std::visit(toValue, loadElement(dtype, &bytes[at])));
  return numbers;
}

Value *nest(Graph &graph, SmallVector<Value *> elements, ArrayRef<int64_t> shape) {
  SmallVector<Value *> level = std::move(elements);
  if (level.empty())
    return graph.list({});
  for (int64_t extent : llvm::reverse(shape)) {
    SmallVector<Value *> rows;
    for (size_t at = 0; at < level.size(); at += extent)
      rows.push_back(graph.list(ArrayRef(level).slice(at, extent)));
    level = std::move(rows);
  }
  return level[0];
}

Expected<Value *> toList(Graph &graph, const Tensor &tensor) {
  return nest(graph, TRY(numbersOf(graph, tensor)), tensor.shape);
}

Expected<Tensor *> fromList(Graph &graph, Value *list, const DType &dtype, StringRef device) {
  SmallVector<int64_t> shape;
  SmallVector<Value *> level{list};
  while (!level.empty() && isa<List>(level[0]) && shape.size() < limits::tensorRank) {
    SmallVector<Value *> next;
    shape.push_back(std::ssize(*cast<List>(level[0])));
    for (Value *row : level) {
      auto elements = elementsOf(row);
      if (!elements || std::ssize(*elements) != shape.back())
        return fail("the rows of a tensor differ in length");
      next.append(*elements);
      if (next.size() > limits::listLength)
        return tooMany();
    }
    level = std::move(next);
  }
  std::string bytes;
  for (Value *number : level)
    TRY(appendNumber(bytes, dtype, number));
  return graph.tensor(graph.storage(dtype, bytes, device), dtype, shape);
}

} // namespace ckpt
