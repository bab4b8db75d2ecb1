// A copied block has its own debug records, of its own values. Where its way meets the original's again, a variable is
// known only if a record there names the phi of those values.
#include "optimise/shape.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr size_t kMostArrivals = 8;
constexpr size_t kMostNodesSearched = 128;  // from the end of a block

bool may_share_bits(const DebugRecord& a, const DebugRecord& b) {
  if (a.subject != b.subject || a.inlined_at != b.inlined_at) return false;
  const auto one = a.expression->operations(), other = b.expression->operations();
  const auto is_fragment = [](auto steps) { return steps.size() == 3 && steps[0].number == kFragmentOperation; };
  if (!is_fragment(one) || !is_fragment(other)) return true;
  return one[1].number < other[1].number + other[2].number && other[1].number < one[1].number + one[2].number;
}

Nodes end_of(const Function& function, BlockId block) {
  const Nodes body = function.body(block);
  return body.last(std::min(body.size(), kMostNodesSearched));
}

// The one value that a block last gives to the variable of `wanted`, by the same expression; none if there is no such.
NodeId last_value(const Function& function, BlockId block, const DebugRecord& wanted) {
  const Nodes nodes = end_of(function, block);
  const auto last = std::find_if(nodes.rbegin(), nodes.rend(), [&](NodeId id) {
    return function[id].op == Op::Note && may_share_bits(function.record_of(function[id]), wanted);
  });
  if (last == nodes.rend()) return {};
  const DebugRecord& record = function.record_of(function[*last]);
  const bool is_alike = record.kind == DebugRecord::Kind::Value && record.expression == wanted.expression &&
                        record.operands.size() == 1 && record.operands[0].node;
  return is_alike ? function.resolve(record.operands[0].node) : NodeId();
}

NodeId phi_for(const Function& function, BlockId block, std::span<const Arrival> arrivals, const DebugRecord& record) {
  NodeId values[kMostArrivals];
  for (size_t i = 0; i < arrivals.size(); ++i) values[i] = last_value(function, arrivals[i].from, record);
  const Nodes phis = function[block].phis;
  for (size_t index = 0; values[0] && index < phis.size(); ++index) {
    const auto passes = [&](const Arrival& way, NodeId value) {
      return function.resolve(way.edge->args[index]) == value;
    };
    if (std::equal(arrivals.begin(), arrivals.end(), values, passes)) return phis[index];
  }
  return {};
}

}  // namespace

void note_new_phis(Function& function, NodeId first_new) {
  if (!function.has_notes()) return;
  const Shape shape(function);
  for (const BlockId block : shape.order) {
    const std::span<const Arrival> arrivals = shape.arrivals(block);
    const Nodes phis = function[block].phis;
    if (phis.empty() || phis.back() < first_new || arrivals.size() > kMostArrivals || function.is_landing_pad(block))
      continue;
    Body body(function.arena);
    for (const NodeId id : end_of(function, arrivals[0].from)) {
      if (function[id].op != Op::Note) continue;
      DebugRecord record = function.record_of(function[id]);
      const NodeId phi = phi_for(function, block, arrivals, record);
      if (!phi || phi < first_new) continue;
      record.operands = function.arena.array(1, DebugOperand{phi});
      body.push_back(function.make_note(record, id));
      function[body.back()].block = block;
    }
    if (body.empty()) continue;
    body.append(function.body(block));
    function.body(block) = body;
  }
}

}  // namespace tessera::optimise
