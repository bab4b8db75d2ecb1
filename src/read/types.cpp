#include "read/types.h"

#include <algorithm>

#include "support/error.h"

namespace tessera::read {
namespace {

using CompositeKind = CompositeType::Kind;

constexpr u64 kMaxTypeSize = u64{1} << 62;
constexpr u64 kMaxAddressSpace = (1 << 15) - 1;

u64 checked_size(u128 size) {
  if (size > kMaxTypeSize) fail("a type is larger than 2^62 bytes");
  return size;
}

}  // namespace

Type TypeTable::integer(u64 bits) {
  if (bits == 0) fail("an integer type has no bits");
  if (bits > kMaxIntegerBits) unsupported("i{} is wider than the limit of {} bits", bits, kMaxIntegerBits);
  return Type::integer(bits);
}

Type TypeTable::pointer(u64 address_space) const {
  if (address_space > kMaxAddressSpace || std::ranges::count(module_.layout.odd_address_spaces, address_space) != 0)
    unsupported("pointers to address space {} are not supported", address_space);
  return Type::pointer(address_space);
}

Type TypeTable::vector(u64 lanes, Type element) const {
  if (element.is_composite() || element.is_vector() || !is_sized(element))
    fail("a vector cannot hold {}", module_.type_name(element));
  if (lanes == 0) fail("a vector type has no lanes");
  if (lanes > kMaxLanes) unsupported("a vector of {} lanes is longer than the limit of {}", lanes, kMaxLanes);
  const Type type = element.with_lanes(lanes);
  // A shuffle's mask has an i32 for each lane of the result, however narrow that is.
  if (element != kI32 && module_.store_size(type) * 8 > kMaxVectorBits)
    unsupported("{} is wider than the limit of {} bits", to_string(type), kMaxVectorBits);
  return type;
}

Type TypeTable::array(u64 count, Type element) { return literal({CompositeKind::Array, false, count, {&element, 1}}); }

Type TypeTable::structure(std::span<const Type> members, bool packed) {
  return literal({CompositeKind::Struct, packed, members.size(), members});
}

Type TypeTable::function(std::span<const Type> result_and_parameters, bool variadic) {
  return literal({CompositeKind::Function, variadic, 0, result_and_parameters});
}

Type TypeTable::named_structure(std::string_view name, std::span<const Type> members, bool packed) {
  const std::lock_guard lock(mutex_);
  return add({CompositeKind::Struct, packed, members.size(), members}, name);
}

Type TypeTable::opaque(std::string_view name) {
  const std::lock_guard lock(mutex_);
  return add({CompositeKind::Opaque, false, 0, {}}, name);
}

bool TypeTable::is_sized(Type type) const {
  return type.is_composite() ? module_.composite(type).sized : module_.store_size(type) != 0;
}

bool TypeTable::Shape::operator==(const Shape& other) const {
  return kind == other.kind && marked == other.marked && count == other.count &&
         std::ranges::equal(members, other.members);
}

size_t TypeTable::ShapeHash::operator()(const Shape& shape) const {
  const std::string_view bytes(reinterpret_cast<const char*>(shape.members.data()), shape.members.size_bytes());
  return std::hash<std::string_view>()(bytes) + ((shape.count * 0x9e3779b97f4a7c15) >> 32);
}

Type TypeTable::literal(const Shape& shape) {
  const std::lock_guard lock(mutex_);
  if (const auto found = literals_.find(shape); found != literals_.end()) return found->second;
  const Type type = add(shape, "");
  literals_.emplace(Shape{shape.kind, shape.marked, shape.count, module_.composite(type).members}, type);
  return type;
}

void TypeTable::check_members(const Shape& shape) const {
  const bool is_function = shape.kind == CompositeKind::Function;
  for (size_t i = 0; i < shape.members.size(); ++i) {
    const Type member = shape.members[i];
    const bool is_result = is_function && i == 0;
    if (is(member, CompositeKind::Function) || member == kLabel || (member.is_void() && !is_result) ||
        (member == kMetadata && (!is_function || is_result)))
      fail("{} cannot be {}", module_.type_name(member),
           is_result     ? "a function's result"
           : is_function ? "a parameter"
                         : "a member of an aggregate");
  }
}

Type TypeTable::add(const Shape& shape, std::string_view name) {
  check_members(shape);
  CompositeType type{.kind = shape.kind, .members = {shape.members.begin(), shape.members.end()}, .count = shape.count};
  (shape.kind == CompositeKind::Function ? type.variadic : type.packed) = shape.marked;
  type.name = name;
  type.sized = shape.kind == CompositeKind::Struct || shape.kind == CompositeKind::Array;
  type.has_array = shape.kind == CompositeKind::Array;
  u128 leaves = 0;
  for (const Type member : shape.members) {
    type.sized = type.sized && is_sized(member);
    if (member.is_composite()) {
      const CompositeType& inner = module_.composite(member);
      type.depth = std::max(type.depth, inner.depth);
      leaves += inner.leaves;
      type.has_array |= inner.has_array;
      if (!inner.unsupported.is_void()) type.unsupported = inner.unsupported;
    } else {
      ++leaves;
      if (member.kind() == Type::Kind::Other) type.unsupported = member;
    }
  }
  if (++type.depth > kMaxNesting) unsupported("a type is nested more deeply than the limit of {}", kMaxNesting);
  if (shape.kind == CompositeKind::Array) leaves *= shape.count;
  type.leaves = std::clamp<u128>(leaves, 1, kMaxAggregateLeaves + 1);
  if (type.sized) lay_out(type);
  module_.types.push_back(std::move(type));
  return Type::composite(module_.types.size() - 1);
}

void TypeTable::lay_out(CompositeType& type) const {
  if (type.kind == CompositeKind::Array) {
    type.align = module_.align_of(type.members[0]);
    type.size = checked_size(u128{type.count} * module_.alloc_size(type.members[0]));
    return;
  }
  type.offsets.reserve(type.members.size());
  for (const Type member : type.members) {
    const u32 align = type.packed ? 1 : module_.align_of(member);
    type.align = std::max(type.align, align);
    type.offsets.push_back(align_up(type.size, align));
    type.size = checked_size(u128{type.offsets.back()} + module_.alloc_size(member));
  }
  type.size = align_up(type.size, type.align);
}

}  // namespace tessera::read
