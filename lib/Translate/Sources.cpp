#include "Translate/Sources.h"

#include "Support/Errors.h"
#include "Syntax/Print.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace ckpt::translate {
namespace {

using namespace syntax;

constexpr size_t longestName = 80, widestImport = 88;

/// Those of Python's own names that a package may use.
constexpr StringRef builtIns[] = {"abs",          "all",
                                  "any",          "bin",
                                  "bool",         "chr",
                                  "complex",      "dict",
                                  "divmod",       "float",
                                  "getattr",      "globals",
                                  "hex",          "int",
                                  "isinstance",   "len",
                                  "list",         "max",
                                  "min",          "object",
                                  "oct",          "ord",
                                  "print",        "range",
                                  "round",        "setattr",
                                  "slice",        "sorted",
                                  "str",          "sum",
                                  "super",        "tuple",
                                  "type",         "__file__",
                                  "Ellipsis",     "AssertionError",
                                  "IndexError",   "NotImplementedError",
                                  "RuntimeError", "TypeError",
                                  "ValueError"};

struct Import {
  enum Section : uint8_t { Standard, Library, Own };

  StringRef name;
  Section section;
  /// The module that it is taken from, or that it stands for.
  StringRef from = "", module = "";
};

constexpr Import imports[] = {{"builtins", Import::Standard},
                              {"enum", Import::Standard},
                              {"math", Import::Standard},
                              {"warnings", Import::Standard},
                              {"OrderedDict", Import::Standard, "collections"},
                              {"Path", Import::Standard, "pathlib"},
                              {"Any", Import::Standard, "typing"},
                              {"NamedTuple", Import::Standard, "typing"},
                              {"torch", Import::Library},
                              {"F", Import::Library, "", "torch.nn.functional"},
                              {"Tensor", Import::Library, "torch"},
                              {"nn", Import::Library, "torch"}};

llvm::StringSet<> wordsOf(StringRef code) {
  llvm::StringSet<> words;
  auto isLetter = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  while (!code.empty()) {
    if (code.consume_front(R"(""")"))
      code = code.split(R"(""")").second;
    StringRef word = code.take_while(isLetter);
    words.insert(word);
    code = code.substr(std::max<size_t>(word.size(), 1));
  }
  return words;
}

/// Spells the globals of one file, and collects its imports.
class Importer {
public:
  Importer(StringRef file, Rulebook &rules, llvm::StringSet<> &helpers)
      : file(file), rules(rules), helpers(helpers) {}

  std::string spell(StringRef global, const Statement *function) {
    auto isHidden = [&](StringRef name) {
      return function &&
             llvm::any_of(function->parameters, [&](auto &each) { return each.name == name; });
    };
    if (global.consume_front(".")) {
      auto [module, name] = global.split('.');
      if (module != file)
        return add({module, Import::Own, "."}, isHidden) + "." + name.str();
      return isHidden(name) ? spell("globals", function) + "()[\"" + name.str() + "\"]"
                            : name.str();
    }
    if (llvm::is_contained(builtIns, global))
      return isHidden(global) ? spell("builtins", function) + "." + global.str() : global.str();
    if (rules.helpers().contains(global)) {
      helpers.insert(global);
      return add({global, Import::Own, "._runtime"}, isHidden);
    }
    const Import *known =
        llvm::find_if(imports, [&](const Import &each) { return each.name == global; });
    // Any other name comes from a rule, which means a library by it.
    return add(known == std::end(imports) ? Import{global, Import::Library} : *known, isHidden);
  }

  std::string heading(StringRef summary) const {
    std::string text = R"(""")" + summary.str() + "\"\"\"\n\nfrom __future__ import annotations\n";
    for (const Section &section : sections) {
      text += section.whole.empty() && section.parts.empty() ? "" : "\n";
      for (const std::string &line : section.whole)
        text += "import " + line + "\n";
      for (const auto &[from, set] : section.parts) {
        std::vector<std::string> names(set.begin(), set.end());
        // Constants come first, then classes, then the rest.
        llvm::stable_sort(names, [](StringRef a, StringRef b) {
          auto rank = [](StringRef name) {
            return name.upper() == name ? 0 : llvm::isUpper(name[0]) ? 1 : 2;
          };
          return rank(a) != rank(b) ? rank(a) < rank(b) : a.compare_numeric(b) < 0;
        });
        std::string start = "from " + from.first + " import ",
                    line = start + llvm::join(names, ", ");
        text +=
            (line.size() > widestImport ? start + "(\n    " + llvm::join(names, ",\n    ") + ",\n)"
                                        : line) +
            "\n";
      }
    }
    return text;
  }

private:
  struct Section {
    std::set<std::string> whole;
    /// By their module, and by the name of one that has an alias and so a line of its own.
    std::map<std::pair<std::string, std::string>, std::set<std::string>> parts;
  };

  std::string add(const Import &import, function_ref<bool(StringRef)> isHidden) {
    std::string name = import.name.str();
    while (isHidden(name))
      name += name.ends_with("_") ? "_" : "_imported_";
    std::string original = (import.module.empty() ? import.name : import.module).str();
    std::string text = name == original ? name : original + " as " + name;
    if (import.from.empty())
      sections[import.section].whole.insert(text);
    else
      sections[import.section].parts[{import.from.str(), name == original ? "" : name}].insert(
          text);
    return name;
  }

  StringRef file;
  Rulebook &rules;
  llvm::StringSet<> &helpers;
  std::array<Section, 3> sections;
};

std::string printRuntime(Rulebook &rules, llvm::StringSet<> needed) {
  // A helper uses only those above it.
  for (auto [name, code] : llvm::reverse(rules.helpers()))
    if (needed.contains(name))
      needed.insert_range(wordsOf(code).keys());
  Importer importer("_runtime", rules, needed);
  for (const Import &each : imports)
    if (needed.contains(each.name))
      importer.spell(each.name, nullptr);
  std::string text = importer.heading("What the other files of this package need, beside torch.");
  bool isFirst = true;
  for (auto [name, code] : rules.helpers())
    if (needed.contains(name))
      text += (std::exchange(isFirst, false) && !code.starts_with("def ") ? "\n" : "\n\n") +
              code.str() + "\n";
  return text;
}

} // namespace

std::string sourceModuleOf(StringRef fullName) {
  SmallVector<StringRef> parts;
  fullName.rsplit('.').first.split(parts, '.');
  llvm::erase_if(parts, [](StringRef part) {
    return part == "__torch__" || part.starts_with("___torch_mangle_");
  });
  return llvm::join(parts, ".");
}

Sources::Sources(Rulebook &rules) : rules(rules) {
  taken.insert_range(builtIns);
  taken.insert_range(llvm::make_first_range(rules.helpers()));
  taken.insert_range(std::array{"load", "annotations", "extra", "model_", "weights", "device",
                                "torchvision", "l", "O", "I"});
  for (const Import &each : imports)
    taken.insert(each.name);
}

std::string Sources::unique(StringRef wanted) {
  std::string stem = wanted.ltrim('_').take_back(longestName).str();
  for (char &c : stem)
    c = llvm::isAlnum(c) ? c : '_';
  if (!isPlainName(stem))
    stem = "Module" + stem;
  std::string name = stem;
  while (!taken.insert(name).second)
    name = stem + (llvm::isDigit(stem.back()) ? "_" : "") + std::to_string(++numbers[stem] + 1);
  return name;
}

ExprRef Sources::reserve(StringRef fullName) {
  std::string module = sourceModuleOf(fullName), &file = fileOfModule[module];
  // Some file systems know only one case.
  if (file.empty())
    file =
        unique(module.empty()
                   ? "main"
                   : StringRef(isPlainName(module.substr(0, 1)) ? module : "m" + module).lower());
  return global("." + file + "." + unique(fullName.rsplit('.').second));
}

void Sources::define(const Expr &reserved, Statement definition) {
  auto [file, name] = StringRef(reserved.text).drop_front().split('.');
  definition.name = name;
  files[file.str()].push_back(std::move(definition));
}

ExprRef Sources::defineOnce(StringRef fullName, Statement definition) {
  definition.name = fullName.rsplit('.').second;
  ExprRef &known = written[sourceModuleOf(fullName) + "\n" + syntax::print(Block{definition})];
  if (!known)
    define(*(known = reserve(fullName)), std::move(definition));
  return known;
}

std::vector<std::pair<std::string, std::string>> Sources::print(Statement load) {
  std::vector<std::pair<std::string, std::string>> texts;
  llvm::StringSet<> helpers;
  auto add = [&](StringRef file, StringRef summary, const Block &definitions) {
    Importer importer(file, rules, helpers);
    std::string body = syntax::print(definitions, [&](StringRef global, const Statement *function) {
      return importer.spell(global, function);
    });
    texts.emplace_back(file.str() + ".py", importer.heading(summary) + "\n\n" + body);
  };
  for (const auto &[file, definitions] : files)
    add(file, "Translated from TorchScript by ckpt-opt.", definitions);
  add("__init__", "A model from a TorchScript archive. load() returns it with its weights.",
      {std::move(load)});
  texts.emplace(texts.begin(), "_runtime.py", printRuntime(rules, helpers));
  return texts;
}

} // namespace ckpt::translate
