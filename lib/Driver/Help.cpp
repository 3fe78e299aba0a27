#include "Driver/Help.h"

#include "Driver/Reference.h"
#include "IR/Losses.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

namespace ckpt {
namespace {

namespace cl = llvm::cl;

const cl::Option &optionNamed(StringRef name) { return *cl::getRegisteredOptions().lookup(name); }

/// As in `--target=`, `--verify` or `-o`.
std::string startOf(const cl::Option &option) {
  if (option.ArgStr.size() == 1)
    return "-" + option.ArgStr.str();
  return "--" + option.ArgStr.str() +
         (option.getValueExpectedFlag() == cl::ValueRequired ? "=" : "");
}

std::string spellingOf(const cl::Option &option) {
  std::string start = startOf(option), value = option.ValueStr.str();
  if (value.empty() || start.ends_with('='))
    return start + value;
  return option.ArgStr.size() == 1 ? start + " " + value : start + "[=" + value + "]";
}

/// The values that a shell offers for an option, with spaces between them; "" stands for files.
std::string choicesFor(StringRef name, const Registry &registry) {
  std::vector<std::string> words;
  if (name == "pass" || name == "help")
    for (const Pass &pass : llvm::make_filter_range(registry.passes(), isRunByHand))
      words.push_back(pass.name.str());
  if (name == "target")
    words = {"latest", "safetensors"};
  if (name == "target" || name == "source")
    for (const Profile &profile : registry.profiles().all())
      words.push_back("torch-" + profile.release().getAsString());
  if (name == "python" || name == "numpy")
    return name == "python" ? "2.7 3" : "1 2";
  if (name == "accept")
    words.assign(std::begin(losses::all), std::end(losses::all));
  // An option with few values shows them all in its help, as in `cpu|cuda`.
  if (StringRef shown = optionNamed(name).ValueStr; shown.contains('|'))
    return llvm::join(llvm::split(shown, '|'), " ");
  return llvm::join(words, " ");
}

void printForBash(raw_ostream &out, const Usage &usage, StringRef function) {
  Registry registry;
  std::string starts, cases;
  for (const OptionGroup &group : usage.groups)
    for (StringRef name : group.names) {
      starts += " " + startOf(optionNamed(name));
      if (std::string choices = choicesFor(name, registry); !choices.empty())
        cases += formatted("    --{0}) words='{1}' ;;\n", name, choices);
    }
  // Bash makes a word of each equals sign.
  out << function << "() {\n"
      << R"(  local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD-1]} words=
  [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD-2]}
  [[ $word == = ]] && word=
  [[ $option == --* && ${COMP_WORDS[*]:COMP_CWORD-1:2} == *=* ]] && case $option in
)" << cases
      << "  esac\n  [[ $COMP_CWORD == 1 ]] && words='" << llvm::join(usage.commands, " ") << "'\n"
      << "  [[ $word == -* ]] && words='" << StringRef(starts).ltrim() << "'\n"
      << R"(  COMPREPLY=($(compgen -W "$words" -- "$word"))
  [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}
complete -o default -F )"
      << function << ' ' << usage.program << '\n';
}

void printForZsh(raw_ostream &out, const Usage &usage, StringRef function) {
  Registry registry;
  out << "#compdef " << usage.program << '\n' << function << "() {\n  _arguments";
  for (const OptionGroup &group : usage.groups)
    for (StringRef name : group.names) {
      const cl::Option &option = optionNamed(name);
      std::string choices = choicesFor(name, registry), start = startOf(option), value;
      bool isOptional = !option.ValueStr.empty() && name.size() > 1 && !start.ends_with('=');
      if (!option.ValueStr.empty())
        value = (isOptional ? "::value:" : ":value:") +
                (choices.empty() ? "_files" : "(" + choices + ")");
      out << " \\\n    "
          << shellWord(formatted("*{0}{1}[{2}]{3}", start, isOptional ? "=-" : "", option.HelpStr,
                                 value));
    }
  if (!usage.commands.empty())
    out << " \\\n    '1:command:(" << llvm::join(usage.commands, " ") << ")'";
  out << " \\\n    '*:file:_files'\n}\ncompdef " << function << ' ' << usage.program << '\n';
}

} // namespace

void printHelp(raw_ostream &out, const Usage &usage) {
  constexpr unsigned column = 30, width = 100;
  out << usage.program << ' ' << usage.overview;
  for (const OptionGroup &group : usage.groups) {
    out << '\n' << group.title << ":\n";
    for (StringRef name : group.names) {
      std::string line = "  " + spellingOf(optionNamed(name));
      if (line.size() >= column)
        out << std::exchange(line, "") << '\n';
      line.resize(column, ' ');
      for (StringRef word : llvm::split(optionNamed(name).HelpStr, ' ')) {
        if (line.size() + word.size() >= width)
          out << std::exchange(line, std::string(column, ' ')) << '\n';
        line += " " + word.str();
      }
      out << line << '\n';
    }
  }
}

bool printCompletions(raw_ostream &out, const Usage &usage, StringRef shell) {
  if (shell != "bash" && shell != "zsh")
    return false;
  std::string function = "_" + llvm::join(llvm::split(usage.program, '-'), "_");
  (shell == "bash" ? printForBash : printForZsh)(out, usage, function);
  return true;
}

} // namespace ckpt
