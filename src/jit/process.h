// The symbols that this process has for loaded code: its own, and those of the libraries that compiled code expects.
#pragma once

#include <optional>
#include <string>

#include "jit/host.h"
#include "jit/thread_locals.h"

namespace tessera::jit {

class Process {
 public:
  Process();  // throws Error

  Address find(const char* name) const;  // or zero
  std::optional<ThreadVariable> find_thread_local(const std::string& name) const;

 private:
  void* const runtime_;  // the C++ library, and with it libm and libgcc
};

// Calls an ifunc's resolver as the dynamic linker would.
Address call_ifunc_resolver(Address resolver);

}  // namespace tessera::jit
