// Legal vectors of two pieces. Legalisation works on pieces; where it did the same to two neighbours, one operation on
// the pair takes their place, and theirs die.
#include <algorithm>

#include "lower/intrinsic/instructions.h"
#include "lower/memory/merge_accesses.h"
#include "lower/vector/caches.h"
#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

using Kind = VectorOrigin::Kind;

constexpr unsigned kMaxDepth = 12;
constexpr unsigned kPairBytes = 2 * kPieceBytes;

NodeId without_casts(const Lowering& lowering, NodeId value) {
  while (lowering[value].op == Op::Bitcast && lowering.type_of(lowering[value].arg[0]).is_vector())
    value = lowering[value].arg[0];
  return value;
}

NodeId remember(Lowering& lowering, NodeId low, NodeId high, NodeId pair) {
  lowering.vector_caches.set_pair(low, high, pair);
  return pair;
}

NodeId recall(const Lowering& lowering, NodeId low, NodeId high) {
  const NodeId pair = lowering.vector_caches.pair(low, high);
  return pair && lowering.is_available(pair) ? pair : NodeId();
}

NodeId floating(Lowering& lowering, Op op, Type type, NodeId operand) {
  return lowering.accept({.op = op, .count = 1, .flags = kIsFloating, .type = type, .arg = {operand}});
}

NodeId load_pair_constant(Lowering& lowering, Type type, std::span<const u8> bytes) {
  for (const auto& [idiom, byte] : {std::pair(Op::ZeroVector, 0), std::pair(Op::OnesVector, 0xff)})
    if (std::ranges::count(bytes, byte) == kPairBytes && lowering.supports(idiom, type, kVoid))
      return lowering.make(idiom, type, {});
  for (const Type part : {kI32, kI64}) {
    const unsigned period = part.store_bytes();
    const Type parts = part.with_lanes(kPairBytes / period);
    if (!std::ranges::equal(bytes.subspan(period), bytes.first(kPairBytes - period)) ||
        !lowering.supports(Op::Replicate, parts, part))
      continue;
    const NodeId repeated = floating(lowering, Op::Replicate, parts, lowering.load_constant(part, bytes.first(period)));
    return parts == type ? repeated : floating(lowering, Op::Bitcast, type, repeated);
  }
  return lowering.load_constant(type, bytes);
}

NodeId pair_constants(Lowering& lowering, Type type, NodeId low, NodeId high) {
  if (lowering[low].op == Op::Undef) low = high;
  if (lowering[high].op == Op::Undef) high = low;
  const VectorOrigin *first = origin_of(lowering, low, Kind::Constant),
                     *second = origin_of(lowering, high, Kind::Constant);
  if (first == nullptr || second == nullptr) return lowering[low].op == Op::Undef ? lowering.undef(type) : NodeId();
  std::array<u8, kPairBytes> bytes;
  std::ranges::copy(second->bytes, std::ranges::copy(first->bytes, bytes.begin()).out);
  const NodeId pair = load_pair_constant(lowering, type, bytes);
  const NodeId uniform = low == high ? uniform_lane(lowering, low, type.lanes() / 2) : NodeId();
  set_origin(lowering, pair, {.kind = Kind::Halves, .uniform = uniform, .sources = {low, high}});
  return pair;
}

// The pair that a piece is a half of.
struct Half {
  NodeId pair;
  unsigned first_byte = 0;
};

Half half_in_pair(const Lowering& lowering, NodeId piece) {
  const Node& node = lowering[without_casts(lowering, piece)];
  if (node.op != Op::LowHalf && node.op != Op::HighHalf) return {};
  return {node.arg[0], node.op == Op::HighHalf ? kPieceBytes : 0};
}

// Two shuffled pieces as a choice among the 32-bit words of at most two pairs.
class WordShuffle {
 public:
  explicit WordShuffle(Lowering& lowering) : lowering_(lowering) { words_.fill(-1); }

  bool add(NodeId piece, unsigned first_word) {
    const VectorOrigin* origin = origin_of(lowering_, piece, Kind::Shuffle);
    if (origin != nullptr && widest_unit(origin->mask) < 4) return false;
    for (unsigned byte = 0; byte < kPieceBytes && lowering_[piece].op != Op::Undef; ++byte) {
      const int source = origin != nullptr ? origin->mask[byte] : static_cast<int>(byte);
      if (source == kAnyByte) continue;
      if (source == kZeroByte) return false;
      const Half half = half_in_pair(lowering_, origin != nullptr ? origin->sources[source / kPieceBytes] : piece);
      const unsigned index = !pairs_[0] || pairs_[0] == half.pair ? 0 : 1;
      if (!half.pair || (pairs_[index] && pairs_[index] != half.pair)) return false;
      pairs_[index] = half.pair;
      words_[first_word + byte / 4] = static_cast<int>(index * kPairBytes + half.first_byte + source % kPieceBytes) / 4;
    }
    return true;
  }

  bool mixes_halves_of_one() const {
    for (int word = 0; word < kWords && !pairs_[1]; ++word)
      if (words_[word] >= 0 && words_[word] / 4 != word / 4) return true;
    return false;
  }

  NodeId make() {
    if (!pairs_[0] || !has_instruction(lowering_, Service::Permute)) return {};
    if (!pairs_[1]) return permuted(0);
    i64 from_second = 0;
    for (int word = 0; word < kWords; ++word) from_second |= i64{words_[word] >= kWords ? 1 : 0} << word;
    return use_instruction(lowering_, Service::Blend, kType,
                           {permuted(0), permuted(1), lowering_.constant(kI32, from_second)});
  }

 private:
  static constexpr int kWords = 8;
  static constexpr Type kType = kI32.with_lanes(kWords), kDoubles = kI64.with_lanes(kWords / 2);

  NodeId permuted(int index) {
    const std::span<NodeId> lanes = lowering_.arena.array<NodeId>(kWords);
    bool stays = true, moves_doubles = true;
    i64 doubles = 0;
    for (int word = 0; word < kWords; ++word) {
      const auto source = [&](int at) {
        return words_[at] >= 0 && words_[at] / kWords == index ? words_[at] % kWords : at;
      };
      lanes[word] = lowering_.constant(kI32, source(word));
      stays &= source(word) == word;
      moves_doubles &= source(word) == (source(word & ~1) & ~1) + word % 2;
      doubles |= i64{source(word) / 2} << (word & ~1);
    }
    const auto as = [&](Type type, NodeId value) { return lowering_.convert(Op::Bitcast, type, value); };
    if (stays) return as(kType, pairs_[index]);
    if (moves_doubles)
      return as(kType, use_instruction(lowering_, Service::Permute, kDoubles,
                                       {as(kDoubles, pairs_[index]), lowering_.constant(kI32, doubles)}));
    return use_instruction(lowering_, Service::Permute, kType,
                           {as(kType, pairs_[index]), build_vector(lowering_, kType, lanes)});
  }

  Lowering& lowering_;
  NodeId pairs_[2];
  std::array<int, kWords> words_;
};

class Fuser {
 public:
  explicit Fuser(Lowering& lowering) : lowering_(lowering) {}

  // With `may_join`, some operands may have to be put together first.
  NodeId fuse(NodeId low, NodeId high, bool may_join, unsigned depth = 0) {
    const Type type = pair_of(lowering_.type_of(low));
    if (const NodeId constant = pair_constants(lowering_, type, low, high)) return constant;
    const NodeId a = without_casts(lowering_, low), b = without_casts(lowering_, high);
    NodeId pair = recall(lowering_, a, b);
    if (!pair && depth < kMaxDepth && ++work_ < kMaxWork) {
      pair = directly(a, b);
      WordShuffle words(lowering_);
      const bool is_shuffle = !pair && words.add(low, 0) && words.add(high, 4);
      if (!pair && !(is_shuffle && words.mixes_halves_of_one())) pair = alike(lowering_[a], lowering_[b], false, depth);
      // What a shuffle leaves undefined may matter to another holder of the same pieces, so it is not remembered.
      if (const NodeId shuffled = !pair && is_shuffle ? words.make() : NodeId())
        return lowering_.convert(Op::Bitcast, type, shuffled);
      if (!pair && may_join) pair = alike(lowering_[a], lowering_[b], true, depth);
      if (pair) remember(lowering_, a, b, pair);
    }
    return pair ? lowering_.convert(Op::Bitcast, type, pair) : pair;
  }

 private:
  static constexpr unsigned kMaxWork = 200;

  NodeId directly(NodeId low, NodeId high) {
    const Node a = lowering_[low], b = lowering_[high];
    const Type type = pair_of(a.type);
    if (lowering_.is_current_load(low) && lowering_.is_current_load(high) && are_adjacent_loads(lowering_, a, b))
      return lowering_.load(type, a.arg[0], a.access());
    if (a.op == b.op && (a.op == Op::PackSigned || a.op == Op::PackUnsigned)) return packed(a, b);
    if (a.count != 1 || b.count != 1 || a.arg[0] != b.arg[0]) return {};
    if (a.op == Op::LowHalf && b.op == Op::HighHalf) return a.arg[0];
    const Op extension = a.op == Op::ZExtLow && b.op == Op::ZExtUpper   ? Op::ZExt
                         : a.op == Op::SExtLow && b.op == Op::SExtUpper ? Op::SExt
                                                                        : Op::Undef;
    return lowering_.supports(extension, type, lowering_.type_of(a.arg[0]))
               ? lowering_.make(extension, type, {a.arg[0]})
               : NodeId();
  }

  // Packing two pairs half by half leaves the middle quarters swapped.
  NodeId packed(const Node& a, const Node& b) {
    constexpr i64 kSwapMiddle = 0b11'01'10'00;
    const Type type = pair_of(a.type), quarters = kI64.with_lanes(4);
    if (a.type != b.type || !has_operation(a.op, type, pair_of(lowering_.type_of(a.arg[0])))) return {};
    const NodeId first = fuse(a.arg[0], a.arg[1], false, kMaxDepth - 2),
                 second = fuse(b.arg[0], b.arg[1], false, kMaxDepth - 2);
    if (!first || !second) return {};
    const NodeId mixed = lowering_.convert(Op::Bitcast, quarters, lowering_.make(a.op, type, {first, second}));
    return use_instruction(lowering_, Service::Permute, quarters, {mixed, lowering_.constant(kI32, kSwapMiddle)});
  }

  bool has_operation(Op op, Type type, Type operand) const {
    return lowering_.supports(op, type, operand) ||
           lowering_.target.works_by_halves(op, type, operand, lowering_.info.features);
  }

  NodeId alike(Node a, const Node b, bool may_join, unsigned depth) {
    if (a.op != b.op || a.type != b.type || a.count == 0 || a.count > Node::kInline || a.has(kIsPinned) ||
        a.op == Op::Load)
      return {};
    const Type operand = lowering_.type_of(a.arg[0]);
    if (a.op == Op::Bitcast || operand != lowering_.type_of(b.arg[0]) || operand.total_bits() > kPieceBits ||
        !has_operation(a.op, pair_of(a.type), pair_of(operand)))
      return {};
    NodeId args[Node::kInline];
    int gain = 1;
    for (unsigned i = 0; i < a.count; ++i) {
      if (!lowering_.type_of(a.arg[i]).is_vector()) {
        if (a.arg[i] != b.arg[i]) return {};
        args[i] = a.arg[i];
      } else if (args[i] = fuse(a.arg[i], b.arg[i], may_join, depth + 1); !args[i]) {
        if (!may_join) return {};
        --gain;
      } else if (!is_constant(lowering_, a.arg[i])) {
        ++gain;
      }
    }
    if (gain <= 0) return {};
    for (unsigned i = 0; i < a.count; ++i)
      if (!args[i])
        args[i] = lowering_.make(Op::JoinHalves, pair_of(lowering_.type_of(a.arg[i])), {a.arg[i], b.arg[i]});
    std::copy_n(args, a.count, a.arg);
    a.type = pair_of(a.type);
    a.flags &= b.flags & ~kSoleUse;
    return lowering_.accept(a);
  }

  Lowering& lowering_;
  unsigned work_ = 0;
};

}  // namespace

Nodes halves_of(Lowering& lowering, NodeId pair) {
  const Type type = lowering.type_of(pair), piece = piece_of(type.element());
  const NodeId whole = without_casts(lowering, pair);
  const Node node = lowering[whole];
  const VectorOrigin* origin = origin_of(lowering, pair, Kind::Halves);
  const std::span<NodeId> halves = lowering.arena.array<NodeId>(2);
  for (const unsigned index : {0, 1}) {
    const unsigned offset = index * kPieceBytes;
    if (origin != nullptr || node.op == Op::JoinHalves)
      halves[index] = origin != nullptr ? origin->sources[index] : node.arg[index];
    else if (node.op == Op::Undef)
      halves[index] = lowering.undef(piece);
    else if (lowering.is_current_load(whole))
      halves[index] = lowering.load(piece, lowering.offset(node.arg[0], offset), node.access().at_offset(offset));
    else
      halves[index] = lowering.make(index == 0 ? Op::LowHalf : Op::HighHalf, piece_of(node.type.element()), {whole});
  }
  if (node.op == Op::Load && origin == nullptr) remember(lowering, halves[0], halves[1], whole);
  for (NodeId& half : halves) half = cast_piece(lowering, piece, half);
  return halves;
}

NodeId fuse_halves(Lowering& lowering, NodeId low, NodeId high) { return Fuser(lowering).fuse(low, high, true); }

NodeId join_halves(Lowering& lowering, NodeId low, NodeId high) {
  const NodeId fused = fuse_halves(lowering, low, high);
  return fused ? fused : lowering.make(Op::JoinHalves, pair_of(lowering.type_of(low)), {low, high});
}

Nodes fuse_neighbours(Lowering& lowering, Nodes given) {
  const std::span<NodeId> pieces = lowering.arena.copy(given);
  for (size_t i = 0; i + 1 < pieces.size(); i += 2)
    if (const NodeId pair = fuse_halves(lowering, pieces[i], pieces[i + 1]))
      // Nothing is gained by forgetting that all lanes are one scalar.
      if (!uniform_lane(lowering, pieces[i], lowering.type_of(pieces[i]).lanes()))
        std::ranges::copy(halves_of(lowering, pair), &pieces[i]);
  return pieces;
}

}  // namespace tessera::vectors
