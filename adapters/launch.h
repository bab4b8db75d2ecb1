// What the small programs share that start a host with the plugin. Failures throw Error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tessera::adapter {

using Words = std::vector<std::string>;

// A digest of the plugin. Tools that cache by the compiler's file or version notice a new code generator through it.
extern "C" const char tessera_plugin_digest[];

// Each program defines it. `name` is the one that it was started by, without the folder.
void launch(std::string_view name, Words arguments);

// The variable's value, unless it is unset or empty.
std::string variable_or(const char* name, std::string_view otherwise);
void set_variable(const char* name, const std::string& value);

// Empty unless it is a regular file: reading a pipe would take its bytes from the host.
std::string start_of_file(const char* path, size_t most);

// With the words of response files, split at blanks and quotes. That is enough to find flags and most objects.
Words all_words(const Words& arguments);

bool has_prefixed(const Words& words, std::string_view prefix);

// The path of a file in lib/tessera, wherever the installation has been moved.
std::string private_file(std::string_view name);

// For the programs that this one starts.
void preload_plugin();

// Whether the preloaded plugin may put Tessera's optimiser in the place of LLVM's, at level 1.
void choose_optimiser(bool is_own);

[[noreturn]] void become(const std::string& program, Words arguments);

}  // namespace tessera::adapter
