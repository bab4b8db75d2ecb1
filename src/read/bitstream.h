// The container that bitcode comes in: blocks of records, each written plainly or by an abbreviation.
#pragma once

#include <array>
#include <string>

#include "support/arena.h"

namespace tessera::read {

// Every kind of field is decoded alike: `literal | (bits & mask)`, with more work only if a bit of `special` is set.
struct AbbreviationField {
  enum class Kind : u8 { Literal, Fixed, Variable, Array, Char6, Blob };
  u64 literal = 0;
  u64 mask = 0;
  u64 special = 0;  // a variable field's continuation bit; for a Char6, the bit that `literal` always sets
  u32 width = 0;
  Kind kind = Kind::Literal;
};

struct Abbreviation {
  std::span<const AbbreviationField> scalars;                       // the code first; none if it is ill-formed
  AbbreviationField::Kind tail = AbbreviationField::Kind::Literal;  // or Array, or Blob
  AbbreviationField element;                                        // of the array
};

// The abbreviations that every block of each kind starts with.
using BlockInfo = std::array<std::span<const Abbreviation>, 32>;

// Where a block's contents lie, in bits.
struct BlockExtent {
  u64 start = 0;
  u64 end = 0;
  u32 id = 0;
  u32 abbreviation_width = 2;

  explicit operator bool() const { return end != 0; }
};

// Its fields are in the arena, and last until its cursor reads the next.
struct Record {
  u64 code = 0;
  std::span<const u64> fields;
  std::string_view blob;

  size_t size() const { return fields.size(); }
  u64 operator[](size_t index) const {
    if (index >= fields.size()) [[unlikely]]
      too_short();
    return fields[index];
  }
  u64 or_zero(size_t index) const { return index < fields.size() ? fields[index] : 0; }
  std::span<const u64> from(size_t index) const {
    if (index > fields.size()) too_short();
    return fields.subspan(index);
  }
  [[noreturn]] void too_short() const;
};

std::string text_of(std::span<const u64> characters);

// Reads the entries of one block. A block within it is stepped over, and can be read with a cursor of its own.
class Cursor {
 public:
  enum class Entry : u8 { End, Block, Record };

  // `position` follows the byte offset of each entry, for messages.
  Cursor(std::string_view bytes, const BlockExtent& block, const BlockInfo& info, Arena& arena, size_t& position);

  Entry next();
  // Steps over any blocks. False at the end.
  bool next_record();
  const Record& record() const { return record_; }
  const BlockExtent& inner_block() const { return inner_; }
  // Where the latest entry starts, and where the next one does.
  u64 entry_bit() const { return entry_bit_; }
  u64 bit() const { return bit_; }
  void seek(u64 bit);
  std::span<const Abbreviation> abbreviations() const { return abbreviations_; }

  // Reads this block as the one that defines abbreviations for others.
  BlockInfo read_block_info();

  // Bare numbers.
  u64 read_fixed(unsigned width) {
    const u64 value = peek(bit_) & ((u64{1} << width) - 1);
    bit_ += width;
    return value;
  }
  u64 read_variable(unsigned width);

 private:
  // Gives at least 57 bits. It may be used only before `safe_end_`.
  struct Unchecked {
    u64 operator()(u64 bit) const {
      u64 word;
      std::memcpy(&word, data + bit / 8, sizeof word);
      if constexpr (std::endian::native == std::endian::big) word = __builtin_bswap64(word);
      return word >> bit % 8;
    }
    const char* data;
  };
  u64 peek(u64 bit) const { return bit < safe_end_ ? Unchecked{data_}(bit) : peek_near_end(bit); }
  u64 peek_near_end(u64 bit) const;
  // Calls `decode` with the fastest way to peek that is safe for so many fields from `bit` on.
  template <class Decode>
  void with_peek(u64 bit, u64 fields, Decode decode) const;
  AbbreviationField read_field_definition();
  u64* room_for(size_t used, u64 more, u64 bit);

  void read_block_header();
  void read_abbreviation();
  void read_plain_record();
  void read_abbreviated_record(const Abbreviation& abbreviation);
  size_t read_array(size_t used, const AbbreviationField& element);
  void read_blob();

  const char* data_;
  u64 size_;
  u64 safe_end_;  // a whole word can be loaded at any bit before it
  u64 bit_;
  u64 entry_bit_ = 0;
  BlockExtent block_;
  BlockExtent inner_;
  Arena& arena_;
  size_t& position_;
  std::span<const Abbreviation> abbreviations_;
  Vec<Abbreviation> extended_;  // holds them once the block defines one of its own
  std::span<u64> buffer_;
  Record record_;
};

}  // namespace tessera::read
