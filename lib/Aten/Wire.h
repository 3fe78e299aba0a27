// The protocol between ckpt-verify and ckpt-aten. It needs only the standard library, so that
// ckpt-aten builds wherever PyTorch is installed.
//
// A request is the list [slot, operation, arguments], and its result is stored in the slot. Only
// the operation "read" gets a reply. A failure is stored like a result, and propagates to every
// request that uses it. A failure that the arguments did not cause, such as running out of memory,
// ends the engine.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace ckpt::wire {

/// The engine's first answer states this, so that a stale build is noticed.
constexpr int64_t version = 3;

/// An item is sent as its tag and eight bytes. Those hold the number, or the size of the text or
/// list that follows.
struct Item {
  enum class Tag : char {
    None = 'n',
    Bool = 'b',
    Int = 'i',
    Real = 'd',
    Slot = 'r',
    Text = 's',
    Type = 'y', ///< The name of an element type, as c10 spells it, in any case.
    Failure = 'e',
    List = 'l',
  };

  bool hasText() const { return tag == Tag::Text || tag == Tag::Type || tag == Tag::Failure; }

  Tag tag = Tag::None;
  int64_t integer = 0;
  double real = 0;
  std::string text;
  std::vector<Item> items;
};

inline void append(std::string &out, const Item &item) {
  auto word = item.hasText()                ? static_cast<int64_t>(item.text.size())
              : item.tag == Item::Tag::List ? static_cast<int64_t>(item.items.size())
                                            : item.integer;
  const void *bytes = item.tag == Item::Tag::Real ? static_cast<const void *>(&item.real) : &word;
  out += static_cast<char>(item.tag);
  out.append(static_cast<const char *>(bytes), sizeof word);
  out += item.text;
  for (const Item &part : item.items)
    append(out, part);
}

/// Returns false once the other process has closed the connection.
inline bool read(FILE *in, Item &item) {
  item = {};
  if (std::fread(&item.tag, 1, 1, in) != 1)
    return false;
  void *word = item.tag == Item::Tag::Real ? static_cast<void *>(&item.real) : &item.integer;
  if (std::fread(word, sizeof item.integer, 1, in) != 1)
    return false;
  item.text.resize(item.hasText() ? item.integer : 0);
  item.items.resize(item.tag == Item::Tag::List ? item.integer : 0);
  for (Item &part : item.items)
    if (!read(in, part))
      return false;
  return std::fread(item.text.data(), 1, item.text.size(), in) == item.text.size();
}

} // namespace ckpt::wire
