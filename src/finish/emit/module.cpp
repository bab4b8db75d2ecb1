// Merges the compiled functions, in source order, with the module's other globals.
#include <algorithm>
#include <array>
#include <utility>

#include "debug/module_debug.h"
#include "finish/asm/statement.h"
#include "finish/emit/emit.h"
#include "finish/emit/label_numbers.h"
#include "finish/emit/lists.h"
#include "finish/emit/short_calls.h"
#include "finish/emit/stack_maps.h"
#include "finish/format/format.h"
#include "finish/unwind/format.h"
#include "object/byte_writer.h"
#include "object/unwind/dwarf.h"
#include "support/error.h"

namespace tessera {
namespace {

using object::Atom;
using object::AtomId;
using object::Reloc;
using object::Section;
using object::Symbol;

constexpr u32 kJumpTableEntryBytes = 4;

Symbol::Binding binding_of(const Global& global) {
  if (global.kind == Global::Kind::Label) return Symbol::Binding::Temporary;
  switch (global.linkage) {
    case Linkage::Private: return Symbol::Binding::Temporary;
    case Linkage::Internal: return Symbol::Binding::Local;
    case Linkage::ExternWeak:
    case Linkage::LinkOnce:
    case Linkage::Weak: return Symbol::Binding::Weak;
    default: return Symbol::Binding::Global;
  }
}

Symbol::Kind kind_of(const Global& global) {
  if (global.tls != TlsModel::None) return Symbol::Kind::ThreadLocal;
  if (!is_emitted(global)) return Symbol::Kind::Unknown;
  switch (global.kind) {
    case Global::Kind::Function: return Symbol::Kind::Function;
    case Global::Kind::Variable: return Symbol::Kind::Data;
    case Global::Kind::Ifunc: return Symbol::Kind::Ifunc;
    default: return Symbol::Kind::Unknown;
  }
}

Symbol::Visibility visibility_of(const Global& global) {
  switch (global.visibility) {
    case Visibility::Hidden: return Symbol::Visibility::Hidden;
    case Visibility::Protected: return Symbol::Visibility::Protected;
    default: return Symbol::Visibility::Default;
  }
}

u32 variable_align(const Module& module, const Global& variable) {
  constexpr u32 kLargeAlign = 16;
  // Variables in a section of their own may be laid out as an array, so there the stated alignment is exact.
  if (variable.align != 0 && !variable.section.empty()) return variable.align;
  const bool is_large = variable.align == 0 && module.alloc_size(variable.type) > kLargeAlign;
  return std::max({variable.align, module.align_of(variable.type), is_large ? kLargeAlign : 1});
}

// The module flags that make up the second word of Objective-C's image information, and where each goes in it.
constexpr std::pair<std::string_view, unsigned> kImageFlags[] = {{"Objective-C Garbage Collection", 0},
                                                                 {"Objective-C GC Only", 0},
                                                                 {"Objective-C Is Simulated", 0},
                                                                 {"Objective-C Class Properties", 0},
                                                                 {"Objective-C Image Swift Version", 0},
                                                                 {"Swift ABI Version", 8},
                                                                 {"Swift Minor Version", 16},
                                                                 {"Swift Major Version", 24}};

class ModuleEmitter {
 public:
  ModuleEmitter(const EmittedModule& emitted, object::ObjectFile& file)
      : emitted_(emitted),
        module_(emitted.module),
        names_(emitted.names),
        is_text_(emitted.syntax == Syntax::Text),
        file_(file),
        format_(emitted.hooks.format()),
        unwinding_(emitted.hooks.unwinding()),
        sections_(format_.sections(emitted, file)),
        tables_(emitted, *sections_, file),
        numbers_(emitted, file.arena) {}

  void run() {
    const std::string_view path = std::string_view(module_.source_name).substr(0, module_.source_name.find('\0'));
    file_.source_name = path.substr(path.rfind('/') + 1);  // folders would make the object depend on where it is built
    file_.assembly = file_.arena.copy(for_gnu_assembler(module_.assembly, emitted_.hooks));
    file_.lists_significant_addresses = emitted_.options.lists_significant_addresses;
    if (is_text_)
      file_.preamble = file_.arena.copy(emitted_.hooks.preamble(module_, emitted_.options, emitted_.features));
    declare_globals();
    ShortCalls short_calls(emitted_, *sections_, file_);
    for (EmittedFunction& function : emitted_.functions) {
      add_function(function, short_calls.section_of(function));
      short_calls.add_stubs(function);
    }
    for (EmittedFunction& function : emitted_.outlined) add_outlined(function);
    for_each_emitted(Global::Kind::Variable, &ModuleEmitter::add_variable);
    for_each_emitted(Global::Kind::Ifunc, &ModuleEmitter::add_alias);
    for_each_emitted(Global::Kind::Alias, &ModuleEmitter::add_alias);
    define_local_aliases();
    add_stack_maps(emitted_, file_);
    add_image_info();
    format_.add_notes(emitted_, file_);
    if (!is_text_) emitted_.hooks.describe(module_, emitted_.options, emitted_.features, file_);
    unwinding_.finish(tables_);
    if (!module_.debug.units.empty()) add_debug_information();
  }

 private:
  object::SymbolId symbol_of(SymbolId global) const { return object::SymbolId(names_.canonical(global).index); }

  void for_each_emitted(Global::Kind kind, void (ModuleEmitter::*add)(SymbolId)) {
    for (SymbolId id(0); id.index < module_.globals.size(); ++id.index)
      if (module_[id].kind == kind && is_emitted(module_[id])) (this->*add)(id);
  }

  void declare_globals() {
    const size_t count = module_.globals.size();
    file_.symbols.reserve(2 * count);
    file_.atoms.reserve(2 * count);
    for (SymbolId id(0); id.index < count; ++id.index) {
      const Global& global = module_[id];
      Symbol symbol{names_[id], binding_of(global), kind_of(global), visibility_of(global)};
      symbol.address_matters = global.address_matters && global.tls == TlsModel::None;
      symbol.keeps_vectors =
          global.convention == CallingConv::VectorCalls && file_.architecture.facts.marks_conventions;
      format_.adapt(global, symbol);
      if (is_text_ && symbol.binding != Symbol::Binding::Temporary && SymbolNames::is_reserved(symbol.name))
        unsupported("assembly text keeps the name '{}' for a label of its own", symbol.name);
      file_.add(names_.canonical(id) == id ? symbol : Symbol{});
    }
    code_symbols_.reserve(count);
    for (SymbolId id(0); id.index < count; ++id.index) {
      const SymbolId canonical = names_.canonical(id);
      const bool has_alias = canonical == id && names_.needs_local_alias(id);
      code_symbols_.push_back(has_alias ? add_temporary(SymbolNames::local_alias(id)) : symbol_of(id));
    }
  }

  object::SymbolId add_temporary(std::string_view name) { return file_.add(Symbol{file_.arena.copy(name)}); }

  void define_local_aliases() {
    for (u32 i = 0; i < code_symbols_.size(); ++i) {
      if (code_symbols_[i].index < code_symbols_.size()) continue;
      file_[code_symbols_[i]].atom = file_.symbols[i].atom;
      file_[code_symbols_[i]].offset = file_.symbols[i].offset;
      // A linker changes the mode in a call only if the callee is a function.
      if (file_.architecture.facts.has_odd_compact_symbols) file_[code_symbols_[i]].kind = file_.symbols[i].kind;
    }
  }

  // Functions.

  void add_function(EmittedFunction& function, object::SectionId section) {
    Atom atom = atom_of(function, section, symbol_of(function.symbol));
    if (file_[atom.section].kind == Section::Kind::Zeros)
      fail("function '{}' is in section '{}', which holds only zeros", names_[function.symbol],
           file_[atom.section].name);
    if (const Contents prefix = numbers_.put_into(module_[function.symbol].initializer); !prefix.bytes.empty())
      file_.add(
          Atom{atom.section, std::exchange(atom.align, 1), {}, prefix.bytes.size(), prefix.bytes, relocs_of(prefix)});
    const object::SymbolId patch_room = add_preface(emitted_, function, atom, file_);
    link(function, file_.add(atom), atom.symbol);
    add_to_lists(emitted_, function, {code_start_, patch_room}, *sections_, file_);
    if (function.is_secure_entry) add_secure_name(function);
  }

  void add_outlined(EmittedFunction& function) {
    const object::SymbolId symbol = tables_.external(function.own_name);
    file_[symbol].binding = Symbol::Binding::Local;
    file_[symbol].kind = Symbol::Kind::Function;
    const AtomId id = file_.add(atom_of(function, sections_->for_outlined(function), symbol));
    link(function, id, symbol);
  }

  Atom atom_of(const EmittedFunction& function, object::SectionId section, object::SymbolId symbol) const {
    return {.section = section,
            .align = function.align,
            .symbol = symbol,
            .size = function.code.bytes.size(),
            .bytes = function.code.bytes,
            .relocs = function.code.relocs,
            .text = function.text,
            .mode = emitted_.hooks.facts.modes[function.is_compact ? 1 : 0],
            .contents = function.code.contents};
  }

  void link(EmittedFunction& function, AtomId atom, object::SymbolId own) {
    local_symbols_.assign(function.locals.size(), {});
    code_start_ = is_text_ ? object::SymbolId() : file_.add(Symbol{.atom = atom});
    if (function.debug != nullptr) note_described(function, atom);
    if (!is_text_ && function.is_compact && file_.architecture.facts.has_odd_compact_symbols) file_[own].offset = 1;
    if (!is_text_) return link_code(function, atom);
    if (!function.exceptions.is_empty()) unwinding_.add_handler_text(tables_, function);
    for (const SymbolId mentioned : function.mentioned)
      if (const object::SymbolId symbol = resolve(function, mentioned)) file_[symbol].mentioned = true;
  }

  // From this the linker makes a gateway, which takes the function's own name.
  void add_secure_name(const EmittedFunction& function) {
    Symbol second = file_[symbol_of(function.symbol)];
    second.name = file_.arena.copy(fmt::format("__acle_se_{}", second.name));
    file_.add(second);
  }

  void link_code(EmittedFunction& function, AtomId atom) {
    for (Reloc& reloc : function.code.relocs)
      reloc.symbol = reloc.symbol ? resolve(function, SymbolId(reloc.symbol.index)) : code_start_;
    for (const BlockLabel& label : function.labels) {
      file_[symbol_of(label.symbol)].atom = atom;
      file_[symbol_of(label.symbol)].offset = function.code.labels[label.block.index];
    }
    if (function.own_name.empty() || function.has_unwind_entry) unwinding_.add_entry(tables_, function, code_start_);
  }

  // A function's own symbols come into being when its code first refers to them.
  object::SymbolId resolve(const EmittedFunction& function, SymbolId id) {
    numbers_.check_unnumbered(id);
    if (module_.is_global(id)) return code_symbols_[names_.canonical(id).index];
    const u32 number = id.index - module_.globals.size();
    object::SymbolId& symbol = local_symbols_[number];
    const LocalSymbol& local = function.locals[number];
    if (symbol || local.kind == LocalSymbol::Kind::Label) return symbol;
    if (local.kind == LocalSymbol::Kind::External) return symbol = tables_.external(local.name);
    if (local.kind == LocalSymbol::Kind::Stub) return symbol = tables_.stub_of(local.global);
    symbol = add_temporary(SymbolNames::local_name(function.symbol, number));
    if (local.kind == LocalSymbol::Kind::JumpTable) {
      add_jump_table(function, local.entries, symbol);
    } else {
      const u64 size = local.bytes.size();
      const u32 align = std::max<u32>(local.align, file_.architecture.facts.least_symbol_align);
      file_.add(Atom{sections_->for_constant(size, align), align, symbol, size, local.bytes});
    }
    return symbol;
  }

  void add_jump_table(const EmittedFunction& function, std::span<const u32> blocks, object::SymbolId table) {
    Atom atom{sections_->for_jump_table(function), kJumpTableEntryBytes, table};
    if (is_text_) {
      std::string text;
      for (const u32 block : blocks) {
        SymbolNames::print_block(function.symbol, block, text.append("\t.long\t"));
        text.append("-").append(file_[table].name).append("\n");
      }
      atom.text = file_.arena.copy(text);
    } else {
      const std::span<Reloc> relocs = file_.arena.array<Reloc>(blocks.size());
      for (size_t i = 0; i < blocks.size(); ++i) {
        const u32 offset = function.code.labels[blocks[i]];
        TESSERA_CHECK(offset != object::Code::kUnbound);
        relocs[i] = {i * kJumpTableEntryBytes, offset, code_start_, table, 0, kJumpTableEntryBytes};
      }
      atom.size = blocks.size() * kJumpTableEntryBytes;
      atom.relocs = relocs;
    }
    file_.add(atom);
  }

  // Two words that tell Objective-C's runtime how the module was compiled.
  void add_image_info() {
    const std::string_view section = module_.string_flag("Objective-C Image Info Section");
    if (section.empty()) return;
    u64 flags = 0;
    for (const auto& [name, shift] : kImageFlags) flags |= static_cast<u64>(module_.flag(name)) << shift;
    std::string bytes;
    object::ByteWriter out(bytes, module_.layout.big_endian);
    out.integer(module_.flag("Objective-C Image Info Version"), 4);
    out.integer(flags, 4);
    const object::SymbolId symbol = file_.add(Symbol{"OBJC_IMAGE_INFO", Symbol::Binding::Local});
    file_.add(Atom{file_.section({.name = section, .flags = Section::kAllocated}), 1, symbol, bytes.size(),
                   file_.arena.copy(object::as_bytes(bytes))});
  }

  // Debug information.

  void note_described(const EmittedFunction& function, AtomId atom) {
    described_.push_back({function.debug, function.symbol, atom,
                          function.code.labels.subspan(function.debug->first_label), code_start_,
                          SymbolNames::block_prefix(function.symbol)});
    if (!is_text_ && !unwinding_.serves_debuggers(function))
      debug_frames_.push_back({code_start_, function.code.bytes.size(), function.code.unwind_program});
  }

  void add_debug_information() {
    std::vector<object::SymbolId> symbols;
    for (SymbolId id(0); id.index < module_.globals.size(); ++id.index) symbols.push_back(symbol_of(id));
    debug::write_debug(module_, described_, symbols, is_text_, file_);
    object::add_debug_frames(file_, debug_frames_);
    // An assembler puts the frames of all functions in the same section.
    const auto unwinds = [this](const EmittedFunction& function) { return unwinding_.serves_debuggers(function); };
    if (is_text_ && !described_.empty() && std::ranges::none_of(emitted_.functions, unwinds))
      file_.preamble = file_.arena.copy(fmt::format("{}\n\t.cfi_sections\t.debug_frame", file_.preamble));
  }

  // Data.

  Reloc convert(const DataReloc& reloc) const {
    const object::SymbolId minus = reloc.minus ? symbol_of(reloc.minus) : object::SymbolId();
    return {reloc.offset,
            reloc.addend,
            symbol_of(reloc.symbol),
            minus,
            0,
            reloc.bytes,
            reloc.may_use_stub && !module_[reloc.symbol].dso_local};
  }

  std::span<const Reloc> relocs_of(Contents contents) {
    const std::span<Reloc> relocs = file_.arena.array<Reloc>(contents.relocs.size());
    std::ranges::transform(contents.relocs, relocs.begin(), [this](const auto& reloc) { return convert(reloc); });
    return relocs;
  }

  void add_variable(SymbolId id) {
    const Global& global = module_[id];
    if (global.name == "llvm.global_ctors") return add_initialisers(global, SectionChooser::List::Constructors);
    if (global.name == "llvm.global_dtors") return add_initialisers(global, SectionChooser::List::Destructors);
    if (global.section == "llvm.metadata" || global.name == "llvm.used" || global.name == "llvm.compiler.used") return;
    if (global.linkage == Linkage::Appending)
      unsupported("the appending variable '{}' has no meaning to Tessera", global.name);
    if (global.tls != TlsModel::None) check_thread_local(emitted_.options, global);

    if (!emitted_.neighbours.empty() && emitted_.neighbours[id.index].anchor) return add_neighbours(id);

    const u64 size = module_.alloc_size(global.type);
    const u32 least = global.align == 0 ? file_.architecture.facts.least_symbol_align : 1;
    const u32 align = std::max(variable_align(module_, global), least);
    Symbol& symbol = file_[symbol_of(id)];
    if (global.linkage == Linkage::Common) {
      if (global.tls == TlsModel::None && global.section.empty()) {
        symbol.common_align = align;
        symbol.size = std::max<u64>(size, 1);
        return;
      }
      symbol.binding = Symbol::Binding::Weak;  // the nearest that a symbol with a section can come
    }
    const object::SectionId section = sections_->for_variable(id, align);
    if (file_[section].kind == Section::Kind::Zeros && !global.initializer.is_all_zeros())
      fail("'{}' is not zero, but its section '{}' holds only zeros", global.name, global.section);
    TESSERA_CHECK(global.initializer.bytes.size() <= size);
    const Contents value = numbers_.put_into(global.initializer);
    file_.add(Atom{section, align, symbol_of(id), size, value.bytes, relocs_of(value)});
  }

  // They all come with their anchor.
  void add_neighbours(SymbolId id) {
    if (emitted_.neighbours[id.index].anchor != id) return;
    const object::SectionId section = sections_->for_variable(id, emitted_.neighbours[id.index].align);
    for (; id; id = emitted_.neighbours[id.index].next) {
      const Contents value = numbers_.put_into(module_[id].initializer);
      file_.add(Atom{section, emitted_.neighbours[id.index].align, symbol_of(id), module_.alloc_size(module_[id].type),
                     value.bytes, relocs_of(value)});
    }
  }

  struct Initialiser {
    u64 priority;
    DataReloc function;
    SymbolId key;
  };

  // The list's type is an array of {i32 priority, ptr function, ptr key}.
  std::vector<Initialiser> read_initialisers(const Global& list) const {
    const auto is = [this](Type type, CompositeType::Kind kind) {
      return type.is_composite() && module_.composite(type).kind == kind;
    };
    const Type element = is(list.type, CompositeType::Kind::Array) ? module_.composite(list.type).member(0) : kVoid;
    if (!is(element, CompositeType::Kind::Struct) || module_.composite(element).count < 2 ||
        module_.composite(element).member(0) != kI32)
      fail("'{}' is not an array of {{ i32, ptr, ptr }}", list.name);
    const CompositeType& entry = module_.composite(element);
    const std::string_view bytes = object::as_text(list.initializer.bytes);

    std::vector<Initialiser> initialisers;
    for (const DataReloc& reloc : list.initializer.relocs) {
      const u64 start = reloc.offset - reloc.offset % entry.size;
      if (reloc.offset == start + entry.offsets[1]) {
        std::array<char, 4> priority{};
        if (start < bytes.size()) bytes.copy(priority.data(), priority.size(), start);
        initialisers.push_back({object::load_integer(priority.data(), 4, module_.layout.big_endian), reloc});
      } else if (!initialisers.empty() && initialisers.back().function.offset > start) {
        initialisers.back().key = reloc.symbol;
      }
    }
    return initialisers;
  }

  void add_initialisers(const Global& list, SectionChooser::List which) {
    std::vector<Initialiser> initialisers = read_initialisers(list);
    std::ranges::sort(initialisers, {},
                      [](const auto& each) { return std::pair(each.priority, each.function.offset); });
    if (sections_->runs_constructors_backwards()) std::ranges::reverse(initialisers);
    for (auto& [priority, function, key] : initialisers) {
      if (key && !is_emitted(module_[key])) continue;  // whoever defines the key also runs this
      function.offset = 0;
      file_.add(
          Atom{.section = sections_->for_initialiser(which, std::min(priority, SectionChooser::kDefaultPriority), key),
               .align = file_.architecture.facts.pointer_bytes,
               .size = function.bytes,
               .relocs = file_.arena.array(1, convert(function))});
    }
  }

  // An alias or an ifunc: another name for a place in an atom. Each link of a chain of aliases is followed only once.
  void add_alias(SymbolId first) {
    if (!module_[first].target && module_[first].marks->is_absolute) return define_number(first);
    std::vector<SymbolId> chain;
    for (SymbolId id = first; !file_[symbol_of(id)].atom; id = names_.canonical(module_[id].target)) {
      const bool is_link = module_[id].kind == Global::Kind::Alias || module_[id].kind == Global::Kind::Ifunc;
      if (!is_link || !module_[id].target || chain.size() > module_.globals.size())
        fail("'{}' does not lead to a definition in this module", names_[first]);
      chain.push_back(id);
    }
    for (; !chain.empty(); chain.pop_back()) define_alias(module_[chain.back()], file_[symbol_of(chain.back())]);
  }

  void define_number(SymbolId alias) {
    Symbol& symbol = file_[symbol_of(alias)];
    if (symbol.binding == Symbol::Binding::Temporary)
      unsupported("the absolute symbol '{}' is not supported if it is private", symbol.name);
    symbol.is_absolute = true;
    symbol.offset = module_[alias].target_offset;
  }

  void define_alias(const Global& alias, Symbol& symbol) const {
    const Symbol& target = file_[symbol_of(alias.target)];
    symbol.atom = target.atom;
    symbol.offset = static_cast<i64>(static_cast<u64>(target.offset) + alias.target_offset);
    symbol.size = target.size;
    if (alias.kind == Global::Kind::Ifunc) return;
    const CompositeType::Kind shape =
        alias.type.is_composite() ? module_.composite(alias.type).kind : CompositeType::Kind::Struct;
    const bool is_function = shape == CompositeType::Kind::Function;
    symbol.kind = is_function && target.kind == Symbol::Kind::Data ? Symbol::Kind::Function : target.kind;
    const bool is_data = symbol.kind == Symbol::Kind::Data || symbol.kind == Symbol::Kind::ThreadLocal;
    if (is_data && !is_function && shape != CompositeType::Kind::Opaque) symbol.size = module_.alloc_size(alias.type);
  }

  const EmittedModule& emitted_;
  const Module& module_;
  const SymbolNames& names_;
  bool is_text_;
  object::ObjectFile& file_;
  const ObjectFormat& format_;
  const UnwindFormat& unwinding_;
  std::unique_ptr<SectionChooser> sections_;
  UnwindTables tables_;
  LabelNumbers numbers_;
  std::vector<object::SymbolId> code_symbols_;  // by global: the symbol through which code reaches it
  std::vector<object::UnwoundFunction> debug_frames_;
  std::vector<debug::PlacedFunction> described_;
  // Of the function being added.
  std::vector<object::SymbolId> local_symbols_;
  object::SymbolId code_start_;
};

}  // namespace

void emit_module(const EmittedModule& emitted, object::ObjectFile& file) { ModuleEmitter(emitted, file).run(); }

}  // namespace tessera
