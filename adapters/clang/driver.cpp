// tessera-cc, tessera-c++ and tessera-flang: one program, which becomes clang or flang with the plugin.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "launch.h"

namespace tessera::adapter {
namespace {

// Empty unless it is a regular file: reading a pipe would take its bytes from clang.
std::string start_of_file(const char* path, off_t most) {
  struct stat status {};
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return {};
  std::string bytes(std::min(most, status.st_size), '\0');
  const int file = open(path, O_RDONLY);
  bytes.resize(std::max<ssize_t>(read(file, bytes.data(), bytes.size()), 0));
  close(file);
  return bytes;
}

// With the words of response files, split at blanks and quotes. That is enough to find flags and most objects.
Words all_words(const Words& arguments) {
  constexpr off_t kLongestFile = off_t{1} << 30;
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

bool may_link(const Words& words) {
  return std::ranges::none_of(words,
                              [](const std::string& word) { return word == "-c" || word == "-S" || word == "-E"; });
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
  Words added = {"-fpass-plugin=" + private_file(TESSERA_PLUGIN)};
  if (may_link(words) || has_prefixed(words, "-fthinlto-index=")) preload_plugin();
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
