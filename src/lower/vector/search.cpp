#include "lower/vector/search.h"

#include <algorithm>

namespace tessera::vectors {
namespace {

constexpr unsigned kMaxWork = 160;  // masks looked at in one search

std::optional<i8> as_leaf(const ByteMask& mask) {
  i8 leaf = ShuffleSearch::kAnything;
  for (int byte = 0; byte < int{kPieceBytes}; ++byte) {
    if (mask[byte] == kAnyByte) continue;
    if (mask[byte] != kZeroByte && mask[byte] % int{kPieceBytes} != byte) return std::nullopt;
    const i8 here = mask[byte] == kZeroByte ? ShuffleSearch::kZeros
                    : mask[byte] == byte    ? ShuffleSearch::kFirstSource
                                            : ShuffleSearch::kSecondSource;
    if (leaf != ShuffleSearch::kAnything && leaf != here) return std::nullopt;
    leaf = here;
  }
  return leaf;
}

bool moves_whole_units(const ByteMask& mask, int unit) {
  for (int first = 0; first < int{kPieceBytes}; first += unit) {
    int start = kAnyByte;
    for (int byte = 0; byte < unit; ++byte) {
      const int source = mask[first + byte];
      if (source == kAnyByte) continue;
      if (source != kZeroByte && (source & (unit - 1)) != byte) return false;
      const int here = source == kZeroByte ? kZeroByte : source - byte;
      if (start != kAnyByte && start != here) return false;
      start = here;
    }
  }
  return true;
}

// What a form needs in its operands to give a mask.
class Inversion {
 public:
  // Where the form leaves a choice, a unit goes to the place that it has in its source; with `by_source`, to a place
  // among those of the same source. With `only_leaves`, it is hopeless for a byte to be out of its place.
  Inversion(const ShuffleForm& form, bool by_source, bool only_leaves)
      : form_(form), by_source_(by_source), only_leaves_(only_leaves) {
    wanted_.fill(kAnyByte);
  }

  bool run(const ByteMask& mask) {
    unsigned shift = 0;
    for (unsigned unit = 0; unit * form_.unit < kPieceBytes; ++unit) {
      const Content content(mask.data() + unit * form_.unit, form_.unit);
      int place = form_.source[unit];
      if ((form_.chosen >> unit & 1) != 0) {
        const unsigned field = best_field(place, content);
        fields_ |= field << shift;
        shift += form_.field_bits;
        place += static_cast<int>(field * form_.stride);
      }
      if (!put(place, content)) return false;
    }
    return true;
  }

  i32 immediate() const { return form_.immediate + static_cast<i32>(fields_); }
  ByteMask operand(unsigned index) const {
    ByteMask mask;
    std::copy_n(wanted_.begin() + index * kPieceBytes, kPieceBytes, mask.begin());
    return mask;
  }

 private:
  using Content = std::span<const i8>;

  bool put(int place, Content content) {
    for (unsigned byte = 0; byte < content.size(); ++byte) {
      const i8 source = content[byte];
      if (source == kAnyByte) continue;
      if (place == ShuffleForm::kZero) {
        if (source != kZeroByte) return false;
        continue;
      }
      const unsigned at = place * form_.unit + byte;
      if (wanted_[at] != kAnyByte && wanted_[at] != source) return false;
      if (only_leaves_ && source != kZeroByte && source % kPieceBytes != at % kPieceBytes) return false;
      wanted_[at] = source;
    }
    return true;
  }

  unsigned best_field(int base, Content content) const {
    const auto defined = std::ranges::find_if(content, [](i8 source) { return source != kAnyByte; });
    if (defined == content.end()) return 0;
    const unsigned fields = 1U << form_.field_bits;
    const unsigned home = *defined == kZeroByte ? kPieceBytes : *defined;
    const bool in_second_source = home >= kPieceBytes;
    unsigned best = 0;
    int best_score = -1;
    for (unsigned field = 0; field < fields; ++field) {
      const unsigned at = (base + field * form_.stride) * form_.unit;
      bool fits = true, is_there = false;
      for (unsigned byte = 0; byte < content.size(); ++byte) {
        if (content[byte] == kAnyByte || wanted_[at + byte] == kAnyByte) continue;
        (content[byte] == wanted_[at + byte] ? is_there : fits) = content[byte] == wanted_[at + byte];
      }
      const bool is_home = !by_source_ && at % kPieceBytes / form_.unit == home % kPieceBytes / form_.unit;
      const int score = 4 * int{is_there} + 2 * int{is_home} + int{(2 * field >= fields) == in_second_source};
      if (fits && score > best_score) {
        best = field;
        best_score = score;
      }
    }
    return best;
  }

  const ShuffleForm& form_;
  bool by_source_;
  bool only_leaves_;
  unsigned fields_ = 0;
  std::array<i8, size_t{2} * kPieceBytes> wanted_;
};

}  // namespace

ByteMask any_bytes() {
  ByteMask mask;
  mask.fill(kAnyByte);
  return mask;
}

void set_lane(ByteMask& mask, unsigned lane_bytes, unsigned lane, unsigned source_lane) {
  for (unsigned byte = 0; byte < lane_bytes; ++byte)
    mask[lane * lane_bytes + byte] = static_cast<i8>(source_lane * lane_bytes + byte);
}

unsigned widest_unit(const ByteMask& mask) {
  unsigned unit = 1;
  while (unit < kPieceBytes / 2 && moves_whole_units(mask, static_cast<int>(2 * unit))) unit *= 2;
  return unit;
}

bool ShuffleSearch::run(const ByteMask& mask, unsigned max_cost) {
  work_ = 0;
  for (unsigned limit = 0; limit <= std::min(max_cost, kMaxCost); ++limit) {
    step_count_ = cost_ = 0;
    if (const std::optional<i8> found = solve(mask, limit)) {
      result_ = *found;
      return true;
    }
  }
  return false;
}

std::optional<i8> ShuffleSearch::solve(const ByteMask& mask, unsigned max_cost) {
  if (const std::optional<i8> leaf = as_leaf(mask)) return leaf;
  if (max_cost == 0 || ++work_ > kMaxWork) return std::nullopt;
  const unsigned unit = widest_unit(mask);
  for (const ShuffleForm& form : forms_) {
    if (form.cost > max_cost || (form.features & ~features_) != 0) continue;
    const bool is_alone = form.cost == max_cost;
    // Alone, a form cannot split its units. After others, one that is finer than the mask only scatters it.
    if (is_alone ? form.unit > unit : form.unit < std::min(unit, 4U)) continue;
    if (const std::optional<i8> found = solve_ending_in(form, mask, max_cost, false)) return found;
    if (!is_alone && form.chosen != 0)
      if (const std::optional<i8> found = solve_ending_in(form, mask, max_cost, true)) return found;
  }
  return std::nullopt;
}

std::optional<i8> ShuffleSearch::solve_ending_in(const ShuffleForm& form, const ByteMask& mask, unsigned max_cost,
                                                 bool by_source) {
  Inversion inversion(form, by_source, form.cost == max_cost);
  if (!inversion.run(mask)) return std::nullopt;
  const unsigned steps_before = step_count_, cost_before = cost_;
  Step step{&form, inversion.immediate(), {kAnything, kAnything}};
  cost_ += form.cost;
  for (unsigned index = 0; index < form.inputs; ++index) {
    const ByteMask wanted = inversion.operand(index);
    const unsigned left = max_cost - (cost_ - cost_before);
    std::optional<i8> operand;
    if (index == 1 && wanted == inversion.operand(0)) operand = step.operands[0];
    for (unsigned limit = std::min(left, 1U); !operand && limit <= left && wanted != mask; ++limit)
      operand = solve(wanted, limit);
    if (!operand) {
      step_count_ = steps_before;
      cost_ = cost_before;
      return std::nullopt;
    }
    step.operands[index] = *operand;
  }
  steps_[step_count_] = step;
  return static_cast<i8>(step_count_++);
}

}  // namespace tessera::vectors
