#include "targets/aarch64/encoder.h"

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera::aarch64 {
namespace {

constexpr u32 kWide = 0x80000000, kSubtracts = 0x40000000, kByTwelve = 0x00400000;
constexpr u32 kAdd = 0x91000000, kPage = 0x90000000, kLoad = 0xF9400000, kMoveKeep = 0x72800000;
constexpr u32 kBranch = 0x14000000, kCallX1 = 0xD63F0020;
constexpr u32 kScaled = 0x01000000, kIndexed = 0x00200800;

}  // namespace

void encode(EmitContext& context, const Inst& inst) {
  Encoder encoder(context);
  if (inst.opcode == kJump) return encoder.jump(inst[0]);
  encode_described(encoder, inst);
}

void Encoder::constant(unsigned size, Field to, u64 value) {
  value &= low_bits(size);
  const u32 common = (size == 64 ? kWide : 0) | to.number;
  const ConstantPlan plan = plan_constant(value, size);
  code(plan.opcode | common);
  if (plan.first == value) return;
  for (unsigned halfword = 0; halfword < size / 16; ++halfword)
    if (const u16 bits = value >> 16 * halfword; bits != static_cast<u16>(plan.first >> 16 * halfword))
      code(kMoveKeep | common | halfword << 21 | bits << 5);
}

void Encoder::arithmetic(u32 opcode, i64 addend) {
  TESSERA_CHECK(is_addend(addend));
  const u64 size = magnitude(addend);
  code((opcode ^ (addend < 0 ? kSubtracts : 0)) | (size < 0x1000 ? size << 10 : kByTwelve | size >> 2));
}

void Encoder::logic(u32 opcode, unsigned size, u64 mask) {
  const std::optional<u32> bits = encode_bitmask(mask, size);
  if (!bits) fail("internal error: no instruction holds the mask {:#x}", mask);
  code(opcode | *bits << 10);
}

void Encoder::sum(Field to, const Operand* place) {
  arithmetic(kAdd | to.number | number(place[kBase]) << 5, place[kDisplacement].imm);
}

void Encoder::access(u32 opcode, unsigned size, Field value, const Operand* address) {
  opcode |= value.number | number(address[kBase]) << 5;
  const Operand& displacement = address[kDisplacement];
  const i64 bytes = size / 8;
  if (address[kIndex].kind == Operand::Kind::Physical) {
    code(opcode | kIndexed | number(address[kIndex]) << 16 | address[kMode].imm << 12);
  } else if (displacement.kind == Operand::Kind::Symbol) {
    in_page(displacement, size);
    code(opcode | kScaled);
  } else if (is_scaled(displacement.imm, bytes)) {
    code(opcode | kScaled | displacement.imm >> std::countr_zero<u64>(bytes) << 10);
  } else {
    TESSERA_CHECK(fits_signed(displacement.imm, 9));
    code(opcode | (displacement.imm & 511) << 12);
  }
}

void Encoder::pair_access(u32 opcode, unsigned size, Field first, const Operand* address) {
  const i64 units = address[kDisplacement].imm >> std::countr_zero(size / 8);
  code(opcode | first.number | number(address[kBase]) << 5 | (units & 127) << 15);
}

void Encoder::in_page(const Operand& symbol, unsigned size) {
  static constexpr RelocType kTypes[] = {R_AARCH64_LDST8_ABS_LO12_NC, R_AARCH64_LDST16_ABS_LO12_NC,
                                         R_AARCH64_LDST32_ABS_LO12_NC, R_AARCH64_LDST64_ABS_LO12_NC,
                                         R_AARCH64_LDST128_ABS_LO12_NC};
  relocate(kTypes[std::countr_zero(size / 8)], symbol);
}

void Encoder::load_entry(RelocType of_page, RelocType in_page, u32 page, u32 to, const Operand& symbol) {
  relocate(of_page, symbol);
  code(kPage | page);
  relocate(in_page, symbol);
  code(kLoad | to | page << 5);
}

void Encoder::got(Field to, const Operand& symbol) {
  load_entry(R_AARCH64_ADR_GOT_PAGE, R_AARCH64_LD64_GOT_LO12_NC, to.number, to.number, symbol);
}

void Encoder::initial_exec(Field to, const Operand& symbol) {
  load_entry(R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, to.number, to.number, symbol);
}

void Encoder::whole_address(Field to, const Operand& symbol) {
  constexpr RelocType kQuarters[] = {R_AARCH64_MOVW_UABS_G0_NC, R_AARCH64_MOVW_UABS_G1_NC, R_AARCH64_MOVW_UABS_G2_NC,
                                     R_AARCH64_MOVW_UABS_G3};
  for (u32 i = 0; i < 4; ++i) {
    relocate(kQuarters[i], symbol);
    code((i == 0 ? 0xD2800000 : 0xF2800000) | i << 21 | to.number);
  }
}

void Encoder::local_exec(Field to, const Operand& symbol) {
  const u32 add = kAdd | to.number | to.number << 5;
  relocate(R_AARCH64_TLSLE_ADD_TPREL_HI12, symbol);
  code(add | kByTwelve);
  relocate(R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, symbol);
  code(add);
}

void Encoder::descriptor(const Operand& symbol) {
  load_entry(R_AARCH64_TLSDESC_ADR_PAGE21, R_AARCH64_TLSDESC_LD64_LO12, 0, 1, symbol);
  relocate(R_AARCH64_TLSDESC_ADD_LO12, symbol);
  code(kAdd);
  relocate(R_AARCH64_TLSDESC_CALL, symbol);
  code(kCallX1);
}

void Encoder::jump(const Operand& edge) {
  out_.fixup(R_AARCH64_JUMP26, context_.referent(edge), 0);
  code(kBranch);
}

// The far form takes the other way over a jump.
void Encoder::branch(u32 opcode, u32 sense, RelocType type, unsigned bits, const Operand& edge) {
  constexpr u32 kOverNext = 2 << 5;
  Branch forms{.near = {.size = 4, .type = type},
               .far = {.size = 8, .field = 4, .type = R_AARCH64_JUMP26},
               .lowest = -(2 << bits),
               .highest = (2 << bits) - 4};
  object::store_integer(forms.near.bytes, opcode, 4, false);
  object::store_integer(forms.far.bytes, u64{kBranch} << 32 | (opcode ^ sense) | kOverNext, 8, false);
  out_.own_branch(forms, context_.label(edge));
}

}  // namespace tessera::aarch64
