// The formats that s390x encodings are made of. An instruction's `bits` clause calls these.
#pragma once

#include "finish/emit/emit_hooks.h"
#include "targets/s390x/description.h"

namespace tessera::s390x {

// The places of an address's parts among its operands.
enum AddressPart : u8 { kBase, kIndex, kDisplacement };
// A condition mask, or the relation of a compare and branch, is inverted by an exclusive or with these.
inline constexpr i64 kAllCodes = 15, kAllRelations = 7;

constexpr bool is_short_displacement(i64 value) { return fits_unsigned(value, 12); }

// The first of a pair stands for both.
constexpr unsigned number_of(Reg reg) {
  if (reg >= reg::v0) return index_of(reg) - index_of(reg::v0);
  if (reg < reg::q0) return index_of(reg) % 16;
  const unsigned pair = index_of(reg) - index_of(reg::q0);
  return pair / 2 * 4 + pair % 2;
}

void print(EmitContext& context, const Inst& inst, std::string& text);
bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text);

// The members are named after the manual's formats. Where there are two opcodes, the first is for a 12-bit
// displacement, or zero if there is no such form.
class Encoder {
 public:
  // Four bits, or five for a vector register: a register, or a mask. An absent register is zero.
  struct Field {
    Field(const Operand& operand)  // NOLINT(google-explicit-constructor)
        : number(operand.kind == Operand::Kind::Physical ? number_of(operand.reg) : 0) {}
    Field(i64 value) : number(value) {}  // NOLINT(google-explicit-constructor)
    u64 number;
  };

  explicit Encoder(EmitContext& context) : context_(context), out_(context.out) {}

  static i64 number(const Operand& operand) { return static_cast<i64>(Field(operand).number); }
  void field(u64 value, unsigned bits) { out_.big_endian(value, bits / 8); }

  void rr(u64 code, Field first, Field second) {
    field(code < 0x100 ? code << 8 | pair(first, second) : code << 16 | pair(first, second), code < 0x100 ? 16 : 32);
  }
  void rrf(u64 code, Field first, Field second, Field third, Field fourth) {
    field(code << 16 | pair(third, fourth) << 8 | pair(first, second), 32);
  }
  void ri(u64 code, Field reg, i64 value) { field(split(code, reg) << 16 | (value & 0xffff), 32); }
  void ril(u64 code, Field reg, i64 value) { field(split(code, reg) << 32 | (value & 0xffffffff), 48); }
  void rie(u64 code, Field first, Field second, i64 value, u64 last) {
    field(u64{0xEC} << 40 | pair(first, second) << 32 | (value & 0xffff) << 16 | last << 8 | code, 48);
  }
  void rotate(u64 code, i64 flag, Field reg, const Operand* run) {
    rie(code, reg, run[0], run[1].imm << 8 | run[2].imm | flag, run[3].imm);
  }

  void rx(u64 short_code, u64 code, Field reg, const Operand* address, i64 beyond = 0) {
    storage(short_code, code, pair(reg, address[kIndex]), address[kBase], address[kDisplacement].imm + beyond);
  }
  void rx_at(u64 short_code, u64 code, Field reg, Field base, i64 displacement) {
    storage(short_code, code, pair(reg, 0), base, displacement);
  }
  void rs(u64 short_code, u64 code, Field first, Field third, const Operand* address) {
    storage(short_code, code, pair(first, third), address[kBase], address[kDisplacement].imm);
  }
  void si(u64 short_code, u64 code, const Operand* address, i64 value) {
    storage(short_code, code, value & 0xff, address[kBase], address[kDisplacement].imm);
  }
  void shift(u64 code, Field first, Field third, i64 count) { storage(code, code, pair(first, third), 0, count); }
  void shift(u64 code, Field first, Field third, const Operand& count) {
    storage(code, code, pair(first, third), count, 0);
  }
  void base_and_offset(const Operand* address) {
    field(Field(address[kBase]).number << 12 | address[kDisplacement].imm, 16);
  }
  void sil(u64 code, const Operand* address, i64 value);
  void ss(u64 code, i64 length, const Operand* first, const Operand* second);

  // The vector formats all have three fields, twelve bits, a fourth field, and the fifth bit of each.
  void vector_format(u64 code, Field first, Field second, Field third, u64 middle, Field fourth);
  void vrx(u64 code, Field reg, const Operand* address, Field mask) { vrs(code, reg, address[kIndex], address, mask); }
  void vrs(u64 code, Field first, Field second, const Operand* address, Field last) {
    vector_format(code, first, second, address[kBase], address[kDisplacement].imm, last);
  }
  void condition_code(Field to) {
    rr(0xB222, to, 0);
    shift(0x88, to, 0, 28);
  }

  void relative(u64 code, Field reg, const Operand& symbol);
  void literal(const Operand& symbol);
  void gdcall(const Operand& variable, const Operand& resolver);
  void ldcall(const Operand& variable, const Operand& resolver);

  void jump(i64 mask, const Operand& edge);
  void compare_and_jump(u64 code, i64 relation, Field first, const Operand& second, const Operand& edge);
  void compare_and_jump(u64 code, i64 relation, Field first, i64 second, const Operand& edge);

 private:
  static u64 pair(Field high, Field low) { return high.number << 4 | low.number; }
  // A 12-bit opcode lies on both sides of the register.
  static u64 split(u64 code, Field reg) { return code >> 4 << 8 | reg.number << 4 | (code & 15); }
  void storage(u64 short_code, u64 code, u64 second_byte, Field base, i64 displacement);
  void fused_jump(u64 bits, i64 relation, unsigned relation_at, const Operand& edge);

  EmitContext& context_;
  Fragments& out_;
};

}  // namespace tessera::s390x
