#include "driver/llc_options.h"

#include <algorithm>

namespace tessera {
namespace {

constexpr bool kSwitch = false, kValue = true;

constexpr LlcOption kLlcOptions[] = {
    // Leave to be less exact, or to assume more.
    {"enable-unsafe-fp-math enable-no-infs-fp-math enable-no-nans-fp-math enable-no-signed-zeros-fp-math "
     "enable-no-trapping-fp-math enable-approx-func-fp-math enable-tbaa enable-scoped-noalias aarch64-use-aa "
     "no-trap-after-noreturn",
     kSwitch, "*"},
    {"denormal-fp-math denormal-fp-math-f32", kValue, "ieee preserve-sign positive-zero dynamic"},
    {"vector-library", kValue, "*"},

    // Choices among LLVM's own ways to code of the same meaning, and its checks of itself.
    {"fast-isel global-isel enable-misched enable-post-misched disable-post-ra post-RA-scheduler optimize-regalloc "
     "enable-ipra enable-tail-merge disable-lsr disable-cgp disable-machine-licm disable-machine-cse "
     "disable-block-placement disable-branch-fold disable-tail-duplicate enable-global-merge arm-global-merge "
     "aarch64-enable-global-merge x86-cmov-converter stack-symbol-ordering mc-relax-all no-integrated-as "
     "enable-new-pm disable-verify verify-each verify-regalloc verify-dom-info verify-loop-info",
     kSwitch, "*"},
    {"regalloc global-isel-abort pre-RA-sched tail-dup-size", kValue, "*"},

    // Detail of text, of messages and of debug information.
    {"asm-verbose preserve-as-comments dwarf-directory color no-deprecated-warn incremental-linker-compatible "
     "debug-entry-values emit-call-site-info experimental-debug-variable-locations",
     kSwitch, "*"},
    {"debugger-tune", kValue, "gdb lldb dbx sce"},
    {"binutils-version", kValue, "*"},

    // Of use only with something that is refused.
    {"unique-basic-block-section-names xray-function-index", kSwitch, "*"},

    // What is always so.
    {"unique-section-names x86-relax-relocations relax-elf-relocations opaque-pointers x86-use-vzeroupper", kSwitch,
     "true"},
    {"x", kValue, "ir"},
    {"x86-asm-syntax", kValue, "att"},
    {"aarch64-neon-syntax", kValue, "generic"},
    {"exception-model meabi emit-dwarf-unwind", kValue, "default"},
    {"thread-model", kValue, "posix"},
    {"target-abi", kValue, "aapcs aapcs-linux lp64d"},
    {"tls-size", kValue, "0 24"},
    {"arm-implicit-it", kValue, "arm"},
    {"basic-block-sections", kValue, "none"},
    {"output-asm-variant align-all-functions align-all-blocks align-all-nofallthru-blocks x86-align-branch-boundary "
     "x86-pad-max-prefix-size",
     kValue, "0"},

    // What is never so.
    {"tailcallopt emulated-tls use-ctors fdpic enable-sign-dependent-rounding-fp-math "
     "separate-named-sections split-machine-functions partition-static-data-sections basic-block-address-map "
     "stack-size-section call-graph-section enable-jmc-instrument dwarf64 strict-dwarf force-dwarf-frame-section "
     "generate-arange-section generate-type-units gsframe crel implicit-mapsyms save-temp-labels x86-sse2avx "
     "x86-branches-within-32B-boundaries arm-restrict-it asm-show-inst show-mc-encoding stats time-trace "
     "print-after-all print-before-all",
     kSwitch, "false"},
    {"run-pass start-before start-after stop-before stop-after passes print-before load load-pass-plugin trap-func "
     "x86-align-branch pass-remarks pass-remarks-missed pass-remarks-analysis pass-remarks-output "
     "pass-remarks-filter pass-remarks-format time-trace-file M",
     kValue, ""},
};

bool has_word(std::string_view words, std::string_view wanted) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    if (word == wanted) return true;
    words.remove_prefix(std::min(word.size() + 1, words.size()));
  }
  return false;
}

}  // namespace

bool LlcOption::allows(std::string_view value) const { return values == "*" || has_word(values, value); }

const LlcOption* find_llc_option(std::string_view name) {
  const LlcOption* found =
      std::ranges::find_if(kLlcOptions, [name](const LlcOption& each) { return has_word(each.names, name); });
  return found != std::end(kLlcOptions) ? found : nullptr;
}

}  // namespace tessera
