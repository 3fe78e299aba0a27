#include "Target/Coverage.h"

#include "Support/Errors.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

constexpr StringRef attributesForm = "attributes";

/// A class with `__slots__` has for its state its dict or None, and then their values.
Tuple *asSlotsPair(Value *state) {
  auto *pair = dyn_cast_if_present<Tuple>(state);
  bool fits = pair && pair->operands.size() == 2 && Table::of(pair->operands[1]) &&
              (isa<None>(pair->operands[0]) || Table::of(pair->operands[0]));
  return fits ? pair : nullptr;
}

/// In the words of the profiles' `forms`.
std::string formOf(Value *state) {
  if (isa<None>(state) || Table::of(state) || asSlotsPair(state))
    return attributesForm.str();
  auto elements = elementsOf(state);
  return elements ? formatted("{0} values", elements->size()) : "one value";
}

StringRef view(const flatbuffers::String *text) { return text->string_view(); }

} // namespace

bool hasName(const Profile &release, const Global &name) {
  auto [outer, inner] = name.name.split('.');
  // A memory format is pickled through the first module that has imported torch.
  if (outer == "torch" && llvm::is_contained({"torch", "torch._utils"}, name.module))
    return inner.empty() || release.hasGlobal("torch", inner);
  return release.hasGlobal(name.module, outer);
}

std::optional<Instance> Instance::of(Node &node) {
  Global *callee = classOf(&node);
  if (!callee)
    return std::nullopt;
  auto &object = cast<Object>(node);
  if (auto composite = CompositeView::of(&node);
      composite && isa_and_present<Global>(composite->type))
    return Instance{&object, cast<Global>(composite->type), composite->attributes, false};
  Value *state = object.finalState();
  if (!state && object.has(Fill::SetState))
    state = object.valuesBy(Fill::SetState).back();
  return Instance{&object, callee, state, object.form == Object::Form::Call};
}

std::array<Table, 2> Instance::attributes() const {
  if (Tuple *pair = asSlotsPair(state))
    return {Table::of(pair->operands[0]), Table::of(pair->operands[1])};
  return {Table::of(state), Table()};
}

Coverage::Coverage(const Release &target, const Profiles &profiles, std::optional<Version> source)
    : target(target), profiles(profiles), writers(profiles.all()) {
  if (source)
    writers = writers.drop_while([&](const Profile &each) { return each.release() < *source; })
                  .take_front();
}

std::string Coverage::doubtAbout(const Global &name) const {
  if (StringRef why = target.profile->whyUnimported(name.module); !why.empty())
    return formatted("its module was not measured in {0}, since {1}", target.name(), why);
  if (target.profile->covers(name.module))
    return "";
  // The other profiles may show that the name came later.
  const Profile *first =
      llvm::find_if(profiles.all(), [&](const Profile &each) { return hasName(each, name); });
  const Profile *firstComplete = llvm::find_if(profiles.all(), std::mem_fn(&Profile::isComplete));
  if (first != profiles.all().end() && first != firstComplete && first > target.profile)
    return "";
  return formatted("its module was not measured in {0}", target.name());
}

std::string Coverage::doubtAbout(const Instance &instance, const fb::Class *facts) const {
  // Without facts, what is called is a function. Profiles of 0.x leave out values such as Size.
  if (!facts && !instance.state && (instance.isConstructed || !target.profile->isComplete()))
    return "";
  // Rules call the constructor of a class that only other releases can pickle, such as Generator.
  if (instance.isConstructed && !instance.state) {
    const fb::Class *elsewhere = profiles.classNamed(instance.type->fullName());
    if (instance.object->arguments().empty() ||
        (!facts->uncovered()->empty() && elsewhere && !elsewhere->is_read()))
      return "";
  }
  if (!facts)
    return formatted("the class was not measured in {0}", target.name());
  if (!facts->uncovered()->empty())
    return formatted("in {0} {1}", target.name(), view(facts->uncovered()));
  if (!facts->members()->empty())
    return doubtAboutMember(instance, *facts);
  if (!facts->code()->empty()) {
    auto differs = [&](const fb::Class &other) {
      return view(other.code()) != view(facts->code());
    };
    return anyWriter(*instance.type, differs)
               ? "its own code pickles it, and that code differs between releases"
               : "";
  }
  std::string form = instance.state ? formOf(instance.state) : "";
  if (form.empty() ||
      (facts->forms()->empty() ? form == attributesForm : lists(facts->forms(), form)))
    return "";
  return formatted("its state is {0}, where {1} takes {2}", form, target.name(),
                   facts->forms()->empty() ? attributesForm : view(facts->forms()->Get(0)));
}

/// The member of an enum is pickled as its value.
std::string Coverage::doubtAboutMember(const Instance &instance, const fb::Class &facts) const {
  ArrayRef<Value *> given = instance.object->arguments();
  Value *value = given.size() == 1 ? given[0] : instance.state;
  std::string text =
      intOf(value) ? std::to_string(*intOf(value)) : textOf(value).value_or("").str();
  auto membersOf = [prefix = text + "="](const fb::Class &of) {
    SmallVector<StringRef> found;
    for (const flatbuffers::String *member : *of.members())
      if (view(member).starts_with(prefix))
        found.push_back(view(member));
    return found;
  };
  if (membersOf(facts).empty())
    return formatted("no member has the value {0} in {1}", quote(text), target.name());
  auto differs = [&](const fb::Class &other) {
    SmallVector<StringRef> meant = membersOf(other);
    return !meant.empty() &&
           llvm::none_of(meant, [&](StringRef member) { return lists(facts.members(), member); });
  };
  return anyWriter(*instance.type, differs)
             ? formatted("releases differ in which member has the value {0}", quote(text))
             : "";
}

bool Coverage::anyWriter(const Global &type, function_ref<bool(const fb::Class &)> differs) const {
  std::string name = type.fullName();
  return llvm::any_of(writers, [&](const Profile &writer) {
    const fb::Class *facts = writer.findClass(name);
    return facts && differs(*facts);
  });
}

} // namespace ckpt
