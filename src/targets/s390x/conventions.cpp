// The calling convention of the ELF ABI, and those of languages' runtimes.
#include <algorithm>

#include "lower/abi/placer.h"
#include "targets/s390x/abi.h"
#include "targets/s390x/lowering_hooks.h"

namespace tessera::s390x {
namespace {

using namespace reg;

constexpr u8 kInGpr = kIntegerParcel | kNarrowParcel, kInFpr = kHalfParcel | kFloatParcel;
constexpr Reg kIntegers[] = {r2, r3, r4, r5, r6};
constexpr Reg kFloats[] = {f0, f2, f4, f6};
constexpr Reg kVectors[] = {v24, v26, v28, v30, v25, v27, v29, v31};
constexpr RegisterRule kArguments[] = {{kInGpr, kIntegers}, {kInFpr, kFloats}, {kVectorParcel, kVectors}};
// The ABI stops at one register of each kind; the rest are llc's.
constexpr RegisterRule kResults[] = {
    {kInGpr, std::span(kIntegers).first(4)}, {kInFpr, kFloats}, {kVectorParcel, kVectors}};
// Those from rest8 on: eight halves, and v16 to v31.
constexpr UnitMask kVectorUnits = low_bits(24) << index_of(rest8);

// Any lane goes in a vector register, even alone, and so does any number of halves.
VectorPlan plan_vector(Type vector) {
  constexpr Type kHalves = kF16.with_lanes(8);
  if (!vector.is_short_float()) return plan_registers(vector, 128);
  return {kHalves, std::max(std::bit_ceil(vector.lanes()) / kHalves.lanes(), 1U)};
}

// A wide float, or integers of several whole words, unless vector registers take them.
template <bool kHasVectors>
bool passes_by_reference(Type type) {
  if (kHasVectors && type.is_vector() && plan_vector(type).count != 0) return false;
  return type.bits() > 64 || (type.lanes() > 1 && type.is_integer() && type.bits() > 32);
}

// With no vector unit, llc gives the lanes of a vector words, however many they need.
template <bool kHasVectors>
bool has_wide_integer(const Module& module, Type type) {
  if (!type.is_composite())
    return type.is_integer() && type.bits() > 64 && (!type.is_vector() || (kHasVectors && type.total_bits() != 128));
  const CompositeType& aggregate = module.composite(type);
  const auto has_one = [&](Type member) { return has_wide_integer<kHasVectors>(module, member); };
  return aggregate.count != 0 && std::ranges::any_of(aggregate.members, has_one);
}

// A function must keep the return address in r14, which the call instructions themselves overwrite.
constexpr Convention kStandard{.arguments = std::span(kArguments).first(2),
                               .results = kResults,
                               .cutting = {.extended_bits = 64,
                                           .small_result_bits = 64,
                                           .trusts_extension = true,
                                           .half = Carriage::HighBits,
                                           .passes_by_reference = passes_by_reference<false>,
                                           .returns_in_memory = has_wide_integer<false>},
                               .place_byval = place_address_of_copy,
                               .list = &kList,
                               .swift = {.self = r10, .error = r9},
                               .callee_saved = units(r6, r14) | units(f8, f15),
                               .clobbered = units(r0, r5) | units(f0, f7) | kVectorUnits};

// On the stack, where those that match an ellipsis always go, a vector of up to eight bytes takes only so many.
void place_with_vectors(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  Lowering& lowering = placer.lowering();
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    const bool is_vector = parcel.kind == kVectorParcel;
    if (!is_vector || !placer.is_past_named) parcel.reg = placer.take_register(parcel.kind);
    if (parcel.reg != Reg::None) continue;
    if (is_vector && parcel.is_short_vector) {
      parcel.type = kI64;
      if (parcel.value)
        parcel.value = lowering.make(
            Op::ExtractLane, kI64,
            {lowering.convert(Op::Bitcast, kI64.with_lanes(2), parcel.value), lowering.constant(kI32, 0)});
    }
    parcel.offset = placer.take_stack(parcel.type.store_bytes(), 1);
  }
}

constexpr Convention kWithVectors = [] {
  Convention convention = kStandard;
  convention.arguments = kArguments;
  convention.cutting.wide_words = 2;
  convention.cutting.vector_bits = 128;
  convention.cutting.plan_vector = plan_vector;
  convention.cutting.passes_by_reference = passes_by_reference<true>;
  convention.cutting.returns_in_memory = has_wide_integer<true>;
  convention.place = place_with_vectors;
  return convention;
}();

// The registers of the STG machine, from Base, Sp and Hp on.
constexpr Reg kHaskellIntegers[] = {r7, r8, r10, r11, r12, r13, r6, r2, r3, r4, r5, r9};
constexpr Reg kHaskellDoubles[] = {f12, f13, f14, f15, f2, f3}, kHaskellFloats[] = {f8, f9, f10, f11, f0, f1};
constexpr Reg kHaskellVectors[] = {v16, v17, v18, v19, v20, v21};
constexpr RegisterRule kHaskellArguments[] = {{kInGpr, kHaskellIntegers},
                                              {kDoubleParcel, kHaskellDoubles},
                                              {kFloatParcel, kHaskellFloats},
                                              {kVectorParcel, kHaskellVectors}};

constexpr Reg kAnyIntegers[] = {r2, r3, r4, r5, r6, r7, r8, r9, r10, r12, r13};
constexpr RegisterRule kAnyArguments[] = {{kInGpr, kAnyIntegers}, kArguments[1], kArguments[2]};

constexpr Convention in_registers(Convention made, std::span<const RegisterRule> arguments, UnitMask callee_saved) {
  made.arguments = arguments;
  made.place = place_in_registers;
  made.swift = {};
  made.clobbered = (made.clobbered | made.callee_saved) & ~callee_saved;
  made.callee_saved = callee_saved;
  return made;
}

constexpr Convention for_haskell(const Convention& base) {
  Convention made = in_registers(base, kHaskellArguments, unit(r14));
  made.guarantees_tail_calls = true;
  return made;
}
constexpr Convention kHaskell[] = {for_haskell(kStandard), for_haskell(kWithVectors)};

// Only for patch points: a frame saves no vector register, nor any general one below r6.
constexpr Convention for_patch_points(const Convention& base) {
  Convention made = in_registers(base, kAnyArguments, units(r2, r14) | units(f0, f15) | kVectorUnits);
  made.has_functions = false;
  return made;
}
constexpr Convention kAnyRegister[] = {for_patch_points(kStandard), for_patch_points(kWithVectors)};

// llilf %r1, low; iihf %r1, high, if there is any; basr %r14, %r1.
void call_address(u64 address, Vec<u8>& code) {
  const auto add = [&](u64 bits, unsigned bytes) {
    while (bytes-- > 0) code.push_back(static_cast<u8>(bits >> 8 * bytes));
  };
  add(u64{0xC01F} << 32 | (address & 0xffffffff), 6);
  if (address >> 32 != 0) add(u64{0xC018} << 32 | address >> 32, 6);
  add(0x0DE1, 2);
}
constexpr Patching kPatching{.scratch = units(r0, r1), .granule = 2, .call = call_address};

constexpr Reg kBasePointers[] = {r13, r10, r9, r8, r7};

}  // namespace

Elf::Elf()
    : LoweringHooks({.stack_pointer = r15,
                     .base_pointers = kBasePointers,
                     .stack_align = 8,
                     .current_address = op::current_address,
                     .set_stack_pointer = op::set_stack_pointer,
                     .exception_registers = {r6, r7},
                     .patching = &kPatching,
                     .loops = {.displaces_index = true, .compares_in_branch = true, .most_variables = 7}},
                    address_hooks(), asm_hooks()) {}

const Convention* Elf::convention(CallingConv which, Features features, bool variadic) const {
  const size_t unit = (features & feature::vector_unit) != 0 ? 1 : 0;
  switch (which) {
    case CallingConv::C:
    case CallingConv::Fast:
    case CallingConv::Cold:
    case CallingConv::Swift:
    // As in llc, callees pop nothing, so a tail call is only made where C's would be.
    case CallingConv::Tail:
    case CallingConv::SwiftTail: return unit != 0 ? &kWithVectors : &kStandard;
    case CallingConv::Ghc: return variadic ? nullptr : &kHaskell[unit];
    case CallingConv::AnyRegister: return variadic ? nullptr : &kAnyRegister[unit];
    default: return nullptr;
  }
}

}  // namespace tessera::s390x
