// Which vectors go in xmm and ymm registers, under every convention.
#include <algorithm>

#include "targets/x86/lowering_hooks.h"

namespace tessera::TESSERA_MODE {
namespace {

// A single lane goes as a scalar, unless it is a half.
VectorPlan plan_for(Type vector, unsigned width) {
  return vector.lanes() == 1 && !vector.is_short_float() ? plan_lanes(vector) : plan_registers(vector, width);
}

}  // namespace

VectorPlan plan_for_sse(Type vector) { return plan_for(vector, 128); }

VectorPlan plan_for_avx(Type vector) {
  const unsigned rounded_bits = std::bit_ceil(std::max(vector.bits(), 8U)) * std::bit_ceil(vector.lanes());
  return plan_for(vector, rounded_bits > 128 && vector.bits() <= 64 ? 256 : 128);
}

// With AVX-512, llc uses zmm registers for whatever needs more than a ymm register. With only SSE, it uses xmm.
bool X86Lowering::passes_differently(Type type, Features features) const {
  if (kLongMode && has_only_x87(features)) return true;
  if (!type.is_vector()) return false;
  if ((features & (kHasSse | feature::sse2)) == kHasSse) return true;
  const unsigned lane_bits = type.bits() <= 8 ? 8 : std::bit_ceil(type.bits());
  return (features & feature::avx512f) != 0 && lane_bits <= 64 && lane_bits * std::bit_ceil(type.lanes()) > 256;
}

}  // namespace tessera::TESSERA_MODE
