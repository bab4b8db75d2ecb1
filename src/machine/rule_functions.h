// The functions of the description language's guards and immediates. gen/language/values.py has the same for build
// time.
#pragma once

#include <array>

#include "machine/machine.h"
#include "support/error.h"

namespace tessera::rule {

constexpr i64 plus(u64 a, u64 b) { return static_cast<i64>(a + b); }
constexpr i64 minus(u64 a, u64 b) { return static_cast<i64>(a - b); }
constexpr i64 times(u64 a, u64 b) { return static_cast<i64>(a * b); }
constexpr i64 negated(u64 a) { return minus(0, a); }
constexpr i64 quotient(u64 a, u64 b) { return b == 0 ? -1 : static_cast<i64>(a / b); }
constexpr i64 remainder(u64 a, u64 b) { return static_cast<i64>(b == 0 ? a : a % b); }
constexpr i64 shl(u64 a, u64 b) { return b >= 64 ? 0 : static_cast<i64>(a << b); }
constexpr i64 lsr(u64 a, u64 b) { return b >= 64 ? 0 : static_cast<i64>(a >> b); }
constexpr i64 sar(i64 a, u64 b) { return a >> (b >= 64 ? 63 : b); }
constexpr i64 min(i64 a, i64 b) { return a < b ? a : b; }
constexpr i64 max(i64 a, i64 b) { return a > b ? a : b; }
constexpr bool below(u64 a, u64 b) { return a < b; }
constexpr i64 as_signed(i64 a, i64 bits) { return sign_extend(a, bits); }
constexpr i64 as_unsigned(i64 a, i64 bits) { return static_cast<i64>(a & low_bits(bits)); }
constexpr bool fits(i64 a, i64 bits) { return fits_signed(a, bits); }
constexpr bool ufits(i64 a, i64 bits) { return fits_unsigned(a, bits); }
constexpr i64 popcount(u64 a) { return std::popcount(a); }
constexpr i64 ctz(u64 a) { return std::countr_zero(a); }
constexpr i64 width(u64 a) { return 64 - std::countl_zero(a); }

constexpr Type integer(i64 bits) { return Type::integer(bits); }
constexpr Type vector(Type element, i64 lanes) { return element.with_lanes(lanes); }
constexpr i64 type_bits(Type type) { return type.bits(); }
constexpr i64 type_size(Type type) { return type.total_bits(); }
constexpr i64 type_bytes(Type type) { return type.store_bytes(); }
constexpr i64 type_lanes(Type type) { return type.lanes(); }
constexpr i64 type_mask(Type type) { return static_cast<i64>(low_bits(type.bits())); }
constexpr i64 type_max(Type type) { return static_cast<i64>(low_bits(type.bits() - 1)); }
constexpr i64 type_min(Type type) { return ~type_max(type); }
constexpr bool type_is_float(Type type) { return type.is_float(); }
constexpr Type type_element(Type type) { return type.element(); }
constexpr Type type_int(Type type) { return type.as_integer(); }
constexpr Type type_bool(Type type) { return type.with_element(kI1); }
constexpr Type with_bits(Type type, unsigned bits) {
  return type.with_element(type.is_float() ? Type::floating(bits) : Type::integer(bits));
}
constexpr Type type_half(Type type) { return with_bits(type, type.bits() / 2); }
constexpr Type type_double(Type type) { return with_bits(type, type.bits() * 2); }

constexpr bool is_anyints(Type type) { return type.is_integer() && type.bits() <= 64; }
constexpr bool is_anyint(Type type) { return is_anyints(type) && !type.is_vector(); }
constexpr bool is_anyfloats(Type type) { return type.is_float() && !type.is_bfloat() && type.bits() <= 64; }
constexpr bool is_anyfloat(Type type) { return is_anyfloats(type) && !type.is_vector(); }
constexpr bool is_anytype(Type type) { return !type.is_composite(); }

inline Operand node_operand(NodeId node) { return {.kind = Operand::Kind::Node, .index = node.index}; }
inline Operand sym_operand(const Node& node) { return Operand::symbol(node.symbol().id, node.symbol().offset); }
inline Operand slot_operand(const Node& node) { return Operand::slot(node.slot().id, node.slot().offset); }
inline Operand displaced(Operand operand, i64 by) {
  operand.imm += by;
  return operand;
}
inline Operand part(Operand whole, i64 number) {
  whole.imm = number;
  return whole;
}
inline Operand with_variant(Operand operand, u8 variant) {
  operand.variant = variant;
  return operand;
}

// What rules may ask about the nodes of any graph.
class Matcher {
 public:
  Matcher(const Graph& nodes, FunctionInfo& facts) : graph(nodes), info(facts) {}

  const Node& operator[](NodeId id) const { return graph[id]; }
  // What every lane holds, if the node shows that; else the node itself.
  const Node& lane_of(NodeId id) const { return graph[id].op == Op::Splat ? graph[graph[id].arg[0]] : graph[id]; }
  bool has(Features features) const { return (info.features & features) == features; }
  bool is_constant(NodeId id) const { return lane_of(id).op == Op::Const; }

  static bool nuw(const Node& node) { return node.has(kNoUnsignedWrap); }
  static bool nsw(const Node& node) { return node.has(kNoSignedWrap); }
  static bool nnan(const Node& node) { return node.has(kNoNans); }
  static bool nsz(const Node& node) { return node.has(kNoSignedZeros); }
  bool nuw(NodeId id) const { return nuw(graph[id]); }
  bool nsw(NodeId id) const { return nsw(graph[id]); }
  bool nnan(NodeId id) const { return nnan(graph[id]); }
  bool nsz(NodeId id) const { return nsz(graph[id]); }

  const Graph& graph;
  FunctionInfo& info;
};

}  // namespace tessera::rule
