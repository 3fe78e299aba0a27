#include "Info/Cure.h"

#include "Driver/Advice.h"
#include "Driver/Environment.h"
#include "Info/Examination.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

namespace ckpt {
namespace {

constexpr StringRef placeholder = "{file}", runningPython = "--env=python";

/// Backticks set a command apart, so text from a file must not bring its own.
bool isShowable(const Options &options) { return !StringRef(shellWords(options)).contains('`'); }

std::string asProse(StringRef text) { return llvm::join(llvm::split(text, '`'), "'"); }

class Fitting {
public:
  Fitting(StringRef path, const Request &given, const Registry &registry)
      : path(path), given(given), registry(registry) {}

  /// What to say in the place of a command.
  std::string fit(StringRef command) {
    // What ckpt-info has to say of the file follows the explanation.
    if (command.starts_with("ckpt-info {file}"))
      return "see below.";
    if (!command.consume_front("ckpt-opt {file}"))
      return "`" + command.str() + "`";
    auto [words, output] = command.rsplit(" -o ");
    Options options = optionsIn(words);
    Request bare{.output = output.str()};
    Expected<Request> request = withOptions(bare, options);
    if (!request)
      return "that cannot be tried: " + asProse(llvm::toString(request.takeError())) + ".";
    auto show = [&](const Options &more) {
      Options all = options;
      llvm::append_range(all, more);
      llvm::append_range(all, Options{"-o", bare.output});
      return "`ckpt-opt " + shellPath(path) + " " + shellWords(all) + "`";
    };
    std::string obstacle = Adviser{trials, bare, registry}.obstacleTo(options);
    if (obstacle.empty())
      return show({});
    Adviser adviser{trials, *request, registry};
    std::vector<Options> ways = adviser.remedies();
    llvm::erase_if(ways, std::not_fn(isShowable));
    if (!ways.empty())
      return llvm::join(llvm::map_range(ways, show), " or ");
    std::string text = "on this file that is refused: " + asProse(obstacle) + ".";
    Options accepting;
    for (const std::string &name : adviser.acceptances())
      accepting.push_back("--accept=" + name);
    return accepting.empty() ? text : text + " If you can live with that: " + show(accepting);
  }

  /// Says so if the release is a guess.
  std::string remark;

private:
  Options optionsIn(StringRef text) {
    llvm::BumpPtrAllocator memory;
    llvm::StringSaver saver(memory);
    SmallVector<const char *> words;
    llvm::cl::TokenizeGNUCommandLine(text, saver, words);
    Options options;
    for (StringRef word : words)
      llvm::append_range(options, word == runningPython
                                      ? destination(text.contains("--weights-only"))
                                      : Options{word.str()});
    return options;
  }

  /// The user has met an error, so theirs is probably a release in which the file fails.
  Version likelyRelease(bool isRestricted) const {
    Report report;
    auto file = llvm::expectedToOptional(Examination::of(path, registry, report));
    if (file && !isRestricted)
      for (auto verdicts = (*file)->timeline({}); const Verdict &verdict : llvm::reverse(verdicts))
        if (!verdict.works())
          return verdict.release->release();
    return registry.profiles().all().back().release();
  }

  /// The options that say where the file is to be loaded.
  Options destination(bool isRestricted) {
    Options options;
    auto add = [&](StringRef name, StringRef value) {
      if (!value.empty())
        options.push_back(("--" + name + "=" + value).str());
    };
    add("env", given.env);
    add("target", given.target);
    if (options.empty() && !llvm::errorToBool(probeEnvironment("python").takeError()))
      options.push_back(runningPython.str());
    if (options.empty()) {
      std::string release = likelyRelease(isRestricted).getAsString();
      add("target", "torch-" + release);
      remark = " That is for torch " + release + ", a guess, since python has no PyTorch here. " +
               "Name your own release with --target or --env.";
    }
    add("python", given.python);
    add("numpy", given.numpy);
    add("source", given.source);
    for (StringRef value : given.assume)
      add("assume", value);
    for (StringRef value : given.assumeAt)
      add("assume-at", value);
    return options;
  }

  StringRef path;
  const Request &given;
  const Registry &registry;
  Trials trials{path, registry};
};

} // namespace

std::string cureForAnyFile(StringRef cure) {
  return llvm::join(llvm::split(cure, placeholder), "FILE");
}

std::string cureForFile(StringRef cure, StringRef path, const Request &given,
                        const Registry &registry) {
  Fitting fitting(path, given, registry);
  std::string text;
  bool isCommand = true;
  for (StringRef part : llvm::split(cure, '`')) {
    isCommand = !isCommand;
    text += isCommand ? fitting.fit(part) : cureForAnyFile(part);
  }
  return text + fitting.remark;
}

} // namespace ckpt
