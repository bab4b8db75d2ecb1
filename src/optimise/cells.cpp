#include "optimise/cells.h"

#include "optimise/aliases.h"
#include "optimise/costs.h"

namespace tessera::optimise {
namespace {

constexpr u64 kLargestAlloca = 1024;
constexpr u32 kMostFields = 96;
constexpr u32 kMostCells = 48;
constexpr u32 kMostUntypedBytes = 64;  // that are only copied or filled
constexpr u32 kWidestJoinedBytes = 16;
constexpr unsigned kMostSharingRounds = 4;

bool is_scalar_integer(Type type) { return type.is_integer() && !type.is_vector(); }

// Whether an access that covers several cells can be put together from them at a fair cost.
bool may_span(const Cells::Field& field, std::span<const Cell> cells) {
  if (field.type.is_void() || (is_scalar_integer(field.type) && field.size <= kWidestJoinedBytes)) return true;
  if (!is_plain_bits(field.type)) return false;
  const auto is_lane = [&](const Cell& cell) { return cell.size == field.type.element().store_bytes(); };
  return field.size <= sizeof(u64) || (field.type.is_vector() && std::ranges::all_of(cells, is_lane));
}

}  // namespace

bool is_plain_bits(Type type) {
  if (type.is_pointer()) return !type.is_vector();
  return type != kF80 && (type.is_integer() || type.is_float()) && (!type.is_vector() || type.bits() % 8 == 0);
}

Cells::Cells(Function& function, const Shape& shape)
    : candidates(function.arena), function_(function), spots_(function.arena), copies_(function.arena) {
  for (const NodeId id : function.body(BlockId(0))) {
    if (!function.is_static_alloca(function[id])) continue;
    const u64 size = function.size_of_alloca(function[id]).value_or(~u64{0});
    if (size > kLargestAlloca) continue;
    spots_.resize(function.graph.nodes.size());
    candidates.push_back({id, static_cast<u32>(size), Vec<Field>(function.arena)});
    spots_[id] = {candidates.size(), 0};
  }
  if (candidates.empty()) return;
  for (const BlockId block : shape.order) {
    for (const NodeId id : function.body(block)) survey(id);
    for (const Edge& edge : function[block].edges)
      for (const NodeId arg : edge.args) refuse(function.resolve(arg));
  }
  bool has_changed = true;
  for (unsigned round = 0; has_changed && round < kMostSharingRounds; ++round) {
    has_changed = false;
    for (const Copy& copy : copies_) {
      has_changed |= share_fields(copy.to, copy.from, copy.size);
      has_changed |= share_fields(copy.from, copy.to, copy.size);
    }
  }
  for (Candidate& candidate : candidates) candidate.is_promoted = candidate.is_promoted && cut(candidate);
}

void Cells::refuse(NodeId pointer) {
  if (spots_[pointer].candidate != 0) candidates[spots_[pointer].candidate - 1].is_promoted = false;
}

void Cells::survey(NodeId id) {
  function_.resolve_operands(id);
  const Node& node = function_[id];
  const Nodes args = function_.graph.args(node);
  if (node.op == Op::Note) {
    const DebugRecord& record = function_.record_of(node);
    if (record.kind != DebugRecord::Kind::Declare || record.operands.size() != 1 || !record.operands[0].node) return;
    const NodeId object = function_.resolve(record.operands[0].node);
    if (function_[object].op != Op::Alloca || spots_[object].candidate == 0) return;
    if (NodeId& declaration = candidates[spots_[object].candidate - 1].declaration; !declaration) declaration = id;
    return;
  }
  if (std::ranges::none_of(args, [&](NodeId arg) { return spots_[arg].candidate != 0; })) return;
  if (node.op == Op::Offset) {
    spots_[id] = {spots_[args[0]].candidate, static_cast<i64>(static_cast<u64>(spots_[args[0]].offset) + node.imm)};
  } else if (node.op == Op::Load && node.access().is_simple()) {
    add_access(args[0], function_.module.store_size(node.type), node.type);
  } else if (node.op == Op::Store && node.access().is_simple()) {
    refuse(args[0]);
    if (is_rounded_by_store(function_, args[0])) refuse(args[1]);
    add_access(args[1], function_.module.store_size(function_.type_of(args[0])), function_.type_of(args[0]));
  } else if (const Known known = function_.known(node); known == Known::Copy || known == Known::Fill) {
    note_bytes(node, known);
  } else if (!is_marker(known)) {
    for (const NodeId arg : args) refuse(arg);
  }
}

void Cells::note_bytes(const Node& call, Known known) {
  const Nodes args = function_.graph.args(call).subspan(1);
  const bool is_plain = function_[args[2]].op == Op::Const && !is_volatile_call(function_, call);
  const u64 size = is_plain ? function_[args[2]].unsigned_imm() : ~u64{0};
  add_access(args[0], size, kVoid);
  if (known == Known::Fill) return;
  add_access(args[1], size, kVoid);
  if (spots_[args[0]].candidate != 0 && spots_[args[1]].candidate != 0)
    copies_.push_back({spots_[args[0]], spots_[args[1]], static_cast<u32>(size)});
}

void Cells::add_access(NodeId pointer, u64 size, Type type) {
  const Spot spot = spots_[pointer];
  if (spot.candidate == 0) return;
  Candidate& candidate = candidates[spot.candidate - 1];
  if (size == 0 || size > candidate.size || static_cast<u64>(spot.offset) > candidate.size - size)
    return refuse(pointer);
  add_field(candidate, {static_cast<u32>(spot.offset), static_cast<u32>(size), type});
}

// Says whether it is new.
bool Cells::add_field(Candidate& candidate, const Field& field) {
  const auto is_same = [&](const Field& old) {
    return old.offset == field.offset && old.size == field.size && old.type == field.type;
  };
  if (!candidate.is_promoted || std::ranges::any_of(candidate.fields, is_same)) return false;
  candidate.fields.push_back(field);
  candidate.is_promoted = candidate.fields.size() <= kMostFields;
  return true;
}

bool Cells::share_fields(Spot to, Spot from, u32 size) {
  Candidate &receiver = candidates[to.candidate - 1], &giver = candidates[from.candidate - 1];
  if (!giver.is_promoted) return false;
  bool has_changed = false;
  for (const Field& field : std::span<const Field>(giver.fields)) {
    if (field.offset < from.offset || field.offset + field.size > from.offset + size) continue;
    if (field.type.is_void() || is_plain_bits(field.type))
      has_changed |=
          add_field(receiver, {static_cast<u32>(field.offset - from.offset + to.offset), field.size, field.type});
  }
  return has_changed;
}

// Void for bytes that are only copied or filled; none if no one type can hold what all accesses put there.
std::optional<Type> Cells::type_for(const Candidate& candidate, u32 offset, u32 size) const {
  const Type bits = Type::integer(8 * size);
  Type chosen;
  bool is_typed = false, is_mixed = false, is_plain = true;
  for (const Field& field : candidate.fields) {
    if (field.offset > offset || field.offset + field.size < offset + size) continue;
    is_typed |= !field.type.is_void();
    is_plain &= field.type.is_void() || is_plain_bits(field.type);
    if (field.size != size || field.type.is_void()) {
      is_mixed = true;
    } else if (chosen.is_void()) {
      chosen = field.type;
    } else {
      is_mixed = true;
      // A pointer says more than its bits, and a vector stays in its own registers.
      const auto outranks = [&](Type a, Type b) { return a.is_vector() || (a.is_pointer() && b == bits); };
      chosen = outranks(chosen, field.type) ? chosen : outranks(field.type, chosen) ? field.type : bits;
    }
  }
  if (!is_typed) return kVoid;
  if (!is_mixed) return chosen;
  if (!is_plain) return {};
  const bool loses_bits = is_scalar_integer(chosen) || (chosen.is_float() && !function_.facts.floats_keep_their_bits);
  return chosen.is_void() || loses_bits ? bits : chosen;
}

bool Cells::cut(Candidate& candidate) {
  const Vec<Field>& fields = candidate.fields;
  if (fields.size() == 1 && !fields[0].type.is_void()) {
    candidate.cells = function_.arena.array(1, Cell{fields[0].offset, fields[0].size, fields[0].type});
    return true;
  }
  Vec<u32> cuts(function_.arena);
  for (const Field& field : fields) cuts.append({{field.offset, field.offset + field.size}});
  std::ranges::sort(cuts);
  cuts.resize(std::unique(cuts.begin(), cuts.end()) - cuts.begin());

  Vec<Cell> cells(function_.arena);
  u32 untyped = 0;
  for (u32 i = 0; i + 1 < cuts.size(); ++i) {
    const auto covers = [&](const Field& field) { return cuts[i] - field.offset < field.size; };
    if (std::ranges::none_of(fields, covers)) continue;
    const std::optional<Type> type = type_for(candidate, cuts[i], cuts[i + 1] - cuts[i]);
    if (!type) return false;
    if (!type->is_void()) {
      cells.push_back({cuts[i], cuts[i + 1] - cuts[i], *type});
      continue;
    }
    untyped += cuts[i + 1] - cuts[i];
    for (u32 at = cuts[i]; at < cuts[i + 1]; at += cells.back().size) {
      const u32 size =
          std::min(std::bit_floor(cuts[i + 1] - at), u32{1} << std::countr_zero(at | function_.word.store_bytes()));
      cells.push_back({at, size, Type::integer(8 * size)});
    }
  }
  candidate.cells = cells;
  const Spot start{static_cast<u32>(&candidate - candidates.data()) + 1};
  const auto is_served = [&](const Field& field) {
    const std::span<const Cell> covered = cells_at({start.candidate, field.offset}, field.size);
    return covered.size() == 1 || may_span(field, covered);
  };
  return cells.size() <= kMostCells && untyped <= kMostUntypedBytes && std::ranges::all_of(fields, is_served);
}

std::span<const Cell> Cells::cells_at(Spot spot, u64 size) const {
  const std::span<const Cell> all = candidates[spot.candidate - 1].cells;
  if (all.size() == 1) return all;
  const auto first =
      std::ranges::partition_point(all, [&](const Cell& cell) { return cell.offset + cell.size <= spot.offset; });
  return {first,
          std::partition_point(first, all.end(), [&](const Cell& cell) { return cell.offset < spot.offset + size; })};
}

}  // namespace tessera::optimise
