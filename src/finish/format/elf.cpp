// ELF, as the linkers of System V take it.
#include <elf.h>

#include <algorithm>

#include "finish/format/format.h"
#include "finish/format/formats.h"
#include "object/byte_writer.h"
#include "object/elf/reader.h"
#include "object/elf/writer.h"

namespace tessera {
namespace {

using object::Section;
using object::SectionId;

bool is_mergeable_size(u64 size, u32 align) {
  return size >= 4 && size <= 32 && std::has_single_bit(size) && align <= size;
}

// The size of the characters, if the variable is one string that ends at its first zero.
u32 character_size(const Module& module, const Global& variable) {
  if (!variable.type.is_composite()) return 0;
  const CompositeType& array = module.composite(variable.type);
  if (array.kind != CompositeType::Kind::Array || array.count == 0) return 0;
  const Type element = array.member(0);
  if (element != kI8 && element != kI16 && element != kI32) return 0;
  const u32 size = element.store_bytes();
  const std::string_view bytes = object::as_text(variable.initializer.bytes);
  u64 length = 0;
  while (length < bytes.size() && bytes.substr(length, size).find_first_not_of('\0') != bytes.npos) length += size;
  return length + size == array.size ? size : 0;
}

class ElfSections final : public SectionChooser {
 public:
  ElfSections(const EmittedModule& emitted, object::ObjectFile& file) : SectionChooser(emitted, file) {
    if (const SymbolId used = names_.find("llvm.used"))
      for (const DataReloc& reloc : module_[used].initializer.relocs) retained_[reloc.symbol.index] = true;
  }

  SectionId for_constant(u64 size, u32 align) override {
    if (!is_mergeable_size(size, align)) return find(named(read_only_name(), kReadOnly));
    return find(named(fmt::format(".rodata.cst{}", size), kReadOnly | Section::kMergeable, {}, size));
  }
  SectionId for_jump_table(const EmittedFunction& function) override {
    return usual({read_only_name(), kReadOnly, function.symbol, options_.function_sections});
  }
  SectionId for_stub() override { return find(named(".data.rel.ro", kData)); }

  SectionId for_initialiser(List list, u64 priority, SymbolId key) override {
    std::string name = list == List::Constructors ? ".init_array" : ".fini_array";
    if (priority != kDefaultPriority) name += fmt::format(".{}", priority);
    const Section::Kind kind = list == List::Constructors ? Section::Kind::InitArray : Section::Kind::FiniArray;
    return file_.section({name, kind, kData, 0, key ? group_of(module_[key]) : object::GroupId()});
  }
  bool runs_constructors_backwards() const override { return false; }

 private:
  std::string_view read_only_name() const override { return ".rodata"; }
  std::string_view thread_local_name(bool is_zeros) const override { return is_zeros ? ".tbss" : ".tdata"; }
  bool may_leave_zeros_out(const Global& /*variable*/) const override { return true; }
  bool has_group_for(const Comdat& /*comdat*/) const override { return true; }

  bool needs_run_time_relocation(const Global& constant) const override {
    return options_.relocation != Relocation::Static &&
           std::ranges::any_of(constant.initializer.relocs, [this](const DataReloc& reloc) {
             const Global& target = module_[reloc.symbol];
             return !reloc.minus || !(target.dso_local || reloc.may_use_stub || target.kind == Global::Kind::Label);
           });
  }

  SectionId mergeable(const Global& constant, u32 align) override {
    if (!constant.initializer.relocs.empty()) return {};
    if (const u32 size = character_size(module_, constant))
      return find(named(size == 1 && align == 1 ? ".rodata.str1.1" : fmt::format(".rodata.str{}.{}", size, align),
                        kReadOnly | Section::kMergeable | Section::kStrings, {}, size));
    const u64 size = module_.alloc_size(constant.type);
    return is_mergeable_size(size, align) ? for_constant(size, align) : SectionId();
  }

  SectionId usual(const Usual& wanted) override {
    const bool is_own = stands_apart(wanted);
    if (!is_own && wanted.prefix.empty()) return find(named(wanted.name, wanted.flags));
    std::string name(wanted.name);
    if (!wanted.prefix.empty()) name.append(".").append(wanted.prefix);
    name.append(".").append(is_own ? names_[wanted.owner] : "");
    return find(named(name, wanted.flags, wanted.owner), wanted.marks);
  }

  void associate(Section& section, SymbolId global) const override {
    section.kept_with = global ? object::SymbolId(names_.canonical(global).index) : object::SymbolId();
  }
};

// Each string ends in a zero.
void add_strings(object::ObjectFile& file, const Section& section, std::string start,
                 const std::vector<std::string>& strings) {
  if (strings.empty()) return;
  for (const std::string& each : strings) start.append(each).push_back('\0');
  add_section(file, section, 1, start);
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
    add_section(file, {NOTE_GNU_PROPERTY_SECTION_NAME, Section::Kind::Note, Section::kAllocated}, facts.pointer_bytes,
                note);
  }
  // A linker makes the stack executable if this section is, or is missing.
  const bool runs_stack = std::ranges::any_of(emitted.functions, &EmittedFunction::runs_code_on_stack);
  add_section(file, {".note.GNU-stack", Section::Kind::Bytes, runs_stack ? u8{Section::kExecutable} : u8{0}}, 1, {});
}

class Elf final : public ObjectFormat {
 public:
  bool is_always_pie() const override { return false; }

  std::unique_ptr<SectionChooser> sections(const EmittedModule& emitted, object::ObjectFile& file) const override {
    return std::make_unique<ElfSections>(emitted, file);
  }
  void add_notes(const EmittedModule& emitted, object::ObjectFile& file) const override {
    add_elf_notes(emitted, file);
  }

  std::string write(const object::ObjectFile& file) const override { return object::write_elf(file); }
  object::AssemblyText write_text(const object::ObjectFile& file) const override {
    return object::write_elf_text(file);
  }

  void add_assembler_arguments(const object::ObjectFile& file, std::vector<std::string>& all) const override {
    if (const u32 format = file.debug_compression.format; format != 0)
      all.push_back(fmt::format("--compress-debug-sections={}", format == ELFCOMPRESS_ZLIB ? "zlib" : "zstd"));
  }
  void check_assembled(std::string_view image, const Architecture& architecture) const override {
    object::check_elf_machine(image, architecture);
  }
};

}  // namespace

const ObjectFormat& elf_format() {
  static constexpr Elf kFormat;
  return kFormat;
}

}  // namespace tessera
