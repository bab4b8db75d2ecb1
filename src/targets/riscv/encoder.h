// The pieces that RISC-V encodings are made of. An instruction's `bits` clause calls these.
#pragma once

#include <elf.h>

#include "finish/emit/emit_hooks.h"
#include "targets/riscv/hooks.h"

namespace tessera::riscv {

// Bits `high` down to `low` of a value, moved so that the lowest is at `to`.
constexpr u32 place_bits(i64 value, unsigned high, unsigned low, unsigned to) {
  return static_cast<u32>(value >> low & low_bits(high - low + 1)) << to;
}

// An instruction's compressed form, or else itself. A branch must have no offset yet.
u32 shortest(u32 word, Features features);
constexpr unsigned length_of(u32 instruction) { return instruction % 4 == 3 ? 4 : 2; }
// Gives the branch, the jump or the call at `field` its distance.
void set_distance(RelocType type, u8* field, i64 distance);
void lengthen_branch(Branch& forms);

void encode(EmitContext& context, const Inst& inst);
void print(EmitContext& context, const Inst& inst, std::string& text);
bool print_asm_operand(const EmitContext& context, const AsmReference& reference, std::string& text);

// An `opcode` is the instruction but for the fields that the function adds.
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
  static i64 base(const Operand* address) { return number(address[kBase]); }

  // Compressed, if it can be.
  void code(u32 word);
  void constant(Field to, i64 value);
  // A load, a store or a sum.
  void access(u32 opcode, Field value, const Operand* address);

  // These take a symbol. The last is an auipc and the access that counts from it.
  void upper(Field to, const Operand& symbol);
  void lower(u32 opcode, Field value, Field base, const Operand& symbol);
  void local_exec(Field to, const Operand& symbol);
  void call(Field link, Field through, const Operand& symbol);
  void near_call(u32 link, const Operand& symbol);
  void relative(RelocType type, Field through, const Operand& symbol, u32 opcode, Field value);

  void jump(const Operand& edge);
  void branch(u32 opcode, const Operand& edge);

  // Branches within an instruction that stands for several.
  void skip(u32 branch, u32 skipped);
  void loop_start() { loop_ = out_.position().byte; }
  void leave_if(u32 branch, i64 skipped_bytes) { short_branch(branch, 4 + skipped_bytes); }  // it has two registers
  void repeat_if(u32 branch) { short_branch(branch, i64{loop_} - out_.position().byte); }

 private:
  void whole(u32 word) { out_.little_endian(word, 4); }
  void relocate(RelocType type, const Operand& symbol) { out_.fixup(type, context_.referent(symbol), symbol.imm); }
  void short_branch(u32 opcode, i64 distance);

  EmitContext& context_;
  Fragments& out_;
  u32 loop_ = 0;
};

}  // namespace tessera::riscv
