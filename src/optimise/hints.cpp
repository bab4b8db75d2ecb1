// What the optimiser tells lowering: which way a branch is likely to go, and which calls need nothing of the frame.
#include "analysis/fold.h"
#include "optimise/aliases.h"
#include "optimise/costs.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr float kLikelyWeight = 2000;
constexpr unsigned kDeepestExpectation = 4;

// The node's value if each llvm.expect that it depends on is right.
std::optional<i64> expected_value(const Function& function, NodeId id, unsigned depth) {
  const Node& node = function[id];
  if (node.op == Op::Const) return depth == 0 ? std::nullopt : std::optional(node.imm);
  if (function.known(node) == Known::Expect) return function.constant_value(function.graph.args(node)[2]);
  const auto is_small = [](Type type) { return type.is_integer() && !type.is_vector() && type.bits() <= 64; };
  if (depth == kDeepestExpectation || node.has(kIsPinned) || node.count == 0 || node.count > 2) return {};
  const Type from = function.type_of(node.arg[0]);
  if (!is_small(node.type) || !is_small(from)) return {};
  i64 values[2];
  for (unsigned i = 0; i < node.count; ++i) {
    const std::optional<i64> value = expected_value(function, node.arg[i], depth + 1);
    if (!value) return {};
    values[i] = *value;
  }
  return fold_integer(node.op, node.type.bits(), from.bits(), {values, node.count});
}

}  // namespace

void weigh_expected_branches(Function& function) {
  for (BlockId id(0); id.index < function.graph.blocks.size(); ++id.index) {
    const std::span<Edge> edges = function[id].edges;
    if (function.ending(id) != Op::Branch || edges[0].weight + edges[1].weight != 0) continue;
    const std::optional<i64> expected = expected_value(function, function[function.terminator(id)].arg[0], 0);
    if (!expected) continue;
    edges[0].weight = *expected != 0 ? kLikelyWeight : 1;
    edges[1].weight = *expected != 0 ? 1 : kLikelyWeight;
  }
}

void allow_tail_calls(Function& function) {
  const Shape shape(function);
  if (std::ranges::any_of(function.global.param_attrs, [](const ParamAttrs& param) { return param.byval; })) return;
  Vec<NodeId> calls(function.arena);
  for (const BlockId block : shape.order) {
    for (const NodeId id : function.body(block)) {
      const Node& node = function[id];
      if (is_call(node) && (function.info_of(node).returns_twice || concerns_frame(function.known(node)))) return;
      if (node.op == Op::Call) calls.push_back(id);
    }
  }
  if (calls.empty() || Aliases(function, shape).has_escapes()) return;
  for (const NodeId id : calls)
    if (CallInfo& info = function.info_of(function[id]); info.tail == CallInfo::Tail::No)
      info.tail = CallInfo::Tail::May;
}

}  // namespace tessera::optimise
