// A minimum cut between sources and a sink, by augmenting along depth-first searches.
//
// A search that reaches no sink has found nodes that none ever will, so they are settled on the source's side. That
// side ends up as small as it can be, and the nodes far from every source are never looked at.
#pragma once

#include "support/arena.h"

namespace tessera::regalloc {

class MinCut {
 public:
  using Amount = i64;
  static constexpr Amount kEndless = Amount{1} << 60;

  explicit MinCut(Arena& arena) : nodes_(arena), arcs_(arena), opened_(arena), seen_(arena), path_(arena) {}

  void clear() {
    nodes_.clear();
    arcs_.clear();
    opened_.clear();
  }
  u32 add_node() {
    nodes_.push_back({});
    return nodes_.size() - 1;
  }
  // `forward` is the price of having only `from` on the source's side, and `backward` that of having only `to` there.
  void link(u32 from, u32 to, Amount forward, Amount backward) {
    add_arc(from, to, forward);
    add_arc(to, from, backward);
  }

  // Takes back all flow, to solve the same graph with other sources and sinks.
  void restart() {
    for (const u32 id : opened_) {
      Node& node = nodes_[id];
      node.mark = 0;
      for (u32 arc = node.first_arc; arc != kEnd; arc = arcs_[arc].next) arcs_[arc].room = arcs_[arc].capacity;
    }
    opened_.clear();
  }

  // Feeds up to `supply` into `source`, and returns how much of it reaches the sink. `drain(node)` is the price of
  // having a node on the source's side. Once `work` runs out the answer is some cut, but not the least.
  template <class Drain>
  Amount feed(u32 source, Amount supply, i64& work, Drain drain) {
    Amount total = 0;
    while (total < supply && !is_source_side(source)) {
      const Amount sent = search(source, supply - total, work, drain);
      total += sent;
      if (sent == 0 || work < 0) {
        for (const u32 node : seen_) nodes_[node].mark = kSettled;
      }
    }
    return total;
  }

  bool is_source_side(u32 node) const { return nodes_[node].mark == kSettled; }
  // These include the whole of the source's side.
  std::span<const u32> opened() const { return {opened_.data(), opened_.size()}; }

  template <class Visit>
  void each_neighbour(u32 node, Visit visit) const {
    for (u32 arc = nodes_[node].first_arc; arc != kEnd; arc = arcs_[arc].next) visit(arcs_[arc].to);
  }

 private:
  static constexpr u32 kEnd = ~u32{0};
  static constexpr u32 kSettled = ~u32{0};
  static constexpr u32 kOpen = 1;

  struct Node {
    Amount drain = 0;
    u32 first_arc = kEnd;
    u32 mark = 0;  // zero until it is opened, then the last search that failed to get through it
  };
  struct Arc {  // its reverse is the other of an even-odd pair
    Amount capacity;
    Amount room;
    u32 to;
    u32 next;
  };
  struct Frame {
    Amount offered;
    Amount left;
    u32 node;
    u32 arc;
  };

  void add_arc(u32 from, u32 to, Amount capacity) {
    arcs_.push_back({capacity, capacity, to, nodes_[from].first_arc});
    nodes_[from].first_arc = arcs_.size() - 1;
  }

  template <class Drain>
  Frame enter(u32 id, Amount offered, Drain& drain) {
    Node& node = nodes_[id];
    if (node.mark == 0) {
      node.drain = drain(id);
      opened_.push_back(id);
    }
    node.mark = search_;
    seen_.push_back(id);
    const Amount drained = offered < node.drain ? offered : node.drain;
    node.drain -= drained;
    return {offered, offered - drained, id, node.first_arc};
  }

  template <class Drain>
  Amount search(u32 source, Amount supply, i64& work, Drain& drain) {
    ++search_;
    seen_.clear();
    Frame frame = enter(source, supply, drain);
    for (;;) {
      if (frame.left != 0 && frame.arc != kEnd && work >= 0) {
        const Arc& arc = arcs_[frame.arc];
        if (arc.room == 0 || nodes_[arc.to].mark >= search_) {
          frame.arc = arc.next;
          continue;
        }
        --work;
        path_.push_back(frame);
        frame = enter(arc.to, frame.left < arc.room ? frame.left : arc.room, drain);
        continue;
      }
      if (frame.left == 0) nodes_[frame.node].mark = kOpen;
      const Amount sent = frame.offered - frame.left;
      if (path_.empty()) return sent;
      frame = path_.pop_back();
      frame.left -= sent;
      arcs_[frame.arc].room -= sent;
      arcs_[frame.arc ^ 1].room += sent;
      frame.arc = arcs_[frame.arc].next;
    }
  }

  Vec<Node> nodes_;
  Vec<Arc> arcs_;
  Vec<u32> opened_;
  Vec<u32> seen_;  // by the current search
  Vec<Frame> path_;
  u32 search_ = kOpen;
};

}  // namespace tessera::regalloc
