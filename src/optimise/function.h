// A source graph in a form that steps can edit: each block has its own list of nodes, and the schedule is not used.
//
// Invariants between steps:
//   - Each definition dominates its uses, in the blocks that can be reached. The others may hold anything.
//   - No two edges share their arguments' storage. Those of a switch lead to distinct blocks, and those of a branch
//     have the same arguments if they lead to one block.
//   - An invoke or a callbr is the node just before its Continue, and a landingpad is the first node of its block.
//   - The allocas of constant size that run once are in the entry block.
//   - Equal constants with no operands are one node.
//   - There are no use lists. A step replaces a node by noting what stands for it, and operands follow such notes
//     until `sweep` rewrites them.
//   - A debug record is a Note in its block's list. It is no use of any value, and nothing counts it, so the code is
//     the same with debug information and without.
#pragma once

#include <tsl/robin_map.h>

#include "optimise/module_facts.h"

namespace tessera::optimise {

using Body = Vec<NodeId>;  // no phis, and the terminator last

constexpr u64 kFragmentOperation = 0x1000;  // DW_OP_LLVM_fragment, of a debug record's expression

// How far each kind of index was moved when one graph was added to another.
struct Offsets {
  u32 nodes = 0, blocks = 0;
};

// Copies all but the source map. The copy shares only what no stage changes.
Offsets append_graph(Graph& into, const Graph& from);

struct KnownFlow;

class Function {
 public:
  // `source` becomes its own, and `map` describes that. Debug metadata that steps make goes in `kept`.
  Function(const ModuleFacts& known, SymbolId id, Graph& source, const SourceMap& map, Arena& lasting);

  // Adds a callee's blocks, which nothing leads to yet. Their nodes count as inlined at `call`.
  Offsets adopt(const Graph& callee, NodeId call);
  // A graph as a reader gives it, with only what can be reached. It and all that it points to are in `into`.
  const Graph* save(Arena& into);

  Node& operator[](NodeId id) { return graph[id]; }
  const Node& operator[](NodeId id) const { return graph[id]; }
  Block& operator[](BlockId id) { return graph[id]; }
  const Block& operator[](BlockId id) const { return graph[id]; }
  Type type_of(NodeId id) const { return graph[id].type; }

  // Blocks.
  BlockId add_block();
  Body& body(BlockId id) { return blocks_[id].body; }
  const Body& body(BlockId id) const { return blocks_[id].body; }
  NodeId terminator(BlockId id) const { return body(id).back(); }
  Op ending(BlockId id) const { return graph[terminator(id)].op; }
  bool has_address(BlockId id) const { return blocks_[id].has_address; }  // so it must stay a block of its own
  bool is_landing_pad(BlockId id) const { return graph[body(id)[0]].op == Op::LandingPad; }
  // Whether its edges may be made to lead elsewhere.
  bool may_redirect(BlockId id) const { return ending(id) != Op::Continue && ending(id) != Op::IndirectJump; }
  void append(BlockId block, NodeId id) {
    graph[id].block = block;
    body(block).push_back(id);
  }
  void insert_at_end(BlockId block, NodeId id);  // before the terminator, and before an invoke
  NodeId make_phi(BlockId block, Type type);     // the caller lists it
  void end_with(BlockId block, Op op, std::span<const Edge> edges, NodeId origin);
  // These two replace the terminator.
  void turn_into_jump(BlockId block, const Edge& edge);
  void turn_into_unreachable(BlockId block);
  Edge copy_of(const Edge& edge) { return {edge.to, edge.weight, arena.copy<NodeId>(edge.args)}; }

  // Nodes. A new one is in no block's list, and has the source location of `origin`.
  NodeId add(const Node& node, NodeId origin);
  Node draft(Op op, Type type, Nodes args, i64 imm = 0, u8 flags = 0);
  NodeId make(Op op, Type type, std::initializer_list<NodeId> args, i64 imm, NodeId origin) {
    return add(draft(op, type, {args.begin(), args.size()}, imm), origin);
  }
  NodeId make_alloca(const AllocaInfo& info);
  NodeId constant(Type type, i64 value);  // a scalar, sign-extended to any width
  NodeId zero(Type type);
  NodeId undef(Type type) { return leaf(Op::Undef, type, 0); }
  NodeId address_of(SymbolId symbol);
  std::optional<i64> constant_value(NodeId id) const {
    return graph[id].op == Op::Const ? std::optional(graph[id].imm) : std::nullopt;
  }
  bool is_static_alloca(const Node& node) const {
    return node.op == Op::Alloca && node.block == BlockId(0) && graph[node.arg[0]].op == Op::Const &&
           !graph.allocas[node.imm].holds_arguments;
  }
  // In bytes, of a static alloca; none if that overflows.
  std::optional<u64> size_of_alloca(const Node& node) const;

  void replace(NodeId old, NodeId by);
  NodeId resolve(NodeId id) const {
    while (states_[id].replacement) id = states_[id].replacement;
    return id;
  }
  void resolve_operands(NodeId id) {
    for (NodeId& arg : graph.mutable_args(id)) arg = resolve(arg);
  }
  // Exact after a sweep, and an estimate after other steps.
  u32& uses(NodeId id) { return states_[id].uses; }

  // Calls.
  NodeId make_intrinsic(SymbolId intrinsic, Nodes args, std::span<const ParamAttrs> params, NodeId origin);
  SymbolId callee_of(const Node& call) const;  // none unless it is direct
  Known known(const Node& node) const;
  CallInfo& info_of(const Node& call) { return graph.calls[call.imm]; }
  const CallInfo& info_of(const Node& call) const { return graph.calls[call.imm]; }

  // Debug records.
  bool has_notes() const { return !records_.empty(); }
  NodeId make_note(const DebugRecord& record, NodeId origin);
  const DebugRecord& record_of(const Node& note) const { return records_[note.imm]; }

  const ModuleFacts& facts;
  const Module& module;
  const SymbolId symbol;
  const Global& global;
  const Policy& policy;
  const Type word;  // the integer as wide as a pointer
  Graph& graph;
  Arena& arena;
  Arena& kept;
  u32 inlining_depth = 0;           // see Summary::depth
  KnownFlow* known_flow = nullptr;  // only for shape.cpp, which checks that it still holds

 private:
  struct NodeState {
    NodeId replacement;
    u32 uses = 0;
    u32 location = 0;
  };
  struct BlockState {
    Body body;
    bool has_address = false;
  };
  struct LeafKey {
    i64 imm;
    u64 kind;
    friend bool operator==(LeafKey, LeafKey) = default;
  };
  struct LeafHash {
    size_t operator()(LeafKey key) const {
      return (key.imm * 0x9E3779B97F4A7C15 + key.kind) * 0x9E3779B97F4A7C15 >> 32;
    }
  };
  class Relocator;
  class Saver;

  static LeafKey key_of(const Node& node) {
    return {node.imm, u64{node.type.raw()} << 32 | u64{node.flags} << 16 | static_cast<u16>(node.op)};
  }
  NodeId leaf(Op op, Type type, i64 imm);
  void take_in(Offsets first, const SourceMap& map, u32 first_position, NodeId call);

  Table<NodeId, NodeState> states_;
  Table<BlockId, BlockState> blocks_;
  tsl::robin_map<LeafKey, NodeId, LeafHash> leaves_;
  const DebugNode* subprogram_;
  Vec<SourceLocation> locations_;  // the first is none
  Vec<DebugRecord> records_;
};

}  // namespace tessera::optimise
