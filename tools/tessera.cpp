#include <malloc.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "driver/command_line.h"
#include "jit/session.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace tessera {
namespace {

void report(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

Compiled compile_input(CommandLine& line) {
  const InputFile input(line.input);
  const std::string name = line.input == "-" ? "<stdin>" : line.input;
  const bool writes_output = line.action == CommandLine::Action::Compile && line.options.file_type != FileType::Null;
  const auto is_input = [&](const std::string& path) { return !path.empty() && input.is_at(path); };
  if ((writes_output && is_input(line.output)) || is_input(line.page) || is_input(line.record) ||
      is_input(line.split_output))
    fail("the output would replace the input '{}'", name);
  if (line.options.has_split_output && is_same_file(line.output, line.split_output))
    fail("-o and -split-dwarf-output both name '{}'", line.output);
  line.options.log = report;
  Compiled result = compile(input.bytes(), name, line.options);
  for (const std::string& warning : result.warnings) report(fmt::format("{}: warning: {}\n", name, warning));
  if (!line.page.empty()) write_file(line.page, result.page);
  if (!line.record.empty()) write_file(line.record, result.record);
  return result;
}

// The first touch of a page is costly. So all threads share one heap, which never shrinks.
void prepare_heap() {
  constexpr int kStride = 16 << 20, kLargestOnHeap = 32 << 20;
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread yet
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, kLargestOnHeap);
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  mallopt(M_TOP_PAD, kStride);
  // NOLINTEND(concurrency-mt-unsafe)
}

[[noreturn]] void compile_and_exit(CommandLine& line) {
  prepare_heap();
  const Compiled result = compile_input(line);
  if (!result.split_output.empty())
    write_files({{line.split_output, result.split_output}, {line.output, result.output}});
  else if (line.options.file_type != FileType::Null)
    write_file(line.output, result.output);
  // Returning would free the module piece by piece, which the system does faster.
  std::exit(EXIT_SUCCESS);  // NOLINT(concurrency-mt-unsafe): the workers have been joined
}

// Returns the call of its main. The module stays until the process ends, since its threads and destructors may run.
std::function<int()> load_program(CommandLine& line) {
  static auto* const session = new jit::Session({}, compile_for_jit);
  const std::string object = compile_input(line).output;
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_DFL);
  session->add_tools(jit::kGdb);
  session->add(object);
  const auto entry = reinterpret_cast<int (*)(int, const char**, char**)>(session->lookup("main"));
  if (entry == nullptr) fail("'{}' has no function 'main'", line.input);
  static auto* const arguments = new std::vector<const char*>{strdup(line.input.c_str())};
  arguments->insert(arguments->end(), line.passed_on.begin(), line.passed_on.end());
  arguments->push_back(nullptr);
  return [entry] { return entry(arguments->size() - 1, arguments->data(), environ); };
}

// Returns what remains to be done outside any handler, so that an exception that it does not catch ends the process.
std::function<int()> run(std::span<const char* const> arguments) {
  CommandLine line = parse_command_line(arguments);
  switch (line.action) {
    case CommandLine::Action::Help: write_file("-", help_text()); break;
    case CommandLine::Action::Version: write_file("-", version_text()); break;
    case CommandLine::Action::Run: return load_program(line);
    case CommandLine::Action::Compile: compile_and_exit(line);
  }
  return [] { return EXIT_SUCCESS; };
}

}  // namespace
}  // namespace tessera

int main(int argc, char** argv) {
  // A closed pipe or a full quota is then a failed write, which is reported and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::function<int()> rest = [] { return EXIT_FAILURE; };
  try {
    const std::span<const char* const> arguments(argv + (argc > 0 ? 1 : 0), argv + argc);
    rest = tessera::run(arguments);
  } catch (const tessera::InputError& error) {
    std::fprintf(stderr, "%s\n", error.what());
  } catch (const std::bad_alloc&) {
    tessera::report("tessera: error: out of memory\n");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tessera: error: %s\n", error.what());
  }
  return rest();
}
