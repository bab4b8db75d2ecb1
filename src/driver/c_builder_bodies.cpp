// include/tessera_builder.h: blocks, variables and instructions.
#include "driver/c_builder.h"

using namespace tessera;
using read::BlockRef;
using read::CastKind;
using read::Draft;
using read::Step;

namespace {

// For integers and for floats, from TESSERA_ADD on. The builder refuses a float where both are the integer's.
constexpr std::pair<Op, Op> kArithmetic[] = {
    {Op::Add, Op::FAdd},  {Op::Sub, Op::FSub},  {Op::Mul, Op::FMul}, {Op::SDiv, Op::FDiv}, {Op::SRem, Op::FRem},
    {Op::UDiv, Op::UDiv}, {Op::URem, Op::URem}, {Op::And, Op::And},  {Op::Or, Op::Or},     {Op::Xor, Op::Xor},
    {Op::Shl, Op::Shl},   {Op::AShr, Op::AShr}, {Op::LShr, Op::LShr}};
// The same from TESSERA_EQ on.
constexpr std::pair<Op, Op> kComparisons[] = {
    {Op::Eq, Op::FOeq},  {Op::Ne, Op::FUne}, {Op::Slt, Op::FOlt}, {Op::Sle, Op::FOle}, {Op::Sgt, Op::FOgt},
    {Op::Sge, Op::FOge}, {Op::Ult, Op::Ult}, {Op::Ule, Op::Ule},  {Op::Ugt, Op::Ugt},  {Op::Uge, Op::Uge}};
static_assert(std::size(kArithmetic) == TESSERA_EQ - TESSERA_ADD);
static_assert(std::size(kComparisons) == TESSERA_EXCHANGE - TESSERA_EQ);

u64 predicate_of(Op op) {
  const auto after = [op](Op first) { return static_cast<u64>(op) - static_cast<u64>(first); };
  return op >= Op::FOeq ? read::kFloatFalse + 1 + after(Op::FOeq) : read::kIntegerEqual + after(Op::Eq);
}

tessera_value add_binary(tessera_builder& b, int op, tessera_value left, tessera_value right) {
  if (op < TESSERA_ADD || op > TESSERA_UGE) fail("{} is not a binary operation", op);
  const auto [on_integers, on_floats] = op < TESSERA_EQ ? kArithmetic[op - TESSERA_ADD] : kComparisons[op - TESSERA_EQ];
  const Op chosen = b.type_of(left).is_float() ? on_floats : on_integers;
  if (op < TESSERA_EQ) return b.add({.kind = Step::Kind::Binary, .imm = static_cast<u64>(chosen)}, {left, right});
  return b.add({.kind = Step::Kind::Compare, .imm = predicate_of(chosen)}, {left, right});
}

tessera_value zero_like(tessera_builder& b, tessera_value value) {
  return b.add({.kind = Step::Kind::Zero, .type = b.type_of(value)});
}

tessera_value add_cast(tessera_builder& b, CastKind kind, tessera_value value, Type to) {
  return b.add({.kind = Step::Kind::Cast, .type = to, .imm = static_cast<u64>(kind)}, {value});
}

// The builder refuses whatever this gives for types that have no conversion.
CastKind cast_between(Type from, Type to, bool is_signed) {
  if (from.is_pointer()) return CastKind::PtrToInt;
  if (to.is_pointer()) return CastKind::IntToPtr;
  if (from.is_float() && to.is_float()) return to.bits() < from.bits() ? CastKind::FpTrunc : CastKind::FpExt;
  if (from.is_float()) return is_signed ? CastKind::FpToSi : CastKind::FpToUi;
  if (to.is_float()) return is_signed ? CastKind::SiToFp : CastKind::UiToFp;
  if (to.bits() < from.bits()) return CastKind::Trunc;
  return is_signed ? CastKind::SExt : CastKind::ZExt;
}

tessera_value add_conversion(tessera_builder& b, tessera_value value, Type to, bool is_signed) {
  const Type from = b.type_of(value);
  if (from == to) return value;
  if (to == kI1.with_lanes(from.lanes())) return add_binary(b, TESSERA_NE, value, zero_like(b, value));
  const Type address = Type::integer(b.draft->module().layout.pointer_bits).with_lanes(from.lanes());
  if (from.is_integer() && to.is_pointer() && from != address)
    return add_cast(b, CastKind::IntToPtr, add_conversion(b, value, address, is_signed), to);
  return add_cast(b, cast_between(from, to, is_signed && from.element() != kI1), value, to);
}

Step access_step(Step::Kind kind, Type type, unsigned flags) {
  check_flags(flags, TESSERA_VOLATILE | TESSERA_UNALIGNED | TESSERA_ATOMIC);
  const Access access{.is_volatile = (flags & TESSERA_VOLATILE) != 0,
                      .ordering = (flags & TESSERA_ATOMIC) != 0 ? Ordering::SeqCst : Ordering::NotAtomic};
  return {kind, (flags & TESSERA_UNALIGNED) != 0, type, static_cast<u64>(access.imm())};
}

// As bitcode numbers them.
u64 atomic_kind(int op, bool is_float) {
  switch (op) {
    case TESSERA_EXCHANGE: return 0;
    case TESSERA_ADD: return is_float ? 11 : 1;
    case TESSERA_SUB: return is_float ? 12 : 2;
    case TESSERA_AND: return 3;
    case TESSERA_OR: return 5;
    case TESSERA_XOR: return 6;
    default: fail("{} is not an atomic operation", op);
  }
}

tessera_value add_call(tessera_builder& b, const read::Signature& signature, tessera_value callee,
                       std::span<const tessera_value> arguments) {
  Vec<read::StepId> operands(b.draft->arena(), {b.step(callee)});
  for (const tessera_value argument : arguments) operands.push_back(b.step(argument));
  const Step call{.kind = Step::Kind::Call, .type = signature.type, .attributes = &signature.of_call};
  return {b.handle(b.draft->add(call, operands).index)};
}

SymbolId function_of(const tessera_builder& b, tessera_value value) {
  const SymbolId symbol = b.symbol(value);
  if ((*b.draft)[symbol].signature == nullptr) fail("'{}' is not a function", b.draft->module()[symbol].name);
  return symbol;
}

tessera_block name_block(tessera_builder& b, BlockRef block) {
  b.blocks.push_back({&b.draft->body(), block.index});
  return {b.handle(b.blocks.size() - 1)};
}

Step variable_step(const tessera_builder& b, Step::Kind kind, tessera_variable variable) {
  const u32 index = b.own(b.variables[b.index(variable.id, b.variables.size(), "variable")], "variable");
  return {.kind = kind, .type = b.draft->body().variables[index], .imm = index};
}

// Whether it is a number of that type, signed or not.
bool is_case_of(Type type, i64 value) {
  return type.bits() >= 64 || sign_extend(value, type.bits()) == value || fits_unsigned(value, type.bits());
}

}  // namespace

tessera_block tessera_begin(tessera_builder* b, tessera_value function) {
  return attempt(b, __func__, [&](Draft& draft) {
    draft.begin(function_of(*b, function));
    return b->current = name_block(*b, draft.block());
  });
}

tessera_block tessera_new_block(tessera_builder* b) {
  return attempt(b, __func__, [&](Draft& draft) { return name_block(*b, draft.body().blocks.add({})); });
}

void tessera_move_to(tessera_builder* b, tessera_block block) {
  attempt(b, __func__, [&](Draft& draft) {
    const auto [body, index] = b->blocks[b->index(block.id, b->blocks.size(), "block")];
    draft.move_to(*body, BlockRef(index));
    b->current = block;
  });
}

tessera_block tessera_current_block(tessera_builder* b) {
  return attempt(b, __func__, [&](Draft&) { return b->current; });
}

tessera_value tessera_parameter(tessera_builder* b, size_t index) {
  return attempt(b, __func__, [&](Draft& draft) {
    const std::vector<Type>& types = draft.module().composite(draft.module()[draft.body().function].type).members;
    if (index >= types.size() - 1) fail("the function has no parameter {}", index);
    return b->add({.kind = Step::Kind::Parameter, .type = types[index + 1], .imm = index});
  });
}

tessera_variable tessera_new_variable(tessera_builder* b, tessera_type type) {
  return attempt(b, __func__, [&](Draft& draft) -> tessera_variable {
    b->variables.push_back({&draft.body(), draft.add_variable(b->type(type))});
    return {b->handle(b->variables.size() - 1)};
  });
}

tessera_value tessera_get(tessera_builder* b, tessera_variable variable) {
  return attempt(b, __func__, [&](Draft&) { return b->add(variable_step(*b, Step::Kind::Get, variable)); });
}

void tessera_set(tessera_builder* b, tessera_variable variable, tessera_value value) {
  attempt(b, __func__, [&](Draft&) { b->add(variable_step(*b, Step::Kind::Set, variable), {value}); });
}

tessera_value tessera_binary(tessera_builder* b, int op, tessera_value left, tessera_value right) {
  return attempt(b, __func__, [&](Draft&) { return add_binary(*b, op, left, right); });
}

tessera_value tessera_negate(tessera_builder* b, tessera_value value) {
  return attempt(b, __func__, [&](Draft&) {
    if (b->type_of(value).is_float()) return b->add({.kind = Step::Kind::Negate}, {value});
    return add_binary(*b, TESSERA_SUB, zero_like(*b, value), value);
  });
}

tessera_value tessera_select(tessera_builder* b, tessera_value condition, tessera_value yes, tessera_value no) {
  return attempt(b, __func__, [&](Draft&) { return b->add({.kind = Step::Kind::Select}, {condition, yes, no}); });
}

tessera_value tessera_convert(tessera_builder* b, tessera_value value, tessera_type type) {
  return attempt(b, __func__, [&](Draft&) { return add_conversion(*b, value, b->type(type), true); });
}

tessera_value tessera_convert_unsigned(tessera_builder* b, tessera_value value, tessera_type type) {
  return attempt(b, __func__, [&](Draft&) { return add_conversion(*b, value, b->type(type), false); });
}

tessera_value tessera_bitcast(tessera_builder* b, tessera_value value, tessera_type type) {
  return attempt(b, __func__, [&](Draft&) { return add_cast(*b, CastKind::Bitcast, value, b->type(type)); });
}

tessera_value tessera_extract(tessera_builder* b, tessera_value whole, uint64_t index) {
  return attempt(b, __func__, [&](Draft&) { return b->add({.kind = Step::Kind::Extract, .imm = index}, {whole}); });
}

tessera_value tessera_insert(tessera_builder* b, tessera_value whole, uint64_t index, tessera_value member) {
  return attempt(b, __func__, [&](Draft&) {
    return b->add({.kind = Step::Kind::Insert, .imm = index}, {whole, member});
  });
}

tessera_value tessera_slot(tessera_builder* b, tessera_type type) {
  return attempt(b, __func__, [&](Draft&) { return b->add({.kind = Step::Kind::Slot, .type = b->type(type)}); });
}

tessera_value tessera_element(tessera_builder* b, tessera_type element, tessera_value base, tessera_value index) {
  return attempt(b, __func__, [&](Draft&) {
    return b->add({.kind = Step::Kind::Element, .type = b->type(element)}, {base, index});
  });
}

tessera_value tessera_member(tessera_builder* b, tessera_type aggregate, tessera_value base, uint64_t index) {
  return attempt(b, __func__, [&](Draft&) {
    b->offset_of(aggregate, index);  // the builder would let an array's index be anything
    return b->add({.kind = Step::Kind::Member, .type = b->type(aggregate), .imm = index}, {base});
  });
}

tessera_value tessera_load(tessera_builder* b, tessera_type type, tessera_value address, unsigned flags) {
  return attempt(b, __func__,
                 [&](Draft&) { return b->add(access_step(Step::Kind::Load, b->type(type), flags), {address}); });
}

void tessera_store(tessera_builder* b, tessera_value address, tessera_value value, unsigned flags) {
  attempt(b, __func__, [&](Draft&) { b->add(access_step(Step::Kind::Store, {}, flags), {address, value}); });
}

tessera_value tessera_atomic(tessera_builder* b, int op, tessera_value address, tessera_value value) {
  return attempt(b, __func__, [&](Draft&) {
    return b->add({.kind = Step::Kind::Update, .imm = atomic_kind(op, b->type_of(value).is_float())}, {address, value});
  });
}

tessera_value tessera_compare_exchange(tessera_builder* b, tessera_value address, tessera_value expected,
                                       tessera_value desired) {
  return attempt(b, __func__, [&](Draft&) {
    const tessera_value pair = b->add({.kind = Step::Kind::CompareExchange}, {address, expected, desired});
    return b->add({.kind = Step::Kind::Extract}, {pair});
  });
}

tessera_value tessera_call(tessera_builder* b, tessera_value function, const tessera_value* arguments, size_t count) {
  return attempt(b, __func__, [&](Draft& draft) {
    return add_call(*b, *draft[function_of(*b, function)].signature, function, given_array(arguments, count));
  });
}

tessera_value tessera_call_pointer(tessera_builder* b, tessera_type signature, tessera_value pointer,
                                   const tessera_value* arguments, size_t count) {
  return attempt(b, __func__,
                 [&](Draft&) { return add_call(*b, b->signature(signature), pointer, given_array(arguments, count)); });
}

void tessera_jump(tessera_builder* b, tessera_block block) {
  attempt(b, __func__, [&](Draft&) {
    const BlockRef targets[] = {b->block(block)};
    b->add({.kind = Step::Kind::Jump, .targets = targets});
  });
}

void tessera_branch(tessera_builder* b, tessera_value condition, tessera_block yes, tessera_block no) {
  attempt(b, __func__, [&](Draft&) {
    const BlockRef targets[] = {b->block(yes), b->block(no)};
    b->add({.kind = Step::Kind::Branch, .targets = targets}, {condition});
  });
}

void tessera_switch(tessera_builder* b, tessera_value value, const tessera_case* cases, size_t count,
                    tessera_block otherwise) {
  attempt(b, __func__, [&](Draft& draft) {
    const Type type = b->type_of(value);
    Vec<read::StepId> operands(draft.arena(), {b->step(value)});
    Vec<BlockRef> targets(draft.arena(), {b->block(otherwise)});
    for (const tessera_case& each : given_array(cases, count)) {
      operands.push_back(draft.add({.kind = Step::Kind::Integer, .type = type, .imm = static_cast<u64>(each.value)}));
      if (type.is_integer() && !is_case_of(type, each.value))
        fail("{} does not fit in {}", each.value, to_string(type));
      targets.push_back(b->block(each.block));
    }
    draft.add({.kind = Step::Kind::Switch, .targets = targets}, operands);
  });
}

void tessera_return(tessera_builder* b, tessera_value value) {
  attempt(b, __func__, [&](Draft&) { b->add({.kind = Step::Kind::Return}, {value}); });
}

void tessera_return_void(tessera_builder* b) {
  attempt(b, __func__, [&](Draft&) { b->add({.kind = Step::Kind::Return}); });
}

void tessera_unreachable(tessera_builder* b) {
  attempt(b, __func__, [&](Draft&) { b->add({.kind = Step::Kind::Unreachable}); });
}
