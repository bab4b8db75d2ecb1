// The pieces that AArch64 encodings are made of. An instruction's `bits` clause calls these.
#pragma once

#include <elf.h>

#include <vector>

#include "finish/emit/emit_hooks.h"
#include "targets/aarch64/operands.h"

namespace tessera::aarch64 {

void encode(EmitContext& context, const Inst& inst);
void print(EmitContext& context, const Inst& inst, std::string& text);
bool print_asm_operand(const EmitContext& context, const AsmReference& reference, std::string& text);

// A `size` is in bits. An `opcode` is the instruction but for the fields that the function adds.
class Encoder {
 public:
  // A register, or a number in a register's place.
  struct Field {
    Field(const Operand& operand) : number(number_of(operand.reg)) {}  // NOLINT(google-explicit-constructor)
    Field(i64 code) : number(code) {}                                  // NOLINT(google-explicit-constructor)
    u32 number;
  };

  explicit Encoder(EmitContext& context) : context_(context), out_(context.out) {}

  static i64 number(const Operand& operand) { return number_of(operand.reg); }
  void code(u32 word) { out_.little_endian(word, 4); }
  void zeros(size_t count) { out_.bytes(std::vector<u8>(count)); }

  void constant(unsigned size, Field to, u64 value);
  void arithmetic(u32 opcode, i64 addend);
  void logic(u32 opcode, unsigned size, u64 mask);
  void sum(Field to, const Operand* place);

  void access(u32 opcode, unsigned size, Field value, const Operand* address);
  void pair_access(u32 opcode, unsigned size, Field first, const Operand* address);
  void at_base(u32 opcode, const Operand* address) { code(opcode | number(address[kBase]) << 5); }

  // These relocate the next instruction.
  void page(const Operand& symbol) { relocate(R_AARCH64_ADR_PREL_PG_HI21, symbol); }
  void in_page(const Operand& symbol) { relocate(R_AARCH64_ADD_ABS_LO12_NC, symbol); }
  void in_page(const Operand& symbol, unsigned size);
  void call(const Operand& symbol) { relocate(R_AARCH64_CALL26, symbol); }
  void tail_call(const Operand& symbol) { relocate(R_AARCH64_JUMP26, symbol); }

  void got(Field to, const Operand& symbol);
  void initial_exec(Field to, const Operand& symbol);
  void nearby(const Operand& symbol) { relocate(R_AARCH64_ADR_PREL_LO21, symbol); }
  void nearby_got(const Operand& symbol) { relocate(R_AARCH64_GOT_LD_PREL19, symbol); }
  void whole_address(Field to, const Operand& symbol);
  void local_exec(Field to, const Operand& symbol);
  void descriptor(const Operand& symbol);

  void jump(const Operand& edge);
  void branch_on_flags(u32 opcode, const Operand& edge) { branch(opcode, 1, R_AARCH64_CONDBR19, 19, edge); }
  void branch_on_zero(u32 opcode, const Operand& edge) { branch(opcode, 1 << 24, R_AARCH64_CONDBR19, 19, edge); }
  void branch_on_bit(u32 opcode, const Operand& edge) { branch(opcode, 1 << 24, R_AARCH64_TSTBR14, 14, edge); }

 private:
  void relocate(RelocType type, const Operand& symbol) { out_.fixup(type, context_.referent(symbol), symbol.imm); }
  void load_entry(RelocType of_page, RelocType in_page, u32 page, u32 to, const Operand& symbol);
  // `sense` is the bit that makes the branch take the other way.
  void branch(u32 opcode, u32 sense, RelocType type, unsigned bits, const Operand& edge);

  EmitContext& context_;
  Fragments& out_;
};

}  // namespace tessera::aarch64
