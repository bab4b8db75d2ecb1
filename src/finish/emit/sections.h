// Which section each global goes in, by the conventions of ELF's linkers or of MinGW's.
#pragma once

#include "finish/emit/emit.h"

namespace tessera {

class SectionChooser {
 public:
  SectionChooser(const EmittedModule& emitted, object::ObjectFile& file);

  object::SectionId for_function(const EmittedFunction& function);
  object::SectionId for_variable(SymbolId variable, u32 align);
  object::SectionId for_constant(u64 size, u32 align);
  object::SectionId for_jump_table(const EmittedFunction& function);
  object::SectionId for_exception_table(SymbolId function);
  object::SectionId for_stub();
  // For a constructor or a destructor that is wanted only if the global `key`, when there is one, is kept.
  object::SectionId for_initialiser(std::string_view array, u64 priority, SymbolId key);

 private:
  // The section of that name or, if the global must be apart from the rest, one that is named after it too.
  object::SectionId usual(std::string_view name, u8 flags, SymbolId owner, bool wants_own,
                          const GlobalMarks& marks = kNoMarks, std::string_view prefix = {});
  object::Section named(std::string_view name, u8 flags, SymbolId owner = {}, u32 entry_size = 0);
  // With what the marks of the global that goes there add.
  object::SectionId find(object::Section section, const GlobalMarks& marks = kNoMarks);
  std::string_view heat_of(const EmittedFunction& function) const;
  object::SectionId mergeable(const Global& variable, u32 align);
  std::string_view read_only() const { return is_coff_ ? ".rdata" : ".rodata"; }
  object::GroupId group_of(const Global& global);
  bool needs_run_time_relocation(const Global& variable) const;

  const Module& module_;
  const CodeOptions& options_;
  const SymbolNames& names_;
  object::ObjectFile& file_;
  bool is_coff_;
  std::vector<object::GroupId> groups_;  // by comdat
  std::vector<bool> retained_;           // by global
};

bool is_all_zeros(const Initializer& initializer);

}  // namespace tessera
