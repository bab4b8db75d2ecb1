// The data layout string, and the sizes and alignments that follow from it.
#include <algorithm>
#include <charconv>

#include "ir/module.h"
#include "support/error.h"

namespace tessera {
namespace {

using AlignTable = std::vector<std::pair<u32, u32>>;

// The colon-separated numbers of one specification, after its letter.
class Fields {
 public:
  explicit Fields(std::string_view specification) : whole_(specification), rest_(specification.substr(1)) {}

  // An empty field is zero.
  u32 number() {
    const std::string_view field = rest_.substr(0, rest_.find(':'));
    rest_.remove_prefix(std::min(field.size() + 1, rest_.size()));
    u32 value = 0;
    if (field.empty()) return value;
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
    if (error != std::errc() || end != field.data() + field.size()) reject();
    return value;
  }
  u32 alignment() {
    const u32 bits = number();
    if (bits < 8 || bits > 65536 || !std::has_single_bit(bits)) reject();
    return bits / 8;
  }
  [[noreturn]] void reject() const { unsupported("'{}' in the data layout is invalid or not supported", whole_); }

 private:
  std::string_view whole_;
  std::string_view rest_;
};

AlignTable::const_iterator first_at_least(const AlignTable& table, u32 bits) {
  return std::lower_bound(table.begin(), table.end(), std::pair<u32, u32>(bits, 0));
}

void set_alignment(AlignTable& table, Fields fields) {
  const u32 bits = fields.number();
  if (bits == 0 || bits > kMaxVectorBits) fields.reject();
  auto place = first_at_least(table, bits);
  if (place != table.end() && place->first == bits) place = table.erase(place);
  table.emplace(place, bits, fields.alignment());
}

u32 exact_or_natural(const AlignTable& table, u32 bits) {
  const auto place = first_at_least(table, bits);
  return place != table.end() && place->first == bits ? place->second : std::bit_ceil((bits + 7) / 8);
}

u32 element_bits(Type type, const DataLayout& layout) {
  if (type.is_pointer()) return layout.pointer_bits;
  if (type.kind() != Type::Kind::Other) return type.bits();
  switch (type.other_type()) {
    case Type::OtherType::PpcFp128: return 128;
    default: return 0;
  }
}

u32 total_bits(Type type, const DataLayout& layout) { return element_bits(type, layout) * std::max(type.lanes(), 1U); }

}  // namespace

DataLayout DataLayout::parse(std::string_view text) {
  DataLayout layout;
  constexpr size_t kUsualRows = 8;
  layout.integer_aligns.reserve(kUsualRows);
  layout.integer_aligns = {{1, 1}, {8, 1}, {16, 2}, {32, 4}, {64, 4}};
  std::vector<std::pair<u32, u32>> pointer_widths;
  pointer_widths.reserve(kUsualRows);
  while (!text.empty()) {
    const std::string_view specification = text.substr(0, text.find('-'));
    text.remove_prefix(std::min(specification.size() + 1, text.size()));
    if (specification.empty()) fail("the data layout has an empty specification");
    Fields fields(specification);
    switch (specification[0]) {
      case 'e': layout.big_endian = false; break;
      case 'E': layout.big_endian = true; break;
      case 'i': set_alignment(layout.integer_aligns, fields); break;
      case 'f': set_alignment(layout.float_aligns, fields); break;
      case 'v': set_alignment(layout.vector_aligns, fields); break;
      case 'p': {
        const u32 space = fields.number();
        const u32 bits = fields.number();
        pointer_widths.emplace_back(space, bits);
        if (space != 0) break;
        if ((bits != 32 && bits != 64) || fields.alignment() != bits / 8) fields.reject();
        layout.pointer_bits = bits;
        break;
      }
      case 'a':
        if (fields.number() != 0 || fields.number() > 8) fields.reject();
        break;
      case 'A':
      case 'G':
      case 'P':
        if (fields.number() != 0) fields.reject();
        break;
      // Mangling, native widths, and the alignment of the stack and of functions are each target's own knowledge.
      case 'm':
      case 'n':
      case 's':
      case 'S':
      case 'F': break;
      default: fields.reject();
    }
  }
  for (const auto& [space, bits] : pointer_widths)
    if (space != 0 && bits != layout.pointer_bits) layout.odd_address_spaces.push_back(space);
  return layout;
}

u64 Module::store_size(Type type) const {
  return type.is_composite() ? composite(type).size : (total_bits(type, layout) + 7) / 8;
}

u64 Module::alloc_size(Type type) const {
  return type.is_composite() ? composite(type).size : align_up(store_size(type), align_of(type));
}

u32 Module::align_of(Type type) const {
  if (type.is_composite()) return composite(type).align;
  const u32 bits = total_bits(type, layout);
  if (type.is_vector()) return exact_or_natural(layout.vector_aligns, bits);
  if (type.is_pointer()) return bits / 8;
  if (!type.is_integer()) return exact_or_natural(layout.float_aligns, bits);
  if (layout.integer_aligns.empty()) return std::bit_ceil((bits + 7) / 8);
  const auto place = first_at_least(layout.integer_aligns, bits);
  return place == layout.integer_aligns.end() ? layout.integer_aligns.back().second : place->second;
}

u64 Module::member_offset(Type aggregate, u64 index) const {
  const CompositeType& type = composite(aggregate);
  return type.kind == CompositeType::Kind::Array ? index * alloc_size(type.members[0]) : type.offsets[index];
}

}  // namespace tessera
