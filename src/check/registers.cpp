#include "check/registers.h"

#include "machine/target.h"
#include "machine/verify.h"

namespace tessera::check {
namespace {

UnitMask frame_pointers(const FunctionInfo& info) {
  const UnitMask base =
      info.registers().base_pointer != Reg::None ? info.target[info.registers().base_pointer].units : 0;
  return base | (info.frame().has_frame_pointer ? info.target[info.policy.frame_register].units : 0);
}

UnitMask clobbers(const FunctionInfo& info, const Inst& inst) {
  return info.target[inst].clobbers | (inst.site != 0 ? info.sites[inst.site - 1].clobbers : 0);
}

UnitMask units_of(const Target& target, const Inst& inst, Operand::Kind kind, bool defs) {
  UnitMask units = 0;
  for (const Operand& operand : inst.operands())
    if (operand.kind == kind && operand.is_def() == defs && operand.reg != Reg::None)
      units |= target[operand.reg].units;
  return units;
}

}  // namespace

// The allocator writes the register of a fixed input too.
void check_fixed_operands(const MachineFunction& function) {
  const FunctionInfo& info = function.info;
  const UnitMask pointers = frame_pointers(info);
  for (const BlockId id : function.order) {
    for (const Inst& inst : function.blocks[id].insts) {
      const UnitMask fixed = units_of(info.target, inst, Operand::Kind::Virtual, true) |
                             units_of(info.target, inst, Operand::Kind::Virtual, false);
      // A convention or a statement of assembly may name the platform's own register.
      const bool is_asked_for = inst.site != 0 || inst.opcode == kEntry || inst.opcode == kInlineAsm;
      const UnitMask named = units_of(info.target, inst, Operand::Kind::Physical, true);
      require((fixed & (is_asked_for ? pointers : info.registers().reserved)) == 0 && (named & pointers) == 0, function,
              inst, "a reserved register is written");
    }
  }
}

void check_saved_registers(const MachineFunction& function) {
  const FunctionInfo& info = function.info;
  const UnitMask unsaved = info.registers().callee_saved & ~info.registers().reserved & ~function.written;
  for (const BlockId id : function.order) {
    for (const Inst& inst : function.blocks[id].insts) {
      const UnitMask written = (clobbers(info, inst) & ~info.half_kept(inst.site)) |
                               units_of(info.target, inst, Operand::Kind::Physical, true);
      require(inst.opcode == kEntry || (written & unsaved) == 0, function, inst,
              "a callee-saved register is written, but not saved");
    }
  }
}

void check_frame_pointers(const MachineFunction& function) {
  const FunctionInfo& info = function.info;
  const UnitMask pointers = frame_pointers(info);
  if (pointers == 0) return;
  Table<BlockId, UnitMask> lost_on_entry(info.arena, function.blocks.size());
  Vec<BlockId> pending(info.arena);
  pending.append(function.order);
  while (!pending.empty()) {
    const BlockId id = pending.pop_back();
    UnitMask lost = lost_on_entry[id];
    for (const Inst& inst : function.blocks[id].insts) {
      require((units_of(info.target, inst, Operand::Kind::Physical, false) & lost) == 0, function, inst,
              "a reserved register is read after it was clobbered");
      lost = (lost & ~units_of(info.target, inst, Operand::Kind::Physical, true)) | (clobbers(info, inst) & pointers);
    }
    for (const MachineEdge& edge : function.blocks[id].edges) {
      if ((lost & ~lost_on_entry[edge.to]) == 0) continue;
      lost_on_entry[edge.to] |= lost;
      pending.push_back(edge.to);
    }
  }
}

}  // namespace tessera::check
