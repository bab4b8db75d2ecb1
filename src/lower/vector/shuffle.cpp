// Shuffles of legal vectors: by the search where it finds a way, and otherwise by taking the mask apart.
#include <algorithm>

#include "lower/vector/search.h"

namespace tessera::vectors {
namespace {

using Kind = VectorOrigin::Kind;

constexpr Type kBytes = integer_piece(8), kWords = integer_piece(16);
constexpr int kSecond = kPieceBytes;  // the first byte of the second source

struct Request {
  NodeId sources[2];
  ByteMask mask = any_bytes();

  // Fails if that takes a third source. Bytes that are undefined or known to be zero take none.
  bool take(const Lowering& lowering, unsigned byte, NodeId source, unsigned source_byte) {
    if (!source || lowering[source].op == Op::Undef) return true;
    const VectorOrigin* constant = origin_of(lowering, source, Kind::Constant);
    if (constant != nullptr && constant->bytes == PieceBytes{}) {
      mask[byte] = kZeroByte;
      return true;
    }
    const unsigned index = !sources[0] || sources[0] == source ? 0 : 1;
    if (sources[index] && sources[index] != source) return false;
    sources[index] = source;
    mask[byte] = static_cast<i8>(index * kPieceBytes + source_byte);
    return true;
  }
  bool take_from(const Lowering& lowering, unsigned byte, const NodeId (&from)[2], i8 source_byte) {
    if (source_byte >= 0) return take(lowering, byte, from[source_byte / kSecond], source_byte % kSecond);
    mask[byte] = source_byte;
    return true;
  }
  bool has_zeros() const { return std::ranges::count(mask, kZeroByte) != 0; }
};

Request normalised(const Lowering& lowering, NodeId a, NodeId b, const ByteMask& mask) {
  Request request;
  for (unsigned byte = 0; byte < kPieceBytes; ++byte) request.take_from(lowering, byte, {a, b}, mask[byte]);
  return request;
}

// The same shuffle from the sources of those sources that are shuffles themselves.
std::optional<Request> composed(const Lowering& lowering, const Request& outer) {
  const VectorOrigin* inner[2] = {};
  for (const unsigned index : {0, 1})
    if (outer.sources[index]) inner[index] = origin_of(lowering, outer.sources[index], Kind::Shuffle);
  if (inner[0] == nullptr && inner[1] == nullptr) return std::nullopt;
  Request request;
  for (unsigned byte = 0; byte < kPieceBytes; ++byte) {
    const i8 source = outer.mask[byte];
    const VectorOrigin* origin = source < 0 ? nullptr : inner[source / kSecond];
    if (!(origin == nullptr ? request.take_from(lowering, byte, outer.sources, source)
                            : request.take_from(lowering, byte, origin->sources, origin->mask[source % kSecond])))
      return std::nullopt;
  }
  return request;
}

// None unless every source is a constant.
NodeId fold(Lowering& lowering, Type type, const Request& request) {
  if (request.mask == any_bytes()) return lowering.undef(type);
  std::optional<u8> known[kPieceBytes];
  for (unsigned byte = 0; byte < kPieceBytes; ++byte) {
    const i8 source = request.mask[byte];
    if (source == kZeroByte) known[byte] = 0;
    if (source < 0) continue;
    const VectorOrigin* constant = origin_of(lowering, request.sources[source / kSecond], Kind::Constant);
    if (constant == nullptr) return {};
    known[byte] = constant->bytes[source % kSecond];
  }
  // Undefined lanes repeat the one before, so that a splat stays one.
  PieceBytes bytes{};
  const unsigned lane_bytes = type.bits() / 8;
  for (unsigned byte = 0; byte < kPieceBytes; ++byte)
    bytes[byte] = known[byte].value_or(byte < lane_bytes ? 0 : bytes[byte - lane_bytes]);
  return constant_piece(lowering, type, bytes);
}

ShuffleSearch new_search(const Lowering& lowering) {
  return {{lowering.target.shuffles, lowering.target.shuffle_count}, lowering.info.features};
}

NodeId emit(Lowering& lowering, const Request& request, const ShuffleSearch& search) {
  NodeId made[ShuffleSearch::kMaxCost];
  const auto value = [&](i8 operand, Type type) {
    if (operand == ShuffleSearch::kZeros) return constant_piece(lowering, type, {});
    if (operand == ShuffleSearch::kAnything) return lowering.undef(type);
    return operand >= 0 ? made[operand] : request.sources[operand == ShuffleSearch::kFirstSource ? 0 : 1];
  };
  unsigned count = 0;
  for (const ShuffleSearch::Step& step : search.steps()) {
    const ShuffleForm& form = *step.form;
    NodeId args[3];
    unsigned size = 0;
    for (; size < form.inputs; ++size) {
      // Any operand will do for one that does not matter, and the other is in a register already.
      const i8 operand = step.operands[step.operands[size] == ShuffleSearch::kAnything ? 1 - size : size];
      args[size] = cast_piece(lowering, form.type, value(operand, form.type));
    }
    if (form.immediate != ShuffleForm::kNoImmediate) args[size++] = lowering.constant(kI32, step.immediate);
    made[count++] = lowering.make(form.op, form.type, Nodes(args, size));
  }
  return value(search.result(), kBytes);
}

template <class Test>
ByteMask only_where(ByteMask mask, Test test) {
  for (i8& source : mask)
    if (source != kAnyByte && !test(source)) source = kAnyByte;
  return mask;
}

NodeId defined_bytes(Lowering& lowering, const ByteMask& mask) {
  PieceBytes bytes;
  std::ranges::transform(mask, bytes.begin(), [](i8 source) { return source == kAnyByte ? 0 : 0xff; });
  return constant_piece(lowering, kBytes, bytes);
}

NodeId zero_by_masking(Lowering& lowering, const Request& request) {
  const ByteMask kept = only_where(request.mask, [](i8 source) { return source != kZeroByte; });
  const NodeId defined = defined_bytes(lowering, kept);
  return lowering.binary(Op::And, shuffle_bytes(lowering, kBytes, request.sources[0], request.sources[1], kept),
                         defined);
}

bool only_zeroes_bytes(const Request& request) {
  for (int byte = 0; byte < kSecond; ++byte)
    if (request.mask[byte] >= 0 && request.mask[byte] != byte) return false;
  return request.has_zeros();
}

// Shuffles the bytes that pass `test` apart from the others, and blends the two.
template <class Test>
NodeId blend_two_shuffles(Lowering& lowering, const Request& request, Test test) {
  const auto [a, b] = request.sources;
  const ByteMask passed = only_where(request.mask, test);
  const ByteMask others = only_where(request.mask, [&](i8 source) { return !test(source); });
  const NodeId first = shuffle_bytes(lowering, kBytes, a, b, passed);
  const NodeId second = shuffle_bytes(lowering, kBytes, a, b, others);
  Request merge{{first, second}};
  for (int byte = 0; byte < kSecond; ++byte)
    if (request.mask[byte] != kAnyByte)
      merge.mask[byte] = static_cast<i8>(byte + (passed[byte] == kAnyByte ? kSecond : 0));
  if (ShuffleSearch search = new_search(lowering); search.run(merge.mask, 1)) return emit(lowering, merge, search);
  return blend(lowering, defined_bytes(lowering, passed), first, second);
}

bool looks_up_both(const Lowering& lowering, const Request& request) {
  return request.sources[1] && !request.has_zeros() && lowering.supports(Op::LookUpTwo, kBytes);
}

NodeId look_up(Lowering& lowering, const Request& request) {
  if (looks_up_both(lowering, request)) {
    PieceBytes indices;
    std::ranges::transform(request.mask, indices.begin(), [](i8 source) { return std::max<i8>(source, 0); });
    return lowering.make(Op::LookUpTwo, kBytes,
                         {cast_piece(lowering, kBytes, request.sources[0]),
                          cast_piece(lowering, kBytes, request.sources[1]), constant_piece(lowering, kBytes, indices)});
  }
  NodeId result;
  for (const int index : {0, 1}) {
    if (!request.sources[index]) continue;
    PieceBytes indices;
    std::ranges::transform(request.mask, indices.begin(), [&](i8 source) {
      return source >= 0 && source / kSecond == index ? source % kSecond : 0xff;
    });
    const NodeId selectors = constant_piece(lowering, kBytes, indices);
    const NodeId found =
        lowering.binary(Op::LookUpBytes, cast_piece(lowering, kBytes, request.sources[index]), selectors);
    result = result ? lowering.binary(Op::Or, result, found) : found;
  }
  return result;
}

// The lane of the sources that each lane takes, or a negative number; `unit` is no wider than the mask allows.
std::array<int, kPieceBytes> source_lanes(const ByteMask& mask, unsigned unit) {
  std::array<int, kPieceBytes> lanes;
  lanes.fill(-1);
  for (unsigned byte = 0; byte < kPieceBytes; ++byte)
    if (mask[byte] >= 0) lanes[byte / unit] = mask[byte] / static_cast<int>(unit);
  return lanes;
}

unsigned lanes_out_of_place(const ByteMask& mask, unsigned unit) {
  const auto lanes = source_lanes(mask, unit);
  unsigned count = 0;
  for (int lane = 0; lane < kSecond; ++lane) count += lanes[lane] >= 0 && lanes[lane] != lane ? 1 : 0;
  return count;
}

NodeId move_lanes_singly(Lowering& lowering, const Request& request, unsigned unit) {
  const Type type = integer_piece(8 * unit);
  const auto lanes = source_lanes(request.mask, unit);
  NodeId result = cast_piece(lowering, type, request.sources[0]);
  for (unsigned lane = 0; lane < type.lanes(); ++lane) {
    if (lanes[lane] < 0 || lanes[lane] == static_cast<int>(lane)) continue;
    const NodeId source = cast_piece(lowering, type, request.sources[lanes[lane] / type.lanes()]);
    result = replace_lane(lowering, result, extract_from_piece(lowering, source, lanes[lane] % type.lanes()), lane);
  }
  return result;
}

// Extends the bytes of one source to 16 bits, shuffles those, and packs them again.
NodeId shuffle_as_words(Lowering& lowering, const Request& request) {
  const NodeId bytes = cast_piece(lowering, kBytes, request.sources[0]), zero = constant_piece(lowering, kBytes, {});
  NodeId words[2], halves[2];
  for (const unsigned half : {0, 1}) words[half] = interleave(lowering, bytes, zero, half != 0);
  for (const unsigned half : {0, 1}) {
    ByteMask mask = any_bytes();
    for (unsigned lane = 0; lane < kWords.lanes(); ++lane)
      if (const i8 source = request.mask[half * kWords.lanes() + lane]; source >= 0) set_lane(mask, 2, lane, source);
    halves[half] = shuffle_bytes(lowering, kWords, words[0], words[1], mask);
  }
  return lowering.make(Op::PackUnsigned, kBytes,
                       {halves[0], lowering[halves[1]].op == Op::Undef ? halves[0] : halves[1]});
}

NodeId take_apart(Lowering& lowering, const Request& request) {
  constexpr unsigned kFewLanes = 3;
  if (lowering.supports(Op::LookUpBytes, kBytes)) return look_up(lowering, request);
  if (request.has_zeros()) return zero_by_masking(lowering, request);
  const unsigned unit = widest_unit(request.mask);
  if (unit == 2 && lanes_out_of_place(request.mask, unit) <= kFewLanes)
    return move_lanes_singly(lowering, request, unit);
  if (request.sources[1]) return blend_two_shuffles(lowering, request, [](i8 source) { return source < kSecond; });
  if (unit == 1 && lowering.supports(Op::PackUnsigned, kBytes, kWords)) return shuffle_as_words(lowering, request);
  const auto in_first_half = [](i8 source) { return source < kSecond / 2; };
  const ByteMask first_half = only_where(request.mask, in_first_half);
  if (first_half != request.mask && first_half != any_bytes())
    return blend_two_shuffles(lowering, request, in_first_half);
  return move_lanes_singly(lowering, request, unit);
}

// Settles on the request or on its composition, whichever the search does better on.
NodeId by_search(Lowering& lowering, Request& request, unsigned max_cost) {
  if (only_zeroes_bytes(request)) max_cost = std::min(max_cost, 1U);
  ShuffleSearch direct = new_search(lowering), through = new_search(lowering);
  const bool found = direct.run(request.mask, max_cost);
  if (!found || direct.cost() != 0) {
    const std::optional<Request> other = composed(lowering, request);
    if (other && other->sources[0] && through.run(other->mask, found ? direct.cost() : max_cost)) {
      request = *other;
      return emit(lowering, request, through);
    }
  }
  if (found) return emit(lowering, request, direct);
  return only_zeroes_bytes(request) ? zero_by_masking(lowering, request) : NodeId();
}

NodeId finish(Lowering& lowering, Type type, const Request& request, NodeId result) {
  if (result == request.sources[0]) return cast_piece(lowering, type, result);
  return with_origin(
      lowering, cast_piece(lowering, type, result),
      {.kind = Kind::Shuffle, .sources = {request.sources[0], request.sources[1]}, .mask = request.mask});
}

}  // namespace

bool is_one_instruction(const Lowering& lowering, const ByteMask& mask) { return new_search(lowering).run(mask, 1); }

NodeId shuffle_cheaply(Lowering& lowering, Type type, NodeId a, NodeId b, const ByteMask& mask) {
  Request request = normalised(lowering, a, b, mask);
  if (const NodeId constant = fold(lowering, type, request)) return constant;
  const NodeId result = by_search(lowering, request, ShuffleSearch::kMaxCost);
  return result ? finish(lowering, type, request, result) : NodeId();
}

NodeId shuffle_bytes(Lowering& lowering, Type type, NodeId a, NodeId b, const ByteMask& mask) {
  Request request = normalised(lowering, a, b, mask);
  if (const NodeId constant = fold(lowering, type, request)) return constant;
  const bool is_one_lookup =
      looks_up_both(lowering, request) || (!request.sources[1] && lowering.supports(Op::LookUpBytes, kBytes));
  const NodeId found = by_search(lowering, request, is_one_lookup ? 1 : ShuffleSearch::kMaxCost);
  return finish(lowering, type, request, found ? found : take_apart(lowering, request));
}

NodeId interleave(Lowering& lowering, NodeId low, NodeId high, bool second_half) {
  const Type type = lowering.type_of(low);
  const unsigned half = type.lanes() / 2, low_place = lowering.target.big_endian ? 1 : 0;
  ByteMask mask;
  for (unsigned lane = 0; lane < half; ++lane) {
    const unsigned source = lane + (second_half ? half : 0);
    set_lane(mask, type.bits() / 8, 2 * lane + low_place, source);
    set_lane(mask, type.bits() / 8, 2 * lane + 1 - low_place, type.lanes() + source);
  }
  return shuffle_bytes(lowering, integer_piece(2 * type.bits()), low, high, mask);
}

}  // namespace tessera::vectors
