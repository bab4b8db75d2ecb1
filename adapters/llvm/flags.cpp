// LLVM has some 2,500 options of its own. These are the ones under which Tessera still does what was asked.
#include <algorithm>

#include "options.h"

namespace tessera::adapter {
namespace {

// A name that ends in a dash stands for all that start with it.
// clang-format off

// LLVM's optimiser has acted on these before Tessera sees the module.
constexpr std::string_view kForTheOptimiser[] = {
    "aggressive-instcombine-", "alloc-token-", "asan-", "attributor-", "basic-aa-", "chr-", "dfsan-", "dse-", "funcspec-",
    "gvn-", "hotcoldsplit-", "hwasan-", "icp-", "import-", "indvars-", "inline-", "instcombine-", "instrprof-",
    "jump-threading-", "licm-", "loop-distribute-", "loop-flatten-", "loop-idiom-", "loop-interchange-", "matrix-",
    "memprof-", "mergefunc-", "msan-", "nsan-", "openmp-", "polly", "polly-", "pragma-unroll-", "sample-profile-",
    "sanitizer-coverage-", "scalar-evolution-", "simplifycfg-", "slp-", "tsan-", "tysan-", "unroll-", "unswitch-",
    "vectorize-", "vectorizer-", "vp-", "wholeprogramdevirt-",
    "inlinecold-threshold", "inlinedefault-threshold", "inlinehint-threshold", "hot-callsite-threshold", "hot-cold-split",
    "preserve-alignment-assumptions-during-inlining", "force-vector-width", "force-vector-interleave", "interleave-loops",
    "enable-constraint-elimination", "enable-dfa-jump-thread", "enable-gvn-hoist", "enable-gvn-sink",
    "enable-loop-distribute", "enable-loop-flatten", "enable-loopinterchange", "enable-matrix", "enable-merge-functions",
    "enable-newgvn", "enable-partial-inlining", "enable-unroll-and-jam", "enable-epilogue-vectorization",
    "extra-vectorizer-passes", "force-attribute", "force-remove-attribute", "whole-program-visibility",
    "disable-auto-upgrade-debug-info", "opt-bisect-limit", "rng-seed",
    // Profiles and coverage
    "pgo-block-coverage", "pgo-function-entry-coverage", "pgo-instrument-", "pgo-temporal-instrumentation", "pgo-warn-",
    "no-pgo-warn-", "instrument-cold-function-only-path", "enable-value-profiling", "enable-name-compression",
    "enable-single-byte-coverage", "limited-coverage-experimental", "system-headers-coverage", "profile-correlate",
    "runtime-counter-relocation", "static-func-",
};

// These choose among LLVM's own ways to code of the same meaning, or report on them.
constexpr std::string_view kAboutLlvm[] = {
    "fast-isel", "global-isel", "global-isel-abort", "regalloc", "regalloc-", "misched-", "enable-misched",
    "enable-post-misched", "enable-machine-outliner", "enable-linkonceodr-outlining", "enable-ipra", "enable-global-merge",
    "arm-global-merge", "aarch64-enable-global-merge", "arm-default-it", "arm-add-build-attributes", "x86-cmov-converter",
    "disable-lsr", "lsr-", "tail-dup-", "enable-ext-tsp-block-placement", "limit-float-precision",
    "experimental-debug-variable-locations", "dwarf-use-key-instructions", "verify-", "pass-remarks", "pass-remarks-",
    "time-passes", "time-passes-per-run", "stats", "stats-json", "info-output-file", "crash-diagnostics-dir",
};

// These only set what options.cpp reads.
constexpr std::string_view kSeenElsewhere[] = {
    "arm-implicit-it", "x86-asm-syntax", "function-sections", "data-sections", "unique-section-names", "addrsig",
    "nozero-initialized-in-bss", "align-loops", "emulated-tls", "enable-tlsdesc", "tls-size", "float-abi", "target-abi",
    "meabi", "mcpu", "mattr", "code-model", "relocation-model", "exception-model", "debugger-tune", "vector-library",
    "stack-size-section", "split-machine-functions", "crel", "implicit-mapsyms", "x86-relax-relocations",
    "emit-call-site-info", "trap-unreachable", "no-trap-after-noreturn",
};
// clang-format on

}  // namespace

bool is_known_flag(std::string_view name, Host host) {
  // rustc always gives it. The table only speeds up a search of the units' own ranges.
  if (host == Host::Rustc && name == "generate-arange-section") return true;
  const auto matches = [name](std::string_view known) {
    return known.ends_with('-') ? name.starts_with(known) : name == known;
  };
  return std::ranges::any_of(kForTheOptimiser, matches) || std::ranges::any_of(kAboutLlvm, matches) ||
         std::ranges::any_of(kSeenElsewhere, matches);
}

}  // namespace tessera::adapter
