#include "Syntax/Print.h"

#include "Support/Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/SaveAndRestore.h"

#include <charconv>
#include <cmath>

namespace ckpt::syntax {
namespace {

using E = Expr::Kind;
using S = Statement::Kind;

constexpr size_t lineWidth = 100;

/// From the loosest to the tightest.
enum Binding : uint8_t {
  Choice,
  Or,
  And,
  Not,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Sign,
  Power,
  Atom
};

Binding bindingOf(const Expr &expr) {
  constexpr std::pair<StringRef, Binding> signs[] = {
      {"or", Or},     {"and", And},    {"|", BitOr},   {"^", BitXor},  {"&", BitAnd},
      {"<<", Shift},  {">>", Shift},   {"+", Sum},     {"-", Sum},     {"*", Product},
      {"/", Product}, {"//", Product}, {"%", Product}, {"@", Product}, {"**", Power}};
  if (expr.is(E::Conditional))
    return Choice;
  if (expr.is(E::Unary))
    return expr.text == "not" ? Not : Sign;
  // A number is bracketed before a dot, and a negative one before `**` too.
  if (expr.is(E::Int) || expr.is(E::Float) || expr.is(E::Imaginary))
    return expr.integer < 0 || std::signbit(expr.real) ? Sign : Power;
  if (!expr.is(E::Binary))
    return Atom;
  const auto *found = llvm::find_if(signs, [&](auto &each) { return each.first == expr.text; });
  return found == std::end(signs) ? Comparison : found->second;
}

/// Only ASCII is written. A byte that is not UTF-8 becomes what Python's surrogateescape makes.
std::string literalOf(StringRef text) {
  std::string out = "\"";
  for (const llvm::UTF8 *at = text.bytes_begin(); at != text.bytes_end();) {
    llvm::UTF32 code = 0;
    const llvm::UTF8 *start = at;
    if (convertUTF8Sequence(&at, text.bytes_end(), &code, llvm::strictConversion)) {
      code = 0xdc00 + *start;
      at = start + 1;
    }
    if (code == '"' || code == '\\' || code == '\n')
      out += {'\\', code == '\n' ? 'n' : static_cast<char>(code)};
    else if (code >= ' ' && code <= '~')
      out += static_cast<char>(code);
    else
      out += formatted(code < 0x100     ? "\\x{0:x-2}"
                       : code < 0x10000 ? "\\u{0:x-4}"
                                        : "\\U{0:x-8}",
                       code);
  }
  return out + "\"";
}

class Printer {
public:
  explicit Printer(Spelling spelling) : spelling(spelling) {}

  void block(const Block &statements, size_t indent) {
    if (statements.empty())
      out += std::string(indent, ' ') + "pass\n";
    const Statement *previous = nullptr;
    for (const Statement &each : statements) {
      if (previous && (each.kind >= S::Def || previous->kind >= S::Def))
        out += indent ? "\n" : "\n\n";
      statement(each, indent, "if ");
      previous = &each;
    }
  }

  std::string flat(const Expr &expr) { return write(expr, std::nullopt); }

  std::string out;

private:
  /// Where an expression that may be broken stands: its line's indentation and its own column.
  struct Place {
    size_t indent, column;
  };

  void line(size_t indent, const std::string &head, const Expr &value, StringRef tail = "") {
    out += std::string(indent, ' ') + head + write(value, Place{indent, indent + head.size()}) +
           tail.str() + "\n";
  }

  /// A tuple that is a whole target or value needs no brackets.
  std::string bare(const Expr &expr) {
    std::string text = flat(expr);
    return expr.is(E::Tuple) && expr.parts.size() > 1 ? text.substr(1, text.size() - 2) : text;
  }

  void valueLine(size_t indent, const std::string &head, const Expr &value) {
    if (std::string text = head + bare(value); indent + text.size() <= lineWidth)
      out += std::string(indent, ' ') + text + "\n";
    else
      line(indent, head, value);
  }

  void statement(const Statement &s, size_t indent, const std::string &ifWord) {
    std::string margin(indent, ' ');
    switch (s.kind) {
    case S::Assign: {
      std::string head = bare(*s.target) + (s.annotation ? ": " + flat(*s.annotation) : "");
      if (s.value)
        return valueLine(indent, head + " = ", *s.value);
      out += margin + head + "\n";
      return;
    }
    case S::Evaluate:
      return line(indent, "", *s.value);
    case S::Return:
      if (s.value)
        return valueLine(indent, "return ", *s.value);
      out += margin + "return\n";
      return;
    case S::Raise:
      return line(indent, "raise ", *s.value);
    case S::If:
    case S::While:
      line(indent, s.is(S::If) ? ifWord : "while ", *s.value, ":");
      break;
    case S::For:
      line(indent, "for " + bare(*s.target) + " in ", *s.value, ":");
      break;
    case S::With:
      line(indent, "with ", *s.value, s.target ? " as " + flat(*s.target) + ":" : ":");
      break;
    case S::Class:
      out += margin + "class " + s.name +
             (s.value->parts.empty() ? "" : "(" + flat(*s.value->parts[0]) + ")") + ":\n";
      break;
    case S::Def:
      return function(s, indent);
    case S::Assert:
    case S::Rule:
      llvm_unreachable("only the rules have such statements");
    }
    block(s.body, indent + 4);
    if (s.otherwise.size() == 1 && s.otherwise[0].is(S::If))
      return statement(s.otherwise[0], indent, "elif ");
    if (!s.otherwise.empty()) {
      out += margin + "else:\n";
      block(s.otherwise, indent + 4);
    }
  }

  void function(const Statement &s, size_t indent) {
    SmallVector<std::string> items;
    for (const Parameter &each : s.parameters)
      items.push_back(
          each.name + (each.annotation ? ": " + flat(*each.annotation) : "") +
          (each.fallback ? (each.annotation ? " = " : "=") + flat(*each.fallback) : ""));
    std::string margin(indent, ' '), head = margin + "def " + s.name + "(";
    std::string tail = (s.annotation ? ") -> " + flat(*s.annotation) : ")") + ":";
    std::string whole = head + llvm::join(items, ", ") + tail;
    // Python's linters object to a default that can change, which TorchScript's may.
    auto remark = [](const Parameter &each) {
      bool isMutable = each.fallback && (each.fallback->is(E::List) || each.fallback->is(E::Dict));
      return StringRef(isMutable ? "  # noqa: B006" : "");
    };
    if (whole.size() > lineWidth ||
        llvm::any_of(s.parameters, [&](const Parameter &each) { return !remark(each).empty(); })) {
      whole = head + "\n";
      for (auto [item, each] : llvm::zip(items, s.parameters))
        whole += formatted("{0}    {1},{2}\n", margin, item, remark(each));
      whole += margin + tail;
    }
    out += whole + "\n";
    llvm::SaveAndRestore inside(current, &s);
    block(s.body, indent + 4);
  }

  std::string spell(StringRef global) {
    return spelling ? spelling(global, current) : global.str();
  }

  std::string number(double value) {
    if (!std::isfinite(value))
      return (std::signbit(value) ? "-" : "") + spell("math") +
             (std::isnan(value) ? ".nan" : ".inf");
    std::array<char, 32> buffer{};
    std::string digits(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr);
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }

  std::string operand(const Expr &expr, unsigned least, std::optional<Place> place = {}) {
    return bindingOf(expr) < least ? "(" + flat(expr) + ")" : write(expr, place);
  }

  std::string bracketed(const Expr &expr, ArrayRef<ExprRef> parts, StringRef brackets,
                        std::optional<Place> place) {
    size_t step = expr.is(E::Dict) ? 2 : 1;
    auto join = [&](const std::string &separator, std::optional<Place> inner) {
      std::string text;
      for (size_t at = 0; at < parts.size(); at += step)
        text += (at ? separator : "") + write(*parts[at], inner) +
                (step == 2 ? ": " + write(*parts[at + 1], inner) : "");
      return text;
    };
    std::string items = join(", ", std::nullopt);
    items += expr.is(E::Tuple) && parts.size() == 1 ? "," : "";
    if (!place || parts.empty())
      return brackets[0] + items + brackets[1];
    std::string margin = "\n" + std::string(place->indent + 4, ' ');
    if (place->indent + 4 + items.size() > lineWidth)
      items = join("," + margin, Place{place->indent + 4, place->indent + 5}) + ",";
    return brackets[0] + margin + items + "\n" + std::string(place->indent, ' ') + brackets[1];
  }

  std::string index(const Expr &expr) {
    if (!expr.is(E::Tuple) || expr.parts.size() < 2)
      return flat(expr);
    return llvm::join(llvm::map_range(expr.parts, [&](auto &part) { return flat(*part); }), ", ");
  }

  /// With a place, it is broken if it does not fit there.
  std::string write(const Expr &expr, std::optional<Place> place) {
    if (place)
      if (std::string whole = flat(expr); place->column + whole.size() <= lineWidth)
        return whole;
    const Exprs &parts = expr.parts;
    Binding own = bindingOf(expr);
    switch (expr.kind) {
    case E::None:
      return "None";
    case E::Bool:
      return expr.integer ? "True" : "False";
    case E::Int:
      return std::to_string(expr.integer);
    case E::Float:
      return number(expr.real);
    case E::Imaginary:
      return std::isfinite(expr.real) ? number(expr.real) + "j"
                                      : spell("complex") + "(0, " + number(expr.real) + ")";
    case E::Text:
      return literalOf(expr.text);
    case E::Name:
      return expr.text;
    case E::Global:
      return spell(expr.text);
    case E::List:
    case E::Tuple:
    case E::Dict:
      return bracketed(expr, parts,
                       expr.is(E::List)   ? "[]"
                       : expr.is(E::Dict) ? "{}"
                                          : "()",
                       place);
    case E::Attribute:
      return operand(*parts[0], Atom) + "." + expr.text;
    case E::Subscript:
      return operand(*parts[0], Atom) + "[" + index(*parts[1]) + "]";
    case E::Slice: {
      auto bound = [&](size_t at) { return parts[at]->is(E::None) ? "" : operand(*parts[at], Or); };
      return bound(0) + ":" + bound(1) + (parts[2]->is(E::None) ? "" : ":" + bound(2));
    }
    case E::Call:
      return operand(*parts[0], Atom) + bracketed(expr, ArrayRef(parts).drop_front(), "()", place);
    case E::Keyword:
      if (place)
        place->column += expr.text.size() + 1;
      return expr.text + "=" + write(*parts[0], place);
    case E::Starred:
      return "*" + operand(*parts[0], Atom);
    case E::Unary:
      return expr.text + (own == Not ? " " : "") + operand(*parts[0], own);
    case E::Binary: {
      // Both `and` within `or` and a chain of comparisons are easy to misread.
      unsigned left = own + (own == Comparison), right = own + (own > And);
      auto side = [&](const Expr &part, unsigned least) {
        return operand(part, own == Or && part.is(E::Binary, "and") ? unsigned{Atom} : least);
      };
      bool isPower = own == Power;
      return side(*parts[0], isPower && parts[0]->is(E::Binary) ? unsigned{Atom} : left) + " " +
             expr.text + " " + side(*parts[1], isPower ? unsigned{Sign} : right);
    }
    case E::Conditional:
      return operand(*parts[1], Or) + " if " + operand(*parts[0], Or) + " else " + flat(*parts[2]);
    case E::Operator:
    case E::Invoke:
    case E::Apply:
    case E::Constant:
      break;
    }
    llvm_unreachable("it has not become Python yet");
  }

  Spelling spelling;
  const Statement *current = nullptr;
};

} // namespace

std::string print(const Block &block, Spelling spelling) {
  Printer printer(spelling);
  printer.block(block, 0);
  return std::move(printer.out);
}

std::string print(const Expr &expr) { return Printer(nullptr).flat(expr); }

} // namespace ckpt::syntax
