#include "Script/ScriptProgram.h"

#include "Container/Containers.h"
#include "Container/ZipFile.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Script/ScriptArchive.h"
#include "Support/Text.h"

#include "llvm/Support/SaveAndRestore.h"

namespace ckpt {
namespace {

using namespace syntax;
using E = Expr::Kind;
using S = Statement::Kind;

std::vector<std::string> textsOf(const Expr &list) {
  std::vector<std::string> texts;
  for (const ExprRef &part : list.parts)
    texts.push_back(part->text);
  return texts;
}

Error declareMember(ScriptClass &owner, Statement &member) {
  if (member.is(S::Def))
    return declareMethod(owner, std::move(member));
  if (!member.is(S::Assign))
    return fail("line {0}: a class holds only attributes and methods", member.line);
  const Expr &target = *member.target;
  std::vector<std::string> names = member.value ? textsOf(*member.value) : textsOf(*none());
  owner.listsBuffers |= target.is(E::Name, "__buffers__");
  if (target.is(E::Subscript) && target.parts[1]->is(E::Text))
    owner.add({target.parts[1]->text, member.value, nullptr});
  else if (target.is(E::Name, "__parameters__"))
    owner.parameters = {names.begin(), names.end()};
  else if (target.is(E::Name, "__buffers__"))
    owner.buffers = {names.begin(), names.end()};
  else if (target.is(E::Name, "__forward_pre_hooks__"))
    owner.preHooks = names;
  else if (target.is(E::Name, "__forward_hooks__"))
    owner.hooks = names;
  else if (!target.is(E::Name))
    return fail("line {0}: this is not the name of an attribute", member.line);
  else if (member.annotation && (!member.value || owner.is(ScriptClass::Kind::NamedTuple)))
    owner.add({target.text, member.annotation, member.value});
  else if (target.text != "__annotations__")
    owner.constants.push_back({target.text, member.annotation, member.value});
  return Error::success();
}

Expected<ScriptClass::Kind> kindOf(const Statement &definition) {
  using enum ScriptClass::Kind;
  if (definition.value->parts.empty())
    return Plain;
  std::string base = dottedName(*definition.value->parts[0]);
  for (auto [word, kind] : {std::pair{"Module", Module},
                            {"NamedTuple", NamedTuple},
                            {"Enum", Enum},
                            {"Interface", Interface},
                            {"ModuleInterface", Interface}})
    if (base == word)
      return kind;
  return fail("line {0}: the base class {1} is not TorchScript's", definition.line, quote(base));
}

Error declareFile(ScriptProgram &program, StringRef record, Block file) {
  std::string package = record.split('/').second.drop_back(2).str();
  llvm::replace(package, '/', '.');
  for (Statement &each : file) {
    std::string name = package + each.name;
    if (each.is(S::Def)) {
      program.functions[name] = {name, record.str(), nullptr, std::move(each)};
    } else if (each.is(S::Class)) {
      ScriptClass &declared = program.classes[name] = ScriptClass();
      declared.kind = TRY(kindOf(each));
      declared.name = name;
      declared.record = record;
      for (Statement &member : each.body)
        TRY(declareMember(declared, member));
    }
  }
  return Error::success();
}

/// The layout of 1.3 and later: a pickle of the modules, whose classes are declared under code/.
Error readPickled(Graph &graph, const ScriptArchive &archive, ScriptProgram &program) {
  for (StringRef record : archive.codeRecords())
    TRY(declareRecord(graph, archive, record, program));
  auto [root, constants] = TRY(readScriptRecords(graph, archive.entries));
  program.root = root;
  llvm::append_range(program.constants, elementsOf(constants).value_or(SmallVector<Value *>()));
  walk(constants, [&](Node &node) { program.hasTensorConstants |= isa<Storage>(node); });
  return Error::success();
}

/// From 1.12 on, the records that map code to its source start with a mark. Without such records,
/// a module from before 1.8 is known by an attribute that it lacks.
Expected<bool> isFromBefore112(Graph &graph, const ScriptArchive &archive,
                               const ScriptProgram &program) {
  const SourceData *smallest = nullptr;
  for (auto [name, data] : archive.records)
    if (name.ends_with(".debug_pkl") && (!smallest || data->size < smallest->size))
      smallest = data;
  if (smallest)
    return !TRY(recordContent(graph, *smallest))
                .take_front(64)
                .contains("FORMAT_WITH_STRING_TABLE");
  const ScriptClass &top = *TRY(program.classOf(program.root));
  return archive.isJson() || (top.field("training") && !top.field("_is_full_backward_hook") &&
                              !archive.records.contains("byteorder"));
}

} // namespace

Error declareMethod(ScriptClass &owner, Statement definition) {
  unsigned line = definition.line;
  auto method = std::make_unique<ScriptFunction>(definition.name, owner.record, &owner);
  method->definition = std::move(definition);
  StringRef name = method->name;
  // A hook that is registered twice is printed twice.
  if (!owner.methods.try_emplace(name, std::move(method)).second && owner.hooks.empty() &&
      owner.preHooks.empty())
    return fail("line {0}: the class has a method of this name already", line);
  return Error::success();
}

Error declareRecord(Graph &graph, const ScriptArchive &archive, StringRef record,
                    ScriptProgram &program) {
  Block file = TRY(archive.code(graph, record));
  return within("record " + quote(record), declareFile(program, record, std::move(file)));
}

const ScriptClass::Field *ScriptClass::field(StringRef name) const {
  auto found = positions.find(name);
  return found == positions.end() ? nullptr : &fields[found->second];
}

const ScriptFunction *ScriptClass::method(StringRef name) const {
  const auto *found = methods.find(name);
  return found == methods.end() ? nullptr : found->second.get();
}

void ScriptClass::add(Field field) {
  if (positions.try_emplace(field.name, fields.size()).second)
    fields.push_back(std::move(field));
}

Expected<ScriptProgram> ScriptProgram::read(Graph &graph, StringRef bytes) {
  if (isMobileFlatbuffer(bytes))
    return refuseMobileFlatbuffer();
  auto archive = ScriptArchive::of(graph.keepAll(TRY(readZipEntries(bytes))));
  if (!archive)
    return fail("this is not a TorchScript archive");
  // Tracing gives each layer a class in a file of its own.
  graph.globalsAllowed += archive->records.size();
  llvm::SaveAndRestore enums(graph.takesBareArguments, true);
  ScriptProgram program;
  program.kind = archive->kind;
  program.version = TRY(archive->version(graph));
  TRY(archive->checkCodeSize());
  TRY((archive->isJson() ? readJsonProgram : readPickled)(graph, *archive, program));
  if (const ScriptClass *top = TRY(program.classOf(program.root));
      !top || !top->is(ScriptClass::Kind::Module))
    return fail("the archive holds {0}, which is not a module", describe(program.root));
  program.isOld = TRY(isFromBefore112(graph, *archive, program));
  for (auto [record, data] : archive->records)
    if (StringRef name = record; name.consume_front("extra/"))
      program.extras.emplace_back(name, data);
  return program;
}

const ScriptClass *ScriptProgram::findClass(StringRef name) const {
  auto found = classes.find(name);
  return found == classes.end() ? nullptr : &found->second;
}

Expected<const ScriptClass *> ScriptProgram::classOf(Value *value) const {
  Global *name = ckpt::classOf(value);
  if (!name || !name->isUnder("__torch__") || isPackedObject(value))
    return nullptr;
  if (const ScriptClass *declared = findClass(name->fullName()))
    return declared;
  return fail("the archive's code does not declare the class {0}", printable(name->fullName()));
}

Value *withoutTypeTag(Value *value) {
  Global *tagger = classOf(value);
  bool isTag = tagger && tagger->module == "torch.jit._pickle" &&
               (tagger->name == "restore_type_tag" || tagger->name.ends_with("list")) &&
               !cast<Object>(value)->arguments().empty();
  return isTag ? cast<Object>(value)->arguments()[0] : value;
}

bool isPackedObject(Value *value) {
  return classOf(value) && classOf(value)->isUnder("__torch__.torch.classes");
}

// TorchScript writes these two calls as torch.save does, but sparse tensors in a way of its own.
Expected<Value *> copyOfTensor(Graph &graph, Value *tensor, bool keepsRequiresGrad) {
  if (auto *raised = dyn_cast<Tensor>(tensor); raised && raised->storage()) {
    Tensor *copy = graph.clone(*raised);
    copy->requiresGrad &= keepsRequiresGrad;
    return copy;
  }
  if (!asCallOf(tensor, "torch._utils", "_rebuild_tensor_v2") &&
      !asCallOf(tensor, "torch._utils", "_rebuild_qtensor"))
    return fail("a tensor made by {0} cannot be extracted", describe(tensor));
  Object *copy = graph.clone(*cast<Object>(tensor));
  if (!keepsRequiresGrad)
    llvm::replace(copy->operands, static_cast<Value *>(graph.boolean(true)),
                  static_cast<Value *>(graph.boolean(false)));
  return copy;
}

} // namespace ckpt
