// Which keys a statement takes and gives, by the text of its patterns.
#pragma once

#include "Rules/Language/Transcript.h"

namespace ckpt {

/// Says what is wrong with the keys of one change, or nothing.
std::string faultInKeys(const Transcript::Statement &statement, const Transcript::Change &change);

/// A key that the statement's pattern matches but that the statement has not handled, if there is
/// one.
std::optional<std::string> findMissedKey(const Transcript::Statement &statement);

} // namespace ckpt
