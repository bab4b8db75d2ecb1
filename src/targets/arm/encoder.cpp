#include "targets/arm/encoder.h"

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera::arm {
namespace {

enum : u32 {
  kAnd,
  kEor,
  kSub,
  kRsb,
  kAdd,
  kAdc,
  kSbc,
  kTst = 8,
  kTeq,
  kCmp,
  kCmn,
  kOrr,
  kMov,
  kBic,
  kMvn,
  kSetting = 32
};
constexpr u8 kThumbOps[] = {0, 4, 13, 14, 8, 10, 11, 0, 0, 4, 13, 8, 2, 2, 1, 3, 3};
constexpr u32 kSp = 13, kLr = 14, kPc = 15;

constexpr bool is_test(u32 op) { return op >= kTst && op <= kCmn; }

// By an access's kind.
constexpr u8 kLogBytes[] = {2, 1, 0, 0, 2, 1, 0, 1};
constexpr u16 kNarrowAccess[] = {0x6000, 0x8000, 0x7000, 0, 0x6800, 0x8800, 0x7800, 0};
constexpr bool loads(u32 kind) { return kind >= 3; }
constexpr bool is_signed(u32 kind) { return kind % 4 == 3; }
constexpr u32 thumb_access(u32 kind, u32 value, u32 base) {
  return 0xF8000000 | is_signed(kind) << 24 | kLogBytes[kind] << 21 | loads(kind) << 20 | base << 16 | value << 12;
}
constexpr bool has_long_offset(u32 kind) { return kind % 2 == 0; }
constexpr u32 arm_access_bits(u32 kind, u32 value, u32 base) {
  const u32 size = has_long_offset(kind) ? 0x04000000 | (kLogBytes[kind] == 0) << 22
                                         : 0x90 | is_signed(kind) << 6 | kLogBytes[kind] << 5;
  return size | loads(kind) << 20 | base << 16 | value << 12;
}
constexpr u32 kBefore = 1 << 24, kUpwards = 1 << 23, kWritesBack = 1 << 21;
constexpr u32 direction(i64 offset) { return offset < 0 ? 0 : kUpwards; }
constexpr u32 short_offset(u32 size) { return 1 << 22 | (size >> 4) << 8 | (size & 15); }

Branch two_forms(u32 narrow, RelocType narrow_type, u32 wide, RelocType wide_type, i8 addend, i32 lowest, i32 highest) {
  Branch forms{.near = {.size = 2, .addend = addend, .type = narrow_type},
               .far = {.size = 4, .addend = addend, .type = wide_type},
               .lowest = lowest,
               .highest = highest};
  object::store_integer(forms.near.bytes, narrow, 2, false);
  object::store_integer(forms.far.bytes, in_thumb_order(wide), 4, false);
  return forms;
}

// The wide instructions that Thumb-1 has too: calls, system instructions, and the few that ARMv8-M adds.
bool is_in_thumb1(u32 word, bool has_baseline) {
  const auto is = [&](u32 mask, u32 bits) { return (word & mask) == bits; };
  return is(0xF800D000, 0xF000D000) || is(0xFF80D000, 0xF3808000) ||
         (has_baseline && (is(0xF800D000, 0xF0009000) || is(0xFB708000, 0xF2400000) || is(0xFFD000F0, 0xFB9000F0) ||
                           is(0xFF600000, 0xE8400000)));
}

}  // namespace

bool encode(EmitContext& context, const Inst& inst) {
  Encoder encoder(context, inst);
  inst.opcode == kJump ? encoder.branch(kAlways, inst[0]) : encode_described(encoder, inst);
  return encoder.changed_flags();
}

void Encoder::t32(u32 word) {
  if (is_thumb1(context_.info) && !is_in_thumb1(word, has(context_.info, feature::baseline)))
    fail("internal error: Thumb-1 cannot encode this {}", context_.info.target.inst_name(inst_.opcode));
  out_.little_endian(in_thumb_order(word | std::exchange(exclusive_offset_, 0)), 4);
}

void Encoder::t16_setting(u32 half) {
  changed_flags_ = condition_ == kAlways;
  t16(half);
}

void Encoder::it(u32 condition) {
  if (thumb_ && !is_predicated(inst_)) t16(0xBF08 | condition << 4);
  condition_ = condition;
}

void Encoder::it_else(u32 condition) {
  if (thumb_) t16(0xBF04 | condition << 4 | (~condition & 1) << 3);
  condition_ = condition;
}

bool Encoder::narrow_immediate(u32 op, bool sets, u32 to, u32 a, u32 value) {
  const auto is = [&](bool fits, u32 half) {
    if (fits) t16(half);
    return fits;
  };
  const bool is_sum = op == kAdd || op == kSub;
  const u32 subtracts = op == kSub ? 1 : 0;
  if (op == kCmp) return is(a < 8 && value < 256, 0x2800 | a << 8 | value);
  if (is_sum && a == kSp && !sets && value % 4 == 0)
    return is(to == kSp && value < 512, 0xB000 | subtracts << 7 | value / 4) ||
           is(op == kAdd && to < 8 && value < 1024, 0xA800 | to << 8 | value / 4);
  if ((to | a) >= 8 || !(sets || may_set())) return false;
  const bool fits = is(op == kMov && value < 256, 0x2000 | to << 8 | value) ||
                    is(is_sum && to == a && value < 256, 0x3000 | subtracts << 11 | to << 8 | value) ||
                    is(is_sum && value < 8, 0x1C00 | subtracts << 9 | value << 6 | a << 3 | to) ||
                    is(op == kRsb && value == 0, 0x4240 | a << 3 | to);
  changed_flags_ = fits && !sets && condition_ == kAlways;
  return fits;
}

bool Encoder::narrow_register(u32 op, bool sets, u32 to, u32 a, u32 b) {
  const auto emit = [&](u32 half, bool would_set) {
    would_set && !sets ? t16_setting(half) : t16(half);
    return true;
  };
  const auto any_two = [](u32 opcode, u32 first, u32 second) {
    return opcode | (first >> 3) << 7 | second << 3 | (first & 7);
  };
  const bool is_low = (to | a | b) < 8, commutes = op == kAnd || op == kEor || op == kAdc || op == kOrr || op == kAdd;
  if (op == kMov) return emit(any_two(0x4600, to, b), false);
  if (is_test(op) && is_low) return op != kTeq && emit(0x4000 | op << 6 | b << 3 | a, false);
  if (is_test(op)) return op == kCmp && emit(any_two(0x4500, a, b), false);
  const bool is_tied = to == a || (commutes && to == b);
  const u32 other = to == a ? b : a;
  if (is_low && (sets || may_set())) {
    if (op == kAdd || op == kSub) return emit((op == kAdd ? 0x1800 : 0x1A00) | b << 6 | a << 3 | to, true);
    if (op == kMvn) return emit(0x43C0 | b << 3 | to, true);
    if (is_tied && op != kRsb && op < kMvn) return emit(0x4000 | op << 6 | other << 3 | to, true);
  }
  return op == kAdd && !sets && is_tied && emit(any_two(0x4400, to, other), false);
}

// Thumb has no moves and tests of its own, but names the program counter where an operand is missing.
void Encoder::wide(u32 op, u32 to, u32 a, u32 in_arm, u32 in_thumb) {
  const u32 sets = (op & kSetting) << 15;
  op &= ~kSetting;
  either(in_arm | op << 21 | sets | a << 16 | to << 12, in_thumb | kThumbOps[op] << 21 | sets |
                                                            (op == kMov || op == kMvn ? kPc : a) << 16 |
                                                            (is_test(op) ? kPc : to) << 8);
}

void Encoder::wide_immediate(u32 op, Field to, Field a, u32 value) {
  if (const std::optional<u32> bits = modified_immediate(value, thumb_))
    return wide(op, to, a, 0x02000000 | *bits, 0xF0000000 | thumb_twelve(*bits));
  if (!thumb_ || (op != kAdd && op != kSub) || value >= 4096) fail("internal error: no instruction holds {:#x}", value);
  t32((op == kAdd ? 0xF2000000 : 0xF2A00000) | a << 16 | to << 8 | thumb_twelve(value));
}

void Encoder::data(u32 op, Field to, Field a, i64 value) {
  if (!thumb_ || !narrow_immediate(op & ~kSetting, (op & kSetting) != 0, to, a, value))
    wide_immediate(op, to, a, value);
}

void Encoder::data(u32 op, Field to, Field a, const Operand& b) {
  if (!thumb_ || !narrow_register(op & ~kSetting, (op & kSetting) != 0, to, a, number(b)))
    wide(op, to, a, number(b), 0xEA000000 | number(b));
}

void Encoder::data_shifted(u32 op, Field to, Field a, Field b, u32 kind, u32 count) {
  const u32 narrow = kind << 11 | count << 6 | b << 3 | to;
  if (thumb_ && kind != 3 && (to | b) < 8) {
    if (op == kMov + kSetting) return t16(narrow);
    if (op == kMov && may_set()) return t16_setting(narrow);
  }
  wide(op, to, a, count << 7 | kind << 5 | b, 0xEA000000 | (count >> 2) << 12 | (count & 3) << 6 | kind << 4 | b);
}

void Encoder::copy(Field to, Field from) { data(kMov, to, 0, use(static_cast<Reg>(from.number))); }

void Encoder::move_half(u32 top, Field to, u32 half) {
  either(0x03000000 | top << 22 | to << 12 | spread_half(half, false),
         0xF2400000 | top << 23 | to << 8 | spread_half(half, true));
}

void Encoder::constant(Field to, u32 value) {
  const Making making = making_of(value, thumb_);
  if (making == Making::Move) return data(kMov, to, 0, value);
  if (making == Making::Invert) return wide_immediate(kMvn, to, 0, ~value);
  move_half(0, to, value);
  if (making == Making::Halves) move_half(1, to, value >> 16);
}

void Encoder::absolute(Field to, const Operand& symbol) {
  relocate(thumb_ ? R_ARM_THM_MOVW_ABS_NC : R_ARM_MOVW_ABS_NC, symbol);
  move_half(0, to, 0);
  relocate(thumb_ ? R_ARM_THM_MOVT_ABS : R_ARM_MOVT_ABS, symbol);
  move_half(1, to, 0);
}

void Encoder::by_bytes(Field to, const Operand& symbol) {
  for (unsigned byte = 4; byte-- > 0;) {
    relocate(kLowestByte + byte, symbol);
    t16((byte == 3 ? 0x2000 : 0x3000) | to << 8);
    if (byte != 0) t16(8 << 6 | to << 3 | to);
  }
}

void Encoder::sum(Field to, const Operand* place) {
  const i64 offset = place[kDisplacement].imm;
  if (offset == 0) return copy(to, place[kBase]);
  data(offset < 0 ? kSub : kAdd, to, place[kBase], std::abs(offset));
}

void Encoder::arm_access(u32 kind, u32 value, u32 base, u32 mode, i64 offset) {
  const u32 size = std::abs(offset);
  TESSERA_CHECK(size < (has_long_offset(kind) ? 4096 : 256));
  a32(arm_access_bits(kind, value, base) | mode | direction(offset) |
      (has_long_offset(kind) ? size : short_offset(size)));
}

void Encoder::displaced(u32 kind, u32 value, Field base, i64 offset) {
  if (!thumb_) return arm_access(kind, value, base, kBefore, offset);
  const unsigned scale = kLogBytes[kind];
  if (value < 8 && base < 8 && !is_signed(kind) && (offset & ~(31 << scale)) == 0)
    return t16(kNarrowAccess[kind] | (offset >> scale) << 6 | base << 3 | value);
  if (value < 8 && base == kSp && scale == 2 && (offset & ~1020) == 0)
    return t16(0x9000 | loads(kind) << 11 | value << 8 | offset / 4);
  TESSERA_CHECK(offset > -256 && offset < 4096);
  t32(thumb_access(kind, value, base) | (offset < 0 ? 0xC00 | -offset : kUpwards | offset));
}

void Encoder::access(u32 kind, Field value, const Operand* address) {
  if (address[kIndex].kind != Operand::Kind::Physical)
    return displaced(kind, value, address[kBase], address[kDisplacement].imm);
  const u32 base = base_of(address), index = number(address[kIndex]), shift = address[kShift].imm;
  if (!thumb_)
    return a32(arm_access_bits(kind, value, base) | has_long_offset(kind) << 25 | kBefore |
               (shift == kSubtracted ? 0 : kUpwards | shift << 7) | index);
  if ((value | base | index) < 8 && shift == 0) return t16(0x5000 | kind << 9 | index << 6 | base << 3 | value);
  t32(thumb_access(kind, value, base) | shift << 4 | index);
}

void Encoder::stepping(u32 kind, Field value, Field base, i64 by, i64 first) {
  if (!thumb_) return arm_access(kind, value, base, first != 0 ? kBefore | kWritesBack : 0, by);
  t32(thumb_access(kind, value, base) | 0x900 | first << 10 | direction(by) >> 14 | std::abs(by));
}

void Encoder::double_access(u32 loads, Field first, Field second, const Operand* address) {
  const i64 offset = address[kDisplacement].imm;
  const u32 size = std::abs(offset), common = kBefore | direction(offset) | base_of(address) << 16 | first << 12;
  TESSERA_CHECK(thumb_ ? (size & ~1020) == 0 : size < 256);
  either(common | (loads != 0 ? 0xD0 : 0xF0) | short_offset(size),
         common | 0xE8400000 | loads << 20 | second << 8 | size / 4);
}

void Encoder::float_offset(u32 opcode, const Operand* address, i64 further) {
  const i64 offset = address[kDisplacement].imm + further;
  TESSERA_CHECK((std::abs(offset) & ~1020) == 0);
  vfp(opcode | direction(offset) | base_of(address) << 16 | std::abs(offset) / 4);
}

void Encoder::multiple(u32 loads, Field base, u32 mask, u32 steps) {
  if (thumb_ && base < 8 && mask < 256 && (steps != 0 || (loads & mask >> base) != 0))
    return t16(0xC000 | loads << 11 | base << 8 | mask);
  vfp(0x08800000 | steps << 21 | loads << 20 | base << 16 | mask);
}

void Encoder::push_or_pop(u32 pops, u32 mask) {
  const u32 high = 1 << (pops != 0 ? kPc : kLr);
  if (thumb_ && (mask & ~high) < 256)
    return t16(0xB400 | pops << 11 | ((mask & high) != 0 ? 0x100 : 0) | (mask & 0xff));
  if (std::has_single_bit(mask)) return stepping(4 * pops, std::countr_zero(mask), kSp, pops != 0 ? 4 : -4, 1 - pops);
  vfp((pops != 0 ? 0x08BD0000 : 0x092D0000) | mask);
}

void Encoder::literal(Field to, u32 label) {
  const u32 wide = 0xF8DF0000 | to << 12;
  if (is_near()) {
    TESSERA_CHECK(to < 8);
    out_.fixup(kNearLiteral, Referent::label(Label(label)), 0);
    return t16(0x4800 | to << 8);
  }
  if (thumb_ && to < 8)
    return out_.own_branch(two_forms(0x4800 | to << 8, R_ARM_THM_PC8, wide, R_ARM_THM_PC12, 0, 0, 1024), Label(label));
  out_.fixup(thumb_ ? R_ARM_THM_PC12 : kLiteral, Referent::label(Label(label)), 0);
  either(0x059F0000 | to << 12, wide);
}

void Encoder::float_literal(u32 opcode, u32 label) {
  out_.fixup(thumb_ ? kThumbFloatLiteral : R_ARM_LDC_PC_G0, Referent::label(Label(label)), 0);
  vfp(opcode);
}

void Encoder::add_pc(Field to, u32 label) {
  bind(label + 1);
  thumb_ ? data(kAdd, to, to, use(reg::pc)) : data(kAdd, to, kPc, use(static_cast<Reg>(to.number)));
}

void Encoder::load_entry(Field to, u32 label) {
  constexpr u32 kLoad = 4;
  if (!thumb_) {
    bind(label + 1);
    return a32(0x079F0000 | to << 12 | to);
  }
  add_pc(to, label);
  displaced(kLoad, to, to, 0);
}

void Encoder::island() {
  out_.align(2);
  out_.content(Content::Data);
}

void Encoder::table_entry(u32 bits, u32 to, u32 start, i64 bias) {
  out_.origin(Label(start));
  out_.fixup(bits == 8 ? kByteEntry : kHalfEntry, Referent::label(Label(to)), -bias);
  out_.little_endian(0, bits / 8);
}

void Encoder::short_table_jump(u32 bytes) {
  constexpr u32 kDouble = 0x005B, kAddCounter = 0x447B, kLoadByte = 0x791B, kLoadHalf = 0x889B, kGo = 0x449F;
  if (bytes == 2) t16(kDouble);
  for (const u32 half : {kAddCounter, bytes == 2 ? kLoadHalf : kLoadByte, kDouble, kGo}) t16(half);
}

void Encoder::word(const Operand& value, u32 anchor) {
  static constexpr RelocType kTypes[] = {R_ARM_ABS32,    R_ARM_GOT_PREL,  R_ARM_TLS_LE32, R_ARM_TLS_IE32,
                                         R_ARM_TLS_GD32, R_ARM_TLS_LDM32, R_ARM_TLS_LDO32};
  if (anchor != 0) out_.origin(Label(anchor));
  relocate(anchor != 0 && value.variant == variant::none ? R_ARM_REL32 : kTypes[value.variant], value);
  out_.little_endian(anchor != 0 ? -pc_lead(thumb_) : 0, 4);
}

void Encoder::call(const Operand& symbol) {
  relocate(thumb_ ? kThumbCall : R_ARM_CALL, symbol);
  either(0x0BFFFFFE, 0xF7FFFFFE);
}

void Encoder::tail_call(const Operand& symbol) {
  relocate(thumb_ ? R_ARM_THM_JUMP24 : R_ARM_JUMP24, symbol);
  either(0x0AFFFFFE, 0xF7FFBFFE);
}

void Encoder::far_jump(u32 links, const Operand& edge) {
  out_.fixup(kFarJump, context_.referent(edge), -4);
  t32(0xF000B800 | links << 14);
}

void Encoder::skip(u32 condition, u32 label) {
  if (is_near()) {
    out_.fixup(condition == kAlways ? kNearJump : kNearBranch, Referent::label(Label(label)), -4);
    return t16(condition == kAlways ? 0xE000 : 0xD000 | condition << 8);
  }
  if (!thumb_) {
    out_.fixup(R_ARM_JUMP24, Referent::label(Label(label)), -8);
    return out_.little_endian(condition << 28 | 0x0A000000, 4);
  }
  static const std::array<Branch, kAlways + 1> forms = [] {
    std::array<Branch, kAlways + 1> all;
    for (u32 each = 0; each < kAlways; ++each)
      all[each] = two_forms(0xD000 | each << 8, kThumbJump8, 0xF0008000 | each << 22, R_ARM_THM_JUMP19, -4, -252, 258);
    all[kAlways] = two_forms(0xE000, kThumbJump11, 0xF000B800, R_ARM_THM_JUMP24, -4, -2044, 2050);
    return all;
  }();
  out_.branch(forms[condition], Label(label));
}

void Encoder::branch_on_zero(u32 opcode, const Operand& edge) {
  out_.fixup(R_ARM_THM_JUMP6, context_.referent(edge), -4);
  t16(opcode);
}

void Encoder::unless_equal(i64 distance) {
  const i64 ahead = distance - pc_lead(thumb_);
  if (thumb_) return t32(with_added(R_ARM_THM_JUMP19, 0xF0408000, ahead));
  out_.little_endian(with_added(R_ARM_JUMP24, 0x1A000000, ahead), 4);
}

}  // namespace tessera::arm
