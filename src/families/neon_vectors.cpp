#include "families/neon_vectors.h"

namespace tessera {

VectorPlan plan_neon_vector(Type vector) {
  constexpr unsigned kHalf = 64, kWhole = 128;
  const unsigned lanes = vector.lanes(), bits = vector.bits();
  if (lanes == 1) return is_register_width(bits) ? VectorPlan{vector.with_lanes(kHalf / bits), 1} : plan_lanes(vector);
  // Too few integers to fill a half get wider lanes.
  if (vector.is_integer() && std::has_single_bit(lanes) && lanes <= kHalf / 8 && vector.total_bits() < kHalf)
    return {Type::integer(kHalf / lanes).with_lanes(lanes), 1};
  const bool fits_half = is_register_width(bits) && std::bit_ceil(lanes) * bits <= kHalf;
  const VectorPlan plan = plan_registers(vector, fits_half ? kHalf : kWhole);
  // A lane that goes by itself, and is as wide as a half, counts as one.
  return plan.count == 0 && bits == kHalf ? VectorPlan{kF64} : plan;
}

}  // namespace tessera
