// ARM's exception index. An entry sums up the prologue and holds the exception table, so steps serve only debuggers.
#include "finish/format/formats.h"
#include "finish/frame/unwind.h"
#include "finish/unwind/format.h"
#include "object/unwind/exception_index.h"

namespace tessera {
namespace {

class IndexedUnwinding final : public UnwindFormat {
 public:
  constexpr IndexedUnwinding()
      : UnwindFormat({.encode_step = object::encode_unwind_step,
                      .print_step = object::print_unwind_step,
                      .follows_epilogues = true,
                      .has_word_filters = true}) {}

  bool wants_steps(const FunctionInfo& info) const override { return info.debug != nullptr; }

  std::span<const u8> summarise(const MachineFunction& function, Arena& kept) const override {
    Vec<UnwindStep> steps(function.info.arena);
    for (const Inst& inst : function.steps_into_frame) steps.push_back(unwind::step_of(inst));
    return object::encode_index_program(steps, kept);
  }

  void print_start(const FunctionInfo& info, const SymbolNames& /*names*/, std::string& text) const override {
    text += "\t.fnstart\n";
    if (wants_steps(info)) text += "\t.cfi_startproc\n";
  }

  void print_end(const FunctionInfo& info, const SymbolNames& names, const EmittedFunction& function,
                 std::string& text) const override {
    if (wants_steps(info)) text += "\t.cfi_endproc\n";
    std::string handler;
    if (!function.exceptions.is_empty()) {
      names.print(info, info.global.personality, handler += "\t.personality\t");
      print(function.exceptions, info.symbol, names, handler += "\n\t.handlerdata\n");
    }
    object::print_index_entry(function.has_unwind_entry, function.unwind_summary, handler, text);
  }

  void add_entry(UnwindTables& tables, const EmittedFunction& function, object::SymbolId start) const override {
    object::Handler handler;
    if (!function.exceptions.is_empty())
      handler = {tables.symbol_of(tables.personality_of(function)), tables.table_with_types(function)};
    object::add_index_entry(tables.file, start, function.has_unwind_entry, function.unwind_summary, handler,
                            [&](std::string_view routine) { return tables.external(routine); });
  }

  void add_handler_text(UnwindTables& tables, const EmittedFunction& function) const override {
    tables.mention(tables.symbol_of(tables.personality_of(function)));
    for (const SymbolId type : function.exceptions.types)
      if (type) tables.mention(tables.symbol_of(type));
  }

  bool serves_debuggers(const EmittedFunction& /*function*/) const override { return false; }
};

}  // namespace

const UnwindFormat& indexed_unwinding() {
  static constexpr IndexedUnwinding kFormat;
  return kFormat;
}

}  // namespace tessera
