#include "Rules/Run/Trace.h"

#include "IR/Prefetch.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

/// A longer run is hardly one that many subjects share.
constexpr size_t mostSteps = 32;

} // namespace

Trace::Trace(Value *subject, const Graph &graph)
    : subject(subject), type(classOf(subject)), tensor(plainTensorOf(subject)),
      attributes(Table::attributesOf(subject).node()),
      shape(attributes ? &attributes->rowShape() : nullptr), tables(tablesOf(subject)),
      firstNewId(graph.size()) {}

Trace::Kin Trace::kinOf(Subject subject) {
  if (Node *own = subject.attributes.node()) {
    if (!own->hasSharedShape() || !own->startsWithItem() || Table::of(subject.value))
      return {};
    return {classOf(subject.value), reinterpret_cast<uintptr_t>(&own->rowShape())};
  }
  Tensor *tensor = plainTensorOf(subject.value);
  if (!tensor)
    return {};
  uintptr_t hash = marksOf(subject.value);
  for (int64_t extent : tensor->shape)
    hash = hash * 1000003 + extent + 1;
  return {tensor->dtype, hash};
}

Trace::Tables Trace::tablesOf(Value *subject) {
  Tables shapes{};
  if (auto module = ModuleView::of(subject))
    for (auto [table, itsShape] : llvm::zip(module->tables(), shapes))
      itsShape = table ? &table.node()->rowShape() : nullptr;
  return shapes;
}

void Trace::noteSearch(const Place &place, Value *name) {
  if (place.owner != subject)
    return;
  readsForm |= place.value != nullptr;
  if (place.key != name || (place.value && place.table.node() != attributes))
    readsTables = true;
  else if (!place.value && !llvm::is_contained(missed, name))
    missed.push_back(name);
}

uint32_t Trace::originOf(Value *key) const {
  auto isKey = [&](Value *known) { return textOf(known) == textOf(key); };
  return llvm::count_if(shape->keys, isKey) == 1
             ? llvm::find_if(shape->keys, isKey) - shape->keys.begin()
             : RowShape::absent;
}

bool Trace::isEdited(Value *key) const {
  return llvm::any_of(edits, [&](const Edit &edit) { return textOf(edit.key) == textOf(key); });
}

bool Trace::noteRead(const Place &place) {
  if (place.owner != subject || !place.value)
    return true;
  if (!attributes || place.table.node() != attributes || checks.size() == mostSteps)
    return false;
  if (isEdited(place.key))
    return true;
  Value *value = place.value;
  bool isFilled = isa<Node>(value) && !isBlank(value);
  // Two attributes of this subject may be one table, where those of the next are not.
  if (isFilled && llvm::count(attributes->slots(), value) > 1)
    return false;
  if (isFilled)
    opaque.emplace_back(value, value);
  uint32_t origin = originOf(place.key);
  checks.push_back({origin, isa<Node>(value) ? nullptr : value, value->kind, isFilled});
  return origin != RowShape::absent && (!isFilled || isPlainTable(value));
}

bool Trace::noteCopy(Value *original, Value *copy) {
  if (!llvm::is_contained(opaque, std::pair(original, original)))
    return !isOpaque(original);
  opaque.emplace_back(copy, original);
  return opaque.size() <= mostSteps;
}

bool Trace::noteEdit(const Place &place, Value *value, Finding &finding, uint32_t neutralFrom) {
  if (place.owner != subject || !attributes || place.table.node() != attributes ||
      !textOf(place.key) || isEdited(place.key) || edits.size() == mostSteps)
    return false;
  Edit edit{place.key, originOf(place.key), 0, value, value, &finding, neutralFrom};
  edit.position = edit.origin - llvm::count_if(edits, [&](const Edit &earlier) {
                    return !earlier.stored && earlier.origin < edit.origin;
                  });
  edit.refills = value != place.value && llvm::is_contained(opaque, std::pair(value, place.value));
  if (value && !edit.refills && (isOpaque(value) || isOpaque(place.value)))
    return false;
  if (auto *node = dyn_cast_if_present<Node>(value)) {
    // Each subject gets a copy, which is right only for a new node that holds no other.
    if (node->id < firstNewId || !(node->isEmpty() || edit.refills) || isa<Tensor>(node) ||
        llvm::any_of(node->operands, llvm::IsaAndPresentPred<Node>) ||
        llvm::any_of(edits, [&](const Edit &earlier) { return earlier.stored == node; }))
      return false;
    edit.model = node->graph().copyOf(*node);
    cast<Node>(edit.model)->dropAll(Fill::SetItem);
  }
  edits.push_back(edit);
  return true;
}

bool Trace::passesChecks(Subject other) const {
  ArrayRef<Value *> values = other.attributes.node()->slots();
  auto passes = [&](const Check &check) {
    Value *value = values[check.position];
    if (value == &Node::immediateTable)
      return check.kind == Kind::Object && !check.isOpaque;
    if (!check.scalar)
      return value->kind == check.kind && (check.isOpaque ? isPlainTable(value) : isBlank(value));
    return value == check.scalar ||
           (isa<Int, String>(value) && value->kind == check.kind && equal(value, check.scalar));
  };
  auto isShared = [](const RowShape *table) { return !table || table->isShared; };
  auto mayBeInTables = [&](Value *name) { return shape->graph->shapes.mayHaveEntry(name); };
  return llvm::all_of(checks, passes) &&
         ((!readsTables && llvm::none_of(missed, mayBeInTables)) ||
          (tablesOf(other.value) == tables && llvm::all_of(tables, isShared)));
}

bool Trace::isIdleForClass(Places &places) const {
  return attributes && isIdle() && !readsForm && !readsTables &&
         llvm::none_of(missed, [&](Value *name) { return places.mayHaveAttribute(*textOf(name)); });
}

Error Trace::repeat(Subject other, Workspace &workspace) const {
  Table table = other.attributes;
  for (const Edit &edit : edits) {
    bool isNew = edit.origin == RowShape::absent;
    workspace.places.remember(edit.key, table, /*isFilled=*/!isNew);
    auto *model = dyn_cast_if_present<Node>(edit.model);
    Value *value = model ? workspace.graph.copyOf(*model) : edit.model;
    if (edit.refills) {
      auto *old = cast<Node>(table.node()->slots()[edit.position]);
      prefetchNeighbours(*old);
      cast<Node>(value)->fillLike(*old);
      TRY(workspace.work.keep(value));
    }
    if (isNew)
      table.add(edit.key, value);
    else if (value)
      table.node()->setValueAt(edit.position, value);
    else
      table.node()->dropAt(edit.position);
    ++edit.finding->count;
    edit.finding->neutral = other.value->id >= edit.neutralFrom;
  }
  return workspace.work.keepValues(edits.size());
}

} // namespace ckpt
