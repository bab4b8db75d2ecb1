// The calling conventions of x86-64: System V's, LLVM's variations on it, and Windows's.
#include "lower/abi/convention.h"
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

constexpr Convention preserving(UnitMask callee_saved, std::span<const RegisterRule> arguments = kArguments,
                                std::span<const RegisterRule> results = kResults) {
  return {.arguments = arguments,
          .results = results,
          .nest = r10,
          .returned_address = rax,
          .variadic_count = rax,
          .callee_saved = callee_saved,
          .clobbered = (kIntegers | kVectors) & ~callee_saved,
          .stacked_kinds = kFloatParcel | kExtendedParcel,
          .stacked_count = 2,
          .stacked_type = kF80,
          .extends_small_results = false,
          .pairs_stay_whole = true,
          .makes_tail_calls = (callee_saved & ~kCalleeSaved) == 0};
}

struct Variants {
  explicit constexpr Variants(const Convention& given) : plain(given), with_avx(given) {
    with_avx.has_vector_pairs = true;
    // A callee without AVX would keep only the lower halves.
    with_avx.clobbered |= kVectors;
    if (given.home_bytes != 0) with_avx.half_kept = given.callee_saved & kVectors;
    variadic_with_avx = with_avx;
    variadic_with_avx.stacks_vector_pairs = true;
  }

  const Convention* choose(Features features, bool variadic) const {
    return (features & feature::avx) == 0 ? &plain : variadic ? &variadic_with_avx : &with_avx;
  }

  Convention plain, with_avx, variadic_with_avx;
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
    placer.byval_words.push_back(
        {.type = bits, .reg = general, .value = lowering.convert(Op::Bitcast, bits, parcel.value)});
  }
}

constexpr Variants kWindows([] {
  Convention made = preserving(kCalleeSaved | units({rsi, rdi}) | (kVectors & -unit(xmm6)), kWindowsArguments);
  made.variadic_count = Reg::None;
  made.home_bytes = 4 * kWord;
  made.stacked_kinds = 0;
  made.makes_tail_calls = made.byval_by_reference = made.large_by_reference = true;
  made.place = place_by_position;
  return made;
}());

constexpr Reg kBasePointers[] = {rbx, r15, r14, r13, r12};

}  // namespace

LoweringHooks::Facts SystemV::own_facts() {
  Facts facts = common_facts();
  facts.base_pointers = kBasePointers;
  facts.list_bytes = 24;
  return facts;
}

const Convention* windows_convention(Features features) { return kWindows.choose(features, false); }

std::string_view SystemV::data_layout() const {
  return "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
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

}  // namespace tessera::x86
