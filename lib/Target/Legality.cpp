#include "Target/Legality.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// Selects one of a class's lists of names.
using Field = const Names *(fb::Class::*)() const;

bool isPlainPython(const Global &global) {
  return llvm::is_contained({"builtins", "collections", "copyreg", "_codecs"}, global.module);
}

class Checker {
public:
  Checker(const Release &target, const Profiles &profiles, Report &report, bool untouched)
      : target(target), profile(*target.profile), profiles(profiles), report(report),
        untouched(untouched), moduleFacts(profile.findClass(moduleClass)) {}

  void run(Graph &graph) {
    walk(graph, [&](Node &node) {
      forEachEdge(node, [&](Value *edge) {
        if (auto *global = dyn_cast<Global>(edge))
          checkGlobal(*global, node);
      });
      if (!report.refuses(&node))
        checkNode(node);
    });
    if (!foreign.empty())
      report.note("not checked, since they are not PyTorch's: " + llvm::join(foreign, ", "));
  }

private:
  enum class Standing : uint8_t { Unseen, Present, Absent, Uncovered, Foreign };

  struct GlobalFacts {
    Standing standing;
    const fb::Class *ofClass;
  };

  GlobalFacts &factsOf(Global &global) {
    GlobalFacts &facts = globals[&global];
    if (facts.standing != Standing::Unseen)
      return facts;
    // A method or an inner class stands or falls with what holds it.
    auto has = [&](const Profile &release) {
      return release.hasGlobal(global.module, global.name.split('.').first);
    };
    if (!global.isUnder("torch")) {
      facts.standing = Standing::Foreign;
      if (!isPlainPython(global))
        foreign.push_back(global.fullName());
    } else if (has(profile)) {
      facts = {Standing::Present, profile.findClass(global.fullName())};
    } else {
      facts.standing = llvm::any_of(profiles.all(), has) ? Standing::Absent : Standing::Uncovered;
    }
    return facts;
  }

  void checkGlobal(Global &global, Node &user) {
    Standing standing = factsOf(global).standing;
    if (standing == Standing::Absent && !report.refuses(&user))
      report.error(target.name() + " has no " + global.fullName(), &user);
    else if (standing == Standing::Uncovered)
      warnUncovered(global, user);
  }

  void warnUncovered(Global &global, Node &user) {
    report.warning("no profile covers " + global.fullName() + ", so it is not checked", &user);
  }

  void checkNode(Node &node) {
    if (isa<PersistentId>(node))
      checkPersistentId(node);
    if (isa<Sequence>(node))
      checkSequence(cast<Sequence>(node));
    Global *global = classOf(&node);
    const fb::Class *facts = global ? factsOf(*global).ofClass : nullptr;
    if (!facts && node.mutations.empty())
      return;
    auto optimizer = OptimizerView::of(&node);
    if (optimizer && (facts || !global || Table::of(&node)))
      checkOptimizer(node, *optimizer, facts ? global : nullptr);
    if (!global)
      return;
    Table attributes = Table::attributesOf(&node);
    if (facts)
      checkFields(node, global, facts, attributes);
    else if (attributes && factsOf(*global).standing == Standing::Present)
      warnUncovered(*global, node);
    if (auto module = ModuleView::of(&node)) {
      checkFields(node, nullptr, moduleFacts, attributes);
      if (facts)
        checkNewer(node, global, module->buffers, &fb::Class::buffers);
    }
  }

  void checkPersistentId(Node &node) {
    auto fields = elementsOf(node.operands[0]);
    if (fields && !fields->empty() && textOf(fields->front()) == "storage")
      report.error("the pickle refers to storages that are not in the file", &node).help =
          "if it is the data.pkl of an unpacked checkpoint, convert the whole archive";
  }

  /// Views see a node's own mutations, so rules cannot see these.
  void checkSequence(Sequence &sequence) {
    bool changesIt = llvm::any_of(sequence.mutations, [](const Mutation &mutation) {
      return mutation.op != Mutation::Op::Effect;
    });
    Global *global = classOf(sequence.result());
    if (changesIt && (ModuleView::of(sequence.result()) || (global && global->isUnder("torch"))))
      report.error(
          "the pickle changes a torch object after it has been used, which cannot be checked",
          sequence.result());
  }

  /// With no `global`, these are the fields that every module has.
  void checkFields(Node &node, Global *global, const fb::Class *facts, Table attributes) {
    // The instances of a class mostly have the very same keys.
    auto keysOf = [](Table table) {
      return llvm::map_range(table.entries(), [](Mutation &entry) { return entry.key; });
    };
    Table &model = lastLegal[{classOf(&node), facts}];
    if (model && llvm::equal(keysOf(model), keysOf(attributes)))
      return;
    for (const flatbuffers::String *name : *facts->needs())
      if (!attributes.find(name->string_view()))
        reportMissing(node, "attribute", name->string_view());
    checkNewer(node, global, attributes, &fb::Class::attributes);
    if (!report.refuses(&node))
      model = attributes;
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
          if (!group.find(name->string_view()))
            reportMissing(node, "option", name->string_view());
    }
  }

  /// A state dict does not name its optimizer, which is taken to be one of those that know the most
  /// of its options.
  void checkGroupOfStateDict(Node &node, Table group) {
    auto known = [&](const fb::Class *facts) {
      return facts->options()->empty() ? 0 : llvm::count_if(group.entries(), [&](Mutation &entry) {
        return lists(facts->options(), textOf(entry.key).value_or(""));
      });
    };
    ptrdiff_t most = 0;
    for (const fb::Class *facts : profile.classes())
      most = std::max(most, known(facts));
    SmallVector<StringRef> missing;
    for (const fb::Class *facts : profile.classes()) {
      if (most == 0 || known(facts) < most)
        continue;
      missing.clear();
      for (const flatbuffers::String *name : *facts->needed_options())
        if (!group.find(name->string_view()))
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
  static bool knows(const Profile &release, Global *global, Field field, StringRef name) {
    auto listsName = [&](const fb::Class *facts) {
      return facts && lists((facts->*field)(), name);
    };
    if (!global && field == &fb::Class::options)
      return llvm::any_of(release.classes(), listsName);
    return listsName(release.findClass(global ? global->fullName() : moduleClass));
  }

  /// A name that no release knows is the user's; one that only later releases know would be
  /// ignored.
  void checkNewer(Node &node, Global *global, Table table, Field field) {
    if (untouched)
      return;
    int fieldKey = (field == &fb::Class::buffers) + 2 * (field == &fb::Class::options);
    for (Mutation &entry : table.entries()) {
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
  bool untouched;
  const fb::Class *moduleFacts;
  SideTable<GlobalFacts> globals;
  llvm::DenseMap<std::tuple<Global *, int, StringRef>, bool> isNewer;
  llvm::DenseMap<std::pair<Global *, const fb::Class *>, Table> lastLegal;
  SmallVector<std::string> foreign;
};

} // namespace

void checkLegality(Graph &graph, const Release &target, const Profiles &profiles, Report &report) {
  Checker(target, profiles, report, /*untouched=*/false).run(graph);
}

void checkLoadable(Graph &graph, const Release &target, const Profiles &profiles, Report &report) {
  Checker(target, profiles, report, /*untouched=*/true).run(graph);
}

} // namespace ckpt
