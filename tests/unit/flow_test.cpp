#include "analysis/flow.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace tessera {
namespace {

using Successors = std::vector<std::vector<u32>>;

class FlowTest : public testing::Test {
 protected:
  Flow analyse(const Successors& blocks, std::initializer_list<u32> unreachable = {}) {
    graph.blocks.clear();
    for (const std::vector<u32>& successors : blocks) {
      const std::span<Edge> edges = arena.array<Edge>(successors.size());
      for (size_t i = 0; i < edges.size(); ++i) edges[i].to = BlockId(successors[i]);
      graph.blocks.push_back({.edges = edges});
    }
    for (const u32 block : unreachable) graph[BlockId(block)].ends_unreachable = true;
    return analyse_flow(graph);
  }

  Arena arena;
  Graph graph{arena};
};

float frequency(const Flow& flow, u32 block) { return flow[BlockId(block)].frequency; }

bool is_in_loop(const Flow& flow, BlockId block, BlockId header) {
  for (BlockId loop = flow[block].loop; loop; loop = flow[loop].outer_loop)
    if (loop == header) return true;
  return false;
}

// The blocks that reach an edge back to `header` without passing it.
std::vector<bool> natural_loop(const Flow& flow, BlockId header) {
  std::vector<bool> members(flow.blocks.size());
  std::vector<BlockId> pending;
  for (const BlockId from : flow[header].predecessors)
    if (flow.dominators.dominates(header, from)) pending.push_back(from);
  members[header.index] = !pending.empty();
  while (!pending.empty()) {
    const BlockId block = pending.back();
    pending.pop_back();
    if (members[block.index]) continue;
    members[block.index] = true;
    pending.insert(pending.end(), flow[block].predecessors.begin(), flow[block].predecessors.end());
  }
  return members;
}

TEST_F(FlowTest, NestedLoopsMultiplyTheirTrips) {
  const Flow flow = analyse({{1}, {2}, {2, 3}, {1, 4}, {}});
  EXPECT_NEAR(frequency(flow, 1), 32, 0.1);
  EXPECT_NEAR(frequency(flow, 2), 1024, 1);
  EXPECT_NEAR(frequency(flow, 4), 1, 0.001);
  EXPECT_EQ(flow[BlockId(2)].loop_depth, 2U);
  EXPECT_EQ(flow[BlockId(2)].outer_loop, BlockId(1));
}

TEST_F(FlowTest, PathsThatMustEndUnreachableAreRare) {
  const Flow flow = analyse({{1, 4}, {2, 3}, {3}, {}, {}}, {3});
  EXPECT_LT(frequency(flow, 1), 0.001);
  EXPECT_NEAR(frequency(flow, 4), 1, 0.001);
}

TEST_F(FlowTest, ALoopWithTwoEntriesIsHotButHasNoHeader) {
  const Flow flow = analyse({{1, 2}, {2}, {1, 3}, {}});
  for (const u32 block : {1, 2}) {
    EXPECT_GT(frequency(flow, block), 10);
    EXPECT_FALSE(flow[BlockId(block)].loop);
  }
  EXPECT_NEAR(frequency(flow, 3), 1, 0.001);
}

TEST_F(FlowTest, DeepNestsStayFinite) {
  constexpr u32 kDepth = 50000;
  Successors blocks(2 * kDepth + 2);
  for (u32 i = 0; i <= kDepth; ++i) blocks[i] = {i + 1};
  for (u32 i = 1; i <= kDepth; ++i) blocks[kDepth + i] = {kDepth + 1 - i, kDepth + i + 1};
  const Flow flow = analyse(blocks);
  EXPECT_EQ(flow[BlockId(kDepth)].loop_depth, kDepth);
  EXPECT_TRUE(std::isfinite(frequency(flow, kDepth)));
  EXPECT_NEAR(frequency(flow, 2 * kDepth + 1), 1, 0.01);
}

TEST_F(FlowTest, ExitsFromDeepInANestReachTheirBlock) {
  constexpr u32 kDepth = 2000, kEnd = 2 * kDepth + 1;
  Successors blocks(kEnd + 1);
  blocks[0] = {1};
  for (u32 i = 1; i <= kDepth; ++i) blocks[i] = {i + 1, kEnd};
  for (u32 i = 1; i <= kDepth; ++i) blocks[kDepth + i] = {kDepth + 1 - i, kDepth + i + 1};
  EXPECT_NEAR(frequency(analyse(blocks), kEnd), 1, 0.1);

  // The innermost loop has the only exit.
  for (u32 i = 1; i < kDepth; ++i) blocks[i] = {i + 1};
  blocks[kEnd - 1] = {1};
  EXPECT_NEAR(frequency(analyse(blocks), kEnd), 1, 0.1);
}

TEST_F(FlowTest, AnEdgePutAsideStillBringsItsBlockIntoTheOuterLoop) {
  // Blocks 4 and 5 are a loop with two entries, by way of 2 and of 3. All of them are in the loop of 1.
  const Flow flow = analyse({{1}, {2, 3}, {4}, {5}, {5}, {4, 6}, {1, 7}, {}});
  for (u32 block = 1; block <= 6; ++block) EXPECT_EQ(flow[BlockId(block)].loop, BlockId(1)) << block;
}

TEST_F(FlowTest, RandomGraphsHaveTheirNaturalLoopsInOrder) {
  std::mt19937 random(1);
  for (unsigned round = 0; round < 5000; ++round) {
    Successors blocks(2 + round % 14);
    for (std::vector<u32>& successors : blocks)
      for (u32 count = random() % 4; count > 0; --count) successors.push_back(1 + random() % (blocks.size() - 1));
    const Flow flow = analyse(blocks);
    for (const BlockId header : flow.order) {
      const BlockFlow& facts = flow[header];
      ASSERT_EQ(flow.order[facts.position], header);
      ASSERT_TRUE(facts.frequency > 0 && std::isfinite(facts.frequency));
      ASSERT_TRUE(!facts.dominator || flow[facts.dominator].position < facts.position);
      if (facts.loop != header) continue;
      const std::vector<bool> members = natural_loop(flow, header);
      const auto size = static_cast<u32>(std::count(members.begin(), members.end(), true));
      for (const BlockId block : flow.order) {
        ASSERT_EQ(is_in_loop(flow, block, header), members[block.index]) << "round " << round;
        ASSERT_EQ(flow[block].position - facts.position < size, members[block.index]) << "round " << round;
      }
    }
  }
}

}  // namespace
}  // namespace tessera
