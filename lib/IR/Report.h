// Collects what a run changed, guessed, lost and refused.
#pragma once

#include "IR/Graph.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <deque>
#include <vector>

namespace ckpt {

class CastData;
struct Tensor;

enum class Severity : uint8_t {
  Change,
  Note,
  Warning, ///< A guess or a loss.
  Error,
};

/// One message, and all the places that it is about.
struct Finding {
  Severity severity = Severity::Note;
  std::string message;
  std::string pass; ///< The pass that it comes from, if any.
  std::string rule; ///< The file and line of that pass's statement, if any.
  std::string help;
  uint64_t count = 0;
  /// For a change: whether the file would mean the same without it, provided that the release can
  /// load the file at all.
  bool neutral = false;
  /// Whether this is a refusal that `--accept` can override, or has overridden. `pass` then holds
  /// the name to accept.
  bool acceptable = false;

  Value *subject = nullptr; ///< The first place.
  std::string key;          ///< An entry of the subject, if the finding is about one.
  /// The subject's path and type, which a Locator finds.
  std::optional<std::string> path;
  std::string type;
};

/// A tensor that a pass has cast. What the cast loses is known only once the elements are read.
struct CastTensor {
  const Tensor *original;
  const CastData *data;
  std::string pass, path;
};

/// The error for work that has stopped because of errors that are already in the Report. Its
/// message is the first of those errors.
class Refusal : public llvm::ErrorInfo<Refusal, llvm::StringError> {
public:
  explicit Refusal(const Twine &cause) : ErrorInfo(cause, llvm::inconvertibleErrorCode()) {}
  static inline char ID = 0; // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

/// Drops a Refusal and returns any other error, for a caller that goes on and reads the report.
inline Error unlessRefusal(Error error) {
  return llvm::handleErrors(std::move(error), [](const Refusal &) {});
}

class Report {
public:
  static constexpr StringRef acceptedLabel = "accepted: ";

  /// Adds a finding, or counts one more occurrence of an identical one. The caller may add details
  /// to the result.
  Finding &add(Severity severity, const Twine &message, Value *subject, StringRef pass = {});
  Finding &error(const Twine &message, Value *subject = nullptr) {
    return add(Severity::Error, message, subject);
  }
  Finding &warning(const Twine &message, Value *subject = nullptr) {
    return add(Severity::Warning, message, subject);
  }
  Finding &note(const Twine &message, Value *subject = nullptr) {
    return add(Severity::Note, message, subject);
  }
  Finding &change(StringRef pass, const Twine &message, Value *subject = nullptr) {
    return add(Severity::Change, message, subject, pass);
  }

  /// An error, unless `name` is accepted: then it is a warning, and the work goes on.
  Finding &refuse(StringRef name, const Twine &message, Value *subject = nullptr);

  /// Adds to the help of the last error.
  void addHelp(const Twine &text);

  /// Returns a Refusal if the report holds an error, and otherwise success.
  Error outcome() const;
  /// The message of the first error, or "".
  std::string firstError() const;
  bool has(Severity severity) const;
  /// Whether there is an error about this value.
  bool refuses(Value *subject) const { return refused.contains(subject); }
  std::deque<Finding> &findings() { return all; }
  const std::deque<Finding> &findings() const { return all; }

  /// The passes and losses whose refusals become warnings.
  llvm::StringSet<> accepted;
  /// After a refusal, the names that `--accept` needs, if accepting them makes the conversion
  /// succeed.
  std::vector<std::string> toAccept;
  std::vector<CastTensor> casts;
  /// Maps each operation that can overflow, other than those in `casts`, to the pass that made it.
  llvm::DenseMap<const Data *, StringRef> arithmetic;
  /// Adds to `arithmetic` the operations behind the storages that `pass` has made.
  void noteArithmetic(ArrayRef<Storage *> made, StringRef pass);
  /// The optimizers whose state has been updated to match an edit of their parameters.
  llvm::DenseSet<Value *> portedOptimizers;

private:
  std::deque<Finding> all;
  llvm::StringMap<Finding *> byMessage;
  llvm::DenseSet<Value *> refused;
};

/// Fills in the paths of the report's findings. It does so just before values are replaced, since a
/// subject may then leave the graph, and again in its destructor.
class Locator final : public Graph::Watcher {
public:
  Locator(Graph &graph, Report &report) : Watcher(graph), report(report) {}
  ~Locator() { locate(/*isLastChance=*/true); }

private:
  void beforeReplacing() override { locate(/*isLastChance=*/false); }
  void locate(bool isLastChance);

  Report &report;
};

} // namespace ckpt
