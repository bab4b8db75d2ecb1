// Addresses and memory accesses.
#include "read/builder.h"

namespace tessera::read {
namespace {

bool acquires(Ordering ordering) { return ordering == Ordering::Acquire || ordering >= Ordering::AcqRel; }

// The weakest ordering that is as strong as both.
Ordering strong_enough(Ordering success, Ordering failure) {
  if (success == Ordering::Release && failure == Ordering::Acquire) return Ordering::AcqRel;
  return std::max(success, failure);
}

struct UpdateForm {
  Op op;
  AtomicUpdate update = AtomicUpdate::None;
};

constexpr UpdateForm kUpdateForms[kAtomicUpdateKinds] = {
    {Op::AtomicXchg},
    {Op::AtomicAdd},
    {Op::AtomicSub},
    {Op::AtomicAnd},
    {Op::AtomicOther, AtomicUpdate::Nand},
    {Op::AtomicOr},
    {Op::AtomicXor},
    {Op::AtomicOther, AtomicUpdate::Max},
    {Op::AtomicOther, AtomicUpdate::Min},
    {Op::AtomicOther, AtomicUpdate::UMax},
    {Op::AtomicOther, AtomicUpdate::UMin},
    {Op::AtomicOther, AtomicUpdate::FAdd},
    {Op::AtomicOther, AtomicUpdate::FSub},
    {Op::AtomicOther, AtomicUpdate::FMax},
    {Op::AtomicOther, AtomicUpdate::FMin},
    {Op::AtomicOther, AtomicUpdate::UIncWrap},
    {Op::AtomicOther, AtomicUpdate::UDecWrap},
    {Op::AtomicOther, AtomicUpdate::USubCond},
    {Op::AtomicOther, AtomicUpdate::USubSat},
    {Op::AtomicOther, AtomicUpdate::FMaximum},
    {Op::AtomicOther, AtomicUpdate::FMinimum},
};

}  // namespace

// The value of an index that is the same constant in every lane.
std::optional<i64> Builder::constant_index(NodeId index) const {
  const Node* node = &graph_[index];
  if (node->op == Op::Const) return node->imm;
  if (node->op == Op::Zero) return 0;
  if (node->op == Op::Splat) node = &graph_[node->arg[0]];
  if (node->op == Op::WideConst) node = &graph_[graph_.args(*node)[0]];
  return node->op == Op::Const ? std::optional(node->imm) : std::nullopt;
}

NodeId Builder::with_lanes(NodeId value, unsigned lanes) {
  const Type type = type_of(value);
  if (type.lanes() == lanes) return value;
  if (type.is_vector()) fail("the vectors of a getelementptr differ in length");
  return add(Op::Splat, context_.types.vector(lanes, type), 0, 0, value);
}

NodeId Builder::element_pointer(Type element, NodeId base, Nodes indices, bool in_bounds) {
  if (!type_of(base).is_pointer()) fail_type(base, "a pointer");
  if (element != kI8 && !context_.types.is_sized(element))
    fail("getelementptr cannot step over {}, which has no size", module_.type_name(element));
  unsigned lanes = type_of(base).lanes();
  for (const NodeId index : indices) {
    if (!type_of(index).is_integer()) fail_type(index, "an integer");
    if (type_of(index).is_vector() && lanes != 0 && type_of(index).lanes() != lanes) with_lanes(index, lanes);
    if (lanes == 0) lanes = type_of(index).lanes();
  }
  const unsigned pointer_bits = module_.layout.pointer_bits;
  NodeId pointer = with_lanes(base, lanes);
  const Type type = type_of(pointer);
  u8 flags = in_bounds ? kNoSignedWrap : 0;
  u64 offset = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    const std::optional<i64> constant = constant_index(indices[i]);
    if (i != 0 && context_.types.is(element, CompositeType::Kind::Struct)) {
      if (!constant) fail("the index of a struct's member is not a constant");
      const Type structure = std::exchange(element, member_type(element, *constant));
      offset += module_.composite(structure).offsets[*constant];
      continue;
    }
    if (i != 0) {
      if (!element.is_composite() && !element.is_vector()) fail("{} has no members", module_.type_name(element));
      element = element.is_vector() ? element.element() : module_.composite(element).members[0];
    }
    if (constant == 0) continue;
    const u64 stride = element == kI8 ? 1 : module_.alloc_size(element);
    if (constant) {
      offset += *constant * stride;
    } else if (stride != 0) {
      NodeId index = indices[i];
      if (type_of(index).bits() > pointer_bits)
        index = add(Op::Trunc, type_of(index).with_element(Type::integer(pointer_bits)), 0, 0, index);
      // With a constant step put off until last, the address on the way may be out of bounds.
      if (offset != 0) flags = 0;
      pointer = add(Op::Index, type, flags, sign_extend(stride, pointer_bits), pointer, with_lanes(index, lanes));
    }
  }
  const i64 displacement = sign_extend(offset, pointer_bits);
  return displacement == 0 ? unchanged(pointer) : add(Op::Offset, type, flags, displacement, pointer);
}

NodeId Builder::allocate(Type element, NodeId count, u64 align, bool holds_arguments) {
  if (!context_.types.is_sized(element)) fail("cannot allocate {}, which has no size", module_.type_name(element));
  expect_scalar_integer(count);
  const bool is_single = graph_[count].op == Op::Const && graph_[count].imm == 1;
  graph_.allocas.push_back(
      {module_.alloc_size(element), align == 0 ? module_.align_of(element) : checked_alignment(align),
       !is_single || (element.is_composite() && module_.composite(element).has_array), holds_arguments});
  return add(Op::Alloca, kPointer, 0, graph_.allocas.size() - 1, count);
}

Access Builder::checked_access(Type type, NodeId address, u64 align, Access access) const {
  expect_pointer(address);
  if (access.ordering != Ordering::NotAtomic) [[unlikely]] {
    const u64 bits = type.is_pointer() ? module_.layout.pointer_bits : type.total_bits();
    if (type.is_composite() || (type.is_vector() && type.is_pointer()) || bits < 8 || !std::has_single_bit(bits))
      unsupported("atomic accesses of type {} are not supported", module_.type_name(type));
    if (align == 0) align = bits / 8;
  } else {
    access.single_thread = false;
    if (align == 0) align = module_.align_of(type);
  }
  if ((align & (align - 1)) != 0 || align > u64{1} << 32) checked_alignment(align);
  access.align_log2 = std::min(std::countr_zero(align), 30);
  access.address_space = type_of(address).address_space();
  return access;
}

NodeId Builder::load(Type type, NodeId address, u64 align, Access access) {
  check_value_type(type);
  if (access.ordering == Ordering::Release || access.ordering == Ordering::AcqRel) fail("a load cannot release");
  return add(Op::Load, type, access.is_simple() ? 0 : kHasEffect, checked_access(type, address, align, access).imm(),
             address);
}

void Builder::store(NodeId value, NodeId address, u64 align, Access access) {
  if (access.ordering == Ordering::Acquire || access.ordering == Ordering::AcqRel) fail("a store cannot acquire");
  add(Op::Store, kVoid, 0, checked_access(type_of(value), address, align, access).imm(), value, address);
}

void Builder::fence(Access access) {
  if (!acquires(access.ordering) && access.ordering != Ordering::Release) fail("a fence must acquire or release");
  add(Op::Fence, kVoid, 0, access.imm());
}

NodeId Builder::compare_exchange(NodeId address, NodeId expected, NodeId desired, u64 align, Access access,
                                 Ordering failure) {
  const Type type = type_of(expected);
  if (!type.is_integer() && !type.is_pointer()) fail_type(expected, "an integer or a pointer");
  expect_type(desired, type);
  if (access.ordering < Ordering::Monotonic || failure < Ordering::Monotonic || failure == Ordering::Release ||
      failure == Ordering::AcqRel)
    fail("cmpxchg cannot have these orderings");
  access.ordering = strong_enough(access.ordering, failure);
  const NodeId old =
      add(Op::CmpXchg, type, 0, checked_access(type, address, align, access).imm(), expected, desired, address);
  const NodeId succeeded = add(Op::Eq, kI1, 0, 0, old, expected);
  const Type members[] = {type, kI1};
  return add(Op::Parts, context_.types.structure(members, false), 0, 0, old, succeeded);
}

NodeId Builder::atomic_update(u64 kind, NodeId address, NodeId value, u64 align, Access access) {
  if (kind >= kAtomicUpdateKinds) unsupported("atomicrmw operation {} is not supported", kind);
  if (access.ordering < Ordering::Monotonic) fail("atomicrmw must be at least monotonic");
  const auto [op, update] = kUpdateForms[kind];
  const Type type = type_of(value);
  const bool on_floats = update >= AtomicUpdate::FAdd && update <= AtomicUpdate::FMinimum;
  if (op != Op::AtomicXchg && (on_floats ? !type.is_float() : !type.is_integer()))
    fail_type(value, on_floats ? "a float" : "an integer");
  access.update = update;
  return add(op, type, 0, checked_access(type, address, align, access).imm(), value, address);
}

NodeId Builder::variadic_argument(NodeId list, Type type) {
  expect_pointer(list);
  check_value_type(type);
  return add(Op::VaArg, type, 0, 0, list);
}

}  // namespace tessera::read
