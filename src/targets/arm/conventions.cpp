// The AAPCS calling convention: its base form, which has floats in general registers, and its VFP form; and
// the variations on it of the older APCS and of languages' runtimes.
#include <algorithm>
#include <array>

#include "families/neon_vectors.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/placer.h"
#include "support/error.h"
#include "targets/arm/lowering_hooks.h"

namespace tessera::arm {
namespace {

using namespace reg;

constexpr Reg kWordRegisters[] = {r0, r1, r2, r3};
constexpr Reg kQuads[] = {q0, q1, q2, q3};
constexpr Reg kDoubles[] = {d0, d1, d2, d3, d4, d5, d6, d7};
constexpr Reg kSingles[] = {s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12, s13, s14, s15};
constexpr u8 kWordKinds = kIntegerParcel | kNarrowParcel;
constexpr RegisterRule kRules[] = {{kWordKinds, kWordRegisters},
                                   {kVectorParcel, kQuads},
                                   {kDoubleParcel, kDoubles},
                                   {kFloatParcel | kHalfParcel, kSingles}};
// The registers of the STG machine, from Base, Sp and Hp on.
constexpr Reg kHaskellWords[] = {r4, r5, r6, r7, r8, r9, r10, r11};
constexpr Reg kHaskellQuads[] = {q4, q5}, kHaskellDoubles[] = {d8, d9, d10, d11};
constexpr Reg kHaskellSingles[] = {s16, s17, s18, s19, s20, s21, s22, s23};
constexpr RegisterRule kHaskellRules[] = {{kWordKinds, kHaskellWords},
                                          {kVectorParcel, kHaskellQuads},
                                          {kDoubleParcel, kHaskellDoubles},
                                          {kFloatParcel, kHaskellSingles}};
constexpr u32 kSlotBytes = 4, kDoubleWord = 8;

bool is_word(const Parcel& parcel) { return (parcel.kind & kWordKinds) != 0; }

// Whether it starts at an even register, or stack slot. As in llc, an fp128 does not.
bool starts_even(const Module& module, Type type) {
  if (type.is_composite())
    return module.composite(type).count != 0 && starts_even(module, module.composite(type).member(0));
  return type.is_vector() ? module.align_of(type) >= kDoubleWord : module.align_of(type) == kDoubleWord;
}

// How many floats or short vectors of one kind make it up; more than four if it has anything else.
u64 like_members(const Module& module, Type type, Type& kind) {
  constexpr u64 kUnlike = 5;
  if (type.is_composite()) {
    const CompositeType& aggregate = module.composite(type);
    u64 count = 0;
    for (u64 i = 0; i < aggregate.count && count < kUnlike; ++i)
      count += like_members(module, aggregate.member(i), kind);
    return count == 0 ? kUnlike : count;
  }
  const bool is_short_vector =
      type.is_vector() && !type.is_pointer() && (type.total_bits() == 64 || type.total_bits() == 128);
  const Type own = is_short_vector ? kI8.with_lanes(type.total_bits() / 8) : type;
  if (kind.is_void()) kind = own;
  return own == kind && (is_short_vector || type == kF32 || type == kF64) ? 1 : kUnlike;
}

bool stays_together(const Module& module, Type type) {
  if (Type kind = kVoid; like_members(module, type, kind) <= 4) return true;
  if (!type.is_composite() || module.composite(type).kind != CompositeType::Kind::Array) return false;
  const Type element = module.composite(type).members[0];
  return element.is_integer() && !element.is_vector();
}

// Once a float has gone on the stack, no later one fills a gap among the registers.
void put_on_stack(ArgumentPlacer& placer, Parcel& parcel, u32 align) {
  placer.taken |= is_word(parcel) ? units(r0, r3) : units(s0, s15);
  parcel.offset = placer.take_stack(parcel.type.store_bytes(), align);
}

void place_each(ArgumentPlacer& placer, std::span<Parcel> parcels, bool even) {
  if (even && is_word(parcels[0])) placer.skip_to_even();
  for (Parcel& parcel : parcels) {
    parcel.reg = placer.take_register(parcel.kind);
    if (parcel.reg == Reg::None)
      put_on_stack(placer, parcel, std::clamp(parcel.type.store_bytes(), kSlotBytes, kDoubleWord));
  }
}

// In registers that follow one another, or else on the stack. Words may be split, if nothing is on the stack yet.
void place_together(ArgumentPlacer& placer, std::span<Parcel> parcels, bool even) {
  const Target& target = placer.lowering().target;
  if (even && is_word(parcels[0])) placer.skip_to_even();
  const std::span<const Reg> registers = std::ranges::find_if(kRules, [&](const RegisterRule& rule) {
                                           return (rule.kinds & parcels[0].kind) != 0;
                                         })->registers;
  const auto is_free = [&](Reg reg) { return (placer.taken & target[reg].units) == 0; };
  for (size_t first = 0; first + parcels.size() <= registers.size(); ++first) {
    if (!std::ranges::all_of(registers.subspan(first, parcels.size()), is_free)) continue;
    for (Parcel& parcel : parcels) placer.taken |= target[parcel.reg = registers[first++]].units;
    return;
  }
  if (is_word(parcels[0]) && placer.stack_bytes == 0) return place_each(placer, parcels, false);
  for (Parcel& parcel : parcels)
    put_on_stack(placer, parcel, even && &parcel == parcels.data() ? kDoubleWord : kSlotBytes);
}

void place_members(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  Lowering& lowering = placer.lowering();
  if (type.is_composite()) {
    const CompositeType& aggregate = lowering.module.composite(type);
    for (u64 i = 0; i < aggregate.count; ++i)
      place_members(placer, aggregate.member(i), value ? member_of(lowering, value, i) : value, {});
    return;
  }
  const std::span<Parcel> parcels = placer.cut(type, value, attrs);
  if (parcels.empty()) return;
  // A short vector that is widened to fill two words starts as they would.
  const Cutting& cutting = placer.convention().cutting;
  const bool is_short = type.is_vector() && type.lanes() > 1 && type.total_bits() < 64;
  const bool is_widened =
      is_short && cutting.vector_bits != 0 && cutting.floats == Carriage::Words && parcels[0].starts_split;
  place_each(placer, parcels, is_widened || starts_even(lowering.module, type));
}

void place_with_unit(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  const Module& module = placer.lowering().module;
  if (!stays_together(module, type)) return place_members(placer, type, value, attrs);
  const std::span<Parcel> parcels = placer.cut(type, value, attrs);
  if (parcels.empty()) return;
  const auto is_alike = [&](const Parcel& parcel) {
    return is_word(parcel) ? is_word(parcels[0]) : parcel.kind == parcels[0].kind;
  };
  (std::ranges::all_of(parcels, is_alike) ? place_together : place_each)(placer, parcels, starts_even(module, type));
}

// A byval argument takes the word registers that are left, and the callee stores those just below the rest of it. It
// cannot be split once the stack is in use.
void split_byval(ArgumentPlacer& placer, NodeId address, const ParamAttrs& attrs) {
  Lowering& lowering = placer.lowering();
  const u32 align = std::max(byval_align(lowering.module, attrs), kSlotBytes);
  const u64 size = std::max<u64>(lowering.module.alloc_size(attrs.pointee), 1);
  const auto bytes_left = [&] {
    return kSlotBytes * (std::size(kWordRegisters) - placer.registers_taken(kIntegerParcel));
  };
  while (bytes_left() % align != 0 || (bytes_left() != 0 && placer.stack_bytes != 0 && size > bytes_left()))
    placer.take_register(kIntegerParcel);
  const u32 home = -bytes_left();
  u32 done = 0;
  for (; done < size && bytes_left() != 0; done += kSlotBytes) {
    Parcel parcel{.type = kI32, .reg = placer.take_register(kIntegerParcel), .offset = home + done};
    if (address) {
      const Type read = Type::integer(8 * std::min<u64>(kSlotBytes, size - done));
      const Access access = Access::aligned(std::max<u32>(attrs.align, 1)).at_offset(done);
      parcel.value = lowering.convert(Op::ZExt, kI32, lowering.load(read, lowering.offset(address, done), access));
    }
    placer.extras.push_back(parcel);
  }
  const u32 rest = done < size ? placer.take_stack(size - done, align) : 0;
  placer.parcels.push_back({.type = kI32, .is_byval = true, .offset = done != 0 ? home : rest, .value = address});
}

// Unlike AArch64, it widens neither halves nor a single lane.
VectorPlan plan_vector(Type vector) {
  const bool is_odd = vector.is_short_float() || (vector.lanes() == 1 && vector.bits() != 64);
  return is_odd ? plan_lanes(vector) : plan_neon_vector(vector);
}

bool all_return_alike(Type type, size_t /*parcels*/) { return is_returned_in_words(type); }

// The instructions that call say that they change the link register.
constexpr Convention make_convention(bool is_base, bool has_vectors) {
  const std::span<const RegisterRule> rules(kRules, is_base ? 1 : std::size(kRules));
  return {.arguments = rules,
          .results = rules,
          .cutting = {.trusts_extension = true,
                      .half = is_base ? Carriage::Words : Carriage::LowBits,
                      .quad = Carriage::Words,
                      .floats = is_base ? Carriage::Words : Carriage::Own,
                      .vector_bits = static_cast<u16>(has_vectors ? 128 : 0),
                      .plan_vector = has_vectors ? plan_vector : plan_lanes},
          .place = is_base ? place_members : place_with_unit,
          .place_byval = split_byval,
          .list = &kList,
          .nest = r12,
          .swift = {.self = r10, .error = r8},
          .callee_saved = units(r4, r11) | unit(lr) | units(s16, s31),
          .clobbered = units(r0, r3) | unit(r12) | units(s0, s15) | kUpperDoubles,
          .slot_bytes = kSlotBytes,
          .all_return_alike = all_return_alike};
}

constexpr Convention kConventions[2][2] = {{make_convention(false, false), make_convention(false, true)},
                                           {make_convention(true, false), make_convention(true, true)}};

using Variants = std::array<std::array<Convention, 2>, 2>;  // as kConventions

template <class Change>
constexpr Variants changed(Change change) {
  return {{{change(kConventions[0][0]), change(kConventions[0][1])},
           {change(kConventions[1][0]), change(kConventions[1][1])}}};
}

constexpr Variants kTail = changed(with_guaranteed_tail_calls);
constexpr Variants kSwiftTail = changed([](Convention made) {
  made.callee_saved &= ~unit(r10);
  made.clobbered |= unit(r10);
  return with_guaranteed_tail_calls(made);
});

// Nothing is aligned to more than a word.
constexpr Variants kOlder = changed([](Convention made) {
  made.place = [](ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
    place_each(placer, placer.cut(type, value, attrs), false);
  };
  made.nest = Reg::None;
  return made;
});

constexpr Variants kHaskell = changed([](Convention made) {
  made.arguments = std::span(kHaskellRules).first(made.arguments.size());
  made.cutting.returns_in_memory = [](const Module& module, Type type) {
    if (!is_returned_in_words(type))
      unsupported("ghccc is not supported with a result of type {}", module.type_name(type));
    return false;
  };
  made.place = place_in_registers;
  made.nest = Reg::None;
  made.swift = {};
  made.clobbered |= made.callee_saved & ~unit(lr);
  made.callee_saved = unit(lr);
  made.guarantees_tail_calls = true;
  return made;
});

// The other side may not have extended its values, and the way out must pass the code that clears the registers.
constexpr Convention untrusting(Convention convention) {
  convention.cutting.trusts_extension = false;
  convention.makes_tail_calls = false;
  return convention;
}
constexpr Convention kNonSecure[2] = {untrusting(kConventions[0][0]), untrusting(kConventions[1][0])};

constexpr LoopFacts kThumb1Loops = {.most_variables = 4};

constexpr Reg kBasePointers[] = {r6, r5, r4, r8, r10};

}  // namespace

Aapcs::Aapcs()
    : LoweringHooks(
          {.stack_pointer = sp,
           .base_pointers = kBasePointers,
           .stack_align = kDoubleWord,
           .current_address = op::current_address,
           .set_stack_pointer = op::set_stack_pointer,
           .exception_registers = {r0, r1},
           .cleanup_end = CleanupEnd{"__gxx_personality_v0", "__cxa_end_cleanup"},
           .quad_suffix = "f128",
           .pairs = {op::join, op::first, op::second},
           .loops = {.scales_by_size = true, .indexes_floats = false, .steps_base = true, .most_variables = 6},
           .vectors_flush_subnormals = true},
          address_hooks(), asm_hooks()) {}

bool Aapcs::passes_differently(Type /*type*/, Features features) const { return (features & feature::mve) != 0; }

const LoopFacts& Aapcs::loop_facts(Features features) const {
  return (features & feature::thumb1) != 0 ? kThumb1Loops : facts.loops;
}

// Cortex-M saves these itself before it enters a handler.
void Aapcs::enter(Lowering& lowering) const {
  if (lowering.info.policy.entrance == Entrance::Interrupt && !has(lowering, feature::mclass))
    lowering.calling.registers.callee_saved |= units(r0, r3) | unit(r12);
}

const Convention* Aapcs::convention(CallingConv which, Features features, bool variadic) const {
  const bool is_hard = (features & feature::hard_float) != 0, has_unit = (features & feature::fpregs) != 0;
  const auto form = [&](const auto& forms, bool uses_unit) {
    return &forms[uses_unit && !variadic ? 0 : 1][(features & feature::neon) != 0 ? 1 : 0];
  };
  const bool can_jump = !variadic && (features & feature::thumb1) == 0;
  switch (which) {
    case CallingConv::C:
    case CallingConv::Cold: return form(kConventions, is_hard);
    case CallingConv::Fast:
    case CallingConv::FastTls:
    case CallingConv::Swift:
    case CallingConv::AapcsVfp: return form(kConventions, has_unit);
    case CallingConv::PreserveMost:
    case CallingConv::Aapcs: return form(kConventions, false);
    case CallingConv::Apcs: return form(kOlder, false);
    case CallingConv::Tail: return can_jump ? form(kTail, is_hard) : nullptr;
    case CallingConv::SwiftTail: return can_jump ? form(kSwiftTail, has_unit) : nullptr;
    case CallingConv::Ghc: return can_jump ? form(kHaskell, has_unit) : nullptr;
    case CallingConv::NonSecure:
      return (features & feature::security) == 0 || variadic ? nullptr : &kNonSecure[is_hard ? 0 : 1];
    default: return nullptr;
  }
}

}  // namespace tessera::arm
