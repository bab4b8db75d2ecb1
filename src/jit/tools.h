// Telling debuggers and profilers of loaded code.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "jit/host.h"

namespace tessera::jit {

enum Tool : unsigned { kGdb = 1, kPerf = 2 };

// Those that TESSERA_JIT_TOOLS names. Throws Error.
unsigned tools_in_environment();

// An object whose section headers hold its addresses, which a debugger knows of for as long as this lives.
class DebuggedObject {
 public:
  explicit DebuggedObject(std::string object);
  DebuggedObject(const DebuggedObject&) = delete;
  DebuggedObject& operator=(const DebuggedObject&) = delete;
  ~DebuggedObject();

  // The layout is gdb's.
  struct Entry {
    Entry* next;
    Entry* previous;
    const char* object;
    u64 bytes;
  };

 private:
  const std::string object_;
  Entry entry_;
};

// Lines for /tmp/perf-PID.map, from which perf takes the names of code that is in no file.
class PerfMap {
 public:
  void add(Extent code, std::string_view name);
  void write() const;  // throws Error

 private:
  std::string lines_;
};

}  // namespace tessera::jit
