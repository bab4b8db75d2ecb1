#include "optimise/function.h"

#include <utility>

namespace tessera::optimise {

BlockId Function::add_block() {
  blocks_.add({Body(arena)});
  return graph.blocks.add({});
}

void Function::insert_at_end(BlockId block, NodeId id) {
  Body& nodes = body(block);
  const u32 after = ending(block) == Op::Continue ? 2 : 1;
  append(block, id);
  std::rotate(nodes.end() - 1 - after, nodes.end() - 1, nodes.end());
}

NodeId Function::make_phi(BlockId block, Type type) {
  const NodeId phi = make(Op::Phi, type, {}, 0, {});
  graph[phi].block = block;
  return phi;
}

void Function::end_with(BlockId block, Op op, std::span<const Edge> edges, NodeId origin) {
  const std::span<Edge> own = arena.copy(edges);
  for (Edge& edge : own) edge = copy_of(edge);
  graph[block].edges = own;
  append(block, make(op, kVoid, {}, 0, origin));
}

void Function::turn_into_jump(BlockId block, const Edge& edge) {
  const Edge only{edge.to, 0, edge.args};
  end_with(block, Op::Jump, {&only, 1}, body(block).pop_back());
}

void Function::turn_into_unreachable(BlockId block) { end_with(block, Op::Unreachable, {}, body(block).pop_back()); }

NodeId Function::add(const Node& node, NodeId origin) {
  states_.add({.uses = 1, .location = origin ? states_[origin].location : 0});
  return graph.nodes.add(node);
}

Node Function::draft(Op op, Type type, Nodes args, i64 imm, u8 flags) {
  Node node{.op = op, .type = type, .imm = imm};
  node.flags = flags | node_flags(kOpTraits[static_cast<size_t>(op)]);
  graph.set_args(node, args);
  return node;
}

NodeId Function::make_alloca(const AllocaInfo& info) {
  graph.allocas.push_back(info);
  const NodeId id = make(Op::Alloca, Type::pointer(), {constant(kI32, 1)}, graph.allocas.size() - 1, {});
  graph[id].block = BlockId(0);
  return id;
}

NodeId Function::leaf(Op op, Type type, i64 imm) {
  const Node node = draft(op, type, {}, imm);
  const auto [entry, is_new] = leaves_.try_emplace(key_of(node));
  if (is_new) entry.value() = add(node, {});
  return entry->second;
}

NodeId Function::constant(Type type, i64 value) {
  const unsigned bits = type.is_pointer() ? word.bits() : type.bits();
  if (bits <= 64) return leaf(Op::Const, type, sign_extend(value, bits));
  const std::span<NodeId> words = arena.array((bits + 63) / 64, constant(kI64, value < 0 ? -1 : 0));
  words[0] = constant(kI64, value);
  return add(draft(Op::WideConst, type, words), {});
}

NodeId Function::zero(Type type) {
  return type.is_vector() || type.is_composite() ? leaf(Op::Zero, type, 0) : constant(type, 0);
}

NodeId Function::address_of(SymbolId id) {
  return leaf(Op::Address, Type::pointer(module[id].address_space), SymbolRef{id}.imm());
}

std::optional<u64> Function::size_of_alloca(const Node& node) const {
  u64 bytes = 0;
  if (__builtin_mul_overflow(graph.allocas[node.imm].element_size, graph[node.arg[0]].unsigned_imm(), &bytes))
    return {};
  return bytes;
}

void Function::replace(NodeId old, NodeId by) {
  by = resolve(by);
  if (by == old) return;
  states_[old].replacement = by;
  states_[by].uses += std::max(states_[old].uses, 1U) - 1;
}

NodeId Function::make_intrinsic(SymbolId intrinsic, Nodes args, std::span<const ParamAttrs> params, NodeId origin) {
  const Type signature = module[intrinsic].type;
  graph.calls.push_back({.signature = signature, .no_unwind = true, .params = arena.copy(params)});
  Vec<NodeId> operands(arena, {address_of(intrinsic)});
  operands.append(args);
  return add(draft(Op::Intrinsic, module.composite(signature).members[0], operands, graph.calls.size() - 1), origin);
}

SymbolId Function::callee_of(const Node& call) const {
  if (call.op != Op::Call && call.op != Op::Intrinsic) return {};
  const Node& callee = graph[resolve(graph.args(call)[0])];
  if (callee.op != Op::Address || callee.symbol().offset != 0) return {};
  const Global& named = module[callee.symbol().id];
  return named.kind == Global::Kind::Function && named.type == info_of(call).signature ? callee.symbol().id
                                                                                       : SymbolId();
}

Known Function::known(const Node& node) const {
  const SymbolId callee = callee_of(node);
  return !callee || (node.op == Op::Call && info_of(node).no_builtin) ? Known::Nothing : facts.known(callee);
}

NodeId Function::make_note(const DebugRecord& record, NodeId origin) {
  records_.push_back(record);
  return make(Op::Note, kVoid, {}, records_.size() - 1, origin);
}

}  // namespace tessera::optimise
