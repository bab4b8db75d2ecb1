#include "finish/emit/sections.h"

#include <algorithm>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera {
namespace {

using object::Section;
using object::SectionId;

constexpr u8 kReadOnly = Section::kAllocated;
constexpr u8 kCode = Section::kAllocated | Section::kExecutable;
constexpr u8 kData = Section::kAllocated | Section::kWritable;
constexpr u8 kThreadData = kData | Section::kThreadLocal;
constexpr u64 kDefaultPriority = 65535;

// What a section's name implies, alone or followed by a dot and more.
struct Convention {
  std::string_view name;
  Section::Kind kind;
  u8 flags;
};
constexpr Convention kConventions[] = {
    {".text", Section::Kind::Bytes, kCode},
    {".data", Section::Kind::Bytes, kData},
    {".bss", Section::Kind::Zeros, kData},
    {".sbss", Section::Kind::Zeros, kData},
    {".lbss", Section::Kind::Zeros, kData},
    {".gnu.linkonce.b", Section::Kind::Zeros, kData},
    {".tdata", Section::Kind::Bytes, kThreadData},
    {".tbss", Section::Kind::Zeros, kThreadData},
    {".init_array", Section::Kind::InitArray, kData},
    {".fini_array", Section::Kind::FiniArray, kData},
    {".preinit_array", Section::Kind::PreinitArray, kData},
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

}  // namespace

bool is_all_zeros(const Initializer& initializer) {
  return initializer.relocs.empty() && std::ranges::all_of(initializer.bytes, [](u8 byte) { return byte == 0; });
}

SectionChooser::SectionChooser(const EmittedModule& emitted, object::ObjectFile& file)
    : module_(emitted.module),
      options_(emitted.options),
      names_(emitted.names),
      file_(file),
      is_coff_(file.architecture.facts.is_coff),
      groups_(module_.comdats.size()),
      retained_(module_.globals.size()) {
  if (const SymbolId used = names_.find("llvm.used"); used && !is_coff_)
    for (const DataReloc& reloc : module_[used].initializer.relocs) retained_[reloc.symbol.index] = true;
}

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
  if (!section.empty()) return find(named(section, kCode, function.symbol), *function.marks);
  return usual(".text", kCode, function.symbol, options_.function_sections, *function.marks, heat_of(function));
}

SectionId SectionChooser::for_variable(SymbolId variable, u32 align) {
  const Global& global = module_[variable];
  const GlobalMarks& marks = *global.marks;
  const bool is_thread_local = global.tls != TlsModel::None;
  const bool is_read_only = global.constant && !is_thread_local && !needs_run_time_relocation(global);
  const u8 flags = is_thread_local ? kThreadData : is_read_only ? kReadOnly : kData;
  if (!global.section.empty()) return find(named(global.section, flags, variable), marks);

  // MinGW's linker drops a comdat only for one in a section of the same name, and GCC never has one in .bss.
  const bool is_zeros = (!global.constant || is_thread_local) && options_.zeros_in_bss &&
                        !(is_coff_ && global.comdat) && is_all_zeros(global.initializer);
  if (is_thread_local) {
    const std::string_view name = is_coff_ ? ".tls$" : is_zeros ? ".tbss" : ".tdata";
    return usual(name, flags, variable, options_.data_sections, marks);
  }
  struct Kind {
    std::string_view section;
    std::string_view attribute;  // that names another
  };
  const Kind kind = is_read_only      ? Kind{read_only(), "rodata-section"}
                    : global.constant ? Kind{".data.rel.ro", "relro-section"}
                    : is_zeros        ? Kind{".bss", "bss-section"}
                                      : Kind{".data", "data-section"};
  if (const auto name = global.attrs != nullptr ? global.attrs->find(kind.attribute) : std::nullopt) {
    Section section = named(*name, flags, variable);
    if (is_zeros && section.kind == Section::Kind::Bytes) section.kind = Section::Kind::Zeros;
    return find(section, marks);
  }
  const bool stands_alone = global.comdat || retained_[variable.index] || global.marks != &kNoMarks;
  if (is_read_only && !is_coff_ && global.unnamed_addr && !stands_alone)
    if (const SectionId section = mergeable(global, align)) return section;
  return usual(kind.section, flags, variable, options_.data_sections, marks, marks.section_prefix);
}

SectionId SectionChooser::for_constant(u64 size, u32 align) {
  if (!is_mergeable_size(size, align) || is_coff_) return find(named(read_only(), kReadOnly));
  return find(named(fmt::format(".rodata.cst{}", size), kReadOnly | Section::kMergeable, {}, size));
}

SectionId SectionChooser::for_jump_table(const EmittedFunction& function) {
  if (is_coff_) return for_function(function);
  return usual(".rodata", kReadOnly, function.symbol, options_.function_sections);
}

SectionId SectionChooser::for_exception_table(SymbolId function) {
  return usual(".gcc_except_table", kReadOnly, function, options_.function_sections);
}

SectionId SectionChooser::for_stub() {
  return find(is_coff_ ? named(".rdata", kReadOnly) : named(".data.rel.ro", kData));
}

SectionId SectionChooser::for_initialiser(std::string_view array, u64 priority, SymbolId key) {
  if (is_coff_) {
    const std::string_view list = array == ".init_array" ? ".ctors" : ".dtors";
    return find(named(
        priority == kDefaultPriority ? std::string(list) : fmt::format("{}.{:05}", list, kDefaultPriority - priority),
        kData));
  }
  const std::string name = priority == kDefaultPriority ? std::string(array) : fmt::format("{}.{}", array, priority);
  return file_.section({name, convention_of(name).kind, kData, 0, key ? group_of(module_[key]) : object::GroupId()});
}

SectionId SectionChooser::usual(std::string_view name, u8 flags, SymbolId owner, bool wants_own,
                                const GlobalMarks& marks, std::string_view prefix) {
  const bool is_own = wants_own || module_[owner].comdat || retained_[owner.index] || marks.associated;
  if (is_coff_ && is_own) {
    const object::GroupId group = group_of(module_[owner]);
    return find(named(fmt::format("{}${}", name, group ? file_[group].name : names_[owner]), flags, owner), marks);
  }
  if (!prefix.empty() && !is_coff_)
    return find(named(fmt::format("{}.{}.{}", name, prefix, is_own ? names_[owner] : ""), flags, owner), marks);
  if (!is_own) return find(named(name, flags));
  return find(named(fmt::format("{}.{}", name, names_[owner]), flags, owner), marks);
}

// The result borrows the name.
Section SectionChooser::named(std::string_view name, u8 flags, SymbolId owner, u32 entry_size) {
  if (name.find('\0') != std::string_view::npos) fail("a section's name cannot hold a zero byte");
  const Convention convention = convention_of(name);
  flags |= convention.flags | (owner && retained_[owner.index] ? Section::kRetained : 0);
  return {name, convention.kind, flags, entry_size, owner ? group_of(module_[owner]) : object::GroupId()};
}

SectionId SectionChooser::find(Section section, const GlobalMarks& marks) {
  if (marks.is_excluded) section.flags = Section::kExcluded;
  if (marks.associated && !is_coff_)
    section.kept_with =
        *marks.associated ? object::SymbolId(names_.canonical(*marks.associated).index) : object::SymbolId();
  return file_.section(section);
}

SectionId SectionChooser::mergeable(const Global& variable, u32 align) {
  if (!variable.initializer.relocs.empty()) return {};
  if (const u32 size = character_size(module_, variable))
    return find(named(size == 1 && align == 1 ? ".rodata.str1.1" : fmt::format(".rodata.str{}.{}", size, align),
                      kReadOnly | Section::kMergeable | Section::kStrings, {}, size));
  const u64 size = module_.alloc_size(variable.type);
  return is_mergeable_size(size, align) ? for_constant(size, align) : SectionId();
}

object::GroupId SectionChooser::group_of(const Global& global) {
  if (!global.comdat) return {};
  object::GroupId& group = groups_[*global.comdat];
  if (group) return group;
  const Comdat& comdat = module_.comdats[*global.comdat];
  if (comdat.selection != Comdat::Selection::Any && comdat.selection != Comdat::Selection::NoDeduplicate)
    unsupported("comdat '{}': a selection kind other than 'any' and 'nodeduplicate' is not supported", comdat.name);
  if (is_coff_ && comdat.selection == Comdat::Selection::NoDeduplicate) return {};
  const SymbolId namesake = names_.find(comdat.name);
  group = object::GroupId(file_.groups.size());
  file_.groups.push_back(
      {comdat.name, comdat.selection == Comdat::Selection::Any,
       namesake && is_emitted(module_[namesake]) ? object::SymbolId(namesake.index) : object::SymbolId()});
  return group;
}

bool SectionChooser::needs_run_time_relocation(const Global& variable) const {
  return options_.relocation != Relocation::Static && !is_coff_ &&
         std::ranges::any_of(variable.initializer.relocs, [this](const DataReloc& reloc) {
           const Global& target = module_[reloc.symbol];
           return !reloc.minus || !(target.dso_local || reloc.may_use_stub || target.kind == Global::Kind::Label);
         });
}

}  // namespace tessera
