// Builds the lowered graph. `make` takes any operation on any type, and simplifies, shares and legalises it on the
// spot, so an expansion may itself use illegal types and operations.
//
// A value of an illegal type is a constant (Const, WideConst, Undef) or a Parts node of that type. No legal node ever
// uses one, so they all die before selection. Pointers are integers here.
#pragma once

#include <initializer_list>
#include <optional>

#include "machine/target.h"

namespace tessera {

struct KnownBits {
  u64 zeros = 0;
  u64 ones = 0;
};

class Lowering {
 public:
  Lowering(FunctionInfo& facts, Graph& out);

  // Values.
  NodeId make(Op op, Type type, Nodes args, i64 imm = 0, u8 flags = 0);
  NodeId make(Op op, Type type, std::initializer_list<NodeId> args, i64 imm = 0, u8 flags = 0) {
    return make(op, type, Nodes(args.begin(), args.size()), imm, flags);
  }
  // Adds the node as it is, with no simplifying, sharing or legalising: for Parts, and for lowered calls.
  NodeId append(Op op, Type type, Nodes args, i64 imm = 0);
  NodeId unary(Op op, NodeId a) { return make(op, type_of(a), {a}); }
  NodeId binary(Op op, NodeId a, NodeId b) { return make(op, type_of(a), {a, b}); }
  NodeId binary(Op op, NodeId a, i64 b) { return binary(op, a, constant(type_of(a), b)); }
  NodeId compare(Op op, NodeId a, NodeId b) { return make(op, type_of(a).with_element(kI1), {a, b}); }
  NodeId compare(Op op, NodeId a, i64 b) { return compare(op, a, constant(type_of(a), b)); }
  NodeId select(NodeId condition, NodeId a, NodeId b) { return make(Op::Select, type_of(a), {condition, a, b}); }
  NodeId convert(Op op, Type to, NodeId a) { return type_of(a) == to ? a : make(op, to, {a}); }
  // Truncates, or extends by `extension`.
  NodeId resize(Op extension, Type to, NodeId a) {
    return convert(to.bits() < type_of(a).bits() ? Op::Trunc : extension, to, a);
  }
  // A bit pattern, sign-extended to any width and repeated in every lane.
  NodeId constant(Type type, i64 value);
  NodeId wide_constant(Type type, std::span<const u64> words);  // least significant first
  NodeId undef(Type type) { return make(Op::Undef, type, {}); }

  // Memory.
  NodeId offset(NodeId address, i64 bytes) { return bytes == 0 ? address : binary(Op::Add, address, bytes); }
  NodeId load(Type type, NodeId address, Access access) { return make(Op::Load, type, {address}, access.imm()); }
  void store(NodeId value, NodeId address, Access access) { make(Op::Store, kVoid, {value, address}, access.imm()); }
  NodeId slot_address(SlotId slot) { return make(Op::Slot, target.pointer, {}, SlotRef{slot}.imm()); }
  NodeId temporary(u64 size, u32 align) { return slot_address(info.slots.add({.align = align, .size = size})); }
  NodeId load_constant(Type type, std::span<const u8> bytes);  // from the pool; a legal type's load floats

  // Control flow inside an expansion. Values may have any type. Pure nodes made in a block that was entered with
  // `enter` are shared only within it; `resume` enters the block in which the expansion ends, where all its paths meet.
  BlockId new_block(std::initializer_list<Type> parameters = {});
  NodeId parameter(BlockId block, unsigned index);
  void enter(BlockId block);
  void resume(BlockId block);
  struct Destination {
    BlockId block;
    std::initializer_list<NodeId> args = {};
  };
  void jump(Destination to);
  void branch(NodeId condition, Destination if_true, Destination if_false, float true_probability = 0.5F);

  // Questions.
  const Node& operator[](NodeId id) const { return graph[id]; }
  Type type_of(NodeId id) const { return graph[id].type; }
  bool is_legal(Type type) const { return target.class_of(type, info.features) != RegClassId::None; }
  bool supports(Op op, Type result, Type operand) const { return target.supports(op, result, operand, info.features); }
  bool supports(Op op, Type type) const { return supports(op, type, type); }
  std::optional<i64> constant_value(NodeId id) const {
    return graph[id].op == Op::Const ? std::optional(graph[id].imm) : std::nullopt;
  }
  KnownBits known_bits(NodeId id);  // of a scalar integer of at most 64 bits; nothing is known above its width
  unsigned sign_bits(NodeId id);    // how many top bits are equal, at least one
  Type lowered_type(Type type) const { return type.is_pointer() ? type.with_element(target.pointer) : type; }

  Arena& arena;
  FunctionInfo& info;
  const Module& module;
  const Target& target;
  Graph& graph;
};

}  // namespace tessera
