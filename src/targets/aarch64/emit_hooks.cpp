// What emission needs to know of AArch64, apart from how each instruction is encoded and printed.
#include <algorithm>

#include "finish/format/formats.h"
#include "finish/outline/hooks.h"
#include "object/byte_writer.h"
#include "support/error.h"
#include "targets/aarch64/encoder.h"
#include "targets/aarch64/hooks.h"

namespace tessera::aarch64 {
namespace {

constexpr UnwindStep kEntryState[] = {{UnwindStep::Kind::Cfa, number_of(reg::sp), 0}};
constexpr RelocType kStubDistance = 314;
constexpr std::string_view kNopBytes = "\x1F\x20\x03\xD5";

class Arm64Architecture final : public Architecture {
 public:
  constexpr Arm64Architecture()
      : Architecture({.elf_machine = EM_AARCH64,
                      .elf_flags = 0,
                      .unwind_section_type = SHT_PROGBITS,
                      .pointer_bytes = 8,
                      .big_endian = false,
                      .unwind = {4, -8, number_of(kLink), kEntryState},
                      .markers = {"$x", "", "$d"},
                      .stub_distance = {kStubDistance, "R_AARCH64_PLT32"},
                      .marks_conventions = true}) {}

  // Padding ends at a whole instruction, though after data it may not start at one.
  void fill_with_nops(std::span<u8> bytes) const override {
    std::fill_n(bytes.begin(), bytes.size() % 4, 0);
    for (size_t at = bytes.size() % 4; at < bytes.size(); at += 4) std::ranges::copy(kNopBytes, &bytes[at]);
  }

  RelocType data_relocation(unsigned bytes, bool relative) const override {
    switch (bytes) {
      case 2: return relative ? R_AARCH64_PREL16 : R_AARCH64_ABS16;
      case 4: return relative ? R_AARCH64_PREL32 : R_AARCH64_ABS32;
      case 8: return relative ? R_AARCH64_PREL64 : R_AARCH64_ABS64;
      default: return R_AARCH64_NONE;
    }
  }

  bool is_distance(RelocType type) const override {
    return type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26 || type == R_AARCH64_CONDBR19 ||
           type == R_AARCH64_TSTBR14;
  }

  void apply(RelocType type, u8* field, i64 distance) const override {
    const unsigned bits = type == R_AARCH64_TSTBR14 ? 14 : type == R_AARCH64_CONDBR19 ? 19 : 26;
    if (distance % 4 != 0 || !fits_signed(distance, bits + 2)) unsupported("a branch cannot span {} bytes", distance);
    const u64 units = distance >> 2 & low_bits(bits);
    object::store_integer(field, object::load_integer(field, 4, false) | units << (bits == 26 ? 0 : 5), 4, false);
  }

  // The rest go through the global offset table, or are thread-local.
  bool may_use_section(RelocType type) const override { return type <= R_AARCH64_LDST128_ABS_LO12_NC; }
};

constexpr Arm64Architecture kArchitecture;

// Instructions that inline assembly often holds alone.
constexpr std::pair<std::string_view, std::string_view> kMnemonics[] = {
    {"isb", "\xDF\x3F\x03\xD5"}, {"nop", kNopBytes},          {"sev", "\x9F\x20\x03\xD5"},
    {"wfe", "\x5F\x20\x03\xD5"}, {"wfi", "\x7F\x20\x03\xD5"}, {"yield", "\x3F\x20\x03\xD5"},
};

constexpr outline::Hooks kOutlining({BL, TAIL, RET, reg::sp, kLink, unit(reg::x16) | unit(reg::x17)});

class Emission final : public EmitHooks {
 public:
  constexpr Emission()
      : EmitHooks({.function_align_log2 = 2,
                   .least_function_align_log2 = 2,
                   .comment = "//",
                   .assembler = "aarch64-linux-gnu-as",
                   .loop_align_log2 = 0,
                   .text_branch_reach = 1 << 15,
                   .preamble = ".arch armv9.2-a+crypto+sha3+sm4+fp16fml+memtag+rng+mops+tme+ls64"}) {}

  const Architecture& architecture() const override { return kArchitecture; }
  const ObjectFormat& format() const override { return elf_format(); }
  const UnwindFormat& unwinding() const override { return dwarf_unwinding(); }
  const outline::Hooks* outlining() const override { return &kOutlining; }
  Property protection(const Module& module) const override {
    u32 bits = 0;
    for (const std::string_view flag : {"guarded-control-stack", "sign-return-address", "branch-target-enforcement"})
      bits = bits << 1 | (module.flag(flag) != 0 ? 1 : 0);
    return {GNU_PROPERTY_AARCH64_FEATURE_1_AND, bits};
  }
  void encode(EmitContext& context, const Inst& inst) const override { aarch64::encode(context, inst); }
  void print(EmitContext& context, const Inst& inst, std::string& text) const override {
    aarch64::print(context, inst, text);
  }

  bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) const override {
    return aarch64::print_asm_operand(context, reference, text);
  }
  std::string_view dialect_directive(bool /*intel*/) const override { return {}; }
  std::string_view encode_mnemonic(std::string_view mnemonic, Features /*features*/) const override {
    for (const auto& [name, bytes] : kMnemonics)
      if (name == mnemonic) return bytes;
    return {};
  }
};

constexpr Emission kHooks;

}  // namespace

const EmitHooks& emit_hooks() { return kHooks; }

}  // namespace tessera::aarch64
