#include "Container/CutShort.h"

#include "Container/PersistentIds.h"
#include "Container/ZipFile.h"
#include "IR/Paths.h"
#include "Pickle/Reader.h"
#include "Support/Text.h"

namespace ckpt {

void CutShort::log(raw_ostream &out) const {
  out << "cut short: " << where << "; no release can load it, so download or save it again";
}

void CutShort::nameLosses(Graph &graph, Report &report) {
  Paths paths(graph);
  std::vector<std::string> lost;
  std::vector<Tensor *> tensors = collect<Tensor>(graph);
  for (Tensor *tensor : tensors)
    if (Storage *storage = tensor->storage(); storage && !storage->data && storage->count)
      lost.push_back(paths.to(tensor).value_or(""));
  for (const std::string &path : lost)
    report.note("the tensor " + quote(path) + " is lost");
  if (lost.empty())
    where += "; the data of every tensor is there";
  else
    where += formatted("; {0} of its {1} tensors {2} lost: {3}", lost.size(), tensors.size(),
                       lost.size() == 1 ? "is" : "are", listSome(lost, quote));
}

Archive *salvageZip(Graph &graph, StringRef bytes) {
  // torch.save puts the pickle first, and the size of each record only after its data.
  Cursor cursor(bytes);
  StringRef folder = skipToZipData(cursor).value_or("");
  if (!folder.consume_back("data.pkl"))
    return nullptr;
  IdReader ids(graph);
  auto root = llvm::expectedToOptional(readPickle(graph, cursor, ids));
  if (!root)
    return nullptr;
  while (auto name = skipToZipData(cursor)) {
    Storage *storage = name->consume_front(folder) && name->consume_front("data/")
                           ? ids.storages.lookup(*name)
                           : nullptr;
    if (!storage)
      continue;
    auto data = llvm::expectedToOptional(cursor.take(storage->bytes()));
    // A download that reserved its space ends in zeros, where a header or descriptor should be.
    if (!data || !StringRef("PK").starts_with(cursor.rest().take_front(2)))
      break;
    storage->data = graph.make<SourceData>(*data);
  }
  return graph.archive(Container::Zip, *root);
}

} // namespace ckpt
