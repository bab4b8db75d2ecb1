#include "object/image.h"

#include <elf.h>

#include <algorithm>

#include "object/relax.h"
#include "support/error.h"

namespace tessera::object {

constexpr u64 kMaxFileBytes = u64{1} << 32;
constexpr u64 kMaxSectionBytes = u64{1} << 62;
constexpr u64 kMaxFileAlign = 64;  // a relocatable file is never mapped, so more would only waste room

void Image::place_atoms(u64 header_bytes, bool has_long_sizes) {
  atom_offsets_.reserve(file_.atoms.size());
  for (const Atom& atom : file_.atoms) {
    PlacedSection& section = sections_[atom.section.index];
    const u64 most = has_long_sizes ? kMaxSectionBytes : kMaxFileBytes - 1;
    if (atom.size > most || section.size + atom.align + atom.size > most)
      fail("section '{}' is too large", file_[atom.section].name);
    section.size = atom_offsets_.emplace_back(align_up(section.size, atom.align)) + atom.size;
    section.align = std::max(section.align, atom.align);
    section.most_relocs += atom.relocs.size();
  }
  u64 end = header_bytes;
  size_t table_bytes = 0;
  for (u32 i = 0; i < sections_.size(); ++i) {
    PlacedSection& section = sections_[i];
    end = section.file_offset = align_up(end, std::min<u64>(section.align, kMaxFileAlign));
    if (file_.sections[i].kind != Section::Kind::Zeros) end += section.size;
    if (end > kMaxFileBytes) fail("the object file would be larger than {} bytes", kMaxFileBytes);
    section.relocs.reserve(section.most_relocs);
    table_bytes += section.most_relocs * sizeof(Elf64_Rela) + 4 * sizeof(Elf64_Shdr) + file_.sections[i].name.size();
  }
  for (const Symbol& symbol : file_.symbols) table_bytes += sizeof(Elf64_Sym) + symbol.name.size() + 1;
  image_.reserve(end + table_bytes + 4096);
  image_.resize(end);
}

void Image::copy_contents() {
  std::vector<u64> filled(sections_.size());
  std::vector<Content> last(sections_.size());
  for (u32 i = 0; i < file_.atoms.size(); ++i) {
    const Atom& atom = file_.atoms[i];
    const Section& section = file_[atom.section];
    if (section.kind == Section::Kind::Zeros) continue;
    const u64 offset = atom_offsets_[i];
    u64& end = filled[atom.section.index];
    if (section.has(Section::kExecutable))
      pad(architecture_, last[atom.section.index], std::span(contents(atom.section) + end, offset - end));
    last[atom.section.index] = atom.contents.empty() ? Content::Code : atom.contents.back().content;
    end = offset + atom.size;
    std::ranges::copy(atom.bytes, contents(atom.section) + offset);
    for (Reloc reloc : atom.relocs) {
      reloc.offset += offset;
      if (reloc.bytes == 0 || reloc.type != 0 || choose_data_relocation(atom, reloc)) relocate(atom.section, reloc);
    }
  }
}

// Returns false if the value is a constant, which is then in its place.
bool Image::choose_data_relocation(const Atom& atom, Reloc& reloc) {
  const Symbol& symbol = file_[reloc.symbol];
  if (reloc.minus) {
    const Symbol& minus = file_[reloc.minus];
    const bool is_fixed = symbol.binding != Symbol::Binding::Weak && symbol.kind != Symbol::Kind::Ifunc;
    if (minus.atom && section_of(minus) == section_of(symbol) && (is_fixed || section_of(minus) != atom.section)) {
      const u64 value = u64{0} + value_of(symbol) - value_of(minus) + reloc.addend;
      store_integer(contents(atom.section) + reloc.offset, value, std::min<unsigned>(reloc.bytes, sizeof value),
                    big_endian_);
      return false;
    }
    if (section_of(minus) != atom.section)
      unsupported("the distance from '{}' to '{}' crosses sections, so no relocation can hold it", minus.name,
                  symbol.name);
    reloc.addend = static_cast<i64>(reloc.offset + reloc.addend - value_of(minus));
  }
  reloc.type = architecture_.data_relocation(reloc.bytes, static_cast<bool>(reloc.minus));
  if (uses_stub(architecture_, reloc)) reloc.type = architecture_.facts.stub_distance.first;
  if (reloc.type == 0) unsupported("no relocation puts the address of '{}' in {} bytes", symbol.name, reloc.bytes);
  return true;
}

void Image::relocate(SectionId place, const Reloc& reloc) {
  const Symbol& symbol = file_[reloc.symbol];
  const SectionId home = section_of(symbol);
  if (symbol.is_local() && !home) fail("the local symbol '{}' is never defined", symbol.name);
  // The linker moves each entry of a mergeable section by itself, so there an addend must stay apart from the offset.
  if (!symbol.is_local() || symbol.kind == Symbol::Kind::Ifunc || symbol.kind == Symbol::Kind::ThreadLocal ||
      !architecture_.may_use_section(reloc.type) ||
      (file_[home].has(Section::kMergeable) && reloc.addend != 0 && symbol.kind != Symbol::Kind::Section)) {
    symbol_numbers_[reloc.symbol.index] = kWanted;
    return keep(place, {reloc.offset, reloc.addend, reloc.symbol, {}, reloc.type});
  }
  const u64 offset = u64{0} + value_of(symbol) + reloc.addend;
  if (home == place && reloc.bytes == 0 && architecture_.is_distance(reloc.type))
    return architecture_.apply(reloc.type, contents(place) + reloc.offset, static_cast<i64>(offset - reloc.offset));
  sections_[home.index].symbol_number = kWanted;
  keep(place, {reloc.offset, static_cast<i64>(offset), {}, home, reloc.type});
}

void Image::keep(SectionId place, const KeptReloc& reloc) {
  if (architecture_.facts.has_addends_in_place && reloc.addend != 0)
    architecture_.apply(reloc.type, contents(place) + reloc.offset, reloc.addend);
  sections_[place.index].relocs.push_back(reloc);
}

}  // namespace tessera::object
