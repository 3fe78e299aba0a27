#include "Verify/Witness/Witness.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Text.h"
#include "Verify/Witness/Expressions.h"
#include "Verify/Witness/Formulas.h"
#include "Verify/Witness/Keys.h"

#include <cmath>

namespace ckpt {
namespace {

/// The tensors of one edit are in memory whole, in float32 or wider.
constexpr uint64_t mostElements = 1 << 26;
constexpr uint64_t comparedAtOnce = 1 << 20;

class Witness {
public:
  Witness(const Transcript &transcript, Loader &loader, Judgement &judgement)
      : transcript(transcript), loader(loader), judgement(judgement) {}

  Error run() {
    for (const Transcript::Statement &statement : transcript.statements) {
      if (auto key = findMissedKey(statement))
        complain(statement.syntax, *key, "its text matches this key, which it has left alone");
      for (const Transcript::Change &change : statement.changes)
        TRY(check(statement, change));
    }
    // The calls that give a result come before it, so each expression is met at its top.
    for (const auto &[result, call] : llvm::reverse(transcript.calls))
      if (Value *top = result; !seen.contains(top) && isWorthChecking(top, call.name)) {
        ExpressionWitness expressions(transcript, loader);
        complain(nullptr, call.name,
                 compare(expressions, expressions.valueOf(top), *cast<Tensor>(top)));
        TRY(loader.engine.check());
      }
    return Error::success();
  }

private:
  void complain(const Syntax *statement, StringRef place, const std::string &fault) {
    if (!fault.empty())
      judgement.differences.push_back(
          {"rule", place.str(),
           statement ? formatted("ckpt-opt has carried out the `{0} key` of line {1} wrongly: {2}",
                                 nameIn(*statement), statement->line(), fault)
                     : "ckpt-opt has computed this function wrongly: " + fault});
  }

  /// Counts an edit, and says so if a tensor that it reads or gives is too large.
  bool isWorthChecking(ArrayRef<Value *> values, StringRef place) {
    bool hasElements = true;
    uint64_t largest = 0;
    llvm::DenseSet<Value *> visited;
    for (SmallVector<Value *> pending(values); !pending.empty();) {
      Value *value = pending.pop_back_val();
      if (!value || !visited.insert(value).second)
        continue;
      llvm::append_range(pending, elementsOf(value).value_or(SmallVector<Value *>()));
      Tensor *tensor = tensorOf(value);
      if (!tensor)
        continue;
      seen.insert(tensor);
      hasElements &= tensor->storage() && tensor->dtype->packed == 1;
      largest = std::max(largest, tensor->elementCount());
      if (const auto *made = transcript.calls.find(tensor); made != transcript.calls.end())
        llvm::append_range(pending, made->second.arguments);
    }
    ++judgement.recomputed.total;
    if (!hasElements)
      judgement.skip("an edit of a tensor without elements to read is not worked out again",
                     place.str());
    else if (largest > mostElements)
      judgement.skip(formatted("an edit of more than {0} elements is replayed as it was planned, "
                               "and not from its text",
                               mostElements),
                     place.str());
    judgement.recomputed.checked += hasElements && largest <= mostElements;
    return hasElements && largest <= mostElements;
  }

  Error check(const Transcript::Statement &statement, const Transcript::Change &change) {
    StringRef verb = nameIn(*statement.syntax);
    const std::string &key = change.inputs[0].key;
    std::string fault = faultInKeys(statement, change);
    Value *kept = verb == "default" ? change.arguments.value : change.inputs[0].value;
    bool onlyMoves = verb == "rename" || verb == "drop" || verb == "default" ||
                     (verb == "compute" && change.arguments.value == kept);
    if (fault.empty() && onlyMoves && verb != "drop" && change.outputs[0].value != kept)
      fault = "the new key holds another value";
    SmallVector<Value *> involved;
    if (!onlyMoves) {
      for (const auto &entry : llvm::concat<const Transcript::Entry>(change.inputs, change.outputs))
        involved.push_back(entry.value);
      involved.push_back(change.arguments.value);
      for (const InvertibleStep &step : change.arguments.steps)
        involved.push_back(step.operand);
    }
    if (isWorthChecking(involved, key) && fault.empty() && !onlyMoves)
      fault = faultInTensors(statement, change);
    complain(statement.syntax, key, fault);
    return onlyMoves ? Error::success() : loader.engine.check();
  }

  std::string faultInTensors(const Transcript::Statement &statement,
                             const Transcript::Change &change) {
    ExpressionWitness expressions(transcript, loader);
    StringRef verb = nameIn(*statement.syntax);
    const KeyArguments &arguments = change.arguments;
    const DType *type = tensorOf(change.inputs[0].value)->dtype;
    if (verb == "cast")
      type = DType::named(textOf(arguments.value).value_or(""));
    else if (arguments.statesType)
      type = tensorOf(arguments.value)->dtype;
    const DType &planned = *tensorOf(change.outputs[0].value)->dtype;
    if (type && type != &planned)
      return formatted("its text gives {0}, not {1}", type->name, planned.name);
    Arrays results;
    if (verb == "compute" || verb == "cast" || verb == "fill") {
      Array made = verb == "compute" ? compute(expressions, statement.reversed, change)
                   : verb == "cast" ? expressions.valueOf(change.inputs[0].value)
                                    : expressions.valueOf(arguments.value)(
                                          "expand", Shape(tensorOf(change.inputs[0].value)->shape));
      results.push_back(planned.isReal() ? ExpressionWitness::rounded(made, planned) : made);
    } else {
      results = rearrange(expressions, statement, change);
    }
    if (results.size() != change.outputs.size())
      return formatted("its text gives {0} parts, not {1}", results.size(), change.outputs.size());
    for (auto [result, output] : llvm::zip(results, change.outputs))
      if (std::string fault = compare(expressions, result, *tensorOf(output.value)); !fault.empty())
        return fault;
    return "";
  }

  static Array compute(ExpressionWitness &expressions, bool reversed,
                       const Transcript::Change &change) {
    if (change.arguments.value)
      return expressions.valueOf(change.arguments.value);
    SmallVector<Value *> all{change.inputs[0].value};
    bool divides = false;
    for (const InvertibleStep &step : change.arguments.steps) {
      all.append(step.operand != nullptr, step.operand);
      divides |= step.op == "/";
    }
    Array x = expressions.promoted(all[0], all, divides);
    for (auto [op, operand, isFirst] :
         llvm::reverse_conditionally(change.arguments.steps, reversed)) {
      Array c = operand ? expressions.promoted(operand, all, divides) : Array();
      if (!operand)
        x = -x;
      else if (!reversed)
        x = isFirst ? expressions.operate(op, c, x) : expressions.operate(op, x, c);
      else if (op == "+" || op == "*")
        x = op == "+" ? x - c : x / c;
      else if (op == "-")
        x = isFirst ? c - x : x + c;
      else
        x = isFirst ? c / x : x * c;
    }
    return x;
  }

  static Arrays rearrange(ExpressionWitness &expressions, const Transcript::Statement &statement,
                          const Transcript::Change &change) {
    const Syntax &syntax = *statement.syntax;
    const KeyArguments &arguments = change.arguments;
    StringRef verb = nameIn(syntax), formula = nameIn(child(syntax, KeyAxes));
    Arrays inputs;
    for (const Transcript::Entry &input : change.inputs)
      inputs.push_back(expressions.valueOf(input.value));
    int64_t rank = std::ssize(inputs[0].shape());
    if (verb == "slice")
      return {inputs[0]("slice.Tensor",
                        dimensionOf(formula, rank, nameIn(child(child(syntax, KeyValue), 0))),
                        arguments.low, arguments.high)};
    bool joins = (verb == "concat") != statement.reversed;
    if (!formula.contains("->"))
      return joins ? Arrays{concatenate(inputs, dimensionOf(formula, rank))}
                   : cutIntoSummands(inputs[0], formula, arguments.sizes);
    auto [from, to] = formula.split("->");
    if (statement.reversed)
      std::swap(from, to);
    AxisSizes sizes = arguments.sizes;
    if (verb == "reshape" || joins)
      return {rearranged(verb == "reshape" ? inputs[0] : inputs[0].engine().call("stack", {inputs}),
                         from, to, sizes)};
    if (!isGiven(child(syntax, KeyOver)))
      sizes.emplace(to.ltrim(" (").take_until(
                        [](char c) { return c == ' ' || c == ')' || c == '(' || c == '.'; }),
                    change.outputs.size());
    Array stacked = rearranged(inputs[0], from, to, sizes);
    Arrays parts;
    for (int64_t index = 0, count = stacked.extent(0); index < count; ++index)
      parts.push_back(stacked("select.int", 0, index));
    return parts;
  }

  /// Says how a tensor of the plan differs from what its text gives, or nothing.
  std::string compare(ExpressionWitness &expressions, const Array &expected,
                      const Tensor &planned) {
    if (std::string failure = expected.failure(); !failure.empty())
      return "ATen says of its text: " + failure;
    // A target without scalars, or with one shape for all empty tensors, changes those afterwards.
    Shape shape = expected.shape();
    uint64_t count = planned.elementCount();
    if (ArrayRef(shape) != planned.shape && !(shape.empty() && count == 1) &&
        !(llvm::is_contained(shape, 0) && count == 0))
      return formatted("its text gives the shape {0}, not {1}",
                       describe(loader.graph.integers(shape)),
                       describe(loader.graph.integers(planned.shape)));
    Array all = expected("reshape", Shape{static_cast<int64_t>(count)});
    Array made = expressions.load(planned)("reshape", Shape{static_cast<int64_t>(count)});
    double slack = slackOf(planned);
    for (uint64_t first = 0; first < count; first += comparedAtOnce) {
      uint64_t length = std::min(comparedAtOnce, count - first);
      Array mine = all("narrow", 0, first, length), theirs = made("narrow", 0, first, length);
      if (planned.dtype->isFloat()) {
        mine = mine("to.dtype", wideType());
        theirs = theirs("to.dtype", wideType());
      }
      Array same =
          theirs("isclose", mine, slack > 0 ? epsilonOf(*planned.dtype) : 0.0,
                 slack > 0 ? slack * magnitudeOf(mine) + smallestStep(*planned.dtype) : 0.0,
                 /*equal_nan=*/true);
      if (!planned.dtype->isFloat())
        same = planned.dtype->size > 8 ? same : theirs("eq.Tensor", mine);
      if (same("all").item() != 1)
        return "its text gives other elements";
    }
    return "";
  }

  /// Between the subnormal numbers of a small type.
  static double smallestStep(const DType &type) {
    return type.size < 4 ? std::ldexp(1.0, 1 - type.layout.bias - type.layout.mantissaBits) : 0;
  }

  const Transcript &transcript;
  Loader &loader;
  Judgement &judgement;
  llvm::DenseSet<Value *> seen;
};

} // namespace

Error witness(const Transcript &transcript, Loader &loader, Judgement &judgement) {
  return Witness(transcript, loader, judgement).run();
}

} // namespace ckpt
