#include "targets/arm/architecture.h"

#include <algorithm>

#include "object/byte_writer.h"
#include "support/error.h"
#include "targets/arm/hooks.h"

namespace tessera::arm {
namespace {

// Where the bits of a number lie in an instruction, from the lowest up. `zeros` more below them are left out.
struct Layout {
  struct Run {
    u8 at, count;
  };
  u8 zeros;
  bool is_signed;
  std::array<Run, 5> runs;
};

constexpr Layout kArmBranch{2, true, {{{0, 24}}}};
constexpr Layout kThumbBranch{1, true, {{{0, 11}, {16, 10}, {11, 1}, {13, 1}, {26, 1}}}};
constexpr Layout kThumbConditional{1, true, {{{0, 11}, {16, 6}, {13, 1}, {11, 1}, {26, 1}}}};
constexpr Layout kArmHalf{0, true, {{{0, 12}, {16, 4}}}};
constexpr Layout kThumbHalf{0, true, {{{0, 8}, {12, 3}, {26, 1}, {16, 4}}}};
constexpr Layout kTwelveBits{0, false, {{{0, 12}}}};
constexpr Layout kWords{2, false, {{{0, 8}}}};

u32 add_in(const Layout& layout, u32 word, i64 amount) {
  u64 value = 0;
  unsigned bits = layout.zeros;
  for (const auto [at, count] : layout.runs)
    value |= (word >> at & low_bits(count)) << std::exchange(bits, bits + count);
  const i64 sum = amount + (layout.is_signed ? sign_extend(value, bits) : static_cast<i64>(value));
  if ((sum & low_bits(layout.zeros)) != 0 || !(layout.is_signed ? fits_signed(sum, bits) : fits_unsigned(sum, bits)))
    unsupported("an instruction cannot span {} bytes", sum);
  i64 rest = sum >> layout.zeros;
  for (const auto [at, count] : layout.runs) {
    word = (word & ~(low_bits(count) << at)) | (rest & low_bits(count)) << at;
    rest >>= count;
  }
  return word;
}

// Two bits of a long branch are held inverted unless the distance is negative.
u32 flip_by_sign(u32 word) { return (word >> 26 & 1) != 0 ? word : word ^ 0x2800; }

// Thumb counts to a literal from the word that the program counter is in.
i64 from_aligned_pc(i64 distance) { return (distance - 2) & ~3; }

unsigned bytes_of(RelocType type) {
  const bool is_half = type == R_ARM_ABS16 || type == kThumbJump11 || type == kThumbJump8 || type == R_ARM_THM_JUMP6 ||
                       type == R_ARM_THM_PC8 || type == kNearBranch || type == kNearJump || type == kNearLiteral ||
                       type == kHalfEntry || (type >= kLowestByte && type < kLowestByte + 4);
  return type == R_ARM_ABS8 || type == kByteEntry ? 1 : is_half ? 2 : 4;
}

bool is_wide_thumb(RelocType type) {
  return type == kThumbCall || type == kFarJump || type == R_ARM_THM_JUMP24 || type == R_ARM_THM_JUMP19 ||
         type == R_ARM_THM_PC12 || type == kThumbFloatLiteral ||
         (type >= R_ARM_THM_MOVW_ABS_NC && type <= R_ARM_THM_MOVT_PREL);
}

constexpr u8 kDwarfStackPointer = 13, kDwarfLink = 14;
constexpr UnwindStep kEntryState[] = {{UnwindStep::Kind::Cfa, kDwarfStackPointer, 0}};

class ArmArchitecture final : public Architecture {
 public:
  constexpr ArmArchitecture()
      : Architecture({.elf_machine = EM_ARM,
                      .elf_flags = EF_ARM_EABI_VER5,
                      .unwind_section_type = SHT_PROGBITS,
                      .pointer_bytes = 4,
                      .big_endian = false,
                      .unwind = {2, -4, kDwarfLink, kEntryState},
                      .markers = {"$a", "$t", "$d"},
                      .has_addends_in_place = true,
                      .tls_offset = {R_ARM_TLS_LDO32, "(tlsldo)"},
                      .has_odd_compact_symbols = true}) {}

  void fill_with_nops(std::span<u8> bytes) const override { fill(bytes, 0xE320F000, 4); }
  void fill_with_compact_nops(std::span<u8> bytes) const override { fill(bytes, 0xBF00, 2); }

  RelocType data_relocation(unsigned bytes, bool relative) const override {
    if (relative) return bytes == 4 ? R_ARM_REL32 : R_ARM_NONE;
    return bytes == 4 ? R_ARM_ABS32 : bytes == 2 ? R_ARM_ABS16 : bytes == 1 ? R_ARM_ABS8 : R_ARM_NONE;
  }

  bool is_distance(RelocType type) const override {
    return type == R_ARM_JUMP24 || type == R_ARM_THM_JUMP24 || type == R_ARM_THM_JUMP19 || type == R_ARM_THM_JUMP6 ||
           type == kLiteral || type == R_ARM_THM_PC12 || type == R_ARM_LDC_PC_G0 || type >= kThumbFloatLiteral;
  }

  void apply(RelocType type, u8* field, i64 distance) const override {
    const auto ordered = [&](u32 word) { return is_wide_thumb(type) ? in_thumb_order(word) : word; };
    const u32 word = ordered(object::load_integer(field, bytes_of(type), false));
    object::store_integer(field, ordered(with_added(type, word, distance)), bytes_of(type), false);
  }

  // Only the linker, and only from a function's own symbol, can tell whether a call must change the mode.
  bool may_use_section(RelocType type) const override {
    return type == R_ARM_ABS32 || type == R_ARM_REL32 || type == R_ARM_PREL31;
  }

 private:
  // Padding ends at a whole instruction, though after data it may not start at one.
  static void fill(std::span<u8> bytes, u32 nop, unsigned size) {
    std::fill_n(bytes.begin(), bytes.size() % size, 0);
    for (size_t at = bytes.size() % size; at < bytes.size(); at += size)
      object::store_integer(&bytes[at], nop, size, false);
  }
};

constexpr ArmArchitecture kArchitecture;

}  // namespace

u32 with_added(RelocType type, u32 word, i64 amount) {
  switch (type) {
    case R_ARM_CALL:
    case R_ARM_JUMP24: return add_in(kArmBranch, word, amount);
    case kThumbCall:
    case kFarJump:
    case R_ARM_THM_JUMP24: return flip_by_sign(add_in(kThumbBranch, flip_by_sign(word), amount));
    case R_ARM_THM_JUMP19: return add_in(kThumbConditional, word, amount);
    case kNearJump:
    case kThumbJump11: return add_in({1, true, {{{0, 11}}}}, word, amount);
    case kNearBranch:
    case kThumbJump8: return add_in({1, true, {{{0, 8}}}}, word, amount);
    case R_ARM_THM_JUMP6: return add_in({1, false, {{{3, 5}, {9, 1}}}}, word, amount);
    case R_ARM_MOVW_ABS_NC:
    case R_ARM_MOVT_ABS:
    case R_ARM_MOVW_PREL_NC:
    case R_ARM_MOVT_PREL: return add_in(kArmHalf, word, amount);
    case R_ARM_THM_MOVW_ABS_NC:
    case R_ARM_THM_MOVT_ABS:
    case R_ARM_THM_MOVW_PREL_NC:
    case R_ARM_THM_MOVT_PREL: return add_in(kThumbHalf, word, amount);
    case kLiteral: return add_in(kTwelveBits, word, amount - 8);
    case R_ARM_LDC_PC_G0: return add_in(kWords, word, amount - 8);
    case R_ARM_THM_PC12: return add_in(kTwelveBits, word, from_aligned_pc(amount));
    case kByteEntry: return add_in({1, false, {{{0, 8}}}}, word, amount);
    case kHalfEntry: return add_in({1, false, {{{0, 16}}}}, word, amount);
    case kLowestByte:
    case kLowestByte + 1:
    case kLowestByte + 2:
    case kLowestByte + 3: return add_in({0, false, {{{0, 8}}}}, word, amount);
    case kNearLiteral:
    case R_ARM_THM_PC8:
    case kThumbFloatLiteral: return add_in(kWords, word, from_aligned_pc(amount));
    case R_ARM_PREL31: return add_in({0, true, {{{0, 31}}}}, word, amount);
    case R_ARM_ABS8:
    case R_ARM_ABS16:
    case R_ARM_ABS32:
    case R_ARM_REL32:
    case R_ARM_GOT_PREL:
    case R_ARM_TLS_GD32:
    case R_ARM_TLS_LDM32:
    case R_ARM_TLS_LDO32:
    case R_ARM_TLS_IE32:
    case R_ARM_TLS_LE32: return word + amount;
    default: unsupported("an addend in the relocation number {} is not supported", type);
  }
}

const Architecture& architecture() { return kArchitecture; }

}  // namespace tessera::arm
