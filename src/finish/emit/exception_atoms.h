// Puts the functions' exception tables in the output, and links them to the types and routines that they name.
#pragma once

#include "finish/emit/sections.h"
#include "object/unwind/exception_index.h"

namespace tessera {

class ExceptionAtoms {
 public:
  ExceptionAtoms(const EmittedModule& emitted, SectionChooser& sections, object::ObjectFile& file)
      : module_(emitted.module), names_(emitted.names), sections_(sections), file_(file) {}

  // The table is not yet in the file, since an exception index holds it.
  object::Handler handler_of(const EmittedFunction& function);
  void add_text(const EmittedFunction& function);
  object::SymbolId stub_of(SymbolId global);

 private:
  object::SymbolId symbol_of(SymbolId global) const { return object::SymbolId(names_.canonical(global).index); }

  const Module& module_;
  const SymbolNames& names_;
  SectionChooser& sections_;
  object::ObjectFile& file_;
  tsl::robin_map<u32, object::SymbolId> stubs_;
};

}  // namespace tessera
