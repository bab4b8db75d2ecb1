#include "targets/s390x/encoder.h"

#include <elf.h>

#include <array>

#include "support/error.h"

namespace tessera::s390x {
namespace {

// Every distance is in the second halfword, but counts from the first.
constexpr i8 kDistanceAt = 2;
constexpr i32 kLowestNear = -65536, kHighestNear = 65534;

constexpr std::array<Branch, 16> kJumps = [] {
  std::array<Branch, 16> jumps{};
  for (unsigned mask = 0; mask < jumps.size(); ++mask) {
    const auto second = static_cast<u8>(mask << 4 | 4);
    jumps[mask] = {{{0xA7, second}, 4, kDistanceAt, kDistanceAt, R_390_PC16DBL},
                   {{0xC0, second}, 6, kDistanceAt, kDistanceAt, R_390_PC32DBL},
                   kLowestNear,
                   kHighestNear};
  }
  return jumps;
}();

RelocType relocation_of(const Operand& symbol) {
  switch (symbol.variant) {
    case variant::plt: return R_390_PLT32DBL;
    case variant::got_table: return R_390_GOTPCDBL;
    case variant::gotent: return R_390_GOTENT;
    case variant::indntpoff: return R_390_TLS_IEENT;
    case variant::ntpoff: return R_390_TLS_LE64;
    case variant::tlsgd: return R_390_TLS_GD64;
    case variant::tlsldm: return R_390_TLS_LDM64;
    case variant::dtpoff: return R_390_TLS_LDO64;
    default: return R_390_PC32DBL;
  }
}

void put_six_bytes(u8* bytes, u64 bits) {
  for (unsigned i = 0; i < 6; ++i) bytes[i] = bits >> (40 - 8 * i);
}

}  // namespace

void Encoder::storage(u64 short_code, u64 code, u64 second_byte, Field base, i64 displacement) {
  const u64 middle = second_byte << 16 | base.number << 12 | (displacement & 0xfff);
  if (short_code != 0 && short_code < 0x100 && is_short_displacement(displacement))
    return field(short_code << 24 | middle, 32);
  TESSERA_CHECK(fits_signed(displacement, 20));
  field(code >> 8 << 40 | middle << 16 | (displacement >> 12 & 0xff) << 8 | (code & 0xff), 48);
}

void Encoder::sil(u64 code, const Operand* address, i64 value) {
  field(code, 16);
  base_and_offset(address);
  field(value & 0xffff, 16);
}

void Encoder::ss(u64 code, i64 length, const Operand* first, const Operand* second) {
  field(code << 8 | (length - 1), 16);
  base_and_offset(first);
  base_and_offset(second);
}

void Encoder::vector_format(u64 code, Field first, Field second, Field third, u64 middle, Field fourth) {
  TESSERA_CHECK(is_short_displacement(middle));
  u64 fields = 0, fifths = 0;
  for (const Field each : {first, second, third, fourth}) {
    fields = fields << 4 | (each.number & 15);
    fifths = fifths << 1 | each.number >> 4;
  }
  field(code >> 8 << 40 | fields >> 4 << 28 | middle << 16 | (fields & 15) << 12 | fifths << 8 | (code & 0xff), 48);
}

void Encoder::relative(u64 code, Field reg, const Operand& symbol) {
  field(split(code, reg), 16);
  out_.fixup(relocation_of(symbol), context_.referent(symbol), symbol.imm + kDistanceAt);
  field(0, 32);
}

void Encoder::literal(const Operand& symbol) {
  out_.fixup(relocation_of(symbol), context_.referent(symbol), symbol.imm);
  field(0, 64);
}

void Encoder::gdcall(const Operand& variable, const Operand& resolver) {
  relative(0xC05, 14, resolver);
  out_.mark_last(R_390_TLS_GDCALL, context_.referent(variable), 6);
}

void Encoder::ldcall(const Operand& variable, const Operand& resolver) {
  relative(0xC05, 14, resolver);
  out_.mark_last(R_390_TLS_LDCALL, context_.referent(variable), 6);
}

void Encoder::jump(i64 mask, const Operand& edge) { out_.branch(kJumps[mask], context_.label(edge)); }

void Encoder::compare_and_jump(u64 code, i64 relation, Field first, const Operand& second, const Operand& edge) {
  fused_jump(pair(first, second) << 32 | code, relation, 13, edge);
}

void Encoder::compare_and_jump(u64 code, i64 relation, Field first, i64 second, const Operand& edge) {
  fused_jump(pair(first, 0) << 32 | (second & 0xff) << 8 | code, relation, 33, edge);
}

// There is no long form, so the far one is the opposite branch over a long jump.
void Encoder::fused_jump(u64 bits, i64 relation, unsigned relation_at, const Operand& edge) {
  constexpr u64 kOpcode = u64{0xEC} << 40, kOverJump = u64{6} << 16, kLongJump = u64{0xC0F4} << 32;
  Branch forms{{{}, 6, kDistanceAt, kDistanceAt, R_390_PC16DBL},
               {{}, 12, 6 + kDistanceAt, kDistanceAt, R_390_PC32DBL},
               kLowestNear,
               kHighestNear};
  put_six_bytes(forms.near.bytes, kOpcode | bits | relation << relation_at);
  put_six_bytes(forms.far.bytes, kOpcode | bits | (relation ^ kAllRelations) << relation_at | kOverJump);
  put_six_bytes(forms.far.bytes + 6, kLongJump);
  out_.own_branch(forms, context_.label(edge));
}

}  // namespace tessera::s390x
