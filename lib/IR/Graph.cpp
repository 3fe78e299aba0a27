#include "IR/Graph.h"

#include "Data/Swap.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Utf8.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {

Graph::Graph() : noneValue(make<None>()), booleans{make<Bool>(false), make<Bool>(true)} {}

Graph::~Graph() {
  for (Row *row : largeRows)
    std::free(row);
}

Row *Graph::growRow(Row &row, size_t capacity) {
  constexpr size_t largeRow = 256;
  size_t bytes = sizeof row + capacity * sizeof(Value *);
  Row *grown = nullptr;
  if (row.capacity >= largeRow) {
    largeRows.erase(&row);
    grown = static_cast<Row *>(llvm::safe_realloc(&row, bytes));
  } else {
    grown = new (capacity >= largeRow ? llvm::safe_malloc(bytes)
                                      : arenaOf<Row>().Allocate(bytes, alignof(Row))) Row(row);
    std::copy_n(row.values(), row.size, grown->values());
  }
  if (capacity >= largeRow)
    largeRows.insert(grown);
  size_t room = (capacity - grown->size) * sizeof(Value *);
  if (std::thread thread = faultInBeside(reinterpret_cast<char *>(grown) + bytes - room, room);
      thread.joinable())
    thread.detach();
  grown->capacity = capacity;
  return grown;
}

void Graph::stopRecycling() {
  for (auto &ofKind : spares)
    for (SmallVector<Node *, 0> &nodes : ofKind)
      nodes.clear();
  if (uint32_t count = std::exchange(immediatesWithoutId, 0))
    idsSetAside.emplace_back(std::exchange(nextId, nextId + count), count);
}

Object *Graph::makeImmediate() {
  // Someone may be going through `allNodes`, which therefore must not grow.
  auto *made = new (arenaOf<Object>().Allocate<Object>()) Object;
  made->row = &emptyRow;
  made->operands = keep<Value *>(orderedDictClass());
  if (idsSetAside.empty()) {
    made->id = nextId++;
  } else {
    auto &[first, count] = idsSetAside.back();
    made->id = first + --count;
    if (count == 0)
      idsSetAside.pop_back();
  }
  madeImmediates.push_back(made);
  return made;
}

ArrayRef<Node *> Graph::formerImmediates() const {
  for (Node *node : allNodes)
    if (node->hasImmediates)
      node->makeImmediates();
  return madeImmediates;
}

SmallVector<const MappedFile *> Graph::inputs() const {
  SmallVector<const MappedFile *> all(input ? 1 : 0, input);
  llvm::append_range(all, shards);
  for (const auto &other : adopted)
    llvm::append_range(all, other->inputs());
  return all;
}

uint64_t Graph::inputBytes() const {
  uint64_t bytes = 0;
  for (const MappedFile *file : inputs())
    bytes += file->bytes().size();
  return bytes;
}

uint64_t Graph::adoptedBytes() const {
  uint64_t bytes = 0;
  for (const auto &other : adopted)
    bytes += other->inputBytes();
  return bytes;
}

std::vector<std::string> Graph::pathsRead() const {
  std::vector<std::string> paths = original ? original->pathsRead() : std::vector<std::string>();
  for (const auto &file : files)
    if (!file->path().empty())
      paths.push_back(file->path().str());
  for (const auto &other : adopted)
    llvm::append_range(paths, other->pathsRead());
  return paths;
}

Value *Graph::integer(const llvm::APInt &value) {
  if (value.isSignedIntN(64))
    return integer(value.getSExtValue());
  std::string bytes(llvm::divideCeil(value.getSignificantBits(), 8), '\0');
  llvm::StoreIntToMemory(value.sextOrTrunc(bytes.size() * 8),
                         reinterpret_cast<uint8_t *>(bytes.data()), bytes.size());
  return make<BigInt>(keep(bytes));
}

static Kind kindOfText(StringRef characters, bool python2) {
  bool isStr = python2 && (llvm::isASCII(characters) || !isPythonText(characters));
  return isStr ? Kind::Str2 : Kind::Text;
}

String *Graph::newText(StringRef characters) {
  return borrow(kindOfText(characters, python2), keep(characters));
}

String *Graph::text(StringRef characters) {
  if (String *known = texts.lookup(characters);
      known && known->kind == kindOfText(characters, python2))
    return known;
  String *made = newText(characters);
  made->isKept = true;
  return texts[made->value] = made;
}

Global *Graph::global(StringRef module, StringRef name) {
  auto package = globalsByName.find(module);
  if (package == globalsByName.end())
    package = globalsByName.try_emplace(keep(module)).first;
  if (Global *known = package->second.lookup(name))
    return known;
  Global *made = globals.emplace_back(make<Global>(package->first.val(), keep(name)));
  return package->second[made->name] = made;
}

Global *Graph::global(StringRef fullName) {
  auto [module, name] = fullName.rsplit('.');
  return global(module, name);
}

Tuple *Graph::integers(ArrayRef<int64_t> elements) {
  auto *made = withOperands<Tuple>(elements.size());
  llvm::transform(elements, made->operands.begin(), [&](int64_t each) { return integer(each); });
  return made;
}

List *Graph::list(ArrayRef<Value *> elements) {
  List *made = node<List>();
  made->applyAll(Fill::Append, elements);
  return made;
}

Set *Graph::set(ArrayRef<Value *> elements) {
  Set *made = node<Set>();
  made->applyAll(Fill::Add, elements);
  return made;
}

const Data *Graph::fromBigEndian(const Data *data, const DType &dtype) {
  unsigned wordSize = dtype.size / (dtype.category == DType::Category::Complex ? 2 : 1);
  return wordSize > 1 ? make<SwapData>(data, wordSize) : data;
}

Global *Graph::orderedDictClass() {
  if (!knownOrderedDict)
    knownOrderedDict = global("collections", "OrderedDict");
  return knownOrderedDict;
}

Archive *Graph::archive(Container container, Value *root) {
  auto *made = node<Archive>({root});
  made->container = container;
  return made;
}

Storage *Graph::storage(const DType &dtype, uint64_t count, StringRef device, const Data *data) {
  Value *noBase = nullptr;
  auto *made = node<Storage>(noBase);
  made->dtype = &dtype;
  made->count = count;
  made->device = device;
  made->data = data;
  return made;
}

Storage *Graph::storage(const DType &dtype, StringRef bytes, StringRef device) {
  return storage(dtype, bytes.size() / dtype.size, device, make<SourceData>(keep(bytes)));
}

Expected<Storage *> Graph::window(Storage &base, int64_t offset, int64_t count) {
  if (base.base() || offset < 0 || count < 0 || static_cast<uint64_t>(offset) + count > base.count)
    return fail("a view of {0} elements from {1} reaches outside its storage of {2}", count, offset,
                base.count);
  Storage *made = storage(*base.dtype, count, base.device, nullptr);
  made->operands[0] = &base;
  made->offset = offset;
  return made;
}

Tensor *Graph::tensor(Storage *storage, const DType &dtype, int64_t offset, ArrayRef<int64_t> shape,
                      ArrayRef<int64_t> strides) {
  if (storage && storage->base() && offset >= 0) {
    offset = static_cast<int64_t>(storage->offset + offset);
    storage = storage->base();
  }
  auto *made = node<Tensor>({storage, nullptr, nullptr, nullptr});
  made->dtype = &dtype;
  made->offset = offset;
  made->shape = keep(shape);
  made->strides = keep(strides);
  if (!storage)
    made->encoding = Tensor::Encoding::Meta;
  else if (dtype.stem.empty())
    made->encoding = Tensor::Encoding::V3;
  return made;
}

Tensor *Graph::tensor(Storage *storage, const DType &dtype, ArrayRef<int64_t> shape) {
  if (storage && storage->dtype->stem.empty()) {
    storage->count = storage->bytes();
    storage->dtype = DType::untyped();
  }
  return tensor(storage, dtype, 0, shape, contiguousStrides(shape));
}

const MappedFile &Graph::keep(std::unique_ptr<MappedFile> file) {
  if (!file->path().empty())
    budget.admitInput(file->bytes().size());
  return *files.emplace_back(std::move(file));
}

Expected<StringRef> Graph::keep(uint64_t size, function_ref<Error(raw_ostream &)> produce) {
  // A process may have about 65,000 mappings, so the last half of them go to large pieces.
  constexpr uint64_t budget = 8 << 20, manyFiles = 1 << 15;
  uint64_t notWorthAFile = files.size() < manyFiles ? 4 << 10 : 1 << 20;
  if (size > notWorthAFile && llvm::SaturatingAdd(producedBytes, size) > budget)
    return keep(TRY(MappedFile::spool(produce))).bytes();
  std::string bytes;
  llvm::raw_string_ostream out(bytes);
  TRY(produce(out));
  producedBytes += bytes.size();
  return keep(bytes);
}

Value *parseDecimal(Graph &graph, StringRef digits) {
  bool negative = digits.consume_front("-");
  if (digits.empty() || digits.size() > limits::decimalDigits ||
      !llvm::all_of(digits, llvm::isDigit))
    return nullptr;
  // LLVM's own parser takes cubic time.
  llvm::APInt magnitude(4 * digits.size() + 1, 0);
  for (char digit : digits)
    (magnitude *= 10) += digit - '0';
  return graph.integer(negative ? -magnitude : magnitude);
}

llvm::APInt fromLittleEndian(StringRef bytes) {
  llvm::APInt value(std::max<size_t>(bytes.size(), 1) * 8, 0);
  if (!bytes.empty())
    llvm::LoadIntFromMemory(value, bytes.bytes_begin(), bytes.size());
  return value;
}

} // namespace ckpt
