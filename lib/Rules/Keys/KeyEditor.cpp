#include "Rules/Keys/KeyEditor.h"

#include "Rules/Keys/KeyPlanner.h"
#include "Rules/Keys/NearestKeys.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// Until a pass has read so many keys, waiting gains nothing, and each statement is applied at
/// once.
constexpr uint64_t keysBeforeWaiting = 20'000;
/// A hint reads every key, and nobody reads more hints than this.
constexpr unsigned mostHints = 16;

void report(PassReporter &reporter, const KeyStatement &statement, ArrayRef<KeyQueue::Edit> edits) {
  std::string summary = statement.summary();
  for (const auto &[draft, changes] : edits)
    for (const KeyChange &change : changes)
      reporter.change(summary, draft->space.owner,
                      change.outputs.empty() ? draft->space.entries[change.inputs[0]].key
                                             : change.outputs[0].key);
}

} // namespace

KeyEditor::KeyEditor(Evaluator &evaluator, PassReporter &reporter)
    : evaluator(evaluator), reporter(reporter), queue(evaluator, reporter) {}

KeyEditor::~KeyEditor() = default;

Expected<KeyStatement *> KeyEditor::parse(const Syntax &syntax, bool reversed) {
  auto options = [&](StringRef name) { return evaluator.patternNamed(name); };
  // An option that is a pattern can make another statement of one text each time.
  std::string spelling;
  if (!reporter.workspace.patterns.empty())
    for (KeyPart side : {KeysFrom, KeysTo})
      for (const Syntax *text : each(child(syntax, side).children()))
        spelling += TRY(KeyPattern::parse(nameIn(*text), options)).text + "\n";
  std::unique_ptr<KeyStatement> &known = statements[{&syntax, spelling}];
  if (!known)
    known = std::make_unique<KeyStatement>(TRY(KeyStatement::of(syntax, reversed, options)));
  return known.get();
}

Expected<bool> KeyEditor::run(const Syntax &syntax, Value *subject, bool reversed) {
  KeyStatement &statement = *TRY(parse(syntax, reversed));
  bool renamesAll = statement.verb == "rename" && !subject && statement.from[0].takesAnyName() &&
                    evaluator.boundIn(statement.from[0]).empty();
  bool waits = queue.keysRead() + keysTried >= keysBeforeWaiting && !renamesAll;
  if (!waits && !queue.isEmpty())
    TRY(finish());
  TRY(queue.open());
  if (statement.verb == "cast" && !casts)
    casts.emplace(TRY(Casts::prepare(reporter)));
  // Renaming every key means the model's, and not those of a callback's state beside it.
  bool forWeights = renamesAll && llvm::any_of(queue.drafts(), [](const KeyDraft &draft) {
                      return draft.space.hasWeights();
                    });

  KeyPlanner planner(evaluator, reporter, statement, casts ? &*casts : nullptr, ++runs);
  std::vector<KeyQueue::Edit> edits;
  for (const auto &[draft, paths] : queue.scopesOf(subject)) {
    if (forWeights && !draft->space.hasWeights())
      continue;
    std::vector<KeyChange> changes;
    for (StringRef path : paths)
      TRY(planner.plan(*draft, path, waits, changes));
    if (subject)
      TRY(planner.checkEditedOnce(draft->space, changes, subject));
    if (!changes.empty())
      edits.push_back({draft, std::move(changes)});
  }
  keysTried += planner.keysTried;
  if (edits.empty())
    return planner.matched;
  if (waits) {
    report(reporter, statement, edits);
    if (!queue.add(edits, statement.verb, /*show=*/subject != nullptr))
      TRY(finish());
    return true;
  }
  Error outcome = queue.apply(edits);
  if (outcome) {
    casts.reset();
    return llvm::joinErrors(std::move(outcome), finish());
  }
  report(reporter, statement, edits);
  TRY(finish());
  return true;
}

Error KeyEditor::finish() {
  llvm::scope_exit forget([&] { casts.reset(); });
  if (queue.isOpen())
    TRY(queue.close());
  return casts ? casts->finish() : Error::success();
}

Expected<std::string> KeyEditor::explainNoMatch(const Syntax &syntax, bool reversed) {
  const KeyPattern &pattern = TRY(parse(syntax, reversed))->from[0];
  std::string message = "no key matches " + quote(pattern.text) +
                        (isGiven(child(syntax, KeyCondition)) ? " and meets the condition" : "");
  if (++hints > mostHints)
    return message;
  TRY(queue.open());
  std::vector<StringRef> keys;
  for (const KeyDraft &draft : queue.drafts())
    for (size_t position : draft.all())
      keys.emplace_back(draft.space.entries[position].key);
  if (keys.empty())
    return message + "; the file has no state dict or module";
  return message + "; the nearest are " +
         llvm::join(llvm::map_range(nearestKeys(pattern, keys), quote), ", ");
}

} // namespace ckpt
