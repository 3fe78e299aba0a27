#include "Rules/Keys/KeyQueue.h"

#include "IR/Paths.h"
#include "Rules/Keys/KeyChanges.h"
#include "Rules/Keys/ModuleKeys.h"
#include "Rules/Optimizers/Averages.h"
#include "Rules/Optimizers/StateByName.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

namespace ckpt {
namespace {

using K = SyntaxKind;

/// Changes take memory while they wait, so only a few for each key may, or else so many.
constexpr size_t mostWaiting = 4096;

/// The modules that a change gives a key or takes one from, unless that is one and the same.
SmallVector<StringRef, 4> modulesAltered(const KeySpace &space, const KeyChange &change) {
  SmallVector<StringRef, 4> paths;
  for (size_t position : change.inputs)
    paths.push_back(splitKey(space.entries[position].key).first);
  for (const KeyEntry &output : change.outputs)
    paths.push_back(splitKey(output.key).first);
  if (!change.adds && !change.outputs.empty() && llvm::all_equal(paths))
    paths.clear();
  return paths;
}

bool isPlainData(Value *value) {
  if (!isa_and_present<Node>(value))
    return true;
  auto elements = elementsOf(value);
  return elements && llvm::none_of(*elements, llvm::IsaPred<Node>);
}

} // namespace

Expected<std::vector<KeySpace>> KeyQueue::readSpaces() {
  std::vector<KeySpace> spaces = TRY(KeySpace::all(reporter.workspace, /*modules=*/true));
  uint64_t keys = 0, text = 0;
  for (const KeySpace &space : spaces) {
    keys += 1 + space.entries.size() + space.modules.size();
    for (const KeyEntry &entry : space.entries)
      text += Budget::costOf(entry.key);
  }
  keysReadSoFar += keys;
  // This pays for the edit too, which walks the graph and leaves old `_metadata` and lists behind.
  WorkLimit &work = reporter.workspace.work;
  TRY(work.spendSteps(WorkLimit::keyCost * keys + text + reporter.workspace.graph.nodes().size()));
  TRY(work.keepValues(keys / 4));
  return spaces;
}

Error KeyQueue::open() {
  if (opened)
    return Error::success();
  changesWaiting = keysAtOpening = 0;
  for (KeySpace &space : TRY(readSpaces()))
    keysAtOpening += all.emplace_back(std::move(space)).space.entries.size();
  opened = true;
  return Error::success();
}

ArrayRef<KeyQueue::Scope> KeyQueue::scopesOf(Value *subject) {
  if (!scopes.contains(nullptr))
    for (scopes[nullptr]; KeyDraft &draft : all) {
      scopes[nullptr].push_back({&draft, {""}});
      if (!draft.space.isModule())
        scopes[draft.space.owner].push_back({&draft, {""}});
      for (const auto &module : draft.space.modules) {
        auto &known = scopes[module.second.object];
        if (known.empty() || known.back().draft != &draft)
          known.push_back({&draft, {}});
        known.back().paths.push_back(module.first());
      }
    }
  auto found = scopes.find(subject);
  if (found == scopes.end())
    return {};
  for (Scope &scope : found->second)
    llvm::sort(scope.paths);
  return found->second;
}

Error KeyQueue::apply(ArrayRef<Edit> edits) {
  std::vector<SpaceEdit> everywhere;
  everywhere.reserve(all.size());
  for (const KeyDraft &draft : all)
    everywhere.emplace_back(&draft.space);
  for (const Edit &edit : edits)
    everywhere[edit.draft - all.data()].changes = edit.changes;
  return applyKeyChanges(reporter, everywhere);
}

bool KeyQueue::add(MutableArrayRef<Edit> edits, StringRef verb, bool show) {
  if (rounds.empty()) {
    trainingState.insert_range(reporter.workspace.graph.subjects()->optimizers);
    for (const Average &average : findAverages(reporter.workspace))
      trainingState.insert(average.owner);
  }
  size_t round = schedule(edits, verb);
  bool isSound = true;
  for (auto &[draft, changes] : edits) {
    const KeySpace &space = draft->space;
    isSound = isSound && (!show || !space.isModule() || showInTables(space, changes)) &&
              draft->record(changes);
    for (const KeyChange &change : changes) {
      if (change.edit)
        replaced.insert(space.entries[change.inputs[0]].value);
      for (const KeyEntry &output : change.outputs)
        namesGiven.insert(splitKey(output.key).second);
    }
    changesWaiting += changes.size();
    Edit &waiting = rounds[round].edits.try_emplace(space.owner, draft).first->second;
    llvm::move(changes, std::back_inserter(waiting.changes));
  }
  return isSound && (changesWaiting <= mostWaiting || changesWaiting <= 8 * keysAtOpening);
}

/// Finds the earliest round that comes after all that the changes depend on.
size_t KeyQueue::schedule(ArrayRef<Edit> edits, StringRef verb) {
  size_t round = 0;
  SmallVector<std::pair<size_t *, size_t>> delays;
  SmallVector<Tensor *> dropped, edited;
  for (const auto &[draft, changes] : edits) {
    const KeySpace &space = draft->space;
    // Elsewhere a module is no more than a prefix, with neither a version nor an order of its own.
    bool hasModules = space.isModule() || Table::attributesOf(space.owner).get("_metadata");
    llvm::StringMap<Turns> &byKey = turns[space.owner];
    for (const KeyChange &change : changes) {
      for (size_t position : change.inputs) {
        const KeyEntry &input = space.entries[position];
        Turns &turn = byKey[input.key];
        round = std::max(round, turn.take);
        delays.append({{&turn.take, 1}, {&turn.give, 0}});
        if (Tensor *tensor = tensorOf(input.value);
            tensor && tensor->storage() && (change.edit || change.outputs.empty()))
          (change.edit ? edited : dropped).push_back(tensor);
      }
      for (const KeyEntry &output : change.outputs) {
        Turns &turn = byKey[output.key];
        round = std::max(round, turn.give);
        delays.emplace_back(&turn.take, 1);
      }
      if (!hasModules)
        continue;
      for (StringRef path : modulesAltered(space, change)) {
        Turns &turn = byKey[path];
        round = std::max(round, turn.regroup);
        delays.emplace_back(&turn.regroup, 0);
      }
    }
  }
  for (Tensor *tensor : edited)
    round = std::max({round, afterDrops.lookup(tensor->storage()),
                      afterEdits.lookup({tensor->storage(), tensor->offset})});
  while (round < rounds.size() && rounds[round].verb != verb)
    ++round;
  if (round == rounds.size())
    rounds.emplace_back().verb = verb;
  for (auto [turn, delay] : delays)
    *turn = round + delay;
  for (Tensor *tensor : dropped)
    afterDrops[tensor->storage()] = std::max(afterDrops.lookup(tensor->storage()), round);
  for (Tensor *tensor : edited)
    afterEdits[{tensor->storage(), tensor->offset}] = round + 1;
  return round;
}

bool KeyQueue::showInTables(const KeySpace &space, MutableArrayRef<KeyChange> changes) {
  auto remember = [&](Table table) {
    if (!shown.insert(table.node()).second)
      return;
    auto &entries = originals.emplace_back(table, Entries()).second;
    for (Entry entry : table.entries())
      entries.emplace_back(entry.key, entry.value);
  };
  for (KeyChange &change : changes) {
    if (llvm::errorToBool(findHomes(space, change)))
      return false;
    for (size_t position : change.inputs)
      remember(space.entries[position].table);
    for (const KeyEntry &output : change.outputs)
      remember(output.table);
  }
  editTables(reporter.workspace, space, changes);
  return true;
}

Error KeyQueue::applyRound(Round &round) {
  std::vector<KeySpace> spaces = TRY(readSpaces());
  std::vector<SpaceEdit> edits;
  llvm::SaveAndRestore line(reporter.line, UINT_MAX);
  for (const KeySpace &space : spaces) {
    SpaceEdit &edit = edits.emplace_back(&space);
    auto found = round.edits.find(space.owner);
    if (found == round.edits.end())
      continue;
    edit.changes = std::move(found->second.changes);
    for (KeyChange &change : edit.changes) {
      reporter.line = std::min(reporter.line, change.line);
      for (size_t &position : change.inputs) {
        StringRef key = found->second.draft->space.entries[position].key;
        // Only a module that two models share can have lost a key meanwhile.
        if (!space.find(key))
          return sharedModuleMistake(reporter, space, key);
        position = *space.find(key);
      }
      // An earlier round may have put a new list there, for a moving average.
      if (isRenaming(change))
        change.outputs[0].value = space.entries[change.inputs[0]].value;
    }
  }
  return applyKeyChanges(reporter, edits);
}

Error KeyQueue::close() {
  llvm::scope_exit forget([&] {
    opened = false;
    all.clear();
    rounds.clear();
    originals.clear();
    scopes.clear();
    turns.clear();
    afterDrops.clear();
    afterEdits.clear();
    trainingState.clear();
    replaced.clear();
    namesGiven.clear();
    shown.clear();
  });
  for (const auto &[table, entries] : originals)
    table.assign(entries);
  for (Round &round : rounds)
    TRY(applyRound(round));
  return Error::success();
}

bool KeyQueue::conflictsWith(const Term &statement) {
  switch (statement.kind) {
  case K::Match:
  case K::RenameGlobal:
    return true;
  case K::Assign:
    return readsStale(statement[1]) || editsDrafts(statement[0], &statement[1]);
  case K::Move:
  case K::Drop:
    return llvm::any_of(statement.parts,
                        [&](const Term &place) { return editsDrafts(place, nullptr); });
  case K::SetClass:
    return !ModuleView::of(peek(statement[0]).value_or(nullptr)) || readsStale(statement[1]);
  default:
    return readsStale(statement);
  }
}

bool KeyQueue::readsStale(const Term &expression) {
  if (rounds.empty() || expression.isClosed || expression.kind == K::Block)
    return false;
  if (auto value = peek(expression))
    return isStale(*value);
  bool asksOnlyIfThere = expression.kind == K::Test || expression.word == Word::Has;
  return !(asksOnlyIfThere && peek(expression[0])) &&
         llvm::any_of(expression.parts, [&](const Term &part) { return readsStale(part); });
}

/// What a literal, a variable or a place under one holds, which is null if it is empty. Nothing for
/// any other expression, or if a step on the way is stale.
std::optional<Value *> KeyQueue::peek(const Term &expression) {
  if (expression.isLiteral() || expression.kind == K::Name)
    return llvm::expectedToOptional(evaluator.evaluate(expression));
  if (expression.kind != K::Attribute && expression.kind != K::Index)
    return std::nullopt;
  Value *owner = peek(expression[0]).value_or(nullptr);
  Value *key =
      expression.kind == K::Index ? peek(expression[1]).value_or(nullptr) : expression.name;
  if (!owner || !key || trainingState.contains(owner))
    return std::nullopt;
  if (auto changed = turns.find(owner); changed != turns.end() && !ModuleView::of(owner))
    if (StringRef name = textOf(key).value_or("");
        name == "_metadata" || changed->second.contains(name))
      return std::nullopt;
  auto place = llvm::expectedToOptional(evaluator.place(expression));
  return place ? std::optional(place->value) : std::nullopt;
}

/// Whatever holds more than plain values and tensors may hold an optimizer, and so counts as stale.
bool KeyQueue::isStale(Value *value) const {
  auto isStaleItself = [&](Value *part) {
    return isTensorLike(part) ? replaced.contains(part) : !isPlainData(part);
  };
  if (!value || isTensorLike(value) || isPlainData(value))
    return value && isStaleItself(value);
  bool stale = turns.contains(value);
  if (!stale)
    forEachChild(*cast<Node>(value), [&](Step, Value *part) { stale |= isStaleItself(part); });
  return stale;
}

/// Only a module's plain attributes, such as `in_features`, are known to have no part in its keys.
bool KeyQueue::editsDrafts(const Term &place, const Term *value) {
  auto old = peek(place);
  auto found = old ? llvm::expectedToOptional(evaluator.place(place)) : std::nullopt;
  if (!found || !found->isAttribute || !ModuleView::of(found->owner) || !isPlainData(*old) ||
      namesGiven.contains(textOf(found->key).value_or("")))
    return true;
  auto stored = value ? llvm::expectedToOptional(evaluator.evaluate(*value)) : nullptr;
  return !stored || !isPlainData(*stored);
}

} // namespace ckpt
