#include "Rules/Language/Axes.h"

#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

constexpr StringRef ellipsis = "...";

class LayoutParser {
public:
  explicit LayoutParser(StringRef text) : rest(text.trim()) { layout.text = rest; }

  Expected<Layout> run() {
    while (!(rest = rest.ltrim()).empty()) {
      layout.dimensions.emplace_back();
      if (rest.consume_front(ellipsis)) {
        TRY(add(ellipsis.str()));
      } else if (rest.consume_front("(")) {
        while (!(rest = rest.ltrim()).consume_front(")"))
          TRY(axis(TRY(word())));
      } else if (StringRef name = TRY(word()); (rest = rest.ltrim()).starts_with("+")) {
        TRY(sum(name));
      } else {
        TRY(axis(name));
      }
    }
    return layout;
  }

private:
  Expected<StringRef> word() {
    StringRef found =
        rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); });
    if (found.empty())
      return fail("expected an axis in {0}, {1}", quote(layout.text),
                  rest.empty() ? "at its end" : "at " + quote(rest));
    rest = rest.drop_front(found.size());
    return found;
  }

  Error add(const std::string &name) {
    if (layout.has(name))
      return fail("{0} stands twice in {1}", name, quote(layout.text));
    layout.dimensions.back().push_back(name);
    return Error::success();
  }

  /// Equal numbers on the two sides are paired in their order.
  Error axis(StringRef name) {
    uint32_t size = 0;
    if (name.getAsInteger(10, size))
      return add(name.str());
    if (size == 1)
      return Error::success();
    std::string unique = name.str();
    while (layout.has(unique))
      unique += '\'';
    layout.fixed[unique] = size;
    return add(unique);
  }

  Error sum(StringRef first) {
    layout.summands.push_back(first.str());
    while ((rest = rest.ltrim()).consume_front("+")) {
      rest = rest.ltrim();
      layout.summands.push_back(TRY(word()).str());
    }
    for (const std::string &part : layout.summands)
      if (uint32_t size = 0; !StringRef(part).getAsInteger(10, size))
        layout.fixed[part] = size;
    return add("+");
  }

  StringRef rest;
  Layout layout;
};

Error solveDimension(const Layout::Dimension &axes, int64_t extent, AxisSizes &sizes) {
  uint64_t known = 1;
  SmallVector<std::string> unknown;
  for (const std::string &axis : axes) {
    if (auto found = sizes.find(axis); found != sizes.end())
      known = llvm::SaturatingMultiply<uint64_t>(known, found->second);
    else
      unknown.push_back(axis);
  }
  if (unknown.size() > 1)
    return fail("the sizes of {0} are all unknown; give them after `with`",
                llvm::join(unknown, " and "));
  if (unknown.empty() ? std::cmp_not_equal(known, extent) : known == 0 || extent % known != 0)
    return fail("{0} is not {1}{2}", extent, unknown.empty() ? "" : "a multiple of ", known);
  if (!unknown.empty())
    sizes[unknown[0]] = static_cast<int64_t>(extent / known);
  return Error::success();
}

} // namespace

bool Layout::has(StringRef axis) const {
  return llvm::any_of(dimensions,
                      [&](const Dimension &axes) { return llvm::is_contained(axes, axis); });
}

std::optional<size_t> Layout::find(StringRef axis) const {
  const Dimension *found = llvm::find(dimensions, Dimension{axis.str()});
  return found == dimensions.end() ? std::nullopt
                                   : std::optional<size_t>(found - dimensions.begin());
}

Layout Layout::expanded(size_t count) const {
  Layout result = *this;
  if (auto at = find(ellipsis)) {
    Dimension *place = result.dimensions.erase(&result.dimensions[*at]);
    while (count-- > 0)
      place = result.dimensions.insert(place, Dimension{"." + std::to_string(count)});
  }
  return result;
}

Expected<Layout> Layout::solve(ArrayRef<int64_t> shape, AxisSizes &sizes) const {
  Layout result = expanded(shape.size() + 1 - std::min(shape.size() + 1, dimensions.size()));
  if (result.dimensions.size() != shape.size())
    return fail("it has {0} dimensions, not {1}", shape.size(), result.dimensions.size());
  sizes.insert(fixed.begin(), fixed.end());
  for (auto [axes, extent] : llvm::zip(result.dimensions, shape))
    TRY(solveDimension(axes, extent, sizes));
  return result;
}

Expected<Formula> Formula::parse(StringRef text) {
  if (text.size() > limits::nameBytes)
    return fail("the formula is longer than the limit of {0} bytes", limits::nameBytes);
  auto [left, right] = text.split("->");
  Formula formula{TRY(LayoutParser(left).run()), TRY(LayoutParser(right).run()),
                  text.contains("->")};
  if (!formula.hasArrow)
    return formula;
  if (formula.from.has("+") || formula.to.has("+"))
    return fail("a formula with + has no arrow");
  for (auto [one, other] : {std::pair{&formula.from, &formula.to}, {&formula.to, &formula.from}})
    for (const Layout::Dimension &axes : one->dimensions)
      for (const std::string &axis : axes)
        if (!other->has(axis))
          return fail("the axis {0} is on one side of the arrow alone",
                      StringRef(axis).rtrim('\''));
  return formula;
}

} // namespace ckpt
