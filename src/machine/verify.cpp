#include "machine/verify.h"

#include "machine/print.h"
#include "machine/target.h"
#include "support/error.h"

namespace tessera {
namespace {

class Verifier {
 public:
  Verifier(const MachineFunction& function, Progress progress)
      : function_(function),
        progress_(progress),
        target_(function.info.target),
        defined_(function.info.arena, function.vregs.size()) {}

  void run() {
    for (const BlockId id : function_.order) {
      for (const VReg parameter : function_.blocks[id].params) defined_[parameter] = true;
      for (const Inst& inst : function_.blocks[id].insts) note_definitions(inst);
    }
    for (const BlockId id : function_.order) check_block(function_.blocks[id]);
  }

 private:
  void require(bool holds, const Inst& inst, std::string_view fault) const {
    tessera::require(holds, function_, inst, fault);
  }

  void note_definitions(const Inst& inst) {
    for (const Operand& operand : inst.operands()) {
      if (!operand.is_virtual() || !operand.is_def()) continue;
      require(!defined_[operand.vreg()], inst, "a value is defined twice");
      defined_[operand.vreg()] = true;
    }
  }

  void check_block(const MachineBlock& block) const {
    bool has_flags = false, has_ended = false;
    for (const Inst& inst : block.insts) {
      if (inst.opcode == kNop || inst.opcode == kUnwind) continue;
      const InstInfo& described = target_[inst];
      require((described.features & ~function_.info.features) == 0, inst, "the CPU lacks an instruction");
      require(has_flags || !described.is(InstInfo::kReadsFlags), inst, "flags are read, but were never set");
      has_flags = has_flags || described.is(InstInfo::kWritesFlags);
      require(!has_ended || described.is(InstInfo::kTerminator), inst, "an instruction follows a terminator");
      has_ended =
          progress_ != Progress::Final && described.is(InstInfo::kTerminator) && !described.is(InstInfo::kLeaves);
      require(inst.count >= described.operand_count, inst, "too few operands");
      for (unsigned i = 0; i < inst.count; ++i) check_operand(block, inst, i);
    }
    for (const MachineEdge& edge : block.edges)
      TESSERA_CHECK(edge.args.size() == function_.blocks[edge.to].params.size());
  }

  void check_operand(const MachineBlock& block, const Inst& inst, unsigned index) const {
    const Operand& operand = inst[index];
    require(operand.kind != Operand::Kind::Node, inst, "an operand is still a node");
    require(operand.kind != Operand::Kind::Edge || operand.index < block.edges.size(), inst, "no such edge");
    require(!operand.is_virtual() || defined_[operand.vreg()], inst, "a value is never defined");
    if (index >= target_[inst].operands.size()) return;
    const OperandInfo& described = target_[inst].operands[index];
    if (operand.is_virtual() && operand.part() == 0) {
      require(described.reg_class != RegClassId::None, inst, "a register stands where none may");
      const RegClassId held = function_.vregs[operand.vreg()].reg_class;
      require(described.fixed != Reg::None || target_[held].overlaps[index_of(described.reg_class)] == held, inst,
              "a value is of the wrong class");
    } else if (operand.kind == Operand::Kind::Physical &&
               (target_[operand.reg].units & function_.info.registers().reserved) == 0) {
      require(described.fixed == Reg::None || operand.reg == described.fixed, inst, "not the fixed register");
      require(described.reg_class != RegClassId::None && target_[described.reg_class].contains(operand.reg), inst,
              "a register is of the wrong class");
    }
  }

  const MachineFunction& function_;
  Progress progress_;
  const Target& target_;
  Table<VReg, bool> defined_;
};

}  // namespace

void require(bool holds, const MachineFunction& function, const Inst& inst, std::string_view fault) {
  if (!holds) fail("internal error: {}: {}", fault, print_inst(function, inst));
}

void verify_machine(const MachineFunction& function, Progress progress) { Verifier(function, progress).run(); }

}  // namespace tessera
