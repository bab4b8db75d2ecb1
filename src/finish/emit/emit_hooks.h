// What a target supplies so that its instructions become bytes or text.
#pragma once

#include <string>

#include "machine/target.h"
#include "object/object_file.h"

namespace tessera {

class ObjectFormat;
class SymbolNames;
class UnwindFormat;
namespace outline {
class Hooks;
}

// The function and block being emitted. Block number N has label number N.
class EmitContext {
 public:
  // One that only encodes needs no names.
  explicit EmitContext(const MachineFunction& code)
      : function(code), info(code.info), out(code.info.arena, code.blocks.size()) {}
  EmitContext(const MachineFunction& code, const SymbolNames& names) : EmitContext(code) { names_ = &names; }

  // These take a Symbol or an Edge operand, and leave its `imm` and `variant` to the caller.
  Referent referent(const Operand& operand) const {
    if (operand.kind == Operand::Kind::Edge) return Referent::label(label(operand));
    const SymbolId id(operand.index);
    if (!info.module.is_global(id) && info.local(id).kind == LocalSymbol::Kind::Label)
      return Referent::label(Label(info.local(id).block.index));
    return Referent::symbol(id.index);
  }
  // Whether another shared object may supply the definition.
  bool is_preemptible(const Operand& operand) const;
  // Appends the name, quoted if the assembler needs that.
  void print_name(const Operand& operand, std::string& text) const;

  Label label(const Operand& edge) const { return Label(function.blocks[block].edges[edge.index].to.index); }
  void print_label(Label label, std::string& text) const;

  const MachineFunction& function;
  const FunctionInfo& info;
  Fragments out;  // unused when printing
  BlockId block;
  bool is_long = false;  // when printing: the function may exceed EmitHooks::Facts::text_branch_reach

 private:
  const SymbolNames* names_ = nullptr;
};

// One `$N` or `${N:modifier}` of an inline assembly statement.
struct AsmReference {
  enum class Kind : u8 { Register, Memory, Constant };  // a constant is an Imm, a Symbol or an Edge
  Kind kind;
  std::span<const Operand> operands;  // one, or the parts of an address
  Type type;                          // of the value
  char modifier;                      // zero for none
  bool intel_dialect;
};

class EmitHooks {
 public:
  struct Facts {
    u8 function_align_log2;  // when speed matters more than size
    u8 least_function_align_log2;
    std::string_view comment;    // starts one in assembly text
    std::string_view assembler;  // GNU as for this target, by the name that it has on any host
    u8 loop_align_log2 = 4;
    u32 text_branch_reach = 0;       // in bytes, of the shortest branch that the assembler does not lengthen by itself
    std::string_view preamble = {};  // a directive that lets the assembler take every CPU's instructions
    // If there is compact code: the feature that asks for it, and the directives for the two kinds. Its functions are
    // aligned to two bytes.
    Features compact = 0;
    std::string_view modes[2] = {};
    Features execute_only = 0;          // the feature that promises code which is never read
    std::string_view type_symbol = {};  // if a function's `type_mark` is a function too: how its name starts
  };

  explicit constexpr EmitHooks(const Facts& given) : facts(given) {}

  virtual const Architecture& architecture() const = 0;
  // Each is one of finish/format/formats.h.
  virtual const ObjectFormat& format() const = 0;
  virtual const UnwindFormat& unwinding() const = 0;

  // Null if its code is never outlined.
  virtual const outline::Hooks* outlining() const { return nullptr; }

  // Those whose assembler makes ELF of single statements.
  virtual const EmitHooks& for_statements() const { return *this; }

  // What the assembler is told first, and what the linker is told, of a module whose functions have these features.
  virtual std::string preamble(const Module& /*module*/, const CodeOptions& /*options*/, Features /*features*/) const {
    return std::string(facts.preamble);
  }
  virtual void describe(const Module& /*module*/, const CodeOptions& /*options*/, Features /*features*/,
                        object::ObjectFile& /*file*/) const {}

  // What the linker is told of the protection that the module's code has; nothing if `bits` is zero.
  struct Property {
    u32 type = 0;
    u32 bits = 0;
  };
  virtual Property protection(const Module& /*module*/) const { return {}; }

  // The bytes that state a function's type, if it has one, to the checks of indirect calls. `room` more lie between
  // them and its entry, which is to have this alignment.
  virtual std::string type_mark(const Module& module, std::optional<u32> type_id, u32 room, u32 align) const;

  // These two see kJump and the target's own instructions, with physical registers and no Slot operands.
  virtual void encode(EmitContext& context, const Inst& inst) const = 0;
  // Appends the instruction with no indentation and no final newline; "\n\t" parts the lines of a sequence.
  virtual void print(EmitContext& context, const Inst& inst, std::string& text) const = 0;

  // Appends an operand of inline assembly. Returns false if the modifier does not suit it.
  virtual bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) const = 0;
  // The directives that go before and after a statement in the Intel dialect.
  virtual std::string_view dialect_directive(bool intel) const = 0;
  // The encoding of an instruction that is only this mnemonic; empty if the assembler must be asked.
  virtual std::string_view encode_mnemonic(std::string_view mnemonic, Features features) const = 0;

  const Facts facts;

 protected:
  ~EmitHooks() = default;
};

}  // namespace tessera
