#include "Passes/Invocation.h"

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
    if (Graph scratch; !convert(scratch, value, option.type))
      return misuse("the option {0} of {1} takes {2}, not {3}", name, pass.name,
                    describeTypes(option.type), quote(value));
    return std::exchange(given, value) ? misuse("the option {0} is given twice", name)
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
    if (option.required && !given)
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
  SmallVector<Value *> arguments;
  for (auto [index, option] : llvm::enumerate(pass->options))
    arguments.push_back(index < values.size() && values[index]
                            ? convert(workspace.graph, *values[index], option.type)
                            : nullptr);
  if (!pass->native)
    return runRulePass(workspace, pass->rule, direction, arguments);
  PassReporter reporter{workspace, pass->name};
  reporter.absorb(pass->native(reporter, arguments, direction), nullptr);
}

} // namespace ckpt
