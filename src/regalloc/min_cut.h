// A minimum cut between sources and a sink, by augmenting along depth-first searches.
//
// Within a phase, no search enters a node that an earlier one failed to get through, so a phase is about linear. The
// nodes that a phase without any flow reaches are the sources' side. That side is as small as it can be, and the
// nodes far from every source are never looked at.
#pragma once

#include "support/arena.h"

namespace tessera::regalloc {

class MinCut {
 public:
  using Amount = i64;
  static constexpr Amount kEndless = Amount{1} << 60;

  explicit MinCut(Arena& arena) : nodes_(arena), arcs_(arena), sources_(arena), opened_(arena), path_(arena) {}

  void clear() {
    nodes_.clear();
    arcs_.clear();
    sources_.clear();
    opened_.clear();
  }
  u32 add_node() {
    nodes_.push_back({});
    return nodes_.size() - 1;
  }
  // `forward` is the price of having only `from` on the sources' side, and `backward` that of having only `to` there.
  void link(u32 from, u32 to, Amount forward, Amount backward) {
    const u32 arc = arcs_.size();
    arcs_.push_back({forward, forward, to, nodes_[from].first_arc});
    nodes_[from].first_arc = arc;
    arcs_.push_back({backward, backward, from, nodes_[to].first_arc});
    nodes_[to].first_arc = arc + 1;
  }
  // `supply` is the price of having the node on the sink's side.
  void add_source(u32 node, Amount supply) { sources_.push_back({supply, node}); }

  // Takes back the sources and all flow, to solve the same graph again.
  void restart() {
    for (const u32 id : opened_) {
      Node& node = nodes_[id];
      node.mark = 0;
      for (u32 arc = node.first_arc; arc != kEnd; arc = arcs_[arc].next) arcs_[arc].room = arcs_[arc].capacity;
    }
    opened_.clear();
    sources_.clear();
  }

  // The price of the cut; `drain(node)` is that of having a node on the sources' side. It gives up, leaving no cut,
  // once the price reaches `limit`. If `work` runs out, there is a cut but it is not the least.
  template <class Drain>
  Amount solve(Amount limit, i64& work, Drain drain) {
    path_.reserve(nodes_.size());
    for (Amount total = 0;;) {
      const Amount before = total;
      ++phase_;
      for (Source& source : sources_) {
        if (source.supply == 0 || nodes_[source.node].mark == phase_) continue;
        const Amount sent = search(source, work, drain);
        source.supply -= sent;
        if ((total += sent) >= limit) return total;
      }
      if (total == before || work < 0) return total;
    }
  }

  bool is_source_side(u32 node) const { return nodes_[node].mark == phase_; }
  // These include the whole of the sources' side.
  std::span<const u32> opened() const { return {opened_.data(), opened_.size()}; }

  template <class Visit>
  void each_neighbour(u32 node, Visit visit) const {
    for (u32 arc = nodes_[node].first_arc; arc != kEnd; arc = arcs_[arc].next) visit(arcs_[arc].to);
  }
  // Visits the `from` and `backward` of each link to a node.
  template <class Visit>
  void each_link_to(u32 node, Visit visit) const {
    for (u32 arc = nodes_[node].first_arc; arc != kEnd; arc = arcs_[arc].next) {
      if (arc % 2 != 0) visit(arcs_[arc].to, arcs_[arc].capacity);
    }
  }

 private:
  static constexpr u32 kEnd = ~u32{0};
  static constexpr u32 kOpen = 1;

  struct Node {
    Amount drain = 0;
    u32 first_arc = kEnd;
    u32 mark = 0;  // zero until it is opened, then the last phase that failed to get through it
  };
  struct Arc {  // its reverse is the other of an even-odd pair
    Amount capacity;
    Amount room;
    u32 to;
    u32 next;
  };
  struct Source {
    Amount supply;
    u32 node;
  };
  struct Frame {
    Amount offered;
    Amount left;
    u32 node;
    u32 arc;
  };

  template <class Drain>
  Amount search(const Source& source, i64& work, Drain& drain) {
    Node* const nodes = nodes_.data();
    Arc* const arcs = arcs_.data();
    const u32 phase = phase_;
    Frame* top = path_.data();
    const auto enter = [&](u32 id, Amount offered) __attribute__((always_inline)) {
      Node& node = nodes[id];
      if (node.mark == 0) {
        node.drain = drain(id);
        opened_.push_back(id);
      }
      node.mark = phase;
      const Amount drained = offered < node.drain ? offered : node.drain;
      node.drain -= drained;
      return Frame{offered, offered - drained, id, --work >= 0 ? node.first_arc : kEnd};
    };
    for (Frame frame = enter(source.node, source.supply);;) {
      if (frame.left == 0) {
        nodes[frame.node].mark = kOpen;
      } else {
        while (frame.arc != kEnd && (arcs[frame.arc].room == 0 || nodes[arcs[frame.arc].to].mark == phase))
          frame.arc = arcs[frame.arc].next;
        if (frame.arc != kEnd) {
          const Arc& arc = arcs[frame.arc];
          *top++ = frame;
          frame = enter(arc.to, frame.left < arc.room ? frame.left : arc.room);
          continue;
        }
      }
      const Amount sent = frame.offered - frame.left;
      if (top == path_.data()) return sent;
      frame = *--top;
      frame.left -= sent;
      arcs[frame.arc].room -= sent;
      arcs[frame.arc ^ 1].room += sent;
      frame.arc = arcs[frame.arc].next;
    }
  }

  Vec<Node> nodes_;
  Vec<Arc> arcs_;
  Vec<Source> sources_;
  Vec<u32> opened_;
  Vec<Frame> path_;  // only its room is used
  u32 phase_ = kOpen;
};

}  // namespace tessera::regalloc
