// A switch's sorted cases are gathered into clusters (ranges, bit tests and jump tables), which a tree balanced by
// weight then chooses among. A value wider than a pointer is switched on one word at a time.
#include <algorithm>

#include "lower/abi/addresses.h"
#include "lower/abi/calls.h"
#include "lower/control/control.h"

namespace tessera {
namespace {

constexpr u32 kLeastTableRanges = 4;
constexpr u64 kMostEntriesPerCase = 10;
constexpr u64 kMostEntriesPerCaseForSize = 3;
constexpr i64 kMostTablePadding = 4;  // entries that are worth adding to save a subtraction
constexpr u64 kMostInCode = 2048;     // entries
constexpr u32 kMostBitTests = 3;
constexpr u32 kMostClustersInLeaf = 3;

// Values are signed.
struct Range {
  i64 low;
  i64 high;
  u32 edge;
  float weight;
};

struct Cluster {
  enum class Kind : u8 { Range, Bits, Table };
  Kind kind;
  std::span<const Range> ranges;
  float weight;

  i64 low() const { return ranges.front().low; }
  i64 high() const { return ranges.back().high; }
};

// What the tests so far have shown of the value.
struct Bounds {
  i64 low;
  i64 high;
};

u64 distance(i64 from, i64 to) { return static_cast<u64>(to) - static_cast<u64>(from); }
u64 extent(std::span<const Range> ranges) { return distance(ranges.front().low, ranges.back().high); }

class SwitchLowering {
 public:
  SwitchLowering(Lowering& lowering, NodeId value, std::span<const Edge> edges, bool exhaustive, bool guessed)
      : lowering_(lowering),
        arena_(lowering.arena),
        value_(value),
        edges_(edges),
        exhaustive_(exhaustive),
        guessed_(guessed),
        clusters_(arena_),
        table_edges_(arena_, edges.size(), kNoEdge) {}

  // Each of `cases` is one value.
  void run(std::span<Range> cases) {
    const Bounds bounds = widen_value(cases);
    const std::span<const Range> ranges = merge_cases(cases, bounds);
    find_clusters(ranges);
    other_weight_ = exhaustive_ ? 0 : edges_[0].weight / static_cast<float>(std::max(1U, clusters_.size()));
    build_tree(bounds);
  }

 private:
  static constexpr u32 kNoEdge = ~0U;

  // To 32 bits or to a pointer's, by the extension that leaves the cases closest together.
  Bounds widen_value(std::span<Range> cases) {
    const unsigned bits = lowering_.type_of(value_).bits();
    const Type type = bits <= 32 ? kI32 : lowering_.target.pointer;
    if (bits < type.bits()) {
      const auto spread = [&](u64 mask) {
        const auto [least, most] = std::ranges::minmax(cases, {}, [&](Range one) { return i64(one.low & mask); });
        return distance(static_cast<i64>(least.low & mask), static_cast<i64>(most.low & mask));
      };
      const bool is_signed = !cases.empty() && spread(~u64{0}) < spread(low_bits(bits));
      if (!is_signed)
        for (Range& one : cases) one.high = one.low = static_cast<i64>(one.low & low_bits(bits));
      value_ = lowering_.convert(is_signed ? Op::SExt : Op::ZExt, type, value_);
    }
    const KnownBits known = lowering_.known_bits(value_);
    if ((known.zeros >> (type.bits() - 1) & 1) != 0)
      return {static_cast<i64>(known.ones), static_cast<i64>(~known.zeros & low_bits(type.bits()))};
    const auto most = static_cast<i64>(low_bits(type.bits() - lowering_.sign_bits(value_)));
    return {-most - 1, most};
  }

  static std::span<const Range> merge_cases(std::span<Range> cases, Bounds bounds) {
    std::ranges::sort(cases, {}, &Range::low);
    size_t count = 0;
    for (const Range one : cases) {
      if (one.low < bounds.low || one.low > bounds.high) continue;
      Range* last = count == 0 ? nullptr : &cases[count - 1];
      if (last != nullptr && last->edge == one.edge && last->high + 1 == one.low) {
        last->high = one.low;
        last->weight += one.weight;
      } else {
        cases[count++] = one;
      }
    }
    return cases.first(count);
  }

  // Neighbouring runs of ranges join for as long as a table for them would be dense enough.
  void find_clusters(std::span<const Range> ranges) {
    struct Run {
      std::span<const Range> ranges;
      u64 cases;
    };
    const u64 entries_per_case = lowering_.info.opt_size ? kMostEntriesPerCaseForSize : kMostEntriesPerCase;
    const bool tables_allowed = lowering_.info.policy.jump_tables;
    Vec<Run> runs(arena_);
    for (const Range& range : ranges) {
      Run run{{&range, 1}, distance(range.low, range.high) + 1};
      while (!runs.empty()) {
        const Run joined{{runs.back().ranges.data(), &range + 1}, runs.back().cases + run.cases};
        if (extent(joined.ranges) >= joined.cases * entries_per_case) break;
        run = joined;
        runs.pop_back();
      }
      runs.push_back(run);
    }
    const Range* loose = ranges.data();
    for (const Run& run : runs) {
      if (!tables_allowed || run.ranges.size() < kLeastTableRanges || suits_bit_tests(run.ranges)) continue;
      add_loose_ranges({loose, run.ranges.data()});
      add_cluster(Cluster::Kind::Table, run.ranges);
      loose = run.ranges.data() + run.ranges.size();
    }
    add_loose_ranges({loose, ranges.data() + ranges.size()});
  }

  // How many of the first ranges one word of bits, and few enough tests of it, can tell apart.
  struct BitWindow {
    u32 ranges = 0;
    bool is_profitable = false;
  };
  BitWindow bit_window(std::span<const Range> ranges) const {
    constexpr u32 kLeastCompares[kMostBitTests + 1] = {1, 3, 5, 6};
    u32 edges[kMostBitTests];
    u32 tests = 0;
    u32 compares = 0;
    u32 count = 0;
    for (const Range& range : ranges) {
      if (distance(ranges[0].low, range.high) >= lowering_.target.pointer.bits()) break;
      if (std::find(edges, edges + tests, range.edge) == edges + tests) {
        if (tests == kMostBitTests) break;
        edges[tests++] = range.edge;
      }
      compares += range.low == range.high ? 1 : 2;
      ++count;
    }
    return {count, count > tests && compares >= kLeastCompares[tests]};
  }

  bool suits_bit_tests(std::span<const Range> ranges) const {
    const BitWindow window = bit_window(ranges);
    return window.is_profitable && window.ranges == ranges.size();
  }

  void add_loose_ranges(std::span<const Range> ranges) {
    while (!ranges.empty()) {
      const BitWindow window = bit_window(ranges);
      const u32 count = window.is_profitable ? window.ranges : 1;
      add_cluster(window.is_profitable ? Cluster::Kind::Bits : Cluster::Kind::Range, ranges.first(count));
      ranges = ranges.subspan(count);
    }
  }

  void add_cluster(Cluster::Kind kind, std::span<const Range> ranges) {
    float weight = 0;
    for (const Range& range : ranges) weight += range.weight;
    clusters_.push_back({kind, ranges, weight});
  }

  void build_tree(Bounds whole) {
    struct Subtree {
      BlockId block;
      u32 first;
      u32 end;
      Bounds bounds;
    };
    Vec<double> before(arena_, 1);  // the weight of the clusters before each
    for (const Cluster& cluster : clusters_) before.push_back(before.back() + cluster.weight + other_weight_);
    Vec<Subtree> pending(arena_, {{BlockId(), 0, clusters_.size(), whole}});
    const auto edge_to = [&](u32 first, u32 end, Bounds bounds) {
      const auto weight = static_cast<float>(before[end] - before[first]);
      if (end - first == 1 && clusters_[first].kind == Cluster::Kind::Range && covers(clusters_[first], bounds, true))
        return case_edge(clusters_[first].ranges[0].edge, weight);
      pending.push_back({lowering_.new_block(), first, end, bounds});
      return Edge{pending.back().block, weight};
    };

    while (!pending.empty()) {
      const auto [block, first, end, bounds] = pending.pop_back();
      if (block) lowering_.enter(block);
      if (end - first <= kMostClustersInLeaf) {
        test_in_turn(clusters_.slice(first, end - first), bounds);
        continue;
      }
      const double half = (before[first] + before[end]) / 2;
      const u32 middle = before[first] == before[end]
                             ? (first + end) / 2
                             : std::lower_bound(&before[first + 1], &before[end - 1], half) - before.data();
      const i64 pivot = clusters_[middle].low();
      const Edge below = edge_to(first, middle, {bounds.low, pivot - 1});
      const Edge above = edge_to(middle, end, {pivot, bounds.high});
      lowering_.branch(lowering_.compare(Op::Slt, value_, pivot), below, above, guessed_);
    }
  }

  // Whether the value must lie within the cluster.
  bool covers(const Cluster& cluster, Bounds bounds, bool is_last) const {
    return (is_last && exhaustive_) || (cluster.low() <= bounds.low && cluster.high() >= bounds.high);
  }

  Edge case_edge(u32 number, float weight) { return copy_edge(arena_, edges_[number], weight); }
  void jump(u32 number) { lowering_.terminate(Op::Jump, {}, arena_.array(1, case_edge(number, 1))); }

  void test_in_turn(std::span<Cluster> clusters, Bounds bounds) {
    if (clusters.empty()) return jump(0);
    std::ranges::sort(clusters, [](const Cluster& a, const Cluster& b) {
      return a.weight != b.weight ? a.weight > b.weight : a.low() < b.low();
    });
    for (size_t i = 0; i < clusters.size(); ++i) {
      const Cluster& cluster = clusters[i];
      const bool is_last = i + 1 == clusters.size();
      if (covers(cluster, bounds, is_last)) return dispatch(cluster, base_of(cluster));

      float rest = other_weight_ * static_cast<float>(clusters.size());
      for (const Cluster& later : clusters.subspan(i + 1)) rest += later.weight;
      const Edge miss = is_last ? case_edge(0, rest) : Edge{lowering_.new_block(), rest};
      test(cluster, bounds, miss);
      if (!is_last) lowering_.enter(miss.to);
      if (cluster.low() == bounds.low) {
        bounds.low = cluster.high() + 1;
      } else if (cluster.high() == bounds.high) {
        bounds.high = cluster.low() - 1;
      }
    }
  }

  // The value that has entry or bit zero. Those from there to the cluster must belong to no case.
  i64 base_of(const Cluster& cluster) const {
    if (cluster.kind == Cluster::Kind::Range || cluster.low() <= 0) return cluster.low();
    for (const Cluster& other : clusters_.size() <= kMostClustersInLeaf ? clusters_ : std::span<const Cluster>())
      if (other.high() >= 0 && other.high() < cluster.low()) return cluster.low();
    const bool fits = cluster.kind == Cluster::Kind::Table ? cluster.low() <= kMostTablePadding
                                                           : cluster.high() < lowering_.target.pointer.bits();
    return fits && clusters_.size() <= kMostClustersInLeaf ? 0 : cluster.low();
  }

  NodeId relative_to(i64 base) {
    return base == 0 ? value_ : lowering_.binary(Op::Add, value_, static_cast<i64>(distance(base, 0)));
  }

  NodeId is_within(i64 low, i64 high, Bounds bounds) {
    if (low == high) return lowering_.compare(Op::Eq, value_, low);
    if (low <= bounds.low) return lowering_.compare(Op::Sle, value_, high);
    return lowering_.compare(Op::Ule, relative_to(low), static_cast<i64>(distance(low, high)));
  }

  void test(const Cluster& cluster, Bounds bounds, Edge miss) {
    const i64 base = base_of(cluster);
    const NodeId is_hit = is_within(base, cluster.high(), bounds);
    if (cluster.kind == Cluster::Kind::Range)
      return lowering_.branch(is_hit, case_edge(cluster.ranges[0].edge, cluster.weight), miss, guessed_);
    const BlockId inside = lowering_.new_block();
    lowering_.branch(is_hit, {inside, cluster.weight}, miss, guessed_);
    lowering_.enter(inside);
    dispatch(cluster, base);
  }

  // The value lies between `base` and the cluster's end.
  void dispatch(const Cluster& cluster, i64 base) {
    if (cluster.kind == Cluster::Kind::Range) return jump(cluster.ranges[0].edge);
    if (cluster.kind == Cluster::Kind::Bits) return test_bits(cluster, base);
    jump_by_table(cluster, base);
  }

  void test_bits(const Cluster& cluster, i64 base) {
    struct Test {
      u32 edge;
      u64 mask = 0;
      float weight = 0;
    };
    Vec<Test> tests(arena_);
    u64 all = 0;
    for (const Range& range : cluster.ranges) {
      Test* test = std::ranges::find(tests, range.edge, &Test::edge);
      if (test == tests.end()) {
        tests.push_back({range.edge});
        test = &tests.back();
      }
      test->mask |= low_bits(distance(range.low, range.high) + 1) << distance(base, range.low);
      test->weight += range.weight;
      all |= test->mask;
    }
    std::ranges::sort(tests,
                      [](Test a, Test b) { return a.weight != b.weight ? a.weight > b.weight : a.mask < b.mask; });
    const u64 last_bit = distance(base, cluster.high());
    const u32 otherwise = exhaustive_ || all == low_bits(last_bit + 1) ? tests.pop_back().edge : 0;
    if (tests.empty()) return jump(otherwise);

    const Type type = last_bit < 32 ? kI32 : lowering_.target.pointer;
    const NodeId index = lowering_.resize(Op::ZExt, type, relative_to(base));
    float rest = cluster.weight + other_weight_;
    for (const Test& test : tests) {
      rest = std::max(rest - test.weight, 0.0F);
      const NodeId shifted = lowering_.binary(Op::LShr, lowering_.constant(type, static_cast<i64>(test.mask)), index);
      const NodeId is_hit = lowering_.compare(Op::Ne, lowering_.binary(Op::And, shifted, 1), 0);
      const Edge miss = &test == &tests.back() ? case_edge(otherwise, rest) : Edge{lowering_.new_block(), rest};
      lowering_.branch(is_hit, case_edge(test.edge, test.weight), miss, guessed_);
      if (&test != &tests.back()) lowering_.enter(miss.to);
    }
  }

  void jump_by_table(const Cluster& cluster, i64 base) {
    Vec<Edge> edges(arena_);
    const auto entry_for = [&](u32 number, float weight) {
      if (table_edges_[number] == kNoEdge) {
        table_edges_[number] = edges.size();
        edges.push_back(case_edge(number, 0));
      }
      edges[table_edges_[number]].weight += weight;
      return table_edges_[number];
    };
    const std::span<u32> entries = arena_.array<u32>(distance(base, cluster.high()) + 1, kNoEdge);
    for (const Range& range : cluster.ranges)
      std::ranges::fill(entries.subspan(distance(base, range.low), distance(range.low, range.high) + 1),
                        entry_for(range.edge, range.weight));
    if (std::ranges::find(entries, kNoEdge) != entries.end())
      std::ranges::replace(entries, kNoEdge, exhaustive_ ? 0 : entry_for(0, other_weight_));
    for (const Range& range : cluster.ranges) table_edges_[range.edge] = kNoEdge;
    table_edges_[0] = kNoEdge;

    const SymbolId symbol =
        lowering_.info.add_local({.kind = LocalSymbol::Kind::JumpTable, .align = 4, .entries = entries});
    const NodeId to = entry_of(symbol, lowering_.convert(Op::ZExt, lowering_.target.pointer, relative_to(base)));
    lowering_.info.local(symbol).block = lowering_.current_block();
    lowering_.terminate(Op::JumpTable, {&to, 1}, edges, guessed_);
  }

  NodeId entry_of(SymbolId symbol, NodeId index) {
    const Type pointer = lowering_.target.pointer;
    if (lowering_.info.policy.cpu.has_tables_in_code && lowering_.info.local(symbol).entries.size() <= kMostInCode)
      return lowering_.append(lowering_.target[Service::TableEntry].op, pointer,
                              {{index, bare_symbol(lowering_, symbol)}});
    const NodeId table = lower_address(lowering_, {symbol});
    Access access = Access::aligned(4);
    access.invariant = true;
    const NodeId offset = lowering_.binary(Op::Shl, index, 2);
    const NodeId entry = lowering_.load(kI32, lowering_.binary(Op::Add, table, offset), access);
    return lowering_.binary(Op::Add, lowering_.convert(Op::SExt, pointer, entry), table);
  }

  Lowering& lowering_;
  Arena& arena_;
  NodeId value_;
  std::span<const Edge> edges_;
  bool exhaustive_;  // the value is always one of the cases
  bool guessed_;
  float other_weight_ = 0;  // each cluster's share of the default's
  Vec<Cluster> clusters_;
  Vec<u32> table_edges_;  // for each of edges_, its number in the table being made
};

// One pointer-wide limb of an integer, counted from the least significant.
NodeId word_of(Lowering& lowering, NodeId value, unsigned word) {
  const Type whole = lowering.type_of(value);
  const unsigned start = word * lowering.target.pointer.bits();
  const Type type = Type::integer(std::min(lowering.target.pointer.bits(), whole.bits() - start));
  return lowering.convert(Op::Trunc, type, start == 0 ? value : lowering.binary(Op::LShr, value, start));
}

i64 constant_word(const Lowering& lowering, NodeId constant, unsigned word) {
  const Node& node = lowering[constant];
  const unsigned bits = lowering.target.pointer.bits();
  const i64 holder = node.op == Op::Const ? node.imm : lowering[lowering.args(node)[word * bits / 64]].imm;
  return sign_extend(holder >> (word * bits % 64), bits);
}

// The cases agree in every word above `word`.
void switch_on_word(Lowering& lowering, const SwitchOperands& operands, std::span<SwitchCase> cases, unsigned word,
                    bool guessed) {
  const auto key = [&](const SwitchCase& one) { return constant_word(lowering, one.value, word); };
  const NodeId value = word_of(lowering, operands.value, word);
  Vec<Range> ranges(lowering.arena);
  if (word == 0) {
    for (const SwitchCase& one : cases) ranges.push_back({key(one), key(one), one.edge, one.weight});
    return SwitchLowering(lowering, value, operands.edges, operands.default_is_unreachable, guessed).run(ranges);
  }

  std::ranges::sort(cases, [&](const SwitchCase& a, const SwitchCase& b) {
    return std::pair(key(a), a.value) < std::pair(key(b), b.value);
  });
  Vec<Edge> edges(lowering.arena, {operands.edges[0]});
  Vec<u32> starts(lowering.arena);
  for (u32 i = 0; i < cases.size(); ++i) {
    if (i == 0 || key(cases[i]) != key(cases[i - 1])) {
      ranges.push_back({key(cases[i]), key(cases[i]), edges.size(), 0});
      edges.push_back({lowering.new_block()});
      starts.push_back(i);
    }
    ranges.back().weight += cases[i].weight;
  }
  starts.push_back(cases.size());
  SwitchLowering(lowering, value, edges, operands.default_is_unreachable, guessed).run(ranges);
  for (u32 group = 1; group < edges.size(); ++group) {
    lowering.enter(edges[group].to);
    switch_on_word(lowering, operands, cases.subspan(starts[group - 1], starts[group] - starts[group - 1]), word - 1,
                   guessed);
  }
}

}  // namespace

void lower_switch(Lowering& lowering, const SwitchOperands& operands) {
  const bool guessed = std::ranges::all_of(operands.edges, [](const Edge& edge) { return edge.weight == 0; });
  const std::span<Edge> edges = lowering.arena.copy(operands.edges);
  if (guessed) edges[0].weight = 1;
  Vec<SwitchCase> cases(lowering.arena);
  cases.reserve(operands.cases.size());
  for (const SwitchCase& one : operands.cases)
    if (one.edge != 0) cases.push_back({one.value, one.edge, guessed ? 1 : one.weight});

  SwitchOperands weighted = operands;
  weighted.edges = edges;
  const unsigned top_word = (lowering.type_of(operands.value).bits() - 1) / lowering.target.pointer.bits();
  switch_on_word(lowering, weighted, cases, top_word, guessed);
}

}  // namespace tessera
