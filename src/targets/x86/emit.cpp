#include "targets/x86/emit.h"

#include <algorithm>

#include "finish/outline/hooks.h"
#include "support/error.h"
#include "targets/x86/asm_operands.h"
#include "targets/x86/encoder.h"
#include "targets/x86/hardening.h"

namespace tessera::TESSERA_MODE {
namespace {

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

}  // namespace

void X86Architecture::fill_with_nops(std::span<u8> bytes) const {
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
    // Processors that have 64-bit mode decode more prefixes at no cost, and one instruction is quicker than two.
    const size_t length = std::min(bytes.size(), kLongest);
    const size_t prefixes = kLongMode ? std::min<size_t>(bytes.size() - length, 5) : 0;
    std::copy_n(kNops[length - 1], length, std::fill_n(bytes.begin(), prefixes, 0x66));
    bytes = bytes.subspan(prefixes + length);
  }
}

const outline::Hooks* X86Emit::outlining() const {
  struct Outlining final : outline::Hooks {
    constexpr Outlining() : Hooks({CALL, TAIL, RET, reg::rsp}) {}
    void refine(const Inst& inst, outline::Nature& nature) const override {
      if (inst.opcode == POP || inst.opcode == LEAVE) nature.role = outline::Role::Epilogue;
    }
  };
  static constexpr Outlining kHooks;
  return &kHooks;
}

EmitHooks::Property X86Emit::protection(const Module& module) const {
  return {GNU_PROPERTY_X86_FEATURE_1_AND,
          (module.flag("cf-protection-branch") != 0 ? GNU_PROPERTY_X86_FEATURE_1_IBT : 0) |
              (module.flag("cf-protection-return") != 0 ? GNU_PROPERTY_X86_FEATURE_1_SHSTK : 0)};
}

std::string X86Emit::preamble(const Module& /*module*/, const CodeOptions& options, Features /*features*/) const {
  return options.system.has(System::kRealMode) ? ".code16gcc" : "";
}

// No-ops, and the number as the operand of a move, so that what reads the code finds only instructions.
std::string X86Emit::type_mark(const Module& module, std::optional<u32> type_id, u32 room, u32 align) const {
  if (module.flag("kcfi") == 0) return {};
  const std::string move = type_id ? '\xB8' + EmitHooks::type_mark(module, stated_type(*type_id), room, align) : "";
  return std::string(-(room + move.size()) % align, '\x90') + move;
}

void X86Emit::encode(EmitContext& context, const Inst& inst) const { TESSERA_MODE::encode(context, inst); }

void X86Emit::print(EmitContext& context, const Inst& inst, std::string& text) const {
  // These count their own bytes.
  constexpr Opcode kMeasured[] = {PROBE_LOOP, SET_JUMP, CALL_RETPOLINE, TAIL_RETPOLINE};
  if (context.info.options.system.has(System::kRealMode) && std::ranges::count(kMeasured, inst.opcode) != 0)
    unsupported("stack probes, retpolines and __builtin_setjmp are not supported in 16-bit code");
  TESSERA_MODE::print(context, inst, text);
}

bool X86Emit::print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) const {
  return TESSERA_MODE::print_asm_operand(context, reference, text);
}

std::string_view X86Emit::encode_mnemonic(std::string_view mnemonic, Features /*features*/) const {
  for (const auto& [name, bytes] : kMnemonics)
    if (name == mnemonic) return bytes;
  return {};
}

}  // namespace tessera::TESSERA_MODE
