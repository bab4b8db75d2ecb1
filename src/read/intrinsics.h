// What a call to each llvm.* function becomes in the graph.
#pragma once

#include "ir/module.h"
#include "ir/source_map.h"

namespace tessera::read {

struct IntrinsicInfo {
  enum class Kind : u8 {
    None,       // not an intrinsic
    Dropped,    // it has no code and no result
    Operation,  // `op` on the arguments, less any constant ones at the end
    Other,      // Op::Intrinsic
    Malformed,  // declared with a signature that the intrinsic cannot have
  };
  Kind kind = Kind::None;
  Op op = Op::Intrinsic;
  u16 constant_arguments = 0;                    // a bit for each argument that must be an integer constant
  std::optional<DebugRecord::Kind> record = {};  // that a dropped call stands for
  bool has_alignment_argument = false;           // before the last, as an old memcpy has
};

// `word` is "value", "declare" and so on.
std::optional<DebugRecord::Kind> record_named(std::string_view word);

IntrinsicInfo classify_intrinsic(const Global& function, const Module& module);

}  // namespace tessera::read
