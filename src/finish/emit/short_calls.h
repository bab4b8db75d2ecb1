// Calls in the architecture's short form, if it has one.
//
// A function is encoded before anyone knows where it lies, so its target takes the short form for each callee that is
// likely to be near. Where one turns out not to be, the call goes to a stub just after its function.
#pragma once

#include <vector>

#include "finish/emit/emit.h"
#include "finish/format/sections.h"

namespace tessera {

// Whether the callee is sure to be this module's own definition, and likely to share the function's section.
bool is_likely_near(const FunctionInfo& info, SymbolId callee);

class ShortCalls {
 public:
  ShortCalls(const EmittedModule& emitted, SectionChooser& sections, object::ObjectFile& file);

  object::SectionId section_of(const EmittedFunction& function) {
    return places_.empty() ? sections_.for_function(function) : places_[function.symbol.index].section;
  }
  // For the function that has just been added to the file. Its relocations name the file's symbols.
  void add_stubs(EmittedFunction& function) {
    if (!places_.empty()) add_stubs_at(function, places_[function.symbol.index]);
  }

 private:
  // No two functions of a section are further apart than these bounds say.
  struct Place {
    object::SectionId section;
    u64 start = 0;
    u64 end = 0;
  };

  void add_stubs_at(EmittedFunction& function, const Place& own);

  SectionChooser& sections_;
  object::ObjectFile& file_;
  const ShortCall& form_;
  std::vector<Place> places_;  // by global
};

}  // namespace tessera
