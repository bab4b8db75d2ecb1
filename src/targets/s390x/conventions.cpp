// The calling convention of the ELF ABI.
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

constexpr Reg kBasePointers[] = {r13, r10, r9, r8, r7};

}  // namespace

Elf::Elf()
    : LoweringHooks({.stack_pointer = r15,
                     .base_pointers = kBasePointers,
                     .stack_align = 8,
                     .current_address = op::current_address,
                     .set_stack_pointer = op::set_stack_pointer,
                     .exception_registers = {r6, r7},
                     .loops = {.displaces_index = true, .compares_in_branch = true, .most_variables = 7}},
                    address_hooks(), asm_hooks()) {}

const Convention* Elf::convention(CallingConv which, Features features, bool /*variadic*/) const {
  if (which != CallingConv::C && which != CallingConv::Fast && which != CallingConv::Cold) return nullptr;
  return (features & feature::vector_unit) != 0 ? &kWithVectors : &kStandard;
}

}  // namespace tessera::s390x
