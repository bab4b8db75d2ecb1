#include "object/elf/reader.h"

#include <elf.h>

#include <algorithm>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera::object {
namespace {

[[noreturn]] void refuse() { fail("the assembler did not write an ELF object for this target"); }

// A stretch of the file, whose every access is checked.
struct Bytes {
  std::string_view data;
  bool big_endian;

  Bytes part(u64 offset, u64 size) const {
    if (offset > data.size() || size > data.size() - offset) refuse();
    return {data.substr(offset, size), big_endian};
  }
  template <class Record, class Field>
  Field get(Field Record::*member, u64 index = 0) const {
    Record record;
    std::memcpy(&record, part(index * sizeof record, sizeof record).data.data(), sizeof record);
    return static_cast<Field>(load_integer(&(record.*member), sizeof(Field), big_endian));
  }
  std::string_view string(u64 offset) const {
    const std::string_view rest = part(offset, data.size() - offset).data;
    return rest.substr(0, rest.find('\0'));
  }
};

template <class Ehdr, class Shdr, class Sym, class Rel, class Rela>
class ElfReader {
 public:
  ElfReader(std::string_view image, const Architecture& architecture) : file_{image, architecture.facts.big_endian} {
    headers_ = file_.part(file_.get(&Ehdr::e_shoff), file_.get(&Ehdr::e_shnum) * sizeof(Shdr));
  }

  ElfContents run() && {
    const Bytes names = contents(file_.get(&Ehdr::e_shstrndx));
    const u32 count = headers_.data.size() / sizeof(Shdr);
    for (u32 i = 0; i < count; ++i)
      result_.sections.push_back({names.string(headers_.get(&Shdr::sh_name, i)), as_bytes(contents(i).data),
                                  headers_.get(&Shdr::sh_addralign, i)});
    for (u32 i = 0; i < count; ++i)
      if (headers_.get(&Shdr::sh_type, i) == SHT_SYMTAB) read_symbols(i);
    for (u32 i = 0; i < count; ++i)
      if (headers_.get(&Shdr::sh_type, i) == SHT_RELA) read_relocs<Rela>(i);
    for (u32 i = 0; i < count; ++i)
      if (headers_.get(&Shdr::sh_type, i) == SHT_REL) read_relocs<Rel>(i);
    for (auto& section : result_.sections) std::ranges::sort(section.relocs, {}, &ElfContents::Reloc::offset);
    return std::move(result_);
  }

 private:
  Bytes contents(u32 section) const {
    if (headers_.get(&Shdr::sh_type, section) == SHT_NOBITS) return {};
    return file_.part(headers_.get(&Shdr::sh_offset, section), headers_.get(&Shdr::sh_size, section));
  }

  void read_symbols(u32 section) {
    using Kind = ElfContents::Symbol::Kind;
    const Bytes table = contents(section);
    const Bytes names = contents(headers_.get(&Shdr::sh_link, section));
    for (u32 i = 0; i < table.data.size() / sizeof(Sym); ++i) {
      const u32 home = table.get(&Sym::st_shndx, i);
      const u8 type = ELF64_ST_TYPE(table.get(&Sym::st_info, i));
      const Kind kind = type == STT_SECTION ? Kind::Section : home == SHN_UNDEF ? Kind::Undefined : Kind::Defined;
      result_.symbols.push_back({names.string(table.get(&Sym::st_name, i)), kind, type == STT_TLS, home});
    }
  }

  template <class Entry>
  void read_relocs(u32 section) {
    const Bytes table = contents(section);
    const u32 target = headers_.get(&Shdr::sh_info, section);
    for (u32 i = 0; i < table.data.size() / sizeof(Entry); ++i) {
      const u64 info = table.get(&Entry::r_info, i);
      const u64 offset = table.get(&Entry::r_offset, i);
      constexpr unsigned kTypeBits = sizeof(Entry::r_info) == 4 ? 8 : 32;
      if (target >= result_.sections.size() || offset >= result_.sections[target].bytes.size() ||
          info >> kTypeBits >= result_.symbols.size())
        refuse();
      i64 addend = 0;
      if constexpr (std::is_same_v<Entry, Rela>) addend = table.get(&Rela::r_addend, i);
      result_.sections[target].relocs.push_back(
          {offset, addend, static_cast<u32>(info >> kTypeBits), static_cast<RelocType>(info & low_bits(kTypeBits))});
    }
  }

  Bytes file_;
  Bytes headers_{};
  ElfContents result_;
};

}  // namespace

void check_elf_machine(std::string_view image, const Architecture& architecture) {
  const Bytes file{image, architecture.facts.big_endian};
  if (!image.starts_with(ELFMAG) || file.get(&Elf64_Ehdr::e_machine) != architecture.facts.elf_machine ||
      image[EI_CLASS] != (architecture.facts.pointer_bytes == 4 ? ELFCLASS32 : ELFCLASS64))
    refuse();
}

ElfContents read_elf(std::string_view image, const Architecture& architecture) {
  check_elf_machine(image, architecture);
  if (architecture.facts.pointer_bytes == 4)
    return ElfReader<Elf32_Ehdr, Elf32_Shdr, Elf32_Sym, Elf32_Rel, Elf32_Rela>(image, architecture).run();
  return ElfReader<Elf64_Ehdr, Elf64_Shdr, Elf64_Sym, Elf64_Rel, Elf64_Rela>(image, architecture).run();
}

}  // namespace tessera::object
