#include "finish/emit/notes.h"

#include <elf.h>

#include <algorithm>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera {
namespace {

using object::Section;

void add(object::ObjectFile& file, const Section& section, u32 align, std::string_view bytes) {
  file.add(object::Atom{file.section(section), align, {}, bytes.size(), file.arena.copy(object::as_bytes(bytes))});
}

// Each string ends in a zero.
void add_strings(object::ObjectFile& file, const Section& section, std::string start,
                 const std::vector<std::string>& strings) {
  if (strings.empty()) return;
  for (const std::string& each : strings) start.append(each).push_back('\0');
  add(file, section, 1, start);
}

void add_elf_notes(const EmittedModule& emitted, object::ObjectFile& file) {
  constexpr u8 kText = Section::kMergeable | Section::kStrings;
  const Architecture::Facts& facts = file.architecture.facts;
  const Module& module = emitted.module;
  add_strings(file, {".comment", Section::Kind::Bytes, kText, 1}, {'\0'}, module.idents);
  add_strings(file, {".GCC.command.line", Section::Kind::Bytes, kText, 1}, {'\0'}, module.command_lines);
  add_strings(file, {".deplibs", Section::Kind::Libraries, kText, 1}, {}, module.libraries);
  add_strings(file, {".linker-options", Section::Kind::LinkerOptions, Section::kExcluded}, {}, module.linker_options);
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
  // A linker makes the stack executable if this section is, or is missing.
  const bool runs_stack = std::ranges::any_of(emitted.functions, &EmittedFunction::runs_code_on_stack);
  add(file, {".note.GNU-stack", Section::Kind::Bytes, runs_stack ? u8{Section::kExecutable} : u8{0}}, 1, {});
}

// An assembler makes those for common symbols itself.
void add_linker_options(const EmittedModule& emitted, object::ObjectFile& file) {
  std::string options;
  for (const std::string& option : emitted.module.linker_options) options.append(" ").append(option);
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
    if (global.visibility == Visibility::Hidden && is_emitted(global)) add_option("exclude-symbols", "");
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
