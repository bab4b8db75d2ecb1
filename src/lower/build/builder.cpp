// The path of a node into the graph: canonical form, folding, combining, and then sharing or legalising.
#include "lower/build/builder.h"

#include <algorithm>
#include <utility>

#include "analysis/fold.h"
#include "lower/abi/addresses.h"
#include "lower/build/legalise.h"
#include "lower/memory/merge_accesses.h"
#include "support/error.h"

namespace tessera {
namespace {

// Combines may undo one another, so a chain of them is cut off. Legalisation always ends, unless a rule is wrong.
constexpr u32 kMaxCombineDepth = 8;
constexpr u32 kMaxLegaliseDepth = 500;

constexpr u32 kLeastTableSize = 64;

u8 traits_of(const Target& target, Op op) {
  const auto index = static_cast<size_t>(op);
  return op < Op::FirstTarget ? kOpTraits[index] : target.ops[index - static_cast<size_t>(Op::FirstTarget)].traits;
}

bool needs_no_rule(Op op) {
  return op <= Op::Address || op == Op::Parts || op == Op::Phi || op == Op::Slot || op == Op::Argument ||
         (op >= Op::Result && op <= Op::ActingInstruction);
}

// Higher ranks go to the right.
int rank(const Node& node) {
  if (node.op <= Op::WideConst) return 3;
  return node.has(kIsFloating) && node.type.is_vector() ? 1 : 0;
}

void put_constant_right(const Graph& graph, Node& node, u8 traits) {
  // A target may have a comparison of vectors only one way round.
  if (node.count != 2 || ((traits & kCommutes) == 0 && (!is_compare(node.op) || node.type.is_vector()))) return;
  if (rank(graph[node.arg[0]]) <= rank(graph[node.arg[1]])) return;
  std::swap(node.arg[0], node.arg[1]);
  if (is_compare(node.op)) node.op = swapped_compare(node.op);
}

// Whether the result can be any value if the operand can.
bool passes_undef(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Xor || op == Op::Trunc || op == Op::AnyExt || op == Op::Bitcast;
}

// A scalar operation on an undefined operand takes zero for it, so that its result is one value for all its users.
NodeId fold_undef(Lowering& lowering, Node& node) {
  if (passes_undef(node.op)) return lowering.undef(node.type);
  for (unsigned i = 0; i < node.count; ++i)
    if (lowering[node.arg[i]].op == Op::Undef) node.arg[i] = lowering.zero(lowering.type_of(node.arg[i]));
  return {};
}

NodeId fold_select(const Lowering& lowering, const Node& node) {
  const Node& condition = lowering[node.arg[0]];
  if (condition.op == Op::Const) return node.arg[condition.imm != 0 ? 1 : 2];
  if (node.arg[1] == node.arg[2] || lowering[node.arg[2]].op == Op::Undef) return node.arg[1];
  return lowering[node.arg[1]].op == Op::Undef ? node.arg[2] : NodeId();
}

// A symbol's own offset must leave room for the symbol's distance in a relocation.
NodeId fold_into_address(Lowering& lowering, const Node& base, i64 bytes) {
  constexpr unsigned kSymbolOffsetBits = 24;
  constexpr unsigned kSlotOffsetBits = 30;
  SymbolRef place = base.symbol();
  if (base.op == Op::Address && !may_have_offset(lowering.module, place.id, bytes)) return {};
  const i64 total = static_cast<i64>(static_cast<u64>(bytes) + place.offset);
  if (!fits_signed(total, base.op == Op::Slot ? kSlotOffsetBits : kSymbolOffsetBits)) return {};
  place.offset = static_cast<i32>(total);
  return lowering.make(base.op, base.type, {}, place.imm());
}

// Of a pure scalar node.
NodeId fold(Lowering& lowering, Node& node) {
  if (node.op == Op::Select) return fold_select(lowering, node);
  if (node.count == 0 || node.count == Node::kPooled) return {};
  const Op last = lowering[node.arg[node.count - 1]].op;
  const bool has_undef = last == Op::Undef || lowering[node.arg[0]].op == Op::Undef;
  if ((last != Op::Const && !has_undef) || lowering.type_of(node.arg[0]).is_vector()) return {};
  if (has_undef)
    if (const NodeId result = fold_undef(lowering, node)) return result;

  const Node& first = lowering[node.arg[0]];
  if (node.op == Op::Add && (first.op == Op::Slot || first.op == Op::Address))
    return fold_into_address(lowering, first, lowering[node.arg[1]].imm);
  if (node.type.bits() > 64) {
    if (first.op != Op::Const || (node.op != Op::ZExt && node.op != Op::SExt && node.op != Op::AnyExt)) return {};
    const u64 word = first.unsigned_imm();
    return node.op == Op::ZExt ? lowering.wide_constant(node.type, {&word, 1})
                               : lowering.constant(node.type, first.imm);
  }

  i64 values[Node::kInline];
  for (unsigned i = 0; i < node.count; ++i) {
    if (lowering[node.arg[i]].op != Op::Const) return {};
    values[i] = lowering[node.arg[i]].imm;
  }
  const auto result = fold_integer(node.op, node.type.bits(), first.type.bits(), {values, node.count});
  return result ? lowering.constant(node.type, *result) : NodeId();
}

// Either extension then does, and the value's register may hold one of them already.
bool is_non_negative(Lowering& lowering, NodeId value) {
  return lowering.info.optimise && lowering.type_of(value) == kI32 && (lowering.known_bits(value).zeros >> 31 & 1) != 0;
}

bool is_unaligned(const Lowering& lowering, const Node& node) {
  if (node.op != Op::Load && node.op != Op::Store) return false;
  const Type type = node.op == Op::Load ? node.type : lowering.type_of(node.arg[0]);
  const bool is_whole_bytes = type.is_vector() && type.bits() % 8 == 0 && std::has_single_bit(type.total_bits());
  return (lowering.is_legal(type) || is_whole_bytes) &&
         node.access().align() < std::min<u32>(type.store_bytes(), lowering.info.policy.cpu.strict_align);
}

u64 mix(u64 hash, u64 value) { return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15; }

u32 hash_of(const Graph& graph, const Node& node) {
  u64 hash = mix(u64{node.type.raw()} << 16 | static_cast<u16>(node.op), node.imm);
  if (node.count == Node::kPooled) {
    for (const NodeId arg : graph.args(node)) hash = mix(hash, arg.index);
  } else {
    hash = mix(hash + node.arg[2].index, u64{node.arg[0].index} << 32 | node.arg[1].index);
  }
  return hash >> 32;
}

bool are_alike(const Graph& graph, const Node& a, const Node& b) {
  if (a.op != b.op || a.imm != b.imm || a.type != b.type || a.count != b.count) return false;
  if (a.count == Node::kPooled) return std::ranges::equal(graph.args(a), graph.args(b));
  return a.arg[0] == b.arg[0] && a.arg[1] == b.arg[1] && a.arg[2] == b.arg[2];
}

}  // namespace

Lowering::Lowering(FunctionInfo& facts, Graph& out, CallingState& calls, vectors::Caches& caches, u32 expected_nodes)
    : arena(facts.arena),
      info(facts),
      module(facts.module),
      target(facts.target),
      strict_align(facts.policy.cpu.strict_align != 0),
      calling(calls),
      vector_caches(caches),
      graph_(out),
      bits_(out),
      table_(out.arena.array<NodeId>(std::bit_ceil(std::max(kLeastTableSize, 2 * expected_nodes)))),
      float_constants_(arena),
      states_(out.arena),
      parameter_types_(arena),
      is_open_(out.arena),
      open_scopes_(arena),
      recent_stores_(arena) {
  graph_.nodes.reserve(expected_nodes + expected_nodes / 2);
  begin(new_block(), 0);
}

NodeId Lowering::make(Op op, Type type, Nodes args, i64 imm, u8 flags) {
  const u8 traits = traits_of(target, op);
  Node node{.op = op, .flags = static_cast<u8>((flags & ~kSoleUse) | node_flags(traits)), .type = type, .imm = imm};
  graph_.set_args(node, args);
  if (needs_no_rule(op)) {
    // An i1 is 0 or 1 even when it is undefined.
    if (op == Op::Const || (op == Op::Undef && type == kI1)) return constant(type, imm);
    return accept(node);
  }
  if (op >= Op::FirstTarget) return simplify(node, true);

  if (strict_align && is_unaligned(*this, node)) return split_unaligned(*this, node);
  if (op == Op::Load) {
    if (!node.access().is_simple()) {
      node.flags |= kHasEffect;
    } else if (const NodeId stored = reuse_memory(node)) {
      return stored;
    }
  } else if (!node.has(kIsPinned) && !type.is_composite()) {
    put_constant_right(graph_, node, traits);
    if (!type.is_vector())
      if (const NodeId folded = fold(*this, node)) return folded;
    if (op == Op::ZExt && target.keeps_whole_registers && is_non_negative(*this, args[0]))
      node.flags |= kNoUnsignedWrap;
  }
  return simplify(node, supports(node.op, type, args.empty() ? kVoid : type_of(args[0])));
}

NodeId Lowering::simplify(const Node& node, bool supported) {
  const auto has_legal_types = [&] {
    return (node.type.is_void() || is_legal(node.type)) &&
           std::ranges::all_of(graph_.args(node), [&](NodeId arg) { return is_legal(type_of(arg)); });
  };
  if (info.optimise && combine_depth_ < kMaxCombineDepth && (supported || has_legal_types())) {
    const u32 epoch = memory_epoch_;
    ++combine_depth_;
    NodeId result;
    if ((node.op == Op::Or || node.op == Op::Add) && !strict_align) result = merge_loads(*this, node, NodeId(epoch));
    const bool is_merged = node.op == Op::Store && !strict_align && merge_with_last_store(node);
    if (!result && !is_merged) result = combine_by_rules(*this, node);
    if (!result && epoch == memory_epoch_) result = target.combine(*this, node);
    --combine_depth_;
    // A rule that replaces a void effect may give no value.
    if (result || (node.has(kHasEffect) && epoch != memory_epoch_)) return result;
  }
  if (is_division(node.op) && (info.optimise || !supported))
    if (const NodeId divided = divide_by_constant(*this, node)) return divided;
  if (supported) return accept(node);

  TESSERA_CHECK(++legalise_depth_ < kMaxLegaliseDepth);
  const NodeId result = legalise(*this, node);
  --legalise_depth_;
  return result;
}

// What the store just before a plain load left at its address.
NodeId Lowering::reuse_memory(const Node& load) {
  if (recent_stores_.empty() || !info.optimise) return {};
  const Node& store = graph_[recent_stores_.back()];
  if (store.arg[1] != load.arg[0] || type_of(store.arg[0]) != load.type ||
      store.access().address_space != load.access().address_space)
    return {};
  graph_[store.arg[0]].flags &= ~kSoleUse;
  return store.arg[0];
}

// The earlier store loses its effect, so placement drops it.
bool Lowering::merge_with_last_store(const Node& second) {
  if (recent_stores_.empty() || !second.access().is_simple()) return false;
  const NodeId first = recent_stores_.back();
  const auto merged = merge_stores(*this, graph_[first], second);
  if (!merged || recent_stores_.empty() || recent_stores_.back() != first) return false;
  graph_[recent_stores_.pop_back()].flags &= ~kHasEffect;
  store(merged->value, merged->address, merged->access);
  return true;
}

NodeId Lowering::accept(const Node& node) {
  if (node.has(kHasEffect) || (node.has(kIsPinned) && !node.has(kReadsMemory))) return add(node);

  NodeId& entry = table_entry(node);
  if (entry) {
    Node& old = graph_[entry];
    const bool is_current = node.has(kIsPinned) ? entry.index >= memory_epoch_ : is_available(entry);
    if (is_current && old.has(kIsFloating) == node.has(kIsFloating)) {
      old.flags &= ~kSoleUse & (node.flags | ~kPoisonFlags);
      return entry;
    }
  } else {
    ++table_count_;
  }
  const NodeId id = entry = add(node);
  if (node.op <= Op::WideConst && node.op != Op::Undef && node.type.is_float()) float_constants_.push_back(id);
  if (table_count_ > table_.size() / 2) grow_table();
  return id;
}

NodeId Lowering::append(Op op, Type type, Nodes args, i64 imm) {
  Node node{.op = op, .flags = node_flags(traits_of(target, op)), .type = type, .imm = imm};
  graph_.set_args(node, args);
  if (op == Op::Load && !node.access().is_simple()) node.flags |= kHasEffect;
  return add(node);
}

NodeId Lowering::add(const Node& node) {
  const NodeId id = graph_.nodes.add(node);
  if (node.has(kIsFloating)) return id;
  Node& added = graph_[id];
  added.block = block_;
  added.flags |= kSoleUse;
  if (node.op == Op::Store && node.access().is_simple()) {
    recent_stores_.push_back(id);
  } else if (node.has(kIsPinned)) {
    recent_stores_.clear();
  }
  if (node.has(kHasEffect)) {
    memory_epoch_ = graph_.nodes.size();
    if (node.op == Op::Unreachable) graph_[block_].ends_unreachable = true;
  }
  return id;
}

void Lowering::forget_invariance() {
  for (Node& node : graph_.nodes) {
    if (node.op != Op::Load || node.has(kIsFloating)) continue;
    Access access = node.access();
    access.invariant = false;
    node.imm = access.imm();
  }
}

// The entry that holds a node like this one, or the empty one where it belongs.
NodeId& Lowering::table_entry(const Node& node) {
  const size_t mask = table_.size() - 1;
  size_t at = hash_of(graph_, node) & mask;
  while (table_[at] && !are_alike(graph_, graph_[table_[at]], node)) at = (at + 1) & mask;
  return table_[at];
}

void Lowering::grow_table() {
  for (const NodeId id : std::exchange(table_, graph_.arena.array<NodeId>(4 * table_.size())))
    if (id) table_entry(graph_[id]) = id;
}

}  // namespace tessera
