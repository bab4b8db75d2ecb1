#pragma once

#include <array>
#include <span>

#include "support/bits.h"

namespace tessera::riscv {

// The instructions that make a number in a register. One beyond 32 bits may need the scratch register too.
class ConstantPlan {
 public:
  enum class Kind : u8 {
    Small,     // addi, to zero
    Upper,     // lui
    AddWord,   // addiw
    Add,       // addi
    Up,        // slli
    Down,      // srli
    PutAside,  // slli, into the scratch register
    AddAside,  // add, of the scratch register
  };
  struct Step {
    Kind kind;
    i32 number;
  };

  static ConstantPlan of(i64 value);
  std::span<const Step> steps() const { return {steps_.data(), count_}; }

 private:
  ConstantPlan& then(Kind kind, i64 number);
  ConstantPlan& from_the_top(i64 value);

  std::array<Step, 10> steps_;
  size_t count_ = 0;
};

}  // namespace tessera::riscv
