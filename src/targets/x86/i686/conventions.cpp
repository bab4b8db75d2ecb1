// The calling conventions of 32-bit Linux: cdecl with regparm, stdcall, fastcall, thiscall, and LLVM's fastcc.
#include "lower/abi/placer.h"
#include "support/error.h"
#include "targets/x86/handlers.h"
#include "targets/x86/i686/hooks.h"

namespace tessera::i686 {
namespace {

using namespace reg;

constexpr u8 kInGpr = kIntegerParcel | kNarrowParcel;
constexpr Reg kGeneral[] = {rax, rdx, rcx}, kFastGeneral[] = {rcx, rdx};
constexpr Reg kXmm[] = {xmm0, xmm1, xmm2, xmm3};
constexpr auto kThreeXmm = std::span(kXmm).first(3);

// Whether an integer gets a general register depends on more than its kind, so `place` decides that.
constexpr RegisterRule kOnStack[] = {{kInGpr, {}}};
constexpr RegisterRule kArguments[] = {{kInGpr, {}}, {kVectorParcel, kThreeXmm}};
constexpr RegisterRule kFastArguments[] = {{kInGpr, {}}, {kVectorParcel | kFloatParcel, kThreeXmm}};
constexpr RegisterRule kResults[] = {{kInGpr, kGeneral}, {kVectorParcel, kXmm}, {kHalfParcel, kThreeXmm}};
constexpr RegisterRule kFastResults[] = {kResults[0], {kFloatParcel, kThreeXmm}, kResults[1], kResults[2]};

std::span<const Reg> general_registers(CallingConv which, const ParamAttrs& attrs) {
  if (which == CallingConv::X86Thiscall) return std::span(kFastGeneral).first(attrs.sret ? 0 : 1);
  if (which == CallingConv::Fast || (which == CallingConv::X86Fastcall && attrs.in_reg)) return kFastGeneral;
  return std::span(kGeneral).first(attrs.in_reg ? 3 : 0);
}

template <CallingConv kWhich>
void place(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  const bool aligns_wide = kWhich == CallingConv::C || kWhich == CallingConv::X86Stdcall;
  if (aligns_wide && (type == kI128 || type == kF128)) placer.take_stack(0, 16);
  if (placer.is_past_named && is_aligned_vector(type)) placer.take_stack(0, type.total_bits() / 8);
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    const bool is_general = (parcel.kind & kInGpr) != 0;
    for (const Reg reg : general_registers(kWhich, attrs))
      if (is_general && parcel.reg == Reg::None && (placer.taken & unit(reg)) == 0)
        placer.taken |= unit(parcel.reg = reg);
    if (!is_general) parcel.reg = placer.take_register(parcel.kind);
    const u32 bytes = parcel.type.store_bytes();
    const bool is_aligned = bytes >= 16 || (kWhich == CallingConv::Fast && parcel.type == kF64);
    if (parcel.reg == Reg::None) parcel.offset = placer.take_stack(bytes, is_aligned ? bytes : kWord);
  }
}

// It would move them to vector registers.
void refuse_floats_in_reg(Type type) {
  if (type == kF32 || type == kF64) unsupported("the attribute inreg is not supported on a {}", to_string(type));
}

// Only fastcc keeps floats off the x87's stack.
bool all_return_alike(Type type, size_t parcels) { return parcels <= 2 && is_returned_in_words(type); }

// For each float unit: the x87, SSE2, AVX and none.
template <CallingConv kWhich>
constexpr std::array<Convention, 4> variants(bool variadic = false) {
  constexpr UnitMask kCalleeSaved = units({rbx, rbp, rsi, rdi});
  constexpr bool kIsFast = kWhich == CallingConv::Fast;
  Convention plain{.arguments = kOnStack,
                   .results = kResults,
                   .cutting = {.small_result_bits = 8, .half = Carriage::Words, .quad = Carriage::Words},
                   .place = place<kWhich>,
                   .list = &kPointerList,
                   .result_stack = &kX87Results,
                   .nest = kWhich == CallingConv::C || kWhich == CallingConv::X86Stdcall ? rcx : rax,
                   .returned_address = rax,
                   .callee_saved = kCalleeSaved,
                   .clobbered = units({rax, rcx, rdx}) | (unit(xmm8) - unit(xmm0)),
                   .slot_bytes = kWord,
                   .popped = kIsFast                    ? Popped::Nothing
                             : kWhich == CallingConv::C ? Popped::ResultAddress
                                                        : Popped::Arguments,
                   .jump_registers = units({rax, rcx, rdx}),
                   .all_return_alike = all_return_alike};
  Convention sse = plain;
  if (!variadic) sse.arguments = kIsFast ? kFastArguments : kArguments;
  if (kIsFast) sse.results = kFastResults;
  sse.cutting.half = Carriage::LowBits;
  sse.cutting.vector_bits = 128;
  sse.cutting.plan_vector = plan_for_sse;
  sse.check_in_reg = refuse_floats_in_reg;
  Convention avx = sse;
  avx.cutting.plan_vector = plan_for_avx;
  Convention soft = plain;
  soft.cutting.floats = Carriage::Words;
  return {plain, sse, avx, soft};
}

constexpr auto kCdecl = variants<CallingConv::C>(), kVariadic = variants<CallingConv::C>(true),
               kFast = variants<CallingConv::Fast>(), kStdcall = variants<CallingConv::X86Stdcall>(),
               kFastcall = variants<CallingConv::X86Fastcall>(), kThiscall = variants<CallingConv::X86Thiscall>();

constexpr Convention kInterrupt = for_interrupts(kCdecl[0]);

constexpr Reg kBasePointers[] = {rsi, rdi, rbx};

constexpr LoweringHooks::Facts own_facts() {
  LoweringHooks::Facts facts = common_facts(kBasePointers);
  facts.pairs = {op::join, op::first, op::second};
  return facts;
}

class Linux final : public X86Lowering {
 public:
  Linux() : X86Lowering(own_facts(), address_hooks(), asm_hooks(), &float_hooks()) {}

  const Convention* convention(CallingConv which, Features features, bool variadic) const override;
  void enter(Lowering& lowering) const override { choose_kept_registers(lowering); }
};

}  // namespace

const Convention* Linux::convention(CallingConv which, Features features, bool variadic) const {
  const size_t unit = (features & feature::x87) == 0    ? 3
                      : (features & feature::avx) != 0  ? 2
                      : (features & feature::sse2) != 0 ? 1
                                                        : 0;
  const auto unless_variadic = [&](const auto& all) { return &(variadic ? kVariadic : all)[unit]; };
  switch (which) {
    case CallingConv::C:
    case CallingConv::Cold: return unless_variadic(kCdecl);
    case CallingConv::Fast: return unless_variadic(kFast);
    case CallingConv::X86Stdcall: return unless_variadic(kStdcall);
    case CallingConv::X86Fastcall: return unless_variadic(kFastcall);
    case CallingConv::X86Thiscall: return unless_variadic(kThiscall);
    case CallingConv::X86Interrupt: return variadic ? nullptr : &kInterrupt;
    default: return nullptr;
  }
}

const LoweringHooks& lowering_hooks() {
  static const Linux hooks;
  return hooks;
}

const SetupHooks& setup_hooks() {
  static const X86Setup hooks(
      {.data_layout = "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32-S128",
       .guard_slots = kGuardSlots,
       .protections = kProtections,
       .aligning_traits = System::kKeepsStackAligned,
       .has_any_stack_align = true,
       .has_soft_float = true,
       .has_register_parameters = true});
  return hooks;
}

}  // namespace tessera::i686
