// Runs the trees that the search finds on numbered bytes, and compares the outcome with the mask.
#include <gtest/gtest.h>

#include <random>

#include "driver/targets.h"
#include "lower/vector/search.h"

namespace tessera::vectors {
namespace {

constexpr Features kBaseline = 0, kEverything = ~Features{0};

ByteMask outcome(const ShuffleSearch& search, i8 operand) {
  ByteMask bytes;
  if (operand < 0) {
    for (unsigned byte = 0; byte < kPieceBytes; ++byte) bytes[byte] = static_cast<i8>(byte);
    if (operand == ShuffleSearch::kSecondSource)
      for (i8& byte : bytes) byte += kPieceBytes;
    if (operand == ShuffleSearch::kZeros) bytes.fill(kZeroByte);
    return operand == ShuffleSearch::kAnything ? any_bytes() : bytes;
  }
  const ShuffleSearch::Step& step = search.steps()[operand];
  const ShuffleForm& form = *step.form;
  const ByteMask inputs[] = {outcome(search, step.operands[0]), outcome(search, step.operands[1])};
  unsigned fields = step.immediate - form.immediate;
  for (unsigned unit = 0; unit * form.unit < kPieceBytes; ++unit) {
    int source = form.source[unit];
    if ((form.chosen >> unit & 1) != 0) {
      source += static_cast<int>((fields & low_bits(form.field_bits)) * form.stride);
      fields >>= form.field_bits;
    }
    for (unsigned byte = 0; byte < form.unit; ++byte) {
      const unsigned from = source * form.unit + byte;
      bytes[unit * form.unit + byte] = source < 0 ? kZeroByte : inputs[from / kPieceBytes][from % kPieceBytes];
    }
  }
  return bytes;
}

// The cost of the tree, which must be right if there is one.
std::optional<unsigned> checked_cost(const ByteMask& mask, Features features) {
  const Target& target = find_target("x86_64", "");
  ShuffleSearch search({target.shuffles, target.shuffle_count}, features);
  if (!search.run(mask, ShuffleSearch::kMaxCost)) return std::nullopt;
  const ByteMask found = outcome(search, search.result());
  for (unsigned byte = 0; byte < kPieceBytes; ++byte)
    EXPECT_TRUE(mask[byte] == kAnyByte || found[byte] == mask[byte]) << testing::PrintToString(mask);
  for (const ShuffleSearch::Step& step : search.steps()) EXPECT_EQ(step.form->features & ~features, 0U);
  return search.cost();
}

ByteMask mask_of(std::initializer_list<unsigned> lanes) {
  ByteMask mask;
  unsigned lane = 0;
  for (const unsigned source : lanes) set_lane(mask, kPieceBytes / lanes.size(), lane++, source);
  return mask;
}

TEST(ShuffleSearch, FindsEveryShuffleOfFourLanes) {
  for (unsigned code = 0; code < 8 * 8 * 8 * 8; ++code) {
    const unsigned cost =
        checked_cost(mask_of({code & 7, code >> 3 & 7, code >> 6 & 7, code >> 9}), kBaseline).value_or(99);
    const bool has_one_source = (code & 04444) == 0;
    EXPECT_LE(cost, has_one_source ? 1U : 3U) << std::oct << code;
  }
}

TEST(ShuffleSearch, FindsTheUsualShufflesOfNarrowLanes) {
  EXPECT_EQ(checked_cost(mask_of({7, 6, 5, 4, 3, 2, 1, 0}), kBaseline), 3U);
  EXPECT_EQ(checked_cost(mask_of({5, 5, 5, 5, 5, 5, 5, 5}), kBaseline), 2U);
  EXPECT_EQ(checked_cost(mask_of({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}), kBaseline), 3U);
  EXPECT_EQ(checked_cost(mask_of({3, 4, 5, 6, 7, 8, 9, 10}), kEverything), 1U);
}

TEST(ShuffleSearch, IsRightOnSparseMasks) {
  std::mt19937 random(1);
  unsigned found = 0;
  for (int round = 0; round < 2000; ++round) {
    const unsigned unit = 1U << random() % 3, lanes = kPieceBytes / unit;
    ByteMask mask = any_bytes();
    for (unsigned count = 1 + random() % 4; count != 0; --count) {
      const unsigned lane = random() % lanes;
      set_lane(mask, unit, lane, random() % (2 * lanes));
      if (random() % 4 == 0) std::fill_n(mask.begin() + lane * unit, unit, kZeroByte);
    }
    found += checked_cost(mask, round % 2 == 0 ? kBaseline : kEverything) ? 1 : 0;
  }
  EXPECT_GT(found, 1000U);
}

}  // namespace
}  // namespace tessera::vectors
