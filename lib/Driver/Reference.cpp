#include "Driver/Reference.h"

#include "Driver/Messages.h"
#include "Passes/Invocation.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

/// As in `strip-prefix{prefix=str}`, with brackets around what may be left out.
std::string usageOf(const Pass &pass) {
  SmallVector<std::string> options;
  for (const PassOption &option : pass.options)
    options.push_back(
        formatted(option.required ? "{0}={1}" : "[{0}={1}]", option.name, option.typeName()));
  return pass.name.str() + (options.empty() ? "" : "{" + llvm::join(options, ",") + "}");
}

std::string sinceOf(const Pass &pass) {
  return pass.product.empty() ? "" : pass.product.str() + " " + pass.since.getAsString();
}

/// Those that run when named, in their order; then each product's history, oldest first.
std::vector<const Pass *> inReadingOrder(const Registry &registry) {
  std::vector<const Pass *> passes(llvm::pointer_iterator(registry.passes().begin()),
                                   llvm::pointer_iterator(registry.passes().end()));
  llvm::stable_sort(passes, [](const Pass *a, const Pass *b) {
    return std::tie(a->product, a->since) < std::tie(b->product, b->since);
  });
  return passes;
}

std::string meaningOf(const PassOption &option) {
  StringRef type = llvm::StringSwitch<StringRef>(option.type)
                       .Case("str", "text")
                       .Case("int", "a whole number")
                       .Case("float", "a number")
                       .Case("bool", "true or false")
                       .Case("pattern", "a pattern of keys, such as layers.{n}.weight")
                       .Case("checkpoint", "the path of a checkpoint")
                       .Default(option.type);
  return type.str() + (option.isList ? "; repeat the option for more than one" : "") +
         (option.required ? "" : " (optional)");
}

/// The first example that is no refusal.
std::optional<PassExample> exampleOf(const Pass &pass) {
  if (pass.native)
    return pass.nativeExample;
  for (const Syntax *example : each(pass.rule.syntax->examples()))
    if (!example->flag())
      return PassExample{nameIn(*example), nameIn(child(*example, 0)), nameIn(child(*example, 1))};
  return std::nullopt;
}

void printIndented(raw_ostream &out, StringRef text) {
  for (StringRef line : llvm::split(text.trim(), '\n'))
    out << "  " << printable(line.rtrim()) << '\n';
}

} // namespace

void listPasses(raw_ostream &out, const Registry &registry, bool withAutomatic) {
  constexpr unsigned column = 36;
  for (const Pass *pass : inReadingOrder(registry))
    if (withAutomatic || isRunByHand(*pass))
      out << llvm::left_justify(printable(usageOf(*pass)), column) << ' '
          << (pass->product.empty() ? "" : "[" + sinceOf(*pass) + "] ")
          << printable(pass->summary()) << '\n';
  out << "\n--help=PASS shows a pass's options and an example.\n";
  if (!withAutomatic)
    out << "--list-passes=all adds those that run by themselves, such as PyTorch's history.\n";
}

void explainPass(raw_ostream &out, const Pass &pass) {
  out << printable(usageOf(pass)) << "\n\n";
  printIndented(out, pass.doc);
  if (!pass.product.empty())
    out << "\nThis is a change in " << sinceOf(pass) << ". It runs by itself for a --target.\n";
  if (!pass.options.empty() || pass.reversible)
    out << "\nOptions:\n";
  for (const PassOption &option : pass.options)
    out << "  " << llvm::left_justify(printable(option.name), 12) << ' ' << meaningOf(option)
        << '\n';
  if (pass.reversible)
    out << "  direction    up, or down to undo the pass\n";
  std::optional<PassExample> example = exampleOf(pass);
  if (!example)
    return;
  // An example holds another checkpoint itself, where a command names its file.
  SmallVector<std::string> settings;
  Invocation parsed =
      llvm::expectedToOptional(Invocation::of(pass, example->options)).value_or(Invocation{&pass});
  std::vector<std::pair<std::string, StringRef>> others;
  for (auto [option, texts] : llvm::zip(pass.options, parsed.values))
    for (StringRef text : texts)
      settings.push_back(
          option.name.str() + "=" +
          (option.type == "checkpoint"
               ? others.emplace_back(formatted("other{0}.pth", others.size() + 1), text).first
           : text.contains(',') ? "\"" + text.str() + "\""
                                : text.str()));
  if (parsed.direction == Direction::Down)
    settings.push_back("direction=down");
  std::string call =
      pass.name.str() + (settings.empty() ? "" : "{" + llvm::join(settings, ",") + "}");
  out << "\nExample:\n  ckpt-opt in.pth --pass=" << shellWord(call) << " -o out.pth\n";
  others.insert(others.begin(), {"in.pth", example->given});
  others.emplace_back("out.pth", example->expected);
  for (const auto &[file, text] : others) {
    out << '\n' << file << " holds:\n";
    printIndented(out, text);
  }
}

void listPassesAsJson(raw_ostream &out, const Registry &registry) {
  llvm::json::Array passes;
  for (const Pass *pass : inReadingOrder(registry)) {
    llvm::json::Array options;
    for (const PassOption &option : pass->options)
      options.push_back(llvm::json::Object{
          {"name", option.name}, {"type", option.typeName()}, {"required", option.required}});
    passes.push_back(llvm::json::Object{
        {"name", pass->name},
        {"doc", pass->doc.rtrim()},
        {"since", pass->product.empty() ? llvm::json::Value(nullptr) : sinceOf(*pass)},
        {"reversible", pass->reversible},
        {"options", std::move(options)}});
  }
  writeJson(out, llvm::json::Object{{"schema_version", jsonSchema}, {"passes", std::move(passes)}});
}

void writeReference(raw_ostream &out, const Registry &registry, bool builtIn) {
  out << "# Passes\n\n<!-- Written by `ckpt-rules doc`, from the `///` comments of the passes. "
         "-->\n";
  std::optional<StringRef> section;
  for (const Pass *pass : inReadingOrder(registry)) {
    if (pass->builtIn != builtIn)
      continue;
    if (std::exchange(section, pass->product) != pass->product)
      out << "\n## "
          << (pass->product.empty() ? "Run by name" : "The history of " + pass->product.str())
          << "\n\n| Pass | " << (pass->product.empty() ? "Runs down" : "Since")
          << " | What it does |\n|---|---|---|\n";
    SmallVector<StringRef> lines;
    pass->doc.split(lines, '\n', -1, /*KeepEmpty=*/false);
    out << "| `" << printable(usageOf(*pass)) << "` | "
        << (!pass->product.empty() ? pass->since.getAsString()
            : pass->reversible     ? "yes"
                                   : "no")
        << " | " << llvm::join(llvm::split(printable(llvm::join(lines, " ")), '|'), "\\|")
        << " |\n";
  }
}

} // namespace ckpt
