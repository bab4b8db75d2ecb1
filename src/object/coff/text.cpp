#include "object/coff/writer.h"

namespace tessera::object {
namespace {

std::string_view flags_of(const Section& section) {
  if (section.kind == Section::Kind::Directives) return "yn";
  if (section.has(Section::kExcluded)) return "drn";
  if (section.kind == Section::Kind::Zeros) return "bw";
  if (section.has(Section::kExecutable)) return "xr";
  return section.has(Section::kWritable) ? "dw" : "dr";
}

class CoffTextWriter final : public AssemblyWriter {
 public:
  explicit CoffTextWriter(const ObjectFile& file) : AssemblyWriter(file) {}

 private:
  u32 common_alignment(const Symbol& symbol) const override { return std::countr_zero(symbol.common_align); }

  void describe(const Symbol& symbol, std::string_view name) override {
    if (symbol.kind == Symbol::Kind::Function)
      line(".def\t{}; .scl {}; .type 32; .endef", name, symbol.is_local() ? 3 : 2);
  }

  void enter(SectionId id) override {
    const Section& section = file_[id];
    if (!section.group && section.name == ".text") return line(".text");
    line(".section\t{},\"{}\"", section_name(section.name), flags_of(section));
    if (section.group) line(".linkonce\tdiscard");
  }

  std::string_view directive_for(const Reloc& reloc) const override {
    return file_[reloc.symbol].kind == Symbol::Kind::Section ? ".secrel32" : AssemblyWriter::directive_for(reloc);
  }
};

}  // namespace

AssemblyText write_coff_text(const ObjectFile& file) { return CoffTextWriter(file).run(); }

}  // namespace tessera::object
