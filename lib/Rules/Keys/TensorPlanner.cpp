#include "Rules/Keys/TensorPlanner.h"

#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "IR/Admit.h"
#include "IR/Paths.h"
#include "Rules/Functions/Operators.h"
#include "Rules/Run/Results.h"

namespace ckpt {
namespace {

Expected<Tensors> one(Expected<Tensor *> tensor) { return Tensors{TRY(std::move(tensor))}; }

Expected<const DType *> typeIn(const KeyArguments &arguments) {
  if (auto name = textOf(arguments.value))
    return dtypeNamed(*name);
  return fail("{0} is not text", describe(arguments.value));
}

Expected<Value *> takeStep(Graph &graph, Value *value, InvertibleStep step, bool reversed) {
  auto [op, operand, isOperandFirst] = step;
  if (!operand)
    return negate(graph, value);
  // `c - x` and `c / x` undo themselves.
  if (reversed && !(isOperandFirst && (op == "-" || op == "/"))) {
    op = op == "+" ? "-" : op == "-" ? "+" : op == "*" ? "/" : "*";
    isOperandFirst = false;
  }
  return isOperandFirst ? applyOperator(graph, op, operand, value)
                        : applyOperator(graph, op, value, operand);
}

} // namespace

Error TensorPlanner::findSteps(const Term &expression, SmallVectorImpl<InvertibleStep> &steps) {
  if (expression.kind == SyntaxKind::Name)
    return Error::success();
  bool isBinary = expression.kind == SyntaxKind::Binary;
  bool isOperandFirst = isBinary && readsKeys(*expression[1].syntax);
  TRY(findSteps(expression[isOperandFirst], steps));
  Value *operand = isBinary ? TRY(evaluator.evaluate(expression[!isOperandFirst])) : nullptr;
  steps.push_back({expression.text, operand, isOperandFirst});
  return Error::success();
}

Expected<KeyArguments> TensorPlanner::evaluateArguments() {
  KeyArguments arguments;
  const Term &value = termOf(KeyValue);
  if (verb == "slice") {
    arguments.low = TRY(evaluator.integer(value[1]));
    arguments.high = TRY(evaluator.integer(value[2]));
  } else if (verb == "compute" && value.kind != SyntaxKind::Name &&
             !findIrreversible(*statement.syntax)) {
    TRY(findSteps(value, arguments.steps));
  } else if (value.isGiven()) {
    arguments.value = TRY(evaluator.evaluate(value));
    arguments.statesType =
        workspace.roundings.lookup(tensorOf(arguments.value)) == Rounding::Stated;
  }
  for (const Term &size : termOf(KeySizes).parts)
    if ((arguments.sizes[size.text.str()] = TRY(evaluator.integer(size[0])).value_or(0)) < 0)
      return fail("the size of {0} is negative", size.text);
  return arguments;
}

Expected<SmallVector<Value *>> TensorPlanner::plan(const KeyDraft &draft, KeyChange &change,
                                                   const KeyArguments &arguments) {
  const KeySpace &space = draft.space;
  const KeyEntry &first = space.entries[change.inputs[0]];
  if (verb == "compute" && arguments.value == first.value)
    return SmallVector<Value *>(!statement.to.empty(), first.value);
  Tensors inputs;
  std::vector<View> views;
  for (size_t position : change.inputs) {
    Value *value = space.entries[position].value;
    if (verb == "cast" && TRY(isLeftUncast(value, tensorOf(draft.originOf(position)), arguments)))
      return SmallVector<Value *>();
    views.push_back(viewOf(*inputs.emplace_back(TRY(denseOf(value)))));
  }
  Edit edit = TRY(makeEdit(first.key, arguments));
  Tied untied;
  Tied &tied = inputs[0]->storage() ? results[views] : untied;
  if (tied.tensors.empty())
    tied = {arguments,
            TRY(verb == "compute" ? compute(*inputs[0], edit, arguments) : edit(inputs))};
  else if (!TRY(agrees(tied, *inputs[0], edit, arguments)))
    return fail("tied tensors would be edited differently");
  if (tied.tensors[0] == inputs[0])
    return SmallVector<Value *>();

  SmallVector<Value *> values;
  for (Tensor *tensor : tied.tensors) {
    Value *&wrapper = wrappers[{first.value, tensor}];
    values.push_back(wrapper ? wrapper : wrapper = wrapLike(graph, first.value, tensor));
  }
  // Adding a constant moves a parameter, and leaves all its gradients as they were.
  bool onlyShifts =
      !arguments.steps.empty() && llvm::all_of(arguments.steps, [](InvertibleStep step) {
        return step.op == "+" || (step.op == "-" && step.operand && !step.isOperandFirst);
      });
  change.edit = std::move(edit);
  change.keepsLayout = verb == "fill" || verb == "cast" || onlyShifts;
  change.spoilsMoments = verb == "compute" && !onlyShifts;
  return values;
}

/// As in `Module.half()`, a cast of many keys to a float type leaves counters and masks alone,
/// and an optimizer's state too.
Expected<bool> TensorPlanner::isLeftUncast(Value *value, Tensor *origin,
                                           const KeyArguments &arguments) const {
  Tensor *tensor = tensorOf(value);
  bool isFloat = tensor ? tensor->dtype->isFloat() : isTensorLike(value);
  const DType *dtype = TRY(typeIn(arguments));
  return (tensor && tensor->dtype == dtype) ||
         (!statement.from[0].names().empty() && dtype->isFloat() &&
          (!isFloat || (tensor && origin && casts->spares(*origin))));
}

/// The edit outlives this planner.
Expected<TensorPlanner::Edit> TensorPlanner::makeEdit(StringRef key,
                                                      const KeyArguments &arguments) {
  if (verb == "cast")
    return [casts = casts, dtype = TRY(typeIn(arguments)), key = key.str()](ArrayRef<Tensor *> in) {
      return one(casts->cast(*in[0], *dtype, key));
    };
  return [&workspace = workspace, &statement = statement,
          arguments](ArrayRef<Tensor *> in) -> Expected<Tensors> {
    Graph &graph = workspace.graph;
    const Formula &formula = statement.formula;
    StringRef verb = statement.verb;
    if (verb == "fill")
      return one(fillTensor(graph, *in[0], arguments.value));
    if (verb == "slice")
      return one(sliceTensor(graph, *in[0], formula.from,
                             nameIn(child(statement.part(KeyValue), 0)), arguments.low,
                             arguments.high));
    if (verb == "split")
      return splitTensor(graph, *in[0], formula, arguments.sizes,
                         statement.over.empty() ? statement.to.size() : 0);
    if (verb == "concat")
      return one(concatTensors(graph, in, formula, arguments.sizes));
    if (verb == "reshape")
      return one(reshapeTensor(graph, *in[0], formula, arguments.sizes));
    if (arguments.steps.empty())
      return fail("a moving average cannot follow this computation; to leave it behind, use "
                  "--pass=select or drop it");
    Value *value = in[0];
    for (InvertibleStep step : llvm::reverse_conditionally(arguments.steps, statement.reversed))
      value = TRY(takeStep(graph, value, step, statement.reversed));
    return one(roundLike(workspace, *in[0], value));
  };
}

Expected<Tensors> TensorPlanner::compute(Tensor &old, const Edit &edit,
                                         const KeyArguments &arguments) {
  Tensor *input = &old;
  Tensors made =
      TRY(arguments.value ? one(roundLike(workspace, old, arguments.value)) : edit(input));
  const Term &expression = termOf(KeyValue);
  bool mayBroadcast =
      !arguments.value || (expression.kind == SyntaxKind::Binary && expression.text != "@");
  if (mayBroadcast && statement.to.empty() && made[0]->shape != old.shape)
    return fail("the result has the shape {0}, and the key has {1}; if that is meant, say so with "
                "reshape(...)",
                describe(graph.integers(made[0]->shape)), describe(graph.integers(old.shape)));
  return made;
}

/// Two expressions can read different tensors and yet give the same, as where another file holds
/// a tied weight twice. So the results themselves are compared.
Expected<bool> TensorPlanner::agrees(const Tied &tied, Tensor &old, const Edit &edit,
                                     const KeyArguments &arguments) {
  const KeyArguments &known = tied.arguments;
  if (verb != "compute")
    return known.sizes == arguments.sizes && known.low.value_or(0) == arguments.low.value_or(0) &&
           known.high == arguments.high && (!known.value || equal(known.value, arguments.value));
  Tensor &mine = *TRY(compute(old, edit, arguments))[0], &theirs = *tied.tensors[0];
  if (mine.dtype != theirs.dtype || mine.shape != theirs.shape)
    return false;
  const Data &a = *mine.elements(graph), &b = *theirs.elements(graph);
  TRY(admitEvaluation(graph, {&a, &b}));
  return haveSameBytes(a, b, graph.reads);
}

} // namespace ckpt
