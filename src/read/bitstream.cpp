#include "read/bitstream.h"

#include "support/error.h"

namespace tessera::read {
namespace {

using FieldKind = AbbreviationField::Kind;

enum EntryId : u8 { kEndBlock, kEnterBlock, kDefineAbbreviation, kPlainRecord, kFirstAbbreviation };

// Literal fields take no bits, so without a limit a record could cost far more than its size.
constexpr size_t kMaxAbbreviationFields = 64;
constexpr unsigned kMaxFieldWidth = 32;

// Zig defines abbreviations that no record could use, so one that is ill-formed is no error in itself.
Abbreviation arrange(std::span<const AbbreviationField> fields) {
  size_t scalars = 0;
  while (scalars < fields.size() && fields[scalars].kind != FieldKind::Array && fields[scalars].kind != FieldKind::Blob)
    ++scalars;
  const std::span<const AbbreviationField> rest = fields.subspan(scalars);
  if (rest.empty()) return {fields};
  if (rest[0].kind == FieldKind::Blob && rest.size() == 1) return {fields.first(scalars), FieldKind::Blob};
  if (rest[0].kind == FieldKind::Array && rest.size() == 2 && rest[1].width != 0)
    return {fields.first(scalars), FieldKind::Array, rest[1]};
  return {};
}

template <class Peek>
[[gnu::always_inline]] inline u64 variable_at(Peek peek, u64& bit, unsigned width) {
  const u64 more = u64{1} << (width - 1);
  u64 chunk = peek(bit);
  bit += width;
  u64 value = chunk & (more - 1);
  if ((chunk & more) == 0) [[likely]]
    return value;
  unsigned shift = width - 1;
  // One load holds three chunks, and few numbers have a fourth.
  for (unsigned further = 0; further < 2 && width <= 16; ++further, shift += width - 1) {
    chunk >>= width;
    bit += width;
    value |= (chunk & (more - 1)) << shift;
    if ((chunk & more) == 0) return value;
  }
  for (; (chunk & more) != 0; shift += width - 1) {
    if (shift >= 64) fail("a number has more than 64 bits");
    chunk = peek(bit);
    bit += width;
    value |= (chunk & (more - 1)) << shift;
  }
  return value;
}

template <class Peek>
[[gnu::always_inline]] inline u64 field_at(Peek peek, u64& bit, const AbbreviationField& field) {
  const u64 value = (peek(bit) & field.mask) | field.literal;
  if ((value & field.special) == 0) [[likely]] {
    bit += field.width;
    return value;
  }
  if (field.kind == FieldKind::Variable) return variable_at(peek, bit, field.width);
  bit += field.width;
  return "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[value & field.mask];
}

}  // namespace

void Record::too_short() const { fail("a record with code {} is too short", code); }

std::string text_of(std::span<const u64> characters) {
  std::string text(characters.size(), '\0');
  for (size_t i = 0; i < characters.size(); ++i) text[i] = static_cast<char>(characters[i]);
  return text;
}

Cursor::Cursor(std::string_view bytes, const BlockExtent& block, const BlockInfo& info, Arena& arena, size_t& position)
    : data_(bytes.data()),
      size_(bytes.size()),
      safe_end_(size_ < 8 ? 0 : (size_ - 7) * 8),
      bit_(block.start),
      block_(block),
      arena_(arena),
      position_(position),
      extended_(arena),
      buffer_(arena.uninitialised<u64>(kMaxAbbreviationFields), kMaxAbbreviationFields) {
  if (block.id < info.size()) abbreviations_ = info[block.id];
}

u64 Cursor::peek_near_end(u64 bit) const {
  if (bit / 8 >= size_) fail("the bitcode ends too soon");
  u64 word = 0;
  for (u64 byte = bit / 8; byte < size_; ++byte) word |= u64{static_cast<u8>(data_[byte])} << 8 * (byte - bit / 8);
  return word >> bit % 8;
}

template <class Decode>
[[gnu::always_inline]] inline void Cursor::with_peek(u64 bit, u64 fields, Decode decode) const {
  constexpr u64 kLongestField = 128;
  if (bit + fields * kLongestField < safe_end_) [[likely]]
    decode(Unchecked{data_});
  else
    decode([this](u64 at) { return peek(at); });
}

u64 Cursor::read_variable(unsigned width) {
  return variable_at([this](u64 at) { return peek(at); }, bit_, width);
}

void Cursor::seek(u64 bit) {
  if (bit < block_.start || bit >= block_.end) fail("an offset leads outside its block");
  bit_ = bit;
}

inline u64* Cursor::room_for(size_t used, u64 more, u64 bit) {
  if (more > buffer_.size() - used) [[unlikely]] {
    if (bit > block_.end || more > block_.end - bit) fail("a record runs past the end of its block");
    const size_t size = std::max<u64>(used + more, 2 * buffer_.size());
    u64* larger = arena_.uninitialised<u64>(size);
    std::memcpy(larger, buffer_.data(), used * sizeof(u64));
    buffer_ = {larger, size};
  }
  return buffer_.data() + used;
}

void Cursor::read_block_header() {
  inner_.id = std::min<u64>(read_variable(8), ~0U);
  const u64 width = read_variable(4);
  if (width < 2 || width > kMaxFieldWidth) fail("a block has abbreviations of {} bits", width);
  inner_.abbreviation_width = width;
  bit_ = align_up(bit_, 32);
  const u64 words = read_fixed(32);
  inner_.start = bit_;
  inner_.end = bit_ += words * 32;
  if (inner_.end > block_.end) fail("a block runs past the end of the file, or of the block around it");
}

AbbreviationField Cursor::read_field_definition() {
  if (read_fixed(1) != 0) return {.literal = read_variable(8)};
  const auto kind = static_cast<FieldKind>(read_fixed(3));
  if (kind == FieldKind::Array || kind == FieldKind::Blob) return {.kind = kind};
  if (kind == FieldKind::Char6) return {.literal = 64, .mask = 63, .special = 64, .width = 6, .kind = kind};
  if (kind != FieldKind::Fixed && kind != FieldKind::Variable) fail("an abbreviation has a field of unknown kind");
  const u64 width = read_variable(5);
  if (width > kMaxFieldWidth || (kind == FieldKind::Variable && width == 1)) fail("a field has {} bits", width);
  return {0, low_bits(width), kind == FieldKind::Variable ? u64{1} << width >> 1 : 0, static_cast<u32>(width), kind};
}

void Cursor::read_abbreviation() {
  const u64 count = read_variable(5);
  if (count == 0 || count > kMaxAbbreviationFields) fail("an abbreviation has {} fields", count);
  const std::span<AbbreviationField> fields = arena_.array<AbbreviationField>(count);
  for (AbbreviationField& field : fields) field = read_field_definition();
  if (extended_.empty()) extended_.append(abbreviations_);
  extended_.push_back(arrange(fields));
  abbreviations_ = extended_;
}

// The decoding loops keep the position in a local, since a store to the buffer could otherwise change it.
inline void Cursor::read_plain_record() {
  u64 bit = bit_;
  u64 count = 0;
  with_peek(bit, 2, [&](auto peek) {
    record_.code = variable_at(peek, bit, 6);
    count = variable_at(peek, bit, 6);
  });
  u64* out = room_for(0, count, bit);
  with_peek(bit, count, [&](auto peek) {
    for (u64 i = 0; i < count; ++i) out[i] = variable_at(peek, bit, 6);
  });
  record_.fields = std::span(out, count);
  bit_ = bit;
}

size_t Cursor::read_array(size_t used, const AbbreviationField& element) {
  const u64 count = read_variable(6);
  u64 bit = bit_;
  u64* out = room_for(used, count, bit);
  const AbbreviationField field = element;
  with_peek(bit, count, [&](auto peek) {
    for (u64 i = 0; i < count; ++i) out[i] = field_at(peek, bit, field);
  });
  bit_ = bit;
  return used + count;
}

void Cursor::read_blob() {
  const u64 length = read_variable(6);
  bit_ = align_up(bit_, 32);
  if (bit_ > block_.end || length > (block_.end - bit_) / 8) fail("a blob runs past the end of its block");
  record_.blob = {data_ + bit_ / 8, static_cast<size_t>(length)};
  bit_ = align_up(bit_ + length * 8, 32);
}

inline void Cursor::read_abbreviated_record(const Abbreviation& abbreviation) {
  if (abbreviation.scalars.empty()) fail("a record uses an ill-formed abbreviation");
  u64 bit = bit_;
  u64* out = buffer_.data();
  with_peek(bit, abbreviation.scalars.size(), [&](auto peek) {
    for (const AbbreviationField& field : abbreviation.scalars) *out++ = field_at(peek, bit, field);
  });
  bit_ = bit;
  size_t count = abbreviation.scalars.size();
  if (abbreviation.tail == FieldKind::Array) count = read_array(count, abbreviation.element);
  if (abbreviation.tail == FieldKind::Blob) read_blob();
  record_.code = buffer_[0];
  record_.fields = {buffer_.data() + 1, count - 1};
}

Cursor::Entry Cursor::next() {
  for (;;) {
    if (bit_ >= block_.end) fail("a block has no end");
    entry_bit_ = bit_;
    position_ = bit_ / 8;
    const u64 id = read_fixed(block_.abbreviation_width);
    record_.blob = {};
    if (id >= kFirstAbbreviation) {
      if (id - kFirstAbbreviation >= abbreviations_.size()) fail("abbreviation {} is not defined", id);
      read_abbreviated_record(abbreviations_[id - kFirstAbbreviation]);
      return Entry::Record;
    }
    if (id == kPlainRecord) {
      read_plain_record();
      return Entry::Record;
    }
    if (id == kEnterBlock) {
      read_block_header();
      return Entry::Block;
    }
    if (id == kEndBlock) {
      if (align_up(bit_, 32) != block_.end) fail("a block does not end where its header says");
      return Entry::End;
    }
    read_abbreviation();
  }
}

bool Cursor::next_record() {
  Entry entry = next();
  while (entry == Entry::Block) entry = next();
  return entry == Entry::Record;
}

BlockInfo Cursor::read_block_info() {
  constexpr u64 kSetBlockId = 1;
  // A block that defines one more copies them all.
  constexpr size_t kMaxSharedAbbreviations = 256;
  BlockInfo info;
  u64 subject = info.size();
  for (bool more = true; more;) {
    more = next_record();
    if (more && record_.code != kSetBlockId) continue;
    if (abbreviations_.size() > kMaxSharedAbbreviations) fail("a kind of block has too many abbreviations");
    if (subject < info.size()) info[subject] = arena_.copy<Abbreviation>(abbreviations_);
    abbreviations_ = {};
    extended_.clear();
    if (more) subject = record_[0];
  }
  return info;
}

}  // namespace tessera::read
