// Builds the lowered graph, and is the only code that changes it until placement. `make` takes any operation on any
// type, and simplifies, shares and legalises it on the spot, so an expansion may itself use illegal types and
// operations.
//
// Invariants:
//   - A value of an illegal type is a constant (Const, WideConst, Undef) or a Parts node of that type. No legal node
//     ever uses one, so they all die before selection. Pointers are integers here.
//   - Effects run in the order in which they were made. The numbers of pure nodes also decide ties in later stages, so
//     no call may have two arguments that both make nodes: C++ leaves their order open. A braced list is safe.
//   - A pure node is shared only where it is available, that is, where its block dominates the current one. A load is
//     shared only until the next effect or the end of the block.
//   - A shared node keeps only the poison flags that all its makers gave it, and loses kSoleUse.
//   - A node's operation, type and operands do not change once another node may use it, for the table of shared nodes
//     and the analysis of bits rely on them. `finish` is the exception, and comes last.
//   - A reference to a node can still be read after more are made, but its flags may then be stale.
#pragma once

#include <array>
#include <initializer_list>
#include <optional>

#include "analysis/known_bits.h"
#include "machine/target.h"

namespace tessera {

struct CallingState;
namespace vectors {
class Caches;
}

class Lowering {
 public:
  // Adds the entry block to `out`, and starts in it. `expected_nodes` only sizes the tables.
  Lowering(FunctionInfo& facts, Graph& out, CallingState& calls, vectors::Caches& caches, u32 expected_nodes = 0);

  // Values.
  NodeId make(Op op, Type type, Nodes args, i64 imm = 0, u8 flags = 0);
  NodeId make(Op op, Type type, std::initializer_list<NodeId> args, i64 imm = 0, u8 flags = 0) {
    return make(op, type, Nodes(args.begin(), args.size()), imm, flags);
  }
  // Adds the node as it is, with no simplifying, sharing or legalising: for Parts, and for lowered calls.
  NodeId append(Op op, Type type, Nodes args, i64 imm = 0);
  // Shares the node or adds it, with no simplifying or legalising: for one that a rule with a guard is known to select.
  NodeId accept(const Node& node);
  // A node that is not in the graph, to offer to `accept` or to a way down.
  Node draft(Op op, Type type, Nodes args, u8 flags = 0) {
    Node node{.op = op, .flags = flags, .type = type};
    graph_.set_args(node, args);
    return node;
  }
  // Gives the imm of a Shuffle with the first of these masks; the others follow it.
  i64 add_masks(std::span<const std::span<const i32>> masks) {
    graph_.masks.append(masks);
    return static_cast<i64>(graph_.masks.size() - masks.size());
  }
  NodeId unary(Op op, NodeId a) { return make(op, type_of(a), {a}); }
  NodeId binary(Op op, NodeId a, NodeId b) { return make(op, type_of(a), {a, b}); }
  NodeId binary(Op op, NodeId a, i64 b) { return binary(op, a, constant(type_of(a), b)); }
  NodeId compare(Op op, NodeId a, NodeId b) { return make(op, type_of(a).with_element(kI1), {a, b}); }
  NodeId compare(Op op, NodeId a, i64 b) { return compare(op, a, constant(type_of(a), b)); }
  NodeId select(NodeId condition, NodeId a, NodeId b) { return make(Op::Select, type_of(a), {condition, a, b}); }
  NodeId convert(Op op, Type to, NodeId a) { return type_of(a) == to ? a : make(op, to, {a}); }
  // Truncates, or extends by `extension`.
  NodeId resize(Op extension, Type to, NodeId a) {
    return convert(to.bits() < type_of(a).bits() ? Op::Trunc : extension, to, a);
  }
  // A bit pattern, sign-extended to any width and repeated in every lane.
  NodeId constant(Type type, i64 value);
  NodeId wide_constant(Type type, std::span<const u64> words);  // least significant first; missing ones are zero
  NodeId undef(Type type) { return make(Op::Undef, type, {}); }
  NodeId zero(Type type);       // of any type, aggregates too
  NodeId freeze(NodeId value);  // likewise

  // Memory.
  NodeId offset(NodeId address, i64 bytes) { return bytes == 0 ? address : binary(Op::Add, address, bytes); }
  NodeId load(Type type, NodeId address, Access access) { return make(Op::Load, type, {address}, access.imm()); }
  void store(NodeId value, NodeId address, Access access) { make(Op::Store, kVoid, {value, address}, access.imm()); }
  NodeId slot_address(SlotId slot) { return make(Op::Slot, target.pointer, {}, SlotRef{slot}.imm()); }
  NodeId temporary(u64 size, u32 align);                       // in a new slot
  NodeId load_constant(Type type, std::span<const u8> bytes);  // from the pool; a legal type's load floats
  NodeId pool_address(std::span<const u8> bytes, u32 align);

  // Control flow inside an expansion. Values may have any type. Pure nodes made in a block that was entered with
  // `enter` are shared only within it; `resume` enters the block in which the expansion ends, where all its paths meet.
  BlockId new_block(std::initializer_list<Type> parameters = {});
  NodeId parameter(BlockId block, unsigned index);
  void enter(BlockId block);
  void resume(BlockId block);
  struct Destination {
    BlockId block;
    std::initializer_list<NodeId> args = {};
  };
  void jump(Destination to);
  void branch(NodeId condition, Destination if_true, Destination if_false, float true_probability = 0.5F);

  // Control flow for the walk over the source, in legal values only.
  BlockId current_block() const { return block_; }
  void reserve_blocks(u32 count) {
    graph_.blocks.reserve(count);
    states_.reserve(count);
  }
  void set_parameters(BlockId block, std::span<const Type> types);
  // Enters a block at `depth` in the dominator tree, which must be walked in preorder.
  void begin(BlockId block, u32 depth);
  // Ends the current block. The edges and their arguments must be in the arena, and belong to no other block.
  void terminate(Op op, Nodes args, std::span<Edge> edges, bool weights_guessed = false);
  void branch(NodeId condition, Edge if_true, Edge if_false, bool weights_guessed);
  // Moves the float constants that no rule makes to the pool. Until then they are Const and WideConst nodes.
  void finish();

  // Changes to what has been made.
  void mark_cold(BlockId block) { graph_[block].is_cold = true; }
  // The source has several uses for the value, so no rule should take it apart for one of them.
  void mark_shared(NodeId id) { graph_[id].flags &= ~kSoleUse; }
  // Only for a Parts node that nothing else holds.
  void replace_member(NodeId aggregate, u64 index, NodeId member) { graph_.mutable_args(aggregate)[index] = member; }
  // No load but a constant's may be repeated later: some memory that was thought invariant is written after all.
  void forget_invariance();

  // Questions.
  const Graph& graph() const { return graph_; }
  Nodes args(const Node& node) const { return graph_.args(node); }
  Nodes args(NodeId id) const { return graph_.args(id); }
  const Node& operator[](NodeId id) const { return graph_[id]; }
  Type type_of(NodeId id) const { return graph_[id].type; }
  bool is_legal(Type type) const { return target.class_of(type, info.features) != RegClassId::None; }
  bool supports(Op op, Type result, Type operand) const { return target.supports(op, result, operand, info.features); }
  bool supports(Op op, Type type) const { return supports(op, type, type); }
  std::optional<i64> constant_value(NodeId id) const {
    return graph_[id].op == Op::Const ? std::optional(graph_[id].imm) : std::nullopt;
  }
  KnownBits known_bits(NodeId id) { return bits_.known(id); }
  unsigned sign_bits(NodeId id) { return bits_.sign_bits(id); }
  // Records what the graph cannot show, such as how a caller has extended an argument.
  void assume_bits(NodeId id, KnownBits known, unsigned sign_bits = 1) { bits_.assume(id, known, sign_bits); }
  // A phi's arguments may not have been lowered yet, so what is known of it comes from the source graph.
  void learn_phis_from(BitAnalysis& source) { bits_.learn_phis_from(source); }
  void describe_phi(NodeId id, NodeId original) {
    if (graph_[id].op == Op::Phi) graph_[id].imm = original.index + i64{1};
  }
  // Whether the current block may use the value.
  bool is_available(NodeId id) const {
    return graph_[id].has(kIsFloating) || is_open_[states_[graph_[id].block].scope];
  }
  // Whether it is a plain load that would give the same if it were made now.
  bool is_current_load(NodeId id) const {
    return graph_[id].op == Op::Load && id.index >= memory_epoch_ && !graph_[id].has(kIsFloating);
  }
  Type lowered_type(Type type) const { return type.is_pointer() ? type.with_element(target.pointer) : type; }

  Arena& arena;
  FunctionInfo& info;
  const Module& module;
  const Target& target;
  const bool strict_align;  // see CpuHabits
  // The builder only carries these two. Each is defined where its owner is: abi/calling_state.h and vector/caches.h.
  CallingState& calling;
  vectors::Caches& vector_caches;

 private:
  // The nodes of an open scope dominate the current block. A closed scope never opens again.
  using ScopeId = Id<struct ScopeTag>;
  struct BlockState {
    ScopeId scope{0};
    bool made_in_expansion = false;
    u32 first_parameter = 0;  // in parameter_types_, for a block from new_block
    u32 parameter_count = 0;
  };

  NodeId simplify(const Node& node, bool supported);
  NodeId reuse_memory(const Node& load);
  bool merge_with_last_store(const Node& second);
  NodeId add(const Node& node);
  NodeId& table_entry(const Node& node);
  void grow_table();
  void continue_in(BlockId block);
  void close_scopes(u32 depth);
  Edge edge_to(Destination to, float weight);
  Node pool_load(Type type, std::span<const u8> bytes);

  Graph& graph_;
  BitAnalysis bits_;
  std::span<NodeId> table_;  // open addressing; holds the newest of equal nodes
  u32 table_count_ = 0;
  std::span<SymbolId> pool_;  // likewise, by content
  u32 pool_count_ = 0;
  Vec<NodeId> float_constants_;

  Table<BlockId, BlockState> states_;
  Vec<Type> parameter_types_;
  Table<ScopeId, bool> is_open_;
  Vec<ScopeId> open_scopes_;
  u32 source_depth_ = 0;  // how many of the open scopes are the walk's
  BlockId block_;
  u32 memory_epoch_ = 0;       // the first node since the last effect or the start of the block
  Vec<NodeId> recent_stores_;  // plain ones, with no other access to memory among them or since
  u32 combine_depth_ = 0;
  u32 legalise_depth_ = 0;
};

}  // namespace tessera
