// The system registers of llvm.read_register and llvm.write_register, by name or by their five fields.
#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <string>

#include "lower/intrinsic/instructions.h"
#include "support/error.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

using SystemFields = std::array<unsigned, 5>;  // op0, op1, CRn, CRm, op2

struct SystemRow {
  u8 op0, op1, n, m;
  std::string_view names;  // by op2
};

constexpr SystemRow kSystemRegisters[] = {
    {2, 0, 0, 2, "- - mdscr_el1"},
    {2, 0, 1, 0, "- - - - oslar_el1"},
    {2, 0, 1, 1, "- - - - oslsr_el1"},
    {2, 3, 0, 1, "mdccsr_el0"},
    {2, 3, 0, 4, "dbgdtr_el0"},
    {3, 0, 0, 0, "midr_el1 - - - - mpidr_el1 revidr_el1"},
    {3, 0, 0, 4,
     "id_aa64pfr0_el1 id_aa64pfr1_el1 id_aa64pfr2_el1 - id_aa64zfr0_el1 id_aa64smfr0_el1 - id_aa64fpfr0_el1"},
    {3, 0, 0, 5, "id_aa64dfr0_el1 id_aa64dfr1_el1 id_aa64dfr2_el1 - id_aa64afr0_el1 id_aa64afr1_el1"},
    {3, 0, 0, 6, "id_aa64isar0_el1 id_aa64isar1_el1 id_aa64isar2_el1 id_aa64isar3_el1"},
    {3, 0, 0, 7, "id_aa64mmfr0_el1 id_aa64mmfr1_el1 id_aa64mmfr2_el1 id_aa64mmfr3_el1 id_aa64mmfr4_el1"},
    {3, 0, 1, 0, "sctlr_el1 actlr_el1 cpacr_el1 - - rgsr_el1 gcr_el1"},
    {3, 0, 1, 2, "zcr_el1 - - - smpri_el1 - smcr_el1"},
    {3, 0, 2, 0, "ttbr0_el1 ttbr1_el1 tcr_el1"},
    {3, 0, 2, 1, "apiakeylo_el1 apiakeyhi_el1 apibkeylo_el1 apibkeyhi_el1"},
    {3, 0, 2, 2, "apdakeylo_el1 apdakeyhi_el1 apdbkeylo_el1 apdbkeyhi_el1"},
    {3, 0, 2, 3, "apgakeylo_el1 apgakeyhi_el1"},
    {3, 0, 2, 5, "gcscr_el1 gcspr_el1 gcscre0_el1"},
    {3, 0, 4, 0, "spsr_el1 elr_el1"},
    {3, 0, 4, 1, "sp_el0"},
    {3, 0, 4, 2, "spsel - currentel pan uao"},
    {3, 0, 4, 6, "icc_pmr_el1"},
    {3, 0, 5, 1, "afsr0_el1 afsr1_el1"},
    {3, 0, 5, 2, "esr_el1"},
    {3, 0, 5, 6, "tfsr_el1 tfsre0_el1"},
    {3, 0, 6, 0, "far_el1"},
    {3, 0, 7, 4, "par_el1"},
    {3, 0, 9, 14, "- pmintenset_el1 pmintenclr_el1 - - - pmmir_el1"},
    {3, 0, 10, 2, "mair_el1"},
    {3, 0, 10, 3, "amair_el1"},
    {3, 0, 12, 0, "vbar_el1 rvbar_el1 rmr_el1"},
    {3, 0, 12, 1, "isr_el1 disr_el1"},
    {3, 0, 12, 8, "icc_iar0_el1 icc_eoir0_el1 - icc_bpr0_el1 icc_ap0r0_el1 icc_ap0r1_el1 icc_ap0r2_el1 icc_ap0r3_el1"},
    {3, 0, 12, 9, "icc_ap1r0_el1 icc_ap1r1_el1 icc_ap1r2_el1 icc_ap1r3_el1"},
    {3, 0, 12, 11, "- icc_dir_el1 - icc_rpr_el1 - icc_sgi1r_el1 icc_asgi1r_el1 icc_sgi0r_el1"},
    {3, 0, 12, 12,
     "icc_iar1_el1 icc_eoir1_el1 - icc_bpr1_el1 icc_ctlr_el1 icc_sre_el1 icc_igrpen0_el1 icc_igrpen1_el1"},
    {3, 0, 13, 0, "- contextidr_el1 - - tpidr_el1"},
    {3, 0, 14, 1, "cntkctl_el1"},
    {3, 1, 0, 0, "ccsidr_el1 clidr_el1 - - gmid_el1 - smidr_el1 aidr_el1"},
    {3, 2, 0, 0, "csselr_el1"},
    {3, 3, 0, 0, "- ctr_el0 - - - - - dczid_el0"},
    {3, 3, 2, 4, "rndr rndrrs"},
    {3, 3, 2, 5, "- gcspr_el0"},
    {3, 3, 4, 2, "nzcv daif svcr - - dit ssbs tco"},
    {3, 3, 4, 4, "fpcr fpsr fpmr"},
    {3, 3, 4, 5, "dspsr_el0 dlr_el0"},
    {3, 3, 9, 12, "pmcr_el0 pmcntenset_el0 pmcntenclr_el0 pmovsclr_el0 pmswinc_el0 pmselr_el0 pmceid0_el0 pmceid1_el0"},
    {3, 3, 9, 13, "pmccntr_el0 pmxevtyper_el0 pmxevcntr_el0"},
    {3, 3, 9, 14, "pmuserenr_el0 - - pmovsset_el0"},
    {3, 3, 13, 0, "- - tpidr_el0 tpidrro_el0 - tpidr2_el0"},
    {3, 3, 14, 0, "cntfrq_el0 cntpct_el0 cntvct_el0 - - cntpctss_el0 cntvctss_el0"},
    {3, 3, 14, 2, "cntp_tval_el0 cntp_ctl_el0 cntp_cval_el0"},
    {3, 3, 14, 3, "cntv_tval_el0 cntv_ctl_el0 cntv_cval_el0"},
    {3, 3, 14, 15, "- - - - - - - pmccfiltr_el0"},
    {3, 4, 0, 0, "vpidr_el2 - - - - vmpidr_el2"},
    {3, 4, 1, 0, "sctlr_el2 actlr_el2"},
    {3, 4, 1, 1, "hcr_el2 mdcr_el2 cptr_el2 hstr_el2 - - - hacr_el2"},
    {3, 4, 1, 2, "zcr_el2 - - - - smprimap_el2 smcr_el2"},
    {3, 4, 1, 5, "nvhcr_el2 nvhcrx_el2"},
    {3, 4, 2, 0, "ttbr0_el2 ttbr1_el2 tcr_el2"},
    {3, 4, 2, 1, "vttbr_el2 - vtcr_el2"},
    {3, 4, 2, 5, "gcscr_el2 gcspr_el2"},
    {3, 4, 4, 0, "spsr_el2 elr_el2"},
    {3, 4, 4, 1, "sp_el1"},
    {3, 4, 4, 3, "spsr_irq spsr_abt spsr_und spsr_fiq"},
    {3, 4, 5, 1, "afsr0_el2 afsr1_el2"},
    {3, 4, 5, 2, "esr_el2 - - vsesr_el2"},
    {3, 4, 5, 6, "tfsr_el2"},
    {3, 4, 6, 0, "far_el2 - - - hpfar_el2"},
    {3, 4, 10, 2, "mair_el2"},
    {3, 4, 10, 3, "amair_el2"},
    {3, 4, 12, 0, "vbar_el2 rvbar_el2 rmr_el2"},
    {3, 4, 12, 1, "- vdisr_el2"},
    {3, 4, 12, 9, "- - - - - icc_sre_el2"},
    {3, 4, 13, 0, "- contextidr_el2 tpidr_el2"},
    {3, 4, 14, 0, "- - - cntvoff_el2 cntscale_el2 cntiscale_el2 cntpoff_el2 cntvfrq_el2"},
    {3, 4, 14, 1, "cnthctl_el2"},
    {3, 4, 14, 2, "cnthp_tval_el2 cnthp_ctl_el2 cnthp_cval_el2"},
    {3, 4, 14, 3, "cnthv_tval_el2 cnthv_ctl_el2 cnthv_cval_el2"},
    {3, 6, 1, 0, "sctlr_el3 actlr_el3"},
    {3, 6, 1, 1, "scr_el3 - cptr_el3"},
    {3, 6, 1, 2, "zcr_el3 - - - - - smcr_el3"},
    {3, 6, 1, 3, "- mdcr_el3"},
    {3, 6, 2, 0, "ttbr0_el3 - tcr_el3"},
    {3, 6, 2, 5, "gcscr_el3 gcspr_el3"},
    {3, 6, 4, 0, "spsr_el3 elr_el3"},
    {3, 6, 4, 1, "sp_el2"},
    {3, 6, 5, 1, "afsr0_el3 afsr1_el3"},
    {3, 6, 5, 2, "esr_el3 - - vsesr_el3"},
    {3, 6, 5, 6, "tfsr_el3"},
    {3, 6, 6, 0, "far_el3"},
    {3, 6, 10, 2, "mair_el3"},
    {3, 6, 10, 3, "amair_el3"},
    {3, 6, 12, 0, "vbar_el3 rvbar_el3 rmr_el3"},
    {3, 6, 12, 1, "- vdisr_el3"},
    {3, 6, 12, 12, "- - - - icc_ctlr_el3 icc_sre_el3 - icc_igrpen1_el3"},
    {3, 6, 13, 0, "- - tpidr_el3"},
    {3, 7, 14, 2, "cntps_tval_el1 cntps_ctl_el1 cntps_cval_el1"},
};

// The parts of the processor's state that take a constant of four bits.
struct StatePart {
  std::string_view name;
  u8 op1, op2;
};
constexpr StatePart kStateParts[] = {{"uao", 0, 3}, {"pan", 0, 4}, {"spsel", 0, 5},   {"ssbs", 3, 1},
                                     {"dit", 3, 2}, {"tco", 3, 4}, {"daifset", 3, 6}, {"daifclr", 3, 7}};

// Takes what comes before the separator from `text`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

// Such as "3:3:4:2:1" and "s3_3_c4_c2_1".
std::optional<SystemFields> parse_fields(std::string_view name) {
  constexpr SystemFields kLimits = {4, 8, 16, 16, 8};
  const char separator = name.starts_with('s') ? '_' : ':';
  SystemFields fields = {};
  for (size_t i = 0; i < fields.size(); ++i) {
    std::string_view field = take_until(name, separator);
    field.remove_prefix(std::min(field.find_first_not_of("sc"), field.size()));
    const auto [end, error] = std::from_chars(field.begin(), field.end(), fields[i]);
    if (error != std::errc() || end != field.end() || fields[i] >= kLimits[i]) return std::nullopt;
  }
  return name.empty() ? std::optional(fields) : std::nullopt;
}

std::optional<SystemFields> find_fields(std::string_view name) {
  for (auto [op0, op1, n, m, names] : kSystemRegisters)
    for (unsigned op2 = 0; !names.empty(); ++op2)
      if (take_until(names, ' ') == name && name != "-") return SystemFields{op0, op1, n, m, op2};
  return parse_fields(name);
}

// `value` is the first operand, unless it is none.
Nodes use_with_numbers(Lowering& lowering, std::string_view name, std::span<const Type> results, NodeId value,
                       std::span<const unsigned> numbers) {
  Vec<NodeId> args(lowering.arena);
  if (value) args.push_back(lowering.resize(Op::ZExt, kI64, value));
  for (const unsigned each : numbers) args.push_back(lowering.constant(kI32, each));
  return use_named_instruction(lowering, name, results, args);
}

}  // namespace

NodeId access_system_register(Lowering& lowering, const IntrinsicCall& call, std::string_view given) {
  std::string name(given);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const NodeId value = call.args.size() > 1 ? call.args[1] : NodeId();
  const auto read = [&](std::string_view instruction, std::span<const unsigned> numbers) {
    return lowering.resize(Op::ZExt, call.type, use_with_numbers(lowering, instruction, {&kI64, 1}, {}, numbers)[0]);
  };
  if (name == "pc" && !value) return read("llvm.aarch64.read.pc", {});
  if (name == "x18" || name == "w18") {  // the one general register that is never allocated
    constexpr unsigned kNumber[] = {18};
    if (!value) return read("llvm.aarch64.read.general", kNumber);
    use_with_numbers(lowering, "llvm.aarch64.write.general", {}, value, kNumber);
    return {};
  }

  const StatePart* part = std::ranges::find(kStateParts, name, &StatePart::name);
  if (value && part != std::end(kStateParts)) {
    const u64 bits = lowering.constant_value(value).value_or(-1);
    if (bits > 15) unsupported("{} of the register '{}' needs a constant from 0 to 15", call.name, given);
    const unsigned numbers[] = {part->op1, static_cast<unsigned>(bits), part->op2};
    use_with_numbers(lowering, "llvm.aarch64.write.state", {}, {}, numbers);
    return {};
  }

  const std::optional<SystemFields> fields = find_fields(name);
  if (!fields || (value ? lowering.type_of(value) : call.type).bits() > 64)
    unsupported("{} of the register '{}' is not supported", call.name, given);
  if (!value) return read("llvm.aarch64.read.system", *fields);
  use_with_numbers(lowering, "llvm.aarch64.write.system", {}, value, *fields);
  return {};
}

}  // namespace tessera::aarch64
