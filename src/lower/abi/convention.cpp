#include "lower/abi/convention.h"

#include <algorithm>
#include <utility>

#include "ir/requests.h"
#include "lower/build/legalise.h"
#include "lower/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr u64 kMaxStackArgumentBytes = u64{1} << 29;

// llc gives the lanes of a vector words, however many they need, unless double words are its own.
bool has_wide_scalar(const Lowering& lowering, const Convention& convention, Type type) {
  if (!type.is_composite())
    return type.is_integer() && type.bits() > lowering.target.pointer.bits() &&
           (!type.is_vector() || (convention.has_double_words && type.total_bits() != convention.vector_bits));
  const CompositeType& aggregate = lowering.module.composite(type);
  return aggregate.count != 0 && std::ranges::any_of(aggregate.members, [&](Type member) {
           return has_wide_scalar(lowering, convention, member);
         });
}

void check_attributes(const Convention& convention, Type type, const ParamAttrs& attrs) {
  if (attrs.refused != 0) unsupported("{}", numbered_request(Request::Kind::Keyword, attrs.refused)->refusal());
  if (attrs.in_reg && convention.inreg_moves_floats && (type == kF32 || type == kF64))
    unsupported("the attribute inreg is not supported on a {}", to_string(type));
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
  Cutter(lowering_, convention_, false).cut(type, value, attrs, parcels);
  return parcels.slice(first, parcels.size() - first);
}

void ArgumentPlacer::place_pair(Parcel& low, Parcel& high) {
  UnitMask with_pair = taken;
  low.reg = take_first_free(lowering_.target, convention_.arguments, kIntegerParcel, with_pair);
  high.reg = take_first_free(lowering_.target, convention_.arguments, kIntegerParcel, with_pair);
  if (high.reg != Reg::None) {
    taken = with_pair;
    return;
  }
  const unsigned word = low.type.store_bytes();
  low.reg = Reg::None;
  low.offset = take_stack(u64{2} * word, 2 * word);
  high.offset = low.offset + word;
}

// False for parcels that are not all alike, or are not words, floats or vectors.
bool ArgumentPlacer::place_array(std::span<Parcel> members, u32 align) {
  const Target& target = lowering_.target;
  if (members.empty()) return true;
  const Type type = members[0].type;
  const u8 kind = members[0].kind;
  if (std::ranges::any_of(members, [&](const Parcel& parcel) { return parcel.type != type || parcel.kind != kind; }) ||
      ((kind & (kIntegerParcel | kNarrowParcel)) != 0 && type != target.pointer))
    return false;
  for (Parcel& parcel : members) parcel.reg = take_register(kind);
  if (members.back().reg != Reg::None) return true;
  const u32 size = kind == kHalfParcel ? kF16.store_bytes() : type.store_bytes();
  u32 offset = take_stack(u64{size} * members.size(), std::min(align, target.lowering->facts.stack_align));
  for (Parcel& parcel : members) {
    parcel.reg = Reg::None;
    parcel.offset = std::exchange(offset, offset + size);
    if (kind != kHalfParcel) continue;
    parcel.type = kI16;
    if (parcel.value)
      parcel.value = lowering_.convert(Op::Trunc, kI16, lowering_.convert(Op::Bitcast, kI32, parcel.value));
  }
  return true;
}

void ArgumentPlacer::skip_to_even() {
  if (registers_taken(kIntegerParcel) % 2 != 0) take_register(kIntegerParcel);
  if (registers_taken(kIntegerParcel) == convention_.arguments[0].registers.size())
    take_stack(0, 2 * convention_.slot_bytes);
}

void ArgumentPlacer::add_copy(NodeId address, const ParamAttrs& attrs) {
  const Type word = lowering_.target.pointer;
  NodeId copy;
  if (address) {
    const u64 size = lowering_.module.alloc_size(attrs.pointee);
    const u32 align = byval_align(lowering_.module, attrs);
    copy = lowering_.temporary(std::max<u64>(size, 1), align);
    copy_memory(lowering_, copy, address, lowering_.constant(word, static_cast<i64>(size)), Access::aligned(align),
                Access::aligned(std::max<u32>(attrs.align, 1)));
  }
  add(word, copy, {});
  parcels.back().is_reference = true;
}

// It cannot be split once the stack is in use.
void ArgumentPlacer::add_split(NodeId address, const ParamAttrs& attrs) {
  const Type word = lowering_.target.pointer;
  const u32 step = word.store_bytes(), align = std::max(byval_align(lowering_.module, attrs), step);
  const u64 size = std::max<u64>(lowering_.module.alloc_size(attrs.pointee), 1);
  const auto bytes_left = [&] {
    return step * (convention_.arguments[0].registers.size() - registers_taken(kIntegerParcel));
  };
  while (bytes_left() % align != 0 || (bytes_left() != 0 && stack_bytes != 0 && size > bytes_left()))
    take_register(kIntegerParcel);
  const u32 home = -bytes_left();
  u32 done = 0;
  for (; done < size && bytes_left() != 0; done += step) {
    Parcel parcel{.type = word, .reg = take_register(kIntegerParcel), .offset = home + done};
    if (address) {
      const Type read = Type::integer(8 * std::min<u64>(step, size - done));
      const Access access = Access::aligned(std::max<u32>(attrs.align, 1)).at_offset(done);
      parcel.value = lowering_.convert(Op::ZExt, word, lowering_.load(read, lowering_.offset(address, done), access));
    }
    byval_words.push_back(parcel);
  }
  const u32 rest = done < size ? take_stack(size - done, align) : 0;
  parcels.push_back({.type = word, .is_byval = true, .offset = done != 0 ? home : rest, .value = address});
}

void ArgumentPlacer::add_any(Type type, NodeId value, const ParamAttrs& attrs) {
  const Target& target = lowering_.target;
  check_attributes(convention_, type, attrs);
  has_result_address_ |= attrs.sret && parcels.empty();
  if (attrs.byval && convention_.byval_by_reference) return add_copy(value, attrs);
  if (attrs.byval && convention_.splits_byval) return add_split(value, attrs);
  if (attrs.byval) {
    const u64 size = std::max<u64>(lowering_.module.alloc_size(attrs.pointee), 1);
    const u32 offset = take_stack(size, byval_align(lowering_.module, attrs));
    return parcels.push_back({.type = target.pointer, .is_byval = true, .offset = offset, .value = value});
  }
  if (const Reg reg = attrs.nest   ? convention_.nest
                      : attrs.sret ? convention_.result_address
                                   : Reg::None;
      reg != Reg::None) {
    taken |= target[reg].units;
    return parcels.push_back({.type = target.pointer, .reg = reg, .value = value});
  }
  if (convention_.place != nullptr) return convention_.place(*this, type, value, attrs);
  const std::span<Parcel> added = cut(type, value, attrs);
  if (convention_.pairs_stay_whole && type == Type::integer(2 * target.pointer.bits()))
    return place_pair(added[0], added[1]);
  const Module& module = lowering_.module;
  if (convention_.arrays_stay_whole && type.is_composite() &&
      module.composite(type).kind == CompositeType::Kind::Array &&
      place_array(added, attrs.stack_align != 0 ? attrs.stack_align : module.align_of(type)))
    return;
  for (Parcel& parcel : added) {
    if (convention_.splits_start_even && parcel.starts_split) skip_to_even();
    if (!convention_.stacks_vector_pairs || parcel.type.total_bits() <= convention_.vector_bits)
      parcel.reg = take_register(parcel.kind);
    if (parcel.reg != Reg::None) continue;
    const u32 size = std::bit_ceil(parcel.type.store_bytes());
    parcel.offset = take_stack(size, size);
  }
}

u32 ArgumentPlacer::popped_bytes() const {
  if (convention_.pops_arguments) return stack_bytes;
  return convention_.pops_result_address && has_result_address_ && parcels[0].reg == Reg::None ? convention_.slot_bytes
                                                                                               : 0;
}

unsigned ArgumentPlacer::registers_taken(ParcelKind kind) const {
  for (const RegisterRule& rule : convention_.arguments)
    if ((rule.kinds & kind) != 0)
      return std::ranges::count_if(rule.registers, [&](Reg reg) { return (taken & lowering_.target[reg].units) != 0; });
  return 0;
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
  places.in_memory = convention.wide_by_reference && has_wide_scalar(lowering, convention, type);
  if (places.in_memory) return places;
  Cutter(lowering, convention, true).cut(type, value, attrs, places.parcels);
  for (Parcel& parcel : places.parcels) {
    if (parcel.starts_float_words && (&parcel - places.parcels.data()) % 2 != 0)
      take_first_free(lowering.target, convention.results, parcel.kind, places.taken);
    parcel.reg = take_first_free(lowering.target, convention.results, parcel.kind, places.taken);
    if (parcel.reg != Reg::None) continue;
    if ((parcel.kind & convention.stacked_kinds) == 0 || ++places.stacked > convention.stacked_count)
      return {.parcels = Vec<Parcel>(lowering.arena), .in_memory = true};
  }
  return places;
}

}  // namespace tessera
