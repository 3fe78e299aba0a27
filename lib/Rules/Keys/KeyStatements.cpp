#include "Rules/Keys/KeyStatements.h"

#include "IR/Paths.h"
#include "Rules/Functions/TensorEdits.h"
#include "Rules/Keys/Aliasing.h"
#include "Rules/Keys/NearestKeys.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {

/// A statement as it reads in the direction in which it runs.
struct KeyStatement {
  static Expected<KeyStatement> of(const Syntax &syntax, bool reversed) {
    KeyStatement read{
        &syntax, nameIn(syntax), {}, {}, TRY(Formula::parse(nameIn(child(syntax, 2))))};
    for (unsigned side : {0, 1})
      for (const Syntax *text : each(child(syntax, side).children()))
        (side ? read.to : read.from).push_back(TRY(KeyPattern::parse(nameIn(*text))));
    for (KeyPattern &pattern : llvm::concat<KeyPattern>(read.from, read.to))
      pattern.restrictLike(read.from[0]);
    if (!reversed)
      return read;
    if (read.formula.hasArrow)
      std::swap(read.formula.from, read.formula.to);
    if (!read.to.empty())
      std::swap(read.from, read.to);
    read.verb = read.verb == "split" ? "concat" : read.verb == "concat" ? "split" : read.verb;
    return read;
  }

  std::string summary() const {
    auto texts = [](ArrayRef<KeyPattern> patterns) {
      return llvm::join(
          llvm::map_range(patterns, [](const KeyPattern &pattern) { return quote(pattern.text); }),
          ", ");
    };
    return verb == "default" ? "default key " + texts(to)
                             : formatted("{0} key {1}{2}{3}", verb, texts(from),
                                         to.empty() ? "" : " -> ", texts(to));
  }

  const Syntax *syntax;
  StringRef verb;
  SmallVector<KeyPattern, 0> from, to;
  Formula formula;
  /// For each key that it has written, in its state dict or model: the subject then.
  std::map<Node *, llvm::StringMap<Value *>> written;
};

namespace {

using Edit = decltype(KeyChange::edit);

/// Until a pass has read so many keys, waiting gains nothing, and each statement is applied at
/// once.
constexpr uint64_t keysBeforeWaiting = 20'000;
/// A hint reads every key, and nobody reads more hints than this.
constexpr unsigned mostHints = 16;

Expected<Tensors> one(Expected<Tensor *> tensor) { return Tensors{TRY(std::move(tensor))}; }

uint64_t costOf(const KeyChange &change) {
  uint64_t values = 0;
  for (const KeyEntry &output : change.outputs)
    values += 4 + Budget::costOf(output.key) + (change.edit ? 2 * WorkLimit::tensorCost : 0);
  return values;
}

/// Finds the changes that one run of a statement asks for.
class Planner {
public:
  Planner(Evaluator &evaluator, PassReporter &reporter, KeyStatement &statement, Casts *casts,
          unsigned run)
      : evaluator(evaluator), reporter(reporter), graph(reporter.workspace.graph),
        statement(statement), verb(statement.verb), casts(casts), run(run) {
    for (const KeyPattern &pattern : statement.from)
      bound.push_back(evaluator.boundIn(pattern));
  }

  /// With `byIndex`, it does not try every key.
  Error plan(KeyDraft &draft, StringRef path, bool byIndex, std::vector<KeyChange> &changes) {
    const KeySpace &space = draft.space;
    WorkLimit &work = reporter.workspace.work;
    TRY(work.spendSteps(WorkLimit::keyCost));
    prefix = path.empty() ? "" : path.str() + ".";
    for (size_t position : byIndex ? draft.select(path, statement.from, bound) : draft.all()) {
      const KeyEntry &entry = space.entries[position];
      ++keysTried;
      TRY(work.spendSteps(WorkLimit::keyCost + Budget::costOf(entry.key)));
      for (auto [index, pattern] : llvm::enumerate(statement.from)) {
        Captures captures = bound[index];
        if (!matches(pattern, entry.key, captures))
          continue;
        matched = true;
        Expected<std::optional<KeyChange>> change = planOne(draft, entry, captures, index == 0);
        if (!change)
          return blame(change.takeError(), space, entry);
        if (*change)
          TRY(work.keepValues(costOf(**change)));
        if (*change && wouldRepeat(changes.emplace_back(std::move(**change))))
          reporter.say(Severity::Note,
                       "this edit would change its own result again, so run it on a file only once",
                       space.owner, changes.back().outputs[0].key);
      }
    }
    return Error::success();
  }

  Error checkEditedOnce(const KeySpace &space, ArrayRef<KeyChange> changes, Value *subject) {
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

  bool matched = false;
  uint64_t keysTried = 0;

private:
  bool matches(const KeyPattern &pattern, StringRef key, Captures &captures) const {
    return key.consume_front(prefix) && pattern.match(key, captures);
  }

  Error blame(Error error, const KeySpace &space, const KeyEntry &entry) {
    return error.isA<Refusal>()
               ? std::move(error)
               : reporter.mistake(llvm::toString(std::move(error)), space.owner, entry.key);
  }

  Expected<std::string> fill(const KeyPattern &pattern, Captures captures) {
    captures.merge(evaluator.boundIn(pattern));
    for (StringRef name : pattern.names())
      if (!captures.contains(name))
        return fail("{0} needs {{{1}}, which the key does not give", quote(pattern.text), name);
    std::string key = TRY(pattern.fill(captures));
    if (key.empty())
      return fail("{0} gives an empty key", quote(pattern.text));
    return prefix + key;
  }

  Expected<std::optional<KeyChange>> planOne(const KeyDraft &draft, const KeyEntry &entry,
                                             const Captures &captures, bool leads) {
    const KeySpace &space = draft.space;
    KeyChange change{.line = reporter.line, .run = run};
    for (const KeyPattern &pattern : statement.from) {
      std::string key = statement.from.size() == 1 ? entry.key : TRY(fill(pattern, captures));
      auto position = space.find(key);
      if (!position)
        return fail("the part {0} is missing", quote(key));
      change.inputs.push_back(*position);
    }
    for (const KeyPattern &pattern : statement.to)
      change.outputs.push_back({TRY(fill(pattern, captures)), entry.value});
    if (statement.to.empty() && verb != "drop")
      change.outputs.push_back(entry);
    change.adds = verb == "default";
    if (!leads || (verb == "rename" && change.outputs[0].key == entry.key) ||
        (change.adds && space.find(change.outputs[0].key)))
      return std::nullopt;
    if (verb == "rename" || verb == "drop")
      return change;

    Evaluator::Scope scope(evaluator);
    evaluator.bind(captures);
    evaluator.bind("value", entry.value);
    if (change.adds)
      change.outputs[0].value =
          TRY(evaluator.evaluate(evaluator.term(child(*statement.syntax, 3))));
    else if (!TRY(editTensors(draft, change)))
      return std::nullopt;
    return change;
  }

  /// Returns whether there is anything to do.
  Expected<bool> editTensors(const KeyDraft &draft, KeyChange &change) {
    const KeySpace &space = draft.space;
    Value *first = space.entries[change.inputs[0]].value;
    Tensors inputs;
    std::vector<View> views;
    for (size_t position : change.inputs) {
      Value *value = space.entries[position].value;
      if (verb == "cast" && TRY(isLeftUncast(value, tensorOf(draft.originOf(position)))))
        return false;
      if (!inputs.emplace_back(tensorOf(value)))
        return fail("{0} is not a dense tensor", describe(value));
      views.push_back(viewOf(*inputs.back()));
    }
    std::string arguments;
    Edit edit = TRY(makeEdit(space.entries[change.inputs[0]].key, arguments));
    Tied untied;
    Tied &tied = inputs[0]->storage() ? results[views] : untied;
    if (!tied.tensors.empty() && tied.arguments != arguments)
      return fail("tied tensors would be edited differently");
    if (tied.tensors.empty())
      tied = {arguments, TRY(edit(inputs))};
    for (auto [output, tensor] : llvm::zip(change.outputs, tied.tensors))
      output.value = wrapLike(first, tensor);
    change.edit = std::move(edit);
    change.keepsLayout = verb == "fill" || verb == "cast";
    return tied.tensors[0] != inputs[0];
  }

  Value *wrapLike(Value *model, Tensor *tensor) {
    auto *variable = dyn_cast<Variable>(model);
    if (!variable)
      return tensor;
    Variable *&wrapper = wrappers[{variable, tensor}];
    if (!wrapper) {
      wrapper = graph.clone(*variable);
      wrapper->data() = tensor;
      wrapper->requiresGrad &= !tensor->dtype->isReal() || tensor->dtype->isFloat();
    }
    return wrapper;
  }

  Expected<const DType *> castType() {
    StringRef name = TRY(evaluator.text(evaluator.term(child(*statement.syntax, 3))));
    if (const DType *dtype = DType::named(name))
      return dtype;
    return fail("unknown element type {0}", quote(name));
  }

  /// As in `Module.half()`, a cast of many keys to a float type leaves counters and masks alone,
  /// and an optimizer's state too.
  Expected<bool> isLeftUncast(Value *value, Tensor *origin) {
    Tensor *tensor = tensorOf(value);
    bool isFloat = tensor ? tensor->dtype->isFloat() : isTensorLike(value);
    const DType *dtype = TRY(castType());
    return (tensor && tensor->dtype == dtype) ||
           (!statement.from[0].names().empty() && dtype->isFloat() &&
            (!isFloat || (tensor && origin && casts->spares(*origin))));
  }

  /// `arguments` becomes a text that differs between edits that differ. The edit outlives this.
  Expected<Edit> makeEdit(StringRef key, std::string &arguments) {
    const Syntax &value = child(*statement.syntax, 3);
    if (verb == "cast") {
      const DType *dtype = TRY(castType());
      arguments = dtype->name;
      return [casts = casts, dtype, key = key.str()](ArrayRef<Tensor *> in) {
        return one(casts->cast(*in[0], *dtype, key));
      };
    }
    if (verb == "fill") {
      Value *number = TRY(evaluator.evaluate(evaluator.term(value)));
      arguments = describe(number);
      return [&graph = graph, number](ArrayRef<Tensor *> in) {
        return one(fillTensor(graph, *in[0], number));
      };
    }
    if (verb == "slice") {
      auto low = TRY(evaluator.integer(evaluator.term(child(value, 1)))),
           high = TRY(evaluator.integer(evaluator.term(child(value, 2))));
      arguments = formatted("{0}:{1}", low.value_or(0), high.value_or(INT64_MAX));
      return [&graph = graph, &statement = statement, &value, low, high](ArrayRef<Tensor *> in) {
        return one(
            sliceTensor(graph, *in[0], statement.formula.from, nameIn(child(value, 0)), low, high));
      };
    }
    AxisSizes sizes;
    for (const Syntax *size : each(child(*statement.syntax, 4).children())) {
      int64_t extent = sizes[nameIn(*size).str()] =
          TRY(evaluator.integer(evaluator.term(child(*size, 0)))).value_or(0);
      if (extent < 0)
        return fail("the size of {0} is negative", nameIn(*size));
      arguments += formatted("{0} ", extent);
    }
    return [&graph = graph, &statement = statement,
            sizes](ArrayRef<Tensor *> in) -> Expected<Tensors> {
      if (statement.verb == "split")
        return splitTensor(graph, *in[0], statement.formula, sizes, statement.to.size());
      return one(statement.verb == "concat"
                     ? concatTensors(graph, in, statement.formula, sizes)
                     : reshapeTensor(graph, *in[0], statement.formula, sizes));
    };
  }

  bool wouldRepeat(const KeyChange &change) {
    Captures captures = bound[0];
    if (change.outputs.size() != 1 || !matches(statement.from[0], change.outputs[0].key, captures))
      return false;
    if (verb == "rename")
      return llvm::expectedToOptional(fill(statement.to[0], captures)) != change.outputs[0].key;
    Tensor *result = tensorOf(change.outputs[0].value);
    auto again = verb == "reshape" ? llvm::expectedToOptional(change.edit(result)) : std::nullopt;
    return again && viewOf(*again->front()) != viewOf(*result);
  }

  struct Tied {
    std::string arguments;
    Tensors tensors;
  };

  Evaluator &evaluator;
  PassReporter &reporter;
  Graph &graph;
  KeyStatement &statement;
  StringRef verb;
  Casts *casts;
  unsigned run;
  /// For each pattern that it matches: the captures that are variables.
  SmallVector<Captures> bound;
  std::map<std::vector<View>, Tied> results;
  llvm::DenseMap<std::pair<Variable *, Tensor *>, Variable *> wrappers;
  /// The path, with its dot, of the module whose keys are being matched.
  std::string prefix;
};

void report(PassReporter &reporter, const KeyStatement &statement, ArrayRef<KeyQueue::Edit> edits) {
  std::string summary = statement.summary();
  for (const auto &[draft, changes] : edits)
    for (const KeyChange &change : changes)
      reporter.change(summary, draft->space.owner,
                      change.outputs.empty() ? draft->space.entries[change.inputs[0]].key
                                             : change.outputs[0].key);
}

} // namespace

KeyEditor::KeyEditor(Evaluator &evaluator, PassReporter &reporter)
    : evaluator(evaluator), reporter(reporter), queue(evaluator, reporter) {}

KeyEditor::~KeyEditor() = default;

Expected<KeyStatement *> KeyEditor::parse(const Syntax &syntax, bool reversed) {
  std::unique_ptr<KeyStatement> &known = statements[&syntax];
  if (!known)
    known = std::make_unique<KeyStatement>(TRY(KeyStatement::of(syntax, reversed)));
  return known.get();
}

Expected<bool> KeyEditor::run(const Syntax &syntax, Value *subject, bool reversed) {
  KeyStatement &statement = *TRY(parse(syntax, reversed));
  bool renamesAll = statement.verb == "rename" && !subject && statement.from[0].takesAnyName() &&
                    evaluator.boundIn(statement.from[0]).empty();
  bool waits = queue.keysRead() + keysTried >= keysBeforeWaiting && !renamesAll;
  if (!waits && !queue.isEmpty())
    TRY(finish());
  TRY(queue.open());
  if (statement.verb == "cast" && !casts)
    casts.emplace(TRY(Casts::prepare(reporter)));
  // Renaming every key means the model's, and not those of a callback's state beside it.
  bool forWeights = renamesAll && llvm::any_of(queue.drafts(), [](const KeyDraft &draft) {
                      return draft.space.hasWeights();
                    });

  Planner planner(evaluator, reporter, statement, casts ? &*casts : nullptr, ++runs);
  std::vector<KeyQueue::Edit> edits;
  for (const auto &[draft, paths] : queue.scopesOf(subject)) {
    if (forWeights && !draft->space.hasWeights())
      continue;
    std::vector<KeyChange> changes;
    for (StringRef path : paths)
      TRY(planner.plan(*draft, path, waits, changes));
    if (subject)
      TRY(planner.checkEditedOnce(draft->space, changes, subject));
    if (!changes.empty())
      edits.push_back({draft, std::move(changes)});
  }
  keysTried += planner.keysTried;
  if (edits.empty())
    return planner.matched;
  if (waits) {
    report(reporter, statement, edits);
    if (!queue.add(edits, statement.verb, /*show=*/subject != nullptr))
      TRY(finish());
    return true;
  }
  Error outcome = queue.apply(edits);
  if (outcome) {
    casts.reset();
    return llvm::joinErrors(std::move(outcome), finish());
  }
  report(reporter, statement, edits);
  TRY(finish());
  return true;
}

Error KeyEditor::finish() {
  llvm::scope_exit forget([&] { casts.reset(); });
  if (queue.isOpen())
    TRY(queue.close());
  return casts ? casts->finish() : Error::success();
}

Expected<std::string> KeyEditor::explainNoMatch(const Syntax &syntax, bool reversed) {
  const KeyPattern &pattern = TRY(parse(syntax, reversed))->from[0];
  std::string message = "no key matches " + quote(pattern.text);
  if (++hints > mostHints)
    return message;
  TRY(queue.open());
  std::vector<StringRef> keys;
  for (const KeyDraft &draft : queue.drafts())
    for (size_t position : draft.all())
      keys.emplace_back(draft.space.entries[position].key);
  if (keys.empty())
    return message + "; the file has no state dict or module";
  return message + "; the nearest are " +
         llvm::join(llvm::map_range(nearestKeys(pattern, keys), quote), ", ");
}

} // namespace ckpt
