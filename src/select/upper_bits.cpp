// Rules know nothing of the bits above a value, so they extend it wherever those matter. This finds out what the
// instructions really leave there, from their proved traits and from what the calling convention promises.
//
// A fact is about a whole register, and holds for poison too. It lasts because copies and spills keep whole registers.
//
// A parameter's fact starts as the strongest, and only weakens, so a value that goes round a loop stays extended if
// nothing in the loop spoils it. The walk has definitions before uses. It lists the steps that depend on a parameter,
// and those are repeated while an edge weakens one behind it.
#include "select/upper_bits.h"

#include <algorithm>

#include "machine/target.h"

namespace tessera {
namespace {

constexpr unsigned kMostWalks = 4;

// How many low bits give the whole register when they are extended with zeros, and with their sign.
struct Extent {
  static Extent of_unsigned(unsigned bits) { return {static_cast<u8>(bits), static_cast<u8>(bits + 1)}; }
  static Extent of_signed(unsigned bits) { return {kAll, static_cast<u8>(bits)}; }
  static Extent of_number(i64 value) {
    return value >= 0 ? of_unsigned(std::bit_width<u64>(value)) : of_signed(std::bit_width<u64>(~value) + 1);
  }

  Extent either(Extent other) const { return {std::max(zeros, other.zeros), std::max(signs, other.signs)}; }
  Extent both(Extent other) const { return {std::min(zeros, other.zeros), std::min(signs, other.signs)}; }
  friend bool operator==(Extent, Extent) = default;

  static constexpr u8 kAll = 64;
  u8 zeros = 0;
  u8 signs = 0;
};
constexpr Extent kAnything{Extent::kAll, Extent::kAll};

class UpperBits {
 public:
  explicit UpperBits(MachineFunction& function) : function_(function), target_(function.info.target) {
    for (const BlockId id : function.order)
      for (const VReg parameter : function.blocks[id].params) values_[parameter] = {.extent = {}, .varies = true};
    for (const ExtendedValue& each : function.info.extended) {
      if (!each.value) continue;
      Value& value = values_[each.value];
      value.extent = value.promised = each.is_signed ? Extent::of_signed(each.bits) : Extent::of_unsigned(each.bits);
    }
  }

  void run() {
    walk();
    for (unsigned walks = 1; has_weakened_ && !extensions_.empty(); ++walks) {
      if (walks == kMostWalks) give_up_on_loops();
      has_weakened_ = false;
      for (const Step& step : steps_) take(step);
    }
    for (Inst* inst : extensions_) {
      if (!is_needless(*inst, target_[*inst])) continue;
      inst->opcode = kCopy;
      (*inst)[0] = Operand::def((*inst)[0].vreg());
      (*inst)[1] = Operand::use((*inst)[1].vreg());
    }
  }

 private:
  static constexpr unsigned kExtends = InstInfo::kZeroExtends | InstInfo::kSignExtends;
  static constexpr unsigned kFixed = InstInfo::kGivesBit | InstInfo::kGivesWord | InstInfo::kShiftsDown;
  static constexpr unsigned kTelling = kExtends | kFixed | InstInfo::kKeepsExtension;

  struct Value {
    Extent extent = kAnything;
    Extent promised = kAnything;
    bool varies = false;     // it is a parameter, or its extent follows from one's
    bool is_behind = false;  // a parameter of a block that the walk has entered
  };
  // An instruction, or else what an edge gives to one parameter.
  struct Step {
    const Inst* inst = nullptr;
    VReg parameter;
    VReg argument;
    bool comes_round = false;
  };

  void walk() {
    for (const BlockId id : function_.order) {
      MachineBlock& block = function_.blocks[id];
      for (const VReg parameter : block.params) values_[parameter].is_behind = true;
      for (Inst& inst : block.insts)
        if (target_[inst].is(kTelling) || inst.opcode == kCopy || inst.opcode == kFreeze) visit(inst);
      for (const MachineEdge& edge : block.edges) {
        for (size_t i = 0; i < edge.args.size(); ++i) {
          const VReg parameter = function_.blocks[edge.to].params[i], argument = edge.args[i];
          const Step step{nullptr, parameter, argument, values_[parameter].is_behind};
          take(step);
          if (argument && values_[argument].varies) steps_.push_back(step);
        }
      }
    }
  }

  void visit(Inst& inst) {
    if (!inst[0].is_virtual()) return;
    take({&inst});
    const InstInfo& described = target_[inst];
    if (described.is(kFixed | InstInfo::kLoads)) return;
    if (described.is(kExtends) && inst.count == 2 && inst[1].is_virtual()) extensions_.push_back(&inst);
    const auto varies = [&](const Operand& each) { return each.is_virtual() && values_[each.vreg()].varies; };
    if (!varies(inst[1]) && !(described.is(InstInfo::kKeepsExtension) && varies(inst[2]))) return;
    values_[inst[0].vreg()].varies = true;
    steps_.push_back({&inst});
  }

  void take(const Step& step) {
    if (step.inst != nullptr) {
      Value& value = values_[(*step.inst)[0].vreg()];
      value.extent = value.promised.both(result_of(*step.inst, target_[*step.inst]));
      return;
    }
    Extent& extent = values_[step.parameter].extent;
    const Extent met = extent.either(step.argument ? values_[step.argument].extent : kAnything);
    has_weakened_ |= step.comes_round && met != extent;
    extent = met;
  }

  // The next round of steps is then the last.
  void give_up_on_loops() {
    for (const Step& step : steps_)
      if (step.comes_round) values_[step.parameter].extent = kAnything;
  }

  Extent extent_of(const Operand& operand) const {
    if (operand.kind == Operand::Kind::Imm) return Extent::of_number(operand.imm);
    return operand.is_virtual() && operand.part() == 0 ? values_[operand.vreg()].extent : kAnything;
  }

  bool is_needless(const Inst& extension, const InstInfo& described) const {
    const Extent source = extent_of(extension[1]);
    return (described.is(InstInfo::kZeroExtends) ? source.zeros : source.signs) <= 8 * described.operands[1].bytes;
  }

  Extent result_of(const Inst& inst, const InstInfo& described) const {
    if (inst.opcode < kFirstOpcode) return extent_of(inst[1]);
    if (described.is(InstInfo::kGivesBit)) return Extent::of_unsigned(1);
    if (described.is(InstInfo::kShiftsDown)) return Extent::of_unsigned(8 * described.operands[1].bytes - inst[2].imm);
    if (described.is(InstInfo::kGivesWord)) return Extent::of_signed(32);
    if (described.is(InstInfo::kKeepsExtension)) {
      const Extent a = extent_of(inst[1]), b = extent_of(inst[2]);
      const Extent masked = Extent::of_unsigned(std::min(a.zeros, b.zeros));
      return described.is(InstInfo::kMasks) ? a.either(b).both(masked) : a.either(b);
    }
    if (inst[1].kind == Operand::Kind::Imm || (!described.is(InstInfo::kLoads) && is_needless(inst, described)))
      return extent_of(inst[1]);
    const unsigned bits = 8 * described.operands[1].bytes;
    return described.is(InstInfo::kZeroExtends) ? Extent::of_unsigned(bits) : Extent::of_signed(bits);
  }

  MachineFunction& function_;
  const Target& target_;
  Table<VReg, Value> values_{function_.info.arena, function_.vregs.size()};
  Vec<Step> steps_{function_.info.arena};
  Vec<Inst*> extensions_{function_.info.arena};
  bool has_weakened_ = false;  // a parameter that the steps since have relied on
};

}  // namespace

void drop_needless_extensions(MachineFunction& function) { UpperBits(function).run(); }

}  // namespace tessera
