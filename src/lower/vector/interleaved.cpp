// Loads and stores of arrays of small structures, where one instruction has a register for each member.
#include <algorithm>

#include "lower/intrinsic/instructions.h"
#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

using Kind = VectorOrigin::Kind;

constexpr unsigned kLeastWays = 2, kMostWays = 4;
constexpr Service kLoads[] = {Service::InterleavedLoad2, Service::InterleavedLoad3, Service::InterleavedLoad4};
constexpr Service kStores[] = {Service::InterleavedStore2, Service::InterleavedStore3, Service::InterleavedStore4};

// How much of a member one instruction moves; void if the member has no such parts.
Type member_part(const Lowering& lowering, Type member) {
  if (!is_dense(lowering, member)) return kVoid;
  if (member.total_bits() % kPieceBits == 0) return integer_piece(member.bits());
  return member.total_bits() == kPieceBits / 2 ? member.as_integer() : kVoid;
}

// Each part of an access is aligned as the whole is, up to the size of half a piece.
NodeId alignment_operand(Lowering& lowering, Access access) {
  return lowering.constant(kI32, std::min(i64{1} << access.align_log2, i64{kPieceBytes / 2}));
}

// Where a mask starts, if every `step`th of its lanes from `first` on is `stride` more than the one before.
std::optional<unsigned> run_start(std::span<const i32> mask, unsigned first, unsigned step, unsigned stride) {
  if (mask[first] < 0) return std::nullopt;
  for (unsigned index = 0; first + index * step < mask.size(); ++index)
    if (const i32 lane = mask[first + index * step];
        lane >= 0 && lane != mask[first] + static_cast<i32>(index * stride))
      return std::nullopt;
  return mask[first];
}

Nodes load_members(Lowering& lowering, Type member, unsigned ways, NodeId address, NodeId align) {
  const Type part = member_part(lowering, member);
  const unsigned count = member.lanes() / part.lanes();
  const std::span<NodeId> pieces = lowering.arena.array<NodeId>(size_t{ways} * count);
  for (unsigned index = 0; index < count; ++index) {
    const NodeId args[] = {lowering.offset(address, i64{index} * ways * part.store_bytes()), align};
    const std::optional<Nodes> parts =
        use_instruction(lowering, kLoads[ways - kLeastWays], lowering.arena.array(ways, part), args);
    if (!parts) return {};
    for (unsigned way = 0; way < ways; ++way)
      pieces[way * count + index] =
          cast_piece(lowering, piece_type(lowering, member), pieces_of(lowering, (*parts)[way]).front());
  }
  const std::span<NodeId> members = lowering.arena.array<NodeId>(ways);
  for (unsigned way = 0; way < ways; ++way)
    members[way] = from_pieces(lowering, member, pieces.subspan(size_t{way} * count, count));
  return members;
}

}  // namespace

NodeId load_member(Lowering& lowering, NodeId loaded, std::span<const i32> mask) {
  const VectorOrigin* origin = origin_of(lowering, loaded, Kind::Loaded);
  const Type whole = lowering.type_of(loaded), member = whole.with_lanes(mask.size());
  const unsigned ways = whole.lanes() / mask.size();
  if (origin == nullptr || ways < 2 || ways > kMostWays || whole.lanes() % ways != 0 ||
      ways * mask.size() != whole.lanes() || member_part(lowering, member).is_void())
    return {};
  const unsigned way = run_start(mask, 0, 1, ways).value_or(ways);
  if (way >= ways) return {};
  Nodes members = origin->lanes;
  if (members.size() != ways || !lowering.is_available(members[way])) {
    if (!lowering.is_current_load(origin->sources[1])) return {};
    members = load_members(lowering, member, ways, origin->sources[0], origin->align);
    set_origin(lowering, loaded,
               {.kind = Kind::Loaded,
                .align = origin->align,
                .lanes = members,
                .sources = {origin->sources[0], origin->sources[1]}});
  }
  return members.empty() ? NodeId() : members[way];
}

NodeId remember_load(Lowering& lowering, NodeId value, NodeId address, Access access) {
  if (!lowering.info.optimise || lowering.strict_align || access.address_space != 0 ||
      !has_instruction(lowering, Service::InterleavedLoad2))
    return value;
  return with_origin(lowering, value,
                     {.kind = Kind::Loaded,
                      .align = alignment_operand(lowering, access),
                      .sources = {address, pieces_of(lowering, value).front()}});
}

NodeId remember_members(Lowering& lowering, NodeId shuffled, NodeId a, NodeId b, std::span<const i32> mask) {
  const Type type = lowering.type_of(shuffled);
  if (type.total_bits() <= kPieceBits || !lowering.info.optimise ||
      !has_instruction(lowering, Service::InterleavedStore2))
    return shuffled;
  for (unsigned ways = kLeastWays; ways <= kMostWays; ++ways) {
    const unsigned lanes = mask.size() / ways;
    if (mask.size() % ways != 0 || lanes < 2 || member_part(lowering, type.with_lanes(lanes)).is_void()) continue;
    Vec<unsigned> starts(lowering.arena);
    for (unsigned way = 0; way < ways; ++way)
      if (const std::optional<unsigned> start = run_start(mask, way, ways, 1);
          start && *start + lanes <= 2 * lowering.type_of(a).lanes())
        starts.push_back(*start);
    if (starts.size() != ways) continue;
    const std::span<NodeId> members = lowering.arena.array<NodeId>(ways);
    for (unsigned way = 0; way < ways; ++way)
      members[way] = shuffle_by(lowering, a, b, lanes, [&](unsigned lane) { return starts[way] + lane; });
    return with_origin(lowering, shuffled, {.kind = Kind::Members, .lanes = members});
  }
  return shuffled;
}

bool store_members(Lowering& lowering, NodeId value, NodeId address, Access access) {
  const VectorOrigin* origin = origin_of(lowering, value, Kind::Members);
  if (origin == nullptr || !access.is_simple() || access.address_space != 0 || lowering.strict_align) return false;
  const unsigned ways = origin->lanes.size();
  const Type member = lowering.type_of(origin->lanes.front()), part = member_part(lowering, member);
  const std::span<NodeId> args = lowering.arena.array(ways + 2, alignment_operand(lowering, access));
  for (unsigned index = 0; index < member.lanes() / part.lanes(); ++index) {
    for (unsigned way = 0; way < ways; ++way) {
      const NodeId piece =
          cast_piece(lowering, piece_of(part.element()), pieces_of(lowering, origin->lanes[way])[index]);
      args[way] = from_pieces(lowering, part, {&piece, 1});
    }
    args[ways] = lowering.offset(address, i64{index} * ways * part.store_bytes());
    if (!use_instruction(lowering, kStores[ways - kLeastWays], {}, args)) return false;
  }
  return true;
}

}  // namespace tessera::vectors
