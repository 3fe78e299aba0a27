// Gives the annotations of an archive their types, and says which type may stand for which.
#pragma once

#include "Script/ScriptProgram.h"

namespace ckpt::translate {

/// `program` has the classes that an annotation may name.
Expected<syntax::TypeRef> typeOf(const syntax::Expr &annotation, const ScriptProgram &program);
Expected<syntax::TypeRef> typeOf(const ScriptClass &declared, const ScriptProgram &program);
bool accepts(const syntax::Type &wanted, const syntax::Type &given, const ScriptProgram &program);

/// Whether code can reach attributes by name through a value of this type. A value must never be
/// given such a type falsely, or the archive's code could reach Python's own objects.
bool mentionsClass(const syntax::Type &type);

/// A list, a tuple or a dict of these elements, with its type.
syntax::ExprRef typedDisplay(syntax::Expr::Kind kind, syntax::Exprs elements);

/// The elements of a pickled list or tuple, or the keys and values of a dict in turn.
std::optional<SmallVector<Value *>> partsOf(Value *value);

/// A pickled value as a literal, or null if it has more than `most` parts. `other` converts each
/// part that is not plain data, and returns null to give up.
syntax::ExprRef literalOf(Value *value, uint64_t most,
                          function_ref<syntax::ExprRef(Value *)> other);

} // namespace ckpt::translate
