// The attributes that bear on code generation. The readers drop the rest.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/type.h"

namespace tessera {

// Numbered as in the IR's `cc N`; other numbers occur too.
enum class CallingConv : u16 {
  C = 0,
  Fast = 8,
  Cold = 9,
  Ghc = 10,
  PreserveMost = 14,
  PreserveAll = 15,
  X86Stdcall = 64,
  X86Fastcall = 65,
  X86Thiscall = 70,
  Aapcs = 67,
  AapcsVfp = 68,
  Swift = 16,
  Tail = 18,
  X86_64SysV = 78,
  Win64 = 79,
};

struct ParamAttrs {
  bool zero_ext : 1 = false;
  bool sign_ext : 1 = false;
  bool no_ext : 1 = false;
  bool in_reg : 1 = false;
  bool sret : 1 = false;
  bool byval : 1 = false;
  bool nest : 1 = false;
  bool returned : 1 = false;
  bool exotic : 1 = false;  // inalloca, preallocated or one of Swift's, which no target implements
  u32 align = 0;            // in bytes; zero when not given
  u32 stack_align = 0;
  Type pointee;  // of byval, sret or elementtype
};

struct FunctionAttrs {
  bool no_unwind : 1 = false;
  bool no_return : 1 = false;
  bool uwtable : 1 = false;
  bool returns_twice : 1 = false;
  bool no_builtin : 1 = false;
  bool non_lazy_bind : 1 = false;
  bool no_red_zone : 1 = false;
  bool no_implicit_float : 1 = false;
  bool naked : 1 = false;
  bool opt_none : 1 = false;
  bool opt_size : 1 = false;
  bool min_size : 1 = false;
  bool cold : 1 = false;
  bool strict_fp : 1 = false;
  bool no_cf_check : 1 = false;
  bool stack_protector : 1 = false;   // ssp, sspstrong or sspreq
  bool always_protected : 1 = false;  // sspreq
  bool other_protection : 1 = false;  // safestack, shadowcallstack or speculative_load_hardening
  u32 stack_align = 0;
  std::vector<std::pair<std::string, std::string>> strings;  // "target-cpu" and the like

  std::optional<std::string_view> find(std::string_view key) const {
    for (const auto& [name, value] : strings)
      if (name == key) return value;
    return std::nullopt;
  }
};

}  // namespace tessera
