#include "Verify/Witness/Keys.h"

#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace ckpt {
namespace {

/// A segment of a pattern, as in `before{formula:choices}after`.
struct Piece {
  explicit Piece(StringRef segment) {
    std::tie(before, formula) = segment.split('{');
    std::tie(formula, after) = formula.split('}');
    std::tie(formula, choices) = formula.split(':');
    formula = formula.trim();
    isOpen = formula.consume_back("*");
  }
  bool isArithmetic() const { return formula.find_first_of("+-*/%") != StringRef::npos; }

  StringRef before, formula, choices, after;
  bool isOpen = false;
};

/// The patterns that the statement matches, or else those that it fills.
ArrayRef<std::string> sideOf(const Transcript::Statement &statement, bool isResult) {
  bool hasArrow = !statement.patterns[KeysTo].empty();
  return statement.patterns[hasArrow && isResult != statement.reversed];
}

/// Spells keys by putting the captures into patterns, where the planner has solved for them.
class Speller {
public:
  Speller(const Transcript::Statement &statement, Captures given)
      : statement(statement), captures(std::move(given)) {
    captures.insert(statement.variables.begin(), statement.variables.end());
  }

  std::string spell(StringRef pattern) {
    std::string key;
    for (StringRef segment : llvm::split(pattern, '.')) {
      Piece piece(segment);
      std::string start = key + (key.empty() ? "" : ".") + piece.before.str();
      std::string text = piece.formula.empty()  ? ""
                         : piece.isArithmetic() ? std::to_string(calculate(piece.formula, start))
                                                : valueOf(piece.formula, start);
      if (!segment.starts_with("{") || !segment.ends_with("}") || !text.empty())
        key = start + text + piece.after.str();
    }
    return key;
  }

  const Transcript::Statement &statement;
  Captures captures;

private:
  std::string valueOf(StringRef name, const std::string &start) {
    starts.emplace(name, start);
    return captures[name.str()];
  }

  /// From left to right. A minus sign at the start counts from the end.
  int64_t calculate(StringRef formula, const std::string &start) {
    bool isFromEnd = formula.starts_with("-");
    int64_t result = 0;
    StringRef listed = start;
    for (char op = '+'; !formula.empty();) {
      StringRef word = formula.take_front(formula.find_first_of("+-*/%"));
      formula = formula.drop_front(word.size());
      int64_t number = 0;
      if (word = word.trim(); !word.empty() && !llvm::to_integer(word, number, 10) &&
                              llvm::to_integer(valueOf(word, start), number, 10))
        listed = starts[word.str()];
      result = op == '+'   ? result + number
               : op == '-' ? result - number
               : op == '*' ? result * number
               : op == '/' ? result / std::max<int64_t>(number, 1)
                           : result % std::max<int64_t>(number, 1);
      op = formula.empty() ? op : formula.front();
      formula = formula.substr(1);
    }
    return isFromEnd ? lengthAfter(listed) + result : result;
  }

  int64_t lengthAfter(StringRef start) const {
    int64_t length = 0;
    for (StringRef key : statement.keys)
      if (uint32_t number = 0; key.consume_front(start) && !key.consumeInteger(10, number))
        length = std::max(length, int64_t{number} + 1);
    return length;
  }

  /// The text before each capture, where it was first spelled.
  Captures starts;
};

/// Matches some or all of the keys that the pattern does, each with a dot after it. Nothing if
/// that takes more than a regular expression.
std::optional<std::string> expressionFor(StringRef pattern,
                                         const Transcript::Statement &statement) {
  std::string expression = "^";
  llvm::StringSet<> names;
  for (StringRef segment : llvm::split(pattern, '.')) {
    Piece piece(segment);
    auto known = statement.variables.find(piece.formula);
    if (piece.isArithmetic() || (!piece.formula.empty() && !names.insert(piece.formula).second) ||
        (known != statement.variables.end() &&
         (known->second.empty() || !piece.choices.empty() ||
          (!piece.isOpen && known->second.find('.') != std::string::npos))))
      return std::nullopt;
    SmallVector<std::string> choices;
    for (StringRef choice : llvm::split(piece.choices, '|'))
      choices.push_back(llvm::Regex::escape(choice.trim()));
    bool isIndex =
        piece.choices.trim() == "int" ||
        (!piece.formula.empty() && piece.formula == nameIn(child(*statement.syntax, KeyOver)));
    std::string text = known != statement.variables.end() ? llvm::Regex::escape(known->second)
                       : piece.formula.empty()            ? ""
                       : isIndex                          ? "(0|[1-9][0-9]{0,8})"
                       : piece.choices.empty()            ? "[^.]+"
                                                          : "(" + llvm::join(choices, "|") + ")";
    text = formatted("{0}{1}{2}\\.", llvm::Regex::escape(piece.before), text,
                     llvm::Regex::escape(piece.after));
    expression += piece.isOpen && known == statement.variables.end() ? "(" + text + ")*" : text;
  }
  return expression + "$";
}

} // namespace

std::string faultInKeys(const Transcript::Statement &statement, const Transcript::Change &change) {
  Speller speller(statement, change.captures);
  StringRef over = nameIn(child(*statement.syntax, KeyOver));
  bool partsGoIn = (nameIn(*statement.syntax) == "concat") != statement.reversed;
  for (bool isResult : {false, true}) {
    ArrayRef<std::string> patterns = sideOf(statement, isResult);
    ArrayRef<Transcript::Entry> entries = isResult ? change.outputs : change.inputs;
    bool isNumbered = !over.empty() && isResult != partsGoIn;
    size_t count = isResult && nameIn(*statement.syntax) == "drop" ? 0 : patterns.size();
    if (!isNumbered && entries.size() != count)
      return formatted("it has {0} keys on one side, not {1}", entries.size(), count);
    for (auto [index, entry] : llvm::enumerate(entries)) {
      if (isNumbered)
        speller.captures[over.str()] = std::to_string(index);
      if (std::string key = speller.spell(patterns[isNumbered ? 0 : index]); key != entry.key)
        return formatted("its text gives the key {0}, not {1}", quote(key), quote(entry.key));
    }
  }
  return "";
}

std::optional<std::string> findMissedKey(const Transcript::Statement &statement) {
  // Going down, what the other side says of a capture narrows this one.
  auto expression = statement.reversed && !statement.patterns[KeysTo].empty()
                        ? std::nullopt
                        : expressionFor(sideOf(statement, false)[0], statement);
  if (!expression)
    return std::nullopt;
  llvm::StringSet<> handled = statement.passedOver;
  for (const Transcript::Change &change : statement.changes)
    for (const Transcript::Entry &input : change.inputs)
      handled.insert(input.key);
  llvm::Regex pattern(*expression);
  for (const std::string &key : statement.keys)
    if (!handled.contains(key) && pattern.match(key + "."))
      return key;
  return std::nullopt;
}

} // namespace ckpt
