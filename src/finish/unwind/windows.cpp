// The tables of x86-64 Windows. Every function has an entry, which describes its prologue and holds its exception
// table.
#include "object/unwind/windows.h"

#include "finish/format/formats.h"
#include "finish/unwind/format.h"

namespace tessera {
namespace {

void encode_step(const Architecture& /*architecture*/, object::StepPlace place, const UnwindStep& step,
                 std::string& program) {
  object::encode_prologue_step(place.offset, step, program);
}

class WindowsUnwinding final : public UnwindFormat {
 public:
  constexpr WindowsUnwinding()
      : UnwindFormat({.encode_step = encode_step, .print_step = object::print_prologue_step}) {}

  bool wants_steps(const FunctionInfo& info) const override { return !info.global.attrs->naked; }

  void print_start(const FunctionInfo& info, const SymbolNames& names, std::string& text) const override {
    if (!wants_steps(info)) return;
    names.print(info, info.symbol, text += "\t.seh_proc\t");
    text += '\n';
  }

  void print_end(const FunctionInfo& info, const SymbolNames& names, const EmittedFunction& function,
                 std::string& text) const override {
    if (!function.exceptions.is_empty()) {
      names.print(info, info.global.personality, text += "\t.seh_handler\t");
      print(function.exceptions, info.symbol, names, text += ", @unwind, @except\n\t.seh_handlerdata\n");
      text += "\t.seh_code\n";
    }
    if (wants_steps(info)) text += "\t.seh_endproc\n";
  }

  void add_entry(UnwindTables& tables, const EmittedFunction& function, object::SymbolId start) const override {
    object::Handler handler;
    if (!function.exceptions.is_empty())
      handler = {tables.symbol_of(tables.personality_of(function)), tables.table_with_stubs(function)};
    if (!function.code.unwind_program.empty())
      object::add_function_entry(tables.file, start, function.code.unwind_program, handler);
  }

  void add_handler_text(UnwindTables& tables, const EmittedFunction& function) const override {
    tables.mention(tables.symbol_of(tables.personality_of(function)));
    for (const SymbolId type : function.exceptions.types)
      if (type) tables.mention(tables.stub_of(type));
  }

  bool serves_debuggers(const EmittedFunction& /*function*/) const override { return true; }
};

}  // namespace

const UnwindFormat& windows_unwinding() {
  static constexpr WindowsUnwinding kFormat;
  return kFormat;
}

}  // namespace tessera
