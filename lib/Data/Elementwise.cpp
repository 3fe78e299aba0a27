#include "Data/Elementwise.h"

#include "Data/Fusion.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

using enum Elementwise;

const DType &resultType(Elementwise function, const DType &working) {
  return *(isComparison(function) ? DType::named("bool") : &working);
}

Operator::Made buildFor(Elementwise function, const Recipe &recipe) {
  StringRef name = ElementwiseData::definitions()[static_cast<size_t>(function)].name;
  auto hasItsShape = [&](const Data *input) {
    return isa<Operation>(input) && cast<Operation>(input)->shape == recipe.shape;
  };
  if (recipe.inputs.size() != arityOf(function) || !llvm::all_of(recipe.inputs, hasItsShape))
    return fail("{0} takes {1} inputs of its own shape, such as views", name, arityOf(function));
  const DType &working = *recipe.inputs.back()->dtype;
  bool fits = isWorkingType(working) && recipe.dtype == &resultType(function, working) &&
              !(working.isFloat() ? needsIntegers(function) : needsFloats(function));
  for (auto [position, input] : llvm::enumerate(recipe.inputs))
    fits &= input->dtype == (function == Where && position == 0 ? DType::named("bool") : &working);
  if (!fits)
    return fail("{0} cannot make {1} of inputs of these types", name, recipe.dtype->name);
  return std::make_unique<ElementwiseData>(function, recipe.inputs);
}

template <Elementwise Function>
constexpr Operator named(StringRef name) {
  return {name, [](const Recipe &recipe) { return buildFor(Function, recipe); }};
}

constexpr Operator operators[] = {named<Add>("add"),
                                  named<Subtract>("sub"),
                                  named<Multiply>("mul"),
                                  named<Remainder>("remainder"),
                                  named<Minimum>("minimum"),
                                  named<Maximum>("maximum"),
                                  named<Negate>("neg"),
                                  named<Absolute>("abs"),
                                  named<Less>("lt"),
                                  named<LessOrEqual>("le"),
                                  named<Equal>("eq"),
                                  named<Divide>("div"),
                                  named<Power>("pow"),
                                  named<SquareRoot>("sqrt"),
                                  named<Exp>("exp"),
                                  named<Log>("log"),
                                  named<Floor>("floor"),
                                  named<Round>("round"),
                                  named<BitAnd>("bitwise_and"),
                                  named<BitOr>("bitwise_or"),
                                  named<BitXor>("bitwise_xor"),
                                  named<ShiftLeft>("bitwise_left_shift"),
                                  named<ShiftRight>("bitwise_right_shift"),
                                  named<Where>("where")};

} // namespace

bool isWorkingType(const DType &type) {
  return type.isFloat() ? type.size >= 4
                        : type.category == DType::Category::Signed && type.size == 8;
}

ArrayRef<Operator> ElementwiseData::definitions() { return operators; }

bool ElementwiseData::classof(const Data *data) {
  const Operator *kind = isa<Operation>(data) ? &cast<Operation>(data)->kind() : nullptr;
  return llvm::any_of(operators, [&](const Operator &each) { return &each == kind; });
}

ElementwiseData::ElementwiseData(Elementwise function, ArrayRef<const Data *> operands)
    : Operation(resultType(function, *operands.back()->dtype), cast<Operation>(operands[0])->shape,
                operands),
      function(function), operands(operands) {
  computes = true;
}

Error ElementwiseData::compute(TileEvaluator &evaluator, uint64_t offset,
                               MutableArrayRef<char> tile) const {
  return computeFused(evaluator, *this, offset, tile);
}

void ElementwiseData::trace(ByteRange range, Need need) const {
  for (const Data *input : operands)
    need(*input, {range.begin / dtype->size * input->dtype->size,
                  range.end / dtype->size * input->dtype->size});
}

} // namespace ckpt
