#include "finish/emit/symbol_names.h"

#include <algorithm>
#include <iterator>

#include "object/assembly_writer.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr std::string_view kPrivatePrefix = ".L";
constexpr std::string_view kBlockPrefix = ".LBB", kLocalPrefix = ".LCP", kAliasPrefix = ".Lalias",
                           kNumberedPrefix = ".Lsymbol";
constexpr char kVerbatim = '\1';  // starts an IR name that is to be used as it is

}  // namespace

bool is_emitted(const Global& global) { return global.defined && global.linkage != Linkage::AvailableExternally; }

SymbolNames::SymbolNames(const Module& module, const CodeOptions& options)
    : module_(module), shared_(options.relocation == Relocation::Pic) {
  const size_t count = module.globals.size();
  names_.reserve(count);
  canonical_.reserve(count);
  by_name_.reserve(count);
  bool has_namesakes = false;
  for (SymbolId id(0); id.index < count; ++id.index) {
    const auto [entry, is_new] = by_name_.try_emplace(names_.emplace_back(choose_name(id)), id);
    canonical_.push_back(id);
    has_namesakes |= !is_new;
    if (is_new || !is_emitted(module[id])) continue;
    if (is_emitted(module[entry->second])) fail("the symbol '{}' is defined twice", entry->first);
    entry.value() = id;
  }
  if (has_namesakes) std::ranges::transform(names_, canonical_.begin(), [this](auto name) { return find(name); });
}

std::string_view SymbolNames::choose_name(SymbolId id) {
  const Global& global = module_[id];
  std::string_view name = global.name;
  const bool is_verbatim = name.starts_with(kVerbatim);
  if (is_verbatim) name.remove_prefix(1);
  if (global.kind == Global::Kind::Label || global.linkage == Linkage::Private) {
    // Inline assembly may spell out a private name, so it is kept unless it is unusable.
    const std::string prefixed = std::string(is_verbatim ? "" : kPrivatePrefix).append(name);
    const bool is_usable = !name.empty() && object::is_plain_name(prefixed) && !is_reserved(prefixed);
    return arena_.copy(is_usable ? prefixed : fmt::format("{}{}", kNumberedPrefix, id.index));
  }
  if (name.find('\0') != std::string_view::npos) fail("a symbol's name cannot hold a zero byte");
  return name.empty() ? arena_.copy(fmt::format("__unnamed_{}", id.index)) : name;
}

SymbolId SymbolNames::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? SymbolId() : found->second;
}

bool SymbolNames::needs_local_alias(SymbolId id) const {
  if (!shared_) return false;
  const Global& global = module_[id];
  return global.dso_local && global.defined && global.linkage == Linkage::External &&
         global.visibility == Visibility::Default && global.tls == TlsModel::None && !global.comdat &&
         global.kind != Global::Kind::Ifunc && global.kind != Global::Kind::Label && !global.marks->is_absolute;
}

void SymbolNames::print(const FunctionInfo& info, SymbolId id, std::string& text) const {
  if (module_.is_global(id)) {
    id = canonical(id);
    if (!needs_local_alias(id)) return object::print_symbol(object::SymbolId(id.index), (*this)[id], text);
    text += local_alias(id);
    return;
  }
  const LocalSymbol& local = info.local(id);
  if (local.kind == LocalSymbol::Kind::Label) return print_block(info.symbol, local.block.index, text);
  if (local.kind != LocalSymbol::Kind::External) {
    text += local.global ? stub(canonical(local.global)) : local_name(info.symbol, id.index - module_.globals.size());
    return;
  }
  if (!object::is_plain_name(local.name)) unsupported("assembly text cannot name the routine '{}'", local.name);
  text += local.name;
}

void SymbolNames::print_block(SymbolId function, u32 label, std::string& text) {
  fmt::format_to(std::back_inserter(text), "{}{}_{}", kBlockPrefix, function.index, label);
}

std::string SymbolNames::block_prefix(SymbolId function) { return fmt::format("{}{}_", kBlockPrefix, function.index); }

std::string SymbolNames::local_name(SymbolId function, u32 number) {
  return fmt::format("{}{}_{}", kLocalPrefix, function.index, number);
}

std::string SymbolNames::local_alias(SymbolId id) { return fmt::format("{}{}", kAliasPrefix, id.index); }

std::string SymbolNames::stub(SymbolId id) { return fmt::format("{}{}_0", kAliasPrefix, id.index); }
std::string SymbolNames::beside(SymbolId function, u32 number) {
  return fmt::format("{}{}_{}", kAliasPrefix, function.index, 2 + number);
}
std::string SymbolNames::exception_table(SymbolId function) {
  return fmt::format("{}{}_1", kAliasPrefix, function.index);
}

bool SymbolNames::is_reserved(std::string_view name) {
  return std::ranges::any_of(std::initializer_list<std::string_view>{kBlockPrefix, kLocalPrefix, kAliasPrefix,
                                                                     kNumberedPrefix, object::kStandInPrefix},
                             [name](std::string_view prefix) {
                               return name.starts_with(prefix) &&
                                      name.find_first_not_of("0123456789_", prefix.size()) == name.npos;
                             });
}

}  // namespace tessera
