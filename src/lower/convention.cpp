#include "lower/convention.h"

#include <algorithm>

#include "support/error.h"

namespace tessera {
namespace {

constexpr u64 kMaxStackArgumentBytes = u64{1} << 29;

Reg take_register(const Target& target, std::span<const RegisterRule> rules, u8 kind, UnitMask& taken) {
  for (const RegisterRule& rule : rules) {
    if ((rule.kinds & kind) == 0) continue;
    for (const Reg reg : rule.registers) {
      const UnitMask units = target[reg].units;
      if ((taken & units) != 0) continue;
      taken |= units;
      return reg;
    }
  }
  return Reg::None;
}

}  // namespace

u32 byval_align(const Module& module, const ParamAttrs& attrs) {
  return attrs.stack_align != 0 ? attrs.stack_align : attrs.align != 0 ? attrs.align : module.align_of(attrs.pointee);
}

u32 ArgumentPlacer::take_stack(u64 size, u32 align) {
  align = std::max<u32>(align, convention_.slot_bytes);
  stack_align = std::max(stack_align, align);
  const u64 offset = align_up(stack_bytes, align);
  if (size > kMaxStackArgumentBytes || offset + size > kMaxStackArgumentBytes)
    fail("more than {} bytes of stack arguments are not supported", kMaxStackArgumentBytes);
  stack_bytes = offset + align_up(size, convention_.slot_bytes);
  return offset;
}

void ArgumentPlacer::place_pair(Piece& low, Piece& high) {
  UnitMask with_pair = taken;
  low.reg = take_register(lowering_.target, convention_.arguments, kIntegerPiece, with_pair);
  high.reg = take_register(lowering_.target, convention_.arguments, kIntegerPiece, with_pair);
  if (high.reg != Reg::None) {
    taken = with_pair;
    return;
  }
  const unsigned word = low.type.store_bytes();
  low.reg = Reg::None;
  low.offset = take_stack(u64{2} * word, 2 * word);
  high.offset = low.offset + word;
}

void ArgumentPlacer::add_any(Type type, NodeId value, const ParamAttrs& attrs) {
  const Target& target = lowering_.target;
  if (attrs.exotic) fail("inalloca, preallocated and Swift's parameters are not supported");
  if (attrs.byval) {
    const u64 size = std::max<u64>(lowering_.module.alloc_size(attrs.pointee), 1);
    const u32 offset = take_stack(size, byval_align(lowering_.module, attrs));
    return pieces.push_back({.type = target.pointer, .is_byval = true, .offset = offset, .value = value});
  }
  if (attrs.nest) {
    taken |= target[convention_.nest].units;
    return pieces.push_back({.type = target.pointer, .reg = convention_.nest, .value = value});
  }
  const u32 first = pieces.size();
  Cutter(lowering_, convention_, false).cut(type, value, attrs, pieces);
  if (convention_.pairs_stay_whole && type == Type::integer(2 * target.pointer.bits()))
    return place_pair(pieces[first], pieces[first + 1]);
  for (Piece& piece : pieces.slice(first, pieces.size() - first)) {
    piece.reg = take_register(target, convention_.arguments, piece.kind, taken);
    if (piece.reg != Reg::None) continue;
    const u32 size = std::bit_ceil(piece.type.store_bytes());
    piece.offset = take_stack(size, size);
  }
}

unsigned ArgumentPlacer::registers_taken(PieceKind kind) const {
  for (const RegisterRule& rule : convention_.arguments)
    if ((rule.kinds & kind) != 0)
      return std::ranges::count_if(rule.registers, [&](Reg reg) { return (taken & lowering_.target[reg].units) != 0; });
  return 0;
}

ResultPlaces place_result(Lowering& lowering, const Convention& convention, Type type, NodeId value,
                          const ParamAttrs& attrs) {
  ResultPlaces places{Vec<Piece>(lowering.arena)};
  if (type.is_void()) return places;
  if (const Type word = convention.plain_word(lowering, type); !word.is_void()) {
    const Reg reg = convention.results[0].registers[0];
    places.taken = lowering.target[reg].units;
    places.pieces.push_back({.type = word, .reg = reg, .value = value});
    return places;
  }
  Cutter(lowering, convention, true).cut(type, value, attrs, places.pieces);
  for (Piece& piece : places.pieces) {
    piece.reg = take_register(lowering.target, convention.results, piece.kind, places.taken);
    if (piece.reg != Reg::None) continue;
    if ((piece.kind & convention.stacked_kinds) == 0 || ++places.stacked > convention.stacked_count)
      return {.pieces = Vec<Piece>(lowering.arena), .in_memory = true};
  }
  return places;
}

}  // namespace tessera
