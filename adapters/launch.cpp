// NOLINTBEGIN(concurrency-mt-unsafe): these programs have one thread
#include "launch.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "llvm/optimiser_choice.h"
#include "support/error.h"

namespace tessera::adapter {
namespace {

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/')); }

void prepend(const char* name, const std::string& item) {
  const std::string list = variable_or(name, "");
  if (!list.starts_with(item)) set_variable(name, list.empty() ? item : item + ':' + list);
}

}  // namespace

std::string variable_or(const char* name, std::string_view otherwise) {
  const char* value = std::getenv(name);
  return std::string(value != nullptr && *value != '\0' ? value : otherwise);
}

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

std::string start_of_file(const char* path, size_t most) {
  struct stat status {};
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return {};
  std::string bytes(std::min<size_t>(most, status.st_size), '\0');
  const int file = open(path, O_RDONLY);
  bytes.resize(std::max<ssize_t>(read(file, bytes.data(), bytes.size()), 0));
  close(file);
  return bytes;
}

Words all_words(const Words& arguments) {
  constexpr size_t kLongestFile = size_t{1} << 30;
  constexpr const char* kSeparators = " \t\r\n\"'";
  Words words = arguments;
  for (const std::string& argument : arguments) {
    if (!argument.starts_with('@')) continue;
    const std::string text = start_of_file(argument.c_str() + 1, kLongestFile);
    for (size_t end = 0, start = 0; (start = text.find_first_not_of(kSeparators, end)) != std::string::npos;) {
      end = text.find_first_of(kSeparators, start);
      words.push_back(text.substr(start, end - start));
    }
  }
  return words;
}

bool has_prefixed(const Words& words, std::string_view prefix) {
  return std::ranges::any_of(words, [&](const std::string& word) { return word.starts_with(prefix); });
}

std::string private_file(std::string_view name) {
  char program[PATH_MAX];
  if (realpath("/proc/self/exe", program) == nullptr) fail("cannot find this program: {}", std::strerror(errno));
  return std::string(folder_of(folder_of(program))).append("/lib/tessera/").append(name);
}

void preload_plugin() {
  const std::string path = private_file(TESSERA_PLUGIN);
  if (path.find(' ') == std::string::npos) return prepend("LD_PRELOAD", path);
  // A space ends an item of LD_PRELOAD, and nothing quotes it.
  prepend("LD_LIBRARY_PATH", std::string(folder_of(path)));
  prepend("LD_PRELOAD", TESSERA_PLUGIN);
}

void choose_optimiser(bool is_own) {
  set_variable(kOptimiserVariable, std::string(is_own ? kOwnOptimiser : kHostOptimiser));
}

void become(const std::string& program, Words arguments) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> pointers;
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  fail("cannot run '{}': {}", program, std::strerror(errno));
}

}  // namespace tessera::adapter

int main(int argc, char** argv) {
  if (argc == 0) return EXIT_FAILURE;
  try {
    const std::string_view path = argv[0];
    tessera::adapter::launch(path.substr(path.rfind('/') + 1), {argv + 1, argv + argc});
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tessera: error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
// NOLINTEND(concurrency-mt-unsafe)
