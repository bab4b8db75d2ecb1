// The AAPCS64 calling convention, and LLVM's variations on it.
#include <algorithm>
#include <utility>

#include "families/neon_vectors.h"
#include "lower/abi/placer.h"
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
          .callee_saved = callee_saved,
          .clobbered = units(x0, upper15) & ~callee_saved & ~unit(sp),
          .makes_tail_calls = callee_saved == kCalleeSaved};
}

struct Variants {
  explicit constexpr Variants(const Convention& given) : plain(given), soft(given) {
    soft.arguments = soft.arguments.first(1);
    soft.cutting = {.half = Carriage::Words, .quad = Carriage::Words, .floats = Carriage::Words};
    soft.callee_saved &= units(x0, x30);
  }

  const Convention* choose(Features features) const { return (features & feature::neon) != 0 ? &plain : &soft; }

  Convention plain, soft;
};

constexpr Variants kStandard(preserving(kCalleeSaved));
constexpr Variants kPreserveMost(preserving(kCalleeSaved | units(x9, x15)));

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
                     .loops = {.scales_by_size = true, .steps_base = true, .most_variables = 12},
                     .pooled_float_bits = 0xFFFFFFFF},
                    address_hooks(), asm_hooks()) {}

const Convention* Aapcs::convention(CallingConv which, Features features, bool /*variadic*/) const {
  if (which == CallingConv::C || which == CallingConv::Fast || which == CallingConv::Cold)
    return kStandard.choose(features);
  return which == CallingConv::PreserveMost ? kPreserveMost.choose(features) : nullptr;
}

}  // namespace tessera::aarch64
