#include "driver/targets.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "driver/built_targets.h"
#include "ir/system.h"
#include "support/error.h"

namespace tessera {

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
    const System system = System::of(triple);
    if (!system.has(System::kWindows)) return entry.target();
    if (entry.on_windows != nullptr && system.has(System::kGnu)) return entry.on_windows();
    unsupported("the target '{}' is not supported: on Windows, Tessera writes for MinGW on x86-64", triple);
  }
  unsupported("the target '{}' is not supported; --version lists those that are",
              architecture.empty() ? triple : architecture);
}

}  // namespace tessera
