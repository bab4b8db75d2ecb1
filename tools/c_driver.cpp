// Clang works out which jobs a command line needs. They run as it says, but that each one that would make machine code
// makes bitcode, which Tessera then compiles.
#include "c_driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>

#include "driver/compile.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

namespace tessera {
namespace {

// These reach clang's code generator as options, and leave no trace in the IR.
constexpr std::string_view kRefused[] = {"-femulated-tls",    "-fno-use-init-array",  "-split-dwarf-output",
                                         "-stack-usage-file", "-fstack-size-section", "-fembed-bitcode"};
constexpr std::string_view kBanner[] = {
    "Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", "Configuration file: ", " (in-process)"};

struct Job {
  bool has(std::string_view word) const { return std::ranges::find(words, word) != words.end(); }
  std::string* after(std::string_view word) {
    const auto found = std::ranges::find(words, word);
    return words.end() - found > 1 ? &found[1] : nullptr;
  }
  bool has(std::string_view option, std::string_view value) {
    return after(option) != nullptr && *after(option) == value;
  }
  bool is_clang() const { return words.size() > 1 && words[1].starts_with("-cc1"); }
  bool makes_code() const { return is_clang() && words[1] == "-cc1" && (has("-emit-obj") || has("-S")); }

  std::vector<std::string> words;
};

bool is_bitcode_object(const std::string& path) {
  if (!path.ends_with(".o")) return false;
  std::string magic(4, '\0');
  std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
  return magic == "BC\xC0\xDE";
}

Options options_of(Job& job) {
  Options options{.file_type = job.has("-emit-obj") ? FileType::Object : FileType::Assembly};
  options.code.level = 0;
  const bool is_windows =
      job.after("-triple") != nullptr && job.after("-triple")->find("-windows") != std::string::npos;
  for (const std::string& word : job.words) {
    if (is_windows && word == "-fno-use-init-array") continue;
    if (word.starts_with("-O")) options.code.level = word == "-O0" ? 0 : 2;
    if (std::ranges::find(kRefused, word.substr(0, word.find('='))) != std::end(kRefused))
      fail("clang's option {} is not supported", word);
  }
  options.relocation = job.has("-mrelocation-model", "static") ? Relocation::Static : Relocation::Pic;
  options.code.function_sections = job.has("-ffunction-sections");
  options.code.data_sections = job.has("-fdata-sections");
  if (const std::string* cpu = job.after("-target-cpu")) options.code.cpu = *cpu;
  if (const std::string* abi = job.after("-mfloat-abi")) options.code.hard_float = *abi == "hard";
  return options;
}

void compile_file(const std::string& from, const std::string& name, const Options& options, const std::string& to) {
  const Compiled result = compile(InputFile(from).bytes(), name, options);
  for (const std::string& warning : result.warnings) fmt::print(stderr, "{}: warning: {}\n", name, warning);
  write_file(to, result.output);
}

class Driver {
 public:
  Driver(std::span<const char* const> arguments, bool is_cxx) {
    const char* chosen = std::getenv("TESSERA_CLANG");  // NOLINT(concurrency-mt-unsafe): there is one thread
    clang_.words = {chosen != nullptr ? chosen : "clang-22", is_cxx ? "--driver-mode=g++" : "--driver-mode=gcc"};
    clang_.words.insert(clang_.words.end(), arguments.begin(), arguments.end());
    // The linker would make the code with LLVM.
    clang_.words.insert(std::ranges::find(clang_.words, "--"),
                        {"--start-no-unused-arguments", "-fno-lto", "--end-no-unused-arguments"});
    // The files between the jobs get their names there.
    setenv("TMPDIR", directory_.file("").c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  }

  int run() {
    Job planning = clang_;
    planning.words.insert(planning.words.begin() + 2, "-###");
    int status = run(planning, "/dev/null", directory_.file("plan"));
    read_plan(std::string(InputFile(directory_.file("plan")).bytes()));
    if (status == 0 && (clang_.has("-###") || std::ranges::none_of(jobs_, needs_tessera))) return run(clang_);
    std::fputs(messages_.c_str(), stderr);
    if (status != 0) return status;

    std::set<std::string> unmade;
    for (Job& job : jobs_) {
      const std::string output = job.after("-o") != nullptr ? *job.after("-o") : "";
      const bool can_run =
          std::ranges::none_of(job.words, [&](const std::string& word) { return unmade.contains(word); });
      const int outcome = !can_run ? status : job.makes_code() ? make_code(job, output) : link(job);
      if (outcome != 0 && !output.empty()) unmade.insert(output);
      status = std::max(status, outcome);
    }
    return status;
  }

 private:
  static bool needs_tessera(const Job& job) {
    return job.makes_code() || (!job.is_clang() && std::ranges::any_of(job.words, is_bitcode_object));
  }

  static int run(const Job& job, const std::string& input = {}, const std::string& output = {}) {
    const std::optional<int> status = run_program(job.words, input, output);
    if (!status) fail("'{}' is not on the PATH", job.words[0]);
    return *status;
  }

  // A job is a line of quoted words. The other lines are clang's banner and its diagnostics.
  void read_plan(const std::string& text) {
    std::istringstream plan(text);
    for (std::string line; plan.peek() != EOF;) {
      if (text.compare(plan.tellg(), 2, " \"") == 0) {
        Job& job = jobs_.emplace_back();
        while (plan.get() == ' ') plan >> std::quoted(job.words.emplace_back());
        continue;
      }
      std::getline(plan, line);
      const bool is_banner =
          line.find("clang version ") != std::string::npos ||
          std::ranges::any_of(kBanner, [&](std::string_view start) { return line.starts_with(start); });
      if (!is_banner || clang_.has("-v")) messages_ += line + '\n';
    }
  }

  int run_shown(const Job& job) const {
    if (clang_.has("-v")) fmt::print(stderr, " {}\n", fmt::join(job.words, " "));
    return run(job);
  }

  int make_code(Job& job, const std::string& output) {
    const Options options = options_of(job);
    const std::string bitcode = directory_.file("module.bc");
    *std::ranges::find(job.words, options.file_type == FileType::Object ? "-emit-obj" : "-S") = "-emit-llvm-bc";
    *job.after("-o") = bitcode;
    const int status = run_shown(job);
    if (status == 0) compile_file(bitcode, job.words.back(), options, output);
    return status;
  }

  // Or any other job. Objects that are bitcode, such as rustc's for link-time optimisation, are compiled first.
  int link(Job& job) {
    if (job.is_clang()) return run_shown(job);
    Options options{.file_type = FileType::Object};
    options.code.function_sections = options.code.data_sections = true;
    for (std::string& word : job.words) {
      if (!is_bitcode_object(word)) continue;
      const std::string object = directory_.file(fmt::format("{}.o", &word - job.words.data()));
      compile_file(word, word, options, object);
      word = object;
    }
    std::erase_if(job.words, [](const std::string& word) { return word.starts_with("-plugin-opt"); });
    return run_shown(job);
  }

  TemporaryDirectory directory_;
  Job clang_;
  std::vector<Job> jobs_;
  std::string messages_;
};

}  // namespace

int drive_clang(std::span<const char* const> arguments, bool is_cxx) { return Driver(arguments, is_cxx).run(); }

}  // namespace tessera
