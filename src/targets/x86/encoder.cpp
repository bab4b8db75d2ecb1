#include "targets/x86/encoder.h"

#include <array>
#include <utility>

#include "support/error.h"

namespace tessera::TESSERA_MODE {
namespace {

constexpr u8 kRex = 0x40, kRexW = 8, kRexR = 4, kRexX = 2, kRexB = 1;
constexpr u8 kXop = 0x8F;
constexpr unsigned kLongestInstruction = 16;
// Four opcodes each: the plain moves, and their short forms between the accumulator and an absolute address.
constexpr u32 kMoveRow = 0x88 >> 2, kAccumulatorRow = 0xA0 >> 2;

constexpr Branch kJumpForms{{{0xEB}, 2, 1, -1, kShortDistance}, {{0xE9}, 5, 1, -4, kLongDistance}, -126, 129};
constexpr auto kConditionalForms = [] {
  std::array<Branch, 16> forms{};
  for (u8 code = 0; code < 16; ++code) {
    forms[code] = {{{static_cast<u8>(0x70 + code)}, 2, 1, -1, kShortDistance},
                   {{0x0F, static_cast<u8>(0x80 + code)}, 6, 2, -4, kLongDistance},
                   -126,
                   129};
  }
  return forms;
}();

bool is_present(const Operand& operand) { return operand.kind == Operand::Kind::Physical; }

bool is_absolute(const Operand* address) { return !is_present(address[kBase]) && !is_present(address[kIndex]); }

// Without a REX prefix, numbers 4 to 7 would name ah to bh.
bool needs_rex_as_byte(Encoder::Field field) { return field.is_register && field.number >= 4; }
bool needs_rex_as_byte(Encoder::Place place) {
  return !place.is_memory && needs_rex_as_byte(Encoder::Field(*place.first));
}

u8 extension_bits(Encoder::Field reg, Encoder::Place place) {
  const auto is_high = [](const Operand& operand) { return is_present(operand) && Encoder::number(operand) >= 8; };
  return (reg.number >= 8 ? kRexR : 0) | (is_high(*place.first) ? kRexB : 0) |
         (place.is_memory && is_high(place.first[kIndex]) ? kRexX : 0);
}

u8* write_segment(u8* next, Encoder::Place place) {
  if (place.is_memory && has_segment(place.first)) *next++ = segment_of(place.first).prefix;
  return next;
}

u8* write_opcode(u8* next, u32 code) {
  if (code > 0xFFFF) *next++ = code >> 16;
  if (code > 0xFF) *next++ = code >> 8;
  *next++ = code;
  return next;
}

}  // namespace

bool is_rip_relative(const Operand* address) {
  const Operand& displacement = address[kDisplacement];
  return kLongMode && displacement.kind == Operand::Kind::Symbol && displacement.variant != variant::abs &&
         displacement.variant != variant::tpoff && displacement.variant != variant::dtpoff;
}

const Operand* untied_source(const FunctionInfo& info, const Inst& inst) {
  if (!uses_vex(info, inst) || inst.count < 2) return nullptr;
  return (info.target[inst].operands[1].role & Operand::kTied) != 0 && inst[1].reg >= reg::xmm0 ? &inst[1] : nullptr;
}

Encoder::Encoder(EmitContext& context, const Inst& inst)
    : context_(context),
      out_(context.out),
      uses_vex_(uses_vex(context.info, inst)),
      source_(uses_vex_ ? untied_source(context.info, inst) : nullptr) {}

void encode(EmitContext& context, const Inst& inst) {
  Encoder encoder(context, inst);
  if (inst.opcode == kJump) return encoder.jump(inst[0]);
  encode_described(encoder, inst);
}

void Encoder::immediate(const Operand& symbol, unsigned bytes) {
  out_.fixup(relocation(symbol.variant), context_.referent(symbol), symbol.imm);
  out_.little_endian(0, bytes);
}

void Encoder::relative(const Operand& target) {
  out_.fixup(relocation(target.variant), context_.referent(target), target.imm - 4);
  out_.little_endian(0, 4);
}

void Encoder::distance(const Operand& symbol, i64 since) {
  out_.fixup(relocation(symbol.variant), context_.referent(symbol), symbol.imm + since);
  out_.little_endian(0, 8);
}

void Encoder::sum(const Operand& to, const Operand& index) {
  const Operand address[kAddressParts] = {to, index, Operand::immediate(1), Operand::immediate(0),
                                          Operand::immediate(0)};
  modrm(kPointer.bits(), 0x8D, to, &address[0]);
}

void Encoder::retpoline(const Operand& callee) {
  static constexpr u8 kLoop[] = {0xE8, 7, 0, 0, 0, 0xF3, 0x90, 0x0F, 0xAE, 0xE8, 0xEB, 0xF9};
  const Operand zero = Operand::immediate(0);
  const Operand top[kAddressParts] = {Operand::physical(reg::rsp), {}, Operand::immediate(1), zero, zero};
  out_.bytes(kLoop);
  modrm(kPointer.bits(), 0x89, callee, &top[0]);
  out_.little_endian(0xCCC3, 2);
}

// The register holds the address of the byte before this instruction.
void Encoder::table_distance(Field reg, const Operand& table) {
  out_.byte(reg.number == 0 ? 0x05 : 0x81);
  if (reg.number != 0) out_.byte(0xC0 | reg.number);
  out_.fixup(R_386_GOTPC, context_.referent(table), reg.number == 0 ? 2 : 3);
  out_.little_endian(0, 4);
}

void Encoder::jump(i64 condition, const Operand& edge) {
  out_.branch(kConditionalForms[condition], context_.label(edge));
}

void Encoder::jump(const Operand& edge) { out_.branch(kJumpForms, context_.label(edge)); }

void Encoder::opcode(unsigned size, u32 code) { plus_register(size, code, i64{0}); }

void Encoder::plus_register(unsigned size, u32 code, Field reg) {
  u8* next = out_.room(kLongestInstruction);
  if (size == 16) *next++ = 0x66;
  const u8 rex = (size == 64 ? kRexW : 0) | (reg.number >= 8 ? kRexB : 0);
  if (rex != 0 || (size == 8 && needs_rex_as_byte(reg))) *next++ = kRex | rex;
  out_.commit(write_opcode(next, code + reg.number % 8));
}

void Encoder::modrm(unsigned size, u32 code, Field reg, Place place, i64 value, unsigned bytes) {
  legacy(0, size, size == 8 && (needs_rex_as_byte(reg) || needs_rex_as_byte(place)), code, reg, place, bytes);
  if (bytes != 0) out_.little_endian(value, bytes);
}

void Encoder::extending(unsigned size, unsigned source_size, u32 code, Field reg, Place place) {
  legacy(0, size, source_size == 8 && needs_rex_as_byte(place), code, reg, place, 0);
}

void Encoder::prefixed(u8 prefix, unsigned size, u32 code, Field reg, Place place, i64 value, unsigned bytes) {
  if (!uses_vex_) {
    legacy(prefix, size, false, code, reg, place, bytes);
    if (bytes != 0) out_.little_endian(value, bytes);
    return;
  }
  const std::optional<i64> byte = bytes != 0 ? std::optional(value) : std::nullopt;
  if (source_ == nullptr) return vex(prefix, size, code, reg, i64{0}, place, byte);
  // Where a number extends the opcode, the further register is the one that is written.
  const Operand& written = source_[-1];
  vex(prefix, size, code, reg, reg.is_register ? *source_ : written, place.first == &written ? *source_ : place, byte);
}

void Encoder::merging(u8 prefix, unsigned size, u32 code, Field reg, Field merged, Place place) {
  uses_vex_ ? vex(prefix, size, code, reg, merged, place) : legacy(prefix, size, false, code, reg, place, 0);
}

void Encoder::gather(unsigned size, u32 code, Field reg, Field mask, const Operand& base, const Operand& index,
                     i64 scale) {
  const Operand address[kAddressParts] = {base, index, Operand::immediate(scale)};
  vex(0x66, size, code, reg, mask, address);
}

void Encoder::flag_as_number(i64 condition, const Operand& result) {
  modrm(8, 0x0F90 + condition, i64{0}, result);
  extending(32, 8, 0x0FB6, result, result);
}

void Encoder::legacy(u8 prefix, unsigned size, bool force_rex, u32 code, Field reg, Place place, unsigned trailing) {
  u8* next = write_segment(out_.room(kLongestInstruction), place);
  if (size == 16) *next++ = 0x66;
  if (prefix != 0) *next++ = prefix;
  if (std::exchange(locked_, false)) *next++ = 0xF0;
  const u8 rex = (size == 64 ? kRexW : 0) | extension_bits(reg, place);
  if (rex != 0 || force_rex) *next++ = kRex | rex;
  // The linker may turn a move, a call or a jump through the GOT into a direct one. GNU ld would take any other
  // instruction of their group, such as a push, for a jump.
  const bool may_relax = code == 0x8B || (code == 0xFF && (reg.number == 2 || reg.number == 4));
  if (!kLongMode && code >> 2 == kMoveRow && reg.number == 0 && place.is_memory && is_absolute(place.first)) {
    *next++ = kAccumulatorRow << 2 | ((code & 3) ^ 2);
    out_.commit(next);
    const Operand& address = place.first[kDisplacement];
    return address.kind == Operand::Kind::Symbol ? immediate(address, 4) : immediate(address.imm, 4);
  }
  operands(write_opcode(next, code), reg.number, place, trailing, may_relax, rex != 0);
}

void Encoder::vex(u8 prefix, unsigned size, u32 code, Field reg, Field second, Place place, std::optional<i64> byte) {
  // A move has a second encoding, with its registers the other way round, which may suit the short prefix.
  const bool is_movq = code == 0x0F7E && prefix == 0xF3;
  if ((code == 0x0F10 || code == 0x0F28 || is_movq) && !place.is_memory && extension_bits(reg, place) == kRexB) {
    const Operand written = Operand::physical(static_cast<Reg>(reg.number));
    return vex(is_movq ? 0x66 : prefix, size, is_movq ? 0x0FD6 : code + 1, *place.first, second, written);
  }
  const bool is_long = std::exchange(next_is_long_, false) || all_are_long_;
  u8* next = write_segment(out_.room(kLongestInstruction), place);
  const u8 extensions = extension_bits(reg, place);
  const bool is_xop = code >> 16 == kXop;
  const u8 map = is_xop ? code >> 8 : code >> 8 == 0x0F38 ? 2 : code >> 8 == 0x0F3A ? 3 : 1;
  const u8 implied = prefix == 0x66 ? 1 : prefix == 0xF3 ? 2 : prefix == 0xF2 ? 3 : 0;
  const u8 last = (~second.number & 15) << 3 | (is_long ? 4 : 0) | implied;
  if (map == 1 && size != 64 && (extensions & (kRexX | kRexB)) == 0) {
    *next++ = 0xC5;
    *next++ = ((extensions & kRexR) != 0 ? 0 : 0x80) | last;
  } else {
    *next++ = is_xop ? kXop : 0xC4;
    *next++ = (~extensions & 7) << 5 | map;
    *next++ = (size == 64 ? 0x80 : 0) | last;
  }
  *next++ = code;
  operands(next, reg.number, place, byte ? 1 : 0, false, false);
  if (byte) out_.byte(*byte);
}

// The ModRM byte, and the SIB byte and displacement that it calls for.
void Encoder::operands(u8* next, unsigned reg, Place place, unsigned trailing, bool may_relax, bool has_rex) {
  constexpr unsigned kNeedsSib = 4, kNoIndex = 4, kNoBase = 5;
  const auto pack = [](unsigned top, unsigned middle, unsigned low) { return top << 6 | middle % 8 << 3 | low % 8; };
  if (!place.is_memory) {
    *next++ = pack(3, reg, number(*place.first));
    return out_.commit(next);
  }
  const Operand &base = place.first[kBase], &index = place.first[kIndex], &displacement = place.first[kDisplacement];
  const bool symbolic = displacement.kind == Operand::Kind::Symbol, from_rip = is_rip_relative(place.first);
  TESSERA_CHECK(base.kind != Operand::Kind::Slot && (symbolic || fits_signed(displacement.imm, 32)));
  const unsigned base_number = is_present(base) ? number(base) % 8 : kNoBase;
  unsigned bytes = 4, mode = is_present(base) ? 2 : 0;
  if (is_present(base) && !symbolic && fits_signed(displacement.imm, 8))
    bytes = mode = displacement.imm != 0 || base_number == kNoBase ? 1 : 0;
  if (from_rip || (!kLongMode && is_absolute(place.first)) ||
      (is_present(base) && !is_present(index) && base_number != kNeedsSib)) {
    *next++ = pack(mode, reg, base_number);
  } else {
    *next++ = pack(mode, reg, kNeedsSib);
    *next++ = is_present(index) ? pack(std::countr_zero<u64>(place.first[kScale].imm), number(index), base_number)
                                : pack(0, kNoIndex, base_number);
  }
  out_.commit(next);
  if (symbolic) {
    out_.fixup(relocation(displacement.variant, may_relax, has_rex), context_.referent(displacement),
               displacement.imm - (from_rip ? 4 + trailing : 0));
  }
  out_.little_endian(symbolic ? 0 : displacement.imm, bytes);
}

}  // namespace tessera::TESSERA_MODE
