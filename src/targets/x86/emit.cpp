// What emission needs to know of x86-64, apart from how each instruction is encoded and printed.
#include "targets/x86/emit.h"

#include <elf.h>

#include <algorithm>

#include "finish/target_marks.h"
#include "object/byte_writer.h"
#include "support/error.h"
#include "targets/x86/asm_operands.h"
#include "targets/x86/encoder.h"
#include "targets/x86/upper_halves.h"

namespace tessera::x86 {
namespace {

constexpr u16 kDwarfStackPointer = 7;
constexpr u8 kDwarfReturnAddress = 16;
constexpr UnwindStep kEntryState[] = {{UnwindStep::Kind::Cfa, kDwarfStackPointer, 8},
                                      {UnwindStep::Kind::Saved, kDwarfReturnAddress, -8}};

class X86Architecture final : public Architecture {
 public:
  constexpr X86Architecture()
      : Architecture({.elf_machine = EM_X86_64,
                      .elf_flags = 0,
                      .unwind_section_type = SHT_X86_64_UNWIND,
                      .pointer_bytes = 8,
                      .big_endian = false,
                      .unwind = {1, -8, kDwarfReturnAddress, kEntryState},
                      .tls_offset = {R_X86_64_DTPOFF64, "@dtpoff"}}) {}

  void fill_with_nops(std::span<u8> bytes) const override {
    // By length: the forms that the processors' manuals recommend.
    constexpr size_t kLongest = 10;
    static constexpr u8 kNops[kLongest][kLongest] = {
        {0x90},
        {0x66, 0x90},
        {0x0F, 0x1F, 0x00},
        {0x0F, 0x1F, 0x40},
        {0x0F, 0x1F, 0x44},
        {0x66, 0x0F, 0x1F, 0x44},
        {0x0F, 0x1F, 0x80},
        {0x0F, 0x1F, 0x84},
        {0x66, 0x0F, 0x1F, 0x84},
        {0x66, 0x2E, 0x0F, 0x1F, 0x84},
    };
    while (!bytes.empty()) {
      const size_t length = std::min(bytes.size(), kLongest);
      std::copy_n(kNops[length - 1], length, bytes.begin());
      bytes = bytes.subspan(length);
    }
  }

  RelocType data_relocation(unsigned bytes, bool relative) const override {
    switch (bytes) {
      case 1: return relative ? R_X86_64_PC8 : R_X86_64_8;
      case 2: return relative ? R_X86_64_PC16 : R_X86_64_16;
      case 4: return relative ? R_X86_64_PC32 : R_X86_64_32;
      case 8: return relative ? R_X86_64_PC64 : R_X86_64_64;
      default: return R_X86_64_NONE;
    }
  }

  bool is_distance(RelocType type) const override {
    return type == R_X86_64_PC32 || type == R_X86_64_PLT32 || type == R_X86_64_PC8;
  }

  void apply(RelocType type, u8* field, i64 distance) const override {
    const unsigned bits = type == R_X86_64_PC8 ? 8 : 32;
    if (!fits_signed(distance, bits)) fail("a distance of {} bytes does not fit in {} bits", distance, bits);
    if (bits == 8) {
      *field = distance;
    } else {
      object::store_integer(field, distance, 4, false);
    }
  }

  bool may_use_section(RelocType type) const override {
    return is_distance(type) || type == R_X86_64_64 || type == R_X86_64_32 || type == R_X86_64_32S ||
           type == R_X86_64_PC64;
  }
};

constexpr X86Architecture kArchitecture;

// Instructions that inline assembly often holds alone.
constexpr std::pair<std::string_view, std::string_view> kMnemonics[] = {
    {"cld", "\xFC"},
    {"cpuid", "\x0F\xA2"},
    {"hlt", "\xF4"},
    {"int3", "\xCC"},
    {"lfence", "\x0F\xAE\xE8"},
    {"mfence", "\x0F\xAE\xF0"},
    {"nop", "\x90"},
    {"pause", "\xF3\x90"},
    {"rdtsc", "\x0F\x31"},
    {"rdtscp", "\x0F\x01\xF9"},
    {"rep", "\xF3"},
    {"ret", "\xC3"},
    {"sfence", "\x0F\xAE\xF8"},
    {"syscall", "\x0F\x05"},
    {"ud2", "\x0F\x0B"},
    {"vzeroupper", "\xC5\xF8\x77"},
    {"xgetbv", "\x0F\x01\xD0"},
};

class X86EmitHooks final : public EmitHooks {
 public:
  constexpr X86EmitHooks()
      : EmitHooks({.function_align_log2 = 4,
                   .least_function_align_log2 = 0,
                   .comment = "#",
                   .assembler = "x86_64-linux-gnu-as"}) {}

  const Architecture& architecture() const override { return kArchitecture; }
  Property protection(const Module& module) const override {
    return {GNU_PROPERTY_X86_FEATURE_1_AND,
            (module.flag("cf-protection-branch") != 0 ? GNU_PROPERTY_X86_FEATURE_1_IBT : 0) |
                (module.flag("cf-protection-return") != 0 ? GNU_PROPERTY_X86_FEATURE_1_SHSTK : 0)};
  }
  void prepare(MachineFunction& function) const override {
    clear_upper_halves(function);
    mark_indirect_targets(function, ENDBR64, ENDBR64);
  }
  void encode(EmitContext& context, const Inst& inst) const override { x86::encode(context, inst); }
  void print(EmitContext& context, const Inst& inst, std::string& text) const override {
    x86::print(context, inst, text);
  }

  bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) const override {
    return x86::print_asm_operand(context, reference, text);
  }
  std::string_view dialect_directive(bool intel) const override {
    return intel ? ".intel_syntax noprefix" : ".att_syntax prefix";
  }
  std::string_view encode_mnemonic(std::string_view mnemonic, Features /*features*/) const override {
    for (const auto& [name, bytes] : kMnemonics)
      if (name == mnemonic) return bytes;
    return {};
  }
};

constexpr X86EmitHooks kHooks;

}  // namespace

const EmitHooks& emit_hooks() { return kHooks; }

}  // namespace tessera::x86
