#include "finish/emit/exception_atoms.h"

#include <algorithm>

#include "object/byte_writer.h"

namespace tessera {

using object::Atom;
using object::Reloc;
using object::Symbol;

// Tables reach a global through a word that the dynamic linker can change.
object::SymbolId ExceptionAtoms::stub_of(SymbolId global) {
  object::SymbolId& stub = stubs_[symbol_of(global).index];
  if (stub) return stub;
  stub = file_.add(Symbol{file_.arena.copy(SymbolNames::stub(names_.canonical(global)))});
  const u8 bytes = file_.architecture.facts.pointer_bytes;
  file_.add(Atom{sections_.for_stub(),
                 bytes,
                 stub,
                 bytes,
                 {},
                 file_.arena.array(1, Reloc{.symbol = symbol_of(global), .bytes = bytes})});
  return stub;
}

object::Handler ExceptionAtoms::handler_of(const EmittedFunction& function) {
  const EncodedExceptionTable encoded = encode(function.exceptions, function.code.labels);
  const bool is_indexed = file_.architecture.facts.has_exception_index;
  Atom table{.align = 4, .size = encoded.bytes.size(), .bytes = file_.arena.copy(object::as_bytes(encoded.bytes))};
  const bool is_coff = file_.architecture.facts.is_coff;
  if (!is_indexed) table.symbol = file_.add(Symbol{});
  if (!is_indexed && !is_coff) table.section = sections_.for_exception_table(function.symbol);
  Vec<Reloc> relocs(file_.arena);
  for (const auto& [offset, type] : encoded.types)
    relocs.push_back(is_indexed ? Reloc{.offset = offset, .symbol = symbol_of(type)}
                                : Reloc{offset, -i64{offset}, stub_of(type), table.symbol, 0, 4});
  table.relocs = relocs;
  const SymbolId personality = module_[function.symbol].personality;
  return {is_indexed || is_coff ? symbol_of(personality) : stub_of(personality), table};
}

// With an exception index, and on Windows, the table is part of the function's text.
void ExceptionAtoms::add_text(const EmittedFunction& function) {
  const bool is_indexed = file_.architecture.facts.has_exception_index;
  const auto mention = [&](SymbolId global) {
    if (global) file_[is_indexed ? symbol_of(global) : stub_of(global)].mentioned = true;
  };
  const SymbolId personality = module_[function.symbol].personality;
  const bool is_coff = file_.architecture.facts.is_coff;
  is_coff ? void(file_[symbol_of(personality)].mentioned = true) : mention(personality);
  std::ranges::for_each(function.exceptions.types, mention);
  if (is_indexed || is_coff) return;
  std::string text;
  print(function.exceptions, function.symbol, names_, text);
  file_.add(Atom{.section = sections_.for_exception_table(function.symbol),
                 .align = 4,
                 .symbol = file_.add(Symbol{file_.arena.copy(SymbolNames::exception_table(function.symbol))}),
                 .text = file_.arena.copy(text)});
}

}  // namespace tessera
