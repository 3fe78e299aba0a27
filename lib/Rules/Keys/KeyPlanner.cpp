#include "Rules/Keys/KeyPlanner.h"

#include "IR/Paths.h"
#include "Rules/Run/Results.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace ckpt {
namespace {

uint64_t costOf(const KeyChange &change) {
  uint64_t values = 0;
  for (const KeyEntry &output : change.outputs)
    values += 4 + Budget::costOf(output.key) + (change.edit ? 2 * WorkLimit::tensorCost : 0);
  return values;
}

/// For the text before each number in a key: one more than the highest number there.
llvm::StringMap<int64_t> lengthsIn(ArrayRef<StringRef> keys) {
  llvm::StringMap<int64_t> lengths;
  for (StringRef key : keys)
    for (StringRef rest = key; !(rest = rest.drop_until(llvm::isDigit)).empty();
         rest = rest.drop_while(llvm::isDigit))
      if (uint32_t number = 0; llvm::to_integer(rest.take_while(llvm::isDigit), number, 10)) {
        int64_t &length = lengths[key.drop_back(rest.size())];
        length = std::max(length, int64_t{number} + 1);
      }
  return lengths;
}

} // namespace

KeyPlanner::KeyPlanner(Evaluator &evaluator, PassReporter &reporter, KeyStatement &statement,
                       Casts *casts, unsigned run)
    : evaluator(evaluator), reporter(reporter), workspace(reporter.workspace), statement(statement),
      verb(statement.verb), run(run), tensors(workspace, evaluator, statement, casts) {
  for (const KeyPattern &pattern : statement.from)
    bound.push_back(evaluator.boundIn(pattern));
}

void KeyPlanner::start(const KeyDraft &draft, StringRef path, ArrayRef<size_t> positions) {
  prefix = path.empty() ? "" : path.str() + ".";
  Transcript *transcript = workspace.settings.transcript;
  if (!transcript && !statement.countsFromEnd())
    return;
  std::vector<StringRef> keys;
  for (size_t position : positions)
    if (StringRef key = draft.space.entries[position].key; key.consume_front(prefix))
      keys.push_back(key);
  if (statement.countsFromEnd())
    lengths = [all = lengthsIn(keys)](StringRef start) { return all.lookup(start); };
  if (!transcript)
    return;
  transcribed = &transcript->statements.emplace_back(
      Transcript::Statement{statement.syntax, statement.reversed});
  bool isSwapped = statement.reversed && !statement.to.empty();
  for (bool isTo : {false, true})
    for (const KeyPattern &pattern : isTo ? statement.to : statement.from) {
      transcribed->patterns[isTo != isSwapped].push_back(pattern.text);
      transcribed->variables.merge(evaluator.boundIn(pattern));
    }
  transcribed->keys.assign(keys.begin(), keys.end());
}

Error KeyPlanner::plan(KeyDraft &draft, StringRef path, bool byIndex,
                       std::vector<KeyChange> &changes) {
  const KeySpace &space = draft.space;
  WorkLimit &work = workspace.work;
  TRY(work.spendSteps(WorkLimit::keyCost));
  std::vector<size_t> positions = byIndex && !statement.countsFromEnd()
                                      ? draft.select(path, statement.from, bound)
                                      : draft.all();
  start(draft, path, positions);
  for (size_t position : positions) {
    const KeyEntry &entry = space.entries[position];
    ++keysTried;
    TRY(work.spendSteps(WorkLimit::keyCost + Budget::costOf(entry.key)));
    for (auto [index, pattern] : llvm::enumerate(statement.from)) {
      Captures captures = bound[index];
      if (!matches(pattern, entry.key, captures))
        continue;
      auto change = planOne(draft, entry, std::move(captures), index == 0);
      if (!change)
        return change.errorIsA<Refusal>()
                   ? change.takeError()
                   : reporter.mistake(llvm::toString(change.takeError()), space.owner, entry.key);
      if (!*change && transcribed)
        transcribed->passedOver.insert(StringRef(entry.key).drop_front(prefix.size()));
      if (!*change)
        continue;
      TRY(work.keepValues(costOf(**change)));
      if (wouldRepeat(changes.emplace_back(std::move(**change))))
        reporter.say(Severity::Note,
                     "this edit would change its own result again, so run it on a file only once",
                     space.owner, changes.back().outputs[0].key);
    }
  }
  return Error::success();
}

Error KeyPlanner::checkEditedOnce(const KeySpace &space, ArrayRef<KeyChange> changes,
                                  Value *subject) {
  llvm::StringMap<Value *> &written = statement.written[space.owner];
  for (const KeyChange &change : changes) {
    const std::string &key = space.entries[change.inputs[0]].key;
    if (Value *earlier = written.lookup(key); earlier && earlier != subject)
      return reporter.mistake(
          "the match finds a module and another inside it, so this key would be "
          "edited a second time",
          space.owner, key);
  }
  for (const KeyChange &change : changes)
    for (const KeyEntry &output : change.outputs)
      written[output.key] = subject;
  return Error::success();
}

bool KeyPlanner::matches(const KeyPattern &pattern, StringRef key, Captures &captures) const {
  return key.consume_front(prefix) &&
         pattern.match(key, captures, lengths ? KeyPattern::Lengths(lengths) : nullptr);
}

Expected<std::string> KeyPlanner::fill(const KeyPattern &pattern, Captures captures) {
  captures.merge(evaluator.boundIn(pattern));
  for (StringRef name : pattern.names())
    if (!captures.contains(name))
      return fail("{0} needs {{{1}}, which the key does not give", quote(pattern.text),
                  name.ltrim('.'));
  std::string key = TRY(pattern.fill(captures, lengths ? KeyPattern::Lengths(lengths) : nullptr));
  if (key.empty())
    return fail("{0} gives an empty key", quote(pattern.text));
  return prefix + key;
}

Expected<std::optional<KeyChange>> KeyPlanner::planOne(const KeyDraft &draft, const KeyEntry &entry,
                                                       Captures captures, bool leads) {
  const KeySpace &space = draft.space;
  auto beside = [&](StringRef text) -> Expected<Value *> {
    KeyPattern pattern =
        TRY(KeyPattern::parse(text, [&](StringRef name) { return evaluator.patternNamed(name); }));
    pattern.restrictLike(statement.from[0]);
    auto position = space.find(TRY(fill(pattern, captures)));
    return position ? space.entries[*position].value : workspace.graph.none();
  };
  llvm::SaveAndRestore<decltype(workspace.keyBeside)> offered(workspace.keyBeside, beside);
  Evaluator::Scope scope(evaluator);
  const Term &condition = evaluator.term(statement.part(KeyCondition));
  bool editsTensors = verb != "rename" && verb != "drop" && verb != "default";
  if (editsTensors || verb == "default" || condition.isGiven() ||
      !evaluator.term(statement.part(KeySizes)).parts.empty()) {
    evaluator.bind(captures);
    evaluator.bind("value", entry.value);
  }
  if (!TRY(evaluator.holds(condition)))
    return std::nullopt;
  matched = true;

  KeyChange change{.adds = verb == "default", .line = reporter.line, .run = run};
  if (!TRY(findInputs(space, entry, captures, change)) || !leads)
    return std::nullopt;
  KeyArguments arguments;
  SmallVector<Value *> values(verb != "drop", entry.value);
  if (verb == "rename") {
    TRY(computeNames(captures));
  } else if (change.adds) {
    if (space.find(TRY(fill(statement.to[0], captures))))
      return std::nullopt;
    arguments = TRY(tensors.evaluateArguments());
    values[0] = arguments.value = TRY(inPlaceOf(workspace, entry.value, arguments.value));
  } else if (editsTensors) {
    arguments = TRY(tensors.evaluateArguments());
    if ((values = TRY(tensors.plan(draft, change, arguments))).empty())
      return std::nullopt;
  }
  TRY(addOutputs(entry, captures, values, change));
  if (verb == "rename" && change.outputs[0].key == entry.key)
    return std::nullopt;
  if (transcribed)
    transcribe(space, change, captures, arguments);
  return change;
}

/// Returns false for a numbered part other than the first, once it has seen the one before it.
Expected<bool> KeyPlanner::findInputs(const KeySpace &space, const KeyEntry &entry,
                                      Captures captures, KeyChange &change) {
  auto add = [&](const std::string &key) -> Error {
    auto position = space.find(key);
    if (!position)
      return fail("the part {0} is missing", quote(key));
    change.inputs.push_back(*position);
    return Error::success();
  };
  if (verb != "concat" || statement.over.empty()) {
    for (const KeyPattern &pattern : statement.from)
      TRY(add(statement.from.size() == 1 ? entry.key : TRY(fill(pattern, captures))));
    return true;
  }
  std::string &number = captures[statement.over.str()];
  uint32_t own = 0;
  if (!llvm::to_integer(number, own, 10))
    return fail("the parts are not numbered: {0} is {1}", statement.over, quote(number));
  if (own > 0) {
    number = std::to_string(own - 1);
    TRY(add(TRY(fill(statement.from[0], captures))));
    return false;
  }
  for (auto next = space.find(entry.key); next;) {
    change.inputs.push_back(*next);
    number = std::to_string(change.inputs.size());
    next = space.find(TRY(fill(statement.from[0], captures)));
  }
  return true;
}

Error KeyPlanner::computeNames(Captures &captures) {
  for (const Term &name : evaluator.term(statement.part(KeySizes)).parts) {
    Value *value = TRY(evaluator.evaluate(name[0]));
    if (!textOf(value) && !isa<Int>(value))
      return fail("{0} is {1}, neither text nor an integer", name.text, describe(value));
    captures[name.text.str()] = Step{.key = value}.str();
  }
  return Error::success();
}

Error KeyPlanner::addOutputs(const KeyEntry &entry, Captures captures, ArrayRef<Value *> values,
                             KeyChange &change) {
  bool isNumbered = verb == "split" && !statement.over.empty();
  for (auto [index, value] : llvm::enumerate(values)) {
    if (isNumbered)
      captures[statement.over.str()] = std::to_string(index);
    change.outputs.push_back(
        statement.to.empty() ? entry
                             : KeyEntry{TRY(fill(statement.to[isNumbered ? 0 : index], captures))});
    change.outputs.back().value = value;
  }
  return Error::success();
}

void KeyPlanner::transcribe(const KeySpace &space, const KeyChange &change,
                            const Captures &captures, const KeyArguments &arguments) {
  Transcript::Change &written = transcribed->changes.emplace_back();
  written.arguments = arguments;
  for (const auto &[name, text] : captures)
    written.captures.emplace(StringRef(name).ltrim('.'), text);
  for (size_t position : change.inputs)
    written.inputs.push_back(
        {space.entries[position].key.substr(prefix.size()), space.entries[position].value});
  for (const KeyEntry &output : change.outputs)
    written.outputs.push_back({output.key.substr(prefix.size()), output.value});
}

bool KeyPlanner::wouldRepeat(const KeyChange &change) {
  Captures captures = bound[0];
  if ((verb != "rename" && verb != "reshape") ||
      !matches(statement.from[0], change.outputs[0].key, captures))
    return false;
  if (verb == "rename")
    return !findIrreversible(*statement.syntax) &&
           llvm::expectedToOptional(fill(statement.to[0], captures)) != change.outputs[0].key;
  Tensor *result = tensorOf(change.outputs[0].value);
  auto again = llvm::expectedToOptional(change.edit(result));
  return again && viewOf(*again->front()) != viewOf(*result);
}

} // namespace ckpt
