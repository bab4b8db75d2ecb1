// `cargo tessera`. It becomes cargo, with RUSTC and RUSTDOC naming this same program, which under those names becomes
// the real tool with the plugin preloaded. So a wrapper such as sccache stays in place, and the programs that cargo
// runs inherit no LD_PRELOAD.
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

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
    become(tool, std::move(arguments));
  }
  if (!arguments.empty() && arguments.front() == "tessera") arguments.erase(arguments.begin());
  if (arguments.empty() || arguments.front() == "--help" || arguments.front() == "-h") return fmt::print(kUsage);
  stand_in_for_tools();
  become(variable_or("CARGO", "cargo"), std::move(arguments));
}

}  // namespace tessera::adapter
