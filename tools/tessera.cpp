#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "c_driver.h"
#include "command_line.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace tessera {
namespace {

void report(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

[[noreturn]] void compile_and_exit(CommandLine& line) {
  const InputFile input(line.input);
  const std::string name = line.input == "-" ? "<stdin>" : line.input;
  line.options.log = report;
  constexpr size_t kLeastForHugePages = 1 << 16, kHeapPerInputByte = 64;
  if (input.bytes().size() >= kLeastForHugePages) prefer_huge_pages(kHeapPerInputByte * input.bytes().size());
  const Compiled result = compile(input.bytes(), name, line.options);
  for (const std::string& warning : result.warnings) report(fmt::format("{}: warning: {}\n", name, warning));
  if (line.options.file_type != FileType::Null) write_file(line.output, result.output);
  // Returning would free the module piece by piece, which the system does faster.
  std::exit(EXIT_SUCCESS);  // NOLINT(concurrency-mt-unsafe): the workers have been joined
}

void run(std::span<const char* const> arguments) {
  CommandLine line = parse_command_line(arguments);
  switch (line.action) {
    case CommandLine::Action::Help: return write_file("-", help_text());
    case CommandLine::Action::Version: return write_file("-", version_text());
    case CommandLine::Action::Compile: compile_and_exit(line);
  }
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) {
  // A closed pipe or a full quota is then a failed write, which is reported and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const std::string_view name = argc > 0 ? argv[0] : "";
    const std::span<const char* const> arguments(argv + (argc > 0 ? 1 : 0), argv + argc);
    if (name.ends_with("cc") || name.ends_with("c++")) return tessera::drive_clang(arguments, name.ends_with("c++"));
    tessera::run(arguments);
    return EXIT_SUCCESS;
  } catch (const tessera::InputError& error) {
    std::fprintf(stderr, "%s\n", error.what());
  } catch (const std::bad_alloc&) {
    tessera::report("tessera: error: out of memory\n");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tessera: error: %s\n", error.what());
  }
  return EXIT_FAILURE;
}
