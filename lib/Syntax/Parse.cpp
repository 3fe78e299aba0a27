#include "Syntax/Parse.h"

#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SaveAndRestore.h"

#include "ScriptLexer.h"
#include "ScriptParser.h"

namespace ckpt::syntax {
namespace {

using P = grammar::ScriptParser;
using E = Expr::Kind;
using S = Statement::Kind;
using antlr4::ParserRuleContext;
using antlr4::Token;

/// Ends a parse. ANTLR's own code lies between the throw and the catch.
struct Mistake {
  size_t line;
  std::string message;
};

Mistake tooDeep(size_t line) {
  return {line, formatted("it is nested more than {0} deep", limits::scriptNesting)};
}

class Watch : public antlr4::BaseErrorListener, public antlr4::tree::ParseTreeListener {
public:
  void syntaxError(antlr4::Recognizer *, Token *token, size_t line, size_t, const std::string &,
                   std::exception_ptr) override {
    throw Mistake{line, token->getType() == Token::EOF ? "the line ends too soon"
                                                       : "unexpected " + quote(token->getText())};
  }
  void enterEveryRule(ParserRuleContext *context) override {
    if (context->depth() > static_cast<int>(3 * limits::scriptNesting))
      throw tooDeep(context->start->getLine());
  }
  void exitEveryRule(ParserRuleContext *) override {}
  void visitTerminal(antlr4::tree::TerminalNode *) override {}
  void visitErrorNode(antlr4::tree::ErrorNode *) override {}
};

template <typename T>
T *as(ParserRuleContext *context) {
  return dynamic_cast<T *>(context);
}

/// Makes the tree of one line.
class Builder {
public:
  explicit Builder(size_t line) : line(line) {}

  Statement statement(P::StatementContext *context) {
    if (auto *c = as<P::AssignContext>(context)) {
      ExprRef first = sequence(c->expressions(0));
      return c->expressions(1) ? assignment(first, sequence(c->expressions(1))) : evaluation(first);
    }
    if (auto *c = as<P::DeclareContext>(context))
      return {S::Assign, name(c->name()->getText()), expr(c->expression(1)),
              expr(c->expression(0))};
    if (auto *c = as<P::TestContext>(context))
      return {c->word->getText() == "while" ? S::While : S::If, nullptr, expr(c->expression())};
    if (auto *c = as<P::ReturnContext>(context))
      return {S::Return, nullptr, sequence(c->expressions())};
    if (auto *c = as<P::AssertContext>(context))
      return {S::Assert, nullptr, expr(c->expression())};
    if (auto *c = as<P::ForContext>(context))
      return {S::For, name(c->NAME()->getText()), expr(c->expression())};
    if (auto *c = as<P::WithContext>(context))
      return {S::With, c->NAME() ? name(c->NAME()->getText()) : nullptr, expr(c->expression())};
    if (auto *c = as<P::DefContext>(context))
      return {.kind = S::Def,
              .annotation = expr(c->expression()),
              .name = c->name()->getText(),
              .parameters = parameters(c->parameters())};
    if (auto *c = as<P::ClassContext>(context))
      return {.kind = S::Class,
              .value = make(E::Tuple, "", elements(c->expressions())),
              .name = c->NAME()->getText()};
    if (auto *c = as<P::TranslateContext>(context))
      return {.kind = S::Rule,
              .value = expr(c->result),
              .annotation = expr(c->guard),
              .name = c->NAME()->getText() + "::" + c->name()->getText(),
              .parameters = parameters(c->parameters())};
    auto *c = as<P::SimplifyContext>(context);
    return {S::Rule, expr(c->expression(0)), expr(c->expression(1))};
  }

private:
  std::vector<Parameter> parameters(P::ParametersContext *context) {
    std::vector<Parameter> all;
    for (P::ParameterContext *c : context->parameter())
      all.push_back(
          {c->NAME()->getText(), expr(c->annotation), expr(c->fallback), c->star != nullptr});
    return all;
  }

  Exprs each(const std::vector<P::ExpressionContext *> &contexts) {
    Exprs all;
    for (P::ExpressionContext *context : contexts)
      all.push_back(expr(context));
    return all;
  }

  Exprs elements(P::ExpressionsContext *context) {
    return context ? each(context->expression()) : Exprs();
  }

  ExprRef sequence(P::ExpressionsContext *context) {
    Exprs all = elements(context);
    return all.size() == 1 && !context->trailing ? all[0] : make(E::Tuple, "", all);
  }

  ExprRef number(const std::string &spelled) {
    StringRef digits = spelled;
    if (int64_t whole = 0; !digits.getAsInteger(10, whole))
      return integer(whole);
    if (digits.find_first_of(".eEj") == StringRef::npos)
      throw Mistake{line, "the integer " + quote(digits) + " is too large"};
    double value = std::strtod(spelled.c_str(), nullptr);
    if (!digits.ends_with("j"))
      return real(value);
    return make({.kind = E::Imaginary, .type = Type::make(Type::Kind::Complex), .real = value});
  }

  ExprRef index(P::IndexContext *context) {
    if (!context->colon)
      return expr(context->lower);
    Exprs parts;
    for (P::ExpressionContext *part : {context->lower, context->upper, context->step})
      parts.push_back(part ? expr(part) : none());
    return make(E::Slice, "", parts);
  }

  ExprRef expr(P::ExpressionContext *context) {
    if (!context)
      return nullptr;
    llvm::SaveAndRestore inner(depth, depth + 1);
    if (depth > limits::scriptNesting)
      throw tooDeep(line);
    if (as<P::VariableContext>(context))
      return name(context->getText());
    if (auto *c = as<P::AttributeContext>(context))
      return attribute(expr(c->expression()), c->name()->getText());
    if (as<P::NumberContext>(context))
      return number(context->getText());
    if (auto *c = as<P::CallContext>(context)) {
      Exprs arguments;
      for (P::ArgumentContext *each : c->argument()) {
        ExprRef value = expr(each->expression());
        arguments.push_back(each->name() ? keyword(each->name()->getText(), value)
                            : each->star ? make(E::Starred, "", {value})
                                         : value);
      }
      return call(expr(c->expression()), arguments);
    }
    if (as<P::WordContext>(context))
      return context->getText() == "None" ? none() : boolean(context->getText() == "True");
    if (as<P::TextContext>(context)) {
      auto value = unescape(StringRef(context->getText()).drop_front().drop_back());
      if (!value)
        throw Mistake{line, llvm::toString(value.takeError())};
      return text(*value);
    }
    if (auto *c = as<P::GroupContext>(context))
      return sequence(c->expressions());
    if (auto *c = as<P::ListContext>(context))
      return make(E::List, "", elements(c->expressions()));
    if (auto *c = as<P::DictContext>(context))
      return make(E::Dict, "", each(c->expression()));
    if (auto *c = as<P::SubscriptContext>(context)) {
      Exprs indices;
      for (P::IndexContext *each : c->index())
        indices.push_back(index(each));
      return make(
          E::Subscript, "",
          {expr(c->expression()), indices.size() == 1 ? indices[0] : make(E::Tuple, "", indices)});
    }
    if (auto *c = as<P::UnaryContext>(context))
      return c->op->getText() == "-" && as<P::NumberContext>(c->expression())
                 ? number(c->getText())
                 : make(E::Unary, c->op->getText(), {expr(c->expression())});
    if (auto *c = as<P::BinaryContext>(context)) {
      std::string sign = c->op->getText();
      return make(E::Binary,
                  !c->negation   ? sign
                  : sign == "is" ? "is not"
                                 : "not in",
                  each(c->expression()));
    }
    Exprs parts = each(as<P::ConditionalContext>(context)->expression());
    return make(E::Conditional, "", {parts[1], parts[0], parts[2]});
  }

  size_t line;
  unsigned depth = 0;
};

class Reader {
public:
  explicit Reader(StringRef source) : characters(source), lexer(&characters), parser(nullptr) {
    parser.removeErrorListeners();
    parser.addErrorListener(&watch);
    parser.addParseListener(&watch);
    parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
        antlr4::atn::PredictionMode::SLL);
  }

  Block run() {
    Block file;
    levels = {{&file, 0}};
    for (Tokens tokens; !(tokens = nextLine()).empty();) {
      size_t line = tokens[0]->getLine(), column = tokens[0]->getCharPositionInLine();
      antlr4::ListTokenSource source(std::move(tokens));
      antlr4::CommonTokenStream stream(&source);
      parser.setTokenStream(&stream);
      P::StatementContext *context = parser.line()->statement();
      Block *block = blockAt(line, column);
      if (as<P::ElseContext>(context)) {
        if (block->empty() || !block->back().is(S::If) || !block->back().otherwise.empty())
          throw Mistake{line, "unexpected \"else\""};
        opened = &block->back().otherwise;
      } else if (!as<P::NothingContext>(context)) {
        Statement &made = block->emplace_back(Builder(line).statement(context));
        made.line = line;
        if (made.kind >= S::If && made.kind <= S::Class)
          opened = &made.body;
      }
    }
    return file;
  }

private:
  using Tokens = std::vector<std::unique_ptr<Token>>;

  /// A line goes on until its brackets close. There are no tokens at the end of the file.
  Tokens nextLine() {
    Tokens tokens;
    for (int64_t depth = 0;;) {
      std::unique_ptr<Token> token = lexer.nextToken();
      bool isBreak = token->getType() == P::NEWLINE;
      if (token->getType() == Token::EOF || (isBreak && depth <= 0 && !tokens.empty()))
        return tokens;
      if (isBreak)
        continue;
      if (token->getStartIndex() == token->getStopIndex()) {
        char sign = token->getText()[0];
        depth += StringRef("([{").contains(sign) - StringRef(")]}").contains(sign);
      }
      if (depth > limits::scriptNesting)
        throw tooDeep(token->getLine());
      if (tokens.size() == limits::lineTokens)
        throw Mistake{token->getLine(), formatted("it has over {0} tokens", limits::lineTokens)};
      tokens.push_back(std::move(token));
    }
  }

  Block *blockAt(size_t line, size_t column) {
    if (Block *inner = std::exchange(opened, nullptr); inner && column > levels.back().second)
      levels.emplace_back(inner, column);
    while (column < levels.back().second)
      levels.pop_back();
    if (column != levels.back().second)
      throw Mistake{line, "unexpected indentation"};
    if (levels.size() > limits::scriptNesting)
      throw tooDeep(line);
    return levels.back().first;
  }

  antlr4::ANTLRInputStream characters;
  grammar::ScriptLexer lexer;
  P parser;
  Watch watch;
  /// The open blocks, each with its column.
  std::vector<std::pair<Block *, size_t>> levels;
  /// The block of the line before, if that ended in a colon.
  Block *opened = nullptr;
};

} // namespace

Expected<Block> parse(StringRef source) {
  if (size_t at = 0; !llvm::json::isUTF8(source, &at))
    return fail("line {0}: it is not UTF-8", source.take_front(at).count('\n') + 1);
  try {
    return Reader(source).run();
  } catch (const Mistake &mistake) {
    return fail("line {0}: {1}", mistake.line, mistake.message);
  }
}

Expected<ExprRef> parseExpression(StringRef source) {
  Block block = TRY(parse(source));
  if (block.size() != 1 || !block[0].is(S::Evaluate))
    return fail("{0} is not an expression", quote(source));
  return block[0].value;
}

} // namespace ckpt::syntax
