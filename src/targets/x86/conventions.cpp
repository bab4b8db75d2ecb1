// The System V calling convention for x86-64, and LLVM's variations on it.
#include "lower/convention.h"
#include "targets/x86/description.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::x86 {
namespace {

using namespace reg;

constexpr UnitMask units(std::initializer_list<Reg> registers) {
  UnitMask mask = 0;
  for (const Reg reg : registers) mask |= unit(reg);
  return mask;
}

constexpr UnitMask kIntegers = (unit(xmm0) - 1) & ~unit(rsp);
constexpr UnitMask kVectors = (unit(xmm15) << 1) - unit(xmm0);

constexpr u8 kInGpr = kIntegerPiece | kNarrowPiece;
constexpr u8 kInXmm = kHalfPiece | kFloatPiece | kQuadPiece | kVectorPiece;
constexpr Reg kIntegerArguments[] = {rdi, rsi, rdx, rcx, r8, r9};
constexpr Reg kXmm[] = {xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7};
constexpr RegisterRule kArguments[] = {{kInGpr, kIntegerArguments}, {kInXmm, kXmm}};

// The ABI stops at two registers of each kind; the rest are llc's.
constexpr Reg kIntegerResults[] = {rax, rdx, rcx};
constexpr RegisterRule kResults[] = {{kInGpr, kIntegerResults},
                                     {kFloatPiece | kQuadPiece, std::span(kXmm).first(2)},
                                     {kHalfPiece, std::span(kXmm).first(3)},
                                     {kVectorPiece, std::span(kXmm).first(4)}};

constexpr RegisterRule kFastResults[] = {
    kResults[0], {kFloatPiece, std::span(kXmm).first(3)}, kResults[1], kResults[2], kResults[3]};

constexpr Reg kPreserveNoneIntegers[] = {r12, r13, r14, r15, rdi, rsi, rdx, rcx, r8, r9, r11, rax};
constexpr RegisterRule kPreserveNoneArguments[] = {
    {kIntegerPiece, kPreserveNoneIntegers}, {kNarrowPiece, kIntegerArguments}, {kInXmm, kXmm}};

constexpr UnitMask kCalleeSaved = units({rbx, rbp, r12, r13, r14, r15});

constexpr Convention preserving(UnitMask callee_saved, std::span<const RegisterRule> arguments = kArguments,
                                std::span<const RegisterRule> results = kResults) {
  return {.arguments = arguments,
          .results = results,
          .nest = r10,
          .returned_address = rax,
          .variadic_count = rax,
          .callee_saved = callee_saved,
          .clobbered = (kIntegers | kVectors) & ~callee_saved,
          .stacked_kinds = kFloatPiece | kExtendedPiece,
          .stacked_count = 2,
          .stacked_type = kF80,
          .extends_small_results = false,
          .pairs_stay_whole = true,
          .makes_tail_calls = (callee_saved & ~kCalleeSaved) == 0};
}

constexpr Convention kStandard = preserving(kCalleeSaved);
constexpr Convention kFast = preserving(kCalleeSaved, kArguments, kFastResults);
constexpr Convention kCold = preserving((kIntegers | kVectors) & ~unit(rax));
constexpr Convention kPreserveMost = preserving(kIntegers & ~unit(r11));
constexpr Convention kPreserveAll = preserving((kIntegers | kVectors) & ~unit(r11));
constexpr Convention kPreserveNone = preserving(unit(rbp), kPreserveNoneArguments);
constexpr auto kPreserveNoneNumber = static_cast<CallingConv>(21);

constexpr Reg kBasePointers[] = {rbx, r15, r14, r13, r12};

}  // namespace

SystemV::SystemV()
    : LoweringHooks({.stack_pointer = rsp,
                     .frame_pointer = rbp,
                     .base_pointers = kBasePointers,
                     .stack_align = 16,
                     .current_address = op::current_address,
                     .set_stack_pointer = op::set_stack_pointer,
                     .got = op::got,
                     .thread_pointer = op::thread_pointer,
                     .list_bytes = 24,
                     .absolute = op::absolute,
                     .push_result = op::x87_push,
                     .pop_result = op::x87_pop}) {}

std::string_view SystemV::data_layout() const {
  return "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
}

const Convention* SystemV::convention(CallingConv which, Features /*features*/, bool /*variadic*/) const {
  if (which == CallingConv::C || which == CallingConv::X86_64SysV) return &kStandard;
  if (which == CallingConv::Fast) return &kFast;
  if (which == CallingConv::Cold) return &kCold;
  if (which == CallingConv::PreserveMost) return &kPreserveMost;
  if (which == CallingConv::PreserveAll) return &kPreserveAll;
  return which == kPreserveNoneNumber ? &kPreserveNone : nullptr;
}

// With AVX, llc uses ymm registers for whatever needs more than an xmm register.
bool SystemV::passes_differently(Type type, Features features) const {
  const unsigned lane_bits = type.bits() <= 8 ? 8 : std::bit_ceil(type.bits());
  return (features & feature::avx) != 0 && lane_bits <= 64 && lane_bits * std::bit_ceil(type.lanes()) > 128;
}

}  // namespace tessera::x86
