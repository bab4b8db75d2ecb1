#include "exercise.h"

#include <cstdlib>

#include "driver/compile.h"
#include "driver/targets.h"
#include "ir/print.h"
#include "read/reader.h"
#include "support/error.h"

namespace tessera {
namespace {

// A few bytes of IR can describe gigabytes of data, whose output would be taken for a leak or a hang.
constexpr u64 kMostDataBytes = 1 << 20;

struct Survey {
  bool has_assembly = false;
  bool has_vast_data = false;
};

// Reads and prints every function, even those that the driver would never reach.
Survey survey(std::string_view input) {
  const auto reader = open_module(input, "input", [](auto, std::string_view layout) { return std::string(layout); });
  const Module& module = reader->module();
  Survey found{.has_assembly = !module.assembly.empty()};
  Arena arena;
  for (u32 i = 0; i < module.globals.size(); ++i) {
    const Global& global = module.globals[i];
    if (!global.defined) continue;
    found.has_vast_data |= global.align > kMostDataBytes || module.alloc_size(global.type) > kMostDataBytes;
    if (global.kind != Global::Kind::Function) continue;
    arena.reset();
    Graph graph(arena);
    reader->read_function(SymbolId(i), graph, arena);
    print_graph(graph, module);
    for (const Node& node : graph.nodes) found.has_assembly |= node.op == Op::InlineAsm;
  }
  return found;
}

}  // namespace

void exercise(std::string_view input) {
  try {
    const Survey found = survey(input);
    if (found.has_vast_data) return;
    Options options{.relocation = Relocation::Pic, .threads = 1};
    // An object file would hand the mutated assembly to GNU as.
    options.file_type = found.has_assembly || input.size() % 5 == 0 ? FileType::Assembly : FileType::Object;
    options.code.verify = true;
    if (input.size() % 3 == 0) options.code.level = 0;
    options.optimises = input.size() % 7 < 3;
    const std::span<const TargetEntry> targets = registered_targets();
    if (const size_t choice = input.size() / 15 % (targets.size() + 1); choice < targets.size())
      options.triple = fmt::format("{}-linux-gnu", targets[choice].triple_names.front());
    compile(input, "input", options);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    // Errors quote the input, and the fuzzer learns to put these very words there.
    constexpr std::string_view kFault = "internal error: ";
    if (message.find(kFault) == std::string_view::npos || input.find(kFault) != std::string_view::npos) return;
    fmt::print(stderr, "{}\n", message);
    std::abort();
  }
}

}  // namespace tessera
