#include "lower/abi/tail_position.h"

#include <algorithm>

namespace tessera {
namespace {

// Keeps a block of many calls from being scanned for each.
constexpr size_t kMostSkippedNodes = 16;

bool may_be_skipped(const Module& module, const Graph& source, NodeId id) {
  const Node& node = source[id];
  if (node.op != Op::Intrinsic) return !node.has(kIsPinned);
  const std::string_view name = module[source[source.args(node)[0]].symbol().id].name;
  return name.starts_with("llvm.lifetime.end") || name == "llvm.assume";
}

// The terminator, if nothing before it matters.
const Node* bare_terminator(const Module& module, const Graph& source, Nodes nodes) {
  const bool is_bare = nodes.size() <= kMostSkippedNodes && std::all_of(nodes.begin(), nodes.end() - 1, [&](NodeId id) {
                         return may_be_skipped(module, source, id);
                       });
  return is_bare ? &source[nodes.back()] : nullptr;
}

// Looks through casts that leave the value in its register.
NodeId uncast(const Module& module, const Graph& source, NodeId id) {
  const auto is_address = [&](Type type) {
    return !type.is_vector() && (type.is_pointer() || type == Type::integer(module.layout.pointer_bits));
  };
  for (;;) {
    const Node& node = source[id];
    if (node.op != Op::Bitcast && node.op != Op::PointerCast) return id;
    if (!is_address(node.type) || !is_address(source[node.arg[0]].type)) return id;
    id = node.arg[0];
  }
}

}  // namespace

bool is_in_tail_position(const Module& module, const Graph& source, NodeId call, Nodes rest, bool or_never_returns) {
  const Node* end = bare_terminator(module, source, rest);
  const Edge* edge = nullptr;
  if (end != nullptr && end->op == Op::Jump) {
    edge = source[source[call].block].edges.data();
    end = bare_terminator(module, source, source.body(edge->to));
  }
  if (end == nullptr || end->op != Op::Return) return end != nullptr && end->op == Op::Unreachable && or_never_returns;
  if (end->count == 0) return true;

  NodeId result = uncast(module, source, end->arg[0]);
  if (edge != nullptr && source[result].op == Op::Phi && source[result].block == edge->to) {
    const std::span<const NodeId> phis = source[edge->to].phis;
    result = uncast(module, source, edge->args[std::ranges::find(phis, result) - phis.begin()]);
  }
  return result == call || source[result].op == Op::Undef;
}

}  // namespace tessera
