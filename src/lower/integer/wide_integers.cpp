// Operations on integers of several whole words. The code for each is linear in the number of words.
//
// Carries, borrows and comparisons have fixed shapes, which targets with a carry flag recognise.
#include "lower/build/runtime.h"
#include "lower/integer/integers.h"

namespace tessera {
namespace {

// Selection may repeat a chain of carries for each word. The two causes of a carry never meet, so a xor may join them,
// which no target takes for a link.
constexpr size_t kLongestChain = 8;

// Adds or subtracts with a ripple of carries or borrows. The last of those is left in `out`, unless that is null.
Limbs ripple(Lowering& lowering, Op op, Nodes a, Nodes b, NodeId* out = nullptr) {
  const Op overflows = op == Op::Add ? Op::UAddOverflow : Op::Ult;
  const Type word = lowering.type_of(a[0]);
  Limbs result(lowering.arena);
  NodeId carry;
  for (size_t i = 0; i < a.size(); ++i) {
    const bool is_last = i + 1 == a.size() && out == nullptr;
    const bool cannot_carry = is_zero(lowering, b[i]) || (op == Op::Add && is_zero(lowering, a[i]));
    NodeId limb = lowering.binary(op, a[i], b[i]);
    NodeId carry_out = is_last || cannot_carry ? NodeId() : lowering.compare(overflows, a[i], b[i]);
    if (carry) {
      const NodeId one = lowering.convert(Op::ZExt, word, carry);
      if (!is_last && !is_zero(lowering, op == Op::Add ? limb : one)) {
        const NodeId second = lowering.compare(overflows, limb, one);
        carry_out = carry_out ? lowering.binary(i % kLongestChain == 0 ? Op::Xor : Op::Or, carry_out, second) : second;
      }
      limb = lowering.binary(op, limb, one);
    }
    result.push_back(limb);
    carry = carry_out;
  }
  if (out != nullptr) *out = carry ? carry : lowering.constant(kI1, 0);
  return result;
}

class WideExpansion {
 public:
  WideExpansion(Lowering& lowering, const Node& node)
      : lowering_(lowering),
        node_(node),
        type_(working_type(lowering, node)),
        word_(lowering.target.pointer),
        count_(limb_count(lowering, type_)) {}

  NodeId run() {
    switch (node_.op) {
      case Op::Add:
      case Op::Sub: {
        const Limbs a = operand(0), b = operand(1);
        return join(ripple(lowering_, node_.op, a, b));
      }
      case Op::UAddOverflow: {
        const Limbs a = operand(0), b = operand(1);
        NodeId carry;
        ripple(lowering_, Op::Add, a, b, &carry);
        return carry;
      }
      case Op::And:
      case Op::Or:
      case Op::Xor: return bitwise();
      case Op::Select: return choose();
      case Op::Mul: return multiply_wide(lowering_, node_.arg[0], node_.arg[1]);
      case Op::UMulHigh: return promote_integer(lowering_, node_, Type::integer(2 * type_.bits()));
      case Op::UDiv:
      case Op::SDiv:
      case Op::URem:
      case Op::SRem: return divide_slowly(lowering_, node_);
      case Op::Shl:
      case Op::LShr:
      case Op::AShr: return shift();
      case Op::Eq:
      case Op::Ne: return equality();
      case Op::Ult:
      case Op::Slt: return order(node_.op, Op::Ult, 0, 1);
      case Op::Uge:
      case Op::Sge: return order(node_.op, Op::Uge, 0, 1);
      case Op::Ugt: return order(Op::Ult, Op::Ult, 1, 0);
      case Op::Sgt: return order(Op::Slt, Op::Ult, 1, 0);
      case Op::Ule: return order(Op::Uge, Op::Uge, 1, 0);
      case Op::Sle: return order(Op::Sge, Op::Uge, 1, 0);
      case Op::Ctpop: return count_ones();
      case Op::Ctlz: return count_zeros(Op::Ctlz, Op::CtlzNonzero);
      case Op::CtlzNonzero: return count_zeros(Op::CtlzNonzero, Op::CtlzNonzero);
      case Op::Cttz: return count_zeros(Op::Cttz, Op::CttzNonzero);
      case Op::CttzNonzero: return count_zeros(Op::CttzNonzero, Op::CttzNonzero);
      case Op::Bswap:
      case Op::BitReverse: return reverse();
      default: return {};
    }
  }

 private:
  Limbs operand(unsigned index) { return limbs_of(lowering_, node_.arg[index]); }
  NodeId join(Nodes limbs) { return join_limbs(lowering_, type_, limbs); }
  NodeId word(i64 value) { return lowering_.constant(word_, value); }

  NodeId bitwise() {
    Limbs a = operand(0);
    const Limbs b = operand(1);
    for (unsigned i = 0; i < count_; ++i) a[i] = lowering_.binary(node_.op, a[i], b[i]);
    return join(a);
  }

  NodeId choose() {
    Limbs a = operand(1);
    const Limbs b = operand(2);
    for (unsigned i = 0; i < count_; ++i) a[i] = lowering_.select(node_.arg[0], a[i], b[i]);
    return join(a);
  }

  NodeId equality() {
    const Limbs a = operand(0), b = operand(1);
    NodeId difference = lowering_.binary(Op::Xor, a[0], b[0]);
    for (unsigned i = 1; i < count_; ++i)
      difference = lowering_.binary(Op::Or, difference, lowering_.binary(Op::Xor, a[i], b[i]));
    return lowering_.compare(node_.op, difference, 0);
  }

  // The highest limb that differs decides. Low limbs that cannot make `a` the lesser are left out, so that a test
  // of the sign looks at one limb.
  NodeId order(Op top_order, Op low_order, unsigned left, unsigned right) {
    const Limbs a = operand(left), b = operand(right);
    NodeId result;
    for (unsigned i = 0; i < count_; ++i) {
      const bool is_top = i + 1 == count_;
      if (!result && !is_top && (is_zero(lowering_, b[i]) || lowering_.constant_value(a[i]) == -1)) continue;
      const NodeId here = lowering_.compare(is_top ? top_order : low_order, a[i], b[i]);
      result = result ? lowering_.select(lowering_.compare(Op::Eq, a[i], b[i]), result, here) : here;
    }
    return result;
  }

  NodeId count_ones() {
    NodeId total = word(0);
    for (const NodeId limb : operand(0)) total = lowering_.binary(Op::Add, total, lowering_.unary(Op::Ctpop, limb));
    return lowering_.convert(Op::ZExt, type_, total);
  }

  // Works from the limb that the count reaches last towards the one at which it starts.
  NodeId count_zeros(Op in_last, Op in_others) {
    const Limbs limbs = operand(0);
    NodeId total;
    for (unsigned skipped = count_; skipped-- > 0;) {
      const NodeId limb = limbs[in_others == Op::CttzNonzero ? skipped : count_ - 1 - skipped];
      const NodeId within = lowering_.unary(total ? in_others : in_last, limb);
      const NodeId here = lowering_.binary(Op::Add, within, i64{skipped} * word_.bits());
      total = total ? lowering_.select(lowering_.compare(Op::Ne, limb, 0), here, total) : here;
    }
    return lowering_.convert(Op::ZExt, type_, total);
  }

  NodeId reverse() {
    const Limbs limbs = operand(0);
    Limbs result(lowering_.arena);
    for (unsigned i = count_; i-- > 0;) result.push_back(lowering_.unary(node_.op, limbs[i]));
    return join(result);
  }

  // A shift moves whole words, and then shifts each by less than a word, with bits from its neighbour.
  NodeId shift() {
    const Limbs limbs = operand(0);
    const NodeId amount = operand(1)[0];
    const NodeId fill = node_.op == Op::AShr ? lowering_.binary(Op::AShr, limbs.back(), word_.bits() - 1) : word(0);
    if (const std::optional<i64> known = lowering_.constant_value(amount)) return shift_by(limbs, *known, fill);
    if (type_ == kI64 && lowering_.info.min_size) {
      const std::string_view name = node_.op == Op::Shl ? "__ashl" : node_.op == Op::LShr ? "__lshr" : "__ashr";
      return call_runtime(lowering_, {name, "di3"}, type_, {node_.arg[0], amount});
    }
    if (count_ == 2) return shift_pair(limbs, amount, fill);
    return join(shift_within_words(move_words_in_memory(limbs, amount, fill), amount));
  }

  NodeId shift_by(Nodes limbs, u64 amount, NodeId fill) {
    if (amount >= type_.bits()) return lowering_.undef(type_);
    const unsigned words = amount / word_.bits(), rest = amount % word_.bits();
    const bool left = node_.op == Op::Shl;
    Nodes kept = left ? limbs.first(count_ - words) : limbs.subspan(words);
    const Limbs shifted = rest != 0 ? shift_within_words(kept, word(rest)) : Limbs(lowering_.arena);
    if (rest != 0) kept = shifted;
    Limbs result(lowering_.arena, left ? words : 0, fill);
    result.append(kept);
    result.resize(count_, fill);
    return join(result);
  }

  NodeId shift_pair(Nodes limbs, NodeId amount, NodeId fill) {
    const Limbs near = shift_within_words(limbs, amount);
    const NodeId is_far = lowering_.compare(Op::Ne, lowering_.binary(Op::And, amount, word_.bits()), 0);
    const bool left = node_.op == Op::Shl;
    const NodeId result[] = {lowering_.select(is_far, left ? fill : near[1], near[0]),
                             lowering_.select(is_far, left ? near[0] : fill, near[1])};
    return join(result);
  }

  // Takes `amount` modulo the width of a word.
  Limbs shift_within_words(Nodes limbs, NodeId amount) {
    const NodeId rest = lowering_.binary(Op::And, amount, word_.bits() - 1);
    const bool left = node_.op == Op::Shl;
    Limbs result(lowering_.arena);
    if (left) result.push_back(lowering_.binary(Op::Shl, limbs[0], rest));
    for (size_t i = 1; i < limbs.size(); ++i)
      result.push_back(lowering_.make(left ? Op::Fshl : Op::Fshr, word_, {limbs[i], limbs[i - 1], amount}));
    if (!left) result.push_back(lowering_.binary(node_.op, limbs.back(), rest));
    return result;
  }

  // Stores the words beside as many of filling, and reads a window of them. An amount that is too large gives poison
  // and must not fault, so the window is kept inside.
  Limbs move_words_in_memory(Nodes limbs, NodeId amount, NodeId fill) {
    const i64 size = word_.store_bytes(), bytes = count_ * size;
    const Access access = Access::aligned(size);
    const bool left = node_.op == Op::Shl;
    const NodeId buffer = lowering_.temporary(2 * bytes, size);
    for (unsigned i = 0; i < count_; ++i) {
      lowering_.store(limbs[i], lowering_.offset(buffer, i * size + (left ? bytes : 0)), access);
      lowering_.store(fill, lowering_.offset(buffer, i * size + (left ? 0 : bytes)), access);
    }
    NodeId words = lowering_.binary(Op::LShr, amount, std::countr_zero(word_.bits()));
    words = lowering_.binary(std::has_single_bit(count_) ? Op::And : Op::UMin, words, count_ - 1);
    const NodeId distance = lowering_.binary(Op::Shl, words, std::countr_zero(word_.store_bytes()));
    const NodeId window = left ? lowering_.binary(Op::Sub, lowering_.offset(buffer, bytes), distance)
                               : lowering_.binary(Op::Add, buffer, distance);
    Limbs moved(lowering_.arena);
    for (unsigned i = 0; i < count_; ++i)
      moved.push_back(lowering_.load(word_, lowering_.offset(window, i * size), access));
    return moved;
  }

  Lowering& lowering_;
  const Node& node_;
  Type type_;
  Type word_;
  unsigned count_;
};

}  // namespace

Limbs add_limbs(Lowering& lowering, Nodes a, Nodes b) { return ripple(lowering, Op::Add, a, b); }

NodeId expand_wide_integer(Lowering& lowering, const Node& node) { return WideExpansion(lowering, node).run(); }

}  // namespace tessera
