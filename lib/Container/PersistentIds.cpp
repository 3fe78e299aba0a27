#include "Container/PersistentIds.h"

#include "IR/Admit.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/Support/JSON.h"

#include <charconv>

namespace ckpt {

const DType *dtypeOfClass(Value *value, StringRef suffix) {
  auto *global = dyn_cast<Global>(value);
  if (!global || !llvm::is_contained({"torch", "torch.cuda", "torch.storage"}, global->module))
    return nullptr;
  StringRef stem = global->name.ltrim('_');
  return stem.consume_back(suffix) ? DType::withStem(stem) : nullptr;
}

Global *classOfDType(Graph &graph, const DType &dtype, StringRef suffix, StringRef module) {
  return graph.global(&dtype == DType::untyped() ? "torch.storage" : module,
                      (dtype.stem + suffix).str());
}

Expected<Value *> loadClassId(Graph &graph, ArrayRef<Value *> fields) {
  if (fields.size() != 3)
    return fail("the id of a class has {0} fields, not 3", fields.size());
  if (auto *global = dyn_cast<Global>(fields[0]); global && textOf(fields[1]) && textOf(fields[2]))
    TRY(admitSource(graph, *global, *cast<String>(fields[1]), *cast<String>(fields[2])));
  return fields[0];
}

SmallVector<Value *, 4> classIdFields(Graph &graph, Global &global) {
  if (!global.sourceText)
    return {};
  SmallVector<Value *, 4> fields{&global};
  for (String *part : {global.sourceFile, global.sourceText}) {
    if (!graph.python2 && !llvm::json::isUTF8(part->value))
      return {};
    fields.push_back(graph.borrow(graph.python2 ? Kind::Str2 : Kind::Text, part->value));
  }
  return fields;
}

uint64_t numberOfKey(StringRef key) {
  uint64_t number = 0;
  auto [end, error] = std::from_chars(key.begin(), key.end(), number);
  bool isPlain = error == std::errc() && end == key.end() && (key[0] != '0' || key.size() == 1);
  return isPlain ? number : UINT64_MAX;
}

Storage *StorageTable::lookup(StringRef key) const {
  uint64_t number = numberOfKey(key);
  if (number < all.size() && (isNumbered() || all[number].first == key))
    return all[number].second;
  return others.empty() ? nullptr : others.lookup(key);
}

void StorageTable::add(StringRef key, Storage *storage) {
  if (numberOfKey(key) != all.size())
    others[key] = storage;
  all.emplace_back(key, storage);
}

Expected<Value *> IdReader::operator()(Value *id) {
  auto *tuple = dyn_cast<Tuple>(id);
  ArrayRef<Value *> fields = tuple ? tuple->operands : ArrayRef<Value *>();
  auto tag = fields.empty() ? std::nullopt : textOf(fields[0]);
  if (tag == "module")
    return loadClassId(graph, fields.drop_front());
  if (tag != "storage" || fields.size() < 5 || fields.size() > 6)
    return fail("unknown persistent id {0}", describe(id));

  if (lastClass.first != fields[1])
    lastClass = {fields[1], dtypeOfClass(fields[1], "Storage")};
  const DType *dtype = lastClass.second;
  auto key = textOf(fields[2]), device = textOf(fields[3]);
  auto count = intOf(fields[4]);
  if (!dtype)
    return fail("unknown storage class {0}", describe(fields[1]));
  if (!key || !device || !count || *count < 0 || *count > INT64_MAX / dtype->size)
    return fail("malformed storage id {0}", describe(id));
  TRY(admitName(graph, *key));
  TRY(admitName(graph, *device));

  Storage *storage = storages.lookup(*key);
  if (!storage)
    storages.add(*key, storage = graph.storage(*dtype, *count, *device, nullptr));
  if (storage->dtype != dtype && storage->count == 0 && *count == 0)
    return graph.storage(*dtype, "", *device);
  if (storage->dtype != dtype || std::cmp_not_equal(storage->count, *count))
    return fail("storage {0} is declared twice, with different types or sizes", quote(*key));
  return fields.size() == 6 && !isa<None>(fields[5]) ? view(storage, fields[5]) : storage;
}

Expected<Value *> IdReader::view(Storage *base, Value *window) {
  SmallVector<Value *> fields = elementsOf(window).value_or(SmallVector<Value *>());
  bool isTriple = fields.size() == 3;
  fields.resize(3);
  auto key = textOf(fields[0]);
  auto offset = intOf(fields[1]), count = intOf(fields[2]);
  if (!isTriple || !key || !offset || !count)
    return fail("malformed storage view {0}", describe(window));
  TRY(admitName(graph, *key));
  Storage *&storage = views[*key];
  if (!storage)
    storage = TRY(graph.window(*base, *offset, *count));
  // PyTorch keeps views and storages in one table, and takes the first of each key.
  if (storages.lookup(*key) || storage->base() != base ||
      std::cmp_not_equal(storage->offset, *offset) || std::cmp_not_equal(storage->count, *count))
    return fail("storage {0} is declared twice, as different views", quote(*key));
  return storage;
}

String *keyText(Graph &graph, uint64_t key) {
  std::array<char, 20> digits{};
  const char *end = std::to_chars(digits.begin(), digits.end(), key).ptr;
  return graph.newText(StringRef(digits.data(), end - digits.data()));
}

String *IdWriter::keyOf(Storage &storage) {
  uint32_t number = storages.of(&storage);
  if (number == keys.size())
    keys.push_back(keyText(graph, number));
  return cast<String>(keys[number]);
}

SmallVector<Value *, 6> IdWriter::fields(Storage &storage, const DType &dtype) {
  // Its own strings, so that the bytes do not depend on what the graph shares.
  for (auto [known, text] : {std::pair(&tag, StringRef("storage")), {&device, storage.device}})
    if (!*known || (*known)->value != text)
      (*known = graph.newText(text))->isKept = true;
  if (lastClass.first != &dtype)
    lastClass = {&dtype, classOfDType(graph, dtype, "Storage")};
  return {tag, lastClass.second, keyOf(storage), device,
          graph.integer(static_cast<int64_t>(storage.count))};
}

Value *systemInfo(Graph &graph, int64_t protocolVersion) {
  auto *sizes = graph.node<Dict>();
  for (auto [name, size] : {std::pair{"short", 2}, {"int", 4}, {"long", 4}})
    sizes->setItem(graph.text(name), graph.integer(size));
  auto *info = graph.node<Dict>();
  info->setItem(graph.text("protocol_version"), graph.integer(protocolVersion));
  info->setItem(graph.text("little_endian"), graph.boolean(true));
  info->setItem(graph.text("type_sizes"), sizes);
  return info;
}

} // namespace ckpt
