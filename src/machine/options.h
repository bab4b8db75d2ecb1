#pragma once

#include <optional>
#include <string>

#include "ir/system.h"
#include "support/bits.h"

namespace tessera {

enum class Relocation : u8 { Static, Pie, Pic };
enum class CodeModel : u8 { Tiny, Small, Kernel, Medium, Large };
enum class FramePointer : u8 { None, Reserved, NonLeaf, All };

// Whether the model has a way of its own to reach all that is in the image, constants too.
constexpr bool has_own_addresses(CodeModel model) { return model == CodeModel::Tiny || model == CodeModel::Large; }

// The options that decide the code, with the module's defaults already applied.
struct CodeOptions {
  unsigned level = 2;
  Relocation relocation = Relocation::Static;
  CodeModel code_model = CodeModel::Small;
  u64 largest_near_data = 65536;              // in bytes, under the medium and large code models
  std::optional<FramePointer> frame_pointer;  // for functions with no attribute of their own
  std::optional<bool> hard_float;             // in the place of what the triple says
  std::string triple;
  System system;  // of the triple
  std::string cpu;
  std::string features;
  bool function_sections = false;
  bool data_sections = false;
  bool zeros_in_bss = true;
  bool lists_significant_addresses = false;  // so that a linker can tell which sections are safe to fold
  u32 loop_align = 0;                        // in bytes; zero leaves it to the target
  bool outlines = true;                      // under minsize
  bool tls_descriptors = false;              // where they are not the rule
  bool fuses_floats = true;                  // llvm.fmuladd may round once
  bool traps_unreachable = false;
  bool verify = false;
  bool for_jit = false;  // thread-local variables are then found by a call, as jit/thread_locals.h describes
};

}  // namespace tessera
