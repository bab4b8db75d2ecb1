// Chooses the way down for a node that the target does not support.
#include "lower/build/legalise.h"

#include <algorithm>

#include "lower/build/runtime.h"
#include "lower/float/float_hooks.h"
#include "lower/float/floats.h"
#include "lower/float/strict.h"
#include "lower/hooks.h"
#include "lower/integer/integers.h"
#include "support/error.h"

namespace tessera {
namespace {

// The narrowest type in which targets have a full set of integer operations.
constexpr unsigned kArithmeticBits = 32;

[[noreturn]] void refuse(const Lowering& lowering, const Node& node) {
  const auto index = static_cast<size_t>(node.op), first_target = static_cast<size_t>(Op::FirstTarget);
  const Nodes args = lowering.args(node);
  const Type type = node.type.is_void() && !args.empty() ? lowering.type_of(args[0]) : node.type;
  unsupported("cannot compile {} of type {}",
              index < first_target ? kOpNames[index] : lowering.target.ops[index - first_target].name,
              lowering.module.type_name(type));
}

bool involves_vector(const Lowering& lowering, const Node& node) {
  if (node.type.is_vector()) return true;
  for (const NodeId arg : lowering.args(node))
    if (lowering.type_of(arg).is_vector()) return true;
  return false;
}

// Makes an aggregate from what `member(index, type)` gives.
template <class Member>
NodeId build_aggregate(Lowering& lowering, Type type, Member member) {
  const CompositeType& composite = lowering.module.composite(type);
  Vec<NodeId> members(lowering.arena);
  for (u64 i = 0; i < composite.count; ++i) members.push_back(member(i, lowering.lowered_type(composite.member(i))));
  return lowering.append(Op::Parts, type, members);
}

NodeId select_aggregate(Lowering& lowering, const Node& node) {
  return build_aggregate(lowering, node.type, [&](u64 index, Type type) {
    return lowering.make(
        Op::Select, type,
        {node.arg[0], member_of(lowering, node.arg[1], index), member_of(lowering, node.arg[2], index)});
  });
}

NodeId legalise_load(Lowering& lowering, const Node& node) {
  if (node.type.is_integer()) return load_integer(lowering, node);
  if (node.type.is_float())
    return lowering.convert(Op::Bitcast, node.type, lowering.load(node.type.as_integer(), node.arg[0], node.access()));
  if (!node.type.is_composite()) return {};
  return build_aggregate(lowering, node.type, [&](u64 index, Type type) {
    const u64 offset = lowering.module.member_offset(node.type, index);
    return lowering.load(type, lowering.offset(node.arg[0], static_cast<i64>(offset)), node.access().at_offset(offset));
  });
}

void legalise_store(Lowering& lowering, const Node& node) {
  const NodeId value = node.arg[0], address = node.arg[1];
  const Type type = lowering.type_of(value);
  if (type.is_integer()) return store_integer(lowering, node);
  if (type.is_float()) return lowering.store(bits_of(lowering, value), address, node.access());
  if (!type.is_composite()) refuse(lowering, node);
  for (u64 i = 0; i < lowering.module.composite(type).count; ++i) {
    const u64 offset = lowering.module.member_offset(type, i);
    const NodeId member = member_of(lowering, value, i);
    lowering.store(member, lowering.offset(address, static_cast<i64>(offset)), node.access().at_offset(offset));
  }
}

// These cost no more in a wider type, where the target is likelier to have them.
bool prefers_promotion(const Lowering& lowering, Op op, Type type) {
  switch (op) {
    case Op::UMulHigh:
    case Op::SMulHigh:
    case Op::Ctlz:
    case Op::Cttz:
    case Op::CtlzNonzero:
    case Op::CttzNonzero: return type.bits() < kArithmeticBits;
    case Op::Ctpop:
    case Op::BitReverse:
    case Op::Fshl:
    case Op::Fshr: return type.bits() < kArithmeticBits && lowering.supports(op, Type::integer(kArithmeticBits));
    default: return false;
  }
}

// None unless the vector unit alone counts ones, and the function may use it.
NodeId count_ones_as_vector(Lowering& lowering, const Node& node) {
  const std::optional<Op> op = lowering.target.op_for(Service::CountOnes);
  if (!op || lowering.info.global.attrs->no_implicit_float || is_wide(lowering, node.type)) return {};
  const Type type = Type::integer(std::max(node.type.bits(), kArithmeticBits));
  if (!lowering.supports(*op, type, type)) return {};
  const NodeId count = lowering.unary(*op, lowering.convert(Op::ZExt, type, node.arg[0]));
  lowering.assume_bits(count, {.zeros = low_bits(type.bits()) & ~low_bits(std::bit_width(node.type.bits()))});
  return lowering.convert(Op::Trunc, node.type, count);
}

// None if the target has an instruction that helps.
NodeId count_zeros_by_call(Lowering& lowering, const Node& node) {
  const Type type = node.type;
  if (type != lowering.target.pointer || lowering.supports(Op::Ctlz, type) || lowering.supports(Op::CtlzNonzero, type))
    return {};
  const bool is_leading = node.op == Op::Ctlz || node.op == Op::CtlzNonzero;
  const NodeId value = node.arg[0];
  const NodeId count = call_runtime(lowering, {is_leading ? "__clz" : "__ctz", mode_name(type), "2"}, type, {value});
  if (node.op == Op::CtlzNonzero || node.op == Op::CttzNonzero) return count;
  const NodeId is_zero = lowering.compare(Op::Eq, value, 0);
  return lowering.select(is_zero, lowering.constant(type, type.bits()), count);
}

NodeId legalise_integer_operation(Lowering& lowering, const Node& node) {
  const Type type = working_type(lowering, node), arithmetic = Type::integer(kArithmeticBits);
  // Every rule on i1 gives logic, and a three-way comparison has no need of a wider operand.
  if (type == kI1 || node.op == Op::SCmp || node.op == Op::UCmp)
    if (const NodeId expanded = expand_by_rules(lowering, node)) return expanded;

  if (const Type container = container_type(lowering, type.bits()); container != type)
    return promote_integer(lowering, node, container);
  if (node.op == Op::Ctpop)
    if (const NodeId count = count_ones_as_vector(lowering, node)) return count;
  if (node.op == Op::Ctlz || node.op == Op::CtlzNonzero || node.op == Op::Cttz || node.op == Op::CttzNonzero)
    if (const NodeId count = count_zeros_by_call(lowering, node)) return count;
  if (prefers_promotion(lowering, node.op, type)) return promote_integer(lowering, node, arithmetic);
  if (is_wide(lowering, type))
    if (const NodeId expanded = expand_wide_integer(lowering, node)) return expanded;
  if (const NodeId expanded = expand_by_rules(lowering, node)) return expanded;
  if (type.bits() < kArithmeticBits) return promote_integer(lowering, node, arithmetic);
  if (type.bits() < word_bits(lowering)) return promote_integer(lowering, node, lowering.target.pointer);
  return is_division(node.op) ? divide_slowly(lowering, node) : NodeId();
}

NodeId in_wider_format(Lowering& lowering, const FloatHooks& hooks, const Node& node) {
  switch (node.op) {
    case Op::SiToFp:
    case Op::UiToFp: return hooks.from_integer(lowering, node);
    case Op::FpToSi:
    case Op::FpToUi: return hooks.to_integer(lowering, node);
    case Op::FpExt:
    case Op::FpTrunc: return hooks.resize(lowering, node);
    case Op::FNeg:
    case Op::FAbs:
    case Op::FAdd:
    case Op::FSub:
    case Op::FMul:
    case Op::FDiv:
    case Op::Sqrt:
    case Op::Rint: return hooks.compute(lowering, node);
    default: return is_float_compare(node.op) ? hooks.compute(lowering, node) : NodeId();
  }
}

NodeId legalise_scalar(Lowering& lowering, const Node& node) {
  switch (node.op) {
    case Op::Load: return legalise_load(lowering, node);
    case Op::Bitcast: return legalise_bitcast(lowering, node);
    case Op::Trunc:
    case Op::ZExt:
    case Op::SExt:
    case Op::AnyExt: return resize_integer(lowering, node);
    default: break;
  }
  if (node.op >= Op::FpTrunc && node.op <= Op::UiToFp) return legalise_float_conversion(lowering, node);
  if (node.op < Op::Add || node.op > Op::Math) return {};
  const Type type = working_type(lowering, node);
  if (type.is_composite()) return select_aggregate(lowering, node);
  if (type.is_float()) return legalise_float_operation(lowering, node);
  return type.is_integer() ? legalise_integer_operation(lowering, node) : NodeId();
}

}  // namespace

NodeId member_of(Lowering& lowering, NodeId aggregate, u64 index) {
  if (lowering[aggregate].op == Op::Parts) return lowering.args(aggregate)[index];
  return lowering.undef(lowering.lowered_type(lowering.module.composite(lowering.type_of(aggregate)).member(index)));
}

NodeId legalise(Lowering& lowering, const Node& node) {
  // These two have no constrained form, and their expansions would raise false exceptions.
  if ((node.op == Op::MinimumNum || node.op == Op::MaximumNum) && lowering.info.global.attrs->strict_fp)
    return strict::make(lowering, node.op, node.type, lowering.args(node));
  if (node.op == Op::FMulAdd && !lowering.info.options.fuses_floats) {
    const u8 flags = node.flags & kPoisonFlags;
    const NodeId product = lowering.make(Op::FMul, node.type, {node.arg[0], node.arg[1]}, 0, flags);
    return lowering.make(Op::FAdd, node.type, {product, node.arg[2]}, 0, flags);
  }
  if (const NodeId result = legalise_bfloat(lowering, node)) return result;
  // What is known of a vector comes before the target's rules.
  if (involves_vector(lowering, node)) return legalise_vector(lowering, node);
  if (const FloatHooks* hooks = lowering.target.lowering->floats)
    if (const NodeId own = in_wider_format(lowering, *hooks, node)) return own;
  if (const NodeId expanded = lowering.target.expand(lowering, node)) return expanded;
  if (node.op >= Op::FirstTarget) refuse(lowering, node);
  if (node.op == Op::Store) {
    legalise_store(lowering, node);
    return {};
  }
  const NodeId result = legalise_scalar(lowering, node);
  if (!result) refuse(lowering, node);
  return result;
}

}  // namespace tessera
