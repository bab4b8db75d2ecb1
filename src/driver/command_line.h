// llc's command line, as far as Tessera has a use for it.
#pragma once

#include <span>

#include "driver/compile.h"

namespace tessera {

struct CommandLine {
  enum class Action : u8 { Compile, Run, Help, Version };

  Action action = Action::Compile;
  Options options;
  std::string input;  // "-" is standard input or output
  std::string output;
  std::string split_output;                // for split debug information, if any
  std::string page;                        // the explorer's, if any
  std::string record;                      // for tessera-validate, if any
  bool names_files = false;                // to write
  std::span<const char* const> passed_on;  // to the program that is run
};

// `arguments` does not include the program's name. Throws Error.
CommandLine parse_command_line(std::span<const char* const> arguments);

std::string help_text();
std::string version_text();

}  // namespace tessera
