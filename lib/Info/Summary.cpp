#include "Info/Summary.h"

#include "Support/Progress.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

#include <map>

namespace ckpt {
namespace {

constexpr unsigned labelWidth = 14, lineWidth = 100;

/// As in "0.2.0 to 0.3.1, 1.6.0". The profiles are elements of one array.
std::string ranges(ArrayRef<const Profile *> releases) {
  SmallVector<std::string> parts;
  while (!releases.empty()) {
    size_t count = 1;
    while (count < releases.size() && releases[count] == releases[0] + count)
      ++count;
    parts.push_back(releases[0]->release().getAsString() +
                    (count > 1 ? " to " + releases[count - 1]->release().getAsString() : ""));
    releases = releases.drop_front(count);
  }
  return llvm::join(parts, ", ");
}

void printRows(raw_ostream &out, StringRef label, ArrayRef<std::string> rows) {
  for (const std::string &row : rows)
    out << "  " << llvm::left_justify(std::exchange(label, ""), labelWidth) << printable(row)
        << '\n';
}

/// Breaks prose at spaces. A command, between backquotes, gets a line of its own, to be copied.
std::vector<std::string> wrap(StringRef prose) {
  std::vector<std::string> rows;
  bool isCommand = true;
  for (StringRef part : llvm::split(prose, '`')) {
    isCommand = !isCommand;
    if (isCommand) {
      rows.push_back("  " + part.str());
      continue;
    }
    size_t first = rows.size();
    for (StringRef word : llvm::split(part.trim(), ' ')) {
      if (rows.size() > first && rows.back().size() + word.size() + labelWidth + 3 <= lineWidth)
        rows.back() += " " + word.str();
      else if (!word.empty())
        rows.push_back(word.str());
    }
  }
  return rows;
}

/// The reason without the name of the release, which its row gives.
StringRef briefReason(const Verdict &verdict) {
  StringRef reason = verdict.reason;
  return reason.consume_front(verdict.release->name()) ? reason.ltrim() : reason;
}

/// What a yes does not speak for, to stand on its line.
std::string reservations(const FileSummary &summary) {
  std::vector<std::string> items;
  if (!summary.target)
    for (const std::string &device : summary.file->contents.accelerators())
      items.push_back("the device " + device);
  llvm::append_range(items, summary.file->unchecked());
  return items.empty() ? "" : "; unchecked: " + listSome(items);
}

std::string targetRow(const FileSummary &summary, const std::string &yes) {
  const Release &target = *summary.target;
  if (summary.verdict.works())
    return formatted("{0}, in {1}{2}", yes, target.name(), reservations(summary));
  if (summary.verdict.fails())
    return "no, not in " + target.name();
  return formatted("unknown, in torch {0}: {1}",
                   target.unmeasured.value_or(target.version).getAsString(),
                   summary.verdict.reason);
}

std::vector<std::string> timelineRows(ArrayRef<Verdict> verdicts, const std::string &yes) {
  std::vector<std::string> rows;
  while (!verdicts.empty()) {
    ArrayRef<Verdict> run =
        verdicts.take_while([&](const Verdict &v) { return v.answer == verdicts[0].answer; });
    verdicts = verdicts.drop_front(run.size());
    std::vector<const Profile *> releases;
    for (const Verdict &verdict : run)
      releases.push_back(verdict.release);
    // The release next to those that work shows where the line lies.
    const Verdict &nearest = rows.empty() ? run.back() : run.front();
    rows.push_back(
        formatted("{0,-17} {1}", ranges(releases),
                  nearest.works() ? yes : (nearest.word() + ": " + briefReason(nearest)).str()));
  }
  return rows;
}

std::string withCommas(uint64_t number) { return formatted("{0:N}", number); }

std::vector<std::string> importRows(ArrayRef<Import> imports) {
  std::vector<std::string> rows;
  std::map<StringRef, SmallVector<std::string>> packages;
  for (const Import &import : imports) {
    if (import.hazard.empty())
      packages[StringRef(import.module).split('.').first].push_back(import.name);
    else
      rows.push_back("DANGER: " + import.module + "." + import.name + " " + import.hazard.str());
  }
  for (auto &[package, names] : packages)
    rows.push_back(package.str() + ": " + listSome(names));
  return rows;
}

void printContents(raw_ostream &out, const Contents &contents) {
  if (contents.tensors)
    printRows(
        out, "tensors",
        formatted("{0} in {1}{2}; {3}; on {4}", withCommas(contents.tensors),
                  sizeText(contents.bytes),
                  contents.parameters ? ", " + withCommas(contents.parameters) + " parameters" : "",
                  llvm::join(contents.dtypes, ", "), llvm::join(contents.devices, ", ")));
  printRows(out, "imports", importRows(contents.imports));
}

} // namespace

void printSummary(raw_ostream &out, const FileSummary &summary) {
  const Examination &file = *summary.file;
  out << printable(formatted("{0}: {1}{2}; {3}{4}", summary.path, file.contents.kind,
                             file.contents.detail.empty() ? "" : " (" + file.contents.detail + ")",
                             file.format,
                             file.graph.saves.size() > 1
                                 ? formatted(", the first of {0} saves", file.graph.saves.size())
                                 : ""))
      << '\n';
  // The code of a TorchScript archive is not compiled here.
  std::string yes = file.script ? "no known obstacle" : "yes";
  if (summary.target) {
    printRows(out, "loads as is", targetRow(summary, yes));
  } else {
    const Writers &writers = file.writers;
    std::vector<std::string> rows{
        (writers.releases.empty()
             ? "no one release, so it has been converted or made by other means"
             : "torch " + ranges(writers.releases)) +
        "; " + writers.python};
    llvm::append_range(rows, writers.evidence);
    if (!writers.python.empty())
      printRows(out, "written by", rows);
    printRows(out, "loads as is", timelineRows(summary.timeline, yes + reservations(summary)));
  }
  StringRef obstacle = summary.restrictedObstacle;
  obstacle.consume_front("weights_only=True ");
  printRows(out, "weights_only", obstacle.empty() ? "yes" : "no: " + obstacle.str());
  if (!summary.target)
    printContents(out, file.contents);
  if (file.script && !summary.target)
    printRows(out, "operators",
              wrap(llvm::join(llvm::make_first_range(file.script->operators), " ")));
  if (!file.part.empty())
    printRows(out, "one rank", file.part);
  if (file.isDcp() && !summary.target)
    printRows(out, "merge", file.mergeCommand());
  if (!summary.fix.command.empty() || !summary.fix.obstacle.empty())
    printRows(out, "fix",
              summary.fix.command.empty() ? "none: " + summary.fix.obstacle : summary.fix.command);
}

void printConsensus(raw_ostream &out, const Consensus &consensus) {
  out << "all files:\n";
  printRows(out, "load as is",
            consensus.releases.empty() ? "in no one release"
                                       : "in torch " + ranges(consensus.releases));
  if (!consensus.releases.empty())
    return;
  std::vector<std::string> rows{consensus.meetingPoint ? "these commands bring them all to " +
                                                             consensus.meetingPoint->name() + ":"
                                                       : "none: no release can take them all"};
  llvm::append_range(rows, consensus.commands);
  printRows(out, "fix", rows);
}

void printExplanation(raw_ostream &out, const Explanation &explanation) {
  printRows(out, "cause", wrap(explanation.cause));
  printRows(out, "cure", wrap(explanation.cure));
}

} // namespace ckpt
