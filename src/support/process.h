#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tessera {

// Runs a program from the PATH, with no shell. It reads the file `input`, and all that it prints goes to the file
// `output`. Returns whether it exited with status 0, or nothing if there is no such program.
std::optional<bool> run_program(std::vector<std::string> arguments, const std::string& input,
                                const std::string& output);

}  // namespace tessera
