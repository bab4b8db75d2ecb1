#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tessera {

// A program that is given this name writes Captured::written.
inline constexpr const char* kCapturedFile = "/proc/self/fd/3";

struct Captured {
  int status = 0;       // as a shell has it. A process that ignores SIGCHLD never learns it, and gets zero
  std::string printed;  // to standard output and standard error
  std::string written;
};

// Runs a program from the PATH, with no shell, on this standard input. Its files are all in memory, so no interrupt can
// leave one behind. Gives nothing if there is no such program.
std::optional<Captured> capture_program(std::vector<std::string> arguments, std::string_view input = {});

}  // namespace tessera
