#include "read/draft/step.h"

namespace tessera::read {
namespace {

constexpr Access kSequential{.ordering = Ordering::SeqCst};

NodeId integer_constant(Builder& builder, Type type, i64 number) {
  if (type == kPointer) return builder.scalar(type, number);
  if (!type.is_integer()) fail("the type is neither an integer nor a pointer");
  const u64 word = number;
  return builder.number(type, {&word, 1}, number < 0 ? ~u64{0} : 0);
}

NodeId lane_index(Builder& builder, NodeId vector, u64 index) {
  if (index >= builder.type_of(vector).lanes()) fail("{} has no lane {}", to_string(builder.type_of(vector)), index);
  return builder.scalar(kI32, index);
}

void switch_on(Builder& builder, Nodes operands, std::span<const BlockRef> targets) {
  const std::span<CaseTarget> cases = builder.graph().arena.array<CaseTarget>(operands.size() - 1);
  for (size_t i = 0; i < cases.size(); ++i) cases[i] = {operands[i + 1], targets[i + 1]};
  builder.multiway(operands[0], targets[0], cases);
}

}  // namespace

NodeId take_step(Builder& builder, const Step& step, Nodes in) {
  using enum Step::Kind;
  const u64 align = step.is_unaligned ? 1 : 0;
  switch (step.kind) {
    case Integer: return integer_constant(builder, step.type, step.imm);
    case Float: return builder.number(step.type, {&step.imm, 1});
    case Zero: return builder.zero(step.type);
    case Address: return builder.address(SymbolId(step.imm), kPointer);
    case Parameter:
    case Get: return builder.undefined(step.type);
    case Set: builder.expect_type(in[0], step.type); break;
    case Slot: return builder.allocate(step.type, builder.scalar(kI32, 1), 0, false);
    case Binary: return builder.binary(static_cast<Op>(step.imm), in[0], in[1], 0);
    case Compare: return builder.compare(step.imm, in[0], in[1], 0);
    case Negate: return builder.negate(in[0], 0);
    case Select: return builder.select(in[0], in[1], in[2], 0);
    case Cast: return builder.cast(static_cast<CastKind>(step.imm), in[0], step.type, 0);
    case Extract:
      if (!builder.type_of(in[0]).is_vector()) return builder.extract_value(in[0], {&step.imm, 1});
      return builder.extract_lane(in[0], lane_index(builder, in[0], step.imm));
    case Insert:
      if (!builder.type_of(in[0]).is_vector()) return builder.insert_value(in[0], in[1], {&step.imm, 1});
      return builder.insert_lane(in[0], in[1], lane_index(builder, in[0], step.imm));
    case Element: return builder.element_pointer(step.type, in[0], in.subspan(1), false);
    case Member: {
      const NodeId path[] = {builder.scalar(kI64, 0), builder.scalar(kI64, step.imm)};
      return builder.element_pointer(step.type, in[0], path, false);
    }
    case Load: return builder.load(step.type, in[0], align, std::bit_cast<Access>(step.imm));
    case Store: builder.store(in[1], in[0], align, std::bit_cast<Access>(step.imm)); break;
    case Update: return builder.atomic_update(step.imm, in[0], in[1], 0, kSequential);
    case CompareExchange: return builder.compare_exchange(in[0], in[1], in[2], 0, kSequential, Ordering::SeqCst);
    case Call: return builder.call({step.type, in[0], in.subspan(1), step.attributes});
    case Jump: builder.jump(step.targets[0]); break;
    case Branch: builder.branch(in[0], step.targets[0], step.targets[1]); break;
    case Switch: switch_on(builder, in, step.targets); break;
    case Return: builder.return_value(in.empty() ? NodeId() : in[0]); break;
    case Unreachable: builder.unreachable(); break;
  }
  return {};
}

}  // namespace tessera::read
