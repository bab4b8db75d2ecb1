// Atomic accesses. They work on integers, to which floats and vectors are cast. What the target has no instruction
// for is built on its compare-exchange, of the word around it if the value is too small. What that cannot reach, for
// its size or its alignment, is left to a library. The rules that select the nodes add whatever barriers they need.
//
// A value of two words may go whole through a float register, through a pair of registers, or word by word through the
// operations of rules/families/wide_atomics.tess.
//
// A read-modify-write node of type void stands for one whose result nobody wants.
#include "lower/abi/register_pairs.h"
#include "lower/build/runtime.h"
#include "lower/float/floats.h"
#include "lower/hooks.h"
#include "lower/integer/integers.h"
#include "lower/memory/atomic_routines.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr float kExchangeSucceeds = 0.9F;

class AtomicAccess {
 public:
  AtomicAccess(Lowering& lowering, const Node& node, Access access)
      : lowering_(lowering),
        node_(node),
        access_(access),
        address_(node.arg[node.count - 1]),
        type_(node.op == Op::Load ? node.type : lowering.type_of(node.arg[0])),
        integer_(Type::integer(type_.store_bytes() * 8)),
        is_aligned_(access_.align() >= type_.store_bytes() && std::has_single_bit(type_.store_bytes())) {}

  NodeId run(bool result_is_used) {
    if (is_for_library())
      if (const std::optional<NodeId> old = call_atomic_routine(lowering_, node_.op, integer_, operands(), access_))
        return node_.op == Op::Store ? NodeId() : from_integer(*old);
    switch (node_.op) {
      case Op::Load: return from_integer(load());
      case Op::Store: store(to_integer(node_.arg[0])); return {};
      case Op::CmpXchg: {
        const NodeId expected = to_integer(node_.arg[0]);
        return from_integer(compare_exchange(expected, to_integer(node_.arg[1])));
      }
      default: return update(node_.op, to_integer(node_.arg[0]), result_is_used);
    }
  }

 private:
  // Whether it needs a routine that libraries have for its size.
  bool is_for_library() const {
    if (!is_aligned_ || integer_.bits() > 64 || access_.address_space != 0 || can_exchange()) return false;
    return node_.op == Op::Load || node_.op == Op::Store ? moved_type().is_void() : !is_within_word();
  }
  Nodes operands() {
    const std::span<NodeId> values = lowering_.arena.copy(lowering_.args(node_));
    for (NodeId& value : values.first(values.size() - 1)) value = to_integer(value);
    return values;
  }

  NodeId to_integer(NodeId value) {
    return lowering_.convert(Op::ZExt, integer_,
                             lowering_.convert(Op::Bitcast, Type::integer(type_.total_bits()), value));
  }
  NodeId from_integer(NodeId value) {
    return lowering_.convert(Op::Bitcast, type_,
                             lowering_.convert(Op::Trunc, Type::integer(type_.total_bits()), value));
  }

  bool has(Op op, Type result, Type operand) const { return is_aligned_ && lowering_.supports(op, result, operand); }

  NodeId make(Op op, Type type, std::initializer_list<NodeId> operands) {
    return make_with_pairs(lowering_, op, type, {operands.begin(), operands.size()}, access_.imm());
  }

  NodeId call_for(Op op, std::initializer_list<NodeId> operands) {
    return lowering_.target.lowering->call_for_atomic(lowering_, op, {operands.begin(), operands.size()}, access_);
  }

  // The type in which one instruction loads and stores these bytes; void if there is none.
  Type moved_type() const {
    const Type address = lowering_.target.pointer;
    if (has(Op::AtomicLoad, integer_, address)) return integer_;
    if (integer_.bits() != 2 * address.bits() || lowering_.info.global.attrs->no_implicit_float) return kVoid;
    const Type real = Type::floating(integer_.bits());
    return lowering_.is_legal(real) && has(Op::AtomicLoad, real, address) ? real : kVoid;
  }

  std::optional<Op> on_words(Service service, Type result) const {
    if (integer_.bits() != 128) return std::nullopt;
    const std::optional<Op> op = lowering_.target.op_for(service);
    return op && has(*op, result, kI64) ? op : std::nullopt;
  }
  NodeId low_word(NodeId value) { return lowering_.convert(Op::Trunc, kI64, value); }
  NodeId high_word(NodeId value) { return low_word(lowering_.binary(Op::LShr, value, 64)); }
  NodeId word_cell() { return lowering_.temporary(kI64.store_bytes(), cell_access().align()); }
  NodeId joined_with_cell(NodeId low, NodeId cell) {
    const NodeId words[] = {low, lowering_.load(kI64, cell, cell_access())};
    return join_limbs(lowering_, integer_, words);
  }

  bool can_exchange() const { return has(Op::CmpXchg, integer_, integer_) || on_words(Service::ExchangeWords, kI64); }

  NodeId load() {
    if (const Type type = moved_type(); !type.is_void())
      return lowering_.convert(Op::Bitcast, integer_, make(Op::AtomicLoad, type, {address_}));
    if (const std::optional<Op> op = on_words(Service::LoadWords, kI64)) {
      const NodeId cell = word_cell();
      return joined_with_cell(make(*op, kI64, {cell, address_}), cell);
    }
    const NodeId zero = lowering_.constant(integer_, 0);
    if (can_exchange()) return compare_exchange(zero, zero);
    const NodeId cell = new_cell();
    call_runtime(lowering_, {"__atomic_load"}, kVoid, {size(), plain_address(), cell, order(access_.ordering)});
    return lowering_.load(integer_, cell, cell_access());
  }

  void store(NodeId value) {
    if (const Type type = moved_type(); !type.is_void() && has(Op::AtomicStore, kVoid, type)) {
      make(Op::AtomicStore, kVoid, {lowering_.convert(Op::Bitcast, type, value), address_});
    } else if (const std::optional<Op> op = on_words(Service::StoreWords, kVoid)) {
      make(*op, kVoid, {low_word(value), high_word(value), address_});
    } else if (can_exchange()) {
      update(Op::AtomicXchg, value, /*result_is_used=*/false);
    } else {
      call_runtime(lowering_, {"__atomic_store"}, kVoid,
                   {size(), plain_address(), new_cell(value), order(access_.ordering)});
    }
  }

  NodeId compare_exchange(NodeId expected, NodeId desired) {
    if (can_exchange()) {
      if (const NodeId old = call_for(Op::CmpXchg, {expected, desired, address_})) return old;
      const std::optional<Op> op = on_words(Service::ExchangeWords, kI64);
      if (!op) return make(Op::CmpXchg, integer_, {expected, desired, address_});
      const NodeId cell = word_cell();
      const NodeId low = make(
          *op, kI64, {low_word(expected), high_word(expected), low_word(desired), high_word(desired), cell, address_});
      return joined_with_cell(low, cell);
    }
    if (is_within_word()) return compare_exchange_in_word(expected, desired);
    if (is_for_library())
      return call_atomic_routine(lowering_, Op::CmpXchg, integer_, {{expected, desired, address_}}, access_)
          .value_or(NodeId());
    const NodeId cell = new_cell(expected);
    call_runtime(lowering_, {"__atomic_compare_exchange"}, kVoid,
                 {size(), plain_address(), cell, new_cell(desired), order(access_.ordering),
                  order(without_release(access_.ordering))});
    return lowering_.load(integer_, cell, cell_access());
  }

  NodeId update(Op op, NodeId operand, bool result_is_used) {
    if (!result_is_used && has(op, kVoid, integer_)) {
      make(op, kVoid, {operand, address_});
      return lowering_.undef(type_);
    }
    if (has(op, integer_, integer_)) {
      const NodeId old = call_for(op, {operand, address_});
      return from_integer(old ? old : make(op, integer_, {operand, address_}));
    }

    if (is_within_word()) return update_in_word(op, operand);
    const BlockId loop = lowering_.new_block({integer_}), done = lowering_.new_block({integer_});
    lowering_.jump({loop, {guess(integer_, address_)}});
    lowering_.enter(loop);
    const NodeId expected = lowering_.parameter(loop, 0);
    const NodeId found = compare_exchange(expected, updated_bits(op, expected, operand));
    lowering_.branch(lowering_.compare(Op::Eq, found, expected), {done, {found}}, {loop, {found}}, kExchangeSucceeds);
    lowering_.resume(done);
    return from_integer(lowering_.parameter(done, 0));
  }

  // The first value of a loop is only a guess, so a torn read of it does no harm.
  NodeId guess(Type type, NodeId address) {
    Access plain = access_;
    plain.ordering = Ordering::NotAtomic;
    plain.update = AtomicUpdate::None;
    plain.is_volatile = true;
    if (is_within_word()) plain.align_log2 = 2;
    return lowering_.load(type, address, plain);
  }

  // The aligned word around a small value, and the rotations that bring the value to its low bits and back.
  struct Word {
    NodeId address, down, back;
  };

  bool is_within_word() const { return integer_.bits() < 32 && !can_exchange() && has(Op::CmpXchg, kI32, kI32); }

  Word surrounding_word() {
    const NodeId bits = lowering_.binary(Op::Shl, lowering_.convert(Op::Trunc, kI32, address_), 3);
    const NodeId turn = lowering_.target.big_endian ? lowering_.binary(Op::Add, bits, integer_.bits()) : bits;
    const NodeId opposite = lowering_.binary(Op::Sub, lowering_.constant(kI32, 0), turn);
    const NodeId address = lowering_.binary(Op::And, address_, -4);
    return lowering_.target.big_endian ? Word{address, turn, opposite} : Word{address, opposite, turn};
  }

  NodeId value_in(const Word& word, NodeId whole) {
    return lowering_.convert(Op::Trunc, integer_, lowering_.binary(Op::Rotl, whole, word.down));
  }

  // Tries to replace `whole` by the same with `value` in it, and gives the word that was there.
  NodeId exchange_word(const Word& word, NodeId whole, NodeId value) {
    const NodeId turned = lowering_.binary(Op::Rotl, whole, word.down);
    const NodeId rest = lowering_.binary(Op::And, turned, ~static_cast<i64>(low_bits(integer_.bits())));
    const NodeId joined = lowering_.binary(Op::Or, rest, lowering_.convert(Op::ZExt, kI32, value));
    Access access = access_;
    access.align_log2 = 2;
    return lowering_.make(Op::CmpXchg, kI32, {whole, lowering_.binary(Op::Rotl, joined, word.back), word.address},
                          access.imm());
  }

  // Replaces the value by `change(value)`, and gives the old one.
  template <class Change>
  NodeId change_in_word(Change change) {
    const Word word = surrounding_word();
    const BlockId loop = lowering_.new_block({kI32}), done = lowering_.new_block({integer_});
    lowering_.jump({loop, {guess(kI32, word.address)}});
    lowering_.enter(loop);
    const NodeId whole = lowering_.parameter(loop, 0), old = value_in(word, whole);
    const NodeId found = exchange_word(word, whole, change(old));
    lowering_.branch(lowering_.compare(Op::Eq, found, whole), {done, {old}}, {loop, {found}}, kExchangeSucceeds);
    lowering_.resume(done);
    return lowering_.parameter(done, 0);
  }

  NodeId update_in_word(Op op, NodeId operand) {
    return from_integer(change_in_word([&](NodeId old) { return updated_bits(op, old, operand); }));
  }

  // A value that differs is written back as it is, so that a failure is ordered as a success would be.
  NodeId compare_exchange_in_word(NodeId expected, NodeId desired) {
    return change_in_word(
        [&](NodeId old) { return lowering_.select(lowering_.compare(Op::Eq, old, expected), desired, old); });
  }

  NodeId updated_bits(Op op, NodeId old, NodeId operand) {
    const NodeId typed_operand = from_integer(operand);
    return to_integer(updated(op, from_integer(old), typed_operand));
  }

  NodeId updated(Op op, NodeId old, NodeId operand) {
    switch (op) {
      case Op::AtomicXchg: return operand;
      case Op::AtomicAdd: return lowering_.binary(Op::Add, old, operand);
      case Op::AtomicSub: return lowering_.binary(Op::Sub, old, operand);
      case Op::AtomicAnd: return lowering_.binary(Op::And, old, operand);
      case Op::AtomicOr: return lowering_.binary(Op::Or, old, operand);
      case Op::AtomicXor: return lowering_.binary(Op::Xor, old, operand);
      default: return updated_otherwise(old, operand);
    }
  }

  NodeId updated_otherwise(NodeId old, NodeId operand) {
    const auto apply = [&](Op op) { return lowering_.binary(op, old, operand); };
    switch (access_.update) {
      case AtomicUpdate::Nand: return lowering_.binary(Op::Xor, apply(Op::And), -1);
      case AtomicUpdate::Max: return apply(Op::SMax);
      case AtomicUpdate::Min: return apply(Op::SMin);
      case AtomicUpdate::UMax: return apply(Op::UMax);
      case AtomicUpdate::UMin: return apply(Op::UMin);
      case AtomicUpdate::FAdd: return apply(Op::FAdd);
      case AtomicUpdate::FSub: return apply(Op::FSub);
      case AtomicUpdate::FMax: return apply(Op::MaxNum);
      case AtomicUpdate::FMin: return apply(Op::MinNum);
      case AtomicUpdate::FMaximum: return apply(Op::Maximum);
      case AtomicUpdate::FMinimum: return apply(Op::Minimum);
      case AtomicUpdate::USubSat: return apply(Op::USubSat);
      case AtomicUpdate::USubCond: {
        const NodeId difference = apply(Op::Sub);
        return lowering_.select(lowering_.compare(Op::Uge, old, operand), difference, old);
      }
      case AtomicUpdate::UIncWrap: {
        const NodeId next = lowering_.binary(Op::Add, old, 1), wraps = lowering_.compare(Op::Uge, old, operand);
        return lowering_.select(wraps, lowering_.constant(type_, 0), next);
      }
      // Zero less one is above any bound.
      case AtomicUpdate::UDecWrap: return lowering_.binary(Op::UMin, lowering_.binary(Op::Sub, old, 1), operand);
      case AtomicUpdate::None: break;
    }
    fail("an atomicrmw has no operation");
  }

  // The arguments of libatomic's routines, which take values by their addresses.
  NodeId size() { return lowering_.constant(lowering_.target.pointer, integer_.store_bytes()); }
  NodeId order(Ordering ordering) { return lowering_.constant(kI32, c_order(ordering)); }
  NodeId plain_address() const {
    if (access_.address_space != 0)
      unsupported("an atomic {} in address space {} is not supported", to_string(type_), access_.address_space);
    return address_;
  }
  Access cell_access() const { return Access::aligned(lowering_.target.pointer.store_bytes()); }
  NodeId new_cell(NodeId value = {}) {
    const NodeId cell = lowering_.temporary(integer_.store_bytes(), cell_access().align());
    if (value) lowering_.store(value, cell, cell_access());
    return cell;
  }

  Lowering& lowering_;
  const Node& node_;
  Access access_;
  NodeId address_;
  Type type_;
  Type integer_;
  bool is_aligned_;
};

}  // namespace

NodeId lower_atomic(Lowering& lowering, const Node& node, bool result_is_used) {
  // Within one thread, it is enough that the compiler moves no access past this one.
  Access access = node.access();
  if (access.single_thread) access.ordering = Ordering::Monotonic;
  if (node.op != Op::Fence) return AtomicAccess(lowering, node, access).run(result_is_used);
  if (lowering.supports(Op::Fence, kVoid, kVoid))
    lowering.make(Op::Fence, kVoid, {}, access.imm());
  else
    call_runtime(lowering, {"__sync_synchronize"}, kVoid, {});
  return {};
}

}  // namespace tessera
