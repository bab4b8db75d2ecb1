#include "targets/riscv/constants.h"

#include <bit>

namespace tessera::riscv {

ConstantPlan& ConstantPlan::then(Kind kind, i64 number) {
  steps_[count_++] = {kind, static_cast<i32>(number)};
  return *this;
}

// The top 32 bits, and then a shift and a sum for each twelve more.
ConstantPlan& ConstantPlan::from_the_top(i64 value) {
  const i64 low = sign_extend(value, 12), high = static_cast<i64>(static_cast<u64>(value) - low);
  if (high == 0) return then(Kind::Small, low);
  if (fits_signed(value, 32)) {
    then(Kind::Upper, high >> 12 & 0xfffff);
    return low != 0 ? then(Kind::AddWord, low) : *this;
  }
  int shift = std::countr_zero<u64>(high);
  if (shift > 12 && !fits_signed(high >> shift, 12) && fits_signed(high >> shift, 20)) shift -= 12;
  from_the_top(high >> shift).then(Kind::Up, shift);
  return low != 0 ? then(Kind::Add, low) : *this;
}

ConstantPlan ConstantPlan::of(i64 value) {
  ConstantPlan best;
  if (best.from_the_top(value).count_ <= 2) return best;
  const auto consider = [&](const ConstantPlan& plan) {
    if (plan.count_ < best.count_) best = plan;
  };
  const int leading = std::countl_zero<u64>(value), trailing = std::countr_zero<u64>(value);
  consider(ConstantPlan().from_the_top(value >> trailing).then(Kind::Up, trailing));
  for (const u64 filling : {low_bits(leading), u64{0}})
    consider(ConstantPlan().from_the_top(static_cast<i64>(u64(value) << leading | filling)).then(Kind::Down, leading));

  const i64 low = sign_extend(value, 32), high = static_cast<i64>(static_cast<u64>(value) - low) >> 32;
  ConstantPlan halves;
  halves.from_the_top(high).then(Kind::PutAside, 32);
  consider((high == low ? halves : halves.from_the_top(low)).then(Kind::AddAside, 0));
  return best;
}

}  // namespace tessera::riscv
