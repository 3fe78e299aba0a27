// Owns and builds the values of one checkpoint file.
#pragma once

#include "Data/ReadLog.h"
#include "IR/Tensor.h"
#include "Support/Budget.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"
#include "Support/Pages.h"
#include "Support/TextMap.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/Allocator.h"

#include <array>
#include <bitset>

namespace ckpt {

struct Subjects;

class Graph {
public:
  Graph();
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;
  ~Graph();

  /// Copies every node, keeping its id. The copy shares strings, tensor data and files with this
  /// graph, which must outlive it.
  std::unique_ptr<Graph> copy() const;

  /// Copies into this graph the nodes that the saves of `other` reach, and keeps `other` alive for
  /// its strings and data. Each element of `wanted` is replaced by its copy.
  void adopt(std::unique_ptr<Graph> other, MutableArrayRef<Value *> wanted);

  /// The saves of the file, in order. Nearly always one.
  SmallVector<Archive *, 1> saves;
  /// The file that was read, if it is a checkpoint.
  const MappedFile *input = nullptr;
  /// The other files of a checkpoint that has many.
  std::vector<const MappedFile *> shards;
  /// If the checkpoint was joined from the files of several ranks, the name of their format.
  StringRef joinedFrom;
  /// Whether the file's names are Python 2 strings. New names are then made as Python 2 strings
  /// too.
  bool python2 = false;
  /// Whether the pickle may call a class with an argument that is not wrapped in a tuple, as
  /// TorchScript does for an enum.
  bool takesBareArguments = false;
  /// If false, no node that was read has more than one edge leading to it.
  bool sharesNodes = false;
  /// The highest protocol among the pickles that were read, and the set of opcodes that they use.
  unsigned protocol = 0;
  std::bitset<256> opcodes;
  /// Grows with each input file that is kept.
  Budget budget;
  Shapes shapes{*this};
  /// The limit on the number of distinct classes and functions.
  uint64_t globalsAllowed = limits::globals;
  /// The CRC checks and overflows seen so far in reading this graph's tensor data.
  ReadLog reads;

  /// A part of the input that the output cannot hold.
  struct Unkept {
    StringRef loss; ///< One of `losses`.
    std::string what;
  };
  std::vector<Unkept> unkept;
  /// Reasons to suspect that the input is only part of a checkpoint. Each is refused unless the
  /// user accepts its `loss`.
  std::vector<Unkept> doubts;

  /// `input`, if there is one, then `shards`, and then the inputs of adopted graphs.
  SmallVector<const MappedFile *> inputs() const;
  /// The total size of inputs(), and the part of that total which belongs to adopted graphs.
  uint64_t inputBytes() const;
  uint64_t adoptedBytes() const;
  /// The paths of all the files that it was read from, a text form included.
  std::vector<std::string> pathsRead() const;

  /// Every node ever made, oldest first, including unreachable ones. Nodes made from immediates
  /// (see Node::immediateTable) are not included.
  ArrayRef<Node *> nodes() const { return allNodes; }
  /// Turns every remaining immediate into a node, and returns all nodes made from immediates.
  ArrayRef<Node *> formerImmediates() const;
  /// Every Storage, Archive and Global ever made, oldest first, including unreachable ones.
  ArrayRef<Storage *> storages() const { return allStorages; }
  ArrayRef<Archive *> archives() const { return allArchives; }
  ArrayRef<Global *> allGlobals() const { return globals; }
  /// How many values have been made.
  uint32_t size() const { return nextId; }
  /// Whether any string was made that is not text.
  bool hasBinaryStrings() const { return binaryStrings; }

  /// An index of the graph's objects and dicts by kind. The index is rebuilt if edits have made it
  /// stale. A caller that holds the old index sees no change in it.
  std::shared_ptr<const Subjects> subjects();
  /// Like subjects(), but the lists of tensors, storages and saves are up to date too. Many more
  /// edits make those lists stale.
  std::shared_ptr<const Subjects> subjectsAndTensors() {
    isIndexStale |= mayHaveOtherTensors;
    return subjects();
  }

  /// While a Watcher exists, it is notified before values are replaced throughout the graph.
  class Watcher {
  public:
    explicit Watcher(Graph &graph) : graph(graph), outer(std::exchange(graph.watcher, this)) {}
    Watcher(const Watcher &) = delete;
    Watcher &operator=(const Watcher &) = delete;

  protected:
    ~Watcher() { graph.watcher = outer; }
    virtual void beforeReplacing() = 0;

    Graph &graph;

  private:
    friend Graph;
    Watcher *outer;
  };
  /// Only the edits of Walk.h and Archive::setRoot call this.
  void announceReplacing() const {
    for (Watcher *each = watcher; each; each = each->outer)
      each->beforeReplacing();
  }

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
  /// A new, unshared string. In a Python 2 file it is a `str` where possible.
  String *newText(StringRef characters);
  /// Like newText, but calls with equal characters return the same String.
  String *text(StringRef characters);
  Global *global(StringRef module, StringRef name);
  /// Splits the name at its last dot.
  Global *global(StringRef fullName);

  Tuple *tuple(ArrayRef<Value *> elements) { return node<Tuple>(elements); }
  Tuple *integers(ArrayRef<int64_t> elements);
  List *list(ArrayRef<Value *> elements);
  Set *set(ArrayRef<Value *> elements);
  Object *call(Value *callee, ArrayRef<Value *> arguments, Object::Form form = Object::Form::Call) {
    auto *made = withOperands<Object>(1 + arguments.size());
    made->operands[0] = callee;
    for (size_t i = 0; i < arguments.size(); ++i)
      made->operands[i + 1] = arguments[i];
    made->form = form;
    return made;
  }
  Global *orderedDictClass();
  Object *orderedDict() { return call(orderedDictClass(), {}); }
  Archive *archive(Container container, Value *root);

  /// Wraps big-endian `data` so that it reads as little-endian, which is what every storage holds.
  const Data *fromBigEndian(const Data *data, const DType &dtype);

  Storage *storage(const DType &dtype, uint64_t count, StringRef device, const Data *data);
  /// A storage that holds a copy of `bytes`.
  Storage *storage(const DType &dtype, StringRef bytes, StringRef device);
  Expected<Storage *> window(Storage &base, int64_t offset, int64_t count);
  /// A tensor in the newest encoding for its dtype. If `storage` is a window on another storage,
  /// the tensor uses that base storage, with an adjusted offset.
  Tensor *tensor(Storage *storage, const DType &dtype, int64_t offset, ArrayRef<int64_t> shape,
                 ArrayRef<int64_t> strides);
  /// A contiguous tensor over the whole of `storage`.
  Tensor *tensor(Storage *storage, const DType &dtype, ArrayRef<int64_t> shape);
  Variable *parameter(Value *data) { return node<Variable>({data, nullptr, nullptr, nullptr}); }

  /// A new node with the fields, operands and row of `original`.
  template <typename T>
  T *clone(const T &original) {
    T *copy = withoutRow(original);
    copy->fillLike(original);
    return copy;
  }

  /// Like `clone`, for a node whose class is known only at run time.
  Node *copyOf(const Node &node);

  template <typename T>
  T *node(ArrayRef<Value *> operands = {}) {
    T *made = withOperands<T>(operands.size());
    for (size_t i = 0; i < operands.size(); ++i)
      made->operands[i] = operands[i];
    return made;
  }

  /// Offers an unreferenced node for reuse. Only a tuple, list, call or persistent id with an empty
  /// row is taken. The next node of that kind and operand count reuses it, so reading or writing a
  /// tensor leaves no garbage behind.
  void recycle(Node &node) {
    if (isa<Tuple, List, Object, PersistentId>(node) && node.isEmpty() &&
        node.operands.size() < spares[0].size()) {
      if (isa<Object>(node))
        node.operands[0] = noneValue;
      spares[spareKind(node.kind)][node.operands.size()].push_back(&node);
    }
  }
  /// Forgets the recycled nodes. Every reader and writer calls this when it is done, because passes
  /// recognize new nodes by their ids, and a recycled node has an old id.
  void stopRecycling();

  /// Allocates a value or a piece of data.
  template <typename T, typename... Args>
  T *make(Args &&...args) {
    T *made = new (arenaOf<T>().template Allocate<T>()) T(std::forward<Args>(args)...);
    if constexpr (std::is_base_of_v<Value, T>)
      made->id = nextId++;
    if constexpr (std::is_base_of_v<Node, T>) {
      static_cast<Node *>(made)->row = &emptyRow;
      allNodes.push_back(made);
    }
    if constexpr (std::is_same_v<Storage, T>)
      allStorages.push_back(made);
    mayHaveOtherTensors |= llvm::is_one_of<T, Archive, Storage, Tensor, Variable>::value;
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
  const Data *keep(std::shared_ptr<const Data> data) {
    return keptData.emplace_back(std::move(data)).get();
  }
  ArrayRef<SourceData> keepAll(std::vector<SourceData> sources) {
    return keptSources.emplace_back(std::move(sources));
  }
  /// Keeps the output of `produce`, which is at most `size` bytes. Large outputs go to a temporary
  /// file once the graph holds a few megabytes of such output in memory.
  Expected<StringRef> keep(uint64_t size, function_ref<Error(raw_ostream &)> produce);

private:
  using Arena = llvm::BumpPtrAllocatorImpl<Pages &, 32 << 10>;

  /// Each common kind of value has its own arena, so a walk reads memory in a few sequential runs.
  template <typename T>
  Arena &arenaOf() {
    constexpr std::array kinds{
        std::is_same_v<T, String>,   std::is_same_v<T, Tuple>,   std::is_same_v<T, Dict>,
        std::is_same_v<T, Object>,   std::is_same_v<T, Storage>, std::is_same_v<T, Tensor>,
        std::is_same_v<T, Variable>, std::is_same_v<T, Row>,     true};
    constexpr size_t index = std::ranges::find(kinds, true) - kinds.begin();
    return std::get<index>(arenas);
  }

  static constexpr size_t spareKind(Kind kind) {
    return (kind == Kind::Object) + 2 * (kind == Kind::PersistentId) + 3 * (kind == Kind::List);
  }

  /// A node with room for its operands just after it.
  template <typename T>
  [[gnu::always_inline]] T *withOperands(size_t count) {
    if constexpr (llvm::is_one_of<T, Tuple, List, Object, PersistentId>::value)
      if (auto &ofKind = spares[spareKind(T().kind)];
          count < ofKind.size() && !ofKind[count].empty())
        return static_cast<T *>(ofKind[count].pop_back_val());
    return newWithOperands<T>(count);
  }
  template <typename T>
  [[gnu::noinline]] T *newWithOperands(size_t count) {
    T *made = make<T>();
    made->operands = {arenaOf<T>().template Allocate<Value *>(count), count};
    return made;
  }

  template <typename T>
  T *withoutRow(const T &original) {
    T *copy = make<T>(original);
    copy->isKept = copy->isAttached = false;
    copy->operands = keep<Value *>(original.operands);
    return copy;
  }
  Node *anyWithoutRow(const Node &node);
  Value *adoptLeaf(Value &leaf);

  friend Node;
  bool isWatched(const Node *node) const { return node->id < watchedIds || node->isAttached; }
  void outdateIndexes() {
    isIndexStale = true;
    watchedIds = 0;
  }
  Object *makeImmediate();
  Row *growRow(Row &row, size_t capacity);

  Row emptyRow{shapes.run(Fill::Append)};
  /// Large rows are allocated with malloc, so that realloc can grow them in place.
  llvm::DenseSet<Row *> largeRows;
  std::array<std::array<SmallVector<Node *, 0>, 9>, 4> spares;
  std::shared_ptr<const Subjects> index;
  /// Nodes with a lower id existed when `index` was built.
  uint32_t watchedIds = 0;
  bool isIndexStale = true, mayHaveOtherTensors = false;
  /// The tables that have gained or lost a tensor since `index` was built. Such an edit can change
  /// whether a table is a state dict.
  SmallVector<Node *, 0> tablesWithNewTensors;
  Watcher *watcher = nullptr;
  Pages pages;
  std::array<Arena, 9> arenas{pages, pages, pages, pages, pages, pages, pages, pages, pages};
  SmallVector<Node *, 0> allNodes, madeImmediates;
  /// A node made from an immediate must not look new to a pass, so ids are reserved for such nodes
  /// when the file is read.
  uint32_t immediatesWithoutId = 0;
  SmallVector<std::pair<uint32_t, uint32_t>, 1> idsSetAside;
  std::vector<Storage *> allStorages;
  std::vector<Archive *> allArchives;
  std::vector<Global *> globals;
  std::vector<std::unique_ptr<MappedFile>> files;
  /// The graph that this is a copy of, or null.
  const Graph *original = nullptr;
  std::vector<std::shared_ptr<const Graph>> adopted;
  std::vector<std::shared_ptr<const Data>> keptData;
  std::vector<std::vector<SourceData>> keptSources;
  uint32_t nextId = 0;
  uint64_t producedBytes = 0;
  bool binaryStrings = false;

  None *noneValue;
  std::array<Bool *, 2> booleans;
  std::array<Int *, 257> smallIntegers{};
  Global *knownOrderedDict = nullptr;
  TextMap<String *> texts;
  /// By module, then by name.
  TextMap<TextMap<Global *>> globalsByName;
};

/// The number that an optionally signed run of decimal digits spells, or null.
Value *parseDecimal(Graph &graph, StringRef digits);

/// The integer in little-endian two's complement bytes.
llvm::APInt fromLittleEndian(StringRef bytes);

} // namespace ckpt
