// How a target is found. Each folder of src/targets defines `entries()` in its own namespace.
#pragma once

#include <span>
#include <string_view>

namespace tessera {

struct Target;

struct TargetEntry {
  std::string_view architecture;                   // as llc's -march
  std::span<const std::string_view> triple_names;  // a final * stands for any version
  const Target& (*target)();
  const Target& (*on_windows)() = nullptr;  // with MinGW
};

}  // namespace tessera
