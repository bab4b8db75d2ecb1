// Machine code to bytes or text, a function at a time, and then the whole module.
#pragma once

#include "debug/function_debug.h"
#include "finish/emit/emit_hooks.h"
#include "finish/emit/symbol_names.h"
#include "finish/outline/draft.h"
#include "finish/unwind/exception_table.h"
#include "machine/stack_map.h"
#include "object/relax.h"

namespace tessera {

enum class Syntax : u8 { Bytes, Text };

// In text, a comment of these words and a number stands before each statement of inline assembly.
inline constexpr std::string_view kStatementMark = " inline assembly ";

// An inline assembly statement whose bytes the assembler must supply.
struct PendingStatement {
  struct Name {
    std::string_view text;
    Referent referent;
  };
  Fragments::Position position;
  std::string_view text;
  std::span<const Name> names;  // of the symbols and labels among its operands
};

// A function that cannot be relaxed until its statements are assembled.
struct PendingCode {
  Fragments stream;
  std::span<const PendingStatement> statements;
};

struct ListedPlace {
  CodeList list;
  Label label;
};

// A StackMap, and the place in the code that it describes.
struct MappedPlace {
  struct Location {
    StackMap::Location::Kind kind;
    u16 bytes;
    u16 dwarf;
    i64 number;
  };
  u64 id;
  bool has_fixed_frame;
  u8 pushed_bytes;
  Label label;
  std::span<const Location> locations;
  std::span<const StackMap::Survivor> survivors;
};

// What lies just before a function's entry, after any prefix data: its type for indirect calls to check, room for a
// patch, and the words that a sanitiser reads.
struct Preface {
  std::span<const u8> bytes;
  u32 type_bytes = 0;
  bool has_patch_room = false;
};

// All that is kept of a compiled function. Its symbols are numbered as in its FunctionInfo.
struct EmittedFunction {
  SymbolId symbol;
  std::string_view own_name;  // of outlined code, whose `symbol` is that of a function which it came from
  u32 align = 1;
  const GlobalMarks* marks = &kNoMarks;
  float most_frequency = 1;  // of any block, if the function has a count in a profile
  bool is_compact = false;
  bool is_execute_only = false;
  bool is_secure_entry = false;
  bool runs_code_on_stack = false;
  bool has_unwind_entry = false;
  bool signs_with_second_key = false;
  std::span<const u8> unwind_summary;   // see UnwindFormat::summarise
  bool needs_text = false;              // its inline assembly works only if the whole module goes through the assembler
  std::span<const LocalSymbol> locals;  // a jump table's entries are blocks here
  std::span<const BlockLabel> labels;
  std::span<const BlockLabel> numbered_labels;
  Preface preface;
  std::span<const ListedPlace> listed;
  std::span<const MappedPlace> mapped;
  ExceptionTable exceptions;
  // For diagnostics.
  std::span<const ForbiddenCall> forbidden_calls;
  std::span<const CallNotes> statements;  // of inline assembly, as kStatementMark numbers them in the text
  u64 frame_bytes = 0;
  bool has_dynamic_stack = false;
  std::optional<u64> frame_limit;
  const debug::FunctionDebug* debug = nullptr;

  object::Code code;  // as Syntax::Bytes, once nothing is pending
  const PendingCode* pending = nullptr;
  const outline::Draft* draft = nullptr;  // if so, neither its code nor its text is final until outline::finish_drafts

  std::string_view text;  // as Syntax::Text; the debugger's labels are then in `code`, as offsets in this
  std::span<const SymbolId> mentioned;
};

// What the result points to is in `kept`. Without a vocabulary it is no draft. Any thread may call this.
EmittedFunction emit_function(const MachineFunction& function, const SymbolNames& names, Syntax syntax, Arena& kept,
                              outline::Vocabulary* vocabulary = nullptr);

// What lies before the function's entry.
u32 prefix_bytes(const Module& module, const EmittedFunction& function);

// Fills in `function.code`.
void relax_function(const Fragments& stream, const Module& module, const EmitHooks& hooks, Arena& scratch, Arena& kept,
                    EmittedFunction& function);

struct EmittedModule {
  const Module& module;
  const CodeOptions& options;
  const SymbolNames& names;
  const EmitHooks& hooks;
  Syntax syntax;
  std::span<EmittedFunction> functions;  // in source order
  Features features;                     // all that they have
  std::span<const Neighbour> neighbours = {};
  std::span<EmittedFunction> outlined = {};
};

// Adds the functions and every other global to an empty file. Global number N becomes its symbol number N.
void emit_module(const EmittedModule& emitted, object::ObjectFile& file);

}  // namespace tessera
