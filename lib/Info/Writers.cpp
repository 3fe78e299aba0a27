#include "Info/Writers.h"

#include "IR/Views.h"
#include "IR/Walk.h"
#include "Rules/Language/Program.h"
#include "Target/Coverage.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringSet.h"

#include <map>

namespace ckpt {
namespace {

class Detective {
public:
  explicit Detective(const Profiles &profiles) : profiles(profiles.all()) {}

  void examine(Graph &graph) {
    walk(graph, [&](Node &node) {
      if (auto *tensor = dyn_cast<Tensor>(&node))
        examineTensor(*tensor);
      else if (auto *variable = dyn_cast<Variable>(&node))
        clue("parameters have the encoding " + nameOf(variable->encoding),
             [&](const Profile &p) { return p.parameterEncoding() == variable->encoding; });
      else if (auto view = StateDictView::of(&node); view && view->metadata)
        clue("a state dict has _metadata",
             [](const Profile &p) { return p.hasFeature("scalars"); });
      else if (Global *name = classOf(&node))
        examineInstance(node, *name);
    });
    Container container = graph.saves[0]->container;
    // Streams can still be asked for, and 1.4 could write a zip that it alone reads.
    if (container == Container::Tar || container == Container::Stream ||
        container == Container::Zip)
      clue("the container is " + nameOf(container), [&](const Profile &p) {
        if (container == Container::Zip && graph.saves[0]->zipVersion < 3)
          return !p.reads(container) && p.hasFeature("ordered-hooks");
        return container == Container::Tar ? p.container() == container : p.reads(container);
      });
  }

  Writers conclude() const {
    Writers writers;
    llvm::BitVector possible(profiles.size(), true);
    const Clue *latestStart = nullptr, *earliestEnd = nullptr;
    for (const Clue &found : clues) {
      possible &= found.second;
      if (found.second.find_first() > (latestStart ? latestStart->second.find_first() : 0))
        latestStart = &found;
      if (found.second.find_last() <
          (earliestEnd ? earliestEnd->second.find_last() : std::ssize(profiles) - 1))
        earliestEnd = &found;
    }
    for (unsigned index : possible.set_bits())
      writers.releases.push_back(&profiles[index]);
    if (latestStart)
      writers.evidence.push_back(
          "not before " + profiles[latestStart->second.find_first()].release().getAsString() +
          ": " + latestStart->first);
    if (earliestEnd)
      writers.evidence.push_back("not after " +
                                 profiles[earliestEnd->second.find_last()].release().getAsString() +
                                 ": " + earliestEnd->first);
    return writers;
  }

private:
  using Clue = std::pair<const std::string, llvm::BitVector>;

  /// A fact that fits no release is the user's own doing, and says nothing.
  void clue(const Twine &fact, function_ref<bool(const Profile &)> fits) {
    llvm::SmallString<96> buffer;
    StringRef text = fact.toStringRef(buffer);
    if (!considered.insert(text).second)
      return;
    llvm::BitVector fitting;
    for (const Profile &profile : profiles)
      fitting.push_back(fits(profile));
    if (fitting.any())
      clues.emplace(text, std::move(fitting));
  }

  void examineTensor(Tensor &tensor) {
    using enum Tensor::Encoding;
    clue("tensors have the encoding " + nameOf(tensor.encoding), [&](const Profile &p) {
      if (tensor.encoding > V2)
        return p.hasGlobal("torch._utils", rebuilderOf(tensor.encoding));
      return p.tensorEncoding() == (tensor.encoding == List ? Record : tensor.encoding);
    });
    clue("it has tensors of " + tensor.dtype->name,
         [&](const Profile &p) { return p.hasDType(*tensor.dtype); });
    if (tensor.encoding == V2 && !isa_and_present<Node>(tensor.hooks()))
      clue(Twine("a tensor's hooks are ") + (tensor.hooks() ? "None" : "an empty OrderedDict"),
           [&](const Profile &p) { return p.hasFeature("ordered-hooks") == !tensor.hooks(); });
    if (tensor.storage())
      clue("it uses the device " + tensor.storage()->device,
           [&](const Profile &p) { return p.hasDevice(tensor.storage()->device); });
  }

  void examineInstance(Node &node, Global &name) {
    if (std::exchange(examined[&name], true))
      return;
    Table attributes = Table::attributesOf(&node);
    if (ModuleView::of(&node))
      examineFields("a module", moduleClass, attributes, &fb::Class::attributes,
                    &fb::Class::attributes);
    if (!name.isTorchs)
      return;
    // A profile that does not cover the module is taken to agree with the next that does.
    clue("it names " + name.fullName(), [&](const Profile &p) {
      const Profile *next = std::find_if(
          &p, profiles.end(), [&](const Profile &later) { return later.covers(name.module); });
      return next != profiles.end() && hasName(*next, name);
    });
    examineFields(name.name, name.fullName(), attributes, &fb::Class::attributes,
                  &fb::Class::needs);
    if (auto optimizer = OptimizerView::of(&node); optimizer && !optimizer->groups.empty())
      examineFields(name.name, name.fullName(), optimizer->groups[0], &fb::Class::options,
                    &fb::Class::options);
  }

  using Field = const Names *(fb::Class::*)() const;

  /// A release writes only what it knows, and always writes what is `certain`.
  void examineFields(StringRef who, const std::string &fullName, Table table, Field known,
                     Field certain) {
    // What was only read off a class's source is no evidence.
    auto built = [&](const Profile &p) {
      const fb::Class *facts = p.findClass(fullName);
      return facts && !facts->is_read() && facts->uncovered()->empty() ? facts : nullptr;
    };
    auto listed = [&](const Profile &p, Field field, StringRef name) {
      const fb::Class *facts = built(p);
      return facts && lists((facts->*field)(), name);
    };
    for (Entry entry : table.entries())
      if (auto name = textOf(entry.key);
          name && llvm::any_of(profiles, [&](const Profile &p) { return listed(p, known, *name); }))
        clue(who + " has " + *name,
             [&](const Profile &p) { return listed(p, known, *name) || !built(p); });
    for (const Profile &profile : profiles)
      if (const fb::Class *facts = built(profile))
        for (const flatbuffers::String *name : *(facts->*certain)())
          if (!table.get(str(name)))
            clue(who + " lacks " + str(name),
                 [&](const Profile &p) { return !listed(p, certain, str(name)); });
  }

  ArrayRef<Profile> profiles;
  llvm::StringSet<> considered;
  std::map<std::string, llvm::BitVector> clues;
  SideTable<bool> examined;
};

std::string findPython(Graph &graph) {
  if (graph.python2)
    return "Python 2, by its strings";
  if (llvm::any_of(graph.allGlobals(),
                   [](Global *name) { return name->module == "pathlib._local"; }))
    return "Python 3.13, by its paths";
  return graph.protocol > 3 ? std::string("Python ") + (graph.protocol == 4 ? "3.4" : "3.8") +
                                  " or later, by its protocol"
                            : "Python 3";
}

} // namespace

Writers findWriters(Graph &graph, const Profiles &profiles) {
  Detective detective(profiles);
  detective.examine(graph);
  Writers writers = detective.conclude();
  writers.python = findPython(graph);
  return writers;
}

} // namespace ckpt
