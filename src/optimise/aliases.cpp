#include "optimise/aliases.h"

#include "optimise/costs.h"

namespace tessera::optimise {
namespace {

constexpr unsigned kLongestDerivation = 16;

bool is_derivation(const Node& node) { return node.op == Op::Offset || node.op == Op::Index; }

// Whether the operand is only a place that the node plainly reads or writes, or an address that it compares.
bool keeps_address(const Function& function, const Node& node, size_t operand) {
  switch (node.op) {
    case Op::Load: return node.access().is_simple();
    case Op::Store: return node.access().is_simple() && operand == 1;
    case Op::Offset:
    case Op::Index: return !node.type.is_vector();
    case Op::Intrinsic: {
      const Known known = function.known(node);
      return is_marker(known) || ((known == Known::Copy || known == Known::Fill) && !is_volatile_call(function, node));
    }
    default: return is_integer_compare(node.op);
  }
}

}  // namespace

Extent extent_of(const Function& function, NodeId address, u64 size) {
  Extent extent{.base = function.resolve(address), .size = size};
  unsigned steps = 0;
  for (; function[extent.base].op == Op::Offset && steps < kLongestDerivation; ++steps) {
    extent.offset = sign_extend(static_cast<u64>(extent.offset) + function[extent.base].imm, function.word.bits());
    extent.base = function.resolve(function[extent.base].arg[0]);
  }
  for (extent.object = extent.base; is_derivation(function[extent.object]);) {
    if (++steps > kLongestDerivation) return {extent.base, {}, extent.offset, size};
    extent.object = function.resolve(function[extent.object].arg[0]);
  }
  return extent;
}

Extent extent_of_access(const Function& function, const Node& access) {
  const bool is_load = access.op == Op::Load;
  const Type type = is_load ? access.type : function.type_of(access.arg[0]);
  return extent_of(function, access.arg[is_load ? 0 : 1], function.module.store_size(type));
}

Extent extent_of_bytes(const Function& function, NodeId address, NodeId size) {
  const Node& bytes = function[function.resolve(size)];
  return extent_of(function, address, bytes.op == Op::Const ? bytes.unsigned_imm() : Extent::kUnknownSize);
}

bool is_volatile_call(const Function& function, const Node& copy_or_fill) {
  return function[function.graph.args(copy_or_fill)[4]].imm != 0;
}

std::optional<u64> size_of_object(const Function& function, NodeId object) {
  const Node& node = function[object];
  if (function.is_static_alloca(node)) return function.size_of_alloca(node);
  if (node.op != Op::Address || node.symbol().offset != 0) return {};
  const Global& global = function.module[node.symbol().id];
  if (global.kind != Global::Kind::Variable || !function.facts.is_faithful(node.symbol().id)) return {};
  return function.module.alloc_size(global.type);
}

std::optional<Extent> written_by(const Function& function, const Node& node) {
  if (!node.has(kHasEffect) || node.op >= Op::Jump || node.op == Op::Alloca || node.op == Op::LandingPad) return {};
  if (node.op == Op::Store && node.access().is_simple()) return extent_of_access(function, node);
  if (node.op != Op::Call && node.op != Op::Intrinsic) return Extent();
  const Nodes args = function.graph.args(node);
  const Known known = function.known(node);
  if (is_marker(known)) return extent_of(function, args.back(), Extent::kUnknownSize);
  if (known == Known::Copy || known == Known::Fill)
    return is_volatile_call(function, node) ? Extent() : extent_of_bytes(function, args[1], args[3]);
  return function.info_of(node).hints.never_writes ? std::nullopt : std::optional(Extent());
}

std::optional<Extent> read_by(const Function& function, const Node& node) {
  if (node.op == Op::Load) return node.access().is_simple() ? extent_of_access(function, node) : Extent();
  if (!node.has(kHasEffect) || node.op == Op::Alloca) return {};
  if (node.op == Op::Store && node.access().is_simple()) return {};
  if (node.op != Op::Intrinsic) return Extent();
  const Known known = function.known(node);
  if (is_marker(known)) return {};
  if ((known != Known::Copy && known != Known::Fill) || is_volatile_call(function, node)) return Extent();
  const Nodes args = function.graph.args(node);
  return known == Known::Copy ? std::optional(extent_of_bytes(function, args[2], args[3])) : std::nullopt;
}

Aliases::Aliases(Function& function, const Shape& shape) : function_(function), escapes_(function.arena) {
  const auto has_alloca = [&](BlockId id) {
    return std::ranges::any_of(function.body(id), [&](NodeId node) { return function[node].op == Op::Alloca; });
  };
  if (!function.graph.allocas.empty() && std::ranges::any_of(shape.order, has_alloca)) find_escapes(shape);
}

void Aliases::find_escapes(const Shape& shape) {
  escapes_.resize(function_.graph.nodes.size());
  Table<NodeId, NodeId> alloca_of(function_.arena, function_.graph.nodes.size());
  const auto escape = [&](NodeId alloca) { has_escapes_ = escapes_[alloca] = true; };
  for (const BlockId block : shape.order) {
    for (const NodeId id : function_.body(block)) {
      const Node& node = function_[id];
      if (node.op == Op::Alloca) alloca_of[id] = id;
      if (node.op == Op::Alloca && !function_.is_static_alloca(node)) escape(id);
      const Nodes args = function_.graph.args(node);
      for (size_t i = 0; i < args.size(); ++i) {
        const NodeId alloca = alloca_of[function_.resolve(args[i])];
        if (!alloca) continue;
        if (!keeps_address(function_, node, i)) escape(alloca);
        if (is_derivation(node)) alloca_of[id] = alloca;
      }
    }
    for (const Edge& edge : function_[block].edges)
      for (const NodeId arg : edge.args)
        if (const NodeId alloca = alloca_of[function_.resolve(arg)]) escape(alloca);
  }
}

bool Aliases::is_identified(NodeId object) const {
  const Node& node = function_[object];
  if (node.op != Op::Address) return node.op == Op::Alloca;
  return function_.module[node.symbol().id].kind == Global::Kind::Variable && node.symbol().offset == 0 &&
         node.flags == kIsFloating;
}

bool Aliases::may_overlap(const Extent& a, const Extent& b) const {
  if (!a.base || !b.base) return !is_private(a.base ? a.object : b.object);
  if (a.base == b.base) {
    if (a.size == Extent::kUnknownSize || b.size == Extent::kUnknownSize) return true;
    const u64 mask = low_bits(function_.word.bits()), distance = static_cast<u64>(b.offset) - a.offset;
    return (distance & mask) < a.size || (-distance & mask) < b.size;
  }
  if (!a.object || !b.object || a.object == b.object) return true;
  if (is_private(a.object) || is_private(b.object)) return false;
  if (is_identified(a.object) && is_identified(b.object)) return false;
  // A caller cannot have had the address of this call's own memory.
  const auto is_older = [&](NodeId pointer, NodeId alloca) {
    return function_[pointer].op == Op::Parameter && function_[alloca].op == Op::Alloca;
  };
  return !is_older(a.object, b.object) && !is_older(b.object, a.object);
}

}  // namespace tessera::optimise
