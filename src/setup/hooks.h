// What a target supplies to the setup of a module: its CPUs, and the habits of its systems. None of it is asked for
// each function.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "machine/policy.h"

namespace tessera {

// Where the systems that have these traits keep the stack guard, from the thread pointer.
struct GuardSlot {
  u16 traits;
  i32 offset;
};

// What a set of features means beyond the instructions that it allows.
struct CpuTraits {
  Reg frame_pointer;
  // Never allocated, besides the stack and frame pointers: the scratch register of FrameHooks::reach, for one.
  UnitMask reserved = 0;
  CpuHabits habits = {};
};

class SetupHooks {
 public:
  struct Facts {
    std::string_view data_layout;                 // for a module that states none, in the IR's syntax
    std::span<const GuardSlot> guard_slots = {};  // the first that fits counts; with none, the guard is a variable
    // Those attributes, features and flags that it honours, of all that protection.cpp reads. The others are refused.
    std::span<const std::string_view> protections = {};
    // If its ABI has a routine for profiling that is called before the prologue: its name in the IR, and its own.
    std::pair<std::string_view, std::string_view> first_routine = {};
    std::string_view abi = {};             // if the module flag "target-abi" chooses among several: the one it has
    std::string_view default_probe = {};   // if every frame's pages must be touched: the routine that does it
    u16 aligning_traits = 0;               // a system without these may not keep the stack aligned
    u16 refused_traits = 0;                // of a system
    bool frame_at_entry = false;           // its unwind tables cannot describe a frame that is made later
    bool has_any_stack_align = false;      // its frames keep the alignment that a module states
    bool has_soft_float = false;           // it honours the feature and the attribute that ask for it
    bool has_register_parameters = false;  // it honours the flag that puts the arguments of library calls there
  };

  explicit constexpr SetupHooks(const Facts& given) : facts(given) {}

  // The features that the triple and the float ABI stand for. They come before all others.
  virtual std::string triple_features(const CodeOptions& /*options*/, std::string_view /*cpu*/) const { return {}; }
  // An empty `cpu` is the baseline and "native" is the host. `features` is a list such as "+bmi,-avx".
  virtual Features resolve_features(std::string_view cpu, std::string_view features,
                                    std::vector<std::string>& warnings) const = 0;
  // Why a function with these features cannot be compiled; empty if it can.
  virtual std::string_view refusal(Features features, const CodeOptions& options) const = 0;
  virtual CpuTraits traits(Features features) const = 0;

  const Facts facts;

 protected:
  ~SetupHooks() = default;
};

}  // namespace tessera
