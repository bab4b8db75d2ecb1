// Chooses the way down for an operation on vectors.
#include <algorithm>

#include "lower/intrinsic/instructions.h"
#include "lower/vector/vector.h"

namespace tessera {
namespace vectors {
namespace {

bool is_saturating(Op op) { return op >= Op::SAddSat && op <= Op::USubSat; }

Service on_half_piece(Op saturating) {
  switch (saturating) {
    case Op::SAddSat: return Service::ShortSAddSat;
    case Op::UAddSat: return Service::ShortUAddSat;
    case Op::SSubSat: return Service::ShortSSubSat;
    default: return Service::ShortUSubSat;
  }
}

NodeId saturate_half_piece(Lowering& lowering, const Node& node) {
  if (!is_saturating(node.op) || node.type.total_bits() != kPieceBits / 2) return {};
  if (is_constant(lowering, node.arg[0]) && is_constant(lowering, node.arg[1])) return {};
  return use_instruction(lowering, on_half_piece(node.op), node.type, {node.arg[0], node.arg[1]});
}

std::optional<Service> service_on_halves(Op op) {
  switch (op) {
    case Op::FAdd: return Service::HalvesFAdd;
    case Op::FSub: return Service::HalvesFSub;
    case Op::FMul: return Service::HalvesFMul;
    case Op::FDiv: return Service::HalvesFDiv;
    case Op::Fma:
    case Op::FMulAdd: return Service::HalvesFma;
    case Op::Sqrt: return Service::HalvesSqrt;
    default: return std::nullopt;
  }
}

// No vector of halves is legal, but a target may have instructions for their arithmetic.
NodeId compute_with_halves(Lowering& lowering, const Node& node) {
  const std::optional<Service> service = service_on_halves(node.op);
  if (!service || !is_packed(lowering, node.type) || !has_instruction(lowering, *service)) return {};
  const Type piece = piece_of(kF16);
  const std::span<NodeId> results = lowering.arena.array<NodeId>(piece_count(node.type.lanes(), piece));
  const std::span<NodeId> args = lowering.arena.array<NodeId>(node.count);
  for (size_t index = 0; index < results.size(); ++index) {
    for (size_t i = 0; i < args.size(); ++i)
      args[i] = from_pieces(lowering, piece, pieces_of(lowering, node.arg[i]).subspan(index, 1));
    const std::optional<Nodes> made = use_instruction(lowering, *service, {&piece, 1}, args);
    if (!made) return {};
    results[index] = pieces_of(lowering, made->front())[0];
  }
  return from_pieces(lowering, node.type, results);
}

// LLVM's optimiser moves the shuffles of both operands to after the operation, where it would saturate in lanes that
// the program never gave it. This moves them back.
NodeId shuffle_before_saturating(Lowering& lowering, NodeId value, std::span<const i32> mask) {
  const Node node = lowering[value];
  const Type half = node.type.with_lanes(mask.size());
  if (!is_saturating(node.op) || !node.has(kSoleUse) || half.total_bits() != kPieceBits / 2 ||
      !has_instruction(lowering, on_half_piece(node.op)))
    return {};
  const NodeId first = shuffle(lowering, node.arg[0], {}, mask);
  return lowering.binary(node.op, first, shuffle(lowering, node.arg[1], {}, mask));
}

NodeId lower_shuffle(Lowering& lowering, NodeId a, NodeId b, std::span<const i32> mask) {
  if (lowering[b].op == Op::Undef)
    if (const NodeId result = shuffle_before_saturating(lowering, a, mask)) return result;
  // A shuffle that moves nothing leaves no trace, but what raises flags must know that one lane alone is in use.
  const NodeId result = shuffle(lowering, a, b, mask);
  const bool uses_one_lane = mask[0] >= 0 && std::ranges::all_of(mask.subspan(1), [](i32 lane) { return lane < 0; });
  if (!uses_one_lane || is_undefined_lane(lowering, result, mask.size() - 1)) return result;
  return keep_first_lane(lowering, result);
}

// None for an operation that works lane by lane.
std::optional<NodeId> lower_whole_vector(Lowering& lowering, const Node& node) {
  const Nodes args = lowering.args(node);
  switch (node.op) {
    case Op::BuildVector: return build_vector(lowering, node.type, args);
    case Op::Splat: return splat(lowering, node.type, args[0]);
    case Op::ExtractLane: return extract_lane(lowering, args[0], args[1]);
    case Op::InsertLane: return insert_lane(lowering, args[0], args[1], args[2]);
    case Op::Shuffle: return lower_shuffle(lowering, args[0], args[1], lowering.graph().masks[node.imm]);
    case Op::Bitcast: return lower_bitcast(lowering, node.type, args[0]);
    case Op::Load: return load_vector(lowering, node.type, args[0], node.access());
    case Op::Store: store_vector(lowering, args[0], args[1], node.access()); return NodeId();
    default: return std::nullopt;
  }
}

NodeId lower_without_scalarising(Lowering& lowering, const Node& node) {
  if (node.op == Op::Select) return lower_select(lowering, node);
  if (is_compare(node.op)) return lower_compare(lowering, node);
  if (node.op >= Op::Trunc && node.op <= Op::UiToFp) return lower_conversion(lowering, node);
  if (const NodeId result = saturate_half_piece(lowering, node)) return result;
  if (node.type.element() == kF16)
    if (const NodeId result = compute_with_halves(lowering, node)) return result;
  return lower_lanewise(lowering, node);
}

bool is_for_pieces(Op op) { return op >= Op::ZeroVector && op <= Op::FpToSiLow; }

}  // namespace
}  // namespace vectors

NodeId legalise_vector(Lowering& lowering, const Node& node) {
  using namespace vectors;
  if (const std::optional<NodeId> result = lower_whole_vector(lowering, node)) return *result;
  if (is_for_pieces(node.op)) {
    const NodeId expanded = lowering.target.expand(lowering, node);
    TESSERA_CHECK(expanded);
    return expanded;
  }
  if (const NodeId result = lower_idiom(lowering, node)) return result;
  const NodeId result = lower_without_scalarising(lowering, node);
  return result ? remember_for_idioms(lowering, node, result) : scalarise(lowering, node);
}

}  // namespace tessera
