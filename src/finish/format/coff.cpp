// COFF, as MinGW's linkers take it.
#include "finish/format/format.h"
#include "finish/format/formats.h"
#include "object/coff/writer.h"
#include "support/error.h"

namespace tessera {
namespace {

using object::Section;
using object::SectionId;
using object::Symbol;

class CoffSections final : public SectionChooser {
 public:
  CoffSections(const EmittedModule& emitted, object::ObjectFile& file) : SectionChooser(emitted, file) {}

  SectionId for_constant(u64 /*size*/, u32 /*align*/) override { return for_stub(); }
  SectionId for_jump_table(const EmittedFunction& function) override { return for_function(function); }
  SectionId for_stub() override { return find(named(read_only_name(), kReadOnly)); }

  SectionId for_initialiser(List list, u64 priority, SymbolId /*key*/) override {
    std::string name = list == List::Constructors ? ".ctors" : ".dtors";
    if (priority != kDefaultPriority) name += fmt::format(".{:05}", kDefaultPriority - priority);
    return find(named(name, kData));
  }
  bool runs_constructors_backwards() const override { return true; }

 private:
  std::string_view read_only_name() const override { return ".rdata"; }
  std::string_view thread_local_name(bool /*is_zeros*/) const override { return ".tls$"; }
  // The linker drops a comdat only for one in a section of the same name, and GCC never has one in .bss.
  bool may_leave_zeros_out(const Global& variable) const override { return !variable.comdat; }
  bool needs_run_time_relocation(const Global& /*constant*/) const override { return false; }
  bool has_group_for(const Comdat& comdat) const override { return comdat.selection == Comdat::Selection::Any; }

  SectionId usual(const Usual& wanted) override {
    if (!stands_apart(wanted)) return find(named(wanted.name, wanted.flags));
    const object::GroupId group = group_of(module_[wanted.owner]);
    const std::string name = fmt::format("{}${}", wanted.name, group ? file_[group].name : names_[wanted.owner]);
    return find(named(name, wanted.flags, wanted.owner), wanted.marks);
  }
};

class Coff final : public ObjectFormat {
 public:
  bool is_always_pie() const override { return true; }

  void adapt(const Global& global, Symbol& symbol) const override {
    // Its section is what may be defined twice.
    if (symbol.binding == Symbol::Binding::Weak && global.comdat && is_emitted(global))
      symbol.binding = Symbol::Binding::Global;
    if (symbol.kind == Symbol::Kind::Ifunc) unsupported("the ifunc '{}' is not supported on Windows", symbol.name);
  }

  std::unique_ptr<SectionChooser> sections(const EmittedModule& emitted, object::ObjectFile& file) const override {
    return std::make_unique<CoffSections>(emitted, file);
  }

  void add_notes(const EmittedModule& emitted, object::ObjectFile& file) const override {
    if (!emitted.module.debug.units.empty() && emitted.module.flag("CodeView") != 0)
      unsupported("CodeView debug information is not supported: ask for DWARF");
    if (emitted.module.has_debug_info() && !file.split_debug.name.empty())
      unsupported("split debug information is not supported in COFF");
    std::string options;
    for (const std::string& option : emitted.module.linker_options) options.append(" ").append(option);
    for (SymbolId id(0); id.index < emitted.module.globals.size(); ++id.index)
      options += options_for(emitted.module[id], file.symbols[id.index], emitted.syntax);
    if (!options.empty()) add_section(file, {".drectve", Section::Kind::Directives}, 1, options);
  }

  std::string write(const object::ObjectFile& file) const override { return object::write_coff(file); }
  object::AssemblyText write_text(const object::ObjectFile& file) const override {
    return object::write_coff_text(file);
  }

 private:
  static std::string options_for(const Global& global, const Symbol& symbol, Syntax syntax) {
    if (symbol.is_absolute) unsupported("the absolute symbol '{}' is not supported on Windows", symbol.name);
    std::string options;
    const auto add = [&](std::string_view option, std::string_view detail) {
      if (symbol.name.find('"') != std::string_view::npos)
        unsupported("a linker's option cannot name '{}'", symbol.name);
      options += fmt::format(" -{}:\"{}\"{}", option, symbol.name, detail);
    };
    if (global.dll == DllStorage::Export && is_emitted(global))
      add("export", symbol.kind == Symbol::Kind::Function ? "" : ",data");
    if (global.visibility == Visibility::Hidden && is_emitted(global)) add("exclude-symbols", "");
    // An assembler adds this one itself.
    if (symbol.common_align > 1 && syntax == Syntax::Bytes)
      add("aligncomm", fmt::format(",{}", std::countr_zero(symbol.common_align)));
    return options;
  }
};

}  // namespace

const ObjectFormat& coff_format() {
  static constexpr Coff kFormat;
  return kFormat;
}

}  // namespace tessera
