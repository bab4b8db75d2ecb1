// `cargo tessera`. It becomes cargo, with RUSTC and RUSTDOC naming this same program, which under those names becomes
// the real tool with the plugin preloaded. So a wrapper such as sccache stays in place, and the programs that cargo
// runs inherit no LD_PRELOAD.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "launch.h"
#include "support/error.h"
#include "support/process.h"

namespace tessera::adapter {
namespace {

// Interception relies on how rustc calls LLVM, so a release is listed only once it has been tested.
constexpr std::string_view kKnownRelease = "1.95.";

constexpr const char* kUsage =
    "Runs a cargo command, with Tessera making the machine code.\n\n"
    "Usage: cargo tessera build|test|run|... [cargo's options]\n\n"
    "TESSERA_FALLBACK=note|quiet|never says what becomes of a module that Tessera refuses.\n";

std::string output_of(const Words& command) {
  std::optional<Captured> done = capture_program(command);
  if (!done) fail("'{}' is not on the PATH", command[0]);
  if (done->status != 0) fail("'{}' failed: {}", command[0], done->printed);
  return std::move(done->printed);
}

// The rest of the line that starts so, among whatever else rustup may have said.
std::string line_after(const std::string& text, const std::string& start) {
  const size_t found = ('\n' + text).find('\n' + start);
  if (found == std::string::npos) return {};
  return text.substr(found + start.size(), text.find('\n', found) - found - start.size());
}

// Cargo hashes this text into the names of what it builds, so Tessera's code and LLVM's are never taken for each other.
void print_version(const std::string& rustc) {
  fmt::print("{}code generator: Tessera {} {}\n", output_of({rustc, "-vV"}), TESSERA_VERSION, tessera_plugin_digest);
}

// A rustc of the right version may still have LLVM linked statically, or built with other symbols.
bool takes_plugin(const std::string& rustc) {
  std::string scratch = variable_or("TMPDIR", "/tmp") + "/tessera-XXXXXX";  // which rustc leaves empty
  if (mkdtemp(scratch.data()) == nullptr) fail("cannot make the folder '{}'", scratch);
  const std::optional<Captured> done =
      capture_program({"env", "TESSERA_FALLBACK=quiet", "TESSERA_RUSTC=" + rustc, private_file("rustc"), "-",
                       "--crate-type=lib", "--emit=asm=-", "--out-dir=" + scratch});
  rmdir(scratch.c_str());
  return done && done->printed.find("\"Tessera ") != std::string::npos;
}

// The last value of each of rustc's -C options.
std::map<std::string, std::string> codegen_options(const Words& words) {
  std::map<std::string, std::string> options;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string option;
    if ((words[i] == "-C" || words[i] == "--codegen") && i + 1 < words.size())
      option = words[++i];
    else if (words[i].starts_with("-C"))
      option = words[i].substr(2);
    else if (words[i].starts_with("--codegen="))
      option = words[i].substr(words[i].find('=') + 1);
    else if (words[i] == "-O")
      option = "opt-level=3";
    else
      continue;
    const size_t equals = option.find('=');
    std::string name = option.substr(0, equals);
    std::ranges::replace(name, '_', '-');
    options[name] = equals == std::string::npos ? "yes" : option.substr(equals + 1);
  }
  return options;
}

bool asks_for_llvm(std::string_view word) {
  return word.ends_with("tessera_no_optimize") || word.find("llvm-ir") != word.npos ||
         word.find("llvm-bc") != word.npos;
}

// Tessera optimises at level 1, unless bitcode is wanted or LLVM's passes are asked for.
void set_up_level_one(Words& arguments) {
  const Words words = all_words(arguments);
  const std::map<std::string, std::string> options = codegen_options(words);
  const auto is_off = [&](const char* name, bool by_default) {
    const auto found = options.find(name);
    if (found == options.end()) return by_default;
    return found->second == "no" || found->second == "n" || found->second == "off" || found->second == "false";
  };
  const bool is_level_one = options.contains("opt-level") && options.at("opt-level") == "1";
  const bool wants_bitcode =
      !is_off("embed-bitcode", false) || !is_off("lto", true) || !is_off("linker-plugin-lto", true);
  const bool wants_passes =
      options.contains("passes") || options.contains("remark") || std::ranges::any_of(words, asks_for_llvm);
  const bool is_own = is_level_one && !wants_bitcode && !wants_passes;
  choose_optimiser(is_own);
  if (!is_own) return;
  // Otherwise rustc runs ThinLTO, and so LLVM's optimiser, among the crate's own units.
  if (!options.contains("lto")) arguments.emplace_back("-Clto=off");
  // Tessera inlines only within a unit, and each unit has its own copies of inline functions.
  if (!options.contains("codegen-units") && !options.contains("incremental"))
    arguments.emplace_back("-Ccodegen-units=1");
}

void step_aside(std::string_view release, std::string_view reason) {
  fmt::print(stderr, "tessera: note: rustc {} is not supported: {}; building as plain cargo would\n", release, reason);
}

void stand_in_for_tools() {
  const std::string chosen = variable_or("RUSTC", variable_or("CARGO_BUILD_RUSTC", ""));
  if (chosen == private_file("rustc")) return;  // under another `cargo tessera`
  std::string rustc = chosen.empty() ? "rustc" : chosen;
  const std::string version = output_of({rustc, "-vV"}), release = line_after(version, "release: ");
  if (!release.starts_with(kKnownRelease) ||
      !line_after(version, "LLVM version: ").starts_with(TESSERA_LLVM_VERSION "."))
    return step_aside(release, fmt::format("only {}x with LLVM {} is", kKnownRelease, TESSERA_LLVM_VERSION));
  // Rustup's proxy would add its own start to each of rustc's.
  if (chosen.empty()) rustc = '/' + line_after(output_of({rustc, "--print=sysroot"}), "/") + "/bin/rustc";
  if (!takes_plugin(rustc)) return step_aside(release, "its LLVM does not take the plugin");
  set_variable("TESSERA_RUSTC", rustc);
  set_variable("TESSERA_RUSTDOC", variable_or("RUSTDOC", variable_or("CARGO_BUILD_RUSTDOC", "rustdoc")));
  set_variable("RUSTC", private_file("rustc"));
  set_variable("RUSTDOC", private_file("rustdoc"));
}

}  // namespace

void launch(std::string_view name, Words arguments) {
  if (name == "rustc" || name == "rustdoc") {
    const std::string tool = variable_or(name == "rustc" ? "TESSERA_RUSTC" : "TESSERA_RUSTDOC", name);
    if (name == "rustc" && arguments == Words{"-vV"}) return print_version(tool);
    preload_plugin();
    if (name == "rustc")
      set_up_level_one(arguments);
    else
      choose_optimiser(false);
    become(tool, std::move(arguments));
  }
  if (!arguments.empty() && arguments.front() == "tessera") arguments.erase(arguments.begin());
  if (arguments.empty() || arguments.front() == "--help" || arguments.front() == "-h") return fmt::print(kUsage);
  stand_in_for_tools();
  become(variable_or("CARGO", "cargo"), std::move(arguments));
}

}  // namespace tessera::adapter
