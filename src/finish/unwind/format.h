// A way to tell an unwinder about frames and landing pads. A target names one, and nothing else asks which it is.
#pragma once

#include "finish/unwind/tables.h"

namespace tessera {

class UnwindFormat {
 public:
  struct Facts {
    // These two take the steps that frame code leaves among the instructions.
    object::StepEncoder encode_step;
    void (*print_step)(const UnwindStep& step, std::string& text);
    bool follows_epilogues;  // its steps describe every instruction, and not only the prologue
    bool has_word_filters;   // see ExceptionTable
  };

  explicit constexpr UnwindFormat(const Facts& given) : facts(given) {}

  // One function. Any thread may call these.

  // Whether its steps are written, for exceptions or for a debugger.
  virtual bool wants_steps(const FunctionInfo& info) const = 0;
  // What its entry holds in the place of steps.
  virtual std::span<const u8> summarise(const MachineFunction& /*function*/, Arena& /*kept*/) const { return {}; }
  // The directives around its text.
  virtual void print_start(const FunctionInfo& info, const SymbolNames& names, std::string& text) const = 0;
  virtual void print_end(const FunctionInfo& info, const SymbolNames& names, const EmittedFunction& function,
                         std::string& text) const = 0;

  // The module.

  // `start` is a local symbol at the function's first byte.
  virtual void add_entry(UnwindTables& tables, const EmittedFunction& function, object::SymbolId start) const = 0;
  // In its place for a function with landing pads, when the assembler makes the entry.
  virtual void add_handler_text(UnwindTables& tables, const EmittedFunction& function) const = 0;
  virtual void finish(UnwindTables& /*tables*/) const {}
  // If not, the function's steps go in a table for debuggers alone.
  virtual bool serves_debuggers(const EmittedFunction& function) const = 0;

  const Facts facts;

 protected:
  ~UnwindFormat() = default;
};

}  // namespace tessera
