#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tessera {

// Runs a program from the PATH, with no shell. If files are named, it reads `input`, and all that it prints goes to
// `output`. Returns its status as a shell would, or nothing if there is no such program.
std::optional<int> run_program(std::vector<std::string> arguments, const std::string& input = {},
                               const std::string& output = {});

}  // namespace tessera
