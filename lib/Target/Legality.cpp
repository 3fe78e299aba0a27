#include "Target/Legality.h"

#include "IR/Losses.h"
#include "IR/Paths.h"
#include "Support/Errors.h"
#include "Support/Text.h"
#include "Target/Coverage.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// Selects one of a class's lists of names.
using Field = const Names *(fb::Class::*)() const;

class Checker {
public:
  Checker(const Release &target, const Profiles &profiles, Report &report, bool untouched,
          std::optional<Version> source)
      : target(target), profile(*target.profile), profiles(profiles), report(report),
        coverage(target, profiles, source), untouched(untouched),
        moduleFacts(profile.findClass(moduleClass)) {}

  void run(Graph &graph) {
    // Mostly the target has every name, and then it does not matter where they are used.
    bool namesMatter = llvm::any_of(graph.allGlobals(), [&](Global *global) {
      return global->isTorchs ? !hasName(profile, *global) : isOthersCode(global->module);
    });
    // Of a plain table, only an optimizer's state dict can be illegal.
    bool tablesMatter = graph.shapes.mayHaveKey("param_groups");
    walk(
        graph,
        [&](Node &node) {
          if (isBlank(&node))
            return;
          if (namesMatter)
            forEachLink(node, [&](Value *edge) {
              if (auto *global = dyn_cast<Global>(edge))
                checkGlobal(*global, node);
            });
          if (!isa<Storage, Tensor, Variable, Tuple>(node) &&
              (tablesMatter || !isPlainTable(&node)) && !report.refuses(&node))
            checkOncePerForm(node);
        },
        Immediates::Skip);
    if (!foreign.empty())
      report.note("not checked, since they are not PyTorch's: " + llvm::join(foreign, ", "));
  }

private:
  enum class Standing : uint8_t { Unseen, Present, Unlisted, Foreign };

  struct GlobalFacts {
    Standing standing;
    const fb::Class *ofClass;
    const fb::ArgumentCount *arguments;
  };

  GlobalFacts factsOf(Global &global) {
    GlobalFacts &facts = globals[&global];
    if (facts.standing != Standing::Unseen)
      return facts;
    std::string name = global.fullName();
    if (!global.isTorchs)
      facts.standing = Standing::Foreign;
    else if (hasName(profile, global))
      facts = {Standing::Present, profile.classAt(name), profile.argumentCount(name)};
    else
      facts.standing = Standing::Unlisted;
    if (isOthersCode(global.module))
      foreign.push_back(name);
    return facts;
  }

  void checkGlobal(Global &global, Node &user) {
    if (factsOf(global).standing != Standing::Unlisted || report.refuses(&user))
      return;
    if (std::string doubt = coverage.doubtAbout(global); !doubt.empty())
      refuseUnchecked(global, doubt, user);
    else
      report.error(target.name() + " has no " + global.fullName(), &user);
  }

  void refuseUnchecked(Global &global, StringRef doubt, Node &user) {
    std::string message = formatted("{0} cannot be checked: {1}", global.fullName(), doubt);
    ++doubts;
    if (untouched)
      report.add(Severity::Warning, message, &user, losses::uncheckedClass);
    else
      report.refuse(losses::uncheckedClass, message, &user);
  }

  /// All that the verdict on a plain instance rests on: its class, and the keys of its attributes
  /// and of a module's tables.
  using Form =
      std::tuple<Global *, const RowShape *, const RowShape *, const RowShape *, const RowShape *>;

  static std::optional<Form> formOf(Node &node) {
    auto *object = dyn_cast<Object>(&node);
    auto *state = dyn_cast_if_present<Dict>(object ? object->finalState() : nullptr);
    if (!state || object->form != Object::Form::New || !object->global() || node.size() != 1 ||
        !object->arguments().empty() || !state->hasSharedShape())
      return std::nullopt;
    std::array<const RowShape *, 3> tables{};
    if (auto module = ModuleView::of(object))
      for (auto [table, shape] : llvm::zip(module->tables(), tables))
        if (table && !(shape = &table.node()->rowShape())->isShared)
          return std::nullopt;
    return Form{object->global(), &state->rowShape(), tables[0], tables[1], tables[2]};
  }

  void checkOncePerForm(Node &node) {
    std::optional<Form> form = formOf(node);
    if (form && legalForms.contains(*form))
      return;
    size_t doubtsBefore = doubts;
    checkNode(node);
    if (form && doubts == doubtsBefore && !report.refuses(&node) &&
        !Table::attributesOf(&node).get("param_groups"))
      legalForms.insert(*form);
  }

  void checkNode(Node &node) {
    if (isa<PersistentId>(node))
      checkPersistentId(node);
    if (isa<Sequence>(node))
      checkSequence(cast<Sequence>(node));
    std::optional<Instance> instance = Instance::of(node);
    Global *global = instance ? instance->type : nullptr;
    const fb::Class *facts = global ? factsOf(*global).ofClass : nullptr;
    if (instance)
      checkCall(*instance->object);
    if (instance && factsOf(*global).standing == Standing::Present)
      if (std::string doubt = coverage.doubtAbout(*instance, facts); !doubt.empty())
        return refuseUnchecked(*global, doubt, node);
    if (!facts && node.isEmpty())
      return;
    auto optimizer = OptimizerView::of(&node);
    if (optimizer && (facts || !global || Table::of(&node)))
      checkOptimizer(node, *optimizer, facts ? global : nullptr);
    if (!instance)
      return;
    auto module = ModuleView::of(&node);
    if (facts) {
      checkFields(*instance, global, facts);
      checkHeld(*instance, module, *facts);
    }
    if (module) {
      checkFields(*instance, nullptr, moduleFacts);
      if (facts)
        checkNewer(node, global, module->buffers, &fb::Class::buffers);
    }
  }

  void checkCall(Object &call) {
    Global &callee = *call.global();
    size_t given = call.arguments().size();
    if (const fb::ArgumentCount *count = factsOf(callee).arguments;
        count && (given < count->least() || given > count->most()))
      report.error(formatted("{0} cannot call {1} with {2} arguments", target.name(),
                             callee.fullName(), given),
                   &call);
    if (given == 2 && callee.is("builtins", "getattr"))
      if (auto *owner = dyn_cast<Global>(call.arguments()[0]))
        checkAttributeOf(*owner, textOf(call.arguments()[1]).value_or(""), call);
  }

  /// Functions such as `torch.relu`, and in Python 3.11 the members of enums, are pickled so.
  void checkAttributeOf(Global &owner, StringRef name, Object &call) {
    const fb::Class *facts = factsOf(owner).ofClass;
    if (owner.isTorchs && (owner.name == "torch" || owner.name.starts_with("_VariableFunctions"))) {
      if (!profile.hasGlobal("torch", name))
        report.error(target.name() + " has no torch." + name, &call);
    } else if (facts && !facts->members()->empty() &&
               llvm::none_of(*facts->members(), [&](const flatbuffers::String *member) {
                 return StringRef(member->string_view()).rsplit('=').second == name;
               })) {
      report.error(target.name() + " has no " + owner.fullName() + "." + name, &call);
    }
  }

  void checkPersistentId(Node &node) {
    auto fields = elementsOf(node.operands[0]);
    if (fields && !fields->empty() && textOf(fields->front()) == "storage")
      report.error("the pickle refers to storages that are not in the file", &node).help =
          "if it is the data.pkl of an unpacked checkpoint, convert the whole archive";
  }

  /// Views see a node's own row, so rules cannot see what this adds to it.
  void checkSequence(Sequence &sequence) {
    bool changesIt = !sequence.hasOnly(Fill::Effect);
    Global *global = classOf(sequence.result());
    if (changesIt && (ModuleView::of(sequence.result()) || (global && global->isTorchs)))
      report.error(
          "the pickle changes a torch object after it has been used, which cannot be checked",
          sequence.result());
  }

  /// With no `global`, these are the fields that every module has.
  void checkFields(const Instance &instance, Global *global, const fb::Class *facts) {
    Node &node = *instance.object;
    auto [attributes, slots] = instance.attributes();
    for (const flatbuffers::String *name : *facts->needs())
      if (!instance.isConstructed && !attributes.get(name->string_view()) &&
          !slots.get(name->string_view()))
        reportMissing(node, "attribute", name->string_view());
    for (Table table : {attributes, slots})
      checkNewer(node, global, table, &fb::Class::attributes);
  }

  void checkHeld(const Instance &instance, const std::optional<ModuleView> &module,
                 const fb::Class &facts) {
    if (instance.isConstructed)
      return;
    for (const flatbuffers::String *name : *facts.holds()) {
      auto hasIt = [&](Table table) { return table.get(name->string_view()) != nullptr; };
      if (llvm::none_of(instance.attributes(), hasIt) &&
          (!module || llvm::none_of(module->tables(), hasIt)))
        reportMissing(*instance.object, "attribute", name->string_view());
    }
  }

  void checkOptimizer(Node &node, const OptimizerView &optimizer, Global *global) {
    for (Table group : optimizer.groups) {
      checkNewer(node, global, group, &fb::Class::options);
      if (untouched && !global)
        checkGroupOfStateDict(node, group);
      if (global)
        for (const flatbuffers::String *name :
             *(untouched ? factsOf(*global).ofClass->needed_options()
                         : factsOf(*global).ofClass->options()))
          if (!group.get(name->string_view()))
            reportMissing(node, "option", name->string_view());
    }
  }

  /// A state dict does not name its optimizer, which is taken to be one of those that know the most
  /// of its options.
  void checkGroupOfStateDict(Node &node, Table group) {
    auto known = [&](const fb::Class *facts) {
      return llvm::count_if(group.entries(), [&](Entry entry) {
        return lists(facts->options(), textOf(entry.key).value_or(""));
      });
    };
    ptrdiff_t most = 0;
    for (const fb::Class *facts : profile.optimizers())
      most = std::max(most, known(facts));
    SmallVector<StringRef> missing;
    for (const fb::Class *facts : profile.optimizers()) {
      if (most == 0 || known(facts) < most)
        continue;
      missing.clear();
      for (const flatbuffers::String *name : *facts->needed_options())
        if (!group.get(name->string_view()))
          missing.push_back(name->string_view());
      if (missing.empty())
        return;
    }
    for (StringRef name : missing)
      reportMissing(node, "option", name);
  }

  void reportMissing(Node &node, StringRef what, StringRef name) {
    report.error(formatted("{0} needs the {1} {2}, which is missing{3}", target.name(), what, name,
                           untouched ? "" : " and which no rule supplies"),
                 &node);
  }

  /// Whether `release` knows a name in that class; without one, in any optimizer or in Module.
  bool knows(const Profile &release, Global *global, Field field, StringRef name) {
    auto listsName = [&](const fb::Class *facts) {
      return facts && lists((facts->*field)(), name);
    };
    if (!global && field == &fb::Class::options)
      return llvm::any_of(release.optimizers(), listsName);
    auto [known, isNew] = classes.try_emplace({&release, global});
    if (isNew)
      known->second = global ? release.classAt(global->fullName()) : release.findClass(moduleClass);
    const fb::Class *facts = known->second;
    // Reading a class's source finds more attributes than building it does.
    return listsName(facts) &&
           (!global || !facts->is_read() || factsOf(*global).ofClass->is_read());
  }

  /// A name that no release knows is the user's; one that only later releases know would be
  /// ignored.
  void checkNewer(Node &node, Global *global, Table table, Field field) {
    if (untouched)
      return;
    int fieldKey = (field == &fb::Class::buffers) + 2 * (field == &fb::Class::options);
    for (Entry entry : table.entries()) {
      StringRef name = textOf(entry.key).value_or("");
      auto [known, isNew] = isNewer.try_emplace({global, fieldKey, name}, false);
      if (isNew && !knows(profile, global, field, name)) {
        const Profile *first = llvm::find_if(profiles.all(), [&](const Profile &release) {
          return knows(release, global, field, name);
        });
        known->second = first != profiles.all().end() && first->release() > profile.release();
      }
      if (known->second)
        report.error(formatted("{0} would ignore {1}={2}, and no rule says that this is harmless",
                               target.name(), name, describe(entry.value)),
                     &node);
    }
  }

  const Release &target;
  const Profile &profile;
  const Profiles &profiles;
  Report &report;
  Coverage coverage;
  bool untouched;
  const fb::Class *moduleFacts;
  SideTable<GlobalFacts> globals;
  llvm::DenseMap<std::tuple<Global *, int, StringRef>, bool> isNewer;
  llvm::DenseMap<std::pair<const Profile *, Global *>, const fb::Class *> classes;
  llvm::DenseSet<Form> legalForms;
  size_t doubts = 0;
  SmallVector<std::string> foreign;
};

} // namespace

bool isOthersCode(StringRef module) {
  return module.split('.').first != "torch" &&
         !llvm::is_contained({"builtins", "collections", "copyreg", "_codecs"}, module);
}

void checkLegality(Graph &graph, const Release &target, const Profiles &profiles, Report &report,
                   std::optional<Version> source) {
  Checker(target, profiles, report, /*untouched=*/false, source).run(graph);
}

void checkLoadable(Graph &graph, const Release &target, const Profiles &profiles, Report &report,
                   std::optional<Version> source) {
  Checker(target, profiles, report, /*untouched=*/true, source).run(graph);
}

} // namespace ckpt
