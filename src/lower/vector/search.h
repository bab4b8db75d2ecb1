// Finds a short tree of the target's shuffle instructions for a mask.
//
// The search works backwards. It picks the last instruction, asks what that needs in its operands, and repeats on those
// until each is a source as it stands, or zero. Trees are tried in order of cost, and the work is capped, so a failure
// does not mean that there is none.
#pragma once

#include "lower/vector/vector.h"
#include "machine/shuffle_form.h"

namespace tessera::vectors {

class ShuffleSearch {
 public:
  static constexpr unsigned kMaxCost = 3;

  // Operands are indices of earlier steps, or these.
  enum Leaf : i8 { kFirstSource = -1, kSecondSource = -2, kZeros = -3, kAnything = -4 };
  struct Step {
    const ShuffleForm* form;
    i32 immediate;
    i8 operands[2];
  };

  ShuffleSearch(std::span<const ShuffleForm> forms, Features features) : forms_(forms), features_(features) {}

  bool run(const ByteMask& mask, unsigned max_cost);
  unsigned cost() const { return cost_; }
  i8 result() const { return result_; }
  std::span<const Step> steps() const { return {steps_.data(), step_count_}; }

 private:
  std::optional<i8> solve(const ByteMask& mask, unsigned max_cost);
  std::optional<i8> solve_ending_in(const ShuffleForm& form, const ByteMask& mask, unsigned max_cost, bool by_source);

  std::span<const ShuffleForm> forms_;
  Features features_;
  std::array<Step, kMaxCost> steps_;
  unsigned step_count_ = 0;
  unsigned cost_ = 0;
  unsigned work_ = 0;
  i8 result_ = kAnything;
};

}  // namespace tessera::vectors
