// The names of CPUs, features and architectures.
#include <algorithm>

#include "setup/cpu_table.h"
#include "targets/arm/lowering_hooks.h"
#include "targets/arm/target.h"

namespace tessera::arm {
namespace {

// Those with no features are too old.
constexpr CpuTable::Cpu kCpus[] = {
    {"generic native "
     "arm1020e arm1020t arm1022e arm10e arm10tdmi arm710t arm720t arm7tdmi arm7tdmi-s arm8 arm810 arm9 arm920 "
     "arm920t arm922t arm926ej-s arm940t arm946e-s arm966e-s arm968e-s arm9e arm9tdmi ep9312 iwmmxt strongarm "
     "strongarm110 strongarm1100 strongarm1110 xscale ",
     "", ""},
    {"arm1136j-s", "", "armv6"},
    {"arm1136jf-s", "", "armv6 vfp2"},
    {"arm1156t2-s", "", "armv6t2"},
    {"arm1156t2f-s", "", "armv6t2 vfp2"},
    {"arm1176jz-s mpcorenovfp", "", "armv6k"},
    {"arm1176jzf-s mpcore", "", "armv6k vfp2"},
    {"cortex-m0 cortex-m0plus cortex-m1 sc000", "", "armv6-m"},
    {"cortex-m23", "", "armv8-m.base"},
    {"cortex-a8", "", "armv7-a trustzone"},
    {"cortex-a9", "cortex-a8", "fp16 mp"},
    {"cortex-a5", "cortex-a9", "vfp4"},
    {"cortex-a7 cortex-a12 cortex-a15 cortex-a17", "cortex-a5", "virtualization"},
    {"krait swift", "", "armv7-a vfp4 hwdiv hwdiv-arm"},
    {"cortex-a32 cortex-a35 cortex-a510 cortex-a53 cortex-a55 cortex-a57 cortex-a710 cortex-a72 cortex-a73 "
     "cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-x1 cortex-x1c "
     "cyclone exynos-m3 exynos-m4 exynos-m5 kryo neoverse-n1 neoverse-n2 neoverse-v1 ",
     "", "armv8-a"},
    {"cortex-r4", "", "armv7-r"},
    {"cortex-r4f", "cortex-r4", "vfp3d16"},
    {"cortex-r5", "cortex-r4f", "hwdiv-arm"},
    {"cortex-r7 cortex-r8", "cortex-r5", "fp16 mp"},
    {"cortex-r52 cortex-r52plus", "", "armv8-r fp-armv8 neon"},
    {"cortex-m3 sc300", "", "armv7-m"},
    {"cortex-m4", "", "armv7e-m vfp4d16sp"},
    {"cortex-m7", "", "armv7e-m fp-armv8d16"},
    {"cortex-m33 cortex-m35p star-mc1", "", "armv8-m.main dsp fp-armv8d16sp"},
    {"cortex-m52 cortex-m55 cortex-m85 star-mc3", "cortex-m33", "fp-armv8d16"},
};

constexpr CpuTable::Implication kImplications[] = {
    {"armv6 armv6j", "v6 dsp"},
    {"armv6k armv6kz", "v6k dsp"},
    {"armv6t2", "v6t2 dsp"},
    {"armv6-m armv6s-m", "v6m mclass"},
    {"armv8-m.base", "v8m hwdiv mclass"},
    {"v8m.main", "v8m"},
    {"v8m", "v6m"},
    {"v7", "v6t2 v6k"},
    {"v6k v6m v6t2", "v6"},
    {"armv7-a armv7ve armv7k armv7s", "v7 dsp vfp3"},  // NEON is optional, and Debian's llc does not assume it
    {"armv7ve", "neon virtualization mp trustzone"},
    {"armv7-r", "v7 dsp hwdiv rclass"},
    {"armv7-m armv7e-m", "v7 hwdiv mclass"},
    {"armv7e-m mve", "dsp"},
    {"armv8-m.main armv8.1-m.main", "v8m.main hwdiv mclass"},
    {"armv8-r", "v8 dsp rclass crc mp virtualization"},
    {"armv8-a armv8.1-a armv8.2-a armv8.3-a armv8.4-a armv8.5-a armv8.6-a armv8.7-a armv8.8-a armv8.9-a armv9-a "
     "armv9.1-a armv9.2-a armv9.3-a armv9.4-a armv9.5-a armv9.6-a armv9.7-a ",
     "v8 dsp neon fp-armv8 crypto crc mp trustzone virtualization"},
    {"v8.1a v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a ", "v8"},
    {"mve.fp", "mve"},
    {"read-tp-hard", "read-tp-tpidruro"},
    {"v8.1m.main", "v8m.main"},
    {"v8 v8m.main", "v7"},
    {"virtualization", "hwdiv hwdiv-arm"},
    {"crypto", "aes sha2"},
    {"aes sha2 dotprod", "neon"},
    {"neon", "vfp3"},
    {"fp-armv8", "fp-armv8d16 fp-armv8sp vfp4"},
    {"fp-armv8d16", "fp-armv8d16sp vfp4d16"},
    {"fp-armv8sp", "fp-armv8d16sp vfp4sp"},
    {"fullfp16", "fp-armv8d16sp"},
    {"fp-armv8d16sp", "vfp4d16sp"},
    {"vfp4", "vfp4d16 vfp4sp vfp3"},
    {"vfp4d16", "vfp4d16sp vfp3d16"},
    {"vfp4sp", "vfp4d16sp vfp3sp"},
    {"vfp4d16sp", "vfp3d16sp fp16"},
    {"vfp3", "vfp3d16 vfp3sp"},
    {"vfp3d16", "vfp3d16sp vfp2"},
    {"vfp3sp", "vfp3d16sp d32"},
    {"vfp3d16sp", "vfp2sp"},
    {"vfp2", "vfp2sp fp64"},
    {"vfp2sp", "fpregs"},
};

// The first few are what a triple may say, and none of LLVM's.
constexpr std::string_view kKnownFeatures =
    "hard_float gnu_library big_endian old_abi "
    "32bit 8msecext a12 a15 a17 a32 a35 a5 a53 a55 a57 a7 a72 a73 a75 a76 a77 a78c a8 a9 aapcs-frame-chain aclass "
    "acquire-release aes armv4 armv4t armv5t armv5te armv5tej armv6 armv6-m armv6j armv6k armv6kz armv6s-m "
    "armv6t2 armv7-a armv7-m armv7-r armv7e-m armv7k armv7s armv7ve armv8-a armv8-m.base armv8-m.main armv8-r "
    "armv8.1-a armv8.1-m.main armv8.2-a armv8.3-a armv8.4-a armv8.5-a armv8.6-a armv8.7-a armv8.8-a armv8.9-a "
    "armv9-a armv9.1-a armv9.2-a armv9.3-a armv9.4-a armv9.5-a armv9.6-a armv9.7-a atomics-32 avoid-movs-shop "
    "avoid-muls avoid-partial-cpsr bf16 big-endian-instructions branch-align-64 cde cdecp0 cdecp1 cdecp2 cdecp3 "
    "cdecp4 cdecp5 cdecp6 cdecp7 cheap-predicable-cpsr clrbhb cortex-a510 cortex-a710 cortex-a78 cortex-a78ae "
    "cortex-x1 cortex-x1c crc crypto d32 db dfb disable-postra-scheduler dont-widen-vmovs dotprod dsp "
    "execute-only expand-fp-mlx exynos fix-cmse-cve-2021-35465 fix-cortex-a57-aes-1742098 fp-armv8 fp-armv8d16 "
    "fp-armv8d16sp fp-armv8sp fp16 fp16fml fp64 fpao fpregs fpregs16 fpregs64 fullfp16 fuse-aes fuse-literals "
    "harden-sls-blr harden-sls-nocomdat harden-sls-retbr hwdiv hwdiv-arm i8mm iwmmxt iwmmxt2 krait kryo lob "
    "long-calls loop-align m3 m55 m7 m85 mclass mp muxed-units mve mve.fp mve1beat mve2beat mve4beat neon "
    "neon-fpmovs neonfp neoverse-v1 no-branch-predictor no-bti-at-return-twice no-movt no-neg-immediates noarm "
    "nonpipelined-vfp pacbti perfmon prefer-ishst prefer-vmovsr prof-unpr r4 r5 r52 r52plus r7 ras rclass "
    "read-tp-hard read-tp-tpidrprw read-tp-tpidruro read-tp-tpidrurw reserve-r9 ret-addr-stack sb sha2 slow-fp-brcc "
    "slow-load-D-subreg slow-odd-reg slow-vdup32 slow-vgetlni32 slowfpvfmx slowfpvmlx soft-float splat-vfp-neon "
    "strict-align swift thumb-mode thumb2 trustzone use-mipipeliner use-misched v4t v5t v5te v6 v6k v6m v6t2 v7 "
    "v7clrex v8 v8.1a v8.1m.main v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v8m v8m.main v9.1a v9.2a v9.3a "
    "v9.4a v9.5a v9.6a v9.7a v9a vfp2 vfp2sp vfp3 vfp3d16 vfp3d16sp vfp3sp vfp4 vfp4d16 vfp4d16sp vfp4sp "
    "virtualization vldn-align vmlx-forwarding vmlx-hazards wide-stride-vfp xscale zcz ";

constexpr CpuTable kTable{"ARM", kCpus, kImplications, kKnownFeatures,
                          "cortex-a32 cortex-a35 cortex-a5 cortex-a510 cortex-a53 cortex-a55 cortex-a7 cortex-a8 "
                          "cortex-m7 cortex-m85 cortex-r52"};

// What a triple has after "arm" or "thumb". The first that it starts with counts.
constexpr std::pair<std::string_view, std::string_view> kVersions[] = {{"v6m", "armv6-m"},
                                                                       {"v6sm", "armv6-m"},
                                                                       {"v6k", "armv6k"},
                                                                       {"v6t2", "armv6t2"},
                                                                       {"v6", "armv6"},
                                                                       {"v7em", "armv7e-m"},
                                                                       {"v7m", "armv7-m"},
                                                                       {"v7r", "armv7-r"},
                                                                       {"v7ve", "armv7ve"},
                                                                       {"v7", "armv7-a"},
                                                                       {"v8m.base", "armv8-m.base"},
                                                                       {"v8m", "armv8-m.main"},
                                                                       {"v8.1m", "armv8.1-m.main"},
                                                                       {"v8r", "armv8-r"},
                                                                       {"v8", "armv8-a"},
                                                                       {"v9", "armv8-a"}};

constexpr FeatureRefusal kRefusals[] = {
    {"big_endian", "big-endian ARM is not supported"},
    {"old_abi", "the ABI from before the EABI is not supported"},
    {"thumb1_floats", "Thumb-1 with the hard-float ABI is not supported"},
    {"thumb1_chain", "Thumb-1 with the feature aapcs-frame-chain is not supported"},
    {"read-tp-tpidrurw", "a thread pointer other than tpidruro is not supported"},
    {"read-tp-tpidrprw", "a thread pointer other than tpidruro is not supported"},
};

constexpr std::string_view kEntrances[] = {"interrupt", "cmse_nonsecure_entry"};

class Setup final : public SetupHooks {
 public:
  Setup()
      : SetupHooks({.data_layout = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
                    .protections = kEntrances,
                    .refused_traits = System::kUnwindsByDwarf,
                    .has_soft_float = true}) {}

  std::string triple_features(const CodeOptions& options, std::string_view cpu) const override;
  Features resolve_features(std::string_view cpu, std::string_view features,
                            std::vector<std::string>& warnings) const override;
  std::string_view refusal(Features features, const CodeOptions& options) const override;
  CpuTraits traits(Features features) const override;
};

}  // namespace

// As in llc, a CPU that is named takes the place of the triple's version.
std::string Setup::triple_features(const CodeOptions& options, std::string_view cpu) const {
  const std::string_view triple = options.triple, machine = triple.substr(0, triple.find('-'));
  const auto mentions = [&](std::string_view word) { return triple.find(word) != std::string_view::npos; };
  std::string list = machine.starts_with("thumb") ? "thumb-mode," : "";
  const std::string_view version = machine.substr(std::min(machine.find('v'), machine.size()));
  const auto* known = std::ranges::find_if(kVersions, [&](const auto& row) { return version.starts_with(row.first); });
  if (known != std::end(kVersions) && (cpu.empty() || cpu == "generic" || cpu == "native"))
    list.append(known->second).append(",");
  if (options.hard_float.value_or(mentions("eabihf"))) list += "hard_float,";
  if (mentions("gnueabi") || mentions("musleabi")) list += "gnu_library,";
  if (machine.ends_with("eb")) list += "big_endian,";
  if (triple.ends_with("-gnu")) list += "old_abi,";
  return list;
}

Features Setup::resolve_features(std::string_view cpu, std::string_view features,
                                 std::vector<std::string>& warnings) const {
  FeatureSet set(kTable);
  set.add_cpu(cpu, warnings);
  set.apply(features, warnings);
  const auto derive = [&](std::string_view name, bool holds) {
    if (holds) set.add(name);
  };
  const bool is_m = set.has("mclass"), thumb = is_m || set.has("thumb-mode");
  const bool thumb1 = thumb && !set.has("v6t2"), baseline = thumb1 && set.has("v8m");
  if (set.has("soft-float")) set.remove("fpregs");
  derive("thumb1_floats", thumb1 && set.has("hard_float") && set.has("fpregs"));
  derive("thumb1_chain", thumb1 && set.has("aapcs-frame-chain"));
  if (thumb1)
    for (const std::string_view name : {"fpregs", "dsp"}) set.remove(name);
  if (!set.has("fpregs"))
    for (const std::string_view name : {"hard_float", "fp16", "d32"}) set.remove(name);
  derive(thumb ? "thumb-mode" : "arm_mode", true);
  derive(thumb1 ? "only_thumb1" : "wide_instructions", true);
  derive("thumb1_of_v8", baseline);
  derive("strict-align", thumb1 && is_m);
  derive("has_movt", (set.has("v6t2") || baseline) && (!set.has("no-movt") || set.has("execute-only")));
  derive("has_barriers", !thumb1 || is_m);
  derive("exclusive_words", !thumb1 || baseline);
  derive("exclusive_bytes", thumb1 ? baseline : set.has("v6k"));
  derive("exclusive_pairs", !thumb1 && !is_m && set.has("v6k"));
  derive("status_registers", !thumb1 && !is_m);
  derive("sync_routines", is_m ? thumb1 && set.has("atomics-32") : !set.has("v7"));
  derive("can_divide", set.has(thumb ? "hwdiv" : "hwdiv-arm"));
  derive("double_precision", set.has("vfp2sp") && set.has("fp64"));
  return set.bits(target().feature_names) | refusal_bits(set, kRefusals, !set.has("v6"));
}

std::string_view Setup::refusal(Features features, const CodeOptions& options) const {
  if ((features & feature::execute_only) != 0 && options.relocation != Relocation::Static)
    return "execute-only code that is position-independent is not supported";
  if (options.tls_descriptors) return "descriptors for thread-local variables are not supported on ARM";
  return refusal_for(features, kRefusals,
                     "cores older than ARMv6 are not supported: name a newer one in the triple, as in "
                     "armv7-linux-gnueabihf, or with -mcpu");
}

// Without a wide jump or a literal, only a saved link register lets Thumb-1 branch far.
CpuTraits Setup::traits(Features features) const {
  const auto is_on = [&](Features feature) { return (features & feature) != 0; };
  constexpr u8 kWord = 4;
  return {.frame_pointer = frame_pointer_for(features),
          .reserved = unit(reg::pc) | (is_on(feature::d32) ? 0 : kUpperDoubles) |
                      (is_on(feature::reserve_r9) ? unit(reg::r9) : 0) | (is_on(feature::thumb1) ? kHighRegisters : 0),
          .habits = {.strict_align = is_on(feature::strict_align) ? kWord : u8{0},
                     .least_slot_align = is_on(feature::thumb1) ? kWord : u8{1},
                     .least_neighbours = 2,
                     .long_registers = is_on(feature::thumb) ? kHighRegisters : 0,
                     .has_far_jump = is_on(feature::wide_set),
                     .has_tables_in_code = is_on(feature::thumb) && !is_on(feature::execute_only),
                     .has_sync_routines = is_on(feature::sync_routines),
                     .frame_at_entry = is_on(feature::execute_only) && !is_on(feature::movt)}};
}

const SetupHooks& setup_hooks() {
  static const Setup hooks;
  return hooks;
}

}  // namespace tessera::arm
