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
  /// For a change: the file means the same without it, if the release loads it at all.
  bool neutral = false;
  /// A refusal that `--accept` overrides, or has overridden, with the name in `pass`.
  bool acceptable = false;

  Value *subject = nullptr; ///< The first place.
  std::string key;          ///< An entry of the subject, if the finding is about one.
  /// The subject's path and type, which a Locator finds.
  std::optional<std::string> path;
  std::string type;
};

/// A tensor that a pass has cast. What that costs shows only once the elements are read.
struct CastTensor {
  const Tensor *original;
  const CastData *data;
  std::string pass, path;
};

/// The work has stopped for a cause that is in the report already. Its text is the first such
/// cause.
class Refusal : public llvm::ErrorInfo<Refusal, llvm::StringError> {
public:
  explicit Refusal(const Twine &cause) : ErrorInfo(cause, llvm::inconvertibleErrorCode()) {}
  static inline char ID = 0; // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

/// For a caller that goes on after a Refusal, and reads the report instead.
inline Error unlessRefusal(Error error) {
  return llvm::handleErrors(std::move(error), [](const Refusal &) {});
}

class Report {
public:
  static constexpr StringRef acceptedLabel = "accepted: ";

  /// Counts one more place for a message. The result is for adding details.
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

  /// A Refusal if there is an error. This is how a report stops the work.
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
  /// After a refusal: the names to accept, if that is all that the conversion needs.
  std::vector<std::string> toAccept;
  std::vector<CastTensor> casts;
  /// The pass that has made each other operation whose result can overflow.
  llvm::DenseMap<const Data *, StringRef> arithmetic;
  /// Lists those under the storages that a pass has made.
  void noteArithmetic(ArrayRef<Storage *> made, StringRef pass);
  /// The optimizers whose state has followed an edit of their parameters.
  llvm::DenseSet<Value *> portedOptimizers;

private:
  std::deque<Finding> all;
  llvm::StringMap<Finding *> byMessage;
  llvm::DenseSet<Value *> refused;
};

/// While one lives, the report's findings get the paths of their subjects: just before those may
/// leave the graph, and otherwise at its end.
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
