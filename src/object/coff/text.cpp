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

  void switch_to(const Section& section) {
    if (!section.group && section.name == ".text") return line(".text");
    line(".section\t{},\"{}\"", section_name(section.name), flags_of(section));
  }

  void enter(SectionId id) override {
    switch_to(file_[id]);
    if (file_[id].group) line(".linkonce\tdiscard");
  }

  // Only GNU as has this directive, and a function's text is made before its section is known.
  void write_code(const Atom& atom) override {
    constexpr std::string_view kBackToCode = "\t.seh_code\n";
    const std::string_view text = atom.text;
    const size_t place = text.rfind(kBackToCode);
    text_ += text.substr(0, place);
    if (place == std::string_view::npos) return;
    switch_to(file_[atom.section]);
    text_ += text.substr(place + kBackToCode.size());
  }

  std::string_view directive_for(const Reloc& reloc) const override {
    return file_[reloc.symbol].kind == Symbol::Kind::Section ? ".secrel32" : AssemblyWriter::directive_for(reloc);
  }
};

}  // namespace

AssemblyText write_coff_text(const ObjectFile& file) { return CoffTextWriter(file).run(); }

}  // namespace tessera::object
