#include "optimise/inline_choice.h"

#include "optimise/aliases.h"
#include "optimise/costs.h"

namespace tessera::optimise {
namespace {

// Sizes are those of cost_of.
constexpr u32 kUsualLimit = 36;
constexpr u32 kHintedLimit = 70;
constexpr u32 kColdLimit = 4;
constexpr u32 kSizeLimit = 6;  // under optsize
constexpr u32 kConstantBonus = 8, kAllocaBonus = 16;
constexpr u32 kSoleCallLimit = 2000;
constexpr u32 kDeepestSoleCall = 8;  // each level copies all those below it again
constexpr i64 kLargestCaller = 20000;
constexpr i64 kLargestRequired = 200000;
constexpr i64 kLeastGrowth = 1500, kGrowthFactor = 4;
constexpr u64 kMostStackBytes = 65536, kMostRecursiveStackBytes = 512;

bool is_outside_frame(const Function& function, const std::optional<Extent>& extent) {
  return extent && (!extent->object || function[extent->object].op != Op::Alloca);
}

void summarise_call(const Function& function, const Node& call, Summary& summary) {
  const CallInfo& info = function.info_of(call);
  const bool is_bound = info.returns_twice || info.tail == CallInfo::Tail::Must || info.hints.no_duplicate ||
                        function.known(call) == Known::NeedsFrame;
  summary.only_if_required |= function.known(call) == Known::AsksOfFrame;
  // In another function, a guaranteed tail call might be none.
  const bool is_guaranteed = info.convention == CallingConv::Tail || info.convention == CallingConv::SwiftTail ||
                             info.convention == CallingConv::Ghc;
  summary.may_be_inlined &= !is_bound && !(is_guaranteed && info.tail == CallInfo::Tail::May);
  summary.depends_on_features |= call.op != Op::Intrinsic;
  summary.unwinds |= call.op == Op::Call && !info.no_unwind;
}

void summarise_node(const Function& function, const Node& node, Summary& summary) {
  summary.size += cost_of(function, node);
  summary.writes |= is_outside_frame(function, written_by(function, node));
  const bool is_blind = is_call(node) && is_blind_call(function, node);
  summary.reads |= node.op < Op::Jump && !is_blind && is_outside_frame(function, read_by(function, node));
  if (is_call(node)) summarise_call(function, node, summary);
  summary.unwinds |= node.op == Op::Resume;
  summary.returns |= node.op == Op::Return;
  if (node.op != Op::Alloca) return;
  const std::optional<u64> bytes = function.is_static_alloca(node) ? function.size_of_alloca(node) : std::nullopt;
  summary.has_dynamic_alloca |= !bytes;
  summary.only_if_required |= !bytes;
  summary.stack_bytes += std::min<u64>(bytes.value_or(0), u64{1} << 32);
}

}  // namespace

void summarise(Function& function, Summary& summary) {
  const FunctionAttrs& attrs = *function.global.attrs;
  summary.may_be_inlined = function.facts.is_faithful(function.symbol) && function.policy.refusal.empty() &&
                           !attrs.naked && !attrs.opt_none && !attrs.forbids_calls && !attrs.returns_twice;
  summary.size = 0;
  summary.depth = function.inlining_depth;
  summary.reads = summary.writes = summary.unwinds = summary.returns = attrs.naked || attrs.opt_none;
  for (const BlockId block : Shape(function).order) {
    summary.may_be_inlined &= function.ending(block) != Op::IndirectJump;
    for (const NodeId id : function.body(block)) summarise_node(function, function[id], summary);
  }
  for (BlockId id(0); id.index < function.graph.blocks.size(); ++id.index)
    summary.may_be_inlined &= !function.has_address(id);
}

InlineChooser::InlineChooser(Function& caller, bool only_required)
    : caller_(caller),
      only_required_(only_required),
      stack_left_(caller.facts.summaries[caller.symbol.index].is_recursive ? kMostRecursiveStackBytes
                                                                           : kMostStackBytes) {
  for (const BlockId block : Shape(caller).order)
    for (const NodeId id : caller.body(block)) size_ += cost_of(caller, caller[id]);
  growth_left_ = kLeastGrowth + kGrowthFactor * size_;
}

bool InlineChooser::is_allowed(const Node& call, SymbolId callee, const Summary& summary) const {
  const CallInfo& info = caller_.info_of(call);
  const Global &inner = caller_.module[callee], &outer = caller_.global;
  const bool is_required = info.hints.always_inline;
  if (!summary.may_be_inlined || info.hints.no_inline || info.tail == CallInfo::Tail::Must ||
      info.convention != inner.convention)
    return false;
  const Features own = caller_.policy.features, needed = summary.policy->features;
  if ((needed & ~own) != 0 || (needed != own && summary.depends_on_features && !is_required)) return false;
  if (inner.attrs->strict_fp != outer.attrs->strict_fp || (inner.attrs->null_is_valid && !outer.attrs->null_is_valid))
    return false;
  if (inner.has_null_personality != outer.has_null_personality) return false;
  if (inner.personality && outer.personality && inner.personality != outer.personality) return false;
  // The caller's frame would lack the protection that the callee's asks for.
  const bool loses_protection =
      summary.stack_bytes != 0 && ((inner.attrs->stack_protector && !outer.attrs->stack_protector) ||
                                   (summary.policy->probe_stack && !caller_.policy.probe_stack));
  if (!is_required && (loses_protection || (inner.attrs->no_implicit_float && !outer.attrs->no_implicit_float)))
    return false;
  for (size_t i = 0; i < inner.param_attrs.size(); ++i) {
    const ParamAttrs& param = info.params[i];
    if (param.refused != 0 || param.role == ParamAttrs::Role::InAlloca || param.byval != inner.param_attrs[i].byval)
      return false;
    if (param.byval && caller_.type_of(caller_.graph.args(call)[i + 1]) != Type::pointer()) return false;
  }
  return true;
}

u32 InlineChooser::limit_for(const Node& call, bool is_cold) const {
  const CallInfo& info = caller_.info_of(call);
  const u32 own_cost = cost_of(caller_, call);
  if (caller_.policy.min_size) return own_cost;
  if (is_cold || info.cold || info.no_return) return own_cost + kColdLimit;
  u32 bonus = 0;
  for (const NodeId arg : caller_.graph.args(call).subspan(1)) {
    const Op origin = caller_[extent_of(caller_, arg, 0).base].op;
    bonus += origin == Op::Alloca ? kAllocaBonus : origin == Op::Const ? kConstantBonus : 0;
  }
  const u32 usual = caller_.policy.opt_size ? kSizeLimit : info.hints.inline_hint ? kHintedLimit : kUsualLimit;
  return own_cost + usual + std::min(bonus, usual);
}

const Summary* InlineChooser::choose(const Node& call, bool is_cold) {
  const SymbolId callee = call.op == Op::Call ? caller_.callee_of(call) : SymbolId();
  const Summary* summary = callee ? caller_.facts.finished(callee, caller_.symbol) : nullptr;
  if (summary == nullptr || !is_allowed(call, callee, *summary)) return nullptr;
  // Markers and casts cost nothing to run, but they must be copied.
  const i64 size = summary->size, work = std::max<i64>(size, summary->graph->schedule.size() / 4);
  if (caller_.info_of(call).hints.always_inline) {
    if (size_ + work > kLargestRequired) return nullptr;
  } else {
    if (only_required_ || summary->only_if_required || summary->stack_bytes > stack_left_) return nullptr;
    const bool is_sole = summary->references == 1 && caller_.facts.is_local(callee) && !caller_.info_of(call).cold;
    const i64 growth = work - cost_of(caller_, call);
    if (work <= limit_for(call, is_cold) && (is_sole || growth <= growth_left_)) {
      growth_left_ -= is_sole ? 0 : std::max<i64>(growth, 0);
    } else if (is_sole && work <= kSoleCallLimit && summary->depth < kDeepestSoleCall &&
               size_ + work <= kLargestCaller) {
      caller_.inlining_depth = std::max(caller_.inlining_depth, summary->depth + 1);
    } else {
      return nullptr;
    }
    stack_left_ -= summary->stack_bytes;
  }
  size_ += work;
  return summary;
}

}  // namespace tessera::optimise
