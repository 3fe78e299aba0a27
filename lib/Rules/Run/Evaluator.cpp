#include "Rules/Run/Evaluator.h"

#include "IR/Paths.h"
#include "Rules/Functions/Functions.h"
#include "Rules/Functions/Operators.h"
#include "Rules/Run/Results.h"
#include "Support/Errors.h"
#include "Support/Limits.h"

#include "llvm/Support/SaveAndRestore.h"

namespace ckpt {

using K = SyntaxKind;

void Evaluator::bind(const Captures &captures) {
  for (const auto &[name, value] : captures)
    if (!lookup(graph.text(name)))
      bind(name, graph.text(value));
}

Captures Evaluator::boundIn(const KeyPattern &pattern) {
  Captures captures;
  for (StringRef name : pattern.names())
    if (Value *value = lookup(graph.text(name)))
      captures.emplace(name, Step{.key = value}.str());
  return captures;
}

std::optional<StringRef> Evaluator::patternNamed(StringRef name) {
  Value *value = workspace.patterns.empty() ? nullptr : lookup(graph.text(name));
  return workspace.patterns.contains(value) ? textOf(value) : std::nullopt;
}

/// Any tensor of the file is true, which would make `if t > 0` hold always.
Expected<bool> Evaluator::truthOf(Value *value) const {
  if (isa<Tensor>(value) && workspace.roundings.lookup(value) == Rounding::Pending)
    return fail("{0} is neither true nor false; test a number, such as item(amax(...))",
                describe(value));
  return isTrue(value);
}

Expected<bool> Evaluator::holds(const Term &condition) {
  return condition.isGiven() ? truthOf(inspect(TRY(evaluate(condition)))) : true;
}

Expected<StringRef> Evaluator::text(const Term &expression) {
  Value *value = TRY(evaluate(expression));
  if (auto characters = textOf(value))
    return *characters;
  return fail("{0} is not text", describe(value));
}

Expected<std::optional<int64_t>> Evaluator::integer(const Term &expression) {
  Value *value = expression.isGiven() ? TRY(evaluate(expression)) : nullptr;
  if (value && !isa<Int>(value))
    return fail("{0} is not an integer", describe(value));
  return intOf(value);
}

Expected<SmallVector<Value *>> Evaluator::elements(const Term &expression) {
  if (expression.kind == K::List || expression.kind == K::Tuple) {
    TRY(chargeSteps());
    return evaluateParts(expression);
  }
  Value *value = inspect(TRY(evaluate(expression)));
  if (!(typeOf(value) & types::iterable))
    return fail("{0} has no elements", describe(value));
  TRY(workspace.work.spendSteps(sizeOf(value)));
  return iterate(value);
}

Expected<SmallVector<Value *>> Evaluator::evaluateParts(const Term &expression) {
  SmallVector<Value *> values;
  for (const Term &part : expression.parts)
    values.push_back(inspect(TRY(evaluate(part))));
  return values;
}

Expected<Place> Evaluator::place(const Term &node) {
  const Term &base = node[0];
  Value *owner = nullptr;
  if (base.kind == K::Attribute || base.kind == K::Index) {
    Place outer = TRY(place(base));
    if (!(owner = read(outer)))
      return Place{.key = outer.key};
  } else {
    owner = TRY(evaluate(base));
  }
  if (!trace || !trace->isSubject(owner))
    inspect(owner);
  else if (node.kind == K::Index)
    trace->noteForm();
  if (node.kind == K::Index)
    return workspace.places.index(owner, inspect(TRY(evaluate(node[1]))));
  Place found = workspace.places.attribute(owner, node.name);
  if (trace)
    trace->noteSearch(found, node.name);
  return found;
}

Error Evaluator::tooManySteps() {
  return fail("the pass goes beyond the limit of {0} steps, or of {1} nested ones",
              limits::ruleSteps, 4 * limits::nesting);
}

/// Reading an element costs much less than making one.
Expected<Value *> Evaluator::charged(Expected<Value *> result, ArrayRef<Value *> inputs,
                                     Function::Use use) {
  constexpr uint64_t readsPerUnit = 16;
  Value *made = TRY(std::move(result));
  uint64_t elementsRead = 0;
  for (Value *input : inputs) {
    elementsRead += sizeOf(input);
    if (use == Function::Use::CopiesTable && trace)
      keepTraceIf(trace->noteCopy(input, made));
    else if (use != Function::Use::ReadsType)
      inspect(input);
  }
  if (Tensor *tensor = isa<List>(made) && !inputs.empty() ? tensorOf(inputs[0]) : nullptr)
    workspace.work.allowListing(*tensor);
  TRY(workspace.work.spendSteps(elementsRead / readsPerUnit));
  if (!isa<Bool, None>(made))
    TRY(workspace.work.keep(made));
  return made;
}

Expected<Value *> Evaluator::compute(const Term &node) {
  llvm::SaveAndRestore deeper(depth, depth + 1);
  TRY(chargeSteps());
  switch (node.kind) {
  case K::Tuple:
  case K::List:
  case K::Dict: {
    SmallVector<Value *> parts = TRY(evaluateParts(node));
    if (node.kind != K::Dict)
      return charged(
          node.kind == K::Tuple ? static_cast<Value *>(graph.tuple(parts)) : graph.list(parts), {});
    auto *dict = graph.node<Dict>();
    for (size_t i = 0; i < parts.size(); i += 2)
      dict->setItem(parts[i], parts[i + 1]);
    return charged(dict, {});
  }
  case K::Mapping: {
    List *results = graph.list({});
    TRY(workspace.work.keep(results));
    TRY(map(node, 1, *results));
    return results;
  }
  case K::Call:
    return call(node);
  case K::Attribute:
  case K::Index: {
    Place found = TRY(place(node));
    if (!read(found))
      return fail("the rule reads {0}, which is not there", describe(found.key));
    return found.value;
  }
  case K::Slice: {
    Value *whole = TRY(evaluate(node[0]));
    auto low = TRY(integer(node[1]));
    return charged(slice(graph, whole, low, TRY(integer(node[2]))), whole);
  }
  case K::Unary:
  case K::Binary:
    return operate(node);
  case K::Test: {
    Value *value = TRY(evaluate(node[0]));
    // A guess at a class reads any attribute that it likes.
    keepTraceIf(trace && (node.type || !classOf(value) ||
                          classBelongs(*classOf(value), *node[1].syntax).has_value()));
    if (trace && node.type && trace->isSubject(value))
      node.type &(types::module | types::object) ? trace->noteTables() : trace->noteForm();
    return graph.boolean(node.type ? (typeOf(value) & node.type) != 0
                                   : TRY(belongs(value, *node[1].syntax)));
  }
  case K::Choice:
    return evaluate(node[TRY(holds(node[0])) ? 1 : 2]);
  default:
    return graph.none();
  }
}

/// The text in which `variable` must end for `condition` to hold, if the condition starts by asking
/// for one. Rules pick their few keys out of a whole state dict in this way.
static StringRef endingRequired(const Term &condition, String *variable) {
  if (condition.word == Word::And)
    return endingRequired(condition[0], variable);
  bool asks = condition.builtIn && condition.text == "ends_with" && condition[0].kind == K::Name &&
              condition[0].name == variable;
  return asks ? textOf(condition[1].constant).value_or("") : "";
}

Error Evaluator::map(const Term &mapping, unsigned loop, List &results) {
  if (loop == mapping.parts.size()) {
    results.append(inspect(TRY(evaluate(mapping[0]))));
    TRY(workspace.work.keepValues(1));
    return admitElements(graph, 1);
  }
  const Term &clause = mapping[loop];
  StringRef ending = endingRequired(clause[1], clause.name);
  for (Value *element : TRY(elements(clause[0]))) {
    // The last byte settles it for most keys.
    if (element->kind == Kind::Text && !ending.empty())
      if (StringRef text = cast<String>(element)->value;
          !text.ends_with(ending.back()) || !text.ends_with(ending))
        continue;
    Scope scope(*this);
    bind(clause.name, element);
    if (TRY(holds(clause[1])))
      TRY(map(mapping, loop + 1, results));
  }
  return Error::success();
}

const Term &Evaluator::definitionOf(const Term &call) {
  if (!call.definition)
    call.definition = &terms.of(*program.findFunction(call.text));
  return *call.definition;
}

Expected<Value *> Evaluator::apply(const Term &definition, ArrayRef<Value *> arguments) {
  Scope scope(*this);
  for (auto [parameter, argument] : llvm::zip(definition.parts, arguments))
    bind(parameter.name, argument);
  return evaluate(definition.parts.back());
}

Expected<Value *> Evaluator::call(const Term &node) {
  SmallVector<Value *> arguments;
  for (const Term &argument : node.parts)
    arguments.push_back(TRY(evaluate(argument)));
  if (!node.builtIn)
    return apply(definitionOf(node), arguments);
  const Function &function = *node.builtIn;
  for (auto [index, argument] : llvm::enumerate(arguments))
    if (TypeSet wanted = function.parameter(index);
        wanted != types::any && !(typeOf(argument) & wanted))
      return fail("{0} takes {1}, not {2}", function.name, describeTypes(function.parameter(index)),
                  describe(argument));
  Expected<Value *> result = function.run({workspace, graph, workspace.settings, arguments});
  // A rule's own error says all that there is to say.
  if (!result)
    return function.name == "error" ? result.takeError()
                                    : within(function.name, result.takeError());
  noteResult(workspace, function.name, function.use, arguments, *result);
  return charged(*result, arguments, function.use);
}

Expected<Value *> Evaluator::operate(const Term &node) {
  Word word = node.word;
  if (word == Word::Has)
    return graph.boolean(TRY(place(node[0])).value != nullptr);
  if (word == Word::Had || word == Word::Fallback) {
    Place found = TRY(place(node[0]));
    if (word == Word::Fallback && !found.value)
      return evaluate(node[1]);
    keepTraceIf(word == Word::Fallback);
    return word == Word::Had ? graph.boolean(workspace.places.wasFilled(found)) : read(found);
  }
  Value *left = inspect(TRY(evaluate(node[0])));
  if (word == Word::Not)
    return graph.boolean(!TRY(truthOf(left)));
  auto noted = [&](Value *result, ArrayRef<Value *> operands) {
    noteResult(workspace, node.text, Function::Use::Computes, operands, result);
    return charged(result, operands);
  };
  if (node.kind == K::Unary)
    return noted(TRY(negate(graph, left)), left);
  if (word == Word::And || word == Word::Or)
    return TRY(truthOf(left)) == (word == Word::Or) ? left : evaluate(node[1]);
  Value *right = inspect(TRY(evaluate(node[1])));
  if (word == Word::In && Table::of(right))
    return graph.boolean(workspace.places.index(right, left).value != nullptr);
  return noted(TRY(applyOperator(graph, node.text, left, right)), {left, right});
}

bool Evaluator::cannotHold(const Term &condition, String *variable) {
  auto isVariable = [&](const Term &term) { return term.kind == K::Name && term.name == variable; };
  if (depth > limits::nesting)
    return false;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  if (condition.kind == K::Call && !condition.builtIn && condition.parts.size() == 1 &&
      isVariable(condition[0])) {
    const Term &definition = definitionOf(condition);
    return cannotHold(definition[1], definition[0].name);
  }
  // Only the left side counts, as evaluating it could fail.
  if (condition.word == Word::And)
    return cannotHold(condition[0], variable);
  return condition.word == Word::Has && condition[0].kind == K::Attribute &&
         isVariable(condition[0][0]) && !workspace.places.mayHaveAttribute(condition[0].text);
}

ArrayRef<std::string> Evaluator::patternsOf(const Syntax &classSet) {
  auto [known, isNew] = patterns.try_emplace(&classSet);
  if (isNew)
    known->second = program.expand(classSet);
  return known->second;
}

std::optional<bool> Evaluator::classBelongs(Global &name, const Syntax &classSet) {
  if (!isGiven(classSet))
    return true;
  auto [known, isNew] = memberships.try_emplace({&classSet, &name});
  if (!isNew)
    return known->second;
  bool exactly = workspace.ancestry.is(name, patternsOf(classSet));
  if (exactly || !classSet.flag())
    known->second = exactly;
  else if (const fb::Class *base = workspace.ancestry.baseOf(name))
    known->second = workspace.ancestry.derives(*base, patternsOf(classSet));
  else if (name.isUnder("collections"))
    known->second = false;
  return known->second;
}

Expected<bool> Evaluator::belongs(Value *value, const Syntax &classSet, const fb::Class **guess) {
  Global *name = isa<Global>(value) ? cast<Global>(value) : classOf(value);
  if (!name)
    return !isGiven(classSet);
  if (auto settled = classBelongs(*name, classSet))
    return *settled;
  const fb::Class *base = TRY(guessBase(value));
  if (guess)
    *guess = base;
  return base && workspace.ancestry.derives(*base, patternsOf(classSet));
}

Expected<const fb::Class *> Evaluator::guessBase(Value *instance) {
  auto [known, isNew] = workspace.guesses.try_emplace(instance);
  if (!isNew || !Table::attributesOf(instance))
    return known->second;
  for (const Program *source : workspace.programs) {
    std::unique_ptr<Evaluator> &guesser = guessers[source];
    if (!guesser)
      guesser = std::make_unique<Evaluator>(workspace, *source);
    Evaluator &evaluator = *guesser;
    Scope scope(evaluator);
    evaluator.steps = evaluator.stepsCharged = 0;
    for (const Syntax *guess : source->guesses()) {
      evaluator.bind(nameIn(*guess), instance);
      if (TRY(evaluator.holds(evaluator.term(child(*guess, 1)))))
        return workspace.guesses[instance] = workspace.ancestry.findClass(nameIn(child(*guess, 0)));
    }
  }
  return nullptr;
}

} // namespace ckpt
