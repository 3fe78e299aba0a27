// The modules of an archive, each with what it holds.
#pragma once

#include "Translate/Checker.h"

#include <deque>

namespace ckpt::translate {

struct Instance;

struct Member {
  enum class Role : uint8_t {
    Parameter,
    Buffer,
    OtherTensor, ///< It becomes a buffer that is not in the state dict, so that `to` moves it.
    Child,
    Plain,
  };

  bool holdsTensor() const { return role <= Role::OtherTensor; }

  Role role;
  std::string name;
  syntax::TypeRef type;
  /// Null where `__setstate__` sets it.
  Value *value = nullptr;
  Instance *child = nullptr;
};

struct Instance {
  const Member *find(StringRef name) const;

  const ScriptClass *declared = nullptr;
  const Instance *parent = nullptr;
  /// The module's name in its parent, and its dotted path as in a key of the state dict.
  std::string name, path;
  std::vector<Member> members;
  /// What its `__setstate__` is given, if it has one.
  Value *state = nullptr;
  bool isTraining = false;
  /// Whether the archive holds it, or a module above it, in more than one place.
  bool isShared = false;
  /// If the module is proven to be a torch.nn layer, the constructor call that makes it. In that
  /// call, `self.x` means the child x.
  syntax::ExprRef layer;
};

/// The top module comes first, and each module before its children.
Expected<std::deque<Instance>> findInstances(Checker &checker);

} // namespace ckpt::translate
