#include "read/bitstream.h"

#include "support/error.h"

namespace tessera::read {
namespace {

using Kind = AbbreviationField::Kind;

enum EntryId : u8 { kEndBlock, kEnterBlock, kDefineAbbreviation, kPlainRecord, kFirstAbbreviation };

// Literal fields take no bits, so without a limit a record could cost far more than its size.
constexpr size_t kMaxAbbreviationFields = 64;
constexpr unsigned kMaxFieldWidth = 32;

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

[[gnu::always_inline]] inline u64 Cursor::variable_at(u64& bit, unsigned width) const {
  const u64 more = u64{1} << (width - 1);
  u64 chunk = peek(bit);
  bit += width;
  u64 value = chunk & (more - 1);
  for (unsigned shift = width - 1; (chunk & more) != 0; shift += width - 1) {
    if (shift >= 64) fail("a number has more than 64 bits");
    chunk = peek(bit);
    bit += width;
    value |= (chunk & (more - 1)) << shift;
  }
  return value;
}

u64 Cursor::read_variable(unsigned width) { return variable_at(bit_, width); }

[[gnu::always_inline]] inline u64 Cursor::field_at(u64& bit, const AbbreviationField& field) const {
  if (field.kind == Kind::Literal) return field.value;
  if (field.kind == Kind::Variable) return variable_at(bit, field.value);
  const u64 value = peek(bit) & ((u64{1} << field.value) - 1);
  bit += field.value;
  if (field.kind == Kind::Fixed) return value;
  return "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"[value];
}

void Cursor::seek(u64 bit) {
  if (bit < block_.start || bit >= block_.end) fail("an offset leads outside its block");
  bit_ = bit;
}

inline u64* Cursor::room_for(size_t used, u64 more, u64 bit) {
  if (more > buffer_.size() - used) [[unlikely]] {
    if (bit > block_.end || more > block_.end - bit) fail("a record runs past the end of its block");
    const size_t size = std::max(used + more, 2 * buffer_.size());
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

void Cursor::read_abbreviation() {
  const u64 count = read_variable(5);
  if (count == 0 || count > kMaxAbbreviationFields) fail("an abbreviation has {} fields", count);
  const std::span<AbbreviationField> fields = arena_.array<AbbreviationField>(count);
  for (size_t i = 0; i < count; ++i) {
    AbbreviationField& field = fields[i];
    if (read_fixed(1) != 0) {
      field.value = read_variable(8);
    } else if (const u64 kind = read_fixed(3); kind == 1 || kind == 2) {
      field.value = read_variable(5);
      if (field.value > kMaxFieldWidth || (kind == 2 && field.value == 1)) fail("a field has {} bits", field.value);
      if (field.value != 0) field.kind = static_cast<Kind>(kind);
    } else {
      if (kind == 0 || kind > 5) fail("an abbreviation has a field of unknown kind");
      field = {static_cast<Kind>(kind), 6};
    }
    const bool is_element = i != 0 && fields[i - 1].kind == Kind::Array;
    if ((field.kind == Kind::Array && (i == 0 || i + 2 != count)) ||
        (field.kind == Kind::Blob && (i == 0 || i + 1 != count || is_element)) ||
        (field.kind == Kind::Literal && is_element))
      fail("an abbreviation has a misplaced array or blob");
  }
  if (extended_.empty()) extended_.append(abbreviations_);
  extended_.push_back(fields);
  abbreviations_ = extended_;
}

// The decoding loops keep the position in a local, since a store to the buffer could otherwise change it.
inline void Cursor::read_plain_record() {
  u64 bit = bit_;
  record_.code = variable_at(bit, 6);
  const u64 count = variable_at(bit, 6);
  u64* out = room_for(0, count, bit);
  for (u64 i = 0; i < count; ++i) out[i] = variable_at(bit, 6);
  record_.fields = {out, count};
  bit_ = bit;
}

size_t Cursor::read_array(size_t used, const AbbreviationField& element) {
  u64 bit = bit_;
  const u64 count = variable_at(bit, 6);
  u64* out = room_for(used, count, bit);
  const AbbreviationField field = element;
  for (u64 i = 0; i < count; ++i) out[i] = field_at(bit, field);
  bit_ = bit;
  return used + count;
}

void Cursor::read_blob() {
  const u64 length = read_variable(6);
  bit_ = align_up(bit_, 32);
  if (bit_ > block_.end || length > (block_.end - bit_) / 8) fail("a blob runs past the end of its block");
  record_.blob = {data_ + bit_ / 8, length};
  bit_ = align_up(bit_ + length * 8, 32);
}

inline void Cursor::read_abbreviated_record(Abbreviation abbreviation) {
  u64 bit = bit_;
  record_.code = field_at(bit, abbreviation[0]);
  u64* out = buffer_.data();
  const AbbreviationField* field = abbreviation.data() + 1;
  const AbbreviationField* const end = abbreviation.data() + abbreviation.size();
  for (; field != end && field->kind != Kind::Array && field->kind != Kind::Blob; ++field)
    *out++ = field_at(bit, *field);
  bit_ = bit;
  size_t count = out - buffer_.data();
  if (field != end) {
    if (field->kind == Kind::Array)
      count = read_array(count, field[1]);
    else
      read_blob();
  }
  record_.fields = {buffer_.data(), count};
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
