// What a target supplies to lowering: its CPUs, its calling conventions, and the code that no rule can describe.
#pragma once

#include <string>
#include <vector>

#include "lower/build/legalise.h"

namespace tessera {

class ArgumentPlacer;
struct Convention;

// The target's own operations on an integer of two words in a pair of registers: see register_pairs.h.
struct PairOps {
  Op join;  // (low, high)
  Op low;
  Op high;
};

// The registers that a constraint of inline assembly allows.
struct AsmRegisters {
  RegClassId reg_class = RegClassId::None;
  Reg fixed = Reg::None;
  Type carrier;  // the legal type in which the value sits there
};

// Where the systems that have these traits keep the stack guard, from the thread pointer.
struct GuardSlot {
  u16 traits;
  i32 offset;
};

// Which requests for the protection of control flow a target honours.
enum class FlowProtection : u8 { None, Cet, PointerAuthentication };

class LoweringHooks {
 public:
  struct Facts {
    Reg stack_pointer;
    Reg frame_pointer;
    std::span<const Reg> base_pointers;  // callee-saved; the first that the code leaves alone is used
    u32 stack_align;
    Op current_address;    // (slot): its address from where the stack pointer now is; an effect
    Op set_stack_pointer;  // (address)
    Op got;                // (symbol): its address, from the global offset table
    Op thread_pointer;
    std::array<Reg, 2> exception_registers;  // in which a landing pad gets the exception and its selector
    u8 list_bytes;                           // of a va_list
    std::optional<Op> absolute;              // (symbol): its address as a constant, for static code
    Op push_result;                          // (value), onto the register stack of Convention::stacked_type
    Op pop_result;
    // The target's pattern for a memory operand of inline assembly, whose last part is the address space. With none,
    // such an operand is a base register alone.
    bool (*match_asm_address)(Selector& selector, NodeId address, i64 space, Operand* parts) = nullptr;
    RegClassId asm_address_class = RegClassId::None;  // for its base, if not every register can be one
    // What else assembly may say that it clobbers, as words. A # stands for a number.
    std::string_view other_clobbers = {};
    PairOps pairs = {};
    FlowProtection flow_protection = FlowProtection::None;
    bool ends_cleanups = false;   // by __cxa_end_cleanup, in C++
    u8 stepping_pointers = 0;     // how many a loop may have in the place of a counter: see counted_loops.h
    bool has_soft_float = false;  // it honours the feature and the attribute that ask for it
    // If position-independent code needs a base in a register: the floating operation, which is selected only once.
    std::optional<Op> global_base = {};
    // On Windows: a frame is made at the entry, and its pages are touched by this routine.
    std::string_view windows_probe = {};
    std::span<const GuardSlot> guard_slots = {};  // the first that fits counts; with none, the guard is a variable
    u16 aligning_traits = 0;                      // a system without these may not keep `stack_align`
    u16 refused_traits = 0;                       // of a system
    std::optional<Op> untracked = {};             // (callee): the call needs no mark at its target
    u8 long_bits = 0;                             // of C's long, if it is shorter than a pointer
  };

  explicit constexpr LoweringHooks(const Facts& given) : facts(given) {}

  // For a module that states none, in the IR's syntax.
  virtual std::string_view data_layout() const = 0;

  // The features that the triple and the float ABI stand for. They come before all others.
  virtual std::string triple_features(const CodeOptions& /*options*/, std::string_view /*cpu*/) const { return {}; }
  // An empty `cpu` is the baseline and "native" is the host. `features` is a list such as "+bmi,-avx".
  virtual Features resolve_features(std::string_view cpu, std::string_view features,
                                    std::vector<std::string>& warnings) const = 0;
  // Why a function with these features cannot be compiled; empty if it can.
  virtual std::string_view refusal(Features features, const CodeOptions& options) const = 0;

  // What is never allocated, besides the stack and frame pointers: the scratch register of FrameHooks::reach, for one.
  virtual UnitMask reserved_registers(Features /*features*/) const { return 0; }
  virtual Reg frame_pointer(Features /*features*/) const { return facts.frame_pointer; }
  virtual bool needs_strict_align(Features /*features*/) const { return false; }
  // Whether a rule with a guard selects this float constant, which then stays out of the pool.
  virtual bool makes_float(Type /*type*/, i64 bits) const { return bits == 0; }

  // Null if the target has no such convention.
  virtual const Convention* convention(CallingConv which, Features features, bool variadic) const = 0;
  // Whether llc would pass `type` in registers that the conventions here do not describe.
  virtual bool passes_differently(Type /*type*/, Features /*features*/) const { return false; }

  // The result, if the ABI has another routine in the place of the one that libgcc has by this name; else none.
  virtual NodeId call_routine(Lowering& /*lowering*/, std::string_view /*name*/, Type /*result*/,
                              Nodes /*args*/) const {
    return {};
  }

  // Whether code can name a global that is in its own image, with no help from the global offset table.
  virtual bool can_address(const Module& /*module*/, const Global& /*global*/) const { return true; }
  // Such a global's address from its Address node, and that of any other.
  virtual NodeId near_address(Lowering& lowering, NodeId symbol) const;
  virtual NodeId far_address(Lowering& lowering, SymbolId symbol) const;
  // The first operand of a call, if it is not the Address node; else none. The call then also gets `callee_base`.
  virtual NodeId special_callee(Lowering& /*lowering*/, SymbolId /*symbol*/, bool /*is_near*/) const { return {}; }
  virtual std::pair<Reg, NodeId> callee_base(Lowering& /*lowering*/, NodeId /*callee*/) const {
    return {Reg::None, {}};
  }
  // `symbol` is a bare Address node.
  virtual NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const = 0;

  // For a scalar node that no rule selects, before any shared way down. None leaves it to those.
  virtual NodeId legalise(Lowering& /*lowering*/, const Node& /*node*/) const { return {}; }

  // The old value, if the runtime library is to do this aligned update or compare-exchange of an integer; else none.
  virtual NodeId call_for_atomic(Lowering& /*lowering*/, Op /*op*/, Nodes /*operands*/, Access /*access*/) const {
    return {};
  }

  // What the ABI has a function do once it has its parameters.
  virtual void enter(Lowering& /*lowering*/) const {}
  // Saves what va_start will need of CallingState::forwarded.
  virtual void enter_variadic(Lowering& lowering, const ArgumentPlacer& named) const = 0;
  virtual void start_list(Lowering& lowering, NodeId list) const = 0;
  virtual NodeId next_variadic(Lowering& lowering, Type type, NodeId list) const = 0;
  // Those of lower_frame_intrinsic's intrinsics that differ between targets.
  virtual std::optional<NodeId> frame_intrinsic(Lowering& lowering, const IntrinsicCall& call) const = 0;
  // Calls Policy::probe_function for `bytes` below the stack pointer.
  virtual void call_stack_probe(Lowering& lowering, NodeId bytes) const;
  virtual NodeId thread_pointer(Lowering& lowering) const;
  // The word at an offset from the thread pointer, or from the register that a module flag names.
  virtual NodeId load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const;

  // For a constraint's code (a letter, or a register's name in braces); no class if it cannot hold `type`.
  virtual AsmRegisters asm_registers(std::string_view code, Type type, Features features) const = 0;
  // Whether a code of the target's own accepts this constant.
  virtual bool asm_accepts(std::string_view code, i64 value, unsigned bits, Features features) const = 0;
  // Whether a code of the target's own stands for memory, or for a symbol's address.
  virtual bool asm_is_memory(std::string_view /*code*/) const { return false; }
  virtual bool asm_is_symbol(std::string_view /*code*/) const { return false; }
  // For a code that names a condition: text that leaves it, as 0 or 1, in the byte operand `number`. Else empty.
  virtual std::string asm_condition_text(std::string_view code, unsigned number) const = 0;
  // For a code that names a place on the register stack: its depth, or kAnyDepth.
  static constexpr unsigned kAnyDepth = 255;
  virtual std::optional<unsigned> asm_stack_depth(std::string_view /*code*/) const { return std::nullopt; }
  virtual std::string asm_stack_name(unsigned /*depth*/, bool /*intel_dialect*/) const { return {}; }

  const Facts facts;

 protected:
  ~LoweringHooks() = default;
};

}  // namespace tessera
