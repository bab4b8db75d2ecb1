// Each cell of a promoted alloca is a variable. An access of one cell converts its value, and a wider one joins the
// cells' bits or takes its own apart, in the order in which they would lie in memory. Simplifying cleans that up.
#include "optimise/cells.h"
#include "optimise/costs.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

class Promoter {
 public:
  Promoter(Function& function, const Shape& shape, Cells& cells)
      : function_(function),
        shape_(shape),
        cells_(cells),
        dominators_(dominators_of(function)),
        variables_(function, shape, dominators_),
        descriptions_(function.arena),
        out_(function.arena) {}

  void run() {
    for (Cells::Candidate& candidate : cells_.candidates) {
      if (!candidate.is_promoted) continue;
      for (Cell& cell : candidate.cells) {
        cell.variable = variables_.add(cell.type);
        descriptions_.add(describe(candidate, cell));
      }
    }
    for (const BlockId block : shape_.order)
      for (const NodeId id : function_.body(block)) note_accesses(function_[id], block);
    variables_.place_phis();
    for (const BlockId block : dominator_order(function_, shape_, dominators_)) rewrite_block(block);
  }

 private:
  // What a node does to promoted allocas. Either spot may be none.
  struct Transfer {
    Spot to, from;
    u64 size = 0;
    Known known = Known::Nothing;
  };
  struct Description {
    NodeId declaration;
    const DebugNode* expression = nullptr;
  };

  Transfer transfer_of(const Node& node) const {
    const auto size_of = [&](Type type) { return function_.module.store_size(type); };
    if (node.op == Op::Load) {
      const Spot from = cells_.spot_of(node.arg[0]);
      return {.from = from, .size = from.candidate != 0 ? size_of(node.type) : 0};
    }
    if (node.op == Op::Store) {
      const Spot to = cells_.spot_of(node.arg[1]);
      return {.to = to, .size = to.candidate != 0 ? size_of(function_.type_of(node.arg[0])) : 0};
    }
    if (node.op != Op::Intrinsic) return {};
    const Nodes args = function_.graph.args(node);
    const Known known = function_.known(node);
    if (known == Known::Copy || known == Known::Fill)
      return {cells_.spot_of(args[1]), cells_.spot_of(args[2]), function_[args[3]].unsigned_imm(), known};
    if (!is_marker(known)) return {};
    // An older marker gives a size. One that covers only a part is taken to say nothing.
    const Spot to = cells_.spot_of(args.back());
    const u64 size = to.candidate != 0 ? cells_.candidates[to.candidate - 1].size : 0;
    const bool is_whole = to.offset == 0 && (args.size() == 2 || static_cast<u64>(function_[args[1]].imm) >= size);
    return {.to = to, .size = is_whole && known == Known::LifetimeStart ? size : 0, .known = known};
  }

  std::span<const Cell> cells_at(Spot spot, u64 size) const {
    return spot.candidate == 0 || size == 0 ? std::span<const Cell>() : cells_.cells_at(spot, size);
  }

  void note_accesses(const Node& node, BlockId block) {
    const Transfer transfer = transfer_of(node);
    for (const Cell& cell : cells_at(transfer.from, transfer.size)) variables_.note_read(cell.variable, block);
    for (const Cell& cell : cells_at(transfer.to, transfer.size)) variables_.note_write(cell.variable, block);
  }

  void rewrite_block(BlockId block) {
    out_.clear();
    block_ = block;
    Nodes body = function_.body(block);
    origin_ = body[0];
    if (function_.is_landing_pad(block)) {
      out_.push_back(body[0]);
      body = body.subspan(1);
    }
    for (const Variables::Phi& phi : variables_.enter(block)) note_value(phi.variable, phi.node);
    for (const NodeId id : body) {
      origin_ = id;
      if (!rewrite(id)) out_.push_back(id);
    }
    variables_.leave();
    function_.body(block).clear();
    function_.body(block).append(out_);
  }

  // Says whether the node goes.
  bool rewrite(NodeId id) {
    const Node node = function_[id];
    if (node.op == Op::Alloca || node.op == Op::Offset) return cells_.spot_of(id).candidate != 0;
    if (node.op == Op::Note) return is_declaration_of_promoted(node);
    const auto [to, from, size, known] = transfer_of(node);
    if (to.candidate == 0 && from.candidate == 0) return false;
    if (node.op == Op::Load) {
      function_.replace(id, read(from, size, node.type));
    } else if (node.op == Op::Store) {
      write(to, size, function_.resolve(node.arg[0]));
    } else if (known == Known::Copy) {
      copy(node, to, from, size);
    } else if (known == Known::Fill) {
      for (const Cell& cell : cells_at(to, size))
        set(cell, filled(function_.resolve(function_.graph.args(node)[2]), cell));
    } else {
      for (const Cell& cell : cells_at(to, size)) variables_.set(cell.variable, function_.undef(cell.type));
    }
    return true;
  }

  NodeId emit(Op op, Type type, Nodes args, i64 imm = 0) {
    out_.push_back(function_.add(function_.draft(op, type, args, imm), origin_));
    function_[out_.back()].block = block_;
    return out_.back();
  }
  NodeId emit(Op op, Type type, std::initializer_list<NodeId> args, i64 imm = 0) {
    return emit(op, type, Nodes(args.begin(), args.size()), imm);
  }

  // Bits.

  NodeId resize(NodeId bits, Type to) {
    const Type from = function_.type_of(bits);
    return from == to ? bits : emit(to.bits() < from.bits() ? Op::Trunc : Op::ZExt, to, {bits});
  }

  NodeId shift(Op op, NodeId bits, u64 bytes) {
    const Type type = function_.type_of(bits);
    return bytes == 0 ? bits : emit(op, type, {bits, function_.constant(type, static_cast<i64>(8 * bytes))});
  }

  NodeId to_bits(NodeId value, u64 size) {
    const Type type = function_.type_of(value), bits = Type::integer(8 * size);
    if (type.is_integer() && !type.is_vector()) return resize(value, bits);
    return emit(type.is_pointer() ? Op::PointerCast : Op::Bitcast, bits, {value});
  }

  NodeId from_bits(NodeId bits, Type type) {
    if (type.is_integer() && !type.is_vector()) return resize(bits, type);
    return emit(type.is_pointer() ? Op::PointerCast : Op::Bitcast, type, {bits});
  }

  NodeId convert(NodeId value, Type type, u64 size) {
    const Type from = function_.type_of(value);
    if (from == type) return value;
    if (function_[value].op == Op::Undef) return function_.undef(type);
    return from.is_vector() && type.is_vector() ? emit(Op::Bitcast, type, {value})
                                                : from_bits(to_bits(value, size), type);
  }

  // How far above the least significant byte of a whole its part starts.
  u64 significance(u64 whole_size, u64 part_offset, u64 part_size) const {
    return function_.module.layout.big_endian ? whole_size - part_offset - part_size : part_offset;
  }

  NodeId part_of(NodeId bits, u64 offset, u64 size) {
    const u64 whole = function_.type_of(bits).store_bytes();
    return resize(shift(Op::LShr, bits, significance(whole, offset, size)), Type::integer(8 * size));
  }

  static bool are_lanes(Type type, Spot spot, std::span<const Cell> cells) {
    const auto is_lane = [&](const Cell& cell) { return cell.size == type.element().store_bytes(); };
    return cells.size() == type.lanes() && cells[0].offset == spot.offset && std::ranges::all_of(cells, is_lane);
  }

  // Accesses.

  // Only a copy may ask for part of a cell.
  NodeId read(Spot spot, u64 size, Type type) {
    const std::span<const Cell> cells = cells_at(spot, size);
    if (cells.size() == 1 && cells[0].size == size) return convert(variables_.value(cells[0].variable), type, size);
    if (are_lanes(type, spot, cells)) {
      Vec<NodeId> lanes(function_.arena);
      for (const Cell& cell : cells)
        lanes.push_back(convert(variables_.value(cell.variable), type.element(), cell.size));
      return emit(Op::BuildVector, type, lanes);
    }
    const Type whole = Type::integer(8 * size);
    NodeId joined;
    for (const Cell& cell : cells) {
      const NodeId value = variables_.value(cell.variable);
      if (function_[value].op == Op::Undef) continue;
      const u64 start = std::max<u64>(cell.offset, spot.offset);
      const u64 count = std::min<u64>(cell.offset + cell.size, spot.offset + size) - start;
      const NodeId part = part_of(to_bits(value, cell.size), start - cell.offset, count);
      const NodeId placed = shift(Op::Shl, resize(part, whole), significance(size, start - spot.offset, count));
      joined = joined ? emit(Op::Or, whole, {joined, placed}) : placed;
    }
    return joined ? from_bits(joined, type) : function_.undef(type);
  }

  void write(Spot spot, u64 size, NodeId value) {
    const std::span<const Cell> cells = cells_at(spot, size);
    if (cells.size() == 1) return set(cells[0], convert(value, cells[0].type, size));
    const Type type = function_.type_of(value);
    if (are_lanes(type, spot, cells)) {
      for (i64 lane = 0; const Cell& cell : cells)
        set(cell, convert(emit(Op::ExtractLane, type.element(), {value, function_.constant(kI32, lane++)}), cell.type,
                          cell.size));
      return;
    }
    const NodeId bits = to_bits(value, size);
    for (const Cell& cell : cells) set(cell, from_bits(part_of(bits, cell.offset - spot.offset, cell.size), cell.type));
  }

  // All is read before anything is written, since the two may overlap.
  void copy(const Node& call, Spot to, Spot from, u64 size) {
    const auto in_memory = [&](Op op, Type type, unsigned argument, u64 offset, NodeId stored) {
      const NodeId base = function_.resolve(function_.graph.args(call)[argument + 1]);
      Access access = Access::aligned(std::max(function_.info_of(call).params[argument].align, 1U)).at_offset(offset);
      access.address_space = function_.type_of(base).address_space();
      const NodeId address =
          offset == 0 ? base : emit(Op::Offset, function_.type_of(base), {base}, static_cast<i64>(offset));
      return stored ? emit(op, type, {stored, address}, access.imm()) : emit(op, type, {address}, access.imm());
    };
    if (to.candidate == 0) {
      for (const Cell& cell : cells_at(from, size))
        in_memory(Op::Store, kVoid, 0, cell.offset - from.offset, variables_.value(cell.variable));
      return;
    }
    const std::span<const Cell> cells = cells_at(to, size);
    Vec<NodeId> values(function_.arena);
    for (const Cell& cell : cells) {
      const i64 offset = cell.offset - to.offset;
      values.push_back(from.candidate != 0 ? read({from.candidate, from.offset + offset}, cell.size, cell.type)
                                           : in_memory(Op::Load, cell.type, 1, offset, {}));
    }
    for (size_t i = 0; i < cells.size(); ++i) set(cells[i], values[i]);
  }

  NodeId filled(NodeId byte, const Cell& cell) {
    if (function_.constant_value(byte) == 0) return function_.zero(cell.type);
    const Type whole = Type::integer(8 * cell.size);
    NodeId bits = resize(byte, whole);
    for (u64 done = 1; done < cell.size; done *= 2) bits = emit(Op::Or, whole, {bits, shift(Op::Shl, bits, done)});
    return from_bits(bits, cell.type);
  }

  void set(const Cell& cell, NodeId value) {
    variables_.set(cell.variable, value);
    note_value(cell.variable, value);
  }

  // Debug information.

  // A cell is a fragment of the variable, unless it is the only one.
  Description describe(const Cells::Candidate& candidate, const Cell& cell) {
    if (!candidate.declaration) return {};
    const DebugNode* whole = function_.record_of(function_[candidate.declaration]).expression;
    if (!whole->operations().empty() || cell.type.is_composite()) return {};
    if (cell.size == candidate.size || cell.type == kF80) return {candidate.declaration, whole};
    DebugNode& part = function_.kept.array<DebugNode>(1, {.kind = DebugNode::Kind::Expression, .size = 3})[0];
    part.fields =
        function_.kept.copy<DebugField>({{{kFragmentOperation}, {8 * u64{cell.offset}}, {8 * u64{cell.size}}}}).data();
    return {candidate.declaration, &part};
  }

  void note_value(VariableId variable, NodeId value) {
    const auto [declaration, expression] = descriptions_[variable];
    if (!declaration) return;
    DebugRecord record = function_.record_of(function_[declaration]);
    record.kind = DebugRecord::Kind::Value;
    record.operands = function_.arena.array(1, DebugOperand{value});
    record.expression = expression;
    out_.push_back(function_.make_note(record, origin_));
    function_[out_.back()].block = block_;
  }

  bool is_declaration_of_promoted(const Node& note) const {
    const DebugRecord& record = function_.record_of(note);
    return record.kind == DebugRecord::Kind::Declare && record.operands.size() == 1 && record.operands[0].node &&
           cells_.spot_of(function_.resolve(record.operands[0].node)).candidate != 0;
  }

  Function& function_;
  const Shape& shape_;
  Cells& cells_;
  const Dominators dominators_;
  Variables variables_;
  Table<VariableId, Description> descriptions_;
  Body out_;  // for the current block
  BlockId block_;
  NodeId origin_;
};

}  // namespace

bool promote_allocas(Function& function) {
  const auto is_alloca = [&](NodeId id) { return function[id].op == Op::Alloca; };
  if (std::ranges::none_of(function.body(BlockId(0)), is_alloca)) return false;
  const Shape shape(function);
  Cells cells(function, shape);
  if (!cells.promotes_any()) return false;
  Promoter(function, shape, cells).run();
  return true;
}

}  // namespace tessera::optimise
