// Sums of multiples of a graph's values, in arithmetic that wraps at the width of a pointer.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "ir/graph.h"

namespace tessera {

struct Linear {
  struct Term {
    NodeId node;  // as wide as a pointer
    i64 factor;
    friend bool operator==(Term, Term) = default;
  };
  static constexpr u8 kMostTerms = 4;

  static Linear of(NodeId node) { return {.count = 1, .stored = {{{node, 1}}}}; }
  std::span<const Term> terms() const { return {stored.data(), count}; }
  bool is_constant() const { return count == 0; }
  bool is_zero() const { return count == 0 && constant == 0; }
  bool has_terms_of(const Linear& other) const { return std::ranges::equal(terms(), other.terms()); }
  bool operator==(const Linear& other) const { return constant == other.constant && has_terms_of(other); }

  i64 constant = 0;
  u8 count = 0;
  std::array<Term, kMostTerms> stored;  // by rising node, and with no factor of zero
};

// In turn k of a loop, counted from zero, it is start + k * step.
struct Recurrence {
  Linear start;
  Linear step;
};

// Adds to a source graph the nodes that such sums need. They belong to no block, so each is lowered where it is first
// used. Lowering takes a pointer for an integer, so the two are mixed freely.
class LinearBuilder {
 public:
  LinearBuilder(Graph& graph, Type pointer_width) : word(pointer_width), graph_(graph), made_(graph.arena) {}

  i64 wrap(u64 value) const { return sign_extend(value, word.bits()); }
  // Adds `times` * `more`. False if that makes too many terms.
  bool add(Linear& sum, const Linear& more, i64 times = 1) const;
  // One of the two must have a single term at most.
  std::optional<Linear> product(const Linear& a, const Linear& b);
  // The number by which `unit` must be multiplied to give `multiple`.
  static std::optional<i64> ratio(const Linear& multiple, const Linear& unit);

  // Equal requests give the same node, until `forget`.
  NodeId shared(Op op, NodeId a, NodeId b = {}, i64 imm = 0);
  void forget() { made_.clear(); }

  NodeId make(Op op, Type type, NodeId a, NodeId b = {}, i64 imm = 0);
  NodeId constant(i64 value, Type type) { return make(Op::Const, type, {}, {}, sign_extend(value, type.bits())); }
  NodeId resized(NodeId value, Type type) { return type == word ? value : make(Op::PointerCast, type, value); }
  // `base` + `times` * `value`. The base may be none.
  NodeId add_multiple(NodeId base, NodeId value, i64 times);
  NodeId value_of(const Linear& sum);

  const Type word;

 private:
  Graph& graph_;
  Vec<NodeId> made_;
};

}  // namespace tessera
