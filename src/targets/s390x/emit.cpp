// What emission needs to know of s390x, apart from how each instruction is encoded and printed.
#include <elf.h>

#include <algorithm>

#include "finish/format/formats.h"
#include "finish/outline/hooks.h"
#include "object/byte_writer.h"
#include "support/error.h"
#include "targets/s390x/abi.h"
#include "targets/s390x/encoder.h"
#include "targets/s390x/target.h"

namespace tessera::s390x {
namespace {

constexpr u8 kDwarfReturnAddress = 14, kDwarfStackPointer = 15;
constexpr UnwindStep kEntryState[] = {{UnwindStep::Kind::Cfa, kDwarfStackPointer, kSaveAreaBytes}};

class ZArchitecture final : public Architecture {
 public:
  constexpr ZArchitecture()
      : Architecture({.elf_machine = EM_S390,
                      .elf_flags = 0,
                      .unwind_section_type = SHT_PROGBITS,
                      .pointer_bytes = 8,
                      .big_endian = true,
                      .unwind = {1, -8, kDwarfReturnAddress, kEntryState},
                      .least_symbol_align = 2,
                      .tls_offset = {R_390_TLS_LDO64, "@dtpoff"}}) {}

  // A branch on no condition.
  void fill_with_nops(std::span<u8> bytes) const override { std::ranges::fill(bytes, 0x07); }

  RelocType data_relocation(unsigned bytes, bool relative) const override {
    switch (bytes) {
      case 1: return relative ? R_390_NONE : R_390_8;
      case 2: return relative ? R_390_PC16 : R_390_16;
      case 4: return relative ? R_390_PC32 : R_390_32;
      case 8: return relative ? R_390_PC64 : R_390_64;
      default: return R_390_NONE;
    }
  }

  bool is_distance(RelocType type) const override {
    return type == R_390_PC16DBL || type == R_390_PC32DBL || type == R_390_PLT32DBL;
  }

  void apply(RelocType type, u8* field, i64 distance) const override {
    const unsigned bytes = type == R_390_PC16DBL ? 2 : 4;
    if (distance % 2 != 0 || !fits_signed(distance / 2, 8 * bytes))
      fail("a distance of {} bytes is odd, or too long for its instruction", distance);
    object::store_integer(field, distance / 2, bytes, true);
  }

  bool may_use_section(RelocType type) const override {
    return is_distance(type) || type == R_390_64 || type == R_390_32 || type == R_390_PC32 || type == R_390_PC64;
  }
};

constexpr ZArchitecture kArchitecture;

constexpr outline::Hooks kOutlining({CALL, TAIL, RET, reg::r15, reg::r14});

class Emission final : public EmitHooks {
 public:
  constexpr Emission()
      : EmitHooks({.function_align_log2 = 4,
                   .least_function_align_log2 = 1,
                   .comment = "#",
                   .assembler = "s390x-linux-gnu-as",
                   .loop_align_log2 = 0,
                   .text_branch_reach = 65534,
                   .preamble = ".machine\tz15"}) {}

  const Architecture& architecture() const override { return kArchitecture; }
  const ObjectFormat& format() const override { return elf_format(); }
  const UnwindFormat& unwinding() const override { return dwarf_unwinding(); }
  const outline::Hooks* outlining() const override { return &kOutlining; }

  void encode(EmitContext& context, const Inst& inst) const override {
    Encoder encoder(context);
    if (inst.opcode == kJump) return encoder.jump(kAllCodes, inst[0]);
    encode_described(encoder, inst);
  }
  void print(EmitContext& context, const Inst& inst, std::string& text) const override {
    s390x::print(context, inst, text);
  }

  bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) const override {
    return s390x::print_asm_operand(context, reference, text);
  }
  std::string_view dialect_directive(bool /*intel*/) const override { return {}; }
  std::string_view encode_mnemonic(std::string_view /*mnemonic*/, Features /*features*/) const override { return {}; }
};

constexpr Emission kHooks;

}  // namespace

const EmitHooks& emit_hooks() { return kHooks; }

}  // namespace tessera::s390x
