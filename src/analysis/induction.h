// Which values of an inner loop change by the same amount in every turn, and when the loop ends.
//
// A recurrence agrees with its value in all the bits that the value has, unless the value is poison. So it may lean on
// flags such as nsw: where one is broken, any value will do.
#pragma once

#include "analysis/inner_loops.h"
#include "analysis/known_bits.h"
#include "analysis/linear.h"

namespace tessera {

// The latch leaves the loop in the first turn k for which k * step is `distance`, in the counter's type.
struct LoopCount {
  NodeId test;     // the latch's condition, which has no other use
  NodeId counter;  // its operand that changes
  bool stays_if_true = false;
  i64 step = 0;
  Linear distance;
  bool is_exact = false;  // that holds at the width of a pointer too
};

class Inductions {
 public:
  struct Induction {
    NodeId node;
    Recurrence form;
  };

  Inductions(Graph& graph, const InnerLoops& loops, LinearBuilder& builder)
      : graph_(graph), loops_(loops), builder_(builder), bits_(graph), found_(graph.arena), places_(graph.arena) {}

  void analyse(const InnerLoop& loop);

  // The header's phis come first, and every other value after its operands.
  std::span<const Induction> all() const { return found_; }
  // Where the node is among those.
  std::optional<u32> place_of(NodeId id) const {
    const u32 place = id.index < places_.size() ? places_[id] : ~0U;
    return place < found_.size() && found_[place].node == id ? std::optional(place) : std::nullopt;
  }
  const std::optional<LoopCount>& count() const { return count_; }
  // That of the last turn, or more.
  std::optional<u64> most_turns() const { return most_turns_; }
  unsigned bits_of(NodeId id) const {
    return graph_[id].type.is_pointer() ? builder_.word.bits() : graph_[id].type.bits();
  }

 private:
  // What the bits above a narrow value's own are to be.
  enum class Upper : u8 { Any, Zeros, Signs };
  using Form = std::optional<Recurrence>;

  bool is_invariant(NodeId id) const { return !loops_.holds(*loop_, graph_[id].block); }
  bool has_linear_type(NodeId id) const;
  void visit(NodeId id);
  void visit_follower(size_t place);
  void find_count();
  void count_by_constants(LoopCount count, Op stays_if, const Linear& first, i64 limit);
  void bound_turns(const Linear& first, NodeId limit);

  Form form_of(NodeId id, Upper upper);
  Form derive(NodeId id, Upper upper);
  Linear invariant(NodeId id, Upper upper);
  Form of_phi(NodeId id, Upper upper);
  Form sum(Form a, const Form& b, i64 times) const;
  Form product(const Form& a, const Form& b);
  bool stays_in_range(const Recurrence& form, unsigned bits, Upper upper);

  Graph& graph_;
  const InnerLoops& loops_;
  LinearBuilder& builder_;
  BitAnalysis bits_;
  const InnerLoop* loop_ = nullptr;
  Vec<Induction> found_;
  Table<NodeId, u32> places_;  // may be stale
  std::optional<LoopCount> count_;
  std::optional<u64> most_turns_;
  NodeId probed_;  // the phi whose step is being found: it counts as a term
  Upper probed_upper_ = Upper::Any;
  i32 work_ = 0;
};

}  // namespace tessera
