// The calling conventions of x86-64: System V's, Windows's, and those of LLVM and of languages' runtimes.
#include <algorithm>
#include "lower/abi/calling_state.h"

#include "lower/abi/placer.h"
#include "support/error.h"
#include "targets/x86/handlers.h"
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

constexpr Reg kSwiftIntegerResults[] = {rax, rdx, rcx, r8};
constexpr RegisterRule kSwiftResults[] = {
    {kInGpr, kSwiftIntegerResults}, {kInXmm & ~kHalfParcel, std::span(kXmm).first(4)}, kResults[2]};
constexpr RegisterRule kOpenClArguments[] = {{kInGpr, std::span(kIntegerArguments).first(4)}, kArguments[1]};
constexpr RegisterRule kOpenClResults[] = {
    kResults[0], {kFloatParcel, std::span(kXmm).first(4)}, kResults[1], kResults[2], kResults[3]};

// The registers of the STG machine, from Base, Sp and Hp on.
constexpr Reg kHaskellIntegers[] = {r13, rbp, r12, rbx, r14, rsi, rdi, r8, r9, r15};
constexpr RegisterRule kHaskellArguments[] = {{kInGpr, kHaskellIntegers},
                                              {kFloatParcel | kVectorParcel, std::span(kXmm).subspan(1, 6)}};

constexpr Reg kAllXmm[] = {xmm0, xmm1, xmm2,  xmm3,  xmm4,  xmm5,  xmm6,  xmm7,
                           xmm8, xmm9, xmm10, xmm11, xmm12, xmm13, xmm14, xmm15};
constexpr Reg kRegcallIntegers[] = {rax, rcx, rdx, rdi, rsi, r8, r9, r12, r13, r14, r15};
constexpr RegisterRule kRegcallRules[] = {{kInGpr, kRegcallIntegers}, {kInXmm, kAllXmm}};
constexpr Reg kAnyIntegers[] = {rax, rcx, rdx, rsi, rdi, r8, r9, r10, rbx, r14, r15, r12, r13};
constexpr RegisterRule kAnyArguments[] = {{kInGpr, kAnyIntegers}, {kInXmm, kAllXmm}};

constexpr UnitMask kUpperVectors = kVectors & -unit(xmm8);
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

void place_for_open_cl(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    placer.place_next(parcel);
    if ((parcel.kind & kInGpr) != 0 && parcel.reg == Reg::None)
      unsupported("intel_ocl_bicc is not supported with more than four words of integer arguments");
  }
}

// llc leaves these to C's rules, which know only the first few registers. Gives false, for any other type.
bool refuse_short_floats(const Module& module, Type type) {
  if (type.is_composite()) {
    for (const Type member : module.composite(type).members) refuse_short_floats(module, member);
  } else if (type.is_short_float()) {
    unsupported("x86_regcallcc is not supported with a value of type {}", to_string(type));
  }
  return false;
}

void place_for_regcall(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  refuse_short_floats(placer.lowering().module, type);
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    if (parcel.kind == kExtendedParcel) unsupported("x86_regcallcc is not supported with an argument of type x86_fp80");
    placer.place_next(parcel);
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
          .swift = {r13, r12, r14},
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
constexpr Variants kFastTls(preserving(kCalleeSaved | units({rcx, rdx, rsi, r8, r9, r10, r11})));
constexpr Variants kOpenCl([] {
  Convention made = preserving(kCalleeSaved | kUpperVectors, kOpenClArguments, kOpenClResults);
  made.place = place_for_open_cl;
  return made;
}());
constexpr Variants kTail(with_guaranteed_tail_calls(kFast.plain));
constexpr Variants kInterrupt(for_interrupts(kStandard.plain));

constexpr Convention for_swift(UnitMask callee_saved) {
  Convention made = preserving(callee_saved, kArguments, kSwiftResults);
  made.result_address = rax;
  made.returned_address = Reg::None;
  return made;
}
constexpr Variants kSwift(for_swift(kCalleeSaved));
constexpr Variants kSwiftTail(with_guaranteed_tail_calls(for_swift(kCalleeSaved & ~units({r13, r14}))));

constexpr Variants kGraal([] {
  Convention made = kStandard.plain;
  made.reserved = units({r14, r15});
  return made;
}());

constexpr Variants kHaskell([] {
  Convention made = preserving(0, kHaskellArguments);
  made.cutting.extended_bits = 64;
  made.place = place_in_registers;
  made.swift = {};
  made.guarantees_tail_calls = true;
  return made;
}());

constexpr Variants kRegcall([] {
  Convention made = preserving(kCalleeSaved | kUpperVectors, kRegcallRules, kRegcallRules);
  made.place = place_for_regcall;
  made.cutting.returns_in_memory = refuse_short_floats;
  made.nest = Reg::None;
  made.swift = {};
  made.keeps_arguments = false;
  made.all_return_alike = [](Type /*type*/, size_t parcels) { return parcels <= 1; };
  return made;
}());

// Whatever is patched in keeps whole vector registers.
constexpr Variants kAnyRegister = [] {
  Convention made = preserving(kIntegers | kVectors, kAnyArguments);
  made.place = place_in_registers;
  made.nest = Reg::None;
  made.swift = {};
  Variants all(made);
  all.with_avx.clobbered = 0;
  return all;
}();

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

constexpr UnitMask kWindowsVectors = kVectors & -unit(xmm6);

constexpr Convention for_windows(UnitMask callee_saved) {
  Convention made = preserving(callee_saved, kWindowsArguments);
  made.cutting.largest_argument = kWord;
  made.place = place_by_position;
  made.place_byval = place_address_of_copy;
  made.list = &kPointerList;
  made.result_stack = &kX87FloatResults;
  made.variadic_count = Reg::None;
  return made;
}

struct WindowsVariants {
  explicit constexpr WindowsVariants(const Convention& given)
      : plain(given), soft(without_sse(given)), with_avx(using_avx(given)) {
    with_avx.half_kept = given.callee_saved & kWindowsVectors;
  }

  const Convention* choose(Features features) const {
    return (features & feature::sse2) == 0 ? &soft : (features & feature::avx) == 0 ? &plain : &with_avx;
  }

  Convention plain, soft, with_avx;
};

constexpr WindowsVariants kWindows([] {
  Convention made = for_windows(kCalleeSaved | units({rsi, rdi}) | kWindowsVectors);
  made.home_bytes = 4 * kWord;
  made.makes_tail_calls = true;
  return made;
}());

constexpr WindowsVariants kWindowsFast([] {
  Convention made = kWindows.plain;
  made.results = kFastResults;
  return made;
}());

constexpr WindowsVariants kWindowsSwift([] {
  Convention made = kWindows.plain;
  made.results = kSwiftResults;
  made.returned_address = Reg::None;
  return made;
}());

// As in llc, the callers of these leave no homes for the arguments.
constexpr WindowsVariants kWindowsPreserveMost(for_windows((kIntegers & ~unit(r11)) | kWindowsVectors));
constexpr WindowsVariants kWindowsPreserveAll = [] {
  WindowsVariants all(for_windows((kIntegers & ~unit(r11)) | kVectors));
  all.with_avx.half_kept = 0;
  return all;
}();

// Those of 32-bit mode stand for the system's own.
bool is_plain(CallingConv which) {
  return which == CallingConv::C || which == CallingConv::X86Stdcall || which == CallingConv::X86Fastcall ||
         which == CallingConv::X86Thiscall;
}

// Those that no variadic function may have, and that are the same on both systems.
const Variants* fixed_variants(CallingConv which) {
  switch (which) {
    case CallingConv::Ghc: return &kHaskell;
    case CallingConv::AnyRegister: return &kAnyRegister;
    case CallingConv::X86Interrupt: return &kInterrupt;
    default: return nullptr;
  }
}

const Variants* system_v_variants(CallingConv which, bool variadic) {
  if (is_plain(which) || which == CallingConv::X86_64SysV) return &kStandard;
  switch (which) {
    case CallingConv::Fast: return &kFast;
    case CallingConv::Cold: return &kCold;
    case CallingConv::PreserveMost: return &kPreserveMost;
    case CallingConv::PreserveAll: return &kPreserveAll;
    case CallingConv::PreserveNone: return &kPreserveNone;
    case CallingConv::FastTls: return &kFastTls;
    case CallingConv::OpenCl: return variadic ? nullptr : &kOpenCl;
    case CallingConv::Graal: return &kGraal;
    case CallingConv::Tail: return variadic ? &kFast : &kTail;
    case CallingConv::Swift: return variadic ? nullptr : &kSwift;
    case CallingConv::SwiftTail: return variadic ? nullptr : &kSwiftTail;
    case CallingConv::X86Regcall: return variadic ? nullptr : &kRegcall;
    default: return variadic ? nullptr : fixed_variants(which);
  }
}

// movabsq $address, %r11; callq *%r11
void call_address(u64 address, Vec<u8>& code) {
  for (const u8 byte : {0x49, 0xBB}) code.push_back(byte);
  for (unsigned at = 0; at < 64; at += 8) code.push_back(static_cast<u8>(address >> at));
  for (const u8 byte : {0x41, 0xFF, 0xD3}) code.push_back(byte);
}
constexpr Patching kPatching{.scratch = unit(r11), .granule = 1, .call = call_address};

class SystemV final : public X86Lowering {
 public:
  SystemV() : X86Lowering(long_mode_facts(), system_v_addresses(), asm_hooks()) {}

  NodeId call_routine(Lowering& lowering, std::string_view name, Type result, Nodes args) const override;
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;
  void enter(Lowering& lowering) const override { choose_kept_registers(lowering); }

  // The room for a tail call's arguments may lie between it and the return address.
  NodeId frame_pointer_value(Lowering& lowering) const override {
    if (lowering.calling.convention->popped == Popped::Nothing) return X86Lowering::frame_pointer_value(lowering);
    return lowering.make(op::frame_pointer, kI64, {});
  }
};

}  // namespace

LoweringHooks::Facts long_mode_facts() {
  LoweringHooks::Facts facts = common_facts(kBasePointers);
  facts.return_address_bytes = kWord;
  facts.patching = &kPatching;
  return facts;
}

const Convention* system_v_convention(Features features, bool variadic) { return kStandard.choose(features, variadic); }

const Convention* windows_convention(CallingConv which, Features features, bool variadic) {
  if (is_plain(which) || which == CallingConv::Cold || which == CallingConv::Win64) return kWindows.choose(features);
  if (which == CallingConv::Fast) return kWindowsFast.choose(features);
  if (which == CallingConv::X86_64SysV) return kStandard.choose(features, variadic);
  if (which == CallingConv::Swift) return kWindowsSwift.choose(features);
  if (variadic) return nullptr;
  if (which == CallingConv::PreserveMost) return kWindowsPreserveMost.choose(features);
  if (which == CallingConv::PreserveAll) return kWindowsPreserveAll.choose(features);
  const Variants* variants = which == CallingConv::PreserveNone ? &kPreserveNone : fixed_variants(which);
  return variants != nullptr ? variants->choose(features, false) : nullptr;
}

const Convention* SystemV::convention(CallingConv which, Features features, bool variadic) const {
  if (which == CallingConv::Win64) return kWindows.choose(features);
  const Variants* variants = system_v_variants(which, variadic);
  return variants != nullptr ? variants->choose(features, variadic) : nullptr;
}

// Such code runs beside a library that has no routines for soft floats, and takes others in xmm registers.
NodeId SystemV::call_routine(Lowering& lowering, std::string_view /*name*/, Type result, Nodes args) const {
  const auto is_float = [&](NodeId arg) { return lowering.type_of(arg).is_float(); };
  if (has_only_x87(lowering.info.features) && (result.is_float() || std::ranges::any_of(args, is_float)))
    unsupported("floats are not supported on x86-64 with the x87 but without SSE2");
  return {};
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
