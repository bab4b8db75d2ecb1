// What the unwind formats share while they fill a module's tables: the symbols through which those reach globals, and
// the encoding of a function's exception table.
#pragma once

#include "finish/format/sections.h"
#include "object/unwind/dwarf.h"

namespace tessera {

bool needs_unwind_entry(const Global& function);
bool has_invokes(const FunctionInfo& info);

class UnwindTables {
 public:
  UnwindTables(const EmittedModule& emitted, SectionChooser& chooser, object::ObjectFile& output)
      : module(emitted.module), names(emitted.names), sections(chooser), file(output) {}

  object::SymbolId symbol_of(SymbolId global) const { return object::SymbolId(names.canonical(global).index); }
  SymbolId personality_of(const EmittedFunction& function) const { return module[function.symbol].personality; }
  // A word with the global's address, which the dynamic linker can change.
  object::SymbolId stub_of(SymbolId global);
  void mention(object::SymbolId symbol) { file[symbol].mentioned = true; }
  // A routine that the module need not declare.
  object::SymbolId external(std::string_view name);

  // The exception table as an atom that is not yet in the file, and has no section. Each type that it catches is
  // named by a relocation that the caller is to complete, or by the distance to its stub.
  object::Atom table_with_types(const EmittedFunction& function);
  object::Atom table_with_stubs(const EmittedFunction& function);

  const Module& module;
  const SymbolNames& names;
  SectionChooser& sections;
  object::ObjectFile& file;
  std::vector<object::UnwoundFunction> frames;  // for a format whose entries are written together

 private:
  tsl::robin_map<u32, object::SymbolId> stubs_;
  tsl::robin_map<std::string_view, object::SymbolId> externals_;
};

}  // namespace tessera
