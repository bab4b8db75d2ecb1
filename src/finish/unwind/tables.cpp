#include "finish/unwind/tables.h"

#include <algorithm>

#include "object/byte_writer.h"

namespace tessera {

using object::Atom;
using object::Reloc;
using object::Symbol;

bool needs_unwind_entry(const Global& function) {
  return function.attrs->uwtable || !function.attrs->no_unwind || function.personality;
}

bool has_invokes(const FunctionInfo& info) {
  return info.global.personality &&
         std::ranges::any_of(info.sites, [](const CallSite& site) { return site.landing_pad != nullptr; });
}

object::SymbolId UnwindTables::stub_of(SymbolId global) {
  object::SymbolId& stub = stubs_[symbol_of(global).index];
  if (stub) return stub;
  stub = file.add(Symbol{file.arena.copy(SymbolNames::stub(names.canonical(global)))});
  const u8 bytes = file.architecture.facts.pointer_bytes;
  const Reloc address{.symbol = symbol_of(global), .bytes = bytes};
  file.add(Atom{sections.for_stub(), bytes, stub, bytes, {}, file.arena.array(1, address)});
  return stub;
}

object::SymbolId UnwindTables::external(std::string_view name) {
  if (const SymbolId global = names.find(name)) return symbol_of(global);
  object::SymbolId& symbol = externals_[name];
  if (!symbol) symbol = file.add(Symbol{name, Symbol::Binding::Global});
  return symbol;
}

Atom UnwindTables::table_with_types(const EmittedFunction& function) {
  const EncodedExceptionTable encoded = encode(function.exceptions, function.code.labels);
  Vec<Reloc> relocs(file.arena);
  for (const auto& [offset, type] : encoded.types) relocs.push_back({.offset = offset, .symbol = symbol_of(type)});
  return {.align = 4,
          .size = encoded.bytes.size(),
          .bytes = file.arena.copy(object::as_bytes(encoded.bytes)),
          .relocs = relocs};
}

Atom UnwindTables::table_with_stubs(const EmittedFunction& function) {
  Atom table = table_with_types(function);
  table.symbol = file.add(Symbol{});
  const std::span<Reloc> relocs = file.arena.copy(table.relocs);
  for (Reloc& reloc : relocs)
    reloc = {reloc.offset, -static_cast<i64>(reloc.offset), stub_of(SymbolId(reloc.symbol.index)), table.symbol, 0, 4};
  table.relocs = relocs;
  return table;
}

}  // namespace tessera
