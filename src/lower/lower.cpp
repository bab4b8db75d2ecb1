// The walk over the source graph. It goes down the dominator tree, so a node's operands are lowered before it is, and
// takes siblings in reverse postorder. A source block starts in the lowered block of the same number. For a loop's
// header that may be a preheader, which only the way in leads to, and a new block then takes the phis.
#include "lower/lower.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/dominators.h"
#include "lower/abi/addresses.h"
#include "lower/abi/async_context.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"
#include "lower/abi/shared_bases.h"
#include "lower/abi/stack_maps.h"
#include "lower/abi/tail_position.h"
#include "lower/build/freeze.h"
#include "lower/build/legalise.h"
#include "lower/control/control.h"
#include "lower/float/square_root.h"
#include "lower/hooks.h"
#include "lower/loop/loops.h"
#include "lower/memory/compare.h"
#include "lower/memory/lifetimes.h"
#include "lower/memory/pointers.h"
#include "lower/vector/caches.h"
#include "support/error.h"

namespace tessera {
namespace {

// The call sites that name them outlast the graphs.
std::span<const LandingPad> keep_landing_pads(const Graph& source, Arena& arena) {
  const std::span<LandingPad> pads = arena.copy<LandingPad>(source.landing_pads);
  for (LandingPad& pad : pads) {
    const std::span<LandingPad::Clause> clauses = arena.copy(pad.clauses);
    for (LandingPad::Clause& clause : clauses) clause.types = arena.copy(clause.types);
    pad.clauses = clauses;
  }
  return pads;
}

Table<NodeId, u32> count_uses(const Graph& graph, const DepthFirstSearch& search) {
  Table<NodeId, u32> uses(graph.arena, graph.nodes.size());
  for (const Node& node : graph.nodes)
    for (const NodeId arg : graph.args(node)) ++uses[arg];
  for (const BlockId block : search.reverse_postorder)
    for (const Edge& edge : graph[block].edges)
      for (const NodeId arg : edge.args) ++uses[arg];
  return uses;
}

class Walk {
 public:
  Walk(const Graph& source, const DepthFirstSearch& search, const Dominators& dominators, FunctionInfo& info,
       const Table<NodeId, u32>& uses, Graph& lowered, bool aligns_by_hand)
      : source_(source),
        arena_(lowered.arena),
        calling_(info, aligns_by_hand),
        vector_caches_(info.arena),
        lowering_(info, lowered, calling_, vector_caches_, source.nodes.size()),
        search_(search),
        dominators_(dominators),
        labels_(lowering_, source, search_),
        shared_allocas_(lowering_, source, search_),
        uses_(uses),
        values_(arena_, source.nodes.size()),
        blocks_(arena_, source.blocks.size()),
        operands_(arena_),
        debug_(info.debug) {}

  void run(std::span<const Preparation> preparations) {
    lowering_.add_masks(source_.masks);
    lowering_.learn_phis_from(source_bits_);
    for (const Preparation& preparation : preparations) blocks_[preparation.header].prepared = &preparation;
    lowering_.info.sites.reserve(source_.calls.size() + 2);
    if (debug_ != nullptr) debug_->origins.reserve(source_.nodes.size() * 3 / 2);
    make_blocks();
    parameters_ = lower_parameters(lowering_, !source_.allocas.empty());
    if (calling_.async_context) async_cell_ = keep_async_context(lowering_, source_);
    bases_.make(source_, uses_);
    labels_.anchor();
    note_origin(0);
    walk_dominator_tree();
    lowering_.finish();
    // A stack argument cannot be read again once a tail call has replaced it. Nor can a part of one, which has a load
    // of its own by now.
    if (calling_.overwrites_parameters) lowering_.forget_invariance();
    if (stack_maps_) stack_maps_->finish();
    settle_frame(lowering_);
    protect_frame_pointer(lowering_);
    hand_over();
    if (debug_ != nullptr) finish_trail();
  }

 private:
  struct BlockState {
    BlockId first_child;  // in the dominator tree
    BlockId next_sibling;
    u32 depth = 0;
    const Edge* entered_by = nullptr;  // a source edge that has been lowered
    std::array<NodeId, 2> exception;   // of a landing pad with one predecessor
    const Preparation* prepared = nullptr;
    bool has_preheader = false;
    BlockId repeated;  // with a preheader, once that has been lowered: where the way back leads
  };

  // Such a block's phis are only other names for the arguments.
  bool has_one_predecessor(BlockId block) const { return search_[block].predecessors.size() == 1; }
  Type type_of(NodeId id) const { return lowering_.lowered_type(source_[id].type); }

  const LandingPad* pad_of(BlockId block) const {
    if (source_.landing_pads.empty()) return nullptr;
    const Node& first = source_[source_.body(block).front()];
    return first.op == Op::LandingPad ? &landing_pads_[first.imm] : nullptr;
  }
  // Of the invoke that ends the block, if one does.
  const LandingPad* pad_after(BlockId block) const {
    const std::span<const Edge> edges = source_[block].edges;
    return source_[source_.terminator(block)].op == Op::Continue && edges.size() == 2 ? pad_of(edges[1].to) : nullptr;
  }

  void make_blocks() {
    lowering_.reserve_blocks(source_.blocks.size() + source_.blocks.size() / 4);
    for (u32 i = 1; i < source_.blocks.size(); ++i) lowering_.new_block();
    for (const BlockId block : search_.reverse_postorder) {
      if (has_one_predecessor(block)) continue;
      blocks_[block].has_preheader = wants_preheader(block);
      if (!blocks_[block].has_preheader) give_parameters(block, block);
    }
  }

  // A block that only jumps to the loop is one already.
  bool wants_preheader(BlockId block) const {
    if (!lowering_.info.optimise) return false;
    const BlockId entrance = sole_entrance(source_, search_, dominators_, block);
    return entrance && (blocks_[block].prepared != nullptr || source_[entrance].edges.size() > 1);
  }

  void give_parameters(BlockId lowered, BlockId block) {
    types_.clear();
    for (const NodeId phi : source_[block].phis) leaf_types(lowering_, type_of(phi), types_);
    if (pad_of(block) != nullptr) types_.resize(types_.size() + 2, lowering_.target.pointer);
    if (!types_.empty()) lowering_.set_parameters(lowered, types_);
  }

  void lower_preheader(BlockId header) {
    BlockState& state = blocks_[header];
    if (state.prepared != nullptr)
      for (const NodeId id : state.prepared->values) value(id);
    state.repeated = lowering_.new_block();
    if (debug_ != nullptr) debug_->repeated_as.push_back({header, state.repeated});
    give_parameters(state.repeated, header);
    jump(*state.entered_by);
    lowering_.resume(state.repeated);
    note_origin(0);
  }

  void hand_over() {
    FunctionInfo& info = lowering_.info;
    info.settle(calling_.frame, calling_.registers,
                {.marks = source_.marks,
                 .forbidden_calls = calling_.forbidden_calls,
                 .loop_align = std::max(source_.loop_align, info.options.loop_align),
                 .runs_code_on_stack = calling_.runs_code_on_stack});
  }

  void walk_dominator_tree() {
    for (u32 position = search_.reverse_postorder.size() - 1; position > 0; --position) {
      const BlockId block = search_.reverse_postorder[position];
      blocks_[block].next_sibling = std::exchange(blocks_[dominators_.immediate(block)].first_child, block);
    }
    lower_body(BlockId(0));
    Vec<BlockId> pending(arena_, {blocks_[BlockId(0)].first_child});
    while (!pending.empty()) {
      const BlockId block = pending.pop_back();
      if (!block) continue;
      BlockState& state = blocks_[block];
      pending.push_back(state.next_sibling);
      if (state.entered_by == nullptr && (has_one_predecessor(block) || state.has_preheader)) continue;
      state.depth = blocks_[dominators_.immediate(block)].depth + 1;
      lowering_.begin(block, state.depth);
      if (state.has_preheader) lower_preheader(block);
      lower_phis(block);
      lower_body(block);
      pending.push_back(state.first_child);
    }
  }

  void lower_phis(BlockId block) {
    const Nodes phis = source_[block].phis;
    Nodes leaves = lowering_.graph()[lowering_.current_block()].phis;
    if (has_one_predecessor(block)) {
      for (size_t i = 0; i < phis.size(); ++i) define(phis[i], value(blocks_[block].entered_by->args[i]));
      return;
    }
    for (const NodeId phi : phis) {
      define(phi, join_leaves(lowering_, type_of(phi), leaves));
      if (lowering_.info.optimise && source_[phi].type.is_integer()) lowering_.describe_phi(values_[phi], phi);
    }
  }

  void lower_body(BlockId block) {
    const Nodes body = source_.body(block);
    const u32 first = source_[block].first;
    for (size_t i = 0; i + 1 < body.size(); ++i) {
      const NodeId id = body[i];
      const Node& node = source_[id];
      if (node.op == Op::Call || node.op == Op::InlineAsm) {
        const LoweredCall call = lower_any_call(id, body.subspan(i + 1));
        if (call.is_tail_call) return note_origin(first + i + 1);
        define(id, call.value);
      } else if (uses_[id] != 0 || (node.has(kHasEffect) && node.op != Op::Alloca)) {
        define(id, translate(id));
      }
      note_origin(first + i + 1);
    }
    lower_terminator(block, source_[body.back()]);
    note_origin(first + body.size());
  }

  // Of the nodes that have been made since the last time.
  void note_origin(u32 origin) {
    if (debug_ != nullptr) debug_->origins.resize(lowering_.graph().nodes.size(), origin);
  }

  void finish_trail() {
    note_origin(0);
    debug_->lowered_as.resize(source_.nodes.size());
    for (NodeId id(0); id.index < source_.nodes.size(); ++id.index)
      debug_->lowered_as[id] = source_[id].op == Op::Parameter ? parameters_[source_[id].imm] : values_[id];
    for (const NodeId id : source_.source_map.repurposed) debug_->lowered_as[id] = {};
  }

  void define(NodeId id, NodeId lowered) {
    values_[id] = lowered;
    if (lowered && uses_[id] > 1) lowering_.mark_shared(lowered);
  }

  // A node with no block is lowered where it is needed, and again where that result is out of reach.
  NodeId value(NodeId id) {
    const NodeId known = values_[id];
    if (source_[id].block || (known && lowering_.is_available(known))) return known;
    define(id, translate(id));
    return values_[id];
  }

  Nodes values(Nodes ids) {
    NodeId* lowered = arena_.uninitialised<NodeId>(ids.size());
    for (size_t i = 0; i < ids.size(); ++i) lowered[i] = value(ids[i]);
    return {lowered, ids.size()};
  }

  // A constraint may ask for the constant itself, which a shared base would hide.
  Nodes assembly_values(Nodes ids) {
    const std::span<NodeId> lowered = arena_.copy(values(ids));
    for (size_t i = 0; i < ids.size(); ++i) {
      const Node& node = source_[ids[i]];
      if (!bases_.address(node)) continue;
      lowered[i] = node.op == Op::Address ? lower_address(lowering_, node.symbol())
                                          : lowering_.constant(lowering_.target.pointer, node.imm);
    }
    return lowered;
  }

  NodeId translate(NodeId id) {
    const Node& node = source_[id];
    const Type type = lowering_.lowered_type(node.type);
    switch (node.op) {
      case Op::Const:  // the index in a metadata operand has no width
        if (const NodeId shared = bases_.address(node)) return shared;
        return type.kind() == Type::Kind::Other ? lowering_.append(Op::Const, type, {}, node.imm)
                                                : lowering_.constant(type, node.imm);
      case Op::WideConst: return wide_constant(node);
      case Op::Zero: return lowering_.zero(type);
      case Op::Address:
        if (const NodeId shared = bases_.address(node)) return shared;
        return lower_address(lowering_, node.symbol());
      case Op::BlockAddress: return labels_.address(BlockId(node.imm));
      case Op::Parameter: return parameters_[node.imm];
      case Op::Alloca:
        if (const NodeId shared = shared_allocas_.address(node)) return shared;
        return lower_alloca(lowering_, source_.allocas[node.imm], value(node.arg[0]),
                            node.block == BlockId(0) && !source_.allocas[node.imm].holds_arguments);
      case Op::Offset: return lowering_.offset(value(node.arg[0]), node.imm);
      case Op::Index: {
        const NodeId base = value(node.arg[0]);
        return index_pointer(lowering_, base, value(node.arg[1]), node.imm);
      }
      case Op::PointerCast: return lowering_.resize(Op::ZExt, type, value(node.arg[0]));
      case Op::Bitcast: return lowering_.convert(Op::Bitcast, type, value(node.arg[0]));
      case Op::Freeze: return lower_freeze(lowering_, source_, node.arg[0], value(node.arg[0]));
      case Op::Parts: return lowering_.append(Op::Parts, type, values(source_.args(node)));
      case Op::ExtractValue: return extract_value(type, value(node.arg[0]), node.imm);
      case Op::InsertValue: return insert_value(node);
      case Op::Select: return choose(node, type);
      case Op::VaArg: return lower_va_arg(lowering_, type, value(node.arg[0]));
      case Op::Intrinsic: return intrinsic(id, type);
      case Op::LandingPad: return caught(id);
      default: break;
    }
    const u8 flags = node.flags & kPoisonFlags;
    if (node.count == Node::kPooled) return lowering_.make(node.op, type, values(source_.args(node)), node.imm, flags);
    NodeId args[Node::kInline];
    for (unsigned i = 0; i < node.count; ++i) args[i] = value(node.arg[i]);
    if (node.op >= Op::Load && node.op <= Op::AtomicOther && node.access().ordering != Ordering::NotAtomic) {
      const Node atomic{
          .op = node.op, .count = node.count, .type = type, .arg = {args[0], args[1], args[2]}, .imm = node.imm};
      return lower_atomic(lowering_, atomic, uses_[id] != 0);
    }
    return lowering_.make(node.op, type, Nodes(args, node.count), node.imm, flags);
  }

  NodeId choose(const Node& node, Type type) {
    const NodeId operands[] = {value(node.arg[0]), value(node.arg[1]), value(node.arg[2])};
    return lower_choice(lowering_, type, operands, static_cast<SelectHint>(node.imm), node.flags & kPoisonFlags);
  }

  StackMaps& stack_maps() {
    if (!stack_maps_) stack_maps_.emplace(lowering_, source_, [this](NodeId id) { return value(id); });
    return *stack_maps_;
  }

  NodeId caught(NodeId id) {
    const Node& pad = source_[id];
    if (pad.type == kToken && uses_[id] != 0) stack_maps().enter_pad(id);
    if (pad.type == kToken) return {};
    const CompositeType* pair = pad.type.is_composite() ? &lowering_.module.composite(pad.type) : nullptr;
    if (pair == nullptr || pair->count != 2 || pair->member(0) != Type::pointer() || pair->member(1) != kI32)
      unsupported("a landingpad of type {} is not supported", lowering_.module.type_name(pad.type));
    const Nodes words = has_one_predecessor(pad.block) ? Nodes(blocks_[pad.block].exception)
                                                       : lowering_.graph()[pad.block].phis.last(2);
    const NodeId members[] = {words[0], lowering_.convert(Op::Trunc, kI32, words[1])};
    return lowering_.append(Op::Parts, pad.type, members);
  }

  NodeId type_number(const Node& type) {
    if (type.op != Op::Address && (type.op != Op::Const || type.imm != 0)) fail("llvm.eh.typeid.for takes a global");
    return lowering_.constant(
        kI32, lowering_.info.caught_types.number(type.op == Op::Address ? type.symbol().id : SymbolId()));
  }

  NodeId wide_constant(const Node& node) {
    Vec<u64> words(arena_);
    for (const NodeId word : source_.args(node)) words.push_back(source_[word].imm);
    return lowering_.wide_constant(node.type, words);
  }

  NodeId extract_value(Type type, NodeId aggregate, i64 member) {
    return lowering_[aggregate].op == Op::Undef ? lowering_.undef(type) : lowering_.args(aggregate)[member];
  }

  NodeId insert_value(const Node& node) {
    NodeId aggregate = value(node.arg[0]);
    const NodeId member = value(node.arg[1]);
    // A chain of insertions changes one copy, so that it takes linear time.
    const Node& before = source_[node.arg[0]];
    if (before.op != Op::InsertValue || !before.block || uses_[node.arg[0]] != 1) {
      const CompositeType& composite = lowering_.module.composite(node.type);
      const std::span<NodeId> members = arena_.array<NodeId>(composite.count);
      for (u32 i = 0; i < members.size(); ++i)
        members[i] = extract_value(lowering_.lowered_type(composite.member(i)), aggregate, i);
      aggregate = lowering_.append(Op::Parts, node.type, members);
    }
    lowering_.replace_member(aggregate, node.imm, member);
    return aggregate;
  }

  NodeId intrinsic(NodeId id, Type type) {
    const Node& node = source_[id];
    const Nodes args = source_.args(node);
    if (args.size() > 1 && source_[args[1]].type == kToken) return stack_maps().projection(id);
    const std::string_view name = lowering_.module[source_[args[0]].symbol().id].name;
    if (async_cell_ && name == kAsyncContextIntrinsic && type == lowering_.target.pointer) return async_cell_;
    if (name.starts_with("llvm.eh.typeid.for") && args.size() == 2 && type == kI32)
      return type_number(source_[args[1]]);
    return lower_intrinsic(lowering_, {.name = name,
                                       .type = type,
                                       .args = values(args.subspan(1)),
                                       .params = source_.calls[node.imm].params,
                                       .flags = static_cast<u8>(node.flags & kPoisonFlags),
                                       .signature = source_.calls[node.imm].signature,
                                       .strings = source_.strings});
  }

  LoweredCall lower_any_call(NodeId id, Nodes rest) {
    const Node& node = source_[id];
    const CallInfo& info = source_.calls[node.imm];
    const Nodes args = source_.args(node);
    const bool has_other_exits = rest.size() == 1 && source_[rest[0]].op == Op::Continue;
    invoke_ = {.pad = has_other_exits ? pad_after(node.block) : nullptr};
    if (node.op == Op::InlineAsm && invoke_.pad != nullptr)
      unsupported("inline assembly that unwinds is not supported");
    if (node.op == Op::InlineAsm) return {lower_inline_asm(lowering_, info, assembly_values(args), has_other_exits)};

    if (info.cold) lowering_.mark_cold(node.block);
    if (info.notes != nullptr && info.notes->record.kind != CallRecord::Kind::None)
      return {stack_maps().lower_call(id, invoke_.pad != nullptr ? &invoke_ : nullptr)};
    CallOperands call{
        .info = info, .args = values(args.subspan(1)), .invoke = invoke_.pad != nullptr ? &invoke_ : nullptr};
    if (const Node& callee = source_[args[0]]; callee.op == Op::Address && callee.symbol().offset == 0) {
      call.direct = callee.symbol().id;
      if (const NodeId order = compare_in_line(lowering_, call)) return {order};
      if (const NodeId root = square_root_in_line(lowering_, call)) return {root};
    } else {
      call.callee = value(args[0]);
    }
    call.in_tail_position =
        info.tail != CallInfo::Tail::No &&
        is_in_tail_position(lowering_.module, source_, id, rest, calling_.convention->guarantees_tail_calls);
    return lower_call(lowering_, call);
  }

  Edge lower_edge(const Edge& edge, Nodes exception = {}) {
    if (exception.empty() && pad_of(edge.to) != nullptr) fail("only an invoke's unwinding may lead to a landingpad");
    BlockState& state = blocks_[edge.to];
    state.entered_by = &edge;
    if (has_one_predecessor(edge.to) || (state.has_preheader && !state.repeated)) return {edge.to, edge.weight};
    const BlockId to = state.has_preheader ? state.repeated : edge.to;
    if (edge.args.empty() && exception.empty()) return {to, edge.weight};
    operands_.clear();
    for (const NodeId arg : edge.args) split_into_leaves(lowering_, value(arg), operands_);
    operands_.append(exception);
    return {to, edge.weight, arena_.copy<NodeId>(operands_)};
  }

  std::span<Edge> lower_edges(std::span<const Edge> edges) {
    Edge* lowered = arena_.uninitialised<Edge>(edges.size());
    for (size_t i = 0; i < edges.size(); ++i) new (lowered + i) Edge(lower_edge(edges[i]));
    return {lowered, edges.size()};
  }

  void jump(const Edge& edge) { lowering_.terminate(Op::Jump, {}, lower_edges({&edge, 1})); }

  void lower_terminator(BlockId block, const Node& node) {
    const std::span<const Edge> edges = source_[block].edges;
    const NodeId operand = node.count == 0 ? NodeId() : value(node.arg[0]);
    switch (node.op) {
      case Op::Jump: return jump(edges[0]);
      case Op::Branch: {
        if (edges[0].to == edges[1].to) return jump(edges[0]);
        if (const auto known = lowering_.constant_value(operand)) return jump(edges[*known != 0 ? 0 : 1]);
        if (node.imm == static_cast<i64>(SelectHint::Unpredictable) && select_in_place(operand, edges)) return;
        const Edge if_true = lower_edge(edges[0]);
        return lower_branch(lowering_, operand, if_true, lower_edge(edges[1]));
      }
      case Op::Switch: return switch_on(operand, source_.switches[node.imm], edges);
      case Op::IndirectJump: return labels_.lower_jump(operand, lower_edges(edges));
      case Op::Continue:
        return pad_after(block) != nullptr ? continue_after_invoke(edges) : continue_after_assembly(block);
      case Op::Return: return lower_return(lowering_, operand);
      case Op::Resume: return lower_resume(lowering_, operand);
      default:
        if (lowering_.info.options.traps_unreachable && !lowering_.info.global.attrs->naked)
          lowering_.make(Op::Trap, kVoid, {});
        return lowering_.terminate(Op::Unreachable, {}, {});
    }
  }

  // Runs both ways of a branch, and selects between their results.
  bool select_in_place(NodeId condition, std::span<const Edge> edges) {
    const std::optional<std::array<const Edge*, 2>> ways = short_ways(source_, search_, edges);
    if (!ways || !lowering_.info.optimise) return false;
    for (size_t way = 0; way < 2; ++way) {
      if ((*ways)[way] == &edges[way]) continue;
      const Nodes body = source_.body(edges[way].to);
      for (size_t i = 0; i + 1 < body.size(); ++i) {
        if (uses_[body[i]] != 0) define(body[i], translate(body[i]));
        note_origin(source_[edges[way].to].first + i + 1);
      }
    }
    const Edge if_true = lower_edge(*(*ways)[0]), if_false = lower_edge(*(*ways)[1]);
    for (size_t i = 0; i < if_true.args.size(); ++i)
      if_true.args[i] = lowering_.select(condition, if_true.args[i], if_false.args[i]);
    lowering_.terminate(Op::Jump, {}, arena_.array(1, Edge{if_true.to, 0, if_true.args}));
    return true;
  }

  void switch_on(NodeId operand, std::span<const SwitchCase> source_cases, std::span<const Edge> edges) {
    const std::span<SwitchCase> cases = arena_.copy(source_cases);
    for (SwitchCase& one : cases) one.value = value(one.value);
    const bool default_is_unreachable = source_[source_.body(edges[0].to).front()].op == Op::Unreachable;
    lower_switch(lowering_, {operand, cases, lower_edges(edges), default_is_unreachable});
  }

  // What turned out to need no call cannot unwind.
  void continue_after_invoke(std::span<const Edge> edges) {
    const Invoke invoke = std::exchange(invoke_, {});
    jump(edges[0]);
    if (!invoke.unwinding) return;
    lowering_.enter(invoke.unwinding);
    blocks_[edges[1].to].exception = invoke.exception;
    lowering_.terminate(Op::Jump, {}, arena_.array(1, lower_edge(edges[1], invoke.exception)));
  }

  // Nothing may run between the statement and its edges, so each leads to a block that works out its arguments.
  void continue_after_assembly(BlockId block) {
    const Nodes body = source_.body(block);
    if (body.size() < 2 || source_[body[body.size() - 2]].op != Op::InlineAsm)
      fail("an invoke unwinds to no landingpad");
    const std::span<const Edge> edges = source_[block].edges;
    const std::span<Edge> exits = arena_.array<Edge>(edges.size());
    for (Edge& exit : exits) exit.to = lowering_.new_block();
    lowering_.terminate(Op::Continue, {}, exits);
    for (size_t i = 0; i < edges.size(); ++i) {
      lowering_.enter(exits[i].to);
      if (i != 0) lowering_.mark_cold(exits[i].to);
      jump(edges[i]);
    }
  }

  const Graph& source_;
  Arena& arena_;
  CallingState calling_;
  vectors::Caches vector_caches_;
  Lowering lowering_;
  const DepthFirstSearch& search_;
  const Dominators& dominators_;
  Labels labels_;
  SharedBases bases_{lowering_};
  SharedAllocas shared_allocas_;
  BitAnalysis source_bits_{source_, &search_};
  const Table<NodeId, u32>& uses_;
  Table<NodeId, NodeId> values_;
  Table<BlockId, BlockState> blocks_;
  Nodes parameters_;
  std::span<const LandingPad> landing_pads_ = keep_landing_pads(source_, lowering_.arena);
  Invoke invoke_;  // the latest call
  std::optional<StackMaps> stack_maps_;
  NodeId async_cell_;
  Vec<NodeId> operands_;
  Vec<Type> types_{arena_};
  DebugTrail* debug_;
};

}  // namespace

void lower(Graph& source, FunctionInfo& info, Graph& lowered, bool aligns_by_hand) {
  if (!info.policy.refusal.empty()) unsupported("{}", info.policy.refusal);
  const DepthFirstSearch search(source);
  const Dominators dominators = source.dominators_as_read != nullptr ? *source.dominators_as_read : Dominators(source);
  Table<NodeId, u32> uses = count_uses(source, search);
  std::span<const Preparation> preparations;
  if (info.optimise && !info.opt_size) {
    const InnerLoops loops(source, search, dominators);
    const LoopFacts& facts = info.target.lowering->loop_facts(info.features);
    if (!loops.all().empty()) {
      weigh_choices(source, loops, facts);
      preparations = reduce_strength(source, loops, dominators, uses, info.target.pointer, facts);
      if (!preparations.empty()) uses = count_uses(source, search);
      if (shorten_chains(source, loops, uses)) uses = count_uses(source, search);
    }
  }
  Walk(source, search, dominators, info, uses, lowered, aligns_by_hand).run(preparations);
}

}  // namespace tessera
