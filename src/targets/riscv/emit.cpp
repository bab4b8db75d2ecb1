// What emission needs to know of RISC-V, apart from how each instruction is encoded and printed.
#include <fmt/core.h>

#include <algorithm>

#include "finish/format/formats.h"
#include "finish/outline/hooks.h"
#include "object/byte_writer.h"
#include "targets/riscv/encoder.h"
#include "targets/riscv/target.h"

namespace tessera::riscv {
namespace {

constexpr UnwindStep kEntryState[] = {{UnwindStep::Kind::Cfa, number_of(reg::sp), 0}};
constexpr RelocType kSecondHalves[] = {R_RISCV_PCREL_LO12_I, R_RISCV_PCREL_LO12_S};
constexpr std::string_view kNopBytes("\x13\0\0\0", 4), kShortNopBytes("\x01\0", 2);

constexpr std::string_view kStubBytes("\x17\x03\0\0\x67\0\x03\0", 8);  // auipc t1, 0; jr t1

class RiscvArchitecture final : public Architecture {
 public:
  constexpr RiscvArchitecture()
      : Architecture({.elf_machine = EM_RISCV,
                      .elf_flags = EF_RISCV_FLOAT_ABI_DOUBLE,
                      .unwind_section_type = SHT_PROGBITS,
                      .pointer_bytes = 8,
                      .big_endian = false,
                      .unwind = {1, -8, number_of(reg::ra), kEntryState},
                      .markers = {"$x", "$x", "$d"},
                      .second_halves = kSecondHalves,
                      .hides_code_distances = true,
                      .short_call = {R_RISCV_JAL, kJumpReach, kStubBytes, R_RISCV_CALL_PLT}}) {}

  // Padding ends at a whole instruction, though after data it may not start at one.
  void fill_with_nops(std::span<u8> bytes) const override {
    std::fill_n(bytes.begin(), bytes.size() % 2, 0);
    if (bytes.size() % 4 >= 2) std::ranges::copy(kShortNopBytes, &bytes[bytes.size() % 2]);
    for (size_t at = bytes.size() % 4; at < bytes.size(); at += 4) std::ranges::copy(kNopBytes, &bytes[at]);
  }
  void fill_with_compact_nops(std::span<u8> bytes) const override { fill_with_nops(bytes); }

  RelocType data_relocation(unsigned bytes, bool relative) const override {
    if (bytes == 4) return relative ? R_RISCV_32_PCREL : R_RISCV_32;
    return bytes == 8 && !relative ? R_RISCV_64 : R_RISCV_NONE;
  }

  bool is_distance(RelocType type) const override {
    return type == R_RISCV_CALL_PLT || type == R_RISCV_JAL || type == R_RISCV_BRANCH || type == R_RISCV_RVC_JUMP ||
           type == R_RISCV_RVC_BRANCH;
  }
  void apply(RelocType type, u8* field, i64 distance) const override { set_distance(type, field, distance); }
  void lengthen(Branch& forms) const override { lengthen_branch(forms); }

  // Thread-local variables keep their own symbols anyway.
  bool may_use_section(RelocType type) const override { return type != R_RISCV_GOT_HI20; }
};

constexpr RiscvArchitecture kArchitecture;

// What a module with these features needs of a processor, as the ABI spells it. GNU ld refuses a name that it does not
// know, as 2.40 does not know Zicond, so that is left out.
std::string isa_name(Features features) {
  constexpr std::pair<Features, std::string_view> kParts[] = {
      {0, "rv64i2p1_m2p0_a2p1_f2p2_d2p2"}, {feature::compressed, "_c2p0"}, {0, "_zicsr2p0_zifencei2p0"},
      {feature::zba, "_zba1p0"},           {feature::zbb, "_zbb1p0"},      {feature::zbs, "_zbs1p0"}};
  std::string name;
  for (const auto& [needed, part] : kParts)
    if ((features & needed) == needed) name += part;
  return name;
}

void add_attributes(Features features, object::ObjectFile& file) {
  constexpr std::string_view kVendor("riscv", sizeof "riscv");
  constexpr u8 kFile = 1, kStackAlign = 4, kIsa = 5;
  const std::string attributes = std::string{kStackAlign, 16, kIsa} + isa_name(features) + '\0';
  std::string bytes = "A";
  object::ByteWriter out(bytes, false);
  out.integer(4 + kVendor.size() + 5 + attributes.size(), 4);
  out.bytes(kVendor);
  out.byte(kFile);
  out.integer(5 + attributes.size(), 4);
  out.bytes(attributes);
  file.add(object::Atom{.section = file.section({".riscv.attributes", object::Section::Kind::Attributes}),
                        .size = bytes.size(),
                        .bytes = file.arena.copy(object::as_bytes(bytes))});
}

constexpr outline::Hooks kOutlining({CALL, TAIL, RET, reg::sp, reg::ra, unit(kScratch)});

class Emission final : public EmitHooks {
 public:
  constexpr Emission()
      : EmitHooks({.function_align_log2 = 2,
                   .least_function_align_log2 = 2,
                   .comment = "#",
                   .assembler = "riscv64-linux-gnu-as",
                   .loop_align_log2 = 0,
                   .text_branch_reach = 1 << 18,
                   .compact = feature::compressed,
                   .modes = {".option norvc", ".option rvc"}}) {}

  const Architecture& architecture() const override { return kArchitecture; }
  const ObjectFormat& format() const override { return elf_format(); }
  const UnwindFormat& unwinding() const override { return dwarf_unwinding(); }
  const outline::Hooks* outlining() const override { return &kOutlining; }

  std::string preamble(const Module& /*module*/, const CodeOptions& options, Features features) const override {
    std::string text = fmt::format(".attribute\tarch, \"{}\"\n\t.option\tnorelax\n\t.option\t{}", isa_name(features),
                                   options.relocation == Relocation::Static ? "nopic" : "pic");
    const std::span<const std::string_view> names = target().feature_names;
    for (size_t bit = std::countr_zero(feature::v); bit < names.size(); ++bit)
      if ((features >> bit & 1) != 0) text += fmt::format("\n\t.option\tarch, +{}", names[bit]);
    return text;
  }
  void describe(const Module& /*module*/, const CodeOptions& /*options*/, Features features,
                object::ObjectFile& file) const override {
    if ((features & feature::compressed) != 0) file.elf_flags = EF_RISCV_RVC;
    add_attributes(features, file);
  }

  void encode(EmitContext& context, const Inst& inst) const override { riscv::encode(context, inst); }
  void print(EmitContext& context, const Inst& inst, std::string& text) const override {
    riscv::print(context, inst, text);
  }
  bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) const override {
    return riscv::print_asm_operand(context, reference, text);
  }
  std::string_view dialect_directive(bool /*intel*/) const override { return {}; }
  std::string_view encode_mnemonic(std::string_view mnemonic, Features features) const override {
    if (mnemonic != "nop") return {};
    return (features & feature::compressed) != 0 ? kShortNopBytes : kNopBytes;
  }
};

constexpr Emission kHooks;

}  // namespace

const EmitHooks& emit_hooks() { return kHooks; }

}  // namespace tessera::riscv
