// The names of CPUs and features.
#include <algorithm>

#include "setup/cpu_table.h"
#include "targets/x86/lowering_hooks.h"
#include "targets/x86/target.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace tessera::TESSERA_MODE {
namespace {

// Marks a function that lacks what all code here assumes.
constexpr Features kBelowBaseline = Features{1} << 63;

constexpr CpuTable::Cpu kCpus[] = {
    {"generic i686 pentiumpro pentium2 pentium3 pentium3m c3-2 athlon athlon-tbird athlon-4 athlon-xp athlon-mp", "",
     kLongMode ? "sse2 x87 cmov vzeroupper" : "x87 cmov vzeroupper"},
    {"x86-64 pentium4 pentium4m pentium-m", "", "sse2"},
    {"prescott yonah", "x86-64", "sse3"},
    {"x86-64-v2 nehalem corei7", "x86-64", "sse4.2 popcnt cx16 crc32"},
    {"x86-64-v3", "x86-64-v2", "avx2 fma f16c lzcnt bmi bmi2 movbe xsave"},
    {"x86-64-v4", "x86-64-v3", "avx512f"},
    {"nocona", "x86-64", "sse3 cx16"},
    {"core2", "nocona", "ssse3"},
    {"penryn", "core2", "sse4.1"},
    {"atom bonnell", "core2", "movbe"},
    {"westmere", "nehalem", "pclmul"},
    {"silvermont slm", "westmere", "movbe prfchw"},
    {"goldmont goldmont-plus", "silvermont", "xsave aes sha"},
    {"tremont", "goldmont", "gfni"},
    {"sandybridge corei7-avx", "westmere", "avx xsave"},
    {"ivybridge core-avx-i", "sandybridge", "f16c"},
    {"haswell core-avx2", "x86-64-v3", "pclmul"},
    {"broadwell", "haswell", "prfchw adx"},
    {"skylake", "broadwell", "aes"},
    {"alderlake raptorlake meteorlake gracemont", "skylake", "sha gfni vaes vpclmulqdq avxvnni"},
    {"arrowlake sierraforest grandridge", "alderlake", "avxvnniint8 avxifma avxneconvert"},
    {"arrowlake-s lunarlake pantherlake wildcatlake clearwaterforest", "arrowlake", "avxvnniint16 sha512 sm3 sm4"},
    {"diamondrapids novalake", "lunarlake", "avx512f"},
    {"skylake-avx512 skx cascadelake cooperlake knl knm", "skylake", "avx512f"},
    {"cannonlake", "skx", "sha"},
    {"icelake-client icelake-server tigerlake rocketlake", "cannonlake", "gfni vaes vpclmulqdq"},
    {"sapphirerapids emeraldrapids graniterapids graniterapids-d", "tigerlake", "avxvnni"},
    {"znver1 znver2", "skylake", "sha sse4a"},
    {"znver3", "znver2", "vaes vpclmulqdq"},
    {"znver4", "znver3", "avx512f gfni"},
    {"znver5", "znver4", "avxvnni"},
    {"k8 opteron athlon64 athlon-fx", "x86-64", "prfchw"},
    {"k8-sse3 opteron-sse3 athlon64-sse3", "k8", "sse3"},
    {"amdfam10 barcelona", "k8-sse3", "popcnt lzcnt cx16 sse4a"},
    {"btver1", "amdfam10", "ssse3"},
    {"btver2", "btver1", "avx crc32 xsave aes pclmul f16c bmi movbe"},
    {"bdver1", "btver1", "crc32 xsave aes pclmul xop"},
    {"bdver2 bdver3", "bdver1", "fma f16c bmi tbm"},
    {"bdver4", "bdver2", "avx2 bmi2 movbe"},
};

constexpr std::string_view kOldCpus[] = {"i386",     "i486", "i586", "pentium", "pentium-mmx", "lakemont", "winchip-c6",
                                         "winchip2", "c3",   "k6",   "k6-2",    "k6-3",        "geode"};

constexpr CpuTable::Implication kImplications[] = {
    {"sse2", "sse"},
    {"sse3 aes pclmul sha gfni", "sse2"},
    {"ssse3 sse4a", "sse3"},
    {"sse4.1", "ssse3"},
    {"sse4.2", "sse4.1"},
    {"avx", "sse4.2"},
    {"avx2 fma f16c fma4 vpclmulqdq sm3", "avx"},
    {"vaes avxvnni avxvnniint8 avxvnniint16 avxifma avxneconvert sha512 sm4", "avx2"},
    {"vaes", "aes"},
    {"vpclmulqdq", "pclmul"},
    {"xop", "fma4"},
    {"fma4", "sse4a"},
    {"avx512f", "avx2 fma f16c"},
    {"avx512bw avx512cd avx512dq avx512vl avx512vbmi avx512vbmi2 avx512vnni avx10.1 avx10.2", "avx512f"},
    {"xsavec xsaveopt xsaves", "xsave"},
};

constexpr std::string_view kKnownFeatures =
    "16bit-mode 32bit-mode 64bit 64bit-mode adx aes allow-light-256-bit amx-avx512 amx-bf16 amx-complex amx-fp16 "
    "amx-fp8 amx-int8 amx-movrs amx-tf32 amx-tile avx avx10.1 avx10.1-512 avx10.2 avx10.2-512 avx2 avx512bf16 "
    "avx512bitalg avx512bw avx512cd avx512dq avx512f avx512fp16 avx512ifma avx512vbmi avx512vbmi2 avx512vl "
    "avx512vnni avx512vp2intersect avx512vpopcntdq avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 bmi bmi2 "
    "branch-hint branchfusion ccmp cf cldemote clflushopt clwb clzero cmov cmpccxadd crc32 cx16 cx8 egpr enqcmd "
    "ermsb evex512 f16c false-deps-getmant false-deps-lzcnt-tzcnt false-deps-mulc false-deps-mullq false-deps-perm "
    "false-deps-popcnt false-deps-range fast-11bytenop fast-15bytenop fast-7bytenop fast-bextr fast-dpwssd "
    "fast-gather fast-hops fast-imm16 fast-lzcnt fast-movbe fast-scalar-fsqrt fast-scalar-shift-masks "
    "fast-shld-rotate fast-variable-crosslane-shuffle fast-variable-perlane-shuffle fast-vector-fsqrt "
    "fast-vector-shift-masks faster-shift-than-shuffle fma fma4 fsgsbase fsrm fxsr gfni harden-sls-ijmp "
    "harden-sls-ret hreset idivl-to-divb idivq-to-divl inline-asm-use-gpr32 invpcid kl lea-sp lea-uses-ag lvi-cfi "
    "lvi-load-hardening lwp lzcnt macrofusion mmx movbe movdir64b movdiri movrs mwaitx ndd nf no-bypass-delay "
    "no-bypass-delay-blend no-bypass-delay-mov no-bypass-delay-shuffle nopl pad-short-functions pclmul pconfig pku "
    "popcnt ppx prefer-128-bit prefer-256-bit prefer-legacy-setcc prefer-mask-registers prefer-movmsk-over-vtest "
    "prefer-no-gather prefer-no-scatter prefetchi prfchw ptwrite push2pop2 raoint rdpid rdpru rdrnd rdseed "
    "retpoline retpoline-external-thunk retpoline-indirect-branches retpoline-indirect-calls rtm sahf "
    "sbb-dep-breaking serialize seses sgx sha sha512 shstk slow-3ops-lea slow-incdec slow-lea slow-pmaddwd "
    "slow-pmulld slow-pmullq slow-shld slow-two-mem-ops slow-unaligned-mem-16 slow-unaligned-mem-32 sm3 sm4 "
    "soft-float sse sse-unaligned-mem sse2 sse3 sse4.1 sse4.2 sse4a ssse3 tagged-globals tbm tsxldtrk "
    "tuning-fast-imm-vector-shift uintr use-glm-div-sqrt-costs use-slm-arith-costs usermsr vaes vpclmulqdq "
    "vzeroupper waitpkg wbnoinvd widekl x32 x87 xop xsave xsavec xsaveopt xsaves zu ";

constexpr CpuTable kTable{kModeName, kCpus, kImplications, kKnownFeatures};

// On another kind of host, "native" is the baseline.
void add_host_features([[maybe_unused]] FeatureSet& set) {
#ifdef __x86_64__
  enum Word : u8 { kEax, kEbx, kEcx, kEdx };
  struct Leaf {
    unsigned number, part;
    Word word;
    std::initializer_list<std::pair<std::string_view, u8>> bits;
  };
  // clang-format off
  const Leaf leaves[] = {
      {1, 0, kEcx, {{"sse3", 0}, {"pclmul", 1}, {"ssse3", 9}, {"fma", 12}, {"cx16", 13}, {"sse4.1", 19}, {"sse4.2", 20},
                    {"crc32", 20}, {"movbe", 22}, {"popcnt", 23}, {"aes", 25}, {"xsave", 27}, {"avx", 28},
                    {"f16c", 29}}},
      {7, 0, kEbx, {{"bmi", 3}, {"avx2", 5}, {"bmi2", 8}, {"adx", 19}, {"sha", 29}}},
      {7, 0, kEcx, {{"gfni", 8}, {"vaes", 9}, {"vpclmulqdq", 10}}},
      {7, 1, kEax, {{"sha512", 0}, {"sm3", 1}, {"sm4", 2}, {"avxvnni", 4}, {"avxifma", 23}}},
      {7, 1, kEdx, {{"avxvnniint8", 4}, {"avxneconvert", 5}, {"avxvnniint16", 10}}},
      {0x80000001, 0, kEcx, {{"lzcnt", 5}, {"sse4a", 6}, {"prfchw", 8}, {"xop", 11}, {"fma4", 16}, {"tbm", 21}}}};
  // clang-format on
  set.add("sse2");
  for (const Leaf& leaf : leaves) {
    unsigned words[4] = {};
    __get_cpuid_count(leaf.number, leaf.part, &words[kEax], &words[kEbx], &words[kEcx], &words[kEdx]);
    for (const auto& [name, bit] : leaf.bits)
      if ((words[leaf.word] >> bit & 1) != 0) set.add(name);
  }
  // These also ask whether the operating system saves the wider registers.
  if (__builtin_cpu_supports("avx512f")) set.add("avx512f");
  if (!__builtin_cpu_supports("avx")) set.remove("avx");
#endif
}

}  // namespace

Features X86Setup::resolve_features(std::string_view cpu, std::string_view features,
                                    std::vector<std::string>& warnings) const {
  static const FeatureSet baseline(kTable);
  FeatureSet set = baseline;
  const bool is_old = std::ranges::count(kOldCpus, cpu) != 0;
  if (cpu == "native") {
    add_host_features(set);
  } else if (is_old) {
    set.remove("cmov");
  } else {
    set.add_cpu(cpu, warnings);
  }
  set.apply(features, warnings);
  if (set.has("soft-float")) set.apply("-sse,-x87", warnings);
  if (kLongMode) set.add("cmov");
  if (set.has("x87") && !set.has("sse2")) set.add("x87_floats");
  if (!set.has("cmov")) set.add("no_cmov");
  const bool suffices = kLongMode || set.has("x87") || !set.has("sse");
  return set.bits(target().feature_names) | (suffices ? 0 : kBelowBaseline) | (set.has("sse") ? kHasSse : 0) |
         (set.has("vzeroupper") ? 0 : kKeepsUpperHalves);
}

std::string_view X86Setup::refusal(Features features, const CodeOptions& options) const {
  // Only an assembler pads with no-ops that the oldest CPUs have. It cannot mend the distances within a sequence.
  const bool is_real = options.system.has(System::kRealMode);
  if ((features & kBelowBaseline) != 0 || ((features & feature::cmov) == 0 && !is_real))
    return "CPUs before the i686, and SSE without the x87, are not supported";
  if (is_real && (kLongMode || options.relocation != Relocation::Static))
    return "16-bit code is not supported if it is position-independent, or for x86-64";
  if (options.code_model == CodeModel::Tiny) return "the tiny code model is for AArch64";
  if (options.code_model == CodeModel::Kernel && !kLongMode) return "the kernel code model is for x86-64";
  if (options.code_model >= CodeModel::Medium && options.system.has(System::kWindows))
    return "the medium and large code models are not supported on Windows";
  if (options.tls_descriptors && !kLongMode) return "descriptors for thread-local variables are not supported on i686";
  return {};
}

}  // namespace tessera::TESSERA_MODE
