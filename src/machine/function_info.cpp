#include "machine/function_info.h"

#include "machine/target.h"
#include "support/error.h"

namespace tessera {

bool is_large_data(const Module& module, const CodeOptions& options, const Global& variable) {
  const bool has_usual_reach = variable.reach == Reach::Usual;
  if (has_usual_reach && options.code_model < CodeModel::Medium) return false;
  if (variable.tls != TlsModel::None || variable.kind == Global::Kind::Function || variable.kind == Global::Kind::Label)
    return false;
  if (variable.kind != Global::Kind::Variable) return true;
  if (!has_usual_reach) return variable.reach == Reach::Distant;
  const std::string& section = variable.section;
  if (!section.empty())
    return section.starts_with(".lbss") || section.starts_with(".ldata") || section.starts_with(".lrodata");
  // What a linker defines, or is declared with no size, may be anywhere.
  const bool is_bound = variable.name.starts_with("__start_") || variable.name.starts_with("__stop_");
  const bool is_sized = !variable.type.is_composite() || module.composite(variable.type).sized;
  const u64 size = is_sized ? module.alloc_size(variable.type) : 0;
  return size == 0 || size > options.largest_near_data || (is_bound && !variable.defined);
}

void check_thread_local(const CodeOptions& options, const Global& variable) {
  if (options.system.has(System::kEmulatesTls) && !options.for_jit)
    unsupported("emulated thread-local storage, which this system needs for '{}', is not supported", variable.name);
}

void FunctionInfo::reserve_base_pointer(Reg reg) {
  registers_.base_pointer = reg;
  registers_.reserved |= target[reg].units;
}

}  // namespace tessera
