// The CPUs and profiles that have RV64G, and their features.
#include "setup/cpu_table.h"
#include "targets/riscv/hooks.h"
#include "targets/riscv/target.h"

namespace tessera::riscv {
namespace {

constexpr CpuTable::Cpu kCpus[] = {
    {"generic generic-rv64 native rocket-rv64 sifive-s54 sifive-s76 sifive-u54 sifive-u74 syntacore-scr4-rv64 "
     "syntacore-scr5-rv64 syntacore-scr7",
     "", "m a f d c"},
    {"mips-p8700 sifive-p550 sifive-x280", "", "zba zbb"},
    {"andes-ax25 andes-ax45 andes-ax45mpv andes-nx45 sifive-x390 xiangshan-nanhu", "", "b"},
    {"sifive-p450 sifive-p470 sifive-p670", "", "b unaligned-scalar-mem"},
    {"veyron-v1 xiangshan-kunminghu", "", "b"},
    {"sifive-p870 spacemit-x60 tt-ascalon-d8", "", "b zicond unaligned-scalar-mem"},
};
constexpr CpuTable::Implication kImplications[] = {{"c", "zca zcd"},
                                                   {"zcb zcd", "zca"},
                                                   {"b", "zba zbb zbs"},
                                                   {"rva22u64 rva22s64", "b"},
                                                   {"rva23u64 rva23s64 rvb23u64 rvb23s64", "b zicond"}};
constexpr CpuTable kCpuTable{
    .architecture = "RISC-V",
    .cpus = kCpus,
    .implications = kImplications,
    .known_features =
        "64bit a b c d e f h i m q v relax save-restore forced-atomics no-trailing-seq-cst-fence "
        "unaligned-scalar-mem unaligned-vector-mem rva20s64 rva20u64 rva22s64 rva22u64 rva23s64 rva23u64 "
        "rvb23s64 rvb23u64 rvi20u64",
    // Extensions are many, and the code needs none but those that it declares.
    .known_prefixes = "z s x experimental- reserve-x"};

constexpr FeatureRefusal kRefusals[] = {
    {"experimental-zicfi", "RISC-V's protection of control flow is not supported"},
    {"reserve-x", "reserving a register is not supported on RISC-V"},
    {"zfinx", "floats in integer registers are not supported"},
};

constexpr std::string_view kProtections[] = {"patchable-function-entry", "patchable-function-prefix"};

class Setup final : public SetupHooks {
 public:
  Setup()
      : SetupHooks(
            {.data_layout = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128", .protections = kProtections, .abi = "lp64d"}) {
  }

  Features resolve_features(std::string_view cpu, std::string_view features,
                            std::vector<std::string>& warnings) const override {
    FeatureSet set(kCpuTable);
    set.add_cpu(cpu, warnings);
    set.apply(features, warnings);
    const bool is_whole = set.has("m") && set.has("a") && set.has("f") && set.has("d") && !set.has("e");
    // The baseline has them by "c", so they go with it.
    if (!set.has("c") && features.find("+zca") == std::string_view::npos) set.remove("zca");
    return set.bits(target().feature_names) | refusal_bits(set, kRefusals, !is_whole);
  }

  std::string_view refusal(Features features, const CodeOptions& options) const override {
    if (options.code_model != CodeModel::Small && options.code_model != CodeModel::Medium)
      return "RISC-V has only the code models small (medlow) and medium (medany)";
    if (options.hard_float == false) return "soft floats are not supported on RISC-V";
    if (options.tls_descriptors) return "TLS descriptors are not supported on RISC-V";
    return refusal_for(features, kRefusals, "RISC-V without the extensions M, A, F and D is not supported");
  }

  CpuTraits traits(Features features) const override {
    constexpr UnitMask kShort = units(reg::s0, reg::a5) | units(reg::fs0, reg::fa5);
    return {.frame_pointer = kFramePointer,
            .reserved = unit(reg::zero) | unit(reg::gp) | unit(reg::tp) | unit(kScratch),
            .habits = {.strict_align = (features & feature::unaligned) != 0 ? u8{0} : u8{8},
                       .long_registers = (features & feature::compressed) != 0 ? ~kShort : 0}};
  }
};

}  // namespace

const SetupHooks& setup_hooks() {
  static const Setup hooks;
  return hooks;
}

}  // namespace tessera::riscv
