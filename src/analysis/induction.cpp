#include "analysis/induction.h"

#include "analysis/fold.h"

namespace tessera {
namespace {

constexpr size_t kMostInductions = 640, kMostInductionPhis = 64;
constexpr i32 kWorkPerInduction = 48;
constexpr unsigned kSafeBits = 40;  // products of such numbers, and a few sums of those, fit 128 bits

bool may_be_linear(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Shl || op == Op::Or || op == Op::Xor ||
         op == Op::Offset || op == Op::Index || op == Op::PointerCast || op == Op::Trunc || op == Op::ZExt ||
         op == Op::SExt;
}

}  // namespace

// Extensions may need the number of turns, so they wait until that is known.
void Inductions::analyse(const InnerLoop& loop) {
  loop_ = &loop;
  found_.clear();
  count_.reset();
  most_turns_.reset();
  builder_.forget();
  if (graph_[loop.header].phis.size() > kMostInductionPhis) return;
  places_.resize(graph_.nodes.size());
  for (const NodeId phi : graph_[loop.header].phis) visit(phi);
  if (found_.empty()) return;
  for (size_t place = 0; place < loop.back->args.size(); ++place) visit_follower(place);
  find_count();
  for (const BlockId block : loop.blocks) {
    for (const NodeId id : graph_.body(block)) {
      const Node& node = graph_[id];
      if (may_be_linear(node.op) && (place_of(node.arg[0]) || place_of(node.arg[node.count - 1]))) visit(id);
    }
  }
  if (count_ && !place_of(count_->counter)) count_.reset();
}

bool Inductions::has_linear_type(NodeId id) const {
  const Type type = graph_[id].type;
  if (type.is_vector()) return false;
  return type.is_pointer() || (type.is_integer() && type.bits() > 1 && type.bits() <= builder_.word.bits());
}

void Inductions::visit(NodeId id) {
  if (found_.size() == kMostInductions) return;
  work_ = kWorkPerInduction;
  const Form form = form_of(id, Upper::Any);
  if (!form || form->step.is_zero()) return;
  places_[id] = found_.size();
  found_.push_back({id, *form});
}

// A phi that takes what another had in the turn before is one step behind that, if it starts so.
void Inductions::visit_follower(size_t place) {
  const NodeId phi = graph_[loop_->header].phis[place];
  const std::optional<u32> leader = place_of(loop_->back->args[place]);
  if (!leader || place_of(phi)) return;
  Recurrence form = found_[*leader].form;
  work_ = kWorkPerInduction;
  if (!builder_.add(form.start, form.step, -1) || form.start != invariant(loop_->entry->args[place], Upper::Any))
    return;
  places_[phi] = found_.size();
  found_.push_back({phi, form});
}

void Inductions::find_count() {
  const Node& branch = graph_[graph_.terminator(loop_->latch)];
  const std::span<const Edge> edges = graph_[loop_->latch].edges;
  if (branch.op != Op::Branch || loops_.holds(*loop_, edges[0].to) == loops_.holds(*loop_, edges[1].to)) return;
  const NodeId condition = branch.arg[0];
  const Node test = graph_[condition];
  if (!is_integer_compare(test.op) || is_invariant(test.arg[0]) == is_invariant(test.arg[1])) return;
  const unsigned side = is_invariant(test.arg[0]) ? 1 : 0;
  const NodeId counter = test.arg[side], limit = test.arg[1 - side];
  work_ = kWorkPerInduction;
  const Form form = form_of(counter, Upper::Any);
  if (!form || !form->step.is_constant()) return;
  LoopCount count{condition, counter, edges[0].to == loop_->header, sign_extend(form->step.constant, bits_of(counter))};
  if (count.step == 0 || !fits_signed(count.step, kSafeBits)) return;
  const Op compare = side == 0 ? test.op : swapped_compare(test.op);
  const Op stays_if = count.stays_if_true ? compare : inverse_compare(compare);
  count.distance = invariant(limit, Upper::Any);
  if (count.distance.is_constant() && form->start.is_constant())
    return count_by_constants(count, stays_if, form->start, count.distance.constant);
  if (stays_if != Op::Ne || !builder_.add(count.distance, form->start, -1)) return;
  count.is_exact = bits_of(counter) == builder_.word.bits();
  count_ = count;
  bound_turns(form->start, limit);
}

// The counter must move towards the limit, and pass it without wrapping.
void Inductions::count_by_constants(LoopCount count, Op stays_if, const Linear& first, i64 limit) {
  const unsigned bits = bits_of(count.counter);
  const bool is_signed = stays_if >= Op::Sgt || stays_if == Op::Ne;
  const auto exact = [&](u64 value) {
    return is_signed ? i128{sign_extend(value, bits)} : i128{value & low_bits(bits)};
  };
  const bool needs_rise = stays_if == Op::Ult || stays_if == Op::Ule || stays_if == Op::Slt || stays_if == Op::Sle;
  if (stays_if == Op::Eq || (stays_if != Op::Ne && needs_rise != (count.step > 0))) return;
  const bool includes_limit = stays_if == Op::Ule || stays_if == Op::Uge || stays_if == Op::Sle || stays_if == Op::Sge;
  const i128 gap = (exact(limit) - exact(first.constant)) * (count.step > 0 ? 1 : -1) + (includes_limit ? 1 : 0);
  if (gap <= 0 || gap >= i128{1} << kSafeBits) return;
  const i64 stride = std::abs(count.step), turns = (static_cast<i64>(gap) + stride - 1) / stride;
  const i128 last = exact(first.constant) + i128{turns} * count.step;
  if (exact(static_cast<u64>(last)) != last || (stays_if == Op::Ne && turns * stride != gap)) return;
  count.distance = {.constant = builder_.wrap(turns * count.step)};
  count.is_exact = true;
  count_ = count;
  most_turns_ = turns;
}

// A counter that missed its limit would in the end wrap, and the branch on it be undefined.
void Inductions::bound_turns(const Linear& first, NodeId limit) {
  const Node& counter = graph_[count_->counter];
  if (!loop_->is_plain || !first.is_constant() || first.constant < 0 || count_->step < 0 || counter.op != Op::Add ||
      (counter.flags & (kNoUnsignedWrap | kNoSignedWrap)) == 0 || graph_[counter.arg[0]].op != Op::Phi ||
      graph_[counter.arg[1]].op != Op::Const || graph_[counter.arg[1]].imm != count_->step)
    return;
  const size_t place =
      std::ranges::find(graph_[loop_->header].phis, counter.arg[0]) - graph_[loop_->header].phis.begin();
  if (place == loop_->back->args.size() || loop_->back->args[place] != count_->counter) return;
  const u64 greatest = ~bits_.known(limit).zeros & low_bits(counter.type.bits());
  if (fits_unsigned(greatest, kSafeBits) && fits_signed(first.constant, counter.type.bits()))
    most_turns_ = greatest / count_->step;
}

Inductions::Form Inductions::form_of(NodeId id, Upper upper) {
  if (!has_linear_type(id) || --work_ < 0) return {};
  const unsigned bits = bits_of(id);
  if (bits == builder_.word.bits()) upper = Upper::Any;
  if (is_invariant(id)) return Recurrence{invariant(id, upper)};
  if (const auto place = place_of(id); place && upper == Upper::Any && !probed_) return found_[*place].form;
  if (Form form = derive(id, upper); form || upper == Upper::Any || probed_) return form;
  const Form wrapping = form_of(id, Upper::Any);
  return wrapping && stays_in_range(*wrapping, bits, upper) ? wrapping : Form();
}

// To look into an earlier loop would keep two values of its pointer alive there.
Linear Inductions::invariant(NodeId id, Upper upper) {
  const Node node = graph_[id];
  if (node.op == Op::Const)
    return {.constant = upper == Upper::Zeros ? static_cast<i64>(node.unsigned_imm()) : builder_.wrap(node.imm)};
  if (bits_of(id) < builder_.word.bits())
    return Linear::of(builder_.shared(upper == Upper::Signs ? Op::SExt : Op::ZExt, id));
  Linear sum = Linear::of(id);
  if (node.op == Op::Address && (node.flags & kLocalEquivalent) == 0) {
    sum = Linear::of(builder_.shared(Op::Address, {}, {}, SymbolRef{node.symbol().id}.imm()));
    sum.constant = node.symbol().offset;
  } else if (node.op == Op::Offset && !loops_.around(node.block) && --work_ > 0) {
    sum = invariant(node.arg[0], Upper::Any);
    sum.constant = builder_.wrap(u64(sum.constant) + node.imm);
  }
  return sum;
}

Inductions::Form Inductions::derive(NodeId id, Upper upper) {
  const Node node = graph_[id];
  const bool is_exact = upper == Upper::Any || node.has(upper == Upper::Zeros ? kNoUnsignedWrap : kNoSignedWrap);
  const auto operand = [&](unsigned index) { return form_of(node.arg[index], upper); };
  const Node right = node.count == 2 ? graph_[node.arg[1]] : Node();
  switch (node.op) {
    case Op::Phi: return of_phi(id, upper);
    case Op::Add:
    case Op::Sub:
    case Op::Or:
    case Op::Mul: {
      if (node.op == Op::Or ? !node.has(kNoUnsignedWrap) : !is_exact) return {};
      const Form left = operand(0);
      if (!left) return {};
      return node.op == Op::Mul ? product(left, operand(1)) : sum(left, operand(1), node.op == Op::Sub ? -1 : 1);
    }
    case Op::Shl:
      if (!is_exact || right.op != Op::Const || u64(right.imm) >= node.type.bits()) return {};
      return sum(Recurrence{}, operand(0), static_cast<i64>(u64{1} << right.imm));
    case Op::Xor:
      return right.op == Op::Const && right.imm == -1 && upper != Upper::Zeros
                 ? sum(Recurrence{{.constant = -1}}, operand(0), -1)
                 : Form();
    case Op::Offset: return sum(operand(0), Recurrence{{.constant = node.imm}}, 1);
    case Op::Index: {
      const Form base = operand(0);
      return base ? sum(base, form_of(node.arg[1], Upper::Signs), node.imm) : Form();
    }
    case Op::PointerCast: return bits_of(node.arg[0]) == bits_of(id) ? operand(0) : Form();
    case Op::Trunc: return is_exact ? operand(0) : Form();
    case Op::SExt: return upper != Upper::Zeros ? form_of(node.arg[0], Upper::Signs) : Form();
    case Op::ZExt: {
      const Form form = form_of(node.arg[0], Upper::Zeros);
      return form || !node.has(kNoUnsignedWrap) ? form : form_of(node.arg[0], Upper::Signs);
    }
    default: return {};
  }
}

Inductions::Form Inductions::of_phi(NodeId id, Upper upper) {
  if (probed_)
    return id == probed_ && (probed_upper_ == Upper::Any || probed_upper_ == upper) ? Recurrence{Linear::of(id)}
                                                                                    : Form();
  const Nodes phis = graph_[loop_->header].phis;
  const size_t place = std::ranges::find(phis, id) - phis.begin();
  if (place == phis.size()) return {};
  probed_ = id;
  probed_upper_ = upper;
  Form next = form_of(loop_->back->args[place], upper);
  probed_ = {};
  if (!next || !builder_.add(next->start, Linear::of(id), -1) ||
      std::ranges::count(next->start.terms(), id, &Linear::Term::node) != 0)
    return {};
  return Recurrence{invariant(loop_->entry->args[place], upper), next->start};
}

Inductions::Form Inductions::sum(Form a, const Form& b, i64 times) const {
  return a && b && builder_.add(a->start, b->start, times) && builder_.add(a->step, b->step, times) ? a : Form();
}

Inductions::Form Inductions::product(const Form& a, const Form& b) {
  if (!a || !b || probed_) return {};
  if (!b->step.is_zero()) return a->step.is_zero() ? product(b, a) : Form();
  const std::optional<Linear> start = builder_.product(a->start, b->start);
  const std::optional<Linear> step = builder_.product(a->step, b->start);
  return start && step ? Recurrence{*start, *step} : Form();
}

// Whether the recurrence, in whole numbers, always fits the narrow type. It then is the extended value.
bool Inductions::stays_in_range(const Recurrence& form, unsigned bits, Upper upper) {
  if (!most_turns_ || !form.step.is_constant() || !fits_signed(form.step.constant, kSafeBits)) return false;
  i128 least = form.start.constant, greatest = least;
  const auto include = [&](i64 factor, u64 from, u64 to) {
    least += i128{factor} * (factor < 0 ? to : from);
    greatest += i128{factor} * (factor < 0 ? from : to);
  };
  include(form.step.constant, 0, *most_turns_);
  for (const Linear::Term& term : form.start.terms()) {
    const KnownBits known = bits_.known(term.node);
    const u64 most = ~known.zeros & low_bits(builder_.word.bits());
    if (!fits_unsigned(most, kSafeBits) || !fits_signed(term.factor, kSafeBits)) return false;
    include(term.factor, known.ones, most);
  }
  const i128 lowest = upper == Upper::Signs ? -(i128{1} << (bits - 1)) : 0;
  return least >= lowest && greatest < lowest + (i128{1} << bits);
}

}  // namespace tessera
