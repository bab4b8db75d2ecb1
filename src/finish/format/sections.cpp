#include "finish/format/sections.h"

#include <algorithm>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera {
namespace {

using object::Section;
using object::SectionId;

constexpr u8 kWritten = Section::kAllocated | Section::kWritable;
constexpr u8 kThreadData = kWritten | Section::kThreadLocal;

// What a section's name implies, alone or followed by a dot and more.
struct Convention {
  std::string_view name;
  Section::Kind kind;
  u8 flags;
};
constexpr Convention kConventions[] = {
    {".text", Section::Kind::Bytes, Section::kAllocated | Section::kExecutable},
    {".data", Section::Kind::Bytes, kWritten},
    {".bss", Section::Kind::Zeros, kWritten},
    {".sbss", Section::Kind::Zeros, kWritten},
    {".lbss", Section::Kind::Zeros, kWritten},
    {".gnu.linkonce.b", Section::Kind::Zeros, kWritten},
    {".tdata", Section::Kind::Bytes, kThreadData},
    {".tbss", Section::Kind::Zeros, kThreadData},
    {".init_array", Section::Kind::InitArray, kWritten},
    {".fini_array", Section::Kind::FiniArray, kWritten},
    {".preinit_array", Section::Kind::PreinitArray, kWritten},
    {".note", Section::Kind::Note, 0},
    {".llvm.lto", Section::Kind::Bitcode, 0},
    {".llvm.offloading", Section::Kind::DeviceCode, 0},
};

Convention convention_of(std::string_view name) {
  for (const Convention& convention : kConventions)
    if (name.starts_with(convention.name) &&
        (name == convention.name || name[convention.name.size()] == '.' || name[convention.name.size()] == '$'))
      return convention;
  return {name, Section::Kind::Bytes, 0};
}

}  // namespace

SectionChooser::SectionChooser(const EmittedModule& emitted, object::ObjectFile& file)
    : module_(emitted.module),
      options_(emitted.options),
      names_(emitted.names),
      file_(file),
      retained_(module_.globals.size()),
      groups_(module_.comdats.size()) {}

// A linker groups the functions of each prefix.
std::string_view SectionChooser::heat_of(const EmittedFunction& function) const {
  const FunctionAttrs& attrs = *module_[function.symbol].attrs;
  const GlobalMarks& marks = *function.marks;
  if (options_.level == 0 || attrs.opt_none) return marks.section_prefix;
  bool is_hot = attrs.hot, is_cold = attrs.cold;
  if (module_.profile && marks.entry_count) {
    const double most = static_cast<double>(*marks.entry_count) * function.most_frequency;
    is_hot |= most >= static_cast<double>(module_.profile->least_hot);
    is_cold |= most <= static_cast<double>(module_.profile->most_cold);
  }
  return is_hot ? "hot" : is_cold ? "unlikely" : marks.section_prefix;
}

SectionId SectionChooser::for_function(const EmittedFunction& function) {
  const Global& global = module_[function.symbol];
  const std::string_view section =
      global.section.empty() ? global.attrs->find("implicit-section-name").value_or("") : global.section;
  const u16 flags = kCode | (function.is_execute_only ? Section::kUnread : 0);
  if (!section.empty()) return find(named(section, flags, function.symbol), *function.marks);
  // An assembler has its own idea of what .text is.
  const bool needs_name = function.is_execute_only && !options_.function_sections;
  return usual({needs_name ? ".text.pure" : ".text", flags, function.symbol, options_.function_sections,
                *function.marks, heat_of(function)});
}

SectionId SectionChooser::for_outlined(const EmittedFunction& function) {
  const std::string name = options_.function_sections ? fmt::format(".text.{}", function.own_name)
                           : function.is_execute_only ? ".text.pure"
                                                      : ".text";
  return find(named(name, kCode | (function.is_execute_only ? Section::kUnread : 0)));
}

SectionId SectionChooser::for_variable(SymbolId variable, u32 align) {
  const Global& global = module_[variable];
  const GlobalMarks& marks = *global.marks;
  const bool is_thread_local = global.tls != TlsModel::None;
  const bool is_read_only = global.constant && !is_thread_local && !needs_run_time_relocation(global);
  const bool is_large = file_.architecture.facts.has_large_sections && is_large_data(module_, options_, global);
  const u16 flags = (is_thread_local ? kThreadData
                     : is_read_only  ? kReadOnly
                                     : kData) |
                    (is_large ? Section::kLarge : 0);
  if (!global.section.empty()) return find(named(global.section, flags, variable), marks);

  const bool is_zeros = (!global.constant || is_thread_local) && options_.zeros_in_bss && may_leave_zeros_out(global) &&
                        global.initializer.is_all_zeros();
  if (is_thread_local) return usual({thread_local_name(is_zeros), flags, variable, options_.data_sections, marks});
  struct Kind {
    std::string_view section;
    std::string_view attribute;  // that names another
  };
  const Kind kind = is_read_only      ? Kind{read_only_name(), "rodata-section"}
                    : global.constant ? Kind{".data.rel.ro", "relro-section"}
                    : is_zeros        ? Kind{".bss", "bss-section"}
                                      : Kind{".data", "data-section"};
  if (const auto name = global.attrs != nullptr ? global.attrs->find(kind.attribute) : std::nullopt) {
    Section section = named(*name, flags, variable);
    if (is_zeros && section.kind == Section::Kind::Bytes) section.kind = Section::Kind::Zeros;
    return find(section, marks);
  }
  if (is_large)
    return usual({fmt::format(".l{}", kind.section.substr(1)), flags, variable, options_.data_sections, marks});
  const bool stands_alone = global.comdat || retained_[variable.index] || global.marks != &kNoMarks;
  if (is_read_only && global.unnamed_addr && !stands_alone)
    if (const SectionId section = mergeable(global, align)) return section;
  return usual({kind.section, flags, variable, options_.data_sections, marks, marks.section_prefix});
}

SectionId SectionChooser::for_exception_table(SymbolId function) {
  return usual({".gcc_except_table", kReadOnly, function, options_.function_sections});
}

SectionId SectionChooser::for_list(std::string_view name, bool is_written, SymbolId function) {
  Section section{name, Section::Kind::Bytes, is_written ? kData : kReadOnly, 0, group_of(module_[function])};
  associate(section, function);
  return file_.section(section);
}

bool SectionChooser::stands_apart(const Usual& wanted) const {
  return wanted.wants_own || module_[wanted.owner].comdat || retained_[wanted.owner.index] || wanted.marks.associated;
}

// The result borrows the name.
Section SectionChooser::named(std::string_view name, u16 flags, SymbolId owner, u32 entry_size) {
  if (name.find('\0') != std::string_view::npos) fail("a section's name cannot hold a zero byte");
  const Convention convention = convention_of(name);
  flags |= convention.flags | (owner && retained_[owner.index] ? Section::kRetained : 0);
  return {name, convention.kind, flags, entry_size, owner ? group_of(module_[owner]) : object::GroupId()};
}

SectionId SectionChooser::find(Section section, const GlobalMarks& marks) {
  if (marks.is_excluded) section.flags = Section::kExcluded;
  if (marks.associated) associate(section, *marks.associated);
  return file_.section(section);
}

object::GroupId SectionChooser::group_of(const Global& global) {
  if (!global.comdat) return {};
  object::GroupId& group = groups_[*global.comdat];
  if (group) return group;
  const Comdat& comdat = module_.comdats[*global.comdat];
  if (comdat.selection != Comdat::Selection::Any && comdat.selection != Comdat::Selection::NoDeduplicate)
    unsupported("comdat '{}': a selection kind other than 'any' and 'nodeduplicate' is not supported", comdat.name);
  if (!has_group_for(comdat)) return {};
  const SymbolId namesake = names_.find(comdat.name);
  group = object::GroupId(file_.groups.size());
  file_.groups.push_back(
      {comdat.name, comdat.selection == Comdat::Selection::Any,
       namesake && is_emitted(module_[namesake]) ? object::SymbolId(namesake.index) : object::SymbolId()});
  return group;
}

void add_section(object::ObjectFile& file, const Section& section, u32 align, std::string_view bytes) {
  file.add(object::Atom{file.section(section), align, {}, bytes.size(), file.arena.copy(object::as_bytes(bytes))});
}

}  // namespace tessera
