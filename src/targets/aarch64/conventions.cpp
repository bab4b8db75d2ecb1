// The AAPCS64 calling convention, and the variations on it of LLVM and of languages' runtimes.
#include <algorithm>
#include <utility>

#include "families/neon_vectors.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/placer.h"
#include "support/error.h"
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

// The registers of the STG machine, from Base, Sp and Hp on.
constexpr Reg kHaskellIntegers[] = {x19, x20, x21, x22, x23, x24, x25, x26, x27, x28};
constexpr Reg kHaskellFloats[] = {d8, d9, d10, d11, d12, d13, d14, d15};
constexpr RegisterRule kHaskellRules[] = {{kIntegerParcel | kNarrowParcel, kHaskellIntegers},
                                          {kVectorParcel | kQuadParcel, std::span(kVectors).subspan(4, 2)},
                                          {kDoubleParcel, std::span(kHaskellFloats).last(4)},
                                          {kFloatParcel, std::span(kHaskellFloats).first(4)}};

constexpr Reg kPreserveNoneIntegers[] = {x20, x21, x22, x23, x24, x25, x26, x27, x28, x0,  x1, x2,
                                         x3,  x4,  x5,  x6,  x7,  x10, x11, x12, x13, x14, x9, x15};
constexpr RegisterRule kPreserveNoneRules[] = {
    {kIntegerParcel, kPreserveNoneIntegers}, {kNarrowParcel, kIntegers}, kRules[1], kRules[2]};

constexpr Reg kAnyIntegers[] = {x0,  x1,  x2,  x3,  x4,  x5,  x6,  x7,  x8,  x9,  x10, x11, x12,
                                x13, x14, x15, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28};
constexpr RegisterRule kAnyRules[] = {{kIntegerParcel | kNarrowParcel, kAnyIntegers}, kRules[1], kRules[2]};

constexpr u32 kArgumentAreaAlign = 16;

// Whether they are all words, or all floats or vectors of one type.
bool are_alike(std::span<const Parcel> members) {
  const Parcel& first = members.front();
  const auto is_like_first = [&](const Parcel& each) { return each.type == first.type && each.kind == first.kind; };
  const bool is_integer = (first.kind & (kIntegerParcel | kNarrowParcel)) != 0;
  return (!is_integer || first.type == kI64) && std::ranges::all_of(members, is_like_first);
}

// All in registers, or all on the stack and packed.
void place_array(ArgumentPlacer& placer, std::span<Parcel> members, u32 align) {
  Lowering& lowering = placer.lowering();
  const u8 kind = members.front().kind;
  for (Parcel& parcel : members) parcel.reg = placer.take_register(kind);
  if (members.back().reg != Reg::None) return;
  const u32 size = kind == kHalfParcel ? kF16.store_bytes() : members.front().type.store_bytes();
  u32 offset = placer.take_stack(u64{size} * members.size(), std::min(align, kArgumentAreaAlign));
  for (Parcel& parcel : members) {
    parcel.reg = Reg::None;
    parcel.offset = std::exchange(offset, offset + size);
    if (kind != kHalfParcel) continue;
    parcel.type = kI16;
    if (parcel.value)
      parcel.value = lowering.convert(Op::Trunc, kI16, lowering.convert(Op::Bitcast, kI32, parcel.value));
  }
}

void place(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  const Module& module = placer.lowering().module;
  const std::span<Parcel> parcels = placer.cut(type, value, attrs);
  const bool is_array = type.is_composite() && module.composite(type).kind == CompositeType::Kind::Array;
  if (is_array && !parcels.empty() && are_alike(parcels))
    return place_array(placer, parcels, attrs.stack_align != 0 ? attrs.stack_align : module.align_of(type));
  for (Parcel& parcel : parcels) {
    if (parcel.starts_split) placer.skip_to_even();
    placer.place_next(parcel);
  }
}

// Words take the next register, whatever they are a part of. As in llc, only a lone i1, i8 or i16 starts from x0.
void place_words_apart(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  const Module& module = placer.lowering().module;
  const std::span<Parcel> parcels = placer.cut(type, value, attrs);
  const bool is_array = type.is_composite() && module.composite(type).kind == CompositeType::Kind::Array;
  if (is_array && !parcels.empty() && are_alike(parcels) && parcels[0].kind != kIntegerParcel)
    return place_array(placer, parcels, attrs.stack_align != 0 ? attrs.stack_align : module.align_of(type));
  for (Parcel& parcel : parcels) {
    if (parcel.kind == kNarrowParcel && type != kI1 && type != kI8 && type != kI16) parcel.kind = kIntegerParcel;
    parcel.reg = placer.take_register(parcel.kind);
    if (parcel.reg != Reg::None) continue;
    if (parcel.starts_split) placer.take_stack(0, kArgumentAreaAlign);
    placer.stack_naturally(parcel);
  }
}

// Windows's variadic functions get even their named floats as words.
void place_floats_as_words(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  if (!type.is_float() || type.is_vector() || type.bits() > 64) return place(placer, type, value, attrs);
  const Type bits = type.as_integer();
  place(placer, bits, value ? placer.lowering().convert(Op::Bitcast, bits, value) : value, {});
}

// Their list is a pointer: the registers that are left join the arguments on the stack.
constexpr VariadicList kWindowsList{
    8,
    [](Lowering& lowering, const ArgumentPlacer& named) {
      CallingState& state = lowering.calling;
      const auto left = static_cast<i32>(std::size(kIntegers) - named.registers_taken(kIntegerParcel));
      i32 offset = left != 0 ? -8 * left : static_cast<i32>(state.incoming_bytes);
      state.register_save_area = lowering.info.slots.add({.kind = FrameSlot::Kind::Incoming, .offset = offset});
      for (const Parcel& parcel : state.forwarded)
        if (parcel.reg <= x7) store_at_home(lowering, parcel.value, std::exchange(offset, offset + 8));
    },
    [](Lowering& lowering, NodeId list) {
      lowering.store(lowering.slot_address(lowering.calling.register_save_area), list, Access::aligned(8));
    },
    [](Lowering& /*lowering*/, Type /*type*/, NodeId /*list*/) -> NodeId {
      unsupported("va_arg is not supported with win64cc on this target");
    }};

// The instructions that call say that they change the link register.
constexpr UnitMask kCalleeSaved = units(x19, x30) | units(d8, d15);

constexpr Convention preserving(UnitMask callee_saved) {
  return {.arguments = kRules,
          .results = kRules,
          .cutting = {.vector_bits = 128, .plan_vector = plan_neon_vector},
          .place = place,
          .list = &kList,
          .nest = x15,
          .result_address = x8,
          .swift = {x20, x21, x22},
          .callee_saved = callee_saved,
          .clobbered = units(x0, upper15) & ~callee_saved & ~unit(sp),
          .makes_tail_calls = (callee_saved & ~kCalleeSaved) == 0};
}

struct Variants {
  explicit constexpr Variants(const Convention& given) : plain(given), soft(given) {
    soft.arguments = soft.arguments.first(soft.arguments.size() - 2);
    soft.cutting = {.half = Carriage::Words, .quad = Carriage::Words, .floats = Carriage::Words};
    soft.callee_saved &= units(x0, x30);
  }

  const Convention* choose(Features features) const { return (features & feature::neon) != 0 ? &plain : &soft; }

  Convention plain, soft;
};

constexpr Variants kStandard(preserving(kCalleeSaved));
constexpr Variants kPreserveMost(preserving(kCalleeSaved | units(x9, x15)));
constexpr Variants kPreserveAll(preserving(kCalleeSaved | units(x9, x15) | units(d8, upper15)));
constexpr Variants kVectorCalls(preserving(kCalleeSaved | units(d8, d23) | units(upper8, upper15)));
constexpr Variants kTail(with_guaranteed_tail_calls(kStandard.plain));
constexpr Variants kSwiftTail(with_guaranteed_tail_calls(preserving(kCalleeSaved & ~unit(x20) & ~unit(x22))));

constexpr Variants kVariadicPreserveNone(preserving(units(x29, x30)));
constexpr Variants kPreserveNone([] {
  Convention made = kVariadicPreserveNone.plain;
  made.arguments = kPreserveNoneRules;
  made.place = place_words_apart;
  made.result_address = Reg::None;
  made.swift = {};
  return made;
}());

constexpr Variants kHaskell([] {
  Convention made = preserving(unit(x30));
  made.arguments = kHaskellRules;
  made.cutting.extended_bits = 64;
  made.place = place_in_registers;
  made.nest = made.result_address = Reg::None;
  made.swift = {};
  made.guarantees_tail_calls = true;
  return made;
}());

constexpr Variants kGraal([] {
  Convention made = kStandard.plain;
  made.reserved = units(x27, x28);
  return made;
}());

// x18 is the platform's on Windows, so its callers expect it back.
constexpr Variants kWindows([] {
  Convention made = kStandard.plain;
  made.callee_saved |= unit(x18);
  return made;
}());
constexpr Variants kVariadicWindows([] {
  Convention made = kWindows.plain;
  made.place = place_floats_as_words;
  made.list = &kWindowsList;
  return made;
}());

constexpr Variants kAnyRegister([] {
  Convention made = preserving(units(x0, upper15) & ~units(x16, x17) & ~unit(sp));
  made.arguments = kAnyRules;
  made.place = place_in_registers;
  made.nest = made.result_address = Reg::None;
  made.swift = {};
  return made;
}());

const Variants* variants_of(CallingConv which, bool variadic) {
  switch (which) {
    case CallingConv::C:
    case CallingConv::Fast:
    case CallingConv::Cold:
    case CallingConv::FastTls:
    case CallingConv::Swift: return &kStandard;
    case CallingConv::PreserveMost: return &kPreserveMost;
    case CallingConv::PreserveAll: return &kPreserveAll;
    case CallingConv::PreserveNone: return variadic ? &kVariadicPreserveNone : &kPreserveNone;
    case CallingConv::VectorCalls: return &kVectorCalls;
    case CallingConv::Graal: return &kGraal;
    case CallingConv::Win64: return variadic ? &kVariadicWindows : &kWindows;
    case CallingConv::Tail: return variadic ? nullptr : &kTail;
    case CallingConv::SwiftTail: return variadic ? nullptr : &kSwiftTail;
    case CallingConv::Ghc: return variadic ? nullptr : &kHaskell;
    case CallingConv::AnyRegister: return variadic ? nullptr : &kAnyRegister;
    default: return nullptr;
  }
}

// movz and movk for three quarters of x16, or for all four if the address needs them; blr x16.
void call_address(u64 address, Vec<u8>& code) {
  const auto add = [&](u32 word) {
    for (unsigned at = 0; at < 32; at += 8) code.push_back(static_cast<u8>(word >> at));
  };
  const unsigned first = address >> 48 != 0 ? 3 : 2;
  for (unsigned quarter = first + 1; quarter-- > 0;)
    add((quarter == first ? 0xD2800010 : 0xF2800010) | quarter << 21 | (address >> 16 * quarter & 0xffff) << 5);
  add(0xD63F0200);
}
constexpr Patching kPatching{.scratch = units(x16, x17), .granule = 4, .call = call_address};

constexpr Reg kBasePointers[] = {x19, x28, x27, x26, x25};

}  // namespace

Aapcs::Aapcs()
    : LoweringHooks({.stack_pointer = sp,
                     .base_pointers = kBasePointers,
                     .stack_align = kArgumentAreaAlign,
                     .current_address = op::current_address,
                     .set_stack_pointer = op::set_stack_pointer,
                     .exception_registers = {x0, x1},
                     .guarded = op::guarded,
                     .patching = &kPatching,
                     .loops = {.scales_by_size = true, .steps_base = true, .most_variables = 12},
                     .pooled_float_bits = 0xFFFFFFFF},
                    address_hooks(), asm_hooks()) {}

const Convention* Aapcs::convention(CallingConv which, Features features, bool variadic) const {
  const Variants* variants = variants_of(which, variadic);
  return variants != nullptr ? variants->choose(features) : nullptr;
}

}  // namespace tessera::aarch64
