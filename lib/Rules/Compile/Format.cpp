#include "Rules/Compile/Format.h"

#include "Rules/Compile/Parse.h"
#include "Support/Errors.h"
#include "Support/Limits.h"

namespace ckpt {
namespace {

using Role = RuleToken::Role;

constexpr ptrdiff_t step = 2;

bool closes(StringRef text) { return llvm::is_contained({")", "]", "}"}, text); }

bool isSpaced(const RuleToken &token) {
  return token.role == Role::OpensBlock || token.role == Role::ClosesBlock ||
         llvm::is_contained({"=", "->", "==", "!=", "<", "<=", ">", ">=", "??", "+", "|"},
                            token.text);
}

class Formatter {
public:
  Formatter(StringRef source, ArrayRef<RuleToken> tokens)
      : rest(source), tokens(tokens), newline(source.contains("\r\n") ? "\r\n" : "\n") {}

  std::string run() {
    for (const RuleToken &token : tokens) {
      bool wasSpaced = copyComments(&token);
      if (breaks > 0 || text.empty())
        startLine(token.role == Role::ClosesBlock ? 1 : breaks,
                  token.role == Role::ClosesBlock ? blocks.back().now : indentFor(&token));
      else if (needsSpace(token, wasSpaced))
        text += ' ';
      enter(token);
    }
    copyComments(nullptr);
    return text.empty() ? text : text + newline;
  }

private:
  /// The indentation of a line, as it is written and as it was.
  struct Indent {
    ptrdiff_t now = 0, before = 0;
  };

  /// For the line that `next` starts, or a comment before it. A line that continues a statement
  /// moves with that statement, so what the author has aligned stays aligned.
  ptrdiff_t indentFor(const RuleToken *next) const {
    if (!next || next->role == Role::StartsStatement || next->role == Role::ClosesBlock)
      return blocks.empty() ? 0 : blocks.back().now + step;
    bool mayStandOut = next->role == Role::OpensBlock || closes(next->text);
    return statement.now + std::max(oldIndent - statement.before, mayStandOut ? 0 : step);
  }

  bool needsSpace(const RuleToken &token, bool wasSpaced) const {
    const RuleToken &before = (&token)[-1];
    if (llvm::is_contained({",", ")", "]"}, token.text) || before.text == "(" || before.text == "[")
      return false;
    if (before.role == Role::OpensBlock && token.role == Role::ClosesBlock)
      return false;
    return wasSpaced || before.text == "," || isSpaced(before) || isSpaced(token);
  }

  void startLine(size_t count, ptrdiff_t indent) {
    // One blank line is enough, and none follows a line that opens a block.
    for (size_t i = 0; !text.empty() && i < std::min<size_t>(count, hasJustOpened ? 1 : 2); ++i)
      text += newline;
    text.append(indent, ' ');
    line = {indent, oldIndent};
    hasJustOpened = false;
  }

  /// Goes on to the token `next`, or to the end. Returns whether anything stood before it.
  bool copyComments(const RuleToken *next) {
    size_t size = rest.size();
    while (true) {
      StringRef space = rest.take_front(rest.find_first_not_of(" \t\r\n"));
      breaks = space.count('\n');
      oldIndent = std::ssize(space.substr(space.rfind('\n') + 1));
      if (!(rest = rest.drop_front(space.size())).starts_with("//"))
        return rest.size() < size;
      if (breaks > 0 || text.empty())
        startLine(breaks, indentFor(next));
      else
        text += ' ';
      StringRef comment = rest.take_front(rest.find_first_of("\r\n"));
      text += comment.rtrim(" \t");
      rest = rest.drop_front(comment.size());
      // A lone carriage return ends a comment too.
      if (rest.starts_with("\r") && !rest.starts_with("\r\n"))
        text += '\r';
    }
  }

  void enter(const RuleToken &token) {
    text += token.text;
    rest = rest.drop_front(token.text.size());
    hasJustOpened = token.role == Role::OpensBlock;
    if (token.role == Role::StartsStatement && (breaks > 0 || token.text != "else"))
      statement = line;
    else if (token.role == Role::OpensBlock)
      blocks.push_back(statement);
    else if (token.role == Role::ClosesBlock)
      statement = blocks.pop_back_val();
  }

  StringRef rest;
  ArrayRef<RuleToken> tokens;
  std::string newline, text;
  Indent line, statement;
  /// For each open block, the statement that it belongs to.
  SmallVector<Indent> blocks;
  /// The line breaks and the spaces just before what comes next.
  size_t breaks = 0;
  ptrdiff_t oldIndent = 0;
  bool hasJustOpened = false;
};

} // namespace

Expected<std::string> formatRules(StringRef name, StringRef source, RuleDiagnostics &diagnostics) {
  if (source.size() > limits::ruleBytes)
    return fail("the rules are longer than the limit of {0} bytes", limits::ruleBytes);
  fb::FileT file;
  file.source = TRY(checkEncoding(source));
  diagnostics.setFile(name, file.source);
  std::vector<RuleToken> tokens;
  parseRules(file, diagnostics, &tokens);
  if (diagnostics.errors)
    return fail("it has mistakes, and is left as it is");
  return source.drop_back(file.source.size()).str() + Formatter(file.source, tokens).run();
}

} // namespace ckpt
