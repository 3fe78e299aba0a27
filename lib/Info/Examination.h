// All that ckpt-info finds out about one file.
#pragma once

#include "Info/Assessor.h"
#include "Info/Contents.h"
#include "Info/Writers.h"
#include "Script/Script.h"

namespace ckpt {

struct Verdict {
  enum class Answer : uint8_t { Yes, Unknown, No };

  bool works() const { return answer == Answer::Yes; }
  bool fails() const { return answer == Answer::No; }
  /// "yes", "unknown" or "no".
  StringRef word() const { return works() ? "yes" : fails() ? "no" : "unknown"; }
  /// Turns a yes into unknown.
  void doubt(StringRef why);

  const Profile *release = nullptr;
  Answer answer = Answer::Yes;
  /// The first obstacle, or the first thing that could not be decided.
  std::string reason;
};

/// The command that converts a file, or why there is none.
struct Fix {
  std::string command, obstacle;
};

/// A path as an argument in a shell.
std::string shellPath(const Twine &path);

class Examination {
public:
  static Expected<std::unique_ptr<Examination>> of(StringRef path, const Registry &registry,
                                                   Report &report);

  /// Reports as errors why the file does not work as it is in the plan's target.
  Verdict assess(const Plan &plan, Report &report, bool firstOnly);
  /// One verdict for each profile.
  std::vector<Verdict> timeline(Plan plan);
  /// Why the newest release's restricted loader turns the file away, or "".
  std::string restrictedObstacle();
  /// Finds a command that converts the file for the plan's target, and tries it without writing.
  /// The command repeats the user's own `flags`. If `needed` is false, a command is offered only if
  /// it would let the target's default loader accept the file.
  Fix fix(Plan plan, StringRef flags, bool needed);
  bool isDcp() const { return !index.saves.empty(); }
  /// For the folder of several ranks: the command that makes one file of it.
  std::string mergeCommand() const;

  bool isOffCpu() const { return !contents.accelerators().empty(); }
  /// Warns of what the file asks of the code that loads it, in any release.
  void warnOfExpectations(const Plan &plan, Report &report);
  /// The names in the file that are not PyTorch's. No verdict covers them.
  std::vector<std::string> unchecked() const;

  std::string path;
  /// As in "zip" or "TorchScript archive".
  std::string format;
  /// For a TorchScript archive; `graph` then holds its weights, if they can be read.
  std::optional<ScriptFacts> script;
  Graph graph;
  /// If it holds one rank's part of a checkpoint: what it holds, and what to do about it.
  std::string part;

  Contents contents;
  Writers writers;

private:
  Examination(StringRef path, const Registry &registry);
  Error open(Report &report);
  Error openIndex();
  void checkOptionsOfDcp(const Plan &plan, Report &report);
  Fix fixForScript(Plan plan, StringRef flags);
  Fix fixForJoined(Plan plan, StringRef flags, bool needed);
  void assessScript(const Release &target, Report &report) const;
  /// Whether any release has this operator of TorchScript.
  bool isTorchs(const std::string &name) const;

  const Registry &registry;
  Assessor assessor;
  /// The `.metadata` of a distributed checkpoint, which `dcp.load` must be able to load too.
  Graph index;
  Assessor indexAssessor{registry, index};
};

} // namespace ckpt
