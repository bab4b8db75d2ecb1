// Puts a copy of a finished callee in the place of a call. The call's block ends there, and its rest becomes a new one.
//
// If the call is an invoke, whatever in the copy would unwind to its caller goes to the invoke's landing pad: a call
// becomes an invoke, a landing pad also takes what that one takes, and a resume jumps to just after its landingpad.
#include <utility>

#include "optimise/costs.h"
#include "optimise/inline_choice.h"
#include "optimise/shape.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr u64 kMostReturnedMembers = 8;  // that get a phi each

class Inliner {
 public:
  Inliner(Function& function, bool only_required)
      : function_(function),
        chooser_(function, only_required),
        allocas_(function.arena),
        handlers_(function.arena, function.graph.blocks.size()) {}

  bool run() {
    const Vec<BlockId> order = Shape(function_).order;
    find_cold_blocks(order);
    for (const BlockId id : order) {
      // The pad's nodes may move to a new block, which then takes its turn.
      inline_in(handlers_[id] ? handlers_[id] : id, is_cold_[id.index]);
    }
    if (!has_changed_) return false;
    Body entry = allocas_;
    entry.append(function_.body(BlockId(0)));
    function_.body(BlockId(0)) = entry;
    return true;
  }

 private:
  // One call that is being inlined.
  struct Site {
    NodeId call;
    BlockId next;                     // where the copy returns to
    const Edge* unwinding = nullptr;  // of an invoke
  };

  // Those that only exceptions reach, and those that lead only to the end of the program.
  void find_cold_blocks(std::span<const BlockId> order) {
    is_cold_ = function_.arena.array<bool>(function_.graph.blocks.size(), true);
    is_cold_[0] = false;
    for (const BlockId id : order)
      for (const Edge& edge : function_[id].edges)
        is_cold_[edge.to.index] &= is_cold_[id.index] || function_.is_landing_pad(edge.to);
    for (const BlockId id : order) is_cold_[id.index] |= id != BlockId(0) && function_.ending(id) == Op::Unreachable;
  }

  void inline_in(BlockId first, bool is_cold) {
    const Nodes body = function_.body(first);
    const std::span<Edge> edges = function_[first].edges;
    const bool is_invoke = function_.ending(first) == Op::Continue;
    BlockId block = first;
    size_t done = 0;
    for (size_t i = 0; i < body.size(); ++i) {
      const Summary* callee = chooser_.choose(function_[body[i]], is_cold);
      if (callee == nullptr) continue;
      if (done == 0) function_.body(first) = Body(function_.arena);
      move_to(block, body.subspan(done, i - done));
      done = i + 1;
      const Site site{body[i], function_.add_block(), is_invoke && done + 1 == body.size() ? &edges[1] : nullptr};
      expand(site, *callee, std::exchange(block, site.next));
      if (site.unwinding != nullptr) return function_.end_with(block, Op::Jump, edges.first(1), body.back());
    }
    if (done == 0) return;
    move_to(block, body.subspan(done));
    function_[block].edges = edges;
  }

  // What was static stays so.
  void move_to(BlockId block, Nodes nodes) {
    for (const NodeId id : nodes) {
      if (function_.is_static_alloca(function_[id])) {
        allocas_.push_back(id);
      } else {
        function_.append(block, id);
      }
    }
  }

  void expand(const Site& site, const Summary& callee, BlockId from) {
    has_changed_ = true;
    const Global& inner = function_.module[function_.callee_of(function_[site.call])];
    if (inner.personality) function_.facts.module.globals[function_.symbol.index].personality = inner.personality;
    const std::span<NodeId> args = function_.arena.copy(function_.graph.args(site.call).subspan(1));
    for (size_t i = 0; i < inner.param_attrs.size(); ++i)
      if (const ParamAttrs param = function_.info_of(function_[site.call]).params[i]; param.byval)
        args[i] = copy_argument(args[i], param, from, site.call);
    const NodeId stack =
        callee.has_dynamic_alloca ? call_intrinsic(from, function_.facts.save_stack, {}, {}, site.call) : NodeId();

    const Offsets first = function_.adopt(*callee.graph, site.call);
    const u32 end_of_nodes = first.nodes + callee.graph->nodes.size(), end_of_blocks = function_.graph.blocks.size();
    for (NodeId id(first.nodes); id.index < end_of_nodes; ++id.index)
      if (function_[id].op == Op::Parameter) function_.replace(id, args[function_[id].imm]);
    const Edge entering{BlockId(first.blocks)};
    function_.end_with(from, Op::Jump, {&entering, 1}, site.call);
    take_allocas(entering.to);
    receive_result(site);
    if (stack) call_intrinsic(site.next, function_.facts.restore_stack, {&stack, 1}, {{ParamAttrs()}}, site.call);
    for (BlockId id(first.blocks); id.index < end_of_blocks; ++id.index) connect(id, site);
  }

  NodeId copy_argument(NodeId source, const ParamAttrs& param, BlockId block, NodeId call) {
    const u64 size = function_.module.alloc_size(param.pointee);
    const u32 align = std::max(param.align, function_.module.align_of(param.pointee));
    const NodeId copy = function_.make_alloca({size, align, /*has_array=*/true});
    allocas_.push_back(copy);
    const NodeId args[] = {copy, source, function_.constant(function_.word, static_cast<i64>(size)),
                           function_.constant(kI1, 0)};
    const ParamAttrs params[] = {{.align = align}, {.align = param.align}, {}, {}};
    call_intrinsic(block, function_.facts.copy_bytes, args, params, call);
    return copy;
  }

  NodeId call_intrinsic(BlockId block, SymbolId intrinsic, Nodes args, std::span<const ParamAttrs> params,
                        NodeId origin) {
    function_.append(block, function_.make_intrinsic(intrinsic, args, params, origin));
    return function_.body(block).back();
  }

  void take_allocas(BlockId entry) {
    Body& body = function_.body(entry);
    const auto is_static = [&](NodeId id) {
      return function_[id].op == Op::Alloca && function_[function_[id].arg[0]].op == Op::Const;
    };
    for (const NodeId id : body) {
      if (!is_static(id)) continue;
      function_[id].block = BlockId(0);
      allocas_.push_back(id);
    }
    body.resize(std::remove_if(body.begin(), body.end(), is_static) - body.begin());
  }

  // Null unless the members of such a result are returned one by one, so that each can be folded alone.
  const CompositeType* returned_members(Type type) const {
    if (!type.is_composite()) return nullptr;
    const CompositeType& aggregate = function_.module.composite(type);
    return aggregate.count != 0 && aggregate.count <= kMostReturnedMembers ? &aggregate : nullptr;
  }

  void receive_result(const Site& site) {
    const Type type = function_.type_of(site.call);
    if (type.is_void()) return;
    const CompositeType* aggregate = returned_members(type);
    const std::span<NodeId> phis = function_.arena.array<NodeId>(aggregate != nullptr ? aggregate->count : 1);
    for (u64 i = 0; i < phis.size(); ++i)
      phis[i] = function_.make_phi(site.next, aggregate != nullptr ? aggregate->member(i) : type);
    function_[site.next].phis = phis;
    if (aggregate == nullptr) return function_.replace(site.call, phis[0]);
    function_.append(site.next, function_.add(function_.draft(Op::Parts, type, phis), site.call));
    function_.replace(site.call, function_.body(site.next).back());
  }

  void connect(BlockId id, const Site& site) {
    const bool never_unwinds = function_.info_of(function_[site.call]).no_unwind;
    for (const NodeId node : function_.body(id)) {
      if (function_[node].op != Op::Call) continue;
      CallInfo& info = function_.info_of(function_[node]);
      // It may have been given the caller's allocas.
      if (info.tail == CallInfo::Tail::May) info.tail = CallInfo::Tail::No;
      // One that the callee catches is no concern of the caller's.
      const bool is_caught = function_.ending(id) == Op::Continue && node == function_.body(id).end()[-2];
      info.no_unwind |= never_unwinds && !is_caught;
    }
    if (site.unwinding != nullptr) {
      if (function_.is_landing_pad(id)) widen_pad(id, site.unwinding->to);
      id = turn_calls_into_invokes(id, *site.unwinding);
    }
    if (function_.ending(id) == Op::Return) return_from(id, site);
    if (function_.ending(id) == Op::Resume && site.unwinding != nullptr) resume_from(id, *site.unwinding);
  }

  void return_from(BlockId id, const Site& site) {
    const NodeId end = function_.body(id).pop_back();
    Vec<NodeId> args(function_.arena);
    if (function_[end].count != 0) {
      const NodeId value = function_[end].arg[0];
      const CompositeType* aggregate = returned_members(function_.type_of(value));
      for (u64 i = 0; aggregate != nullptr && i < aggregate->count; ++i) {
        args.push_back(function_.make(Op::ExtractValue, aggregate->member(i), {value}, static_cast<i64>(i), end));
        function_.append(id, args.back());
      }
      if (aggregate == nullptr) args.push_back(value);
    }
    const Edge edge{site.next, 0, args};
    function_.end_with(id, Op::Jump, {&edge, 1}, end);
  }

  // Exceptions.

  LandingPad& pad_of(BlockId block) { return function_.graph.landing_pads[function_[function_.body(block)[0]].imm]; }

  void widen_pad(BlockId inner, BlockId outer) {
    Vec<LandingPad::Clause> clauses(function_.arena);
    clauses.append(pad_of(inner).clauses);
    clauses.append(pad_of(outer).clauses);
    pad_of(inner) = {pad_of(inner).is_cleanup || pad_of(outer).is_cleanup, clauses};
  }

  // Gives the block that now has the terminator.
  BlockId turn_calls_into_invokes(BlockId first, const Edge& unwinding) {
    const Nodes body = function_.body(first);
    const std::span<Edge> edges = function_[first].edges;
    const size_t plain = body.size() - (function_.ending(first) == Op::Continue ? 2 : 1);
    BlockId block = first;
    size_t done = 0;
    const auto move = [&](size_t end) {
      for (; done < end; ++done) function_.append(block, body[done]);
    };
    for (size_t i = 0; i < plain; ++i) {
      if (function_[body[i]].op != Op::Call || function_.info_of(function_[body[i]]).no_unwind) continue;
      if (done == 0) function_.body(first) = Body(function_.arena);
      move(i + 1);
      const Edge exits[] = {{function_.add_block()}, {unwinding.to, 0, unwinding.args}};
      function_.end_with(std::exchange(block, exits[0].to), Op::Continue, exits, body[i]);
    }
    if (done == 0) return first;
    move(body.size());
    function_[block].edges = edges;
    return block;
  }

  void resume_from(BlockId id, const Edge& unwinding) {
    Vec<NodeId> args(function_.arena);
    args.append(unwinding.args);
    args.push_back(function_[function_.terminator(id)].arg[0]);
    function_.turn_into_jump(id, {handler_of(unwinding.to), 0, args});
  }

  // A block with all that follows the pad's landingpad. It takes the pad's arguments, and then the exception.
  BlockId handler_of(BlockId pad) {
    if (handlers_[pad]) return handlers_[pad];
    const BlockId handler = handlers_[pad] = function_.add_block();
    const Nodes body = function_.body(pad);
    Vec<NodeId> params(function_.arena), args(function_.arena);
    for (const NodeId phi : function_[pad].phis) args.push_back(function_.make_phi(pad, function_.type_of(phi)));
    params.append(function_[pad].phis);
    params.push_back(body[0]);
    function_[pad].phis = function_.arena.copy<NodeId>(args);
    args.push_back(function_.add(Node(function_[body[0]]), body[0]));
    function_[body[0]] = function_.draft(Op::Phi, function_.type_of(body[0]), {});

    for (const NodeId phi : params) function_[phi].block = handler;
    function_[handler].phis = params;
    function_[handler].edges = function_[pad].edges;
    for (const NodeId id : body.subspan(1)) function_.append(handler, id);
    function_.body(pad) = Body(function_.arena);
    function_.append(pad, args.back());
    const Edge onward{handler, 0, args};
    function_.end_with(pad, Op::Jump, {&onward, 1}, args.back());
    return handler;
  }

  Function& function_;
  InlineChooser chooser_;
  Body allocas_;                      // for the start of the entry block
  Table<BlockId, BlockId> handlers_;  // by landing pad
  std::span<bool> is_cold_;
  bool has_changed_ = false;
};

}  // namespace

bool inline_calls(Function& function, bool only_required) {
  const auto calls_finished = [&](const Node& node) {
    const SymbolId callee = node.op == Op::Call ? function.callee_of(node) : SymbolId();
    return callee && function.facts.finished(callee, function.symbol) != nullptr;
  };
  return std::ranges::any_of(function.graph.nodes, calls_finished) && Inliner(function, only_required).run();
}

}  // namespace tessera::optimise
