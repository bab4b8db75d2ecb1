// The attributes that bear on code generation. requests.def says why the readers may drop the rest.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/type.h"

namespace tessera {

struct Request;

// The keywords that are honoured, numbered as in bitcode. Other numbers occur too.
enum class Attribute : u32 {
  Harmless = 0,
  Align = 1,
  AlwaysInline = 2,
  ByVal = 3,
  InlineHint = 4,
  InReg = 5,
  MinSize = 6,
  Naked = 7,
  Nest = 8,
  NoBuiltin = 10,
  NoDuplicate = 12,
  NoImplicitFloat = 13,
  NoInline = 14,
  NonLazyBind = 15,
  NoRedZone = 16,
  NoReturn = 17,
  NoUnwind = 18,
  OptSize = 19,
  ReadNone = 20,
  ReadOnly = 21,
  Returned = 22,
  ReturnsTwice = 23,
  SignExt = 24,
  AlignStack = 25,
  Ssp = 26,
  SspReq = 27,
  SspStrong = 28,
  Sret = 29,
  UwTable = 33,
  ZeroExt = 34,
  Cold = 36,
  OptNone = 37,
  InAlloca = 38,
  SwiftSelf = 46,
  SwiftError = 47,
  StrictFp = 54,
  NoCfCheck = 56,
  ShadowCallStack = 58,
  WillReturn = 61,
  NoMerge = 66,
  NullPointerIsValid = 67,
  Hot = 72,
  SwiftAsync = 75,
  ElementType = 77,
  ReturnThunk = 84,
  Memory = 86,
  NoExt = 99,
  LastKnown = 105,
};

// Numbered as in the IR's `cc N`; other numbers occur too.
enum class CallingConv : u16 {
  C = 0,
  Fast = 8,
  Cold = 9,
  Ghc = 10,
  AnyRegister = 13,
  PreserveMost = 14,
  PreserveAll = 15,
  Swift = 16,
  FastTls = 17,
  Tail = 18,
  SwiftTail = 20,
  PreserveNone = 21,
  X86Stdcall = 64,
  X86Fastcall = 65,
  Apcs = 66,
  Aapcs = 67,
  AapcsVfp = 68,
  X86Thiscall = 70,
  OpenCl = 77,
  X86_64SysV = 78,
  Win64 = 79,
  X86Interrupt = 83,
  X86Regcall = 92,
  VectorCalls = 97,
  Graal = 107,
  NonSecure = 1024,  // none of LLVM's: C's, between the secure state and code that it does not trust
};

struct ParamAttrs {
  enum class Role : u8 { None, SwiftSelf, SwiftError, SwiftAsync, InAlloca };

  bool zero_ext : 1 = false;
  bool sign_ext : 1 = false;
  bool no_ext : 1 = false;
  bool in_reg : 1 = false;
  bool sret : 1 = false;
  bool byval : 1 = false;
  bool nest : 1 = false;
  bool returned : 1 = false;
  Role role = Role::None;
  u8 refused = 0;  // the number of a keyword that no target implements
  u32 align = 0;   // in bytes; zero when not given
  u32 stack_align = 0;
  Type pointee;  // of byval, inalloca, sret or elementtype
};

// What a function or a call tells the optimiser.
struct CallHints {
  bool always_inline : 1 = false;
  bool inline_hint : 1 = false;
  bool no_inline : 1 = false;
  bool no_duplicate : 1 = false;
  bool no_merge : 1 = false;
  bool never_reads : 1 = false;
  bool never_writes : 1 = false;
  bool will_return : 1 = false;

  void join(CallHints more) {
    always_inline |= more.always_inline;
    inline_hint |= more.inline_hint;
    no_inline |= more.no_inline;
    no_duplicate |= more.no_duplicate;
    no_merge |= more.no_merge;
    never_reads |= more.never_reads;
    never_writes |= more.never_writes;
    will_return |= more.will_return;
  }
};

// The number of `memory(...)` has two bits for each kind of place: whether it is read, and whether it is written.
inline constexpr u64 kMemoryReads = 0x55555555, kMemoryWrites = 0xaaaaaaaa;

struct FunctionAttrs {
  CallHints hints;
  bool null_is_valid : 1 = false;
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
  bool hot : 1 = false;
  bool strict_fp : 1 = false;
  bool no_cf_check : 1 = false;
  bool shadow_call_stack : 1 = false;
  bool return_thunk : 1 = false;
  bool stack_protector : 1 = false;      // ssp, sspstrong or sspreq
  bool always_protected : 1 = false;     // sspreq
  bool forbids_calls : 1 = false;        // "dontcall-error" or "dontcall-warn"
  bool names_trap : 1 = false;           // "trap-func-name"
  bool non_secure : 1 = false;           // "cmse_nonsecure_call"
  bool keeps_all_registers : 1 = false;  // "no_caller_saved_registers"
  bool keeps_no_registers : 1 = false;   // "no_callee_saved_registers"
  u32 stack_align = 0;
  // One of its attributes that stops a function with them from being compiled, and one that stops a call.
  const Request* refused_in_body = nullptr;
  const Request* refused_in_call = nullptr;
  std::vector<std::pair<std::string, std::string>> strings;  // "target-cpu" and the like

  std::optional<std::string_view> find(std::string_view key) const {
    for (const auto& [name, value] : strings)
      if (name == key) return value;
    return std::nullopt;
  }
};

}  // namespace tessera
