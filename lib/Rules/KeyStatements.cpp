#include "Rules/KeyStatements.h"

#include "IR/Paths.h"
#include "Rules/Aliasing.h"
#include "Rules/Casts.h"
#include "Rules/Moments.h"
#include "Rules/ParameterOrder.h"
#include "Rules/TensorEdits.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

using Edit = decltype(KeyChange::edit);

/// A statement as it reads in the direction in which it runs.
struct Reading {
  static Expected<Reading> of(const Syntax &statement, bool reversed) {
    Reading reading{nameIn(statement), {}, {}, TRY(Formula::parse(nameIn(child(statement, 2))))};
    for (unsigned side : {0, 1})
      for (const Syntax *text : each(child(statement, side).children()))
        (side ? reading.to : reading.from).push_back(TRY(KeyPattern::parse(nameIn(*text))));
    for (KeyPattern &pattern : llvm::concat<KeyPattern>(reading.from, reading.to))
      pattern.restrictLike(reading.from[0]);
    if (!reversed)
      return reading;
    if (reading.formula.hasArrow)
      std::swap(reading.formula.from, reading.formula.to);
    if (!reading.to.empty())
      std::swap(reading.from, reading.to);
    reading.verb = reading.verb == "split"    ? "concat"
                   : reading.verb == "concat" ? "split"
                                              : reading.verb;
    return reading;
  }

  StringRef verb;
  SmallVector<KeyPattern, 0> from, to;
  Formula formula;
};

Expected<Tensors> one(Expected<Tensor *> tensor) { return Tensors{TRY(std::move(tensor))}; }

class KeyEditor {
public:
  KeyEditor(Evaluator &evaluator, Voice &voice, const Syntax &statement, Reading reading)
      : evaluator(evaluator), voice(voice), graph(voice.workspace.graph), statement(statement),
        reading(std::move(reading)), verb(this->reading.verb) {}

  Expected<bool> run(Value *subject, KeysWritten &written) {
    std::vector<KeySpace> spaces = TRY(KeySpace::all(voice.workspace, /*modules=*/true));
    if (verb == "cast")
      casts.emplace(TRY(Casts::prepare(voice)));
    std::vector<SpaceEdit> edits;
    // Renaming every key means the model's, and not those of a callback's state beside it.
    bool forWeights = verb == "rename" && !subject && reading.from[0].takesAnyName() &&
                      evaluator.boundIn(reading.from[0]).empty() &&
                      llvm::any_of(spaces, std::mem_fn(&KeySpace::hasWeights));
    for (const KeySpace &space : spaces) {
      SpaceEdit &edit = edits.emplace_back(&space);
      if (forWeights && !space.hasWeights())
        continue;
      for (StringRef path : pathsOf(subject, space))
        TRY(plan(space, path, edit.changes));
      if (subject)
        TRY(checkEditedOnce(edit, subject, written));
    }
    TRY(checkAliasing(voice, edits));
    for (SpaceEdit &edit : edits)
      if (!edit.changes.empty())
        edit.order = TRY(edit.space->apply(voice, edit.changes));
    TRY(followInTrainingState(voice, edits));
    for (SpaceEdit &edit : edits)
      if (verb == "rename" && edit.space->isModule() && !edit.changes.empty())
        if (auto fault = TRY(findReordering(voice.workspace, *edit.space)))
          TRY(voice.refuse(fault->message, fault->subject));
    for (SpaceEdit &edit : edits)
      for (const KeyChange &change : edit.changes)
        reportChange(*edit.space, change);
    redirectReferences(edits);
    if (casts)
      TRY(casts->finish());
    return matched;
  }

private:
  /// Where in a space the keys of `subject` start. A module inside another is edited as a part of
  /// that one, so that its ties and its place in an optimizer are seen.
  static SmallVector<StringRef> pathsOf(Value *subject, const KeySpace &space) {
    if (!subject || subject == space.owner)
      return {""};
    SmallVector<StringRef> paths;
    for (const auto &module : space.modules)
      if (module.second.object == subject)
        paths.push_back(module.first());
    llvm::sort(paths);
    return paths;
  }

  Error plan(const KeySpace &space, StringRef path, std::vector<KeyChange> &changes) {
    prefix = path.empty() ? "" : path.str() + ".";
    SmallVector<Captures> bound;
    for (const KeyPattern &pattern : reading.from)
      bound.push_back(evaluator.boundIn(pattern));
    for (const KeyEntry &entry : space.entries)
      for (auto [index, pattern] : llvm::enumerate(reading.from)) {
        Captures captures = bound[index];
        if (!matches(pattern, entry.key, captures))
          continue;
        matched = true;
        Expected<std::optional<KeyChange>> change = planOne(space, entry, captures, index == 0);
        if (!change)
          return blame(change.takeError(), space, entry);
        if (*change && wouldRepeat(changes.emplace_back(std::move(**change))))
          voice.say(Severity::Note,
                    "this edit would change its own result again, so run it on a file only once",
                    space.owner, changes.back().outputs[0].key);
      }
    return Error::success();
  }

  Error checkEditedOnce(const SpaceEdit &edit, Value *subject, KeysWritten &written) {
    Node *owner = edit.space->owner;
    for (const KeyChange &change : edit.changes) {
      const std::string &key = edit.space->entries[change.inputs[0]].key;
      if (auto known = written.find({owner, key});
          known != written.end() && known->second != subject)
        return voice.mistake("the match finds a module and another inside it, so this key would be "
                             "edited a second time",
                             owner, key);
    }
    for (const KeyChange &change : edit.changes)
      for (const KeyEntry &output : change.outputs)
        written[{owner, output.key}] = subject;
    return Error::success();
  }

  bool matches(const KeyPattern &pattern, StringRef key, Captures &captures) const {
    return key.consume_front(prefix) && pattern.match(key, captures);
  }

  Error blame(Error error, const KeySpace &space, const KeyEntry &entry) {
    return error.isA<Refusal>()
               ? std::move(error)
               : voice.mistake(llvm::toString(std::move(error)), space.owner, entry.key);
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

  Expected<std::optional<KeyChange>> planOne(const KeySpace &space, const KeyEntry &entry,
                                             const Captures &captures, bool leads) {
    KeyChange change;
    for (const KeyPattern &pattern : reading.from) {
      std::string key = reading.from.size() == 1 ? entry.key : TRY(fill(pattern, captures));
      auto position = space.find(key);
      if (!position)
        return fail("the part {0} is missing", quote(key));
      change.inputs.push_back(*position);
    }
    for (const KeyPattern &pattern : reading.to)
      change.outputs.push_back({TRY(fill(pattern, captures)), entry.value});
    if (reading.to.empty() && verb != "drop")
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
      change.outputs[0].value = TRY(evaluator.evaluate(evaluator.term(child(statement, 3))));
    else if (!TRY(editTensors(space, change)))
      return std::nullopt;
    return change;
  }

  /// Returns whether there is anything to do.
  Expected<bool> editTensors(const KeySpace &space, KeyChange &change) {
    Value *first = space.entries[change.inputs[0]].value;
    Tensors inputs;
    std::vector<View> views;
    for (size_t position : change.inputs) {
      Value *value = space.entries[position].value;
      if (verb == "cast" && TRY(isLeftUncast(value)))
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
    StringRef name = TRY(evaluator.text(evaluator.term(child(statement, 3))));
    if (const DType *dtype = DType::named(name))
      return dtype;
    return fail("unknown element type {0}", quote(name));
  }

  /// As in `Module.half()`, a cast of many keys to a float type leaves counters and masks alone,
  /// and an optimizer's state too.
  Expected<bool> isLeftUncast(Value *value) {
    Tensor *tensor = tensorOf(value);
    bool isFloat = tensor ? tensor->dtype->isFloat() : isTensorLike(value);
    const DType *dtype = TRY(castType());
    return (tensor && tensor->dtype == dtype) ||
           (!reading.from[0].names().empty() && dtype->isFloat() &&
            (!isFloat || (tensor && casts->spares(*tensor))));
  }

  /// `arguments` becomes a text that differs between edits that differ.
  Expected<Edit> makeEdit(StringRef key, std::string &arguments) {
    const Syntax &value = child(statement, 3);
    if (verb == "cast") {
      const DType *dtype = TRY(castType());
      arguments = dtype->name;
      return [this, dtype, key](ArrayRef<Tensor *> in) {
        return one(casts->cast(*in[0], *dtype, key));
      };
    }
    if (verb == "fill") {
      Value *number = TRY(evaluator.evaluate(evaluator.term(value)));
      arguments = describe(number);
      return
          [this, number](ArrayRef<Tensor *> in) { return one(fillTensor(graph, *in[0], number)); };
    }
    if (verb == "slice") {
      auto low = TRY(evaluator.integer(evaluator.term(child(value, 1)))),
           high = TRY(evaluator.integer(evaluator.term(child(value, 2))));
      arguments = formatted("{0}:{1}", low.value_or(0), high.value_or(INT64_MAX));
      return [this, &value, low, high](ArrayRef<Tensor *> in) {
        return one(
            sliceTensor(graph, *in[0], reading.formula.from, nameIn(child(value, 0)), low, high));
      };
    }
    AxisSizes sizes;
    for (const Syntax *size : each(child(statement, 4).children())) {
      int64_t extent = sizes[nameIn(*size).str()] =
          TRY(evaluator.integer(evaluator.term(child(*size, 0)))).value_or(0);
      if (extent < 0)
        return fail("the size of {0} is negative", nameIn(*size));
      arguments += formatted("{0} ", extent);
    }
    return [this, sizes](ArrayRef<Tensor *> in) -> Expected<Tensors> {
      if (verb == "split")
        return splitTensor(graph, *in[0], reading.formula, sizes, reading.to.size());
      return one(verb == "concat" ? concatTensors(graph, in, reading.formula, sizes)
                                  : reshapeTensor(graph, *in[0], reading.formula, sizes));
    };
  }

  bool wouldRepeat(const KeyChange &change) {
    Captures captures = evaluator.boundIn(reading.from[0]);
    if (change.outputs.size() != 1 || !matches(reading.from[0], change.outputs[0].key, captures))
      return false;
    if (verb == "rename")
      return llvm::expectedToOptional(fill(reading.to[0], captures)) != change.outputs[0].key;
    Tensor *result = tensorOf(change.outputs[0].value);
    auto again = verb == "reshape" ? llvm::expectedToOptional(change.edit(result)) : std::nullopt;
    return again && viewOf(*again->front()) != viewOf(*result);
  }

  void reportChange(const KeySpace &space, const KeyChange &change) {
    const KeyEntry &first = space.entries[change.inputs[0]];
    auto texts = [](ArrayRef<KeyPattern> patterns) {
      return llvm::join(
          llvm::map_range(patterns, [](const KeyPattern &pattern) { return quote(pattern.text); }),
          ", ");
    };
    if (summary.empty())
      summary = change.adds ? "default key " + texts(reading.to)
                            : formatted("{0} key {1}{2}{3}", verb, texts(reading.from),
                                        reading.to.empty() ? "" : " -> ", texts(reading.to));
    voice.change(summary, space.owner, change.outputs.empty() ? first.key : change.outputs[0].key);
  }

  /// Whatever else refers to a parameter or a buffer, as an optimizer does, must see the edited
  /// one, unless a key that was not edited still holds the old one.
  void redirectReferences(ArrayRef<SpaceEdit> edits) {
    SideTable<Value *> replacements;
    bool any = false;
    for (const SpaceEdit &edit : edits)
      for (const KeyChange &change : edit.changes)
        if (Value *old = edit.space->entries[change.inputs[0]].value;
            (edit.space->isModule() || isa<Variable>(old)) && change.inputs.size() == 1 &&
            change.outputs.size() == 1 && !change.adds && verb != "rename") {
          replacements[old] = change.outputs[0].value;
          any = true;
        }
    if (!any)
      return;
    for (const SpaceEdit &edit : edits)
      for (size_t position : edit.untouched())
        replacements[edit.space->entries[position].value] = nullptr;
    replaceAll(graph, replacements);
  }

  struct Tied {
    std::string arguments;
    Tensors tensors;
  };

  Evaluator &evaluator;
  Voice &voice;
  Graph &graph;
  const Syntax &statement;
  Reading reading;
  StringRef verb;
  std::optional<Casts> casts;
  std::map<std::vector<View>, Tied> results;
  llvm::DenseMap<std::pair<Variable *, Tensor *>, Variable *> wrappers;
  /// The path, with its dot, of the module whose keys are being matched.
  std::string prefix;
  std::string summary;
  bool matched = false;
};

} // namespace

Expected<bool> runKeyStatement(Evaluator &evaluator, Voice &voice, const Syntax &statement,
                               Value *subject, bool reversed, KeysWritten &written) {
  return KeyEditor(evaluator, voice, statement, TRY(Reading::of(statement, reversed)))
      .run(subject, written);
}

Expected<std::string> explainNoKeys(Workspace &workspace, const Syntax &statement, bool reversed) {
  KeyPattern pattern = TRY(Reading::of(statement, reversed)).from[0];
  std::vector<std::pair<unsigned, std::string>> ranked;
  for (const KeySpace &space : TRY(KeySpace::all(workspace, /*modules=*/true)))
    for (const KeyEntry &entry : space.entries) {
      // A key that fits but for a prefix is the commonest near miss.
      unsigned distance = StringRef(entry.key).edit_distance(pattern.resembling(entry.key));
      for (StringRef rest = entry.key; !(rest = rest.split('.').second).empty();)
        distance = std::min(distance, 1 + rest.edit_distance(pattern.resembling(rest)));
      ranked.emplace_back(distance, entry.key);
    }
  llvm::stable_sort(ranked, llvm::less_first());
  ranked.resize(std::min<size_t>(ranked.size(), 3));
  std::string nearest = llvm::join(
      llvm::map_range(ranked, [](const auto &entry) { return quote(entry.second); }), ", ");
  return formatted("no key matches {0}; {1}", quote(pattern.text),
                   ranked.empty() ? "the file has no state dict or module"
                                  : "the nearest are " + nearest);
}

} // namespace ckpt
