// The persistent ids of storages and classes, which the containers share.
#pragma once

#include "IR/Walk.h"

namespace ckpt {

/// The element type that a class such as `torch.FloatStorage` or `torch.cuda.FloatTensor` stands
/// for, or null. `suffix` is "Storage" or "Tensor".
const DType *dtypeOfClass(Value *value, StringRef suffix);
Global *classOfDType(Graph &graph, const DType &dtype, StringRef suffix,
                     StringRef module = "torch");

/// Resolves the persistent id `(class, file, source)` to the class, and stores the source in its
/// Global.
Expected<Value *> loadClassId(Graph &graph, ArrayRef<Value *> fields);
/// The inverse of loadClassId. The result is empty if the class has no source, or if the Python
/// version of the file could not decode the source.
SmallVector<Value *, 4> classIdFields(Graph &graph, Global &global);

/// Parses a storage key such as "12". Returns UINT64_MAX for any other spelling, such as "012".
uint64_t numberOfKey(StringRef key);

/// Storages by their keys, in the order of their first use.
class StorageTable {
public:
  Storage *lookup(StringRef key) const;
  /// `key` must not be in the table yet.
  void add(StringRef key, Storage *storage);
  /// Whether the keys are "0", "1", "2" and so on, in that order.
  bool isNumbered() const { return others.empty(); }
  auto begin() const { return all.begin(); }
  auto end() const { return all.end(); }

private:
  std::vector<std::pair<StringRef, Storage *>> all;
  /// The storages whose key is not their position in `all`. Since 1.9, PyTorch numbers the keys
  /// from 0, so this is usually empty.
  TextMap<Storage *> others;
};

/// Resolves the persistent ids of a stream or a zip. The storages that it creates have no data
/// until the container's reader supplies it.
class IdReader {
public:
  explicit IdReader(Graph &graph) : graph(graph) {}
  Expected<Value *> operator()(Value *id);

  StorageTable storages;

private:
  Expected<Value *> view(Storage *base, Value *window);

  Graph &graph;
  llvm::DenseMap<StringRef, Storage *> views;
  /// Caches the storage class of the previous id, since most ids repeat it.
  std::pair<Value *, const DType *> lastClass;
};

/// Numbers nodes in the order in which a writer meets them.
template <typename T>
class Numbering {
public:
  /// Returns the number of `node`. A node that has no number yet gets `next`.
  uint32_t of(T *node, uint32_t next) {
    uint32_t &number = numbers[node];
    if (!number) {
      number = next + 1;
      all.push_back(node);
    }
    return number - 1;
  }
  uint32_t of(T *node) { return of(node, all.size()); }

  std::vector<T *> all;

private:
  SideTable<uint32_t> numbers;
};

/// Builds the persistent ids of a stream or a zip.
class IdWriter {
public:
  explicit IdWriter(Graph &graph) : graph(graph) {}

  /// The key of a storage. A new storage gets the next number.
  String *keyOf(Storage &storage);
  /// The first five fields of a storage's id.
  SmallVector<Value *, 6> fields(Storage &storage, const DType &dtype);

  Numbering<Storage> storages;
  /// The key of each of those.
  std::vector<Value *> keys;

private:
  Graph &graph;
  // Parts of the previous id, kept for reuse.
  String *tag = nullptr, *device = nullptr;
  std::pair<const DType *, Global *> lastClass;
};

/// The dict that tar and stream files carry, and that no loader reads.
Value *systemInfo(Graph &graph, int64_t protocolVersion);

/// `key` in decimal, as a Python 2 string if the file uses those.
String *keyText(Graph &graph, uint64_t key);

} // namespace ckpt
