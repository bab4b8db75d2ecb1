#include "driver/targets.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "driver/built_targets.h"
#include "support/error.h"

namespace tessera {
namespace {

// Systems whose object format or ABI is not the System V one. Each may be followed by a version.
constexpr std::string_view kForeignSystems[] = {
    "darwin", "macos", "ios",  "tvos", "watchos", "xros",    "driverkit", "macho", "windows", "win32",    "mingw",
    "cygwin", "msvc",  "uefi", "coff", "gnux32",  "muslx32", "ps4",       "ps5",   "nacl",    "gnu_ilp32"};

bool is_mingw(std::string_view triple) {
  return triple.find("-mingw32") != std::string_view::npos || triple.find("-windows-gnu") != std::string_view::npos;
}

void check_system(std::string_view triple) {
  for (size_t dash = triple.find('-'); dash != std::string_view::npos; dash = triple.find('-', dash + 1))
    for (const std::string_view system : kForeignSystems)
      if (triple.substr(dash + 1).starts_with(system))
        unsupported(
            "the target '{}' is not supported: Tessera writes ELF for the System V ABI, and COFF for MinGW on x86-64",
            triple);
}

}  // namespace

std::span<const TargetEntry> registered_targets() {
  static const std::vector<TargetEntry> all = [] {
    std::vector<TargetEntry> entries;
    for (const auto folder : kBuiltTargets) std::ranges::copy(folder(), std::back_inserter(entries));
    return entries;
  }();
  return all;
}

const Target& find_target(std::string_view triple, std::string_view architecture) {
  const std::string_view machine = triple.substr(0, triple.find('-'));
  const auto names_it = [&](std::string_view name) {
    return name.ends_with('*') ? machine.starts_with(name.substr(0, name.size() - 1)) : machine == name;
  };
  for (const TargetEntry& entry : registered_targets()) {
    const bool fits_triple = machine.empty() || std::ranges::any_of(entry.triple_names, names_it);
    if (architecture.empty() ? !fits_triple : architecture != entry.architecture) continue;
    if (entry.on_windows != nullptr && is_mingw(triple)) return entry.on_windows();
    check_system(triple);
    return entry.target();
  }
  unsupported("the target '{}' is not supported; --version lists those that are",
              architecture.empty() ? triple : architecture);
}

}  // namespace tessera
