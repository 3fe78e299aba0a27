#include "Infer/Classes.h"

#include "BuiltIn/BuiltIn.h"
#include "Driver/InstalledCode.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Infer/Expressions.h"
#include "Support/Text.h"
#include "Target/Legality.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt::infer {
namespace {

using Pair = std::pair<Value *, Value *>;
/// The table of a module, or "" for an attribute; and the name in it.
using Place = std::pair<StringRef, StringRef>;

constexpr StringRef tableNames[] = {"parameters", "buffers", "children"};

std::string spell(Place place) {
  return (place.first.empty() ? "m" : "m." + place.first.str()) + "[" + stringFor(place.second) +
         "]";
}

/// What every module has is left to PyTorch's history.
llvm::MapVector<Place, Value *> placesOf(Value *object) {
  llvm::MapVector<Place, Value *> places;
  auto module = ModuleView::of(object);
  const Names *usual = builtInProfiles().all().back().findClass(moduleClass)->attributes();
  auto add = [&](StringRef kind, Table table) {
    for (Entry entry : table.entries())
      if (auto name = textOf(entry.key); name && !(module && kind.empty() && lists(usual, *name)))
        places[{kind, *name}] = entry.value;
  };
  add("", Table::attributesOf(object));
  for (size_t at = 0; module && at < std::size(tableNames); ++at)
    add(tableNames[at], module->tables()[at]);
  return places;
}

/// Two values are alike if a rule would write them alike, and two modules if their weights fit.
std::string outlineOf(Value *value) {
  if (auto text = expressionFor(value))
    return *text;
  std::string outline = classOf(value) ? classOf(value)->name.str() : "";
  walk(value, [&](Node &node) {
    if (auto *tensor = dyn_cast<Tensor>(&node))
      outline += " " + typeName(tensor->shape, *tensor->dtype);
  });
  return outline;
}

class Comparer {
public:
  ClassDraft run(Value *old, Value *now) {
    for (pending = {{old, now}}; !pending.empty();)
      visit(pending.pop_back_val());
    for (const auto &[from, all] : moves)
      move(*from, all);
    for (const auto &[name, pairs] : instances)
      compare(*name, pairs);
    return std::move(draft);
  }

private:
  void visit(Pair pair) {
    auto [old, now] = pair;
    if (isa<Global>(old) && isa<Global>(now))
      moves[cast<Global>(old)].insert(cast<Global>(now));
    if (!isa<Node>(old) || old->kind != now->kind || std::exchange(isSeen[old], true))
      return;
    if (classOf(old) && classOf(now))
      moves[classOf(old)].insert(classOf(now));
    if (Table::attributesOf(old) && Table::attributesOf(now) && classOf(old) && classOf(now)) {
      // A layer of torch stays one, whatever stands in its place in the new model.
      if (isOthersCode(classOf(old)->module) || classOf(old)->name == classOf(now)->name)
        instances[classOf(now)].push_back(pair);
      auto theirs = placesOf(now);
      for (auto [place, value] : placesOf(old))
        if (Value *other = theirs.lookup(place))
          pending.emplace_back(value, other);
    }
    for (Entry entry : Table::of(old).entries())
      if (Value *other = textOf(entry.key) ? Table::of(now).get(*textOf(entry.key)) : nullptr)
        pending.emplace_back(entry.value, other);
    if (auto mine = elementsOf(old), theirs = elementsOf(now);
        mine && theirs && mine->size() == theirs->size())
      for (auto [a, b] : llvm::zip(*mine, *theirs))
        pending.emplace_back(a, b);
  }

  void move(const Global &from, const llvm::SmallSetVector<Global *, 1> &all) {
    const Global &to = *all[0];
    std::string name = from.fullName();
    if (all.size() == 1 &&
        (to.fullName() == name || (!isOthersCode(from.module) && to.name == from.name)))
      return;
    if (all.size() > 1 || !isOthersCode(from.module) || !canBeNamed(name + to.fullName())) {
      for (const Global *each : all)
        if (each->name != from.name)
          draft.doubt(name + ": the new model has " + each->fullName() + " in one of its places");
      return;
    }
    if (to.name == from.name)
      ++draft.settled;
    else
      draft.doubt(name + ": " + to.name + " stands in its place, and may compute something else");
    draft.lines.push_back("rename class " + name + "\n    -> " + to.fullName());
  }

  void compare(const Global &name, ArrayRef<Pair> pairs) {
    if (!canBeNamed(name.fullName()))
      return;
    llvm::MapVector<Place, std::vector<Pair>> added;
    llvm::SetVector<Place> removed;
    for (auto [old, now] : pairs) {
      auto mine = placesOf(old), theirs = placesOf(now);
      for (auto [place, value] : theirs)
        if (llvm::none_of(mine, [&](auto &each) { return each.first.second == place.second; }))
          added[place].emplace_back(old, value);
      for (Place place : llvm::make_first_range(mine))
        if (llvm::none_of(theirs, [&](auto &each) { return each.first.second == place.second; }))
          removed.insert(place);
    }
    // Of torch's own classes, only the children are the model's doing, and those go by their keys.
    if (!isOthersCode(name.module))
      return;
    statements.clear();
    for (const auto &[place, values] : added)
      supply(name.fullName() + "." + place.second.str(), place, values, removed);
    // A buffer that has left the state dict would otherwise be dropped with the keys.
    auto unlisted = [](Value *module) {
      Value *names = Table::attributesOf(module).get("_non_persistent_buffers_set");
      return names ? expressionFor(names).value_or("") : "";
    };
    if (std::string now = unlisted(pairs[0].second);
        !now.empty() && now != "set_of([])" && now != unlisted(pairs[0].first) &&
        llvm::all_of(pairs, [&](Pair each) { return unlisted(each.second) == now; }))
      statements.push_back(R"(set m["_non_persistent_buffers_set"] = )" + now);
    if (!statements.empty())
      draft.lines.push_back((ModuleView::of(pairs[0].second) ? "optional match module m: "
                                                             : "optional match object m: ") +
                            name.fullName());
    llvm::append_range(draft.lines, statements);
  }

  /// `values` has each old object that lacks the place, with what the new one holds there.
  void supply(const std::string &label, Place place, ArrayRef<Pair> values,
              llvm::SetVector<Place> &removed) {
    SmallVector<Place> equals;
    auto places = placesOf(values[0].first);
    for (Place other : llvm::make_first_range(places))
      if (other.first == place.first && llvm::all_of(values, [&](Pair each) {
            Value *held = placesOf(each.first).lookup(other);
            return held && outlineOf(held) == outlineOf(each.second);
          }))
        equals.push_back(other);
    std::optional<std::string> first = expressionFor(values[0].second);
    bool isConstant = first && llvm::all_of(values, [&](Pair each) {
                        return expressionFor(each.second) == first;
                      });
    SmallVector<Place> former;
    llvm::copy_if(equals, std::back_inserter(former), [&](Place each) {
      // Any two attributes may both be None, so for such a value the names must be alike too.
      StringRef name = place.second.trim('_'), other = each.second.trim('_');
      return removed.contains(each) &&
             (!isConstant || name.contains(other) || other.contains(name));
    });
    if (!former.empty()) {
      removed.remove(former[0]);
      statements.push_back(
          formatted("if has {0} {{ move {0} -> {1} }", spell(former[0]), spell(place)));
      if (former.size() > 1)
        return draft.doubt(label + ": it may also be the old " + former[1].second);
    } else if (isConstant) {
      statements.push_back("default " + spell(place) + " = " + *first);
    } else if (first && !equals.empty()) {
      statements.push_back("default " + spell(place) + " = " + spell(equals[0]));
      if (equals.size() > 1)
        return draft.doubt(label + ": it may also follow " + equals[1].second);
    } else {
      return draft.doubt(
          label +
          (first ? ": it differs between the objects, and follows none of their old attributes; "
                   "set it here"
                 : ": it holds tensors or much data, which the old model lacks; set it here"));
    }
    ++draft.settled;
  }

  SmallVector<Pair> pending;
  SideTable<bool> isSeen;
  llvm::MapVector<Global *, llvm::SmallSetVector<Global *, 1>> moves;
  /// By their new class.
  llvm::MapVector<Global *, std::vector<Pair>> instances;
  std::vector<std::string> statements;
  ClassDraft draft;
};

} // namespace

void ClassDraft::doubt(const Twine &text) {
  lines.push_back("// unsure " + printable(text.str()));
  ++guessed;
}

ClassDraft draftFromInstances(Graph &old, Graph &now) {
  return Comparer().run(old.saves[0]->root(), now.saves[0]->root());
}

Expected<ClassDraft> draftFromSource(Graph &old, StringRef interpreter) {
  using enum CodeFinding::Kind;
  ClassDraft draft;
  std::vector<std::string> matches;
  llvm::StringMap<std::string> newNames;
  std::string matched;
  for (const CodeFinding &each : TRY(readInstalledCode(old, interpreter))) {
    std::string name = each.fullName();
    if (each.kind == Unchecked) {
      draft.lines.push_back("// The source does not show whether " + name + " is there.");
    } else if (each.kind <= Name && (each.places.size() != 1 || !canBeNamed(each.places[0]))) {
      draft.doubt(name + (each.places.empty() ? ": its package no longer defines it"
                                              : ": it is now in one of " + listSome(each.places)));
    } else if (each.kind <= Name) {
      draft.lines.push_back("rename class " + name + "\n    -> " +
                            (newNames[name] = each.places[0] + "." + each.name));
      ++draft.settled;
    } else if (each.fallback) {
      if (std::exchange(matched, name) != name)
        matches.push_back("match object m: " + (newNames.contains(name) ? newNames[name] : name));
      matches.push_back("default m[" + stringFor(each.attribute) + "] = " + *each.fallback);
      ++draft.settled;
    } else if (each.kind != Unread) {
      draft.doubt(name + "." + each.attribute +
                  ": __init__ computes it; save a new instance, and give that to infer too");
    }
  }
  llvm::append_range(draft.lines, matches);
  return draft;
}

} // namespace ckpt::infer
