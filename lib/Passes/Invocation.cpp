#include "Passes/Invocation.h"

#include "Rules/Language/KeyPattern.h"
#include "Rules/Run/Rewriter.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// Consumes a value, quoted or up to the next comma, and the comma after it.
Expected<std::string> takeValue(StringRef &rest) {
  rest = rest.ltrim();
  if (!rest.starts_with("\"") && !rest.starts_with("'")) {
    StringRef value;
    std::tie(value, rest) = rest.split(',');
    return value.rtrim().str();
  }
  size_t end = rest.find(rest[0], 1);
  std::string value = rest.slice(1, end).str();
  if (end == StringRef::npos)
    return misuse("the quote before {0} is never closed", value);
  rest = rest.substr(end + 1).ltrim();
  if (!rest.empty() && !rest.consume_front(","))
    return misuse("expected a comma before {0}", quote(rest));
  return value;
}

/// Null if the text is not of that type.
Value *convert(Graph &graph, StringRef text, TypeSet type) {
  double real = 0;
  int64_t integer = 0;
  if (type == types::text)
    return graph.text(text);
  if (type == types::integer)
    return text.getAsInteger(10, integer) ? nullptr : graph.integer(integer);
  if (type == types::real)
    return !text.empty() && llvm::to_float(text, real) ? graph.real(real) : nullptr;
  return text.equals_insensitive("true") || text.equals_insensitive("false")
             ? graph.boolean(text.size() == 4)
             : nullptr;
}

Error checkValue(const Pass &pass, const PassOption &option, StringRef value) {
  if (option.type == "pattern") {
    Error error = KeyPattern::parse(value).takeError();
    return error ? misuse("the option {0} of {1} takes a key pattern: {2}", option.name, pass.name,
                          llvm::toString(std::move(error)))
                 : Error::success();
  }
  Graph scratch;
  if (option.type == "checkpoint" ? !value.empty() && value != "-"
                                  : convert(scratch, value, typeNamed(option.type)) != nullptr)
    return Error::success();
  return misuse("the option {0} of {1} takes {2}, not {3}", option.name, pass.name,
                option.type == "checkpoint" ? "the path of a checkpoint" : option.type,
                quote(value));
}

Expected<Value *> valueOf(Workspace &workspace, const PassOption &option, StringRef text,
                          bool isExample) {
  if (CheckpointOption other{text, option.json}; option.type == "checkpoint")
    return isExample ? other.parse(workspace) : other.open(workspace);
  if (option.type == "pattern")
    return *workspace.patterns.insert(workspace.graph.newText(text)).first;
  return convert(workspace.graph, text, typeNamed(option.type));
}

Error assign(Invocation &invocation, StringRef name, const std::string &value) {
  const Pass &pass = *invocation.pass;
  if (name == "direction") {
    if (value != "up" && value != "down")
      return misuse("the direction is up or down, not {0}", quote(value));
    invocation.direction = value == "up" ? Direction::Up : Direction::Down;
    return Error::success();
  }
  SmallVector<StringRef> names;
  for (auto [option, given] : llvm::zip(pass.options, invocation.values)) {
    names.push_back(option.name);
    if (option.name != name)
      continue;
    TRY(checkValue(pass, option, value));
    given.push_back(value);
    return given.size() > 1 && !option.isList ? misuse("the option {0} is given twice", name)
                                              : Error::success();
  }
  names.push_back("direction");
  return misuse("{0} has no option {1}; it has {2}", pass.name, quote(name),
                llvm::join(names, ", "));
}

} // namespace

Expected<Invocation> Invocation::parse(StringRef text, const Registry &registry) {
  auto [name, settings] = text.trim().split('{');
  if (text.contains('{') && !settings.consume_back("}"))
    return misuse("the options of {0} do not end with }", quote(name));
  Expected<const Pass *> pass = registry.find(name.rtrim());
  // The shell expands a{b,c} to ab and ac.
  if (!pass && name.contains('='))
    return misuse("{0}; quote a pass that has options: --pass='name{{key=value,key=value}'",
                  llvm::toString(pass.takeError()));
  return of(*TRY(std::move(pass)), settings);
}

Expected<Invocation> Invocation::of(const Pass &pass, StringRef settings) {
  Invocation invocation{&pass};
  invocation.values.resize(pass.options.size());
  while (!(settings = settings.ltrim()).empty()) {
    StringRef name = settings.take_until([](char c) { return c == '=' || c == ','; });
    settings = settings.drop_front(name.size());
    if (!settings.consume_front("="))
      return misuse("expected {0}=VALUE among the options of {1}", name, pass.name);
    TRY(assign(invocation, name.rtrim(), TRY(takeValue(settings))));
  }
  for (auto [option, given] : llvm::zip(pass.options, invocation.values))
    if (option.required && given.empty())
      return misuse("{0} needs the option {1}: --pass='{0}{{{1}=...}'", pass.name, option.name);
  if (invocation.direction == Direction::Down && !pass.reversible) {
    std::string where;
    if (!pass.native)
      where = formatted(": the statement at {0}:{1} has no reverse", str(pass.rule.file->name()),
                        findIrreversible(*pass.rule.syntax->body())->line());
    return misuse("{0} cannot run down{1}", pass.name, where);
  }
  return invocation;
}

void Invocation::run(Workspace &workspace) const {
  PassReporter reporter{workspace, pass->name};
  auto perform = [&]() -> Error {
    SmallVector<Value *> arguments(pass->options.size());
    for (auto [option, texts, argument] : llvm::zip(pass->options, values, arguments)) {
      SmallVector<Value *> given;
      for (StringRef text : texts)
        given.push_back(TRY(valueOf(workspace, option, text, isExample)));
      if (!given.empty())
        argument = option.isList ? workspace.graph.list(given) : given[0];
    }
    if (pass->native)
      return pass->native(reporter, arguments, direction);
    runRulePass(workspace, pass->rule, direction, arguments);
    return Error::success();
  };
  reporter.absorb(perform(), nullptr);
}

std::vector<CheckpointOption> Invocation::checkpoints() const {
  std::vector<CheckpointOption> all;
  for (auto [option, texts] : llvm::zip(pass->options, values))
    for (StringRef path : option.type == "checkpoint" ? ArrayRef(texts) : ArrayRef<std::string>())
      all.push_back({path, option.json});
  return all;
}

} // namespace ckpt
