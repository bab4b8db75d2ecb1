// The targets that are built in, and how a triple or llc's -march chooses one.
#pragma once

#include <span>
#include <string_view>

#include "machine/target.h"
#include "machine/target_entry.h"

namespace tessera {

std::span<const TargetEntry> registered_targets();

// `architecture`, if given, overrides the first part of `triple`. With neither, it is the first target.
const Target& find_target(std::string_view triple, std::string_view architecture);

}  // namespace tessera
