// No relocation here lets the linker relax the code, so every distance within a section stays as it is written.
#include "targets/riscv/encoder.h"

#include "object/byte_writer.h"
#include "support/error.h"
#include "targets/riscv/constants.h"

namespace tessera::riscv {
namespace {

constexpr u32 kLui = 0x37, kAuipc = 0x17, kAddi = 0x13, kAddiw = 0x1B, kSlli = 0x1013, kSrli = 0x5013, kAdd = 0x33;
constexpr u32 kJal = 0x6F, kJalr = 0x67, kShortJump = 0xA001;
constexpr u32 kOpposite = 0x1000, kShortOpposite = 0x2000;  // the bit that makes a branch take the other way
constexpr u32 kAside = number_of(kScratch);

constexpr bool is_store(u32 opcode) { return (opcode & 0x20) != 0; }

constexpr u32 with_number(u32 opcode, u32 value, u32 base, i64 number) {
  if (!is_store(opcode)) return opcode | value << 7 | base << 15 | place_bits(number, 11, 0, 20);
  return opcode | place_bits(number, 4, 0, 7) | base << 15 | value << 20 | place_bits(number, 11, 5, 25);
}

constexpr u64 far_jump(u32 link, u32 through) {
  return kAuipc | through << 7 | u64{kJalr | link << 7 | through << 15} << 32;
}

constexpr unsigned reach_bits(RelocType type) {
  switch (type) {
    case R_RISCV_RVC_BRANCH: return 9;
    case R_RISCV_RVC_JUMP: return 12;
    case R_RISCV_BRANCH: return 13;
    case R_RISCV_JAL: return 21;
    default: return 31;
  }
}
constexpr unsigned bytes_of(RelocType type) { return reach_bits(type) <= 12 ? 2 : reach_bits(type) <= 21 ? 4 : 8; }

// The bits of an instruction that hold this distance.
constexpr u64 distance_bits(RelocType type, i64 distance) {
  const auto bits = [&](unsigned high, unsigned low, unsigned to) { return place_bits(distance, high, low, to); };
  switch (type) {
    case R_RISCV_RVC_BRANCH: return bits(8, 8, 12) | bits(4, 3, 10) | bits(7, 6, 5) | bits(2, 1, 3) | bits(5, 5, 2);
    case R_RISCV_RVC_JUMP:
      return bits(11, 11, 12) | bits(4, 4, 11) | bits(9, 8, 9) | bits(10, 10, 8) | bits(6, 6, 7) | bits(7, 7, 6) |
             bits(3, 1, 3) | bits(5, 5, 2);
    case R_RISCV_BRANCH: return bits(12, 12, 31) | bits(10, 5, 25) | bits(4, 1, 8) | bits(11, 11, 7);
    case R_RISCV_JAL: return bits(20, 20, 31) | bits(10, 1, 21) | bits(11, 11, 20) | bits(19, 12, 12);
    default: return place_bits(distance + 0x800, 31, 12, 12) | u64{bits(11, 0, 20)} << 32;
  }
}

BranchForm plain_form(u64 bits, RelocType type) {
  BranchForm form{.size = static_cast<u8>(bytes_of(type)), .type = type};
  object::store_integer(form.bytes, bits, form.size, false);
  return form;
}

// A jump of this type, after a branch over it that has `head` bytes, if any.
BranchForm jump_form(u32 opposite, unsigned head, RelocType type) {
  BranchForm form{.size = static_cast<u8>(head + bytes_of(type)), .field = static_cast<u8>(head), .type = type};
  if (head != 0) {
    const RelocType own = head == 2 ? R_RISCV_RVC_BRANCH : R_RISCV_BRANCH;
    object::store_integer(form.bytes, (opposite & ~distance_bits(own, -1)) | distance_bits(own, form.size), head,
                          false);
  }
  object::store_integer(form.bytes + head, type == R_RISCV_JAL ? kJal : far_jump(0, kAside), bytes_of(type), false);
  return form;
}

Branch between(const BranchForm& near, const BranchForm& far) {
  const i32 reach = 1 << (reach_bits(near.type) - 1);
  return {near, far, near.field - reach, near.field + reach - 2, far.type != R_RISCV_CALL_PLT};
}

}  // namespace

void set_distance(RelocType type, u8* field, i64 distance) {
  if (distance % 2 != 0 || !fits_signed(distance, reach_bits(type)))
    unsupported("a branch cannot span {} bytes", distance);
  const unsigned bytes = bytes_of(type);
  const u64 mask = bytes == 8 ? 0xFFF00000FFFFF000 : distance_bits(type, -1);
  const u64 rest = object::load_integer(field, bytes, false) & ~mask;
  object::store_integer(field, rest | distance_bits(type, distance), bytes, false);
}

// A branch grows to its 32 bits, then to the opposite one over a jump, and last that jump goes through a register.
void lengthen_branch(Branch& forms) {
  const BranchForm far = forms.far;
  if (far.type == R_RISCV_BRANCH)
    forms = between(far, jump_form(object::load_integer(forms.near.bytes, 2, false) ^ kShortOpposite, 2, R_RISCV_JAL));
  else
    forms = between(far, jump_form(object::load_integer(far.bytes, 4, false), far.field, R_RISCV_CALL_PLT));
}

void encode(EmitContext& context, const Inst& inst) {
  Encoder encoder(context);
  if (inst.opcode == kJump) return encoder.jump(inst[0]);
  if ((inst.flags & kIsNear) != 0 && (inst.opcode == CALL || inst.opcode == TAIL))
    return encoder.near_call(inst.opcode == CALL ? number_of(reg::ra) : 0, inst[0]);
  encode_described(encoder, inst);
}

void Encoder::code(u32 word) {
  const u32 chosen = shortest(word, context_.info.features);
  out_.little_endian(chosen, length_of(chosen));
}

void Encoder::constant(Field to, i64 value) {
  using Kind = ConstantPlan::Kind;
  const u32 d = to.number;
  const ConstantPlan plan = ConstantPlan::of(value);
  for (const auto [kind, number] : plan.steps()) {
    switch (kind) {
      case Kind::Small: code(with_number(kAddi, d, 0, number)); break;
      case Kind::Upper: code(kLui | d << 7 | static_cast<u32>(number) << 12); break;
      case Kind::AddWord: code(with_number(kAddiw, d, d, number)); break;
      case Kind::Add: code(with_number(kAddi, d, d, number)); break;
      case Kind::Up: code(with_number(kSlli, d, d, number)); break;
      case Kind::Down: code(with_number(kSrli, d, d, number)); break;
      case Kind::PutAside: code(with_number(kSlli, kAside, d, number)); break;
      case Kind::AddAside: code(kAdd | d << 7 | d << 15 | kAside << 20); break;
    }
  }
}

void Encoder::access(u32 opcode, Field value, const Operand* address) {
  const Operand& displacement = address[kDisplacement];
  if (displacement.kind == Operand::Kind::Symbol) return lower(opcode, value, address[kBase], displacement);
  TESSERA_CHECK(is_small(displacement.imm));
  code(with_number(opcode, value.number, base(address), displacement.imm));
}

void Encoder::upper(Field to, const Operand& symbol) {
  relocate(R_RISCV_HI20, symbol);
  whole(kLui | to.number << 7);
}

void Encoder::lower(u32 opcode, Field value, Field base, const Operand& symbol) {
  relocate(is_store(opcode) ? R_RISCV_LO12_S : R_RISCV_LO12_I, symbol);
  whole(with_number(opcode, value.number, base.number,
                    symbol.imm));  // as the assembler does, though a linker replaces it
}

void Encoder::local_exec(Field to, const Operand& symbol) {
  relocate(R_RISCV_TPREL_HI20, symbol);
  whole(kLui | to.number << 7);
  code(kAdd | to.number << 7 | to.number << 15 | number_of(reg::tp) << 20);
  relocate(R_RISCV_TPREL_LO12_I, symbol);
  whole(with_number(kAddi, to.number, to.number, 0));
}

void Encoder::call(Field link, Field through, const Operand& symbol) {
  relocate(R_RISCV_CALL_PLT, symbol);
  out_.little_endian(far_jump(link.number, through.number), 8);
}

void Encoder::near_call(u32 link, const Operand& symbol) {
  relocate(R_RISCV_JAL, symbol);
  whole(kJal | link << 7);
}

void Encoder::relative(RelocType type, Field through, const Operand& symbol, u32 opcode, Field value) {
  const Label start = out_.new_label();
  out_.bind(start);
  relocate(type, symbol);
  whole(kAuipc | through.number << 7);
  out_.fixup(is_store(opcode) ? R_RISCV_PCREL_LO12_S : R_RISCV_PCREL_LO12_I, Referent::label(start), 0);
  whole(with_number(opcode, value.number, through.number, 0));
}

void Encoder::jump(const Operand& edge) {
  static const Branch kShort = between(plain_form(kShortJump, R_RISCV_RVC_JUMP), jump_form(0, 0, R_RISCV_JAL));
  static const Branch kLong = between(kShort.far, jump_form(0, 0, R_RISCV_CALL_PLT));
  out_.branch((context_.info.features & feature::compressed) != 0 ? kShort : kLong, context_.label(edge));
}

void Encoder::branch(u32 opcode, const Operand& edge) {
  const BranchForm plain = plain_form(opcode, R_RISCV_BRANCH);
  const u32 chosen = shortest(opcode, context_.info.features);
  out_.own_branch(chosen != opcode ? between(plain_form(chosen, R_RISCV_RVC_BRANCH), plain)
                                   : between(plain, jump_form(opcode ^ kOpposite, 4, R_RISCV_JAL)),
                  context_.label(edge));
}

void Encoder::short_branch(u32 opcode, i64 distance) {
  const u32 chosen = shortest(opcode, context_.info.features);
  const RelocType type = chosen != opcode ? R_RISCV_RVC_BRANCH : R_RISCV_BRANCH;
  out_.little_endian(chosen | distance_bits(type, distance), length_of(chosen));
}

void Encoder::skip(u32 branch, u32 skipped) {
  const auto size_of = [&](u32 word) { return length_of(shortest(word, context_.info.features)); };
  short_branch(branch, size_of(branch) + size_of(skipped));
  code(skipped);
}

}  // namespace tessera::riscv
