#include "Rules/Compile/CheckExpressions.h"

#include "Rules/Functions/Functions.h"
#include "Rules/Functions/Operators.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"

namespace ckpt {

using K = SyntaxKind;

ExpressionChecker::Scope::~Scope() {
  for (const Binding &binding : llvm::drop_begin(checker.variables, start))
    if (binding.unusedAt && !binding.name.starts_with('_'))
      checker.diagnostics.warning(*binding.unusedAt, quote(binding.name) + " is never used");
  checker.variables.truncate(start);
}

void ExpressionChecker::bind(StringRef name, TypeSet type, const Syntax *declaration) {
  if (variables.size() >= limits::ruleNames && declaration)
    return diagnostics.error(
        *declaration,
        formatted("more names are bound here than the limit of {0}", limits::ruleNames));
  variables.push_back({name.str(), type, declaration});
}

ExpressionChecker::Binding *ExpressionChecker::find(StringRef name) {
  for (Binding &binding : llvm::reverse(variables))
    if (binding.name == name) {
      binding.unusedAt = nullptr;
      return &binding;
    }
  return nullptr;
}

bool ExpressionChecker::use(StringRef name) { return find(name) != nullptr; }

TypeSet ExpressionChecker::expect(const Syntax &expression, TypeSet wanted) {
  TypeSet found = infer(expression);
  if (found & wanted)
    return found & wanted;
  diagnostics.error(expression,
                    "expected " + describeTypes(wanted) + ", not " + describeTypes(found));
  return wanted;
}

void ExpressionChecker::checkPlace(const Syntax &place) {
  if (place.kind() != K::Attribute && place.kind() != K::Index)
    diagnostics.error(place, "expected a place, such as m.name or d[key]");
  infer(place);
}

void ExpressionChecker::checkClasses(const Syntax &classSet) {
  for (const Syntax *pattern : each(classSet.children())) {
    std::string name = (str(pattern->detail()) + nameIn(*pattern)).str();
    auto fits = [glob = globOf(name)](const fb::Class &known) {
      return glob.match(str(known.name())) || glob.match(str(known.full_name()));
    };
    if (program.findClasses(nameIn(*pattern)))
      continue;
    if (name.find_first_of(".*") == std::string::npos)
      diagnostics.error(*pattern,
                        quote(name) +
                            " is neither a type nor a set of classes; a class needs its package");
    else if (profiles && name.starts_with("torch.nn.") && !profiles->findClass(fits) &&
             llvm::none_of(profiles->all(), [&](const Profile &release) {
               auto [module, last] = StringRef(name).rsplit('.');
               return release.hasGlobal(module, last);
             }))
      diagnostics.warning(*pattern, "no release has a class " + quote(name));
  }
}

void ExpressionChecker::checkDefinition(const Syntax &definition) {
  Scope scope(*this);
  auto parts = each(definition.children());
  for (const Syntax *parameter : llvm::drop_end(parts))
    bind(nameIn(*parameter), types::any, parameter);
  TypeSet result = infer(*parts.back());
  if (!defined.try_emplace(nameIn(definition), result).second)
    diagnostics.error(definition, "there is a function " + quote(nameIn(definition)) + " already");
}

TypeSet ExpressionChecker::infer(const Syntax &node) {
  switch (node.kind()) {
  case K::Nothing:
    return types::none;
  case K::Boolean:
    return types::boolean;
  case K::Integer:
    return types::integer;
  case K::Real:
    return types::real;
  case K::Text:
    return types::text;
  case K::Name:
    return inferName(node);
  case K::Tuple:
  case K::List:
  case K::Dict:
    for (const Syntax *element : each(node.children()))
      infer(*element);
    return node.kind() == K::Tuple  ? types::tuple
           : node.kind() == K::List ? types::list
                                    : types::dict;
  case K::Mapping:
    return inferMapping(node);
  case K::Call:
    return inferCall(node);
  case K::Attribute:
    expect(child(node, 0), types::owner);
    return types::any;
  case K::Index:
    infer(child(node, 1));
    expect(child(node, 0), types::owner | types::sequence);
    return types::any;
  case K::Slice:
    expect(child(node, 1), types::integer);
    expect(child(node, 2), types::integer);
    return expect(child(node, 0), types::sequence | types::text);
  case K::Unary:
  case K::Binary:
    return inferOperator(node);
  case K::Test:
    infer(child(node, 0));
    if (!typeNamed(nameIn(child(child(node, 1), 0))))
      checkClasses(child(node, 1));
    return types::boolean;
  case K::Choice:
    infer(child(node, 0));
    return infer(child(node, 1)) | infer(child(node, 2));
  default:
    return types::any;
  }
}

TypeSet ExpressionChecker::inferName(const Syntax &name) {
  if (Binding *binding = find(nameIn(name)))
    return binding->type;
  SmallVector<StringRef> known{"true", "false", "none"};
  constexpr size_t mostSuggested = 50;
  for (const Binding &binding : ArrayRef(variables).take_back(mostSuggested))
    known.push_back(binding.name);
  diagnostics.error(name, quote(nameIn(name)) + " is not bound" + didYouMean(nameIn(name), known));
  return types::any;
}

TypeSet ExpressionChecker::inferMapping(const Syntax &mapping) {
  Scope scope(*this);
  for (auto parts = each(mapping.children()); const Syntax *loop : llvm::drop_begin(parts)) {
    expect(child(*loop, 0), types::iterable);
    bind(nameIn(*loop), types::any, nullptr);
    infer(child(*loop, 1));
  }
  infer(child(mapping, 0));
  return types::list;
}

TypeSet ExpressionChecker::inferCall(const Syntax &call) {
  StringRef name = nameIn(call);
  auto arguments = each(call.children());
  // A file's own function comes first, so that a new built-in one breaks no file.
  const Function *builtIn = program.findFunction(name) ? nullptr : findFunction(name);
  for (auto [index, argument] : llvm::enumerate(arguments))
    expect(*argument, builtIn && index < builtIn->most ? builtIn->parameter(index) : types::any);
  if (!builtIn && !defined.contains(name)) {
    SmallVector<StringRef> known;
    for (const Function &function : allFunctions())
      known.push_back(function.name);
    diagnostics.error(call, program.findFunction(name)
                                ? quote(name) + " must be defined above its use"
                                : "unknown function " + quote(name) + didYouMean(name, known));
    return types::any;
  }
  size_t fewest = builtIn ? builtIn->fewest : program.findFunction(name)->children()->size() - 1;
  size_t most = builtIn ? builtIn->most : fewest;
  if (arguments.size() < fewest || arguments.size() > most)
    diagnostics.error(call, formatted("{0} is given {1} arguments, but takes {2}", name,
                                      arguments.size(), arguments.size() < fewest ? fewest : most));
  else if (builtIn)
    checkLiteralArguments(call);
  return builtIn ? builtIn->result : defined.lookup(name);
}

void ExpressionChecker::checkLiteralArguments(const Syntax &call) {
  StringRef name = nameIn(call);
  if (name != "full" && name != "arange")
    return;
  const Syntax &type = child(call, name == "full" ? 2 : 1);
  if (type.kind() == K::Text && !DType::named(nameIn(type)))
    diagnostics.error(type, "unknown element type " + quote(nameIn(type)));
}

TypeSet ExpressionChecker::inferOperator(const Syntax &operation) {
  StringRef op = nameIn(operation);
  const Syntax &first = child(operation, 0);
  if (op == "has" || op == "had" || op == "??") {
    checkPlace(first);
    return op == "??" ? infer(child(operation, 1)) | types::any : types::boolean;
  }
  if (operation.kind() == K::Unary) {
    TypeSet operand = expect(first, op == "not" ? types::any : types::number | types::tensor);
    return op == "not" ? types::boolean : operand;
  }
  TypeSet left = infer(first), right = infer(child(operation, 1));
  if (op == "and" || op == "or")
    return left | right;
  auto orders = [](const Syntax &node) {
    return node.kind() == K::Binary && nameIn(node).find_first_of("<>") == 0;
  };
  if (orders(operation) && orders(first))
    diagnostics.error(operation, "comparisons do not chain; join them with `and`");
  if (TypeSet result = resultTypes(op, left, right))
    return result;
  auto name = [](TypeSet type) { return type == types::any ? "any value" : describeTypes(type); };
  diagnostics.error(operation,
                    formatted("{0} does not apply to {1} and {2}", op, name(left), name(right)));
  return types::any;
}

} // namespace ckpt
