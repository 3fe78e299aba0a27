#include "Rules/Compile/Parse.h"

#include "Rules/Language/Program.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include "RulesLexer.h"
#include "RulesParser.h"

namespace ckpt {
namespace {

using P = grammar::RulesParser;
using Tree = std::unique_ptr<fb::NodeT>;
using antlr4::ParserRuleContext;
using antlr4::Token;
using K = SyntaxKind;

constexpr size_t mostMistakes = 1000;

/// Ends a parse, with an error at a token if there is one.
struct GiveUp {
  Token *at = nullptr;
  std::string message;
};

GiveUp tooDeep(Token *at) { return {at, formatted("nested more than {0} deep", limits::nesting)}; }

/// Bounds the tokens as they are read. To choose a rule, the parser looks ahead through whole
/// brackets, before any listener sees them.
class BoundedLexer : public grammar::RulesLexer {
public:
  using RulesLexer::RulesLexer;

  std::unique_ptr<Token> nextToken() override {
    last = RulesLexer::nextToken();
    std::string text = last->getText();
    if (text == "(" || text == "[" || text == "{")
      ++depth;
    else if (depth > 0 && (text == ")" || text == "]" || text == "}"))
      --depth;
    if (depth > limits::nesting)
      throw tooDeep(last.get());
    if (++count > limits::ruleTokens)
      throw GiveUp{last.get(),
                   formatted("the file has more tokens than the limit of {0}", limits::ruleTokens)};
    return std::move(last);
  }

private:
  /// Outlives the exception that points at it.
  std::unique_ptr<Token> last;
  uint64_t depth = 0, count = 0;
};

/// Reports syntax errors, and ends a parse that nests too deeply for the stack.
class Listener : public antlr4::BaseErrorListener, public antlr4::tree::ParseTreeListener {
public:
  explicit Listener(RuleDiagnostics &diagnostics) : diagnostics(diagnostics) {}

  void syntaxError(antlr4::Recognizer *recognizer, Token *token, size_t line, size_t column,
                   const std::string &message, std::exception_ptr) override {
    if (++mistakes > mostMistakes)
      throw GiveUp{};
    // One mistake often trips the parser again on the same line.
    if (std::exchange(lastLine, line) == line)
      return;
    if (!token) {
      bool inString = StringRef(message).contains("at: '\"");
      diagnostics.error(line, column,
                        inString ? "this string is never closed" : "unexpected character");
      return;
    }
    std::string text = token->getType() == Token::EOF ? "end of file" : quote(token->getText());
    auto expected = static_cast<antlr4::Parser *>(recognizer)->getExpectedTokens();
    bool few = expected.size() <= 3 && !StringRef(message).starts_with("no viable");
    diagnostics.error(
        line, column,
        "unexpected " + text +
            (few ? "; expected " + expected.toString(recognizer->getVocabulary()) : ""));
  }

  void enterEveryRule(ParserRuleContext *context) override {
    if (context->depth() > static_cast<int>(2 * limits::nesting))
      throw tooDeep(context->start);
  }
  void exitEveryRule(ParserRuleContext *) override {}
  void visitTerminal(antlr4::tree::TerminalNode *) override {}
  void visitErrorNode(antlr4::tree::ErrorNode *) override {}

private:
  RuleDiagnostics &diagnostics;
  size_t lastLine = 0, mistakes = 0;
};

template <typename... Children>
Tree make(K kind, Token *at, std::string text = "", Children... children) {
  auto node = std::make_unique<fb::NodeT>();
  node->kind = kind;
  node->text = std::move(text);
  node->line = at->getLine();
  node->column = at->getCharPositionInLine();
  (node->children.push_back(std::move(children)), ...);
  return node;
}

Tree absent() { return std::make_unique<fb::NodeT>(); }

Tree flagged(bool flag, Tree node) {
  node->flag = flag;
  return node;
}

Tree detailed(std::string detail, Tree node) {
  node->detail = std::move(detail);
  return node;
}

template <typename T>
T *as(ParserRuleContext *context) {
  return dynamic_cast<T *>(context);
}

class Builder {
public:
  Builder(antlr4::CommonTokenStream &tokens, RuleDiagnostics &diagnostics)
      : tokens(tokens), diagnostics(diagnostics) {}

  void file(P::FileContext *context, fb::FileT &file) {
    if (auto *version = context->NUMBER();
        version && version->getText() != std::to_string(ruleLanguageVersion))
      error(version->getSymbol(),
            formatted("this is version {0} of the rule language; this ckpt-opt reads version {1}",
                      version->getText(), ruleLanguageVersion));
    for (P::DeclarationContext *item : context->declaration()) {
      if (auto *declared = as<P::PassContext>(item))
        file.passes.push_back(pass(declared));
      else
        file.declarations.push_back(declaration(item));
    }
  }

private:
  void error(Token *at, const Twine &message) {
    diagnostics.error(at->getLine(), at->getCharPositionInLine(), message);
  }

  Tree text(Token *token) {
    if (!token)
      return absent();
    std::string written = token->getText();
    if (token->getType() == P::BLOCK)
      return make(K::Text, token, StringRef(written).drop_front(3).drop_back(3).str());
    Expected<std::string> characters = unescape(StringRef(written).drop_front().drop_back());
    if (characters && llvm::json::isUTF8(*characters))
      return make(K::Text, token, *characters);
    error(token, characters ? "this string is not UTF-8" : llvm::toString(characters.takeError()));
    return make(K::Text, token);
  }
  Tree text(antlr4::tree::TerminalNode *node) { return text(node ? node->getSymbol() : nullptr); }

  Tree named(K kind, ParserRuleContext *name) { return make(kind, name->start, name->getText()); }

  Tree declaration(P::DeclarationContext *context) {
    if (auto *c = as<P::IncludeContext>(context))
      return make(K::Include, c->STRING()->getSymbol(), text(c->STRING())->text);
    if (auto *c = as<P::ClassesContext>(context))
      return make(K::Classes, c->name()->start, c->name()->getText(),
                  classSet(c->classSet()->classPattern()));
    if (auto *c = as<P::GuessContext>(context))
      return make(K::Guess, c->start, c->name()->getText(),
                  named(K::ClassPattern, c->classPattern()), expression(c->expression()));
    if (auto *c = as<P::ExplanationContext>(context))
      return explanation(c);
    auto *c = as<P::DefinitionContext>(context);
    Tree node = named(K::Definition, c->name(0));
    for (size_t i = 1; i < c->name().size(); ++i)
      node->children.push_back(named(K::Name, c->name(i)));
    node->children.push_back(expression(c->expression()));
    return node;
  }

  Tree explanation(P::ExplanationContext *c) {
    auto joined = [&](P::ProseContext *prose) {
      return llvm::join(
          llvm::map_range(prose->STRING(), [&](auto *line) { return text(line)->text; }), " ");
    };
    Tree node = detailed(joined(c->prose(1)), make(K::Explanation, c->start, joined(c->prose(0))));
    for (antlr4::tree::TerminalNode *message : c->STRING())
      node->children.push_back(text(message));
    return node;
  }

  std::unique_ptr<fb::PassT> pass(P::PassContext *context) {
    auto pass = std::make_unique<fb::PassT>();
    pass->name = context->passName()->getText();
    pass->line = context->passName()->start->getLine();
    pass->column = context->passName()->start->getCharPositionInLine();
    for (Token *comment : tokens.getHiddenTokensToLeft(context->start->getTokenIndex())) {
      std::string written = comment->getText();
      StringRef line = StringRef(written).drop_front(3).rtrim();
      line.consume_front(" ");
      pass->doc += (line + "\n").str();
    }
    if (context->product) {
      pass->product = context->product->getText();
      pass->since = context->NUMBER()->getText();
    }
    if (context->trigger)
      pass->trigger = context->trigger->getText();
    for (P::OptionContext *option : context->option())
      pass->options.push_back(
          flagged(option->many != nullptr,
                  detailed(option->word()->getText(),
                           make(K::Option, option->start, option->name()->getText(),
                                expression(option->expression()), text(option->STRING())))));
    pass->body = body(context->body());
    for (P::ExampleContext *example : context->example())
      pass->examples.push_back(flagged(
          example->refusal != nullptr,
          make(K::Example, example->start, text(example->settings)->text, text(example->given),
               text(example->refusal ? example->refusal : example->expected))));
    return pass;
  }

  Tree classSet(const std::vector<P::ClassPatternContext *> &patterns) {
    Tree set = make(K::ClassSet, patterns[0]->start);
    std::string package;
    for (P::ClassPatternContext *pattern : patterns) {
      std::string written = pattern->getText();
      size_t dot = written.rfind('.');
      set->children.push_back(
          detailed(dot == std::string::npos ? package : "", named(K::ClassPattern, pattern)));
      if (dot != std::string::npos)
        package = written.substr(0, dot + 1);
    }
    return set;
  }

  Tree statements(Token *at, const std::vector<P::StatementContext *> &all) {
    Tree block = make(K::Block, at);
    for (P::StatementContext *item : all)
      block->children.push_back(statement(item));
    return block;
  }

  Tree body(P::BodyContext *context) {
    Tree block = statements(context->start, context->statement());
    for (P::MatchClauseContext *c : context->matchClause()) {
      Tree classes = c->classSet()
                         ? flagged(c->like != nullptr, classSet(c->classSet()->classPattern()))
                         : absent();
      block->children.push_back(
          flagged(c->optional != nullptr,
                  detailed(c->subject->getText(),
                           make(K::Match, c->start, c->variable->getText(), std::move(classes),
                                text(c->STRING()), expression(c->expression()),
                                statements(c->start, c->statement())))));
    }
    return block;
  }

  Tree conditional(P::ConditionalContext *c) {
    Tree otherwise = c->block(1) ? body(c->block(1)->body()) : make(K::Block, c->start);
    if (c->conditional())
      otherwise->children.push_back(conditional(c->conditional()));
    return make(K::If, c->start, "", expression(c->expression()), body(c->block(0)->body()),
                std::move(otherwise));
  }

  Tree statement(P::StatementContext *context) {
    Token *at = context->start;
    auto operand = [&](size_t index) {
      return expression(context->getRuleContext<P::ExpressionContext>(index));
    };
    if (auto *c = as<P::LetContext>(context))
      return make(K::Let, c->name()->start, c->name()->getText(), operand(0));
    if (auto *c = as<P::IfContext>(context))
      return conditional(c->conditional());
    if (auto *c = as<P::ForContext>(context))
      return make(K::For, at, c->name()->getText(), operand(0), body(c->block()->body()));
    if (auto *c = as<P::OnlyContext>(context))
      return make(K::Only, at, at->getText(), body(c->block()->body()));
    if (auto *c = as<P::RenameGlobalContext>(context))
      return flagged(c->optional != nullptr, make(K::RenameGlobal, at, c->what->getText(),
                                                  named(K::ClassPattern, c->classPattern(0)),
                                                  named(K::ClassPattern, c->classPattern(1))));
    if (auto *c = as<P::KeysContext>(context))
      return flagged(c->optional != nullptr, keyEdit(c->keyEdit(), c->expression()));
    if (as<P::SayContext>(context) || as<P::DropContext>(context))
      return make(as<P::SayContext>(context) ? K::Say : K::Drop, at, at->getText(), operand(0));
    K kind = as<P::RequireContext>(context)    ? K::Require
             : as<P::SetClassContext>(context) ? K::SetClass
             : as<P::ReplaceContext>(context)  ? K::Replace
             : as<P::AssignContext>(context)   ? K::Assign
                                               : K::Move;
    return make(kind, at, at->getText(), operand(0), operand(1));
  }

  Tree keyEdit(P::KeyEditContext *c, P::ExpressionContext *condition) {
    auto texts = [&](const std::vector<Token *> &all) {
      Tree list = make(K::List, c->start);
      for (Token *token : all)
        list->children.push_back(text(token));
      return list;
    };
    Tree sizes = make(K::Block, c->start);
    for (size_t i = 0; c->sizes() && i < c->sizes()->name().size(); ++i) {
      sizes->children.push_back(named(K::Let, c->sizes()->name(i)));
      sizes->children.back()->children.push_back(expression(c->sizes()->expression(i)));
    }
    return make(K::Keys, c->start, c->verb->getText(), texts(c->from), texts(c->to), text(c->axes),
                expression(c->expression()), std::move(sizes), expression(condition),
                c->over() ? named(K::Name, c->over()->name()) : absent());
  }

  Tree literal(Token *token) {
    std::string written = token->getText();
    if (token->getType() == P::STRING)
      return text(token);
    if (token->getType() != P::NUMBER)
      return flagged(written == "true", make(written == "none" ? K::Nothing : K::Boolean, token));
    Tree number = make(llvm::all_of(written, llvm::isDigit) ? K::Integer : K::Real, token);
    if (number->kind == K::Integer ? !llvm::to_integer(written, number->integer, 10)
                                   : !llvm::to_float(written, number->real))
      error(token, written + " is not a number that a rule can hold");
    return number;
  }

  Tree withElements(Tree node, const std::vector<P::ExpressionContext *> &elements) {
    for (P::ExpressionContext *element : elements)
      node->children.push_back(expression(element));
    return node;
  }
  Tree withElements(Tree node, P::ListContext *list) {
    return list ? withElements(std::move(node), list->expression()) : std::move(node);
  }

  static Tree negatedIf(Token *negation, Tree node) {
    return negation ? make(K::Unary, negation, "not", std::move(node)) : std::move(node);
  }

  Tree expression(P::ExpressionContext *context) {
    if (!context)
      return absent();
    if (++depth > limits::nesting)
      throw tooDeep(context->start);
    Tree node = buildExpression(context);
    --depth;
    return node;
  }

  Tree buildExpression(P::ExpressionContext *context) {
    Token *at = context->start;
    if (as<P::LiteralContext>(context))
      return literal(at);
    if (as<P::VariableContext>(context))
      return named(K::Name, context);
    if (auto *c = as<P::CallContext>(context))
      return withElements(make(K::Call, at, at->getText()), c->list());
    if (auto *c = as<P::ParenthesesContext>(context)) {
      bool groups = c->list() && c->list()->expression().size() == 1 && !c->list()->trailing;
      return groups ? expression(c->list()->expression(0))
                    : withElements(make(K::Tuple, at), c->list());
    }
    if (auto *c = as<P::BracketsContext>(context))
      return withElements(make(K::List, at), c->list());
    if (auto *c = as<P::MappingContext>(context)) {
      Tree node = make(K::Mapping, at, "", expression(c->expression()));
      if (c->loop().size() > limits::nesting)
        throw tooDeep(at);
      for (P::LoopContext *loop : c->loop())
        node->children.push_back(make(K::Loop, loop->name()->start, loop->name()->getText(),
                                      expression(loop->expression(0)),
                                      expression(loop->expression(1))));
      return node;
    }
    if (auto *c = as<P::AttributeContext>(context))
      return make(K::Attribute, c->word()->start, c->word()->getText(),
                  expression(c->expression()));
    if (auto *c = as<P::SliceContext>(context))
      return make(K::Slice, at, "", expression(c->expression(0)), expression(c->low),
                  expression(c->high));
    if (auto *c = as<P::UnaryContext>(context))
      return make(K::Unary, at, c->op->getText(), expression(c->expression()));
    if (auto *c = as<P::BinaryContext>(context))
      return negatedIf(c->negated,
                       withElements(make(K::Binary, c->op, c->op->getText()), c->expression()));
    if (auto *c = as<P::TestContext>(context))
      return negatedIf(c->negated,
                       make(K::Test, c->op, "", expression(c->expression()),
                            flagged(c->op->getText() == "like", classSet({c->classPattern()}))));
    K kind = as<P::BracesContext>(context)  ? K::Dict
             : as<P::IndexContext>(context) ? K::Index
                                            : K::Choice;
    return withElements(make(kind, at), context->getRuleContexts<P::ExpressionContext>());
  }

  antlr4::CommonTokenStream &tokens;
  RuleDiagnostics &diagnostics;
  unsigned depth = 0;
};

/// `starts` says that the next token begins a statement.
void listTokens(antlr4::tree::ParseTree *tree, bool &starts, std::vector<RuleToken> &tokens) {
  using enum RuleToken::Role;
  starts |= dynamic_cast<P::DeclarationContext *>(tree) ||
            dynamic_cast<P::StatementContext *>(tree) ||
            dynamic_cast<P::MatchClauseContext *>(tree) || dynamic_cast<P::ExampleContext *>(tree);
  bool hasBlock = dynamic_cast<P::BlockContext *>(tree) || dynamic_cast<P::PassContext *>(tree);
  for (antlr4::tree::ParseTree *part : tree->children) {
    auto *leaf = dynamic_cast<antlr4::tree::TerminalNode *>(part);
    if (!leaf) {
      listTokens(part, starts, tokens);
    } else if (std::string text = leaf->getText(); leaf->getSymbol()->getType() != Token::EOF) {
      starts |= text == "else" && dynamic_cast<P::ConditionalContext *>(tree);
      tokens.push_back({text, std::exchange(starts, false) ? StartsStatement
                              : hasBlock && text == "{"    ? OpensBlock
                              : hasBlock && text == "}"    ? ClosesBlock
                                                           : Other});
    }
  }
}

} // namespace

Expected<StringRef> checkEncoding(StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  if (!llvm::json::isUTF8(text) || text.contains('\0'))
    return fail("this is neither a rule pack nor text in UTF-8; save the rules as UTF-8");
  if (text.contains('\r') && !text.contains('\n'))
    return fail("its lines end in a carriage return alone; save it with LF or CRLF");
  return text;
}

void parseRules(fb::FileT &file, RuleDiagnostics &diagnostics, std::vector<RuleToken> *listed) {
  Listener listener(diagnostics);
  antlr4::ANTLRInputStream input(file.source);
  BoundedLexer lexer(&input);
  antlr4::CommonTokenStream tokens(&lexer);
  P parser(&tokens);
  for (antlr4::Recognizer *recognizer : std::array<antlr4::Recognizer *, 2>{&lexer, &parser}) {
    recognizer->removeErrorListeners();
    recognizer->addErrorListener(&listener);
  }
  parser.addParseListener(&listener);
  unsigned errorsBefore = diagnostics.errors;
  try {
    P::FileContext *tree = parser.file();
    if (diagnostics.errors == errorsBefore)
      Builder(tokens, diagnostics).file(tree, file);
    if (bool starts = true; listed)
      listTokens(tree, starts, *listed);
  } catch (const GiveUp &failure) {
    if (failure.at)
      diagnostics.error(failure.at->getLine(), failure.at->getCharPositionInLine(),
                        failure.message);
  }
}

} // namespace ckpt
