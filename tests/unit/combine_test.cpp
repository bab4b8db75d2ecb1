// Random expressions go through Lowering::make. What comes out must have the same value, and the bits claimed for it.
#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "analysis/fold.h"
#include "driver/targets.h"
#include "lower/abi/calling_state.h"
#include "lower/build/builder.h"
#include "lower/vector/caches.h"
#include "setup/hooks.h"

namespace tessera {
namespace {

constexpr Type kTypes[] = {kI1, kI8, kI16, kI32, kI64};
constexpr Op kBinary[] = {Op::Add,  Op::Add,  Op::Sub,  Op::Mul,  Op::And,  Op::And,      Op::Or,      Op::Xor,
                          Op::Shl,  Op::Shl,  Op::LShr, Op::LShr, Op::AShr, Op::AShr,     Op::UDiv,    Op::SDiv,
                          Op::URem, Op::SRem, Op::UMin, Op::SMax, Op::Rotl, Op::UMulHigh, Op::SMulHigh};
constexpr Op kCompares[] = {Op::Eq,  Op::Ne,  Op::Eq,  Op::Ne,  Op::Ugt, Op::Uge,          Op::Ult,
                            Op::Ule, Op::Sgt, Op::Sge, Op::Slt, Op::Sle, Op::UAddOverflow, Op::SSubOverflow};

struct Value {
  NodeId node;
  std::optional<i64> expected;  // nothing for poison
};

class Expressions {
 public:
  Expressions(Lowering& lowering, std::mt19937_64& random) : lowering_(lowering), random_(random) {}

  Value any(Type type, unsigned depth) {
    if (depth == 0 || below(8) == 0) return leaf(type);
    const Value result = below(8) == 0 ? choice(type, depth - 1) : operation(type, depth - 1);
    made_.push_back(result);
    return result;
  }

  // An AnyExt fills its new bits with a pattern that is neither of the other extensions.
  std::optional<i64> evaluate(NodeId id) {
    const Node& node = lowering_[id];
    if (node.op == Op::Const || node.op == Op::Argument) return node.imm;
    if (node.op == Op::Select) {
      const auto condition = evaluate(node.arg[0]);
      return condition ? evaluate(node.arg[*condition != 0 ? 1 : 2]) : std::nullopt;
    }
    std::vector<i64> operands;
    for (const NodeId arg : lowering_.args(node)) {
      const auto value = evaluate(arg);
      if (!value) return {};
      operands.push_back(*value);
    }
    const unsigned from = lowering_.type_of(node.arg[0]).bits();
    if (node.op == Op::AnyExt) return sign_extend(operands[0] ^ u64{0x5A5A5A5A5A5A5A5A} << from, node.type.bits());
    return fold_integer(node.op, node.type.bits(), from, operands);
  }

 private:
  u64 below(u64 limit) { return random_() % limit; }
  template <class T, size_t N>
  T pick(const T (&items)[N]) {
    return items[below(N)];
  }

  // Rules ask for masks, powers of two, and constants that match one another.
  i64 number(unsigned bits) {
    const u64 bit = u64{1} << (below(2) == 0 ? below(bits) : (below(8) * 8 + 63) % bits);
    const u64 choices[] = {0,
                           1,
                           ~u64{0},
                           bit,
                           bit - 1,
                           -bit,
                           2 * bit - 1,
                           below(bits),
                           bits - 1,
                           below(8) * 8,
                           random_(),
                           last_number_,
                           last_number_,
                           last_number_ + 1,
                           bits - last_number_};
    last_number_ = pick(choices);
    return sign_extend(last_number_, bits);
  }

  Value constant(Type type) {
    const i64 value = number(type.bits());
    return {lowering_.constant(type, value), value};
  }

  Value leaf(Type type) {
    if (below(4) == 0) return constant(type);
    if (!made_.empty() && below(2) == 0)
      if (const Value old = made_[below(made_.size())]; lowering_.type_of(old.node) == type) return old;
    const i64 value = number(type.bits());
    made_.push_back({lowering_.append(Op::Argument, type, {}, value), value});
    return made_.back();
  }

  Value apply(Op op, Type type, std::initializer_list<Value> operands) {
    std::vector<NodeId> nodes;
    std::vector<i64> values;
    for (const Value& operand : operands) {
      nodes.push_back(operand.node);
      if (operand.expected) values.push_back(*operand.expected);
    }
    const unsigned from = lowering_.type_of(nodes[0]).bits();
    return {lowering_.make(op, type, nodes),
            values.size() == nodes.size() ? fold_integer(op, type.bits(), from, values) : std::nullopt};
  }

  Value second(Type type, unsigned depth) { return below(3) != 0 ? constant(type) : any(type, depth); }

  Value choice(Type type, unsigned depth) {
    const Value condition = any(kI1, depth);
    const Value a = second(type, depth);
    const Value b = second(type, depth);
    const Value& chosen = condition.expected != 0 ? a : b;
    return {lowering_.select(condition.node, a.node, b.node), condition.expected ? chosen.expected : std::nullopt};
  }

  Value operation(Type type, unsigned depth) {
    const Type other = pick(kTypes);
    if (other != type && below(3) == 0) {
      const Op op = other.bits() > type.bits() ? Op::Trunc : (below(2) == 0 ? Op::ZExt : Op::SExt);
      return apply(op, type, {any(other, depth)});
    }
    if (type == kI1 && other != kI1) return apply(pick(kCompares), kI1, {any(other, depth), second(other, depth)});
    const Op op = type == kI1 ? pick({Op::And, Op::Or, Op::Xor}) : pick(kBinary);
    return apply(op, type, {any(type, depth), second(type, depth)});
  }

  Lowering& lowering_;
  std::mt19937_64& random_;
  std::vector<Value> made_;
  u64 last_number_ = 0;
};

TEST(Combine, KeepsValuesAndKnowsOnlyTrueBits) {
  const FunctionAttrs attrs;
  Module module;
  module.globals.push_back({.kind = Global::Kind::Function, .attrs = &attrs});
  const CodeOptions options;
  const Target& target = find_target("x86_64", "");
  std::vector<std::string> warnings;
  const Policy policy{.features = target.setup->resolve_features("", "", warnings)};
  Arena arena;
  for (u64 seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    for (unsigned round = 0; round < 2000; ++round) {
      arena.reset();
      FunctionInfo info(arena, module, SymbolId(0), target, options, policy);
      Graph graph(arena);
      CallingState calling(info);
      vectors::Caches caches(arena);
      Lowering lowering(info, graph, calling, caches);
      Expressions expressions(lowering, random);
      const Type type = kTypes[round % std::size(kTypes)];
      const Value value = expressions.any(type, 2 + round % 3);
      if (!value.expected) continue;

      ASSERT_EQ(expressions.evaluate(value.node), value.expected) << "seed " << seed << ", round " << round;
      const KnownBits known = lowering.known_bits(value.node);
      ASSERT_EQ(*value.expected & known.zeros, 0U) << "seed " << seed << ", round " << round;
      ASSERT_EQ(*value.expected & known.ones, known.ones) << "seed " << seed << ", round " << round;
      ASSERT_TRUE(fits_signed(*value.expected, type.bits() - lowering.sign_bits(value.node) + 1))
          << "seed " << seed << ", round " << round;
    }
  }
}

TEST(Fold, WorksAtOddWidths) {
  const auto fold = [](Op op, unsigned bits, std::vector<i64> operands) {
    return fold_integer(op, bits, bits, operands);
  };
  EXPECT_EQ(fold(Op::Add, 3, {3, 1}), -4);
  EXPECT_EQ(fold(Op::UDiv, 5, {-1, 4}), 7);
  EXPECT_EQ(fold(Op::SDiv, 5, {-7, 2}), -3);
  EXPECT_EQ(fold(Op::Rotl, 7, {-64, 8}), 1);
  EXPECT_EQ(fold(Op::Fshr, 12, {0x123, 0x456, 4}), 0x345);
  EXPECT_EQ(fold(Op::Bswap, 48, {0x010203040506}), 0x060504030201);
  EXPECT_EQ(fold(Op::Ctlz, 17, {1}), 16);
  EXPECT_EQ(fold(Op::SAddSat, 9, {200, 200}), 255);
  EXPECT_EQ(fold(Op::UMulHigh, 64, {-1, -1}), -2);
}

TEST(Fold, LeavesWhatIsUndefined) {
  const i64 by_zero[] = {1, 0};
  const i64 too_far[] = {1, 24};
  EXPECT_EQ(fold_integer(Op::SRem, 32, 32, by_zero), std::nullopt);
  EXPECT_EQ(fold_integer(Op::Shl, 24, 24, too_far), std::nullopt);
}

TEST(Fold, TurnsComparisonsAround) {
  for (Op op = Op::Eq; op <= Op::FUne; op = static_cast<Op>(static_cast<u16>(op) + 1)) {
    EXPECT_EQ(swapped_compare(swapped_compare(op)), op);
    EXPECT_EQ(swapped_compare(inverse_compare(op)), inverse_compare(swapped_compare(op)));
    if (!is_integer_compare(op)) continue;
    for (const i64 other : {-1, 1, 2}) {
      const i64 forward[] = {1, other};
      const i64 backward[] = {other, 1};
      EXPECT_EQ(fold_integer(op, 1, 8, forward), fold_integer(swapped_compare(op), 1, 8, backward));
      EXPECT_NE(fold_integer(op, 1, 8, forward), fold_integer(inverse_compare(op), 1, 8, forward));
    }
  }
}

}  // namespace
}  // namespace tessera
