// The file holds, in order: its header, the sections' contents, the tables that describe them, the section headers.
//
// Section headers are numbered: the null one, the groups (which must precede their members), ObjectFile::sections,
// their relocation tables, and the symbol and string tables.
#include "object/elf/writer.h"

#include <elf.h>

#include <algorithm>
#include <utility>

#include "object/image.h"
#include "support/error.h"

namespace tessera::object {
namespace {

constexpr u32 kMaxNarrowSymbols = 1 << 24;
constexpr u32 kAddressTableType = 0x6fff4c03;

u32 section_type(Section::Kind kind, const Architecture& architecture) {
  switch (kind) {
    case Section::Kind::Zeros: return SHT_NOBITS;
    case Section::Kind::Note: return SHT_NOTE;
    case Section::Kind::InitArray: return SHT_INIT_ARRAY;
    case Section::Kind::FiniArray: return SHT_FINI_ARRAY;
    case Section::Kind::PreinitArray: return SHT_PREINIT_ARRAY;
    case Section::Kind::Unwind: return architecture.facts.unwind_section_type;
    case Section::Kind::ExceptionIndex: return SHT_ARM_EXIDX;
    case Section::Kind::Attributes: return SHT_ARM_ATTRIBUTES;
    default: return numbered_type(kind) != 0 ? numbered_type(kind) : SHT_PROGBITS;
  }
}

u64 section_flags(const Section& section) {
  constexpr std::pair<Section::Flags, u64> kFlags[] = {
      {Section::kAllocated, SHF_ALLOC},     {Section::kWritable, SHF_WRITE},   {Section::kExecutable, SHF_EXECINSTR},
      {Section::kMergeable, SHF_MERGE},     {Section::kStrings, SHF_STRINGS},  {Section::kThreadLocal, SHF_TLS},
      {Section::kRetained, SHF_GNU_RETAIN}, {Section::kExcluded, SHF_EXCLUDE}, {Section::kUnread, kPureCode},
      {Section::kLarge, kLargeData},
  };
  u64 flags = (section.group ? SHF_GROUP : 0) | (section.described || section.kept_with ? SHF_LINK_ORDER : 0);
  for (const auto& [ours, theirs] : kFlags) flags |= section.has(ours) ? theirs : 0;
  return flags;
}

u8 symbol_info(const Symbol& symbol) {
  constexpr u8 kBindings[] = {STB_LOCAL, STB_LOCAL, STB_GLOBAL, STB_WEAK};
  constexpr u8 kTypes[] = {STT_NOTYPE, STT_FUNC, STT_OBJECT, STT_TLS, STT_GNU_IFUNC, STT_SECTION};
  return ELF64_ST_INFO(kBindings[static_cast<u8>(symbol.binding)], kTypes[static_cast<u8>(symbol.kind)]);
}

class ElfWriter : Image {
 public:
  explicit ElfWriter(const ObjectFile& file) : Image(file), signatures_(file.groups.size()) {}

  std::string run() && {
    fill(size_of<Elf32_Ehdr, Elf64_Ehdr>(), /*has_long_sizes=*/word_ == 8);
    number_sections();
    if (file_.debug_compression.format != 0) compress_debug_sections();
    if (file_.lists_significant_addresses) want_significant_sections();
    write_symbols();
    write_groups();
    write_relocations();
    if (file_.lists_significant_addresses) write_address_table();
    write_tables();
    write_section_headers();
    write_file_header();
    return std::move(image_);
  }

 private:
  template <class Narrow, class Wide>
  unsigned size_of() const {
    return word_ == 4 ? sizeof(Narrow) : sizeof(Wide);
  }
  bool has_addends() const { return !architecture_.facts.has_addends_in_place; }
  u32 header_of(GroupId group) const { return 1 + group.index; }
  u32 header_of(SectionId section) const { return 1 + file_.groups.size() + section.index; }
  u32 link_of(const Section& section) const {
    const SymbolId symbol = section.kept_with.value_or(SymbolId());
    const SectionId linked = symbol ? section_of(file_[symbol]) : section.described;
    return linked ? header_of(linked) : 0;
  }

  void number_sections() {
    u32 next = header_of(SectionId(sections_.size()));
    for (PlacedSection& section : sections_)
      if (!section.relocs.empty()) section.reloc_header = next++;
    symbol_table_header_ = next;
    headers_.resize(next);
    for (u32 i = 0; i < sections_.size(); ++i) {
      const Section& section = file_.sections[i];
      const PlacedSection& placed = sections_[i];
      // A relocation table's name ends in its section's, so the two share their bytes.
      if (placed.reloc_header != 0) {
        headers_[placed.reloc_header].sh_name = strings_.size();
        strings_ += has_addends() ? ".rela" : ".rel";
      }
      uses_gnu_extensions_ |= section.has(Section::kRetained);
      headers_[header_of(SectionId(i))] = {.sh_name = add_string(section.name),
                                           .sh_type = section_type(section.kind, architecture_),
                                           .sh_flags = section_flags(section),
                                           .sh_offset = placed.file_offset,
                                           .sh_size = placed.size,
                                           .sh_link = link_of(section),
                                           .sh_addralign = placed.align,
                                           .sh_entsize = section.entry_size};
    }
  }

  // Lays the contents out again. Relocations go on counting in the plain bytes.
  void compress_debug_sections() {
    const std::string plain = std::exchange(image_, std::string(size_of<Elf32_Ehdr, Elf64_Ehdr>(), '\0'));
    for (u32 i = 0; i < sections_.size(); ++i) {
      const Section& section = file_.sections[i];
      Elf64_Shdr& header = headers_[header_of(SectionId(i))];
      const std::string_view bytes =
          std::string_view(plain).substr(header.sh_offset, header.sh_type == SHT_NOBITS ? 0 : header.sh_size);
      const bool is_debug = section.name.starts_with(".debug_") && !section.has(Section::kAllocated);
      const std::string packed = is_debug ? file_.debug_compression.compress(bytes) : std::string();
      header.sh_offset = begin_table();
      if (!is_debug || size_of<Elf32_Chdr, Elf64_Chdr>() + packed.size() >= bytes.size()) {
        out_.bytes(bytes);
        continue;
      }
      out_.integer(file_.debug_compression.format, 4);
      out_.align(word_);
      out_.integer(bytes.size(), word_);
      out_.integer(std::exchange(header.sh_addralign, word_), word_);
      out_.bytes(packed);
      header.sh_size = out_.size() - header.sh_offset;
      header.sh_flags |= SHF_COMPRESSED;
    }
  }

  // A temporary symbol's section stands for it.
  void want_significant_sections() {
    for (const Symbol& symbol : file_.symbols)
      if (symbol.address_matters && symbol.binding == Symbol::Binding::Temporary && symbol.atom)
        sections_[section_of(symbol).index].symbol_number = kWanted;
  }

  // The symbols whose addresses must stay distinct, so that a linker may fold the sections of all others.
  void write_address_table() {
    const u64 start = out_.size();
    for (u32 i = 0; i < file_.symbols.size(); ++i) {
      const Symbol& symbol = file_.symbols[i];
      if (!symbol.address_matters) continue;
      const bool by_section = symbol.binding == Symbol::Binding::Temporary && symbol.atom;
      if (const u32 number = by_section ? sections_[section_of(symbol).index].symbol_number : symbol_numbers_[i])
        out_.unsigned_leb(number);
    }
    headers_.push_back(end_table(start, {.sh_name = add_string(".llvm_addrsig"),
                                         .sh_type = kAddressTableType,
                                         .sh_flags = SHF_EXCLUDE,
                                         .sh_link = symbol_table_header_}));
  }

  u32 add_string(std::string_view text) {
    const u32 offset = strings_.size();
    strings_.append(text).push_back('\0');
    return offset;
  }

  // Returns the symbol's number. `header`, unless zero, is the number of its section.
  u32 write_symbol(std::string_view name, Elf64_Sym symbol, u32 header = 0) {
    if (header != 0) symbol.st_shndx = header;
    if (header >= SHN_LORESERVE) {
      symbol.st_shndx = SHN_XINDEX;
      wide_section_numbers_.resize(symbol_count_);
      wide_section_numbers_.push_back(header);
    }
    out_.integer(name.empty() ? 0 : add_string(name), 4);
    const auto write_extent = [&] {
      out_.integer(symbol.st_value, word_);
      out_.integer(symbol.st_size, word_);
    };
    if (word_ == 4) write_extent();
    out_.byte(symbol.st_info);
    out_.byte(symbol.st_other);
    out_.integer(symbol.st_shndx, 2);
    if (word_ == 8) write_extent();
    return symbol_count_++;
  }

  void write_symbols_that_are(bool local) {
    constexpr u8 kVisibilities[] = {STV_DEFAULT, STV_HIDDEN, STV_PROTECTED};
    for (u32 i = 0; i < file_.symbols.size(); ++i) {
      const Symbol& symbol = file_.symbols[i];
      const bool is_defined = symbol.atom || symbol.common_align != 0 || symbol.is_absolute;
      if (symbol.is_local() != local) continue;
      if (symbol_numbers_[i] != kWanted && (!is_defined || symbol.binding == Symbol::Binding::Temporary)) continue;
      uses_gnu_extensions_ |= symbol.kind == Symbol::Kind::Ifunc;
      Elf64_Sym entry{.st_info = symbol_info(symbol),
                      .st_other = static_cast<u8>(kVisibilities[static_cast<u8>(symbol.visibility)] |
                                                  (symbol.keeps_vectors ? STO_AARCH64_VARIANT_PCS : 0)),
                      .st_shndx = static_cast<u16>(symbol.common_align != 0 ? SHN_COMMON : SHN_UNDEF),
                      .st_value = symbol.atom ? static_cast<u64>(value_of(symbol)) : symbol.common_align,
                      .st_size = symbol.size};
      if (symbol.is_absolute) {
        entry.st_shndx = SHN_ABS;
        entry.st_value = symbol.offset;
      }
      symbol_numbers_[i] = write_symbol(symbol.name, entry, symbol.atom ? header_of(section_of(symbol)) : 0);
    }
  }

  void write_markers() {
    const Architecture::Facts& facts = architecture_.facts;
    std::vector<std::string_view> current(sections_.size());
    for (u32 i = 0; i < file_.atoms.size(); ++i) {
      const Atom& atom = file_.atoms[i];
      if (!file_[atom.section].has(Section::kExecutable)) continue;
      const bool is_code = atom.symbol && file_[atom.symbol].kind == Symbol::Kind::Function;
      const auto mark = [&](ContentChange change) {
        const std::string_view marker = facts.markers[static_cast<u8>(change.content)];
        if (std::exchange(current[atom.section.index], marker) != marker)
          write_symbol(marker, {.st_value = atom_offsets_[i] + change.offset}, header_of(atom.section));
      };
      if (atom.contents.empty() || atom.contents[0].offset != 0) mark({0, is_code ? Content::Code : Content::Data});
      std::ranges::for_each(atom.contents, mark);
    }
  }

  bool needs_label(const KeptReloc& reloc) const {
    const std::span<const RelocType> types = architecture_.facts.second_halves;
    return !reloc.symbol && std::ranges::find(types, reloc.type) != types.end();
  }

  // One for each relocation that needs it, in their order.
  void write_labels() {
    first_label_ = symbol_count_;
    if (architecture_.facts.second_halves.empty()) return;
    for (const PlacedSection& section : sections_)
      for (const KeptReloc& reloc : section.relocs)
        if (needs_label(reloc))
          write_symbol(".L0", {.st_value = static_cast<u64>(reloc.addend)}, header_of(reloc.section));
  }

  void write_symbols() {
    const u64 start = begin_table();
    write_symbol("", {});
    if (!file_.source_name.empty())
      write_symbol(file_.source_name, {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FILE), .st_shndx = SHN_ABS});
    for (u32 i = 0; i < sections_.size(); ++i)
      if (sections_[i].symbol_number == kWanted)
        sections_[i].symbol_number = write_symbol("", {.st_info = STT_SECTION}, header_of(SectionId(i)));
    for (u32 i = 0; i < file_.groups.size(); ++i) {
      const Group& group = file_.groups[i];
      if (group.signature) symbol_numbers_[group.signature.index] = kWanted;
      if (!group.signature) signatures_[i] = write_symbol(group.name, {}, header_of(GroupId(i)));
    }
    if (!architecture_.facts.markers[0].empty()) write_markers();
    write_labels();
    write_symbols_that_are(true);
    const u32 first_global = symbol_count_;
    write_symbols_that_are(false);
    if (word_ == 4 && symbol_count_ > kMaxNarrowSymbols)
      unsupported("more than {} symbols are not supported", kMaxNarrowSymbols);
    headers_.push_back(end_table(start, {.sh_name = add_string(".symtab"),
                                         .sh_type = SHT_SYMTAB,
                                         .sh_info = first_global,
                                         .sh_entsize = size_of<Elf32_Sym, Elf64_Sym>()}));
  }

  u64 begin_table() {
    out_.align(word_);
    return out_.size();
  }

  Elf64_Shdr end_table(u64 start, Elf64_Shdr header) const {
    header.sh_offset = start;
    header.sh_size = out_.size() - start;
    header.sh_addralign = std::clamp<u64>(header.sh_entsize, 1, word_);
    return header;
  }

  void write_groups() {
    if (file_.groups.empty()) return;
    std::vector<std::vector<u32>> members(file_.groups.size());
    for (u32 i = 0; i < sections_.size(); ++i) {
      const GroupId group = file_.sections[i].group;
      if (!group) continue;
      members[group.index].push_back(header_of(SectionId(i)));
      if (sections_[i].reloc_header != 0) members[group.index].push_back(sections_[i].reloc_header);
    }
    const u32 name = add_string(".group");
    for (u32 i = 0; i < file_.groups.size(); ++i) {
      const Group& group = file_.groups[i];
      const u64 start = begin_table();
      out_.integer(group.deduplicated ? GRP_COMDAT : 0, 4);
      for (const u32 member : members[i]) out_.integer(member, 4);
      headers_[header_of(GroupId(i))] =
          end_table(start, {.sh_name = name,
                            .sh_type = SHT_GROUP,
                            .sh_link = symbol_table_header_,
                            .sh_info = group.signature ? symbol_numbers_[group.signature.index] : signatures_[i],
                            .sh_entsize = 4});
    }
  }

  void write_relocations() {
    const u64 word = word_, entry_bytes = (has_addends() ? 3 : 2) * word;
    u32 label = first_label_;
    for (u32 i = 0; i < sections_.size(); ++i) {
      const PlacedSection& section = sections_[i];
      if (section.relocs.empty()) continue;
      const u64 start = begin_table();
      image_.resize(start + section.relocs.size() * entry_bytes);
      u64 at = start;
      for (const KeptReloc& reloc : section.relocs) {
        const bool has_label = needs_label(reloc);
        const u32 symbol = has_label      ? label++
                           : reloc.symbol ? symbol_numbers_[reloc.symbol.index]
                                          : sections_[reloc.section.index].symbol_number;
        out_.patch(at, reloc.offset, word);
        out_.patch(at + word, word == 4 ? ELF32_R_INFO(symbol, reloc.type) : ELF64_R_INFO(symbol, reloc.type), word);
        if (has_addends()) out_.patch(at + 2 * word, has_label ? 0 : reloc.addend, word);
        at += entry_bytes;
      }
      Elf64_Shdr& header = headers_[section.reloc_header];
      header = end_table(start, {.sh_name = header.sh_name,
                                 .sh_type = has_addends() ? u32{SHT_RELA} : SHT_REL,
                                 .sh_flags = SHF_INFO_LINK | (section_flags(file_.sections[i]) & SHF_GROUP),
                                 .sh_link = symbol_table_header_,
                                 .sh_info = header_of(SectionId(i)),
                                 .sh_entsize = entry_bytes});
    }
  }

  // The section numbers that do not fit in their symbols, and the strings.
  void write_tables() {
    if (!wide_section_numbers_.empty()) {
      wide_section_numbers_.resize(symbol_count_);
      const u64 start = begin_table();
      for (const u32 number : wide_section_numbers_) out_.integer(number, 4);
      headers_.push_back(end_table(start, {.sh_name = add_string(".symtab_shndx"),
                                           .sh_type = SHT_SYMTAB_SHNDX,
                                           .sh_link = symbol_table_header_,
                                           .sh_entsize = 4}));
    }
    const u32 name = add_string(".strtab");
    const u64 start = out_.size();
    out_.bytes(strings_);
    headers_[symbol_table_header_].sh_link = headers_.size();
    headers_.push_back(end_table(start, {.sh_name = name, .sh_type = SHT_STRTAB}));
  }

  void write_section_headers() {
    // The null header holds the numbers that are too large for the file's header.
    if (headers_.size() >= SHN_LORESERVE) headers_[0].sh_size = headers_.size();
    if (headers_.size() - 1 >= SHN_LORESERVE) headers_[0].sh_link = headers_.size() - 1;
    headers_offset_ = begin_table();
    for (const Elf64_Shdr& header : headers_) {
      for (const u32 field : {header.sh_name, header.sh_type}) out_.integer(field, 4);
      for (const u64 field : {header.sh_flags, header.sh_addr, header.sh_offset, header.sh_size})
        out_.integer(field, word_);
      for (const u32 field : {header.sh_link, header.sh_info}) out_.integer(field, 4);
      for (const u64 field : {header.sh_addralign, header.sh_entsize}) out_.integer(field, word_);
    }
  }

  void write_file_header() {
    std::string header = ELFMAG;
    ByteWriter out(header, big_endian_);
    out.byte(word_ == 4 ? ELFCLASS32 : ELFCLASS64);
    out.byte(big_endian_ ? ELFDATA2MSB : ELFDATA2LSB);
    out.byte(EV_CURRENT);
    out.byte(uses_gnu_extensions_ ? ELFOSABI_GNU : ELFOSABI_NONE);
    out.align(EI_NIDENT);
    out.integer(ET_REL, 2);
    out.integer(architecture_.facts.elf_machine, 2);
    out.integer(EV_CURRENT, 4);
    out.integer(0, word_);  // the entry point
    out.integer(0, word_);  // the program headers
    out.integer(headers_offset_, word_);
    out.integer(architecture_.facts.elf_flags | file_.elf_flags, 4);
    out.integer(size_of<Elf32_Ehdr, Elf64_Ehdr>(), 2);
    out.integer(0, 4);  // the program headers' size and count
    out.integer(size_of<Elf32_Shdr, Elf64_Shdr>(), 2);
    out.integer(headers_[0].sh_size != 0 ? 0 : headers_.size(), 2);
    out.integer(headers_[0].sh_link != 0 ? SHN_XINDEX : headers_.size() - 1, 2);
    std::ranges::copy(header, image_.begin());
  }

  std::string strings_{'\0'};
  std::vector<u32> signatures_;  // by group: the number of the symbol that was made to name it
  std::vector<u32> wide_section_numbers_;
  std::vector<Elf64_Shdr> headers_;
  u32 symbol_count_ = 0;
  u32 first_label_ = 0;
  u32 symbol_table_header_ = 0;
  u64 headers_offset_ = 0;
  bool uses_gnu_extensions_ = false;
};

}  // namespace

std::string write_elf(const ObjectFile& file) { return ElfWriter(file).run(); }

}  // namespace tessera::object
