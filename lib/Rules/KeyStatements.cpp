#include "Rules/KeyStatements.h"

#include "IR/Paths.h"
#include "Rules/Aliasing.h"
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
      : evaluator(evaluator), voice(voice), graph(voice.session.graph), statement(statement),
        reading(std::move(reading)), verb(this->reading.verb) {}

  Expected<bool> run(Value *subject) {
    std::vector<KeySpace> spaces = TRY(KeySpace::all(voice.session, /*modules=*/true));
    if (subject &&
        llvm::none_of(spaces, [&](const KeySpace &space) { return space.owner == subject; })) {
      // An inner module stands in for the one around it, whose entries are the same.
      llvm::erase_if(spaces, [](const KeySpace &space) { return space.isModule(); });
      spaces.push_back(TRY(KeySpace::of(cast<Node>(subject))));
    }
    std::vector<SpaceEdit> edits;
    edits.reserve(spaces.size());
    for (const KeySpace &space : spaces)
      edits.push_back({&space, !subject || space.owner == subject ? TRY(plan(space))
                                                                  : std::vector<KeyChange>()});
    TRY(checkAliasing(voice, edits));
    for (SpaceEdit &edit : edits)
      if (!edit.changes.empty())
        edit.order = TRY(edit.space->apply(voice, edit.changes));
    TRY(followInOptimizers(voice, edits));
    for (SpaceEdit &edit : edits)
      for (const KeyChange &change : edit.changes)
        finish(*edit.space, change);
    return matched;
  }

private:
  Expected<std::vector<KeyChange>> plan(const KeySpace &space) {
    std::vector<KeyChange> changes;
    SmallVector<Captures> bound;
    for (const KeyPattern &pattern : reading.from)
      bound.push_back(evaluator.boundIn(pattern));
    for (const KeyEntry &entry : space.entries)
      for (auto [index, pattern] : llvm::enumerate(reading.from)) {
        Captures captures = bound[index];
        if (!pattern.match(entry.key, captures))
          continue;
        matched = true;
        Expected<std::optional<KeyChange>> change = planOne(space, entry, captures, index == 0);
        if (!change)
          return blame(change.takeError(), space, entry);
        if (*change)
          changes.push_back(std::move(**change));
      }
    return changes;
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
    return pattern.fill(captures);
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
      change.outputs[0].value = TRY(evaluator.evaluate(child(statement, 3)));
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
    Edit edit = TRY(makeEdit(arguments));
    Tied untied;
    Tied &tied = inputs[0]->storage() ? results[views] : untied;
    if (!tied.tensors.empty() && tied.arguments != arguments)
      return fail("tied tensors would be edited differently");
    if (tied.tensors.empty())
      tied = {arguments, TRY(edit(inputs))};
    for (auto [output, tensor] : llvm::zip(change.outputs, tied.tensors))
      output.value = wrapLike(first, tensor);
    if (verb != "fill")
      change.edit = std::move(edit);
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
    StringRef name = TRY(evaluator.text(child(statement, 3)));
    if (const DType *dtype = DType::named(name))
      return dtype;
    return fail("unknown element type {0}", quote(name));
  }

  /// As in `Module.half()`, a cast of many keys to a float type leaves counters and masks alone.
  Expected<bool> isLeftUncast(Value *value) {
    Tensor *tensor = tensorOf(value);
    bool isFloat = tensor ? tensor->dtype->isFloat() : isTensorLike(value);
    return !reading.from[0].names().empty() && TRY(castType())->isFloat() && !isFloat;
  }

  /// `arguments` becomes a text that differs between edits that differ.
  Expected<Edit> makeEdit(std::string &arguments) {
    const Syntax &value = child(statement, 3);
    if (verb == "cast") {
      const DType *dtype = TRY(castType());
      arguments = dtype->name;
      return
          [this, dtype](ArrayRef<Tensor *> in) { return one(castTensor(graph, *in[0], *dtype)); };
    }
    if (verb == "fill") {
      Value *number = TRY(evaluator.evaluate(value));
      arguments = describe(number);
      return
          [this, number](ArrayRef<Tensor *> in) { return one(fillTensor(graph, *in[0], number)); };
    }
    if (verb == "slice") {
      auto low = TRY(evaluator.integer(child(value, 1))),
           high = TRY(evaluator.integer(child(value, 2)));
      arguments = formatted("{0}:{1}", low.value_or(0), high.value_or(INT64_MAX));
      return [this, &value, low, high](ArrayRef<Tensor *> in) {
        return one(
            sliceTensor(graph, *in[0], reading.formula.from, nameIn(child(value, 0)), low, high));
      };
    }
    AxisSizes sizes;
    for (const Syntax *size : each(child(statement, 4).children())) {
      int64_t extent = sizes[nameIn(*size).str()] =
          TRY(evaluator.integer(child(*size, 0))).value_or(0);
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
    if (change.outputs.size() != 1 || !reading.from[0].match(change.outputs[0].key, captures))
      return false;
    if (verb == "rename")
      return llvm::expectedToOptional(fill(reading.to[0], captures)) != change.outputs[0].key;
    Tensor *result = tensorOf(change.outputs[0].value);
    auto again = verb == "reshape" ? llvm::expectedToOptional(change.edit(result)) : std::nullopt;
    return again && viewOf(*again->front()) != viewOf(*result);
  }

  void finish(const KeySpace &space, const KeyChange &change) {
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
    if (wouldRepeat(change))
      voice.say(Severity::Note,
                "this edit would change its own result again, so run it on a file only once",
                space.owner, change.outputs[0].key);
    // Whatever else refers to a module's parameter, as an optimizer does, must see the new data.
    auto *old = dyn_cast<Variable>(first.value);
    if (space.isModule() && old && change.outputs.size() == 1 && change.inputs.size() == 1 &&
        !change.adds && change.outputs[0].value != old) {
      auto *edited = cast<Variable>(change.outputs[0].value);
      Place place = voice.session.places.index(first.table.node(), first.name);
      old->data() = edited->data();
      old->requiresGrad = edited->requiresGrad;
      llvm::cantFail(voice.session.places.set(place, old));
    }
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
  std::map<std::vector<View>, Tied> results;
  llvm::DenseMap<std::pair<Variable *, Tensor *>, Variable *> wrappers;
  std::string summary;
  bool matched = false;
};

} // namespace

Expected<bool> runKeyStatement(Evaluator &evaluator, Voice &voice, const Syntax &statement,
                               Value *subject, bool reversed) {
  return KeyEditor(evaluator, voice, statement, TRY(Reading::of(statement, reversed))).run(subject);
}

Expected<std::string> explainNoKeys(Session &session, const Syntax &statement, bool reversed) {
  KeyPattern pattern = TRY(Reading::of(statement, reversed)).from[0];
  std::vector<std::pair<unsigned, std::string>> ranked;
  for (const KeySpace &space : TRY(KeySpace::all(session, /*modules=*/true)))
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
