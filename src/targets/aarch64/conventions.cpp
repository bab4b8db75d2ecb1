// The AAPCS64 calling convention, and LLVM's variations on it.
#include "lower/abi/convention.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

using namespace reg;

constexpr Reg kIntegers[] = {x0, x1, x2, x3, x4, x5, x6, x7};
constexpr Reg kVectors[] = {q0, q1, q2, q3, q4, q5, q6, q7};
constexpr Reg kFloats[] = {d0, d1, d2, d3, d4, d5, d6, d7};
constexpr RegisterRule kRules[] = {{kIntegerParcel | kNarrowParcel, kIntegers},
                                   {kVectorParcel | kQuadParcel, kVectors},
                                   {kFloatParcel | kHalfParcel, kFloats}};

// The instructions that call say that they change the link register.
constexpr UnitMask kCalleeSaved = units(x19, x30) | units(d8, d15);

constexpr Convention preserving(UnitMask callee_saved) {
  return {.arguments = kRules,
          .results = kRules,
          .nest = x15,
          .result_address = x8,
          .callee_saved = callee_saved,
          .clobbered = units(x0, upper15) & ~callee_saved & ~unit(sp),
          .splits_start_even = true,
          .arrays_stay_whole = true,
          .has_half_vectors = true,
          .makes_tail_calls = callee_saved == kCalleeSaved};
}

constexpr Convention kStandard = preserving(kCalleeSaved);
constexpr Convention kPreserveMost = preserving(kCalleeSaved | units(x9, x15));

constexpr GuardSlot kGuardSlots[] = {{System::kFuchsia, -16}, {System::kAndroid, 40}};
constexpr Reg kBasePointers[] = {x19, x28, x27, x26, x25};

}  // namespace

Aapcs::Aapcs()
    : LoweringHooks({.stack_pointer = sp,
                     .frame_pointer = kFramePointer,
                     .base_pointers = kBasePointers,
                     .stack_align = 16,
                     .current_address = op::current_address,
                     .set_stack_pointer = op::set_stack_pointer,
                     .got = op::got,
                     .thread_pointer = op::thread_pointer,
                     .exception_registers = {x0, x1},
                     .list_bytes = 32,
                     .other_clobbers = "nzcv fpcr fpmr ffr vg za zt0 sp wsp xzr wzr x17 w17 r17 x31 w31 r31 p# pn#",
                     .flow_protection = FlowProtection::PointerAuthentication,
                     .stepping_pointers = 8,
                     .guard_slots = kGuardSlots}) {}

std::string_view Aapcs::data_layout() const {
  return "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32";
}

// Android and Fuchsia keep their own value in x18, and a module need not say so.
UnitMask Aapcs::reserved_registers(Features /*features*/) const { return unit(kScratch) | unit(x18); }

bool Aapcs::makes_float(Type /*type*/, i64 bits) const { return (bits & low_bits(32)) == 0; }

const Convention* Aapcs::convention(CallingConv which, Features /*features*/, bool /*variadic*/) const {
  if (which == CallingConv::C || which == CallingConv::Fast || which == CallingConv::Cold) return &kStandard;
  return which == CallingConv::PreserveMost ? &kPreserveMost : nullptr;
}

}  // namespace tessera::aarch64
