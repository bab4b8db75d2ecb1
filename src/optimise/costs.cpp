#include "optimise/costs.h"

namespace tessera::optimise {

u32 cost_of(const Function& function, const Node& node) {
  constexpr u32 kCallCost = 3;
  switch (node.op) {
    case Op::Note:
    case Op::Alloca:
    case Op::Offset:
    case Op::PointerCast:
    case Op::Bitcast:
    case Op::Trunc:
    case Op::Freeze:
    case Op::Parts:
    case Op::ExtractValue:
    case Op::InsertValue:
    case Op::Jump:
    case Op::Continue:
    case Op::Return:
    case Op::Unreachable: return 0;
    case Op::Switch: return 2 + function.graph.switches[node.imm].size();
    case Op::Call: return kCallCost + function.graph.args(node).size();
    case Op::InlineAsm: return 1 + std::ranges::count(function.info_of(node).assembly.text, '\n');
    case Op::Intrinsic: {
      const Known known = function.known(node);
      return is_marker(known) ? 0 : known == Known::Copy || known == Known::Fill ? kCallCost : 1;
    }
    default: return 1;
  }
}

bool may_speculate(const Function& function, const Node& node) {
  if (node.has(kIsPinned)) return false;
  if (node.op >= Op::UDiv && node.op <= Op::SRem) {
    const std::optional<i64> divisor = function.constant_value(node.arg[1]);
    return divisor && *divisor != 0 && *divisor != -1;
  }
  // These may become calls that set errno.
  return node.op != Op::FRem && node.op != Op::Math && node.op != Op::Sqrt && node.op != Op::LRint &&
         node.op != Op::LRound;
}

bool is_rounded_by_store(const Function& function, NodeId value) {
  const Node& node = function[value];
  return (function.policy.features & function.facts.widening_features) != 0 &&
         (node.type == kF32 || node.type == kF64) && !node.has(kIsFloating) && node.op != Op::Load;
}

bool is_blind_call(const Function& function, const Node& call) {
  const CallInfo& info = function.info_of(call);
  return call.op != Op::InlineAsm && info.hints.never_reads &&
         std::ranges::none_of(info.params, [](const ParamAttrs& param) { return param.byval; });
}

bool is_idle_call(const Function& function, const Node& node) {
  if (node.op != Op::Call && node.op != Op::Intrinsic) return false;
  const CallInfo& info = function.info_of(node);
  return info.hints.never_writes && info.hints.will_return && info.no_unwind && info.tail != CallInfo::Tail::Must &&
         info.notes == nullptr && !function.global.attrs->strict_fp;
}

}  // namespace tessera::optimise
