#include "Driver/Reference.h"

#include "Driver/Messages.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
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

} // namespace

void listPasses(raw_ostream &out, const Registry &registry) {
  constexpr unsigned column = 36;
  for (const Pass *pass : inReadingOrder(registry))
    out << llvm::left_justify(printable(usageOf(*pass)), column) << ' '
        << (pass->product.empty() ? "" : "[" + sinceOf(*pass) + "] ") << printable(pass->summary())
        << '\n';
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
