// LLVM has some 2,500 options of its own. These are the ones under which Tessera still does what was asked.
#include <llvm/Support/CommandLine.h>

#include <algorithm>
#include <span>

#include "options.h"

namespace tessera::adapter {
namespace {

// A name that ends in a dash stands for all that start with it.
// clang-format off

// LLVM's optimiser has acted on these before Tessera sees the module.
constexpr std::string_view kForTheOptimiser[] = {
    "aggressive-instcombine-", "attributor-", "basic-aa-", "chr-", "dse-", "funcspec-", "gvn-", "hotcoldsplit-", "icp-",
    "indvars-", "inline-", "instcombine-", "jump-threading-", "licm-", "loop-distribute-", "loop-flatten-",
    "loop-idiom-", "loop-interchange-", "memprof-", "openmp-", "polly", "polly-", "pragma-unroll-",
    "sample-profile-", "scalar-evolution-", "simplifycfg-", "slp-", "unroll-", "unswitch-", "vectorize-", "vectorizer-",
    "inlinecold-threshold", "inlinedefault-threshold", "inlinehint-threshold", "hot-callsite-threshold", "hot-cold-split",
    "force-vector-width", "force-vector-interleave", "interleave-loops",
    "enable-constraint-elimination", "enable-dfa-jump-thread", "enable-gvn-hoist", "enable-gvn-sink",
    "enable-loop-distribute", "enable-loop-flatten", "enable-loopinterchange", "enable-merge-functions",
    "enable-newgvn", "enable-partial-inlining", "enable-unroll-and-jam", "enable-epilogue-vectorization",
    "extra-vectorizer-passes", "force-attribute", "force-remove-attribute", "whole-program-visibility",
    "opt-bisect-limit", "instrument-cold-function-only-path", "pgo-instrument-cold-function-only", "pass-remarks",
    "pass-remarks-",
};

// So have the passes that LLVM runs at every level, or only when it links.
constexpr std::string_view kForEveryLevel[] = {
    "import-", "mergefunc-", "wholeprogramdevirt-", "preserve-alignment-assumptions-during-inlining",
    "alloc-token-", "asan-", "dfsan-", "hwasan-", "msan-", "nsan-", "sanitizer-coverage-", "tsan-", "tysan-",
    "enable-matrix", "matrix-", "disable-auto-upgrade-debug-info", "rng-seed",
    // Profiles and coverage
    "instrprof-", "vp-", "pgo-block-coverage", "pgo-function-entry-coverage", "pgo-instrument-",
    "pgo-temporal-instrumentation", "pgo-warn-", "no-pgo-warn-", "enable-value-profiling", "enable-name-compression",
    "enable-single-byte-coverage", "limited-coverage-experimental", "system-headers-coverage", "profile-correlate",
    "runtime-counter-relocation", "static-func-",
};

// These choose among LLVM's own ways to code of the same meaning, or report on them.
constexpr std::string_view kAboutLlvm[] = {
    "fast-isel", "global-isel", "global-isel-abort", "regalloc", "regalloc-", "misched-", "enable-misched",
    "enable-post-misched", "enable-linkonceodr-outlining", "enable-ipra", "enable-global-merge",
    "arm-global-merge", "aarch64-enable-global-merge", "arm-default-it", "arm-add-build-attributes", "x86-cmov-converter",
    "disable-lsr", "lsr-", "tail-dup-", "enable-ext-tsp-block-placement", "limit-float-precision",
    "experimental-debug-variable-locations", "dwarf-use-key-instructions", "verify-",
    "time-passes", "time-passes-per-run", "stats", "stats-json", "info-output-file", "crash-diagnostics-dir",
    "print-pass-numbers",
};

// These only set what options.cpp reads.
constexpr std::string_view kSeenElsewhere[] = {
    "arm-implicit-it", "x86-asm-syntax", "function-sections", "data-sections", "unique-section-names", "addrsig",
    "nozero-initialized-in-bss", "align-loops", "emulated-tls", "enable-tlsdesc", "tls-size", "float-abi", "target-abi",
    "meabi", "mcpu", "mattr", "code-model", "relocation-model", "exception-model", "debugger-tune", "vector-library",
    "stack-size-section", "split-machine-functions", "crel", "implicit-mapsyms", "x86-relax-relocations",
    "fp-contract", "emit-call-site-info", "trap-unreachable", "no-trap-after-noreturn", "enable-machine-outliner",
};
// clang-format on

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::any_of(
      names, [name](std::string_view known) { return known.ends_with('-') ? name.starts_with(known) : name == known; });
}

}  // namespace

bool is_known_flag(std::string_view name, Host host) {
  // rustc always gives it. The table only speeds up a search of the units' own ranges.
  if (host == Host::Rustc && name == "generate-arange-section") return true;
  return is_among(kForTheOptimiser, name) || is_among(kForEveryLevel, name) || is_among(kAboutLlvm, name) ||
         is_among(kSeenElsewhere, name);
}

bool has_flags_for_the_optimiser() {
  for (const auto& [name, flag] : llvm::cl::getRegisteredOptions())
    if (flag->getNumOccurrences() != 0 && is_among(kForTheOptimiser, name)) return true;
  return false;
}

}  // namespace tessera::adapter
