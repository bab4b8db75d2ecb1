// Constants, and the operations that touch neither memory nor control flow.
#include <algorithm>

#include "read/builder.h"

namespace tessera::read {
namespace {

// Counted as a tree, so that it bounds both the depth of a walk and the time that one takes.
constexpr unsigned kMaxExpressionOperations = kMaxNesting;

bool gathers_values(Op op) { return op == Op::Parts || op == Op::BuildVector || op == Op::Splat; }

void count_operations(const Graph& graph, NodeId id, unsigned& count) {
  const Node& node = graph[id];
  if (node.has(kIsFloating)) return;
  if (!gathers_values(node.op) && ++count > kMaxExpressionOperations)
    unsupported("a constant expression has more than the limit of {} operations", kMaxExpressionOperations);
  for (const NodeId operand : graph.args(node)) count_operations(graph, operand, count);
}

bool is_valid_cast(CastKind kind, Type from, Type to) {
  const bool integers = from.is_integer() && to.is_integer();
  const bool floats = from.is_float() && to.is_float();
  const bool pointers = from.is_pointer() && to.is_pointer();
  if (kind == CastKind::Bitcast) {
    if (pointers) return from.element() == to.element() && std::max(from.lanes(), 1U) == std::max(to.lanes(), 1U);
    return (from.is_integer() || from.is_float()) && (to.is_integer() || to.is_float()) &&
           from.total_bits() == to.total_bits();
  }
  if (from.lanes() != to.lanes()) return false;
  switch (kind) {
    case CastKind::Trunc: return integers && to.bits() < from.bits();
    case CastKind::ZExt:
    case CastKind::SExt: return integers && to.bits() > from.bits();
    case CastKind::FpToUi:
    case CastKind::FpToSi: return from.is_float() && to.is_integer();
    case CastKind::UiToFp:
    case CastKind::SiToFp: return from.is_integer() && to.is_float();
    case CastKind::FpTrunc: return floats && to.bits() < from.bits();
    case CastKind::FpExt: return floats && to.bits() > from.bits();
    case CastKind::PtrToInt:
    case CastKind::PtrToAddr: return from.is_pointer() && to.is_integer();
    case CastKind::IntToPtr: return from.is_integer() && to.is_pointer();
    default: return pointers && from != to;
  }
}

}  // namespace

Builder::Builder(const ModuleBuilder& context, Graph& graph)
    : context_(context),
      module_(context.module),
      graph_(graph),
      distant_uses_(graph.arena),
      phis_(graph.arena),
      phi_sources_(graph.arena),
      incoming_(graph.arena),
      block_sources_(graph.arena),
      placeholders_(graph.arena),
      block_addresses_(graph.arena),
      scratch_(graph.arena) {}

void Builder::fail_type(NodeId value, std::string_view expected) const {
  fail("expected {}, but the operand has type {}", expected, module_.type_name(type_of(value)));
}

void Builder::check_rare_value_type(Type type) const {
  if (type.kind() == Type::Kind::Other) unsupported("values of type {} are not supported", to_string(type));
  if (type.is_composite() && context_.types.is_aggregate(type)) {
    const CompositeType& aggregate = module_.composite(type);
    if (!aggregate.unsupported.is_void()) check_rare_value_type(aggregate.unsupported);
    if (aggregate.leaves > kMaxAggregateLeaves)
      unsupported("a value of type {} has more than the limit of {} elements", module_.type_name(type),
                  kMaxAggregateLeaves);
    if (aggregate.sized) return;
  }
  fail("a value cannot have type {}", module_.type_name(type));
}

void Builder::expect_pointer(NodeId value) const {
  if (!type_of(value).is_pointer() || type_of(value).is_vector()) fail_type(value, "a pointer");
}

void Builder::expect_scalar_integer(NodeId value) const {
  if (!type_of(value).is_integer() || type_of(value).is_vector()) fail_type(value, "an integer");
}

NodeId Builder::add_constant(Op op, Type type, i64 imm, Nodes operands) {
  Node node{.op = op, .flags = node_flags(kOpTraits[static_cast<u16>(op)]), .type = type, .imm = imm};
  graph_.set_args(node, operands);
  return graph_.nodes.add(node);
}

NodeId Builder::add_with(Op op, Type type, u8 flags, i64 imm, Nodes operands) {
  const NodeId id = add_constant(op, type, imm, operands);
  graph_[id].flags |= flags;
  graph_[id].block = block_;
  place(id, std::ranges::any_of(operands, [&](NodeId operand) { return is_distant(operand); }));
  return id;
}

void Builder::check_expression_size(NodeId expression) const {
  unsigned count = 0;
  count_operations(graph_, expression, count);
}

NodeId Builder::unchanged(NodeId value) {
  // A placeholder is never defined as another, so that replacing one takes a single step.
  if (graph_[value].block != kPlaceholderBlock) return value;
  return add(Op::Freeze, type_of(value), 0, 0, value);
}

NodeId Builder::number(Type type, std::span<const u64> words, u64 fill) {
  if (type.is_vector()) return splat(type, number(type.element(), words, fill));
  const auto word = [&](size_t index) { return index < words.size() ? words[index] : fill; };
  if (type.bits() <= 64) return scalar(type, word(0));
  NodeId parts[kMaxIntegerBits / 64];
  const unsigned count = (type.bits() + 63) / 64;
  for (unsigned i = 0; i < count; ++i) parts[i] = scalar(kI64, sign_extend(word(i), type.bits() - 64 * i));
  return add_constant(Op::WideConst, type, 0, {parts, count});
}

NodeId Builder::zero(Type type) {
  check_value_type(type);
  if (type.is_composite() || type.is_vector()) return add_constant(Op::Zero, type);
  return type.is_pointer() ? scalar(type, 0) : number(type, {});
}

NodeId Builder::undefined(Type type) {
  check_value_type(type);
  return add_constant(Op::Undef, type);
}

NodeId Builder::address(SymbolId symbol, Type type) {
  if (!type.is_pointer() || type.is_vector()) fail("a global's address cannot have type {}", module_.type_name(type));
  return graph_.nodes.add({.op = Op::Address, .flags = kIsFloating, .type = type, .imm = SymbolRef{symbol}.imm()});
}

NodeId Builder::local_equivalent(NodeId function) {
  Node node = graph_[function];
  if (node.op != Op::Address) return function;  // a cast of a typed pointer
  node.flags |= kLocalEquivalent;
  return graph_.nodes.add(node);
}

NodeId Builder::block_address(BlockRef block, Type type) {
  if (type != kPointer) fail("a block's address cannot have type {}", module_.type_name(type));
  const NodeId id = add_constant(Op::BlockAddress, type, block.index);
  block_addresses_.push_back({id, position});
  return id;
}

Type Builder::member_type(Type aggregate, u64 index) const {
  if (!context_.types.is_aggregate(aggregate)) fail("{} has no members", module_.type_name(aggregate));
  const CompositeType& type = module_.composite(aggregate);
  if (index >= type.count) fail("{} has no member {}", module_.type_name(aggregate), index);
  return type.member(index);
}

NodeId Builder::aggregate(Type type, Nodes members) {
  check_value_type(type);
  const u64 count = type.is_composite() ? module_.composite(type).count : type.lanes();
  if (members.size() != count || (count == 0 && !type.is_composite()))
    fail("a constant of type {} cannot have {} elements", module_.type_name(type), members.size());
  for (size_t i = 0; i < count; ++i) expect_type(members[i], type.is_vector() ? type.element() : member_type(type, i));
  if (count == 0) return zero(type);
  if (type.is_composite()) return add_constant(Op::Parts, type, 0, members);
  const auto same_number = [&](NodeId a, NodeId b) {
    const Node &left = graph_[a], &right = graph_[b];
    return (left.op == Op::Const || left.op == Op::WideConst) && left.op == right.op && left.imm == right.imm &&
           std::ranges::equal(graph_.args(left), graph_.args(right),
                              [&](NodeId x, NodeId y) { return graph_[x].imm == graph_[y].imm; });
  };
  if (std::ranges::all_of(members, [&](NodeId lane) { return same_number(lane, members[0]); }))
    return splat(type, members[0]);
  return add_constant(Op::BuildVector, type, 0, members);
}

NodeId Builder::splat(Type type, NodeId element) {
  if (!type.is_vector()) fail("a splat cannot have type {}", module_.type_name(type));
  expect_type(element, type.element());
  if (graph_[element].op == Op::Const && graph_[element].imm == 0) return zero(type);
  return add_constant(Op::Splat, type, 0, {&element, 1});
}

NodeId Builder::metadata(std::optional<std::string_view> string) {
  if (!string) return add_constant(Op::Const, kMetadata, -1);
  graph_.strings.push_back(*string);
  return add_constant(Op::Const, kMetadata, graph_.strings.size() - 1);
}

NodeId Builder::placeholder(Type type) {
  const NodeId id = type == kToken ? add_constant(Op::Undef, type) : undefined(type);
  graph_[id].block = kPlaceholderBlock;
  graph_[id].imm = -1;
  placeholders_.push_back(id);
  return id;
}

void Builder::define(NodeId placeholder, NodeId value) {
  if (type_of(value) != type_of(placeholder))
    fail("a value of type {} was used earlier as {}", module_.type_name(type_of(value)),
         module_.type_name(type_of(placeholder)));
  graph_[placeholder].imm = value.index;
}

NodeId Builder::binary(Op op, NodeId left, NodeId right, u8 flags) {
  const Type type = type_of(left);
  const bool on_floats = op >= Op::FAdd;
  if (on_floats ? !type.is_float() : !type.is_integer()) fail_type(left, on_floats ? "a float" : "an integer");
  expect_type(right, type);
  return add(op, type, flags, 0, left, right);
}

NodeId Builder::negate(NodeId value, u8 flags) {
  if (!type_of(value).is_float()) fail_type(value, "a float");
  return add(Op::FNeg, type_of(value), flags, 0, value);
}

NodeId Builder::compare(u64 predicate, NodeId left, NodeId right, u8 flags) {
  const Type type = type_of(left);
  expect_type(right, type);
  const auto nth = [](Op first, u64 steps) { return static_cast<Op>(static_cast<u16>(first) + steps); };
  if (predicate >= kIntegerEqual && predicate <= kIntegerLast) {
    if (!type.is_integer() && !type.is_pointer()) fail_type(left, "an integer or a pointer");
    return add(nth(Op::Eq, predicate - kIntegerEqual), type.with_element(kI1), 0, 0, left, right);
  }
  if (predicate > kFloatTrue) fail("{} is not a comparison's predicate", predicate);
  if (!type.is_float()) fail_type(left, "a float");
  if (predicate == kFloatFalse || predicate == kFloatTrue) return number(type.with_element(kI1), {}, predicate);
  return add(nth(Op::FOeq, predicate - 1), type.with_element(kI1), flags, 0, left, right);
}

NodeId Builder::select(NodeId condition, NodeId if_true, NodeId if_false, u8 flags) {
  const Type type = type_of(if_true);
  expect_type(if_false, type);
  if (type_of(condition) != kI1) expect_type(condition, type.with_element(kI1));
  return add(Op::Select, type, type.is_float() ? flags : 0, 0, condition, if_true, if_false);
}

NodeId Builder::cast(CastKind kind, NodeId value, Type to, u8 flags) {
  static constexpr Op kOps[] = {Op::Trunc,       Op::ZExt,    Op::SExt,        Op::FpToUi,     Op::FpToSi,
                                Op::UiToFp,      Op::SiToFp,  Op::FpTrunc,     Op::FpExt,      Op::PointerCast,
                                Op::PointerCast, Op::Bitcast, Op::PointerCast, Op::PointerCast};
  check_value_type(to);
  const Type from = type_of(value);
  if (!is_valid_cast(kind, from, to))
    fail("this cast cannot turn {} into {}", module_.type_name(from), module_.type_name(to));
  if (from == to) return unchanged(value);
  return add(kOps[static_cast<u8>(kind)], to, flags, 0, value);
}

NodeId Builder::freeze(NodeId value) { return add(Op::Freeze, type_of(value), 0, 0, value); }

NodeId Builder::extract_value(NodeId aggregate, std::span<const u64> path) {
  if (path.empty()) fail("extractvalue has no index");
  for (const u64 index : path)
    aggregate = add(Op::ExtractValue, member_type(type_of(aggregate), index), 0, index, aggregate);
  return aggregate;
}

NodeId Builder::insert_value(NodeId aggregate, NodeId value, std::span<const u64> path) {
  if (path.empty()) fail("insertvalue has no index");
  const Type member = member_type(type_of(aggregate), path[0]);
  if (path.size() > 1) value = insert_value(extract_value(aggregate, path.first(1)), value, path.subspan(1));
  expect_type(value, member);
  return add(Op::InsertValue, type_of(aggregate), 0, path[0], aggregate, value);
}

NodeId Builder::extract_lane(NodeId vector, NodeId index) {
  if (!type_of(vector).is_vector()) fail_type(vector, "a vector");
  expect_scalar_integer(index);
  return add(Op::ExtractLane, type_of(vector).element(), 0, 0, vector, index);
}

NodeId Builder::insert_lane(NodeId vector, NodeId value, NodeId index) {
  if (!type_of(vector).is_vector()) fail_type(vector, "a vector");
  expect_type(value, type_of(vector).element());
  expect_scalar_integer(index);
  return add(Op::InsertLane, type_of(vector), 0, 0, vector, value, index);
}

NodeId Builder::shuffle(NodeId left, NodeId right, NodeId mask) {
  const Type type = type_of(left);
  if (!type.is_vector()) fail_type(left, "a vector");
  expect_type(right, type);
  const Node& mask_node = graph_[mask];
  if (!mask_node.type.is_vector() || mask_node.type.element() != kI32) fail_type(mask, "a vector of i32");
  const std::span<i32> lanes = graph_.arena.array<i32>(mask_node.type.lanes());
  for (size_t i = 0; i < lanes.size() && mask_node.op != Op::Zero; ++i) {
    const bool has_lanes = gathers_values(mask_node.op) && !mask_node.block;
    const Node& lane = has_lanes ? graph_[graph_.args(mask_node)[mask_node.op == Op::Splat ? 0 : i]] : mask_node;
    if ((lane.op != Op::Const && lane.op != Op::Undef) || lane.block) fail("a shuffle's mask is not a plain constant");
    if (lane.op == Op::Const && lane.unsigned_imm() >= 2 * type.lanes())
      fail("a shuffle of two {} has no lane {}", to_string(type), lane.imm);
    lanes[i] = lane.op == Op::Undef ? -1 : lane.imm;
  }
  graph_.masks.push_back(lanes);
  return add(Op::Shuffle, context_.types.vector(lanes.size(), type.element()), 0, graph_.masks.size() - 1, left, right);
}

}  // namespace tessera::read
