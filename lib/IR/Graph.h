// Owns and builds the values of one checkpoint file.
#pragma once

#include "IR/Tensor.h"
#include "Support/Budget.h"
#include "Support/MappedFile.h"
#include "Support/TextMap.h"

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

  /// A part of the input that no output has a place for.
  struct Unkept {
    StringRef loss; ///< One of `losses`.
    std::string what;
  };
  std::vector<Unkept> unkept;

  /// `input`, if there is one, and then `shards`.
  SmallVector<const MappedFile *> inputs() const;
  /// The paths of all the files that it was read from, a text form included.
  std::vector<std::string> pathsRead() const;

  /// Every node ever made, the unreachable included, oldest first.
  ArrayRef<Node *> nodes() const { return allNodes; }
  /// Every storage, save and name, likewise.
  ArrayRef<Storage *> storages() const { return allStorages; }
  ArrayRef<Archive *> archives() const { return allArchives; }
  ArrayRef<Global *> allGlobals() const { return globals; }
  /// Whether any string was made that is not text.
  bool hasBinaryStrings() const { return binaryStrings; }

  None *none() const { return noneValue; }
  Bool *boolean(bool value) const { return booleans[value]; }
  Int *integer(int64_t value) {
    if (value < 0 || value >= std::ssize(smallIntegers))
      return make<Int>(value);
    Int *&shared = smallIntegers[value];
    return shared ? shared : shared = make<Int>(value);
  }
  /// An Int if it fits, otherwise a BigInt. The value is signed.
  Value *integer(const llvm::APInt &value);
  Float *real(double value) { return make<Float>(value); }
  /// A string over bytes that outlive the graph.
  String *borrow(Kind kind, StringRef bytes) {
    binaryStrings |= kind != Kind::Text;
    return make<String>(kind, bytes);
  }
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
  Object *orderedDict();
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
    setOperands(*copy, original.operands);
    return copy;
  }

  template <typename T>
  T *node(ArrayRef<Value *> operands = {}) {
    T *made = make<T>();
    setOperands(*made, operands);
    return made;
  }

  /// Allocates a value or a piece of data.
  template <typename T, typename... Args>
  T *make(Args &&...args) {
    T *made = new (arenaOf<T>().template Allocate<T>()) T(std::forward<Args>(args)...);
    if constexpr (std::is_base_of_v<Value, T>)
      made->id = nextId++;
    if constexpr (std::is_base_of_v<Node, T>)
      allNodes.push_back(made);
    if constexpr (std::is_same_v<Storage, T>)
      allStorages.push_back(made);
    if constexpr (std::is_same_v<Archive, T>)
      allArchives.push_back(made);
    return made;
  }

  template <typename T>
  MutableArrayRef<T> keep(ArrayRef<T> elements) {
    return elements.empty() ? MutableArrayRef<T>() : elements.copy(arenaOf<T>());
  }
  StringRef keep(StringRef bytes) { return bytes.copy(arenaOf<char>()); }
  const MappedFile &keep(std::unique_ptr<MappedFile> file);
  /// Keeps what `produce` writes, at most `size` bytes: in a temporary file, once memory would
  /// grow.
  Expected<StringRef> keep(uint64_t size, function_ref<Error(raw_ostream &)> produce);

private:
  using Arena = llvm::BumpPtrAllocatorImpl<llvm::MallocAllocator, 32 << 10>;

  /// Values of a kind lie together. A walk then reads memory in a few straight runs, and not past
  /// the tuples and calls that raising has left behind.
  template <typename T>
  Arena &arenaOf() {
    constexpr std::array kinds{std::is_same_v<T, String>,   std::is_same_v<T, Tuple>,
                               std::is_same_v<T, Dict>,     std::is_same_v<T, Object>,
                               std::is_same_v<T, Storage>,  std::is_same_v<T, Tensor>,
                               std::is_same_v<T, Variable>, true};
    constexpr size_t index = std::ranges::find(kinds, true) - kinds.begin();
    return std::get<index>(arenas);
  }

  /// Gives a node room for its operands, just after it.
  template <typename T>
  MutableArrayRef<Value *> makeOperands(T &node, size_t count) {
    return node.operands = {arenaOf<T>().template Allocate<Value *>(count), count};
  }

  template <typename T>
  void setOperands(T &node, ArrayRef<Value *> operands) {
    llvm::transform(operands, makeOperands(node, operands.size()).begin(), std::identity());
  }

  std::array<Arena, 8> arenas;
  SmallVector<Node *, 0> allNodes;
  std::vector<Storage *> allStorages;
  std::vector<Archive *> allArchives;
  std::vector<Global *> globals;
  std::vector<std::unique_ptr<MappedFile>> files;
  uint32_t nextId = 0;
  uint64_t producedBytes = 0;
  bool binaryStrings = false;

  None *noneValue;
  std::array<Bool *, 2> booleans;
  std::array<Int *, 257> smallIntegers{};
  Global *orderedDictClass = nullptr;
  TextMap<String *> texts;
  /// By module, then by name.
  TextMap<TextMap<Global *>> globalsByName;
};

/// The number that an optionally signed run of decimal digits spells, or null.
Value *parseDecimal(Graph &graph, StringRef digits);

/// The integer in little-endian two's complement bytes.
llvm::APInt fromLittleEndian(StringRef bytes);

} // namespace ckpt
