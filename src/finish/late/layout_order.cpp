// Blocks join into chains, each falling through to the next, by the edges that gain most from that. The chains then
// keep the order that they had, with the cold ones last. A loop is rotated when its cycle is cut at another edge than
// the one back to its header.
#include <algorithm>

#include "finish/late/layout.h"

namespace tessera {
namespace {

// What a jump costs beside a taken branch. So a branch that goes one way four times in five is worth a detour on its
// other way, while a more even one keeps its successors together.
constexpr float kJumpCost = 4;
constexpr float kColdFrequency = 1.0F / 1000;

class Chains {
 public:
  explicit Chains(MachineFunction& function)
      : function_(function), links_(function.info.arena, function.blocks.size()), wishes_(function.info.arena) {}

  void run() {
    number_blocks();
    wishes_.reserve(function_.order.size() * 3 / 2);
    for (const BlockId id : function_.order) add_wishes(id);
    std::ranges::sort(wishes_, {}, &Wish::rank);
    for (const Wish& wish : wishes_) grant(wish);
    write_order();
  }

 private:
  struct Link {
    BlockId next;
    BlockId other_end;  // for the first and the last block of a chain
    bool is_first = true;
    u32 position = 0;
    u32 latest = 0;  // for a first block, the highest position in its chain
  };
  struct Wish {
    u64 rank;  // the greatest gain first, then the earliest wish
    BlockId from;
    BlockId to;
    BlockId or_to;
  };

  // The blocks that allocation adds on edges come last in the order. Like any block that only jumps back, each counts
  // as being just after the last block that leads to it.
  void number_blocks() {
    u32 position = 0;
    for (const BlockId id : function_.order) links_[id] = {.other_end = id, .position = position += 2};
    for (const BlockId id : function_.order) {
      for (const MachineEdge& edge : function_.blocks[id].edges) {
        const std::span<const MachineEdge> onward = function_.blocks[edge.to].edges;
        if (onward.size() == 1 && links_[onward[0].to].position < links_[edge.to].position)
          links_[edge.to].latest = links_[id].position + 1;
      }
    }
    for (const BlockId id : function_.order) {
      Link& link = links_[id];
      link.position = link.latest = link.latest != 0 ? link.latest : link.position;
    }
  }

  void wish(float gain, BlockId from, BlockId to, BlockId or_to = {}) {
    wishes_.push_back({u64{~std::bit_cast<u32>(gain)} << 32 | wishes_.size(), from, to, or_to});
  }

  void add_wishes(BlockId id) {
    const BlockEnd end(function_, id);
    if (end.jump == nullptr) return;
    // A loop that is not rotated is no longer, and its test may have a shorter form.
    if (function_.info.min_size && end.branch == nullptr && links_[end.jump->to].position < links_[id].position) return;
    if (end.branch == nullptr) return wish(kJumpCost * end.jump->frequency, id, end.jump->to);
    const bool branch_is_hot = end.branch->frequency > end.jump->frequency;
    const MachineEdge& hot = branch_is_hot ? *end.branch : *end.jump;
    const MachineEdge& cold = branch_is_hot ? *end.jump : *end.branch;
    const auto is_forward = [&](const MachineEdge& edge) { return links_[edge.to].position > links_[id].position; };
    // If neither way falls through, the rarer one takes a jump.
    const float jump_saved = kJumpCost * cold.frequency;
    if (is_forward(hot) && is_forward(cold) && (jump_saved > hot.frequency || function_.info.opt_size))
      return wish(jump_saved, id, hot.to, cold.to);
    if (is_forward(hot)) wish(hot.frequency, id, hot.to);
    if (is_forward(cold)) wish(std::min(jump_saved, hot.frequency), id, cold.to);
  }

  bool may_follow(BlockId from, BlockId to) const { return to && links_[to].is_first && links_[from].other_end != to; }

  void grant(const Wish& wish) {
    if (links_[wish.from].next) return;
    BlockId to = may_follow(wish.from, wish.to) ? wish.to : BlockId();
    // Of two ways, the one that does not yet run on to where they meet goes first.
    if (may_follow(wish.from, wish.or_to) && (!to || links_[wish.or_to].latest < links_[to].latest)) to = wish.or_to;
    if (!to) return;
    const BlockId first = links_[wish.from].other_end;
    const BlockId last = links_[to].other_end;
    links_[wish.from].next = to;
    links_[to].is_first = false;
    links_[first].other_end = last;
    links_[last].other_end = first;
    links_[first].latest = std::max(links_[first].latest, links_[to].latest);
  }

  void write_order() {
    struct Chain {
      bool is_cold;
      u32 position;
      BlockId first;
      auto operator<=>(const Chain&) const = default;
    };
    Vec<Chain> chains(function_.info.arena);
    for (const BlockId first : function_.order) {
      if (!links_[first].is_first) continue;
      Chain chain{first != function_.order[0], links_[first].position, first};
      for (BlockId id = first; id; id = links_[id].next) {
        chain.position = std::min(chain.position, links_[id].position);
        chain.is_cold &= function_.blocks[id].frequency < kColdFrequency;
      }
      chains.push_back(chain);
    }
    std::ranges::sort(chains);
    function_.order.clear();
    for (const Chain& chain : chains)
      for (BlockId id = chain.first; id; id = links_[id].next) function_.order.push_back(id);
  }

  MachineFunction& function_;
  Table<BlockId, Link> links_;
  Vec<Wish> wishes_;
};

}  // namespace

void order_blocks(MachineFunction& function) { Chains(function).run(); }

}  // namespace tessera
