#pragma once

#include <endian.h>

#include <cstring>
#include <span>
#include <string>

#include "support/bits.h"

namespace tessera::object {

inline std::span<const u8> as_bytes(std::string_view text) {
  return {reinterpret_cast<const u8*>(text.data()), text.size()};
}

inline std::string_view as_text(std::span<const u8> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Stores the low `count` bytes of `value`, at most eight.
inline void store_integer(void* place, u64 value, unsigned count, bool big_endian) {
  value = big_endian ? htobe64(value << (64 - 8 * count)) : htole64(value);
  std::memcpy(place, &value, count);
}

inline u64 load_integer(const void* place, unsigned count, bool big_endian) {
  u64 value = 0;
  std::memcpy(&value, place, count);
  return big_endian ? be64toh(value) >> (64 - 8 * count) : le64toh(value);
}

// Appends numbers to a string, in the target's byte order.
class ByteWriter {
 public:
  ByteWriter(std::string& bytes, bool big_endian) : bytes_(bytes), big_endian_(big_endian) {}

  size_t size() const { return bytes_.size(); }
  void byte(u8 value) { bytes_.push_back(static_cast<char>(value)); }
  [[gnu::noinline]] void bytes(std::string_view values) { bytes_.append(values); }
  void integer(u64 value, unsigned count) {
    char field[sizeof value];
    store_integer(field, value, count, big_endian_);
    bytes_.append(field, count);
  }
  void patch(size_t at, u64 value, unsigned count) { store_integer(&bytes_[at], value, count, big_endian_); }
  void align(size_t boundary) { bytes_.resize(align_up(size(), boundary)); }

  void unsigned_leb(u64 value) {
    for (; value >= 0x80; value >>= 7) byte(value | 0x80);
    byte(value);
  }
  void signed_leb(i64 value) {
    for (; !fits_signed(value, 7); value >>= 7) byte(value | 0x80);
    byte(value & 0x7f);
  }

 private:
  std::string& bytes_;
  bool big_endian_;
};

}  // namespace tessera::object
