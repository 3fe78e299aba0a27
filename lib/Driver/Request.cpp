#include "Driver/Request.h"

#include "Driver/Environment.h"
#include "IR/Losses.h"
#include "Passes/History.h"
#include "Support/Text.h"
#include "Torch/Devices.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cmath>

namespace ckpt {
namespace {

/// That of transformers 4.
constexpr uint64_t usualShardSize = 5'000'000'000;

Expected<std::optional<Version>> versionOption(StringRef name, StringRef text, unsigned oldest,
                                               unsigned newest) {
  auto version = parseVersion(text);
  if (!text.empty() && (!version || version->getMajor() < oldest || version->getMajor() > newest))
    return misuse("--{0} takes a version that starts with {1} or {2}, not {3}", name, oldest,
                  newest, quote(text));
  return version;
}

/// As in transformers, GB counts in thousands and GiB in 1024s.
Expected<uint64_t> parseSize(StringRef text) {
  StringRef digits = text.take_while([](char c) { return llvm::isDigit(c) || c == '.'; });
  StringRef unit = text.substr(digits.size()).ltrim();
  double size = 0;
  bool valid = llvm::to_float(digits, size);
  size_t power = unit.empty() ? 0 : StringRef("KMGT").find_insensitive(unit[0]) + 1;
  unit = unit.substr(power > 0);
  size *= std::pow(power > 0 && unit.consume_front("i") ? 1024 : 1000, power);
  if (!valid || size < 1 || size > 0x1p62 || !(text == digits || unit.equals_insensitive("B")))
    return misuse("--max-shard-size takes a size such as 5GB, 500MiB or 4096, not {0}",
                  quote(text));
  return std::llround(size);
}

Error readAssumptions(StringRef option, ArrayRef<std::string> given, const Profiles &profiles,
                      llvm::StringMap<std::string> &classes) {
  for (StringRef text : given) {
    auto [subject, name] = text.rsplit('=');
    const fb::Class *facts = profiles.classNamed(name);
    if (!facts)
      return misuse("--{0}={1} must end in = and a class of torch, such as torch.nn.BatchNorm2d",
                    option, text);
    classes[subject.rtrim('.')] = str(facts->full_name());
  }
  return Error::success();
}

Error checkAcceptable(StringRef name, const Registry &registry) {
  if (llvm::is_contained(losses::all, name))
    return Error::success();
  Expected<const Pass *> pass = registry.find(name);
  if (pass)
    return Error::success();
  return misuse("{0}; --accept also takes {1}", llvm::toString(pass.takeError()),
                llvm::join(ArrayRef(losses::all), ", "));
}

Error choosePasses(Plan &plan, const Request &request, const Registry &registry) {
  for (StringRef text : request.passes)
    plan.passes.push_back(TRY(Invocation::parse(text, registry)));
  for (const Pass &pass : registry.passes()) {
    // With a target, a change of history takes its turn among the others.
    bool waits = (plan.target && !pass.product.empty()) || !pass.trigger.empty();
    if (request.passes.empty() && !pass.builtIn && !waits)
      plan.passes.push_back(TRY(Invocation::of(pass, "")));
  }
  return Error::success();
}

void useCopiesIn(StringRef folder, Plan &plan) {
  size_t number = 0;
  for (Invocation &invocation : plan.passes)
    for (auto [option, texts] : llvm::zip(invocation.pass->options, invocation.values))
      for (std::string &path : texts)
        if (option.type == "checkpoint") {
          std::string own = formatted("{0}/{1}", folder, number++);
          std::string file = own + "/" + llvm::sys::path::filename(path).str();
          path = llvm::sys::fs::is_regular_file(file) ? file : own;
        }
}

/// A file without passes may still be there for its guesses.
Error checkRulesRun(const Plan &plan, const Request &request, const Registry &registry) {
  if (request.ruleFiles.empty())
    return Error::success();
  std::vector<Invocation> running = historyFor(registry, plan);
  llvm::append_range(running, plan.passes);
  if (!plan.settings.mapLocation.empty())
    llvm::append_range(running, passesOn(registry, "map_location"));
  if (plan.weightsOnly)
    llvm::append_range(running, passesOn(registry, "weights_only"));
  for (auto [path, program] :
       llvm::zip(request.ruleFiles, llvm::reverse(registry.programs().drop_back()))) {
    if (llvm::any_of(running,
                     [&](const Invocation &each) { return each.pass->rule.program == program; }))
      continue;
    std::vector<std::string> options;
    for (const Pass &pass : registry.passes())
      if (pass.rule.program == program)
        options.push_back("--pass=" + pass.name.str());
    if (!options.empty())
      return misuse("no pass of {0} would run; name those that should, in their order: {1}",
                    quote(path), listSome(options));
    if (program->guesses().empty() || running.empty())
      return misuse("{0} holds no pass", quote(path));
  }
  return Error::success();
}

} // namespace

Expected<Request> withOptions(Request request, ArrayRef<std::string> options) {
  const llvm::StringMap<std::string *> single{{"--target", &request.target},
                                              {"--env", &request.env},
                                              {"--emit", &request.emit},
                                              {"--python", &request.python},
                                              {"--numpy", &request.numpy},
                                              {"--source", &request.source},
                                              {"--map-location", &request.mapLocation},
                                              {"--max-shard-size", &request.maxShardSize}};
  const llvm::StringMap<std::vector<std::string> *> repeated{{"--pass", &request.passes},
                                                             {"--assume", &request.assume},
                                                             {"--assume-at", &request.assumeAt},
                                                             {"--accept", &request.accept}};
  for (StringRef option : options) {
    auto [name, value] = option.split('=');
    if (option == "--weights-only")
      request.weightsOnly = true;
    else if (std::string *field = single.lookup(name))
      *field = value;
    else if (std::vector<std::string> *list = repeated.lookup(name))
      list->push_back(value.str());
    else
      return misuse("the option {0} cannot be tried", quote(option));
  }
  return request;
}

Error loadRules(const Request &request, Registry &registry) {
  for (const std::string &path : request.ruleFiles) {
    RuleDiagnostics diagnostics(llvm::errs());
    TRY(registry.load(path, diagnostics));
    if (request.strict && diagnostics.warnings)
      return fail("the rules have warnings [--strict]");
  }
  return Error::success();
}

Expected<Plan> makePlan(Request request, const Registry &registry, Report &report) {
  if (!request.env.empty()) {
    Environment found = TRY(probeEnvironment(request.env));
    report.note(
        formatted("{0} has torch {1} on Python {2}", request.env, found.torch, found.python));
    for (const auto &[option, value] : {std::pair{&request.target, found.torch},
                                        {&request.python, found.python},
                                        {&request.numpy, found.numpy}})
      if (option->empty())
        *option = value;
  }
  const Profiles &profiles = registry.profiles();
  Plan plan;
  RuleSettings &settings = plan.settings;
  plan.format = formatByName(request.target);
  if (request.emitsFolder())
    settings.emit = request.emit == "dcp"      ? "dcp"
                    : request.emit == "python" ? "python"
                                               : "pretrained";
  bool needsRelease = plan.writesDcp() || plan.writesPython();
  if (plan.format && needsRelease)
    return misuse("--emit={0} is for a release of PyTorch, not for {1}", request.emit,
                  request.target);
  // The restricted loader is in the newest release too, which is where people meet it.
  if (!plan.format && (!request.target.empty() || request.weightsOnly || needsRelease)) {
    plan.aimAt(
        TRY(findRelease(request.target.empty() ? "latest" : request.target, profiles, report)));
    if (request.target.empty() && !plan.writesPython())
      report.note(formatted("{0} without --target is for {1}",
                            plan.writesDcp() ? "--emit=dcp" : "--weights-only",
                            plan.target->name()));
  }
  if (request.emit == "pretrained") {
    plan.maxShardSize = usualShardSize;
    plan.format = plan.target ? nullptr : &safetensorsFormat();
  }
  if (!request.source.empty())
    settings.source = TRY(findRelease(request.source, profiles, report)).version;
  plan.python = TRY(versionOption("python", request.python, 2, 3));
  plan.numpy = TRY(versionOption("numpy", request.numpy, 1, 2));
  plan.weightsOnly = request.weightsOnly && !plan.format;
  if (!request.maxShardSize.empty())
    plan.maxShardSize = TRY(parseSize(request.maxShardSize));
  if (!request.mapLocation.empty() && !isDeviceName(request.mapLocation))
    return misuse("--map-location takes a device, such as cpu or cuda:0, not {0}",
                  quote(request.mapLocation));
  if (request.like.empty() && !request.optimizerOf.empty())
    return misuse("--optimizer-of needs --like, which gives the order of the new parameters");
  plan.like = request.like;
  plan.optimizerOf = request.optimizerOf;
  settings.mapLocation = request.mapLocation;
  TRY(readAssumptions("assume", request.assume, profiles, settings.assumedBases));
  TRY(readAssumptions("assume-at", request.assumeAt, profiles, settings.assumedAt));
  for (StringRef name : request.accept)
    TRY(checkAcceptable(name, registry));
  plan.accepted.insert_range(request.accept);
  plan.spelledOut.insert_range(request.spellOut);
  TRY(choosePasses(plan, request, registry));
  if (!request.checkpointsIn.empty())
    useCopiesIn(request.checkpointsIn, plan);
  TRY(checkRulesRun(plan, request, registry));
  return plan;
}

} // namespace ckpt
