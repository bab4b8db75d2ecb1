// The compiler as a function from bytes to bytes. Any number of threads may call it at once.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "machine/diagnostic.h"
#include "machine/options.h"
#include "object/object_file.h"
#include "read/reader.h"

namespace tessera {

enum class FileType : u8 { Assembly, Object, Null };

using object::Compression;

// Whatever is left empty is taken from the module.
struct Options {
  // Its relocation, code model and triple are ignored in favour of those below.
  CodeOptions code;
  std::optional<Relocation> relocation;  // Pic means Pie for a module that is marked so
  std::optional<CodeModel> code_model;
  std::string triple;
  std::string architecture;  // as llc's -march
  FileType file_type = FileType::Assembly;
  unsigned threads = 0;    // zero for as many as there are cores and work for
  bool optimises = false;  // the IR first
  bool for_jit = false;    // an object for jit::load, whatever the file type and the models above say
  // If set, the functions of such an object whose calls must all go by their names, since another body may come.
  std::function<bool(std::string_view name)> is_replaceable;
  std::vector<std::string> assembler_arguments;  // for GNU as, where inline assembly needs it
  Compression debug_compression;
  std::string split_debug_name;   // if not empty, debug information is split, and a debugger looks for it there
  bool has_split_output = false;  // it then goes to Compiled::split_output, unless the output is text
  bool lists_frames = false;
  std::vector<std::pair<std::string, std::string>> attributes;  // for each function that does not have its own
  std::vector<std::pair<std::string, i64>> flags;               // in the place of the module's

  // If set, it takes the diagnostics in source order, in the place of Compiled::warnings and of an exception.
  // After an error among them there is no output.
  std::function<void(const Diagnostic&)> diagnose;

  std::vector<std::string> print_after;  // names of passes, "module" or "all"
  bool time_passes = false;
  std::function<void(std::string_view)> log;  // takes the text that those two ask for
  bool explains = false;
  std::string explained_function;  // empty for all
  bool records = false;            // for tessera-validate
  bool records_stages = false;     // and not only the final code

  bool prints_after(std::string_view pass) const {
    return std::ranges::any_of(print_after, [&](std::string_view each) { return each == pass || each == "all"; });
  }
};

struct FrameUsage {
  std::string function;
  u64 bytes;
  bool is_dynamic;  // it may take more
};

struct Compiled {
  std::string output;
  std::string split_output;  // an object, if it was asked for beside one
  std::string page;          // the explorer's
  std::string record;
  std::vector<std::string> warnings;
  std::vector<FrameUsage> frames;  // if they are asked for
  // The module and the compiler's tables. A process that is about to exit saves time by never freeing them.
  std::shared_ptr<const void> workspace;
};

// `input` is IR as text or bitcode, and `name` stands for it in messages. Throws Error.
Compiled compile(std::string_view input, std::string_view name, const Options& options);

// The same for a module that is neither.
using Opener = std::function<std::unique_ptr<Reader>(const LayoutChooser& choose_layout)>;
Compiled compile(const Opener& open, std::string_view name, const Options& options);

// With the JIT's default options.
std::string compile_for_jit(std::string_view input);

}  // namespace tessera
