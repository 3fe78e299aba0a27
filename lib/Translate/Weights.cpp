#include "Translate/Weights.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Text.h"

namespace ckpt::translate {

Weights::Weights(Graph &graph, const ScriptProgram &program, const std::deque<Instance> &instances)
    : graph(graph) {
  countUses(program.root, uses);
  for (const Instance &instance : instances)
    for (const Member &member : instance.members)
      if (member.role == Member::Role::Parameter && member.value && isTensorLike(member.value))
        isParameter[member.value] = true;
}

bool Weights::isShared(Value *value) {
  Value *inner = withoutTypeTag(value);
  if (isa<List, Dict>(inner) && (uses[value] > 1 || uses[inner] > 1))
    return true;
  bool found = false;
  if (isa<List, Dict, Tuple>(inner))
    forEachEdge(*cast<Node>(inner), [&](Value *part) { found = found || isShared(part); });
  return found;
}

Expected<Value *> Weights::plain(Value *value, unsigned depth) {
  value = withoutTypeTag(value);
  if (!isa<Node>(value) && !isa<Global, Extension>(value))
    return value;
  if (Value *known = copies.lookup(value))
    return known;
  if (depth > limits::scriptNesting)
    return fail("it is nested more than {0} deep, or contains itself", limits::scriptNesting);
  Value *copy = nullptr;
  if (isa<Tensor>(value)) {
    copy = TRY(copyOfTensor(graph, value, /*keepsRequiresGrad=*/!isParameter[value]));
    if (isParameter[value]) {
      auto *parameter = cast<Variable>(copy = graph.parameter(copy));
      parameter->requiresGrad = cast<Tensor>(value)->requiresGrad;
    }
  } else if (isa<Dict>(value)) {
    auto *table = cast<Dict>(copy = graph.node<Dict>());
    for (Entry entry : Table::of(value).entries()) {
      Value *key = TRY(plain(entry.key, depth + 1));
      table->setItem(key, TRY(plain(entry.value, depth + 1)));
    }
  } else if (auto elements = elementsOf(value)) {
    for (Value *&each : *elements)
      each = TRY(plain(each, depth + 1));
    copy = isa<List>(value) ? static_cast<Value *>(graph.list(*elements)) : graph.tuple(*elements);
  } else if (asCallOf(value, "torch", "device") || asCallOf(value, "builtins", "complex")) {
    copy = value;
  } else {
    return fail("{0} has no form in Python here", describe(value));
  }
  return copies[value] = copy;
}

Error Weights::add(StringRef key, Value *value) {
  dict->setItem(graph.text(key), TRY(within(quote(key), plain(value, 0))));
  return Error::success();
}

Expected<std::string> Weights::addAside(StringRef wanted, Value *value) {
  // No attribute of a module has an empty name, so no other key starts with a dot.
  std::string key = formatted(".{0}.{1}", aside.size(), wanted);
  aside.emplace_back(key, TRY(plain(value, 0)));
  return key;
}

Value *Weights::finish() {
  for (const auto &[key, value] : aside)
    dict->setItem(graph.text(key), value);
  return dict;
}

} // namespace ckpt::translate
