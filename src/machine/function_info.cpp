#include "machine/function_info.h"

#include "machine/target.h"
#include "support/error.h"

namespace tessera {

void check_thread_local(const CodeOptions& options, const Global& variable) {
  if (options.system.has(System::kEmulatesTls) && !options.for_jit)
    unsupported("emulated thread-local storage, which this system needs for '{}', is not supported", variable.name);
}

void FunctionInfo::reserve_base_pointer(Reg reg) {
  registers_.base_pointer = reg;
  registers_.reserved |= target[reg].units;
}

}  // namespace tessera
