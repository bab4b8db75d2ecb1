// DWARF's call frames in .eh_frame, with each exception table in a section apart.
#include "finish/format/formats.h"
#include "finish/unwind/format.h"

namespace tessera {
namespace {

class DwarfUnwinding final : public UnwindFormat {
 public:
  constexpr DwarfUnwinding()
      : UnwindFormat({.encode_step = object::encode_unwind_step,
                      .print_step = object::print_unwind_step,
                      .follows_epilogues = true}) {}

  bool wants_steps(const FunctionInfo& info) const override {
    return info.debug != nullptr || needs_unwind_entry(info.global);
  }

  void print_start(const FunctionInfo& info, const SymbolNames& names, std::string& text) const override {
    if (wants_steps(info)) text += "\t.cfi_startproc\n";
    if (wants_steps(info) && info.policy.hardening.signs_with_second_key) text += "\t.cfi_b_key_frame\n";
    if (has_invokes(info))
      object::print_personality(SymbolNames::stub(names.canonical(info.global.personality)),
                                SymbolNames::exception_table(info.symbol), text);
  }

  void print_end(const FunctionInfo& info, const SymbolNames& /*names*/, const EmittedFunction& /*function*/,
                 std::string& text) const override {
    if (wants_steps(info)) text += "\t.cfi_endproc\n";
  }

  void add_entry(UnwindTables& tables, const EmittedFunction& function, object::SymbolId start) const override {
    if (!function.has_unwind_entry) return;
    object::UnwoundFunction entry{start, function.code.bytes.size(), function.code.unwind_program};
    entry.signs_with_second_key = function.signs_with_second_key;
    if (!function.exceptions.is_empty()) {
      const object::SectionId section = tables.sections.for_exception_table(function.symbol);
      object::Atom table = tables.table_with_stubs(function);
      table.section = section;
      entry.personality = tables.stub_of(tables.personality_of(function));
      entry.table = table.symbol;
      tables.file.add(table);
    }
    tables.frames.push_back(entry);
  }

  void add_handler_text(UnwindTables& tables, const EmittedFunction& function) const override {
    object::ObjectFile& file = tables.file;
    tables.mention(tables.stub_of(tables.personality_of(function)));
    for (const SymbolId type : function.exceptions.types)
      if (type) tables.mention(tables.stub_of(type));
    std::string text;
    print(function.exceptions, function.symbol, tables.names, text, file.architecture.facts.hides_code_distances);
    file.add(
        object::Atom{.section = tables.sections.for_exception_table(function.symbol),
                     .align = 4,
                     .symbol = file.add(object::Symbol{file.arena.copy(SymbolNames::exception_table(function.symbol))}),
                     .text = file.arena.copy(text)});
  }

  void finish(UnwindTables& tables) const override { object::add_unwind_table(tables.file, tables.frames); }
  bool serves_debuggers(const EmittedFunction& function) const override { return function.has_unwind_entry; }
};

}  // namespace

const UnwindFormat& dwarf_unwinding() {
  static constexpr DwarfUnwinding kFormat;
  return kFormat;
}

}  // namespace tessera
