#include "lower/abi/placer.h"

#include <algorithm>

#include "ir/requests.h"
#include "lower/build/legalise.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr u64 kMaxStackArgumentBytes = u64{1} << 29;

void check_attributes(const Convention& convention, Type type, const ParamAttrs& attrs) {
  if (attrs.refused != 0) unsupported("{}", numbered_request(Request::Kind::Keyword, attrs.refused)->refusal());
  if (attrs.in_reg && convention.check_in_reg != nullptr) convention.check_in_reg(type);
}

Reg take_first_free(const Target& target, std::span<const RegisterRule> rules, u8 kind, UnitMask& taken) {
  for (const RegisterRule& rule : rules) {
    if ((rule.kinds & kind) == 0) continue;
    for (const Reg reg : rule.registers) {
      const UnitMask units = target[reg].units;
      if ((taken & units) != 0) continue;
      taken |= units;
      return reg;
    }
    break;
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
    unsupported("more than {} bytes of stack arguments are not supported", kMaxStackArgumentBytes);
  stack_bytes = offset + align_up(size, convention_.slot_bytes);
  return offset;
}

Reg ArgumentPlacer::take_register(u8 kind) {
  return take_first_free(lowering_.target, convention_.arguments, kind, taken);
}

std::span<Parcel> ArgumentPlacer::cut(Type type, NodeId value, const ParamAttrs& attrs) {
  const u32 first = parcels.size();
  Cutter(lowering_, convention_.cutting, false).cut(type, value, attrs, parcels);
  return parcels.slice(first, parcels.size() - first);
}

void ArgumentPlacer::stack_naturally(Parcel& parcel) {
  const u32 size = std::bit_ceil(parcel.type.store_bytes());
  parcel.offset = take_stack(size, size);
}

void ArgumentPlacer::place_next(Parcel& parcel) {
  parcel.reg = take_register(parcel.kind);
  if (parcel.reg == Reg::None) stack_naturally(parcel);
}

void ArgumentPlacer::skip_to_even() {
  if (registers_taken(kIntegerParcel) % 2 != 0) take_register(kIntegerParcel);
  if (registers_taken(kIntegerParcel) == convention_.arguments[0].registers.size())
    take_stack(0, 2 * convention_.slot_bytes);
}

void ArgumentPlacer::add_any(Type type, NodeId value, const ParamAttrs& attrs) {
  check_attributes(convention_, type, attrs);
  has_result_address_ |= attrs.sret && parcels.empty();
  if (attrs.byval) return convention_.place_byval(*this, value, attrs);
  if (attrs.role == ParamAttrs::Role::InAlloca) return place_bytes_on_stack(*this, value, attrs);
  const Reg reserved = attrs.nest   ? convention_.nest
                       : attrs.sret ? convention_.result_address
                                    : convention_.swift[attrs.role];
  const bool is_word = lowering_.lowered_type(type) == lowering_.target.pointer;
  if (reserved == Reg::None || (attrs.role != ParamAttrs::Role::None && !is_word))
    return convention_.place(*this, type, value, attrs);
  if ((taken & lowering_.target[reserved].units) != 0)
    unsupported("two arguments need the register {}", lowering_.target[reserved].name);
  taken |= lowering_.target[reserved].units;
  parcels.push_back({.type = lowering_.target.pointer, .reg = reserved, .value = value});
}

void ArgumentPlacer::pad() {
  const LoweringHooks::Facts& facts = lowering_.target.lowering->facts;
  stack_bytes = align_up(stack_bytes + facts.return_address_bytes, facts.stack_align) - facts.return_address_bytes;
}

unsigned ArgumentPlacer::registers_taken(ParcelKind kind) const {
  for (const RegisterRule& rule : convention_.arguments)
    if ((rule.kinds & kind) != 0)
      return std::ranges::count_if(rule.registers, [&](Reg reg) { return (taken & lowering_.target[reg].units) != 0; });
  return 0;
}

void place_in_order(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  for (Parcel& parcel : placer.cut(type, value, attrs)) placer.place_next(parcel);
}

void place_in_registers(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) {
  for (Parcel& parcel : placer.cut(type, value, attrs)) {
    parcel.reg = placer.take_register(parcel.kind);
    if (parcel.reg == Reg::None)
      unsupported("an argument of type {} is not supported where this calling convention has no register left for it",
                  placer.lowering().module.type_name(type));
  }
}

void place_bytes_on_stack(ArgumentPlacer& placer, NodeId address, const ParamAttrs& attrs) {
  const Lowering& lowering = placer.lowering();
  const u64 size = std::max<u64>(lowering.module.alloc_size(attrs.pointee), 1);
  const u32 offset = placer.take_stack(size, byval_align(lowering.module, attrs));
  placer.parcels.push_back({.type = lowering.target.pointer, .is_byval = true, .offset = offset, .value = address});
}

void place_address_of_copy(ArgumentPlacer& placer, NodeId address, const ParamAttrs& attrs) {
  Lowering& lowering = placer.lowering();
  const Type word = lowering.target.pointer;
  NodeId copy;
  if (address) {
    const u64 size = lowering.module.alloc_size(attrs.pointee);
    const u32 align = byval_align(lowering.module, attrs);
    copy = lowering.temporary(std::max<u64>(size, 1), align);
    copy_memory(lowering, copy, address, lowering.constant(word, static_cast<i64>(size)), Access::aligned(align),
                Access::aligned(std::max<u32>(attrs.align, 1)));
  }
  placer.add(word, copy, {});
  placer.parcels.back().is_reference = true;
}

ResultPlaces place_result(Lowering& lowering, const Convention& convention, Type type, NodeId value,
                          const ParamAttrs& attrs) {
  ResultPlaces places{Vec<Parcel>(lowering.arena)};
  if (type.is_void()) return places;
  if (const Type word = convention.plain_word(lowering, type); !word.is_void()) {
    const Reg reg = convention.results[0].registers[0];
    places.taken = lowering.target[reg].units;
    places.parcels.push_back({.type = word, .reg = reg, .value = value});
    return places;
  }
  check_attributes(convention, type, attrs);
  const auto returns_in_memory = convention.cutting.returns_in_memory;
  places.in_memory = returns_in_memory != nullptr && returns_in_memory(lowering.module, type);
  if (places.in_memory) return places;
  Cutter(lowering, convention.cutting, true).cut(type, value, attrs, places.parcels);
  for (Parcel& parcel : places.parcels) {
    if (parcel.starts_float_words && (&parcel - places.parcels.data()) % 2 != 0)
      take_first_free(lowering.target, convention.results, parcel.kind, places.taken);
    parcel.reg = take_first_free(lowering.target, convention.results, parcel.kind, places.taken);
    if (parcel.reg != Reg::None) continue;
    const ResultStack* stack = convention.result_stack;
    if (stack == nullptr || (parcel.kind & stack->kinds) == 0 || ++places.stacked > stack->depth)
      return {.parcels = Vec<Parcel>(lowering.arena), .in_memory = true};
  }
  return places;
}

}  // namespace tessera
