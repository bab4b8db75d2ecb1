// What a debugger needs to know of one compiled function, in terms of its final instructions.
#pragma once

#include "machine/machine.h"

namespace tessera::debug {

struct NodeHash {
  size_t operator()(const DebugNode* node) const { return std::bit_cast<uintptr_t>(node) * 0x9e3779b97f4a7c15 >> 32; }
};

// Only such instructions are counted.
inline bool takes_room(const Inst& inst) {
  return inst.opcode >= kFirstOpcode || inst.opcode == kJump || inst.opcode == kInlineAsm;
}

// A place in the code. Padding may lie between the end of one instruction and the start of the next.
struct Point {
  static Point before(u32 inst) { return {3 * inst}; }
  static Point last_byte_of(u32 inst) { return {3 * inst + 1}; }  // where a debugger looks while a call is under way
  static Point after(u32 inst) { return {3 * inst + 2}; }

  // It is `offset` bytes from the function's label with this number, counted from FunctionDebug::first_label.
  u32 label() const { return (2 * order + 1) / 3; }
  int offset() const { return order % 3 == 1 ? -1 : 0; }
  friend auto operator<=>(Point, Point) = default;

  u32 order = 0;
};

struct CodeRange {
  Point begin;
  Point end;
};

struct LineRow {
  Point point;
  u32 line;
  u32 column;
  bool is_statement;
  bool ends_prologue;
  const DebugNode* file;
};

// A subprogram or a block, once for each call that it was inlined at.
struct Scope {
  const DebugNode* node;
  const DebugNode* inlined_at;
  u32 parent;                         // an earlier one; the first is the function, and its own parent
  std::span<const CodeRange> ranges;  // none if it has no code left
};

struct Located {
  CodeRange range;
  std::string_view expression;
};

// Or a label, which is at the start of its only range.
struct Variable {
  const DebugNode* node;
  u32 scope;
  std::string_view home;  // if it has one location throughout its scope
  std::span<const Located> ranges;
};

struct Call {
  struct Argument {
    u16 reg;                 // a DWARF number
    std::string_view value;  // which holds until the call returns
  };
  Point returns_to;
  SymbolId callee;  // if it is a global
  bool is_tail_call;
  std::span<const Argument> arguments;
};

struct FunctionDebug {
  const DebugNode* subprogram = nullptr;
  Point end;
  std::span<const LineRow> rows;
  std::span<const Scope> scopes;
  std::span<const Variable> variables;
  std::span<const Call> calls;
  std::span<const bool> is_wanted;  // by Point::label
  u32 first_label = 0;
};

bool is_described(const Graph& source);
// Whether some variable may be elsewhere than in the frame: see DebugTrail::follows_values.
bool needs_values(const Graph& source);

// The function has a DebugTrail, and is ready to be emitted. The result is in `kept`.
FunctionDebug& describe_function(const MachineFunction& function, Arena& kept);

}  // namespace tessera::debug
