// One section of debug information, as it is being written.
#pragma once

#include "object/byte_writer.h"
#include "object/object_file.h"

namespace tessera::debug {

// With no symbol, a number. In an object all the addresses of a function have one symbol; in text each has its own.
struct Address {
  friend bool operator==(Address, Address) = default;

  object::SymbolId symbol;
  i64 offset = 0;
};

class Section : public object::ByteWriter {
 public:
  Section(object::ObjectFile& file, const object::Section& header)
      : ByteWriter(bytes_, file.architecture.facts.big_endian),
        word(file.architecture.facts.pointer_bytes),
        file_(file),
        header_(header),
        start_(file.add(object::Symbol{.name = header.name, .kind = object::Symbol::Kind::Section})),
        relocs_(file.arena) {}
  void reserve(size_t bytes, size_t relocs) {
    bytes_.reserve(bytes);
    relocs_.reserve(relocs);
  }

  Address here() const { return {start_, static_cast<i64>(size())}; }
  void string(std::string_view text) {
    bytes(text.substr(0, text.find('\0')));
    byte(0);
  }
  // The relocation's offset counts from here.
  void relocate(object::Reloc reloc) {
    reloc.offset += size();
    relocs_.push_back(reloc);
  }
  void address(Address value, u8 count) {
    if (value.symbol) relocate({.addend = value.offset, .symbol = value.symbol, .bytes = count});
    integer(value.symbol ? 0 : value.offset, count);
  }
  // Fills in the four bytes at `at` with the number of those that follow them.
  void close_length(size_t at) { patch(at, size() - at - 4, 4); }

  std::string_view contents() const { return bytes_; }

  void finish() {
    const std::string& kept = file_.buffers.emplace_back(std::move(bytes_));
    file_[start_].atom =
        file_.add(object::Atom{file_.section(header_), 1, {}, kept.size(), object::as_bytes(kept), relocs_});
  }

  const u8 word;  // the bytes of an address

 private:
  std::string bytes_;
  object::ObjectFile& file_;
  object::Section header_;
  object::SymbolId start_;
  Vec<object::Reloc> relocs_;
};

}  // namespace tessera::debug
