// The calling conventions of x86-64: System V's, LLVM's variations on it, and Windows's.
#include "lower/abi/placer.h"
#include "targets/x86/x86_64/abis.h"

namespace tessera::x86 {
namespace {

using namespace reg;

constexpr UnitMask kIntegers = (unit(xmm0) - 1) & ~unit(rsp);
constexpr UnitMask kVectors = (unit(xmm15) << 1) - unit(xmm0);

constexpr u8 kInGpr = kIntegerParcel | kNarrowParcel;
constexpr u8 kInXmm = kHalfParcel | kFloatParcel | kQuadParcel | kVectorParcel;
constexpr Reg kIntegerArguments[] = {rdi, rsi, rdx, rcx, r8, r9};
constexpr Reg kXmm[] = {xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7};
constexpr RegisterRule kArguments[] = {{kInGpr, kIntegerArguments}, {kInXmm, kXmm}};

// The ABI stops at two registers of each kind; the rest are llc's.
constexpr Reg kIntegerResults[] = {rax, rdx, rcx};
constexpr RegisterRule kResults[] = {{kInGpr, kIntegerResults},
                                     {kFloatParcel | kQuadParcel, std::span(kXmm).first(2)},
                                     {kHalfParcel, std::span(kXmm).first(3)},
                                     {kVectorParcel, std::span(kXmm).first(4)}};

constexpr RegisterRule kFastResults[] = {
    kResults[0], {kFloatParcel, std::span(kXmm).first(3)}, kResults[1], kResults[2], kResults[3]};

constexpr Reg kPreserveNoneIntegers[] = {r12, r13, r14, r15, rdi, rsi, rdx, rcx, r8, r9, r11, rax};
constexpr RegisterRule kPreserveNoneArguments[] = {
    {kIntegerParcel, kPreserveNoneIntegers}, {kNarrowParcel, kIntegerArguments}, {kInXmm, kXmm}};

constexpr UnitMask kCalleeSaved = units({rbx, rbp, r12, r13, r14, r15});

// All in registers, or all on the stack and aligned.
void place_pair(ArgumentPlacer& placer, Parcel& low, Parcel& high) {
  const UnitMask before = placer.taken;
  low.reg = placer.take_register(kIntegerParcel);
  high.reg = placer.take_register(kIntegerParcel);
  if (high.reg != Reg::None) return;
  placer.taken = before;
  low.reg = Reg::None;
  low.offset = placer.take_stack(2 * kWord, 2 * kWord);
  high.offset = low.offset + kWord;
}

void place(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  const std::span<Parcel> parcels = placer.cut(type, value, attrs);
  if (type == kI128) return place_pair(placer, parcels[0], parcels[1]);
  for (Parcel& parcel : parcels) placer.place_next(parcel);
}

// A variadic function saves only xmm registers, so what would take a ymm register goes on the stack.
void place_without_ymm(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  if (type == kI128) return place(placer, type, value, attrs);
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    if (parcel.type.total_bits() > 128) {
      placer.stack_naturally(parcel);
    } else {
      placer.place_next(parcel);
    }
  }
}

// The tables differ only from the third register on.
bool all_return_alike(Type /*type*/, size_t parcels) { return parcels <= 2; }

constexpr Convention preserving(UnitMask callee_saved, std::span<const RegisterRule> arguments = kArguments,
                                std::span<const RegisterRule> results = kResults) {
  return {.arguments = arguments,
          .results = results,
          .cutting = {.small_result_bits = 8, .vector_bits = 128, .plan_vector = plan_for_sse},
          .place = place,
          .list = &kSystemVList,
          .result_stack = &kX87Results,
          .nest = r10,
          .returned_address = rax,
          .variadic_count = rax,
          .callee_saved = callee_saved,
          .clobbered = (kIntegers | kVectors) & ~callee_saved,
          .makes_tail_calls = (callee_saved & ~kCalleeSaved) == 0,
          .all_return_alike = all_return_alike};
}

constexpr Convention using_avx(Convention convention) {
  convention.cutting.plan_vector = plan_for_avx;
  // A callee without AVX would keep only the lower halves.
  convention.clobbered |= kVectors;
  return convention;
}

constexpr Convention without_sse(Convention convention) {
  convention.arguments = convention.arguments.first(convention.arguments.size() - 1);
  convention.cutting = {
      .small_result_bits = 8, .half = Carriage::Words, .quad = Carriage::Words, .floats = Carriage::Words};
  convention.callee_saved &= ~kVectors;
  return convention;
}

struct Variants {
  explicit constexpr Variants(const Convention& given)
      : plain(given), soft(without_sse(given)), with_avx(using_avx(given)), variadic_with_avx(with_avx) {
    variadic_with_avx.place = place_without_ymm;
  }

  const Convention* choose(Features features, bool variadic) const {
    if ((features & feature::sse2) == 0) return &soft;
    return (features & feature::avx) == 0 ? &plain : variadic ? &variadic_with_avx : &with_avx;
  }

  Convention plain, soft, with_avx, variadic_with_avx;
};

constexpr Variants kStandard(preserving(kCalleeSaved));
constexpr Variants kFast(preserving(kCalleeSaved, kArguments, kFastResults));
constexpr Variants kCold(preserving((kIntegers | kVectors) & ~unit(rax)));
constexpr Variants kPreserveMost(preserving(kIntegers & ~unit(r11)));
constexpr Variants kPreserveAll(preserving((kIntegers | kVectors) & ~unit(r11)));
constexpr Variants kPreserveNone(preserving(unit(rbp), kPreserveNoneArguments));
constexpr auto kPreserveNoneNumber = static_cast<CallingConv>(21);

// The first four arguments each have a register of either kind. A variadic callee looks only in the general one.
constexpr Reg kWindowsIntegers[] = {rcx, rdx, r8, r9};
constexpr RegisterRule kWindowsArguments[] = {{kInGpr, kWindowsIntegers}, {kInXmm, std::span(kXmm).first(4)}};

void place_by_position(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  Lowering& lowering = placer.lowering();
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    const unsigned position = placer.registers_taken(kIntegerParcel);
    const Reg general = parcel.reg = placer.take_register(kIntegerParcel);
    if (general == Reg::None) parcel.offset = placer.take_stack(kWord, kWord);
    if (general == Reg::None || (parcel.kind & kInGpr) != 0) continue;
    parcel.reg = kXmm[position];
    placer.taken |= unit(parcel.reg);
    if (!value || !placer.is_variadic) continue;
    const Type bits = parcel.type.as_integer();
    placer.extras.push_back({.type = bits, .reg = general, .value = lowering.convert(Op::Bitcast, bits, parcel.value)});
  }
}

constexpr Convention kWindows = [] {
  Convention made = preserving(kCalleeSaved | units({rsi, rdi}) | (kVectors & -unit(xmm6)), kWindowsArguments);
  made.cutting.largest_argument = kWord;
  made.place = place_by_position;
  made.place_byval = place_address_of_copy;
  made.list = &kPointerList;
  made.result_stack = nullptr;
  made.variadic_count = Reg::None;
  made.home_bytes = 4 * kWord;
  made.makes_tail_calls = true;
  return made;
}();

constexpr Convention kWindowsWithAvx = [] {
  Convention made = using_avx(kWindows);
  made.half_kept = made.callee_saved & kVectors;
  return made;
}();

constexpr Convention kWindowsWithoutSse = without_sse(kWindows);

class SystemV final : public X86Lowering {
 public:
  SystemV() : X86Lowering(common_facts(kBasePointers), system_v_addresses(), asm_hooks()) {}

  const Convention* convention(CallingConv which, Features features, bool variadic) const override;
};

}  // namespace

const Convention* system_v_convention(Features features, bool variadic) { return kStandard.choose(features, variadic); }

const Convention* windows_convention(Features features) {
  if ((features & feature::sse2) == 0) return &kWindowsWithoutSse;
  return (features & feature::avx) != 0 ? &kWindowsWithAvx : &kWindows;
}

const Convention* SystemV::convention(CallingConv which, Features features, bool variadic) const {
  if (which == CallingConv::C || which == CallingConv::X86_64SysV) return kStandard.choose(features, variadic);
  if (which == CallingConv::Win64) return windows_convention(features);
  if (which == CallingConv::Fast) return kFast.choose(features, variadic);
  if (which == CallingConv::Cold) return kCold.choose(features, variadic);
  if (which == CallingConv::PreserveMost) return kPreserveMost.choose(features, variadic);
  if (which == CallingConv::PreserveAll) return kPreserveAll.choose(features, variadic);
  return which == kPreserveNoneNumber ? kPreserveNone.choose(features, variadic) : nullptr;
}

const LoweringHooks& system_v_lowering() {
  static const SystemV hooks;
  return hooks;
}

const SetupHooks& system_v_setup() {
  static const X86Setup hooks(
      {.data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
       .guard_slots = kGuardSlots,
       .protections = kProtections,
       .has_any_stack_align = true,
       .has_soft_float = true});
  return hooks;
}

}  // namespace tessera::x86
