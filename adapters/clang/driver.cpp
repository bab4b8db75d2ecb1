// tessera-cc, tessera-c++ and tessera-flang: one program, which becomes clang or flang with the plugin.
#include <algorithm>

#include "launch.h"
#include "llvm/fallback.h"
#include "support/error.h"

namespace tessera::adapter {
namespace {

constexpr std::string_view kKeepLlvmsOptimiser = "-fno-tessera-optimize";

// The starts of options that need LLVM's optimiser, and that the plugin cannot see.
// clang-format off
constexpr std::string_view kForLlvmsOptimiser[] = {
    // The output is IR
    "-emit-llvm", "-fembed-bitcode", "--offload-", "-fopenmp-targets=",
    // Passes that level 0 lacks, or that may look at the level
    "-fpass-plugin=", "-fplugin=", "-fcs-profile-generate", "-fprofile-sample-use", "-fauto-profile",
    "-fmemory-profile-use", "-fvectorize", "-ftree-vectorize", "-fslp-vectorize", "-ftree-slp-vectorize",
    "-funroll-loops", "-floop-interchange", "-fexperimental-loop-fusion", "-fsplit-cold-code",
    "-fdevirtualize-speculatively", "-finline-max-stacksize=",
};
// clang-format on

bool needs_llvms_optimiser(const Words& words) {
  return std::ranges::any_of(kForLlvmsOptimiser, [&](std::string_view start) { return has_prefixed(words, start); });
}

bool may_link(const Words& words) {
  return std::ranges::none_of(words,
                              [](const std::string& word) { return word == "-c" || word == "-S" || word == "-E"; });
}

// Clang asks these of each function, and so of nothing in the empty file on which a build tries its options.
void refuse_as_for_code(const Words& words) {
  constexpr std::pair<std::string_view, std::string_view> kRefused[] = {
      {"-mspeculative-load-hardening", "-mno-speculative-load-hardening"},
      {"-fsplit-stack", "-fno-split-stack"},
      {"-fsanitize=safe-stack", "-fno-sanitize=safe-stack"},
      {"-fsanitize=memtag-stack", "-fno-sanitize=memtag-stack"},
      {"-mpacked-stack", "-mno-packed-stack"},
      {"-mno-tls-direct-seg-refs", "-mtls-direct-seg-refs"}};
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
  if (chosen_fallback() != Fallback::Never || may_link(words) || has("-E") || has("-emit-llvm")) return;
  for (const auto& [on, off] : kRefused)
    if (std::find(words.rbegin(), words.rend(), on) < std::find(words.rbegin(), words.rend(), off))
      unsupported("{} is not supported", on);
}

bool has_bitcode_input(const Words& words) {
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_object = words[i].ends_with(".o") && (i == 0 || words[i - 1] != "-o");
    if (is_object && start_of_file(words[i].c_str(), 4) == "BC\xC0\xDE") return true;
  }
  return false;
}

}  // namespace

void launch(std::string_view name, Words arguments) {
  const Words words = all_words(arguments);
  refuse_as_for_code(words);
  Words added = {"-fpass-plugin=" + private_file(TESSERA_PLUGIN)};
  preload_plugin();
  choose_optimiser(std::erase(arguments, kKeepLlvmsOptimiser) == 0 && !needs_llvms_optimiser(words));
  // GNU's linkers read bitcode only if clang gives them LLVM's plugin.
  if (may_link(words) && !has_prefixed(words, "-flto") && has_bitcode_input(words)) added.emplace_back("-flto");

  const bool is_fortran = name.ends_with("flang");
  if (!is_fortran) {
    added.insert(added.begin(),
                 {name.ends_with("++") ? "--driver-mode=g++" : "--driver-mode=gcc", "--start-no-unused-arguments"});
    added.emplace_back("--end-no-unused-arguments");
  }
  arguments.insert(arguments.begin(), added.begin(), added.end());
  become(is_fortran ? variable_or("TESSERA_FLANG", "flang-22") : variable_or("TESSERA_CLANG", "clang-22"),
         std::move(arguments));
}

}  // namespace tessera::adapter
