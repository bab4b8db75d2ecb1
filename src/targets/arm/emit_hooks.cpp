// What emission needs to know of ARM, apart from how each instruction is encoded and printed.
#include "finish/format/formats.h"
#include "finish/outline/hooks.h"
#include "targets/arm/encoder.h"
#include "targets/arm/hooks.h"

namespace tessera::arm {
namespace {

using namespace std::string_view_literals;

// Instructions that inline assembly often holds alone, in ARM and in Thumb.
constexpr std::string_view kMnemonics[][3] = {{"nop", "\x00\xF0\x20\xE3"sv, "\x00\xBF"sv},
                                              {"yield", "\x01\xF0\x20\xE3", "\x10\xBF"},
                                              {"wfe", "\x02\xF0\x20\xE3", "\x20\xBF"},
                                              {"wfi", "\x03\xF0\x20\xE3", "\x30\xBF"},
                                              {"sev", "\x04\xF0\x20\xE3", "\x40\xBF"}};

class Outlining final : public outline::Hooks {
 public:
  constexpr Outlining() : Hooks({BL, TAIL, RET, reg::sp, reg::lr, unit(reg::r12), kMayChangeFlags}) {}

  void refine(const Inst& inst, outline::Nature& nature) const override {
    using outline::Role;
    if (inst.opcode == POP)
      nature = {(inst[0].imm & unit(reg::pc)) != 0 ? Role::Exit : Role::Epilogue, 0,
                static_cast<UnitMask>(inst[0].imm)};
    if (inst.opcode == VPOP) nature = {Role::Epilogue};
    if (inst.opcode == PUSH) nature.reads = inst[0].imm;
    if (inst.opcode == VPUSH || is_placers_own(inst)) nature = {};
    if (has_literal(inst) || is_predicated(inst)) nature.role = Role::Fixed;
    if (is_predicated(inst)) nature.writes = 0;
  }

 private:
  static bool is_placers_own(const Inst& inst) {
    constexpr Opcode kOpcodes[] = {IT,   LABEL, ISLAND,  SHORE,    WORD_s,   WORD_i,
                                   SKIP, DATA,  CASE_i8, CASE_i16, FAR_JUMP, WIDE_JUMP};
    return std::ranges::count(kOpcodes, inst.opcode) != 0;
  }
};

constexpr Outlining kOutlining;

class Emission final : public EmitHooks {
 public:
  constexpr Emission()
      : EmitHooks({.function_align_log2 = 2,
                   .least_function_align_log2 = 2,
                   .comment = "@",
                   .assembler = "arm-linux-gnueabihf-as",
                   .loop_align_log2 = 0,
                   .compact = feature::thumb,
                   .modes = {".arm", ".thumb"},
                   .execute_only = feature::execute_only}) {}

  const Architecture& architecture() const override { return arm::architecture(); }
  const ObjectFormat& format() const override { return elf_format(); }
  const UnwindFormat& unwinding() const override { return indexed_unwinding(); }
  const outline::Hooks* outlining() const override { return &kOutlining; }
  std::string preamble(const Module& module, const CodeOptions& options, Features features) const override {
    return attribute_directives(module, options, features);
  }
  void describe(const Module& module, const CodeOptions& options, Features features,
                object::ObjectFile& file) const override {
    add_attributes(module, options, features, file);
  }

  void encode(EmitContext& context, const Inst& inst) const override { arm::encode(context, inst); }
  void print(EmitContext& context, const Inst& inst, std::string& text) const override {
    arm::print(context, inst, text);
  }

  bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) const override {
    return arm::print_asm_operand(context, reference, text);
  }
  std::string_view dialect_directive(bool /*intel*/) const override { return {}; }
  std::string_view encode_mnemonic(std::string_view mnemonic, Features features) const override {
    if ((features & (feature::v6t2 | feature::mclass)) == 0) return {};
    for (const auto& [name, in_arm, in_thumb] : kMnemonics)
      if (name == mnemonic) return (features & feature::thumb) != 0 ? in_thumb : in_arm;
    return {};
  }
};

constexpr Emission kHooks;

}  // namespace

const EmitHooks& emit_hooks() { return kHooks; }

}  // namespace tessera::arm
