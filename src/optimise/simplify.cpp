// One walk in dominator_order, so that a node's operands are as simple as they will get before it is looked at.
//
// The walk only takes edges away. The dominator tree from its start therefore stays true, though it may come to say
// less than it could. An edge that is dropped leads to no block from then on, and a block with no edge left is dead.
#include <utility>

#include "optimise/builder.h"
#include "optimise/costs.h"
#include "optimise/library.h"
#include "optimise/memory.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr u32 kMostSplitLeaves = 16;

class Simplifier {
 public:
  Simplifier(Function& function, bool settles)
      : function_(function),
        settles_(settles),
        shape_(function),
        dominators_(dominators_of(function)),
        builder_(function, dominators_),
        memory_(function, shape_, dominators_),
        is_visited_(function.arena, function.graph.blocks.size()),
        live_(function.arena) {}

  void run() {
    for (const BlockId id : dominator_order(function_, shape_, dominators_)) {
      if (id == BlockId(0) || find_live_arrivals(id)) {
        simplify_block(id);
      } else {
        drop_edges(id, function_[id].edges.size());
        function_.turn_into_unreachable(id);
      }
      is_visited_[id] = true;
    }
  }

 private:
  // Says whether any of them comes from outside what the block dominates.
  bool find_live_arrivals(BlockId id) {
    live_.clear();
    for (const Arrival& arrival : shape_.arrivals(id))
      if (arrival.edge->to) live_.push_back(arrival);
    return std::ranges::any_of(live_, [&](const Arrival& each) { return !dominators_.dominates(id, each.from); });
  }

  void drop_edges(BlockId id, size_t but) {
    for (size_t i = 0; i < function_[id].edges.size(); ++i)
      if (i != but) function_[id].edges[i].to = {};
  }

  // The one that stays is not moved, since arrivals point to it.
  void keep_only_edge(BlockId id, size_t index) {
    drop_edges(id, index);
    const std::span<Edge> only = function_[id].edges.subspan(index, 1);
    function_.turn_into_jump(id, only[0]);
    only[0].weight = 0;
    function_[id].edges = only;
  }

  // What a phi always is, if it has no other value. An undefined argument may be any that is at hand.
  NodeId sole_argument(BlockId id, size_t index) const {
    const NodeId phi = function_[id].phis[index];
    NodeId sole, undefined;
    bool is_seen = false;
    for (const Arrival& arrival : live_) {
      const NodeId arg = function_.resolve(arrival.edge->args[index]);
      if (arg == phi) continue;
      if (function_[arg].op == Op::Undef) {
        undefined = arg;
        continue;
      }
      if (sole && arg != sole) return {};
      sole = arg;
      is_seen |= is_visited_[arrival.from];
    }
    if (!sole) return undefined;
    const BlockId home = function_[sole].block;
    if (!home) return sole;
    // An invoke's result is not there on all of its block's edges.
    const bool is_at_hand = home != id && dominators_.dominates(home, id) && !is_call(function_[sole]);
    return is_seen && (!undefined || is_at_hand) ? sole : NodeId();
  }

  void simplify_block(BlockId id) {
    const Nodes phis = function_[id].phis;
    for (size_t i = 0; i < phis.size(); ++i)
      if (const NodeId sole = sole_argument(id, i)) function_.replace(phis[i], sole);
    builder_.enter(id, live_.size() == 1 && is_visited_[live_[0].from] ? live_.data() : nullptr);
    memory_.enter(id);
    const Nodes body = function_.body(id);
    const bool is_invoke = function_.ending(id) == Op::Continue;
    bool goes_on = true, may_leave = false;
    for (size_t i = 0; goes_on && i + 1 < body.size(); ++i) {
      resolve_operands(body[i]);
      builder_.stand_at(body[i]);
      if (!is_call(function_[body[i]])) {
        simplify_node(body[i]);
        continue;
      }
      learn_from_callee(body[i]);
      const Node call = function_[body[i]];
      may_leave = is_invoke && i + 2 == body.size() && has_other_exits(call, id);
      if (may_leave || !simplify_call(body[i])) keep(body[i]);
      goes_on = may_leave || !function_.info_of(call).no_return || function_.info_of(call).tail == CallInfo::Tail::Must;
    }
    const NodeId end = body.back();
    resolve_operands(end);
    builder_.keep(end);
    builder_.leave();
    memory_.leave();
    if (!goes_on) {
      drop_edges(id, function_[id].edges.size());
      function_.turn_into_unreachable(id);
    } else if (is_invoke && !may_leave) {
      keep_only_edge(id, 0);
    } else {
      simplify_ending(id);
    }
  }

  bool has_other_exits(const Node& call, BlockId id) const {
    if (call.op == Op::InlineAsm || function_[id].edges.size() != 2) return true;
    return !function_.info_of(call).no_unwind;
  }

  void resolve_operands(NodeId id) {
    for (NodeId& arg : function_.graph.mutable_args(id)) arg = builder_.conditions.value_of(function_.resolve(arg));
  }

  void keep(NodeId id) {
    builder_.keep(id);
    memory_.pass(id);
  }

  void simplify_node(NodeId id) {
    const Node node = function_[id];
    if (!node.has(kIsPinned)) return function_.replace(id, builder_.offer(id));
    if (node.op == Op::Load && node.access().is_simple())
      return function_.replace(id, load(node.type, node.arg[0], node.access(), id));
    if (node.op == Op::Store && node.access().is_simple()) return store(node.arg[0], node.arg[1], node.access(), id);
    keep(id);
  }

  // Memory.

  bool should_split(Type type) const {
    return type.is_composite() && function_.module.composite(type).leaves <= kMostSplitLeaves;
  }

  NodeId member_address(NodeId address, u64 offset) {
    return builder_.make(Op::Offset, function_.type_of(address), {address}, static_cast<i64>(offset));
  }

  // `old` is the node to keep if one is needed, or else the origin of a new one.
  NodeId load(Type type, NodeId address, Access access, NodeId old) {
    if (should_split(type)) {
      const CompositeType& aggregate = function_.module.composite(type);
      const std::span<NodeId> members = function_.arena.array<NodeId>(aggregate.count);
      for (u64 i = 0; i < members.size(); ++i) {
        const u64 offset = function_.module.member_offset(type, i);
        members[i] = load(aggregate.member(i), member_address(address, offset), access.at_offset(offset), old);
      }
      return members.empty() ? function_.undef(type) : builder_.make(Op::Parts, type, members);
    }
    const Extent extent = extent_of(function_, address, function_.module.store_size(type));
    if (const auto [value, offset] = load_constant(function_, extent, type); value)
      return offset == 0 ? value : member_address(value, offset);
    if (const NodeId held = memory_.find(extent))
      if (const NodeId value = reinterpret(held, type)) return value;
    const bool is_same = function_[old].op == Op::Load && function_.type_of(old) == type;
    const NodeId id = is_same ? old : function_.make(Op::Load, type, {address}, access.imm(), old);
    keep(id);
    return id;
  }

  // What a load of this type finds where `value` lies; none if that is not simple.
  NodeId reinterpret(NodeId value, Type type) {
    const Type held = function_.type_of(value);
    if (held == type) return value;
    const auto is_word = [&](Type each) { return each == Type::pointer() || each == function_.word; };
    if (is_word(held) && is_word(type)) return builder_.make(Op::PointerCast, type, {value});
    const auto is_whole_bytes = [](Type each) {
      return each.is_integer() && !each.is_vector() && each.bits() % 8 == 0;
    };
    if (!is_whole_bytes(held) || !is_whole_bytes(type) || function_.module.layout.big_endian) return {};
    return builder_.make(Op::Trunc, type, {value});
  }

  void store(NodeId value, NodeId address, Access access, NodeId old) {
    const Type type = function_.type_of(value);
    if (function_[value].op == Op::Undef) return;
    if (should_split(type)) {
      const CompositeType& aggregate = function_.module.composite(type);
      for (u64 i = 0; i < aggregate.count; ++i) {
        const u64 offset = function_.module.member_offset(type, i);
        const NodeId member = builder_.make(Op::ExtractValue, aggregate.member(i), {value}, static_cast<i64>(i));
        store(member, member_address(address, offset), access.at_offset(offset), old);
      }
      return;
    }
    const bool is_same = function_[old].op == Op::Store && function_[old].arg[0] == value;
    keep(is_same ? old : function_.make(Op::Store, kVoid, {value, address}, access.imm(), old));
  }

  // Calls.

  // The callee may have become known only now.
  void learn_from_callee(NodeId id) {
    const SymbolId callee = function_.callee_of(function_[id]);
    if (!callee || function_[id].op != Op::Call) return;
    CallInfo& info = function_.info_of(function_[id]);
    const FunctionAttrs& attrs = *function_.module[callee].attrs;
    info.hints.join(attrs.hints);
    info.no_unwind |= attrs.no_unwind;
    info.no_return |= attrs.no_return;
    info.returns_twice |= attrs.returns_twice;
    const Summary* summary = function_.facts.finished(callee, function_.symbol);
    if (summary == nullptr || !function_.facts.is_exact(callee)) return;
    info.hints.never_reads |= !summary->reads;
    info.hints.never_writes |= !summary->writes;
    info.no_unwind |= !summary->unwinds;
    info.no_return |= !summary->returns;
  }

  // Says whether the call is dealt with.
  bool simplify_call(NodeId id) {
    const Node call = function_[id];
    if (call.op == Op::InlineAsm || function_.info_of(call).tail == CallInfo::Tail::Must) return false;
    const Known known = function_.known(call);
    if (known == Known::Copy || known == Known::Fill) return simplify_bytes(id, known);
    if (const SymbolId intrinsic = unchecked_intrinsic(function_, call, known)) {
      drop_check(id, intrinsic);
      return true;
    }
    if (const NodeId value = evaluate(call, known)) {
      function_.replace(id, value);
      return true;
    }
    if (known != Known::Nothing || call.type.is_void() || !is_idle_call(function_, call) ||
        !is_blind_call(function_, call))
      return false;
    function_.replace(id, builder_.offer_call(id));
    return true;
  }

  NodeId evaluate(const Node& call, Known known) {
    const Nodes args = function_.graph.args(call).subspan(1);
    switch (known) {
      case Known::Expect: return args[0];
      case Known::IsConstant: {
        const Op op = function_[args[0]].op;
        const bool is_constant = op == Op::Const || op == Op::WideConst || op == Op::Zero;
        return is_constant || settles_ ? builder_.constant(call.type, is_constant ? -1 : 0) : NodeId();
      }
      case Known::ObjectSize: return object_size(call.type, args);
      case Known::WithOverflow: {
        const auto [operation, test] = overflow_operations(function_.module[function_.callee_of(call)].name);
        const NodeId members[] = {builder_.make(operation, function_.type_of(args[0]), args),
                                  builder_.make(test, kI1, args)};
        return builder_.make(Op::Parts, call.type, members);
      }
      default: return evaluate_library_call(builder_, call, known);
    }
  }

  void drop_check(NodeId id, SymbolId intrinsic) {
    const Nodes old = function_.graph.args(id).subspan(1);
    const NodeId source = function_.type_of(old[1]).is_pointer() ? old[1] : builder_.make(Op::Trunc, kI8, {old[1]});
    const NodeId args[] = {old[0], source, old[2], builder_.constant(kI1, 0)};
    const ParamAttrs params[std::size(args)];
    const NodeId call = function_.make_intrinsic(intrinsic, args, params, id);
    if (!simplify_call(call)) keep(call);
    function_.replace(id, args[0]);
  }

  // The second argument asks for a lower bound rather than an upper one.
  NodeId object_size(Type type, Nodes args) {
    const Extent place = extent_of(function_, args[0], 0);
    const std::optional<u64> size = size_of_object(function_, place.base);
    if (size && fits_unsigned(*size, std::min(type.bits(), 64U) - 1))
      return builder_.constant(type, static_cast<u64>(place.offset) <= *size ? *size - place.offset : 0);
    return settles_ ? builder_.constant(type, function_[args[1]].imm != 0 ? 0 : -1) : NodeId();
  }

  // A copy of one word or less is a load and a store, and so can be forwarded.
  bool simplify_bytes(NodeId id, Known known) {
    const Node call = function_[id];
    const Nodes args = function_.graph.args(call).subspan(1);
    const std::optional<i64> size = function_.constant_value(args[2]);
    if (!size || is_volatile_call(function_, call)) return false;
    if (*size == 0) return true;
    if (known != Known::Copy || !std::has_single_bit<u64>(*size) ||
        static_cast<u64>(*size) > function_.word.store_bytes())
      return false;
    const auto access_of = [&](unsigned index) {
      const std::span<const ParamAttrs> params = function_.info_of(call).params;
      Access access = Access::aligned(std::max(params[index].align, 1U));
      access.address_space = function_.type_of(args[index]).address_space();
      return access;
    };
    store(load(Type::integer(8 * *size), args[1], access_of(1), id), args[0], access_of(0), id);
    return true;
  }

  // Control.

  void simplify_ending(BlockId id) {
    const std::span<Edge> edges = function_[id].edges;
    for (Edge& edge : edges) {
      for (NodeId& arg : edge.args) {
        arg = function_.resolve(arg);
        // Any other constant would only take the place of a value that is at hand.
        if (function_.type_of(arg) == kI1) arg = builder_.conditions.value_of(arg);
      }
    }
    const Node end = function_[function_.terminator(id)];
    if (end.op != Op::Branch && end.op != Op::Switch) return;
    const Node value = function_[end.arg[0]];
    if (end.op == Op::Branch) {
      if (edges[0].to == edges[1].to || value.op == Op::Undef) return keep_only_edge(id, 0);
      if (value.op == Op::Const) return keep_only_edge(id, value.imm != 0 ? 0 : 1);
    } else if (edges.size() == 1 || value.op == Op::Undef) {
      keep_only_edge(id, 0);
    } else if (value.op == Op::Const) {
      keep_only_edge(id, edge_for_case(function_, end, value.imm));
    }
  }

  Function& function_;
  const bool settles_;
  const Shape shape_;
  const Dominators dominators_;
  Builder builder_;
  Memory memory_;
  Table<BlockId, bool> is_visited_;
  Vec<Arrival> live_;  // into the current block
};

}  // namespace

void simplify(Function& function, bool settles) { Simplifier(function, settles).run(); }

}  // namespace tessera::optimise
