// What the writers of ELF and of COFF share: the sections' contents, and the relocations that are left for the linker.
// The contents come first in a file, so that a reference which needs no linker can be filled in as soon as it is met.
#pragma once

#include "object/byte_writer.h"
#include "object/object_file.h"

namespace tessera::object {

class Image {
 protected:
  static constexpr u32 kWanted = 1;  // in the place of a symbol's number, until it has one

  // A relocation that is left to the linker. It names `symbol` or, if that is none, `section`.
  struct KeptReloc {
    u64 offset;
    i64 addend;
    SymbolId symbol;
    SectionId section;
    RelocType type;
  };
  struct PlacedSection {
    u64 size = 0;
    u64 file_offset = 0;
    u32 align = 1;
    u32 symbol_number = 0;
    u32 reloc_header = 0;
    size_t most_relocs = 0;
    std::vector<KeptReloc> relocs;
  };

  explicit Image(const ObjectFile& file)
      : file_(file),
        architecture_(file.architecture),
        big_endian_(file.architecture.facts.big_endian),
        word_(file.architecture.facts.pointer_bytes),
        out_(image_, big_endian_),
        sections_(file.sections.size()),
        symbol_numbers_(file.symbols.size()) {}

  // Leaves room for the headers, and adds the contents. A long size has 64 bits, and any other 32.
  void fill(u64 header_bytes, bool has_long_sizes) {
    place_atoms(header_bytes, has_long_sizes);
    copy_contents();
  }

  SectionId section_of(const Symbol& symbol) const { return symbol.atom ? file_[symbol.atom].section : SectionId(); }
  i64 value_of(const Symbol& symbol) const {
    return static_cast<i64>(atom_offsets_[symbol.atom.index] + symbol.offset);
  }
  u8* contents(SectionId id) { return reinterpret_cast<u8*>(image_.data()) + sections_[id.index].file_offset; }

  const ObjectFile& file_;
  const Architecture& architecture_;
  bool big_endian_;
  unsigned word_;
  std::string image_;
  ByteWriter out_;
  std::vector<PlacedSection> sections_;
  std::vector<u64> atom_offsets_;
  std::vector<u32> symbol_numbers_;

 private:
  void place_atoms(u64 header_bytes, bool has_long_sizes);
  void copy_contents();
  bool choose_data_relocation(const Atom& atom, Reloc& reloc);
  void relocate(SectionId place, const Reloc& reloc);
  void keep(SectionId place, const KeptReloc& reloc);
};

}  // namespace tessera::object
