// What emission needs to know of x86, as far as its modes and systems agree.
#pragma once

#include "finish/emit/emit_hooks.h"
#include "finish/format/formats.h"

namespace tessera::TESSERA_MODE {

class X86Architecture : public Architecture {
 public:
  using Architecture::Architecture;
  void fill_with_nops(std::span<u8> bytes) const override;

 protected:
  ~X86Architecture() = default;
};

class X86Emit : public EmitHooks {
 public:
  constexpr X86Emit(const Architecture& architecture, std::string_view assembler)
      : EmitHooks({.function_align_log2 = 4,
                   .least_function_align_log2 = 0,
                   .comment = "#",
                   .assembler = assembler,
                   .type_symbol = "__cfi_"}),
        architecture_(architecture) {}

  const Architecture& architecture() const override { return architecture_; }
  const ObjectFormat& format() const override { return elf_format(); }
  const UnwindFormat& unwinding() const override { return dwarf_unwinding(); }
  const outline::Hooks* outlining() const override;
  Property protection(const Module& module) const override;
  std::string preamble(const Module& module, const CodeOptions& options, Features features) const override;
  std::string type_mark(const Module& module, std::optional<u32> type_id, u32 room, u32 align) const override;
  void encode(EmitContext& context, const Inst& inst) const override;
  void print(EmitContext& context, const Inst& inst, std::string& text) const override;
  bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) const override;
  std::string_view dialect_directive(bool intel) const override {
    return intel ? ".intel_syntax noprefix" : ".att_syntax prefix";
  }
  std::string_view encode_mnemonic(std::string_view mnemonic, Features features) const override;

 private:
  const Architecture& architecture_;
};

}  // namespace tessera::TESSERA_MODE
