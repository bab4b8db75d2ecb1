// What has to wait until a function's last block is read: resolving references, turning phis into edge arguments,
// and checking that definitions dominate their uses.
#include "ir/dominators.h"
#include "read/builder.h"

namespace tessera::read {

class Builder::Finisher {
 public:
  Finisher(Builder& builder, std::span<const BlockId> blocks)
      : builder_(builder), graph_(builder.graph_), blocks_(blocks), arrivals_(graph_.arena) {}

  void run() {
    resolve_blocks();
    if (graph_.blocks.size() == 1 && builder_.placeholders_.empty()) return;
    const Dominators& dominators = graph_.arena.array(1, Dominators(graph_))[0];
    graph_.dominators_as_read = &dominators;
    for (const DistantUse& use : builder_.distant_uses_) check_use(use, dominators);
    if (!builder_.phis_.empty()) {
      collect_arrivals();
      for (u32 b = 0; b < graph_.blocks.size(); ++b) connect_phis(BlockId(b), dominators);
    }
    for (const NodeId id : builder_.placeholders_) erase(id);
    for (u32 b = 0; b < graph_.blocks.size(); ++b)
      if (!dominators.is_reachable(BlockId(b))) empty(BlockId(b));
  }

 private:
  // An edge into a block that has phis.
  struct Arrival {
    Edge* edge = nullptr;
    BlockId from;
    u32 next = 0;  // into the same block; 0 ends the list
  };
  // What a block passes to the block whose phis are being connected.
  struct Departure {
    BlockId to;
    NodeId* args = nullptr;
  };

  BlockId resolve(u32 reference) const {
    if (reference >= (blocks_.empty() ? graph_.blocks.size() : blocks_.size()))
      fail("block {} does not exist", reference);
    return blocks_.empty() ? BlockId(reference) : blocks_[reference];
  }

  BlockId resolve_target(u32 reference) const {
    const BlockId block = resolve(reference);
    if (block.index == 0) fail("the entry block is the target of a branch or a blockaddress");
    return block;
  }

  void resolve_blocks() {
    if (graph_.blocks.empty() || builder_.in_block()) fail("the last block has no terminator");
    for (BlockLabel& label : graph_.labels) label.block = resolve_target(label.block.index);
    for (const auto [id, position] : builder_.block_addresses_) {
      builder_.position = position;
      graph_[id].imm = resolve_target(graph_[id].imm).index;
    }
    const Vec<BlockSource>& sources = builder_.block_sources_;
    for (u32 b = 0; b < sources.size(); ++b) {
      Block& block = graph_[BlockId(b)];
      builder_.position = sources[b].end_position;
      for (Edge& edge : block.edges) edge.to = resolve_target(edge.to.index);
      const u32 end = b + 1 < sources.size() ? sources[b + 1].first_phi : builder_.phis_.size();
      block.phis = builder_.phis_.slice(sources[b].first_phi, end - sources[b].first_phi);
    }
  }

  NodeId definition(NodeId value) const {
    const Node& node = graph_[value];
    if (node.block != kPlaceholderBlock) return value;
    if (node.imm < 0) fail("an operand is never defined");
    return NodeId(node.imm);
  }

  // The first block where the value is known throughout, unless that is its own.
  BlockId available_from(NodeId value) const {
    const BlockId block = graph_[value].block;
    return builder_.block_sources_[block.index].invoke_result == value ? graph_[block].edges[0].to : block;
  }

  bool reaches(NodeId value, BlockId block, const Dominators& dominators) const {
    return dominators.dominates(graph_[value].block, block) && dominators.dominates(available_from(value), block);
  }

  void check_use(const DistantUse& use, const Dominators& dominators) {
    builder_.position = use.position;
    const BlockId block = graph_[use.user].block;
    for (NodeId& operand : graph_.mutable_args(use.user)) {
      operand = definition(operand);
      const BlockId source = graph_[operand].block;
      if (!source || (source == block ? operand < use.user : reaches(operand, block, dominators))) continue;
      if (dominators.is_reachable(block)) fail("an operand's definition does not dominate this use");
    }
  }

  void collect_arrivals() {
    first_arrival_ = graph_.arena.array<u32>(graph_.blocks.size());
    departures_ = graph_.arena.array<Departure>(graph_.blocks.size());
    arrivals_.reserve(builder_.incoming_.size() + 1);
    arrivals_.push_back({});
    for (u32 b = 0; b < graph_.blocks.size(); ++b) {
      for (Edge& edge : graph_[BlockId(b)].edges) {
        if (graph_[edge.to].phis.empty()) continue;
        arrivals_.push_back({&edge, BlockId(b), first_arrival_[edge.to.index]});
        first_arrival_[edge.to.index] = arrivals_.size() - 1;
      }
    }
  }

  std::span<const Incoming> incoming_of(u32 phi) const {
    const Vec<PhiSource>& sources = builder_.phi_sources_;
    const u32 end = phi + 1 < sources.size() ? sources[phi + 1].first_incoming : builder_.incoming_.size();
    return builder_.incoming_.slice(sources[phi].first_incoming, end - sources[phi].first_incoming);
  }

  // Gives each predecessor room for its arguments, and counts the predecessors.
  u32 prepare_departures(BlockId block) {
    const size_t phi_count = graph_[block].phis.size();
    const u32 first_phi = builder_.block_sources_[block.index].first_phi;
    u32 shortest = first_phi;
    for (u32 phi = first_phi; phi < first_phi + phi_count; ++phi)
      if (incoming_of(phi).size() < incoming_of(shortest).size()) shortest = phi;
    builder_.position = builder_.phi_sources_[shortest].position;
    u32 predecessors = 0;
    for (u32 a = first_arrival_[block.index]; a != 0; a = arrivals_[a].next) {
      Departure& departure = departures_[arrivals_[a].from.index];
      if (departure.to != block) {
        // Checked before the room is taken, which could otherwise be quadratic in the input's size.
        if (++predecessors > incoming_of(shortest).size())
          fail("a phi has no value for one of its block's predecessors");
        departure = {block, graph_.arena.array<NodeId>(phi_count).data()};
      }
      arrivals_[a].edge->args = {departure.args, phi_count};
    }
    return predecessors;
  }

  void connect_phis(BlockId block, const Dominators& dominators) {
    if (graph_[block].phis.empty()) return;
    const u32 predecessors = prepare_departures(block);
    const u32 first_phi = builder_.block_sources_[block.index].first_phi;
    for (u32 i = 0; i < graph_[block].phis.size(); ++i) {
      builder_.position = builder_.phi_sources_[first_phi + i].position;
      u32 filled = 0;
      for (const Incoming& incoming : incoming_of(first_phi + i)) {
        const BlockId from = resolve(incoming.from.index);
        if (departures_[from.index].to != block) fail("a phi names a block that is not a predecessor");
        const NodeId value = definition(incoming.value);
        NodeId& argument = departures_[from.index].args[i];
        if (!argument) {
          check_argument(value, from, block, dominators);
          argument = value;
          ++filled;
        } else if (differ(argument, value)) {
          fail("a phi has two values for one predecessor");
        }
      }
      if (filled != predecessors) fail("a phi has no value for one of its block's predecessors");
    }
  }

  // Equal constants need not be one node.
  bool differ(NodeId a, NodeId b) const {
    const Node &left = graph_[a], &right = graph_[b];
    if (a == b) return false;
    return left.block || right.block || left.op != right.op || (left.has(kIsFloating) && left.imm != right.imm);
  }

  void check_argument(NodeId value, BlockId from, BlockId to, const Dominators& dominators) const {
    const BlockId source = graph_[value].block;
    if (!source) return;
    const bool is_available = source == from ? available_from(value) == from || available_from(value) == to
                                             : reaches(value, from, dominators);
    if (!is_available && dominators.is_reachable(from))
      fail("a phi's value is not defined on the way from its predecessor");
  }

  void erase(NodeId id) {
    const Type type = graph_[id].type;
    graph_[id] = {.op = Op::Undef, .flags = kIsFloating, .type = type};
  }

  void empty(BlockId id) {
    const NodeId terminator = graph_.terminator(id);
    for (const NodeId node : graph_.body(id)) erase(node);
    Block& block = graph_[id];
    for (const NodeId phi : block.phis) erase(phi);
    graph_[terminator] = {.op = Op::Unreachable, .flags = node_flags(kEnds), .block = id};
    block = {.first = block.first + block.count - 1, .count = 1};
  }

  Builder& builder_;
  Graph& graph_;
  std::span<const BlockId> blocks_;
  Vec<Arrival> arrivals_;
  std::span<u32> first_arrival_;
  std::span<Departure> departures_;
};

void Builder::finish(std::span<const BlockId> blocks) { Finisher(*this, blocks).run(); }

}  // namespace tessera::read
