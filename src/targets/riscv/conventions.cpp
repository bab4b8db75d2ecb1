// The lp64d calling convention, its variadic arguments, and llc's other conventions.
#include <algorithm>

#include "lower/abi/calling_state.h"
#include "support/error.h"
#include "targets/riscv/hooks.h"

namespace tessera::riscv {
namespace {

using namespace reg;

constexpr u8 kInGpr = kIntegerParcel | kNarrowParcel, kInFpr = kHalfParcel | kFloatParcel;
constexpr i32 kWordBytes = 8, kArgumentRegisters = 8;

// C has the first eight of each, and fastcc all.
constexpr Reg kIntegers[] = {a0, a1, a2, a3, a4, a5, a6, a7, t3, t4, t5, t6};
constexpr Reg kFloats[] = {fa0, fa1, fa2, fa3, fa4, fa5, fa6, fa7, ft0,  ft1,
                           ft2, ft3, ft4, ft5, ft6, ft7, ft8, ft9, ft10, ft11};
constexpr RegisterRule kArguments[] = {{kInGpr, std::span(kIntegers).first(kArgumentRegisters)},
                                       {kInFpr, std::span(kFloats).first(kArgumentRegisters)}};
constexpr RegisterRule kFastArguments[] = {{kInGpr, kIntegers}, {kInFpr, kFloats}};

u64 count_parcels(const Module& module, Type type) {
  if (!type.is_composite()) return u64{std::max(type.lanes(), 1U)} * ((std::max(type.bits(), 1U) + 63) / 64);
  const CompositeType& aggregate = module.composite(type);
  if (aggregate.kind == CompositeType::Kind::Array)
    return std::min<u64>(aggregate.count, 3) * count_parcels(module, aggregate.member(0));
  u64 count = 0;
  for (const Type member : aggregate.members) count += count_parcels(module, member);
  return std::min<u64>(count, 3);
}
bool returns_in_memory(const Module& module, Type type) { return count_parcels(module, type) > 2; }

// The lanes of a vector of halves count as integers.
VectorPlan plan_vector(Type vector) { return {vector.is_short_float() ? kI16 : vector.element()}; }

bool passes_by_reference(Type type) {
  const bool is_words = type.is_integer() || type.is_short_float() || type.bits() > 64;
  return is_words && std::max(type.lanes(), 1U) * ((type.bits() + 63) / 64) > 2;
}

// A float goes as its bits if it matches an ellipsis, or finds no register of its own kind.
void place_parcel(ArgumentPlacer& placer, Parcel& parcel) {
  if ((parcel.kind & kInFpr) != 0) {
    if (!placer.is_past_named) parcel.reg = placer.take_register(parcel.kind);
    if (parcel.reg != Reg::None) return;
    parcel.type = parcel.type.as_integer();
    if (parcel.value) parcel.value = placer.lowering().convert(Op::Bitcast, parcel.type, parcel.value);
  }
  parcel.reg = placer.take_register(kIntegerParcel);
  if (parcel.reg == Reg::None) parcel.offset = placer.take_stack(kWordBytes, kWordBytes);
}

// Two words may be split between a7 and the stack. They are aligned only if wholly on the stack, or after an ellipsis.
void place(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  const bool is_aligned = placer.lowering().module.align_of(type) >= 2 * kWordBytes;
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    const bool is_stacked = placer.registers_taken(kIntegerParcel) == kArgumentRegisters;
    if (parcel.starts_split && is_aligned && (placer.is_past_named || is_stacked)) placer.skip_to_even();
    place_parcel(placer, parcel);
  }
}

// The registers go just below the stack arguments, so that a list is only a pointer.
void save_registers(Lowering& lowering, const ArgumentPlacer& named) {
  CallingState& state = lowering.calling;
  state.named_integers = named.registers_taken(kIntegerParcel);
  incoming_address(lowering, 0);
  state.register_save_area = state.incoming;
  for (const Parcel& parcel : state.forwarded)
    if (is_general(parcel.reg))
      store_at_home(lowering, parcel.value, kWordBytes * static_cast<i32>(index_of(parcel.reg) - index_of(a7) - 1));
}

void start_list(Lowering& lowering, NodeId list) {
  const CallingState& state = lowering.calling;
  const i32 saved = kArgumentRegisters - static_cast<i32>(state.named_integers);
  const NodeId first = incoming_address(lowering, static_cast<i32>(state.incoming_bytes) - kWordBytes * saved);
  lowering.store(first, list, Access::aligned(kWordBytes));
}

NodeId take_from_list(Lowering& lowering, Type type, NodeId list) {
  if (type.is_composite()) unsupported("va_arg of the type {} is not supported", lowering.module.type_name(type));
  const Access access = Access::aligned(kWordBytes);
  Cutter cutter(lowering, plain_convention(lowering).cutting, false);
  Vec<Parcel> parcels(lowering.arena);
  cutter.cut(type, {}, {}, parcels);
  NodeId next = lowering.load(kI64, list, access);
  if (parcels[0].starts_split && lowering.module.align_of(type) > kWordBytes)
    next = lowering.binary(Op::And, lowering.offset(next, 2 * kWordBytes - 1), -2 * i64{kWordBytes});
  for (Parcel& parcel : parcels) {
    parcel.value = lowering.load(parcel.type, next, access);
    next = lowering.offset(next, kWordBytes);
  }
  lowering.store(next, list, access);
  std::span<const Parcel> rest = parcels;
  return cutter.join(type, {}, rest);
}

constexpr VariadicList kList{kWordBytes, save_registers, start_list, take_from_list};

// A function must keep the return address in ra, which the call instructions themselves overwrite.
constexpr UnitMask kSaved = unit(ra) | units(s0, s1) | units(s2, s11) | units(fs0, fs1) | units(fs2, fs11);
constexpr Convention kStandard{.arguments = kArguments,
                               .results = kArguments,
                               .cutting = {.extended_bits = 64,
                                           .small_result_bits = 64,
                                           .trusts_extension = true,
                                           .half = Carriage::Boxed,
                                           .plan_vector = plan_vector,
                                           .passes_by_reference = passes_by_reference,
                                           .returns_in_memory = returns_in_memory},
                               .place = place,
                               .place_byval = place_address_of_copy,
                               .list = &kList,
                               .nest = t2,
                               .callee_saved = kSaved,
                               .clobbered = units(t0, ft11) & ~kSaved};

void place_fast(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    const bool is_float = (parcel.kind & kInFpr) != 0;
    parcel.reg = placer.take_register(parcel.kind);
    const u32 bytes = is_float ? parcel.type.store_bytes() : kWordBytes;
    if (parcel.reg == Reg::None) parcel.offset = placer.take_stack(bytes, bytes);
  }
}

constexpr Convention kFast = [] {
  Convention fast = kStandard;
  fast.arguments = kFastArguments;
  fast.cutting.passes_by_reference = nullptr;
  fast.place = place_fast;
  fast.slot_bytes = 4;
  return fast;
}();

// A linkage table's code may change t1 to t3, and no float register is kept.
constexpr Convention kPreserveMost = [] {
  Convention most = kStandard;
  most.clobbered = units(t1, t2) | unit(t3) | units(ft0, ft11);
  most.callee_saved = (unit(ra) | units(t0, t6)) & ~most.clobbered;
  most.makes_tail_calls = false;
  return most;
}();

// The registers of the STG machine, from Base, Sp and Hp on.
constexpr Reg kHaskellIntegers[] = {s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11};
constexpr Reg kHaskellFloats[] = {fs0, fs1, fs2, fs3, fs4, fs5}, kHaskellDoubles[] = {fs6, fs7, fs8, fs9, fs10, fs11};
constexpr RegisterRule kHaskellArguments[] = {
    {kInGpr, kHaskellIntegers}, {kDoubleParcel, kHaskellDoubles}, {kFloatParcel, kHaskellFloats}};
constexpr Convention kHaskell = [] {
  Convention haskell = kStandard;
  haskell.arguments = kHaskellArguments;
  haskell.place = place_in_registers;
  haskell.callee_saved = unit(ra);
  haskell.clobbered = units(t0, ft11);
  haskell.guarantees_tail_calls = true;
  return haskell;
}();

constexpr Reg kBasePointers[] = {s1, s11, s10, s9};

}  // namespace

Lp64d::Lp64d()
    : LoweringHooks({.stack_pointer = sp,
                     .base_pointers = kBasePointers,
                     .stack_align = 16,
                     .current_address = op::current_address,
                     .set_stack_pointer = op::set_stack_pointer,
                     .exception_registers = {a0, a1},
                     .signs_every_int = true,
                     .loops = {.index_scales = 0, .compares_in_branch = true, .most_variables = 12}},
                    address_hooks(), asm_hooks()) {}

const Convention* Lp64d::convention(CallingConv which, Features /*features*/, bool variadic) const {
  switch (which) {
    case CallingConv::C:
    case CallingConv::Cold: return &kStandard;
    case CallingConv::Fast: return variadic ? &kStandard : &kFast;
    case CallingConv::PreserveMost: return variadic ? nullptr : &kPreserveMost;
    case CallingConv::Ghc: return variadic ? nullptr : &kHaskell;
    default: return nullptr;
  }
}

}  // namespace tessera::riscv
