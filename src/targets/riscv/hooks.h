// The parts of the target, each with the file that defines it, and what they all need of registers.
#pragma once

#include "lower/abi/convention.h"
#include "lower/hooks.h"
#include "setup/hooks.h"
#include "targets/riscv/description.h"

namespace tessera::riscv {

class Lp64d final : public LoweringHooks {
 public:
  // conventions.cpp
  Lp64d();
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;

  // runtime.cpp
  NodeId call_routine(Lowering& lowering, std::string_view name, Type result, Nodes args) const override;
  void clear_cache(Lowering& lowering, Nodes bounds) const override;
  std::optional<NodeId> own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;
};

const SetupHooks& setup_hooks();      // cpus.cpp
const AddressHooks& address_hooks();  // addresses.cpp
const AsmHooks& asm_hooks();          // constraints.cpp
const FrameHooks& frame_hooks();      // frame.cpp
const EmitHooks& emit_hooks();        // emit.cpp

inline constexpr Reg kScratch = reg::t1, kFramePointer = reg::s0;

// Among the flags of a call or a tail call, in the end: it is one jal. Text cannot know, and has the long form.
inline constexpr u8 kIsNear = 128;
inline constexpr u32 kJumpReach = 1 << 20;

constexpr bool is_general(Reg reg) { return reg < reg::ft0; }
constexpr unsigned number_of(Reg reg) { return index_of(reg) % 32; }

// Each register is one unit, numbered as the register is.
constexpr UnitMask unit(Reg reg) { return UnitMask{1} << index_of(reg); }
constexpr UnitMask units(Reg first, Reg last) { return (unit(last) << 1) - unit(first); }

inline Operand use(Reg reg) { return Operand::physical(reg); }
inline Operand def(Reg reg) { return Operand::physical(reg, Operand::kDef); }
inline Operand number(i64 value) { return Operand::immediate(value); }

// The places of an address's parts among its operands.
enum AddressPart : u8 { kBase, kDisplacement };

constexpr bool is_small(i64 value) { return fits_signed(value, 12); }

}  // namespace tessera::riscv
