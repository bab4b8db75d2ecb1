// Checks instructions and constants, and adds them to a graph. Both readers go through it, so that text and bitcode
// mean the same and later stages can trust what they get.
//
// - Every node's type has passed check_value_type, but for metadata operands and the tokens of statepoints.
// - A value that is used before its definition is a placeholder node, which finish() replaces in its users.
// - Blocks are numbered in the order that they begin. Until finish(), whatever refers to a block holds a BlockRef.
// - Unreachable blocks, where the IR lets a value depend on itself, come out empty.
#pragma once

#include <optional>
#include <utility>
#include "read/module_builder.h"
#include "support/error.h"

namespace tessera::read {

// A reader's own name for a block, which may not have begun yet.
using BlockRef = Id<struct BlockRefTag>;

// The enumerations below are numbered as in bitcode.
enum class CastKind : u8 {
  Trunc,
  ZExt,
  SExt,
  FpToUi,
  FpToSi,
  UiToFp,
  SiToFp,
  FpTrunc,
  FpExt,
  PtrToInt,
  IntToPtr,
  Bitcast,
  AddrSpaceCast,
  PtrToAddr,
};
enum Predicate : u8 { kFloatFalse = 0, kFloatTrue = 15, kIntegerEqual = 32, kIntegerLast = 41 };
inline constexpr unsigned kAtomicUpdateKinds = 21;

// The operand bundles of a call.
struct Bundles {
  static bool is_known(std::string_view tag) {
    return tag == "kcfi" || tag == "deopt" || tag == "gc-live" || tag == "gc-transition";
  }
  // The values must outlast the call's reading.
  void add(std::string_view tag, Nodes values);

  NodeId type_id;              // "kcfi"
  std::optional<Nodes> state;  // "deopt"
  std::optional<Nodes> live;   // "gc-live"
  bool has_transition = false;
};

struct CallSite {
  Type signature;
  NodeId callee;  // none for inline assembly
  Nodes arguments;
  const AttributeList* attributes = nullptr;
  u64 convention = 0;
  CallInfo::Tail tail = CallInfo::Tail::No;
  u8 flags = 0;
  InlineAsm assembly;
  Bundles bundles;
};

struct CaseTarget {
  NodeId value;
  BlockRef block;
};

CallingConv checked_convention(u64 number);

class Builder {
 public:
  Builder(const ModuleBuilder& context, Graph& graph);

  // The parameters become the graph's first nodes. Without this, a builder makes only constants.
  void begin_function(SymbolId function);

  // While one lives, operations make constant expressions rather than instructions.
  class ConstantScope {
   public:
    explicit ConstantScope(Builder& builder) : builder_(builder), block_(builder.block_) { builder.block_ = {}; }
    ConstantScope(const ConstantScope&) = delete;
    ~ConstantScope() { builder_.block_ = block_; }

   private:
    Builder& builder_;
    BlockId block_;
  };

  Graph& graph() const { return graph_; }
  Type type_of(NodeId value) const { return graph_[value].type; }
  void expect_type(NodeId value, Type type) const {
    if (type_of(value) != type) [[unlikely]]
      fail_type(value, module_.type_name(type));
  }

  // Constants. Bits beyond the type's width are dropped.
  NodeId scalar(Type type, u64 bits) {
    const i64 imm = sign_extend(bits, type.is_pointer() ? module_.layout.pointer_bits : type.bits());
    return graph_.nodes.add({.op = Op::Const, .flags = kIsFloating, .type = type, .imm = imm});
  }
  // An integer or a float from its words, least significant first, with `fill` for the rest. Splats for a vector.
  NodeId number(Type type, std::span<const u64> words, u64 fill = 0);
  NodeId zero(Type type);
  NodeId undefined(Type type);
  NodeId address(SymbolId symbol, Type type);
  NodeId local_equivalent(NodeId function);
  NodeId block_address(BlockRef block, Type type);
  NodeId aggregate(Type type, Nodes members);  // also a vector
  NodeId splat(Type type, NodeId element);
  NodeId metadata(std::optional<std::string_view> string);

  NodeId placeholder(Type type);
  void define(NodeId placeholder, NodeId value);

  // Operations. `flags` are NodeFlags, and those that do not suit the type are dropped.
  NodeId binary(Op op, NodeId left, NodeId right, u8 flags);
  NodeId negate(NodeId value, u8 flags);
  NodeId compare(u64 predicate, NodeId left, NodeId right, u8 flags);
  NodeId select(NodeId condition, NodeId if_true, NodeId if_false, u8 flags);
  NodeId cast(CastKind kind, NodeId value, Type to, u8 flags);
  NodeId freeze(NodeId value);
  NodeId extract_value(NodeId aggregate, std::span<const u64> path);
  NodeId insert_value(NodeId aggregate, NodeId value, std::span<const u64> path);
  NodeId extract_lane(NodeId vector, NodeId index);
  NodeId insert_lane(NodeId vector, NodeId value, NodeId index);
  NodeId shuffle(NodeId left, NodeId right, NodeId mask);

  // Memory. An alignment of zero is the type's own.
  NodeId element_pointer(Type element, NodeId base, Nodes indices, bool in_bounds);
  NodeId allocate(Type element, NodeId count, u64 align, bool holds_arguments);
  NodeId load(Type type, NodeId address, u64 align, Access access);
  void store(NodeId value, NodeId address, u64 align, Access access);
  void fence(Access access);
  NodeId compare_exchange(NodeId address, NodeId expected, NodeId desired, u64 align, Access access, Ordering failure);
  NodeId atomic_update(u64 kind, NodeId address, NodeId value, u64 align, Access access);
  NodeId variadic_argument(NodeId list, Type type);

  // Gives none when the call has no result. The readers skip calls to intrinsics that are dropped.
  NodeId call(const CallSite& site);
  // Those of the latest call, if it has any.
  CallNotes* take_notes() { return std::exchange(notes_, nullptr); }
  NodeId landing_pad(Type type, bool is_cleanup, Nodes clauses);  // a filter is an array

  // Control flow. Each terminator ends the current block.
  bool in_block() const { return static_cast<bool>(block_); }
  void reserve_blocks(size_t count);
  BlockId begin_block();
  NodeId phi(Type type);
  void add_incoming(NodeId value, BlockRef from);  // to the latest phi
  void jump(BlockRef to);
  void branch(NodeId condition, BlockRef if_true, BlockRef if_false);
  void multiway(NodeId value, BlockRef otherwise, std::span<const CaseTarget> cases);
  void indirect_jump(NodeId address, std::span<const BlockRef> targets);
  // Ends an invoke or a callbr, whose result (if any) is `result`.
  void continue_after_invoke(NodeId result, BlockRef normal, BlockRef unwind);
  void continue_after_call(std::span<const BlockRef> targets);
  void return_value(NodeId value);  // none for void
  void resume(NodeId value);
  void unreachable();
  // For a block that has ended: one weight for each successor as the IR lists them. Any other number is ignored.
  void set_weights(BlockId block, std::span<const float> weights);
  // For the node that an instruction has added last, if it is of a kind that can use them.
  void set_weights(NodeId select, std::span<const float> weights);
  static bool is_hint(std::string_view attachment) {
    return attachment == "nontemporal" || attachment == "unpredictable";
  }
  void set_hint(NodeId id, std::string_view attachment);
  void add_label(SymbolId symbol, BlockRef block);

  // `blocks` gives the block for each BlockRef; when it is empty, they are numbered alike.
  void finish(std::span<const BlockId> blocks);

  // Where in the input the current instruction is. When finish() fails, it is where the fault is.
  size_t position = 0;

 private:
  // A node with an operand that may not dominate it.
  struct DistantUse {
    NodeId user;
    size_t position;
  };
  struct Incoming {
    NodeId value;
    BlockRef from;
  };
  struct PhiSource {
    u32 first_incoming;
    size_t position;
  };
  struct BlockSource {
    u32 first_phi;
    NodeId invoke_result;
    size_t end_position;
  };
  static constexpr BlockId kPlaceholderBlock{~0U - 1};

  [[noreturn]] void fail_type(NodeId value, std::string_view expected) const;
  void check_value_type(Type type) const {
    if (!type.is_integer() && !type.is_float() && !type.is_pointer()) [[unlikely]]
      check_rare_value_type(type);
  }
  void check_rare_value_type(Type type) const;
  void expect_pointer(NodeId value) const;
  void expect_scalar_integer(NodeId value) const;

  // Adds a node to the current block, or makes a constant expression outside one.
  template <class... Operands>
  NodeId add(Op op, Type type, u8 flags, i64 imm, Operands... operands) {
    const NodeId id = graph_.nodes.add({.op = op,
                                        .count = sizeof...(operands),
                                        .flags = static_cast<u8>(flags | node_flags(kOpTraits[static_cast<u16>(op)])),
                                        .type = type,
                                        .arg = {operands...},
                                        .block = block_,
                                        .imm = imm});
    place(id, (is_distant(operands) || ...));
    return id;
  }
  NodeId add_with(Op op, Type type, u8 flags, i64 imm, Nodes operands);
  NodeId add_constant(Op op, Type type, i64 imm = 0, Nodes operands = {});
  // Constants, and whatever is already in this block or the entry, dominate the end of this block.
  bool is_distant(NodeId operand) const {
    const BlockId block = graph_[operand].block;
    return block != block_ && block.index + 1 > 1;
  }
  void place(NodeId id, bool has_distant_operand) {
    if (!block_) [[unlikely]]
      return check_expression_size(id);
    graph_.schedule.push_back(id);
    if (has_distant_operand) distant_uses_.push_back({id, position});
  }
  void check_expression_size(NodeId expression) const;
  // What an operation that changes nothing gives.
  NodeId unchanged(NodeId value);

  Type member_type(Type aggregate, u64 index) const;
  std::optional<i64> constant_index(NodeId index) const;
  NodeId with_lanes(NodeId value, unsigned lanes);
  Access checked_access(Type type, NodeId address, u64 align, Access access) const;
  void check_arguments(const CallSite& site, bool is_intrinsic) const;
  NodeId call_operation(const CallSite& site, IntrinsicInfo intrinsic);
  CallNotes& add_notes();
  void add_record(const CallSite& site, CallRecord::Kind kind);
  CallInfo describe_call(const CallSite& site, const Global* callee) const;

  void end_block(std::span<Edge> edges);
  std::span<Edge> edges_to(std::span<const BlockRef> targets);
  void check_distinct(std::span<const CaseTarget> cases);

  class Finisher;

  const ModuleBuilder& context_;
  const Module& module_;
  Graph& graph_;
  Type result_type_;
  BlockId block_;
  Vec<DistantUse> distant_uses_;
  Vec<NodeId> phis_;
  Vec<PhiSource> phi_sources_;
  Vec<Incoming> incoming_;
  Vec<BlockSource> block_sources_;
  Vec<NodeId> placeholders_;  // each one's imm is its definition's index, or -1
  Vec<DistantUse> block_addresses_;
  Vec<NodeId> scratch_;
  CallNotes* notes_ = nullptr;
};

}  // namespace tessera::read
