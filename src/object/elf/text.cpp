#include <elf.h>

#include <utility>

#include "object/elf/writer.h"

namespace tessera::object {
namespace {

std::string type_name(Section::Kind kind) {
  if (const u32 number = numbered_type(kind)) return fmt::format("{:#x}", number);
  constexpr std::string_view kNames[] = {"progbits",   "nobits",        "note",    "init_array",
                                         "fini_array", "preinit_array", "progbits"};
  return std::string(kNames[static_cast<u8>(kind)]);
}

class ElfTextWriter final : public AssemblyWriter {
 public:
  explicit ElfTextWriter(const ObjectFile& file) : AssemblyWriter(file) {}

 private:
  u32 common_alignment(const Symbol& symbol) const override { return symbol.common_align; }

  void describe(const Symbol& symbol, std::string_view name) override {
    constexpr std::string_view kTypes[] = {"", "function", "object", "tls_object", "gnu_indirect_function"};
    if (symbol.visibility == Symbol::Visibility::Hidden) line(".hidden\t{}", name);
    if (symbol.visibility == Symbol::Visibility::Protected) line(".protected\t{}", name);
    if (symbol.keeps_vectors) line(".variant_pcs\t{}", name);
    if (symbol.atom && symbol.kind != Symbol::Kind::Unknown)
      line(".type\t{}, %{}", name, kTypes[static_cast<u8>(symbol.kind)]);
  }

  void give_size(std::string_view name, std::string_view size) override { line(".size\t{}, {}", name, size); }

  void enter(SectionId id) override {
    constexpr std::pair<Section::Flags, char> kLetters[] = {
        {Section::kAllocated, 'a'}, {Section::kWritable, 'w'}, {Section::kExecutable, 'x'},
        {Section::kMergeable, 'M'}, {Section::kStrings, 'S'},  {Section::kThreadLocal, 'T'},
        {Section::kRetained, 'R'},  {Section::kExcluded, 'e'}, {Section::kLarge, 'l'},
    };
    const Section& section = file_[id];
    std::string flags;
    for (const auto& [flag, letter] : kLetters)
      if (section.has(flag)) flags += letter;
    // Only a number can say that it is never read, and then says the rest too.
    if (section.has(Section::kUnread))
      flags = fmt::format(
          "{:#x}", kPureCode | SHF_ALLOC | SHF_EXECINSTR | (section.has(Section::kRetained) ? SHF_GNU_RETAIN : 0));
    if (section.kept_with) flags += 'o';
    if (section.group) flags += 'G';
    std::string details;
    if (section.has(Section::kMergeable)) details += fmt::format(",{}", section.entry_size);
    if (section.kept_with) {
      const SymbolId symbol = *section.kept_with;
      details.append(",").append(symbol && file_[symbol].atom ? used(symbol) : "0");
    }
    if (section.group) {
      const Group& group = file_[section.group];
      details.append(",").append(section_name(group.name)).append(group.deduplicated ? ",comdat" : "");
    }
    if (section.shares_name) details += fmt::format(",unique,{}", id.index);
    line(".section\t{},\"{}\",%{}{}", section_name(section.name), flags, type_name(section.kind), details);
  }
};

}  // namespace

AssemblyText write_elf_text(const ObjectFile& file) { return ElfTextWriter(file).run(); }

}  // namespace tessera::object
