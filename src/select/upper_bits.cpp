// Rules know nothing of the bits above a value, so they extend it wherever those matter. This finds out what the
// instructions really leave there, from their proved traits and from what the calling convention promises.
//
// A fact is about a whole register, and holds for poison too. It lasts because copies and spills keep whole registers.
//
// A parameter's fact starts as the strongest, and only weakens, so a value that goes round a loop stays extended if
// nothing in the loop spoils it. The walk has definitions before uses, and repeats while an edge weakens a parameter
// behind it.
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
  explicit UpperBits(MachineFunction& function)
      : function_(function),
        target_(function.info.target),
        values_(function.info.arena, function.vregs.size()),
        extensions_(function.info.arena) {
    for (const BlockId id : function.order)
      for (const VReg parameter : function.blocks[id].params) values_[parameter].extent = {};
    for (const ExtendedValue& each : function.info.extended) {
      const Extent promised = each.is_signed ? Extent::of_signed(each.bits) : Extent::of_unsigned(each.bits);
      if (each.value) values_[each.value] = {promised, promised};
    }
  }

  void run() {
    for (unsigned walks = 1; walk(walks) && !extensions_.empty(); ++walks)
      if (walks == kMostWalks) give_up_on_loops();
    for (Inst* inst : extensions_) {
      if (!is_needless(*inst, target_[*inst])) continue;
      inst->opcode = kCopy;
      (*inst)[0] = Operand::def((*inst)[0].vreg());
      (*inst)[1] = Operand::use((*inst)[1].vreg());
    }
  }

 private:
  static constexpr unsigned kExtends = InstInfo::kZeroExtends | InstInfo::kSignExtends;
  static constexpr unsigned kTelling =
      kExtends | InstInfo::kGivesBit | InstInfo::kGivesWord | InstInfo::kKeepsExtension | InstInfo::kShiftsDown;

  struct Value {
    Extent extent = kAnything;
    Extent promised = kAnything;
    u8 entered_in = 0;  // of a parameter: the latest walk that has come to its block
    bool comes_round = false;
  };

  // Whether another is needed.
  bool walk(unsigned number) {
    bool has_weakened = false;
    extensions_.clear();
    for (const BlockId id : function_.order) {
      MachineBlock& block = function_.blocks[id];
      for (const VReg parameter : block.params) values_[parameter].entered_in = number;
      for (Inst& inst : block.insts)
        if (target_[inst].is(kTelling) || inst.opcode == kCopy || inst.opcode == kFreeze) visit(inst);
      for (const MachineEdge& edge : block.edges) {
        for (size_t i = 0; i < edge.args.size(); ++i) {
          Value& parameter = values_[function_.blocks[edge.to].params[i]];
          const Extent met = parameter.extent.either(edge.args[i] ? values_[edge.args[i]].extent : kAnything);
          parameter.comes_round |= parameter.entered_in == number;
          has_weakened |= parameter.entered_in == number && met != parameter.extent;
          parameter.extent = met;
        }
      }
    }
    return has_weakened;
  }

  // The next walk is then the last.
  void give_up_on_loops() {
    for (Value& value : values_)
      if (value.comes_round) value.extent = kAnything;
  }

  void visit(Inst& inst) {
    if (!inst[0].is_virtual()) return;
    const InstInfo& described = target_[inst];
    Value& value = values_[inst[0].vreg()];
    value.extent = value.promised.both(result_of(inst, described));
    if (described.is(kExtends) && inst.count == 2 && inst[1].is_virtual()) extensions_.push_back(&inst);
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
  Table<VReg, Value> values_;
  Vec<Inst*> extensions_;
};

}  // namespace

void drop_needless_extensions(MachineFunction& function) { UpperBits(function).run(); }

}  // namespace tessera
