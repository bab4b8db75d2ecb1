#include "families/small_cores.h"

#include "machine/target.h"
#include "select/schedule.h"

namespace tessera {
namespace {

unsigned small_core_cycles(const MachineFunction& function, const Inst& inst) {
  const Target& target = function.info.target;
  if (target[inst].is(InstInfo::kLoads)) return 4;
  if (inst.count == 0 || !inst[0].is_def()) return 1;
  const std::string_view name = target.inst_name(inst.opcode);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (has("DIV") || has("SQRT")) return 12;
  const RegClass& words = target[target.class_of(target.pointer, function.info.features)];
  if (words.overlaps[index_of(function.vregs[inst[0].vreg()].reg_class)] == RegClassId::None) return 5;
  return has("MUL") || has("MADD") || has("MSUB") || has("ML") ? 4 : 2;
}

}  // namespace

void schedule_for_small_core(MachineFunction& function) { schedule_in_order(function, small_core_cycles); }

}  // namespace tessera
