// What rules cannot say: arithmetic on constants, and all that concerns pointers, aggregates and known conditions.
#include "analysis/fold.h"

#include "analysis/fold_float.h"
#include "optimise/aliases.h"
#include "optimise/builder.h"

namespace tessera::optimise {
namespace {

constexpr unsigned kMostInsertionsPassed = 16;

bool is_small_integer(Type type) { return type.is_integer() && !type.is_vector() && type.bits() <= 64; }

NodeId truth(Builder& builder, std::optional<bool> answer) {
  return answer ? builder.constant(kI1, *answer ? -1 : 0) : NodeId();
}

NodeId offset_by(Builder& builder, NodeId pointer, u64 bytes) {
  const Function& function = builder.function;
  return builder.make(Op::Offset, function.type_of(pointer), {pointer}, sign_extend(bytes, function.word.bits()));
}

NodeId fold_offset(Builder& builder, const Node& node) {
  const Node base = builder.function[node.arg[0]];
  if (node.imm == 0) return node.arg[0];
  return base.op == Op::Offset ? offset_by(builder, base.arg[0], static_cast<u64>(base.imm) + node.imm) : NodeId();
}

// A constant part moves outwards, where it meets other constants and address modes.
NodeId fold_index(Builder& builder, const Node& node) {
  const Function& function = builder.function;
  const Node base = function[node.arg[0]], index = function[node.arg[1]];
  const auto indexed = [&](NodeId pointer, NodeId by) {
    return builder.make(Op::Index, node.type, {pointer, by}, node.imm);
  };
  if (index.op == Op::Const) return offset_by(builder, node.arg[0], static_cast<u64>(index.imm) * node.imm);
  if (base.op == Op::Offset && function[base.arg[0]].op != Op::Address && function[base.arg[0]].op != Op::Alloca)
    return offset_by(builder, indexed(base.arg[0], node.arg[1]), base.imm);
  if (index.op != Op::Add || index.type != function.word) return {};
  const std::optional<i64> step = function.constant_value(index.arg[1]);
  const bool is_sole = builder.function.uses(node.arg[1]) == 1;
  return step && is_sole ? offset_by(builder, indexed(node.arg[0], index.arg[0]), static_cast<u64>(*step) * node.imm)
                         : NodeId();
}

NodeId fold_pointer_cast(Builder& builder, const Node& node) {
  const Function& function = builder.function;
  const Node from = function[node.arg[0]];
  const auto is_whole = [&](Type type) { return type == Type::pointer() || type == function.word; };
  if (from.op == Op::Undef) return is_whole(from.type) ? builder.function.undef(node.type) : NodeId();
  if (!is_whole(node.type) || !is_whole(from.type)) return {};
  if (from.op == Op::Const) return builder.constant(node.type, from.imm);
  return from.op == Op::PointerCast && function.type_of(from.arg[0]) == node.type ? from.arg[0] : NodeId();
}

// The pointer that a word is the address of; none if it is no such word.
NodeId pointer_in(const Function& function, NodeId id) {
  const Node& node = function[id];
  const bool is_address =
      node.op == Op::PointerCast && node.type == function.word && function.type_of(node.arg[0]) == Type::pointer();
  return is_address ? node.arg[0] : NodeId();
}

NodeId fold_distance(Builder& builder, const Node& node) {
  const Function& function = builder.function;
  const NodeId to = pointer_in(function, node.arg[0]), from = pointer_in(function, node.arg[1]);
  if (!to || !from) return {};
  const Extent end = extent_of(function, to, 0), start = extent_of(function, from, 0);
  if (end.base == start.base)
    return builder.constant(node.type, static_cast<i64>(static_cast<u64>(end.offset) - start.offset));
  const Node step = function[to];
  if (step.op != Op::Index || step.arg[0] != from || function.type_of(step.arg[1]) != node.type) return {};
  const NodeId size = builder.constant(node.type, step.imm);
  return builder.make(Op::Mul, node.type, {step.arg[1], size});
}

std::optional<bool> compare_pointers(const Function& function, const Node& node) {
  if (node.op != Op::Eq && node.op != Op::Ne) return {};
  if (function.constant_value(node.arg[1]) == 0 && is_never_null(function, node.arg[0])) return node.op == Op::Ne;
  const Extent a = extent_of(function, node.arg[0], 0), b = extent_of(function, node.arg[1], 0);
  const bool are_numbers = function[a.base].op == Op::Const && function[b.base].op == Op::Const;
  if ((a.base != b.base && !are_numbers) || function[a.base].op == Op::Undef) return {};
  const u64 apart = are_numbers ? static_cast<u64>(function[a.base].imm) - function[b.base].imm : 0;
  return (((apart + a.offset - b.offset) & low_bits(function.word.bits())) == 0) == (node.op == Op::Eq);
}

NodeId fold_comparison(Builder& builder, const Node& node) {
  const Function& function = builder.function;
  const Comparison question{node.op, node.arg[0], node.arg[1]};
  if (const NodeId known = truth(builder, builder.conditions.decide(question))) return known;
  const Type type = function.type_of(node.arg[0]);
  if (type.is_pointer()) return truth(builder, compare_pointers(function, node));
  if (function[node.arg[1]].op != Op::Const) return {};
  if (const NodeId pointer = pointer_in(function, node.arg[0])) {
    const NodeId number = builder.constant(Type::pointer(), function[node.arg[1]].imm);
    return builder.make(node.op, kI1, {pointer, number});
  }
  const KnownBits known = builder.bits.known(node.arg[0]);
  return truth(builder, implied_by_bounds(function, known.ones, ~known.zeros & low_bits(type.bits()), question));
}

NodeId fold_select(const Function& function, const Node& node) {
  if (const std::optional<i64> condition = function.constant_value(node.arg[0]))
    return node.arg[*condition != 0 ? 1 : 2];
  if (node.arg[1] == node.arg[2] || function[node.arg[2]].op == Op::Undef) return node.arg[1];
  return function[node.arg[1]].op == Op::Undef ? node.arg[2] : NodeId();
}

NodeId fold_member(Builder& builder, const Node& node) {
  Function& function = builder.function;
  NodeId id = node.arg[0];
  for (unsigned passed = 0; function[id].op == Op::InsertValue && passed < kMostInsertionsPassed; ++passed) {
    if (function[id].imm == node.imm) return function.resolve(function[id].arg[1]);
    id = function.resolve(function[id].arg[0]);
  }
  switch (function[id].op) {
    case Op::Parts: return function.resolve(function.graph.args(id)[node.imm]);
    case Op::Undef: return function.undef(node.type);
    case Op::Zero: return function.zero(node.type);
    default: return id != node.arg[0] ? builder.make(Op::ExtractValue, node.type, {id}, node.imm) : NodeId();
  }
}

NodeId fold_lane(Function& function, const Node& node) {
  const Node& vector = function[node.arg[0]];
  const Node& index = function[node.arg[1]];
  if (index.op != Op::Const || index.unsigned_imm() >= vector.type.lanes()) return {};
  if (vector.op == Op::BuildVector) return function.resolve(function.graph.args(vector)[index.unsigned_imm()]);
  return vector.op == Op::Zero ? function.zero(node.type) : NodeId();
}

NodeId fold_conversion(Builder& builder, const Node& node) {
  Function& function = builder.function;
  const Node from = function[node.arg[0]];
  if (from.op == Op::Undef)
    return node.op == Op::Trunc || node.op == Op::Bitcast ? function.undef(node.type) : function.zero(node.type);
  const bool is_scalar = !node.type.is_vector() && !node.type.is_pointer();
  return node.op == Op::Bitcast && from.op == Op::Const && is_scalar ? builder.constant(node.type, from.imm) : NodeId();
}

NodeId fold_constants(Builder& builder, const Node& node) {
  const Function& function = builder.function;
  const auto is_number = [](Type type) {
    return is_small_integer(type) || (type.is_float() && !type.is_vector() && type.bits() <= 64);
  };
  if (node.count == 0 || node.count == Node::kPooled || !is_number(node.type)) return {};
  i64 values[Node::kInline];
  for (unsigned i = 0; i < node.count; ++i) {
    const Node& operand = function[node.arg[i]];
    if (operand.op != Op::Const || !is_number(operand.type)) return {};
    values[i] = operand.imm;
  }
  const Type from = function.type_of(node.arg[0]);
  const std::span<const i64> operands(values, node.count);
  const auto result = node.type.is_float() || from.is_float()
                          ? fold_float(node.op, node.type, from, operands)
                          : fold_integer(node.op, node.type.bits(), from.bits(), operands);
  return result ? builder.constant(node.type, *result) : NodeId();
}

}  // namespace

bool is_never_null(const Function& function, NodeId pointer) {
  if (function.global.attrs->null_is_valid || function.type_of(pointer) != Type::pointer()) return false;
  const Extent place = extent_of(function, pointer, 0);
  if (place.offset != 0 && static_cast<u64>(place.offset) >= size_of_object(function, place.base).value_or(0))
    return false;
  const Node& base = function[place.base];
  if (base.op != Op::Address) return base.op == Op::Alloca;
  const Global& global = function.module[base.symbol().id];
  const bool is_object = global.kind == Global::Kind::Variable || global.kind == Global::Kind::Function;
  return is_object && global.linkage != Linkage::ExternWeak && !global.marks->is_absolute && base.symbol().offset == 0;
}

NodeId fold(Builder& builder, const Node& node) {
  Function& function = builder.function;
  if (node.op == Op::Select) return fold_select(function, node);
  if (node.op == Op::ExtractValue) return fold_member(builder, node);
  if (node.type.is_vector()) return {};
  if (const NodeId number = fold_constants(builder, node)) return number;
  switch (node.op) {
    case Op::Offset: return fold_offset(builder, node);
    case Op::Index: return fold_index(builder, node);
    case Op::PointerCast: return fold_pointer_cast(builder, node);
    case Op::Sub: return fold_distance(builder, node);
    case Op::ExtractLane: return fold_lane(function, node);
    case Op::Trunc:
    case Op::ZExt:
    case Op::SExt:
    case Op::Bitcast: return fold_conversion(builder, node);
    case Op::Freeze: {
      const Op from = function[node.arg[0]].op;
      return from == Op::Const || from == Op::Address || from == Op::Alloca || from == Op::Freeze ? node.arg[0]
                                                                                                  : NodeId();
    }
    default: return is_integer_compare(node.op) ? fold_comparison(builder, node) : NodeId();
  }
}

}  // namespace tessera::optimise
