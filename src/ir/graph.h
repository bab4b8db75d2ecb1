// One function as an SSA graph. The readers fill in one, and lowering builds a second, of legal operations, from it.
//
// Blocks take parameters (Phi nodes) and edges carry their arguments. Block 0 is the entry, and no edge leads to it.
#pragma once

#include <bit>

#include "ir/module.h"
#include "ir/source_map.h"
#include "support/arena.h"

namespace tessera {

using BlockId = Id<struct BlockTag>;
using SlotId = Id<struct SlotTag>;
using Nodes = std::span<const NodeId>;

enum class Ordering : u8 { NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst };

enum class AtomicUpdate : u8 {
  None,
  Nand,
  Max,
  Min,
  UMax,
  UMin,
  FAdd,
  FSub,
  FMax,
  FMin,
  FMaximum,
  FMinimum,
  UIncWrap,
  UDecWrap,
  USubCond,
  USubSat
};

// The imm of a node that touches memory.
struct Access {
  u8 align_log2 = 0;
  bool is_volatile = false;
  Ordering ordering = Ordering::NotAtomic;  // of a compare-exchange, strong enough for success and for failure
  bool single_thread = false;
  AtomicUpdate update = AtomicUpdate::None;
  u8 invariant : 4 = 0;     // nothing writes this memory while the function runs
  u8 non_temporal : 4 = 0;  // what is stored will not be needed soon
  u16 address_space = 0;

  static Access aligned(u64 bytes) { return {.align_log2 = static_cast<u8>(std::countr_zero(bytes))}; }
  u64 align() const { return u64{1} << align_log2; }
  bool is_simple() const { return !is_volatile && ordering == Ordering::NotAtomic; }
  Access at_offset(u64 offset) const {
    Access part = *this;
    part.align_log2 = std::countr_zero(align() | offset);
    return part;
  }
  i64 imm() const { return std::bit_cast<i64>(*this); }
};

// The imm of a Select.
enum class SelectHint : u8 {
  None,
  SeldomTrue,
  SeldomFalse,
  Unpredictable,
  Carried,  // a loop's next turn waits for it. After lowering, this is the only one.
};

// The imm of an Address or a Slot node.
template <class Index>
struct Displaced {
  Index id;
  i32 offset = 0;
  i64 imm() const { return std::bit_cast<i64>(*this); }
};
using SymbolRef = Displaced<SymbolId>;
using SlotRef = Displaced<SlotId>;

enum NodeFlags : u8 {
  kNoUnsignedWrap = 1,  // also `disjoint` on or, `nneg` on zext and uitofp, and `exact` on divisions and shifts
  kNoSignedWrap = 2,    // also `inbounds`
  kNoNans = 1,          // on a float operation
  kNoSignedZeros = 2,
  kReassociate = 4,
  kLocalEquivalent = 1,  // on an Address in a constant: dso_local_equivalent
  kPoisonFlags = 7,
  kSoleUse = 8,  // while lowering: the input has one use for this value
  // From the operation's traits, so that a target's own operations need no table.
  kIsFloating = 16,
  kIsPinned = 32,
  kReadsMemory = 64,
  kHasEffect = 128,
};

constexpr u8 node_flags(u8 traits) {
  return ((traits & kFloats) != 0 ? kIsFloating : 0) | ((traits & kPinned) != 0 ? kIsPinned : 0) |
         ((traits & kReads) == kReads ? kReadsMemory : 0) | ((traits & kEffect) == kEffect ? kHasEffect : 0);
}

struct Node {
  static constexpr u8 kInline = 3, kPooled = 255;

  Op op = Op::Undef;
  u8 count = 0;  // of operands, or kPooled: then arg[0] and arg[1] are their start and count in the graph's pool
  u8 flags = 0;
  Type type;
  NodeId arg[kInline];
  BlockId block;  // none for constants, and for constant expressions before lowering
  i64 imm = 0;

  bool has(NodeFlags flag) const { return (flags & flag) != 0; }
  u64 unsigned_imm() const { return imm & low_bits(type.bits()); }
  Access access() const { return std::bit_cast<Access>(imm); }
  SymbolRef symbol() const { return std::bit_cast<SymbolRef>(imm); }
  SlotRef slot() const { return std::bit_cast<SlotRef>(imm); }
};
static_assert(sizeof(Node) == 32);

struct Edge {
  BlockId to;
  float weight = 0;        // relative to the block's other edges; zero on all of them when nothing is known
  std::span<NodeId> args;  // one for each of the destination's phis
};

struct Block {
  std::span<NodeId> phis;
  std::span<Edge> edges;  // those of a switch or an indirect jump lead to distinct blocks
  // The block's nodes in Graph::schedule: no phis, and the terminator last. After lowering, placement sets these.
  u32 first = 0;
  u32 count = 0;
  // Lowering's hints to the estimate of frequencies.
  bool is_cold = false;
  bool ends_unreachable = false;
  bool weights_guessed = false;  // from the condition alone, so loops and cold paths still count
};

struct InlineAsm {
  std::string_view text;
  std::string_view constraints;
  bool side_effects = false;
  bool align_stack = false;
  bool intel_dialect = false;
};

// Of a call that gets a stack map. The values of its bundles follow its arguments.
struct CallRecord {
  enum class Kind : u8 {
    None,
    Map,
    PatchPoint,
    Statepoint,
    Deoptimise,
    WithState,  // any other call with the bundle "deopt"
  };
  Kind kind = Kind::None;
  u32 state = 0;  // how many values the bundle "deopt" has
  u32 live = 0;   // and "gc-live", after those
  // For the last two kinds, whose arguments do not give them.
  u32 bytes = 0;
  u64 id = 0;
};

// What only a few calls need: inline assembly, a call that is forbidden, a trap that is a call, and a stack map.
struct CallNotes {
  u32 position = 0;              // in the input
  std::span<const u64> sources;  // the front end's numbers for its place, or for each line of its assembly
  std::string_view trap_function;
  CallRecord record = {};
};

inline constexpr Type kToken = Type::other(Type::OtherType::Token);  // only a statepoint or its landing pad gives one

struct CallInfo {
  enum class Tail : u8 { No, May, Must, Never };
  Type signature;
  CallingConv convention = CallingConv::C;
  Tail tail = Tail::No;
  // The call's own attributes, joined with those of a direct callee.
  bool no_return = false;
  bool no_unwind = false;
  bool returns_twice = false;
  bool no_builtin = false;
  bool cold = false;
  bool no_cf_check = false;
  bool keeps_no_registers = false;
  CallHints hints;
  std::optional<u32> type_id;  // that the callee must have, if the call is indirect
  ParamAttrs result;
  std::span<const ParamAttrs> params;  // one for each argument
  InlineAsm assembly;                  // for Op::InlineAsm
  CallNotes* notes = nullptr;
};

struct AllocaInfo {
  u64 element_size = 0;
  u32 align = 1;
  bool has_array = false;
  bool holds_arguments = false;  // inalloca: it is made where it stands, at the end of the stack
};

struct SwitchCase {
  NodeId value;  // a constant
  u32 edge = 0;
  float weight = 0;
};

struct LandingPad {
  struct Clause {
    bool is_filter;
    std::span<const SymbolId> types;  // one, unless it is a filter; none stands for any type
  };
  bool is_cleanup = false;
  std::span<const Clause> clauses;
};

// A Global::Kind::Label and the block that it stands for.
struct BlockLabel {
  SymbolId symbol;
  BlockId block;
};

class Dominators;

class Graph {
 public:
  explicit Graph(Arena& memory)
      : arena(memory),
        nodes(memory),
        blocks(memory),
        schedule(memory),
        calls(memory),
        allocas(memory),
        landing_pads(memory),
        switches(memory),
        masks(memory),
        labels(memory),
        strings(memory),
        source_map(memory),
        pool_(memory) {}

  Node& operator[](NodeId id) { return nodes[id]; }
  const Node& operator[](NodeId id) const { return nodes[id]; }
  Block& operator[](BlockId id) { return blocks[id]; }
  const Block& operator[](BlockId id) const { return blocks[id]; }

  Nodes args(const Node& node) const {
    return node.count == Node::kPooled ? pool_.slice(node.arg[0].index, node.arg[1].index)
                                       : Nodes(node.arg, node.count);
  }
  Nodes args(NodeId id) const { return args(nodes[id]); }
  std::span<NodeId> mutable_args(NodeId id) {
    Node& node = nodes[id];
    return node.count == Node::kPooled ? pool_.slice(node.arg[0].index, node.arg[1].index)
                                       : std::span<NodeId>(node.arg, node.count);
  }
  void set_args(Node& node, Nodes operands) {
    if (operands.size() <= Node::kInline) {
      node.count = operands.size();
      for (size_t i = 0; i < operands.size(); ++i) node.arg[i] = operands[i];
      return;
    }
    node.count = Node::kPooled;
    node.arg[0] = NodeId(pool_.size());
    node.arg[1] = NodeId(operands.size());
    pool_.append(operands);
  }

  Nodes body(BlockId id) const { return schedule.slice(blocks[id].first, blocks[id].count); }
  NodeId terminator(BlockId id) const { return body(id).back(); }

  Arena& arena;
  Table<NodeId, Node> nodes;
  Table<BlockId, Block> blocks;
  Vec<NodeId> schedule;
  Vec<CallInfo> calls;
  Vec<AllocaInfo> allocas;
  Vec<LandingPad> landing_pads;
  Vec<std::span<const SwitchCase>> switches;
  Vec<std::span<const i32>> masks;  // lanes of the two operands, counted through; -1 for any
  Vec<BlockLabel> labels;
  Vec<std::string_view> strings;  // a Const of the metadata type indexes these, or is -1 for any other metadata
  SourceMap source_map;
  const Dominators* dominators_as_read = nullptr;  // if a reader needed them. Nothing keeps them up to date.
  const GlobalMarks* marks = &kNoMarks;            // they last as long as the module
  u32 loop_align = 0;                              // the most that any of its loops asks for

 private:
  Vec<NodeId> pool_;
};

}  // namespace tessera
