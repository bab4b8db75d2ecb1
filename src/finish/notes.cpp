#include "finish/notes.h"

#include <elf.h>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera {
namespace {

using object::Section;

void add(object::ObjectFile& file, const Section& section, u32 align, std::string_view bytes) {
  file.add(object::Atom{file.section(section), align, {}, bytes.size(), file.arena.copy(object::as_bytes(bytes))});
}

void add_elf_notes(const EmittedModule& emitted, object::ObjectFile& file) {
  const Architecture::Facts& facts = file.architecture.facts;
  if (!emitted.module.idents.empty()) {
    std::string text(1, '\0');
    for (const std::string& ident : emitted.module.idents) text.append(ident).push_back('\0');
    add(file, {".comment", Section::Kind::Bytes, Section::kMergeable | Section::kStrings, 1}, 1, text);
  }
  if (const auto [type, bits] = emitted.hooks.protection(emitted.module); bits != 0) {
    std::string note;
    object::ByteWriter out(note, facts.big_endian);
    // The sizes of the name and the rest come first.
    for (const u32 word : {4, 8 + facts.pointer_bytes, NT_GNU_PROPERTY_TYPE_0}) out.integer(word, 4);
    out.bytes(std::string_view(ELF_NOTE_GNU, sizeof ELF_NOTE_GNU));
    for (const u32 word : {type, 4U, bits}) out.integer(word, 4);
    out.align(facts.pointer_bytes);
    add(file, {NOTE_GNU_PROPERTY_SECTION_NAME, Section::Kind::Note, Section::kAllocated}, facts.pointer_bytes, note);
  }
  // Without this section a linker makes the stack executable.
  add(file, {".note.GNU-stack"}, 1, {});
}

// An assembler makes those for common symbols itself.
void add_linker_options(const EmittedModule& emitted, object::ObjectFile& file) {
  std::string options;
  for (SymbolId id(0); id.index < emitted.module.globals.size(); ++id.index) {
    const Global& global = emitted.module[id];
    const object::Symbol& symbol = file.symbols[id.index];
    const auto add_option = [&](std::string_view option, std::string_view detail) {
      if (symbol.name.find('"') != std::string_view::npos)
        unsupported("a linker's option cannot name '{}'", symbol.name);
      options += fmt::format(" -{}:\"{}\"{}", option, symbol.name, detail);
    };
    if (global.dll == DllStorage::Export && is_emitted(global))
      add_option("export", symbol.kind == object::Symbol::Kind::Function ? "" : ",data");
    if (symbol.common_align > 1 && emitted.syntax == Syntax::Bytes)
      add_option("aligncomm", fmt::format(",{}", std::countr_zero(symbol.common_align)));
  }
  if (!options.empty()) add(file, {".drectve", Section::Kind::Directives}, 1, options);
}

}  // namespace

void add_notes(const EmittedModule& emitted, object::ObjectFile& file) {
  file.architecture.facts.is_coff ? add_linker_options(emitted, file) : add_elf_notes(emitted, file);
}

}  // namespace tessera
