// Owns and builds the values of one checkpoint file.
#pragma once

#include "IR/Tensor.h"
#include "Support/Budget.h"
#include "Support/MappedFile.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/Allocator.h"

#include <array>
#include <bitset>

namespace ckpt {

class Graph {
public:
  Graph();
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;
  ~Graph();

  /// The saves of the file, in order. Nearly always one.
  SmallVector<Archive *, 1> saves;
  /// The file that was read, if it is a checkpoint.
  const MappedFile *input = nullptr;
  /// The files that it lists, if it is the index of a sharded set.
  std::vector<const MappedFile *> shards;
  /// Whether names are Python 2 strings, as new ones then are too.
  bool python2 = false;
  /// The highest protocol, and all the opcodes, of the pickles that were read.
  unsigned protocol = 0;
  std::bitset<256> opcodes;
  /// Grows with each input file that is kept.
  Budget budget;

  /// `input`, if there is one, and then `shards`.
  SmallVector<const MappedFile *> inputs() const;
  /// Every node ever made, the unreachable included, oldest first.
  ArrayRef<Node *> nodes() const { return allNodes; }
  /// Every name ever used, likewise.
  auto allGlobals() const { return llvm::make_second_range(globals); }

  None *none() const { return noneValue; }
  Bool *boolean(bool value) const { return booleans[value]; }
  Int *integer(int64_t value);
  /// An Int if it fits, otherwise a BigInt. The value is signed.
  Value *integer(const llvm::APInt &value);
  Float *real(double value) { return make<Float>(value); }
  /// A string over bytes that outlive the graph.
  String *borrow(Kind kind, StringRef bytes) { return make<String>(kind, bytes); }
  /// Shared text, in the file's own kind of string.
  String *text(StringRef characters);
  Global *global(StringRef module, StringRef name);
  /// Splits the name at its last dot.
  Global *global(StringRef fullName);

  Tuple *tuple(ArrayRef<Value *> elements) { return node<Tuple>(elements); }
  Tuple *integers(ArrayRef<int64_t> elements);
  List *list(ArrayRef<Value *> elements);
  Set *set(ArrayRef<Value *> elements);
  Object *call(Value *callee, ArrayRef<Value *> arguments, Object::Form form = Object::Form::Call);
  Object *orderedDict() { return call(global("collections", "OrderedDict"), {}); }
  Archive *archive(Container container, Value *root);

  /// Big-endian elements, as the little-endian ones that every storage holds.
  const Data *fromBigEndian(const Data *data, const DType &dtype);

  Storage *storage(const DType &dtype, uint64_t count, StringRef device, const Data *data);
  /// A storage that holds a copy of `bytes`.
  Storage *storage(const DType &dtype, StringRef bytes, StringRef device);
  Expected<Storage *> window(Storage &base, int64_t offset, int64_t count);
  /// A tensor in the newest encoding of its type. It is laid over the base of a window.
  Tensor *tensor(Storage *storage, const DType &dtype, int64_t offset, ArrayRef<int64_t> shape,
                 ArrayRef<int64_t> strides);
  /// A contiguous tensor over the whole of `storage`.
  Tensor *tensor(Storage *storage, const DType &dtype, ArrayRef<int64_t> shape);
  Variable *parameter(Value *data) { return node<Variable>({data, nullptr, nullptr, nullptr}); }

  /// A new node with the fields, operands and mutations of `original`.
  template <typename T>
  T *clone(const T &original) {
    T *copy = make<T>(original);
    copy->operands = keep<Value *>(original.operands);
    return copy;
  }

  template <typename T>
  T *node(ArrayRef<Value *> operands = {}) {
    T *made = make<T>();
    made->operands = keep(operands);
    return made;
  }

  /// Allocates a value or a piece of data.
  template <typename T, typename... Args>
  T *make(Args &&...args) {
    T *made = new (arena.Allocate<T>()) T(std::forward<Args>(args)...);
    if constexpr (std::is_base_of_v<Value, T>)
      made->id = nextId++;
    if constexpr (std::is_base_of_v<Node, T>)
      allNodes.push_back(made);
    return made;
  }

  template <typename T>
  MutableArrayRef<T> keep(ArrayRef<T> elements) {
    return elements.empty() ? MutableArrayRef<T>() : elements.copy(arena);
  }
  StringRef keep(StringRef bytes) { return bytes.copy(arena); }
  const MappedFile &keep(std::unique_ptr<MappedFile> file);
  /// Keeps what `produce` writes, at most `size` bytes: in a temporary file, once memory would
  /// grow.
  Expected<StringRef> keep(uint64_t size, function_ref<Error(raw_ostream &)> produce);

private:
  llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, 64 << 10> arena;
  std::vector<Node *> allNodes;
  std::vector<std::unique_ptr<MappedFile>> files;
  uint32_t nextId = 0;
  uint64_t producedBytes = 0;

  None *noneValue;
  std::array<Bool *, 2> booleans;
  std::array<Int *, 257> smallIntegers{};
  llvm::DenseMap<StringRef, String *> texts;
  llvm::MapVector<std::pair<StringRef, StringRef>, Global *> globals;
};

/// The number that an optionally signed run of decimal digits spells, or null.
Value *parseDecimal(Graph &graph, StringRef digits);

/// The integer in little-endian two's complement bytes.
llvm::APInt fromLittleEndian(StringRef bytes);

} // namespace ckpt
