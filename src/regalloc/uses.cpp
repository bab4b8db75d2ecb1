// Lists each web's uses in order, reserves the fixed and the clobbered registers, and makes a range of each web.
#include "regalloc/allocation.h"
#include "support/error.h"

namespace tessera::regalloc {
namespace {

class UseCollector {
 public:
  explicit UseCollector(Allocation& state) : state_(state) {}

  void run() {
    prepare();
    for (const Block& block : state_.blocks) {
      cost_ = static_cast<float>(block.cost);
      if (!block.machine->params.empty()) note_params(block);
      for (u32 step = step_of(block.start) + 1; step < step_of(block.end); ++step) {
        if (state_.steps[step].is_simple)
          note_simple(step);
        else
          for (const Inst& inst : state_.steps[step].insts()) note_inst(inst, step);
      }
      for (const Edge& edge : block.out) note_args(edge, block.end);
    }
    state_.occupancy.finish_reserving();
    state_.ranges.reserve(live_.size() + live_.size() / 4);
    for (const WebId id : live_) state_.add_range(id, state_.webs[id].segments(), state_.webs[id].uses(), 0);
  }

 private:
  void prepare() {
    UnitMask units = 0;
    live_.reserve(state_.defined.size());
    for (const VReg value : state_.defined) {
      Web& web = state_.web_of(value);
      const RegClassId reg_class = web.info.reg_class;
      if (state_.class_choices[index_of(reg_class)].data() == nullptr) {
        for (const Choice& choice : state_.choices(reg_class)) units |= choice.units;
      }
      if (web.first_use != nullptr || web.segment_count == 0) continue;
      web.first_use = state_.arena.uninitialised<Use>(web.use_capacity);
      live_.push_back(state_.values[value].web);
    }
    state_.occupancy.prepare(units, state_.blocks.back().end);
  }

  void add(VReg value, const Use& use) {
    Web& web = state_.web_of(value);
    if (web.segment_count == 0) return;
    if (use.hint != Reg::None && web.wanted == Reg::None) web.wanted = use.hint;
    Use* const end = web.first_use + web.use_count;
    Use* place = end;
    for (; place != web.first_use && place[-1].at >= use.at; --place) {
      Use& earlier = place[-1];
      if (earlier.at != use.at) continue;
      if (!use.is(Use::kOperand) || !earlier.is(Use::kOperand)) break;
      earlier.flags |= use.flags;
      if (use.partner) earlier.partner = use.partner;
      if (use.hint != Reg::None) earlier.hint = use.hint;
      return;
    }
    TESSERA_CHECK(web.use_count < web.use_capacity);
    for (Use* later = end; later != place; --later) *later = later[-1];
    *place = use;
    ++web.use_count;
  }

  void note_params(const Block& block) {
    for (const Edge* edge : block.in) {
      for (size_t i = 0; const VReg param : block.machine->params) {
        const VReg arg = edge->machine->args[i++];
        if (!arg || state_.values[arg].web == state_.values[param].web) continue;
        add(param, {block.start, static_cast<float>(edge->cost), partner_for(arg), Reg::None, Use::kWrites});
      }
    }
  }

  void note_args(const Edge& edge, Position end) {
    for (size_t i = 0; const VReg arg : edge.machine->args) {
      const WebId param = state_.values[state_.blocks[edge.to].machine->params[i++]].web;
      if (arg && state_.values[arg].web != param && state_.web_of(arg).remat == nullptr)
        add(arg, {end - 1, static_cast<float>(edge.cost), param, Reg::None, Use::kReads});
    }
  }

  WebId partner_for(VReg source) const {
    return state_.web_of(source).remat == nullptr ? state_.values[source].web : WebId();
  }

  void note_simple(u32 step) {
    const Inst* inst = state_.steps[step].first;
    for (u32 left = state_.steps[step].virtuals; left != 0; left &= left - 1) {
      const Operand& operand = (*inst)[std::countr_zero(left)];
      if (operand.is_tied())
        note_tie(operand.vreg(), (*inst)[operand.variant].vreg(), step);
      else
        add(operand.vreg(), plain_use(operand, step));
    }
  }

  void note_inst(const Inst& inst, u32 step) {
    bool any_fixed = false;
    for (const Operand& operand : inst.operands()) {
      if (!operand.is_virtual()) continue;
      if (operand.reg != Reg::None) {
        note_fixed(operand, step);
        any_fixed = true;
      } else if (operand.is_tied()) {
        note_tie(operand.vreg(), inst[operand.variant].vreg(), step);
      } else {
        note_plain(inst, operand, step);
      }
    }
    if (any_fixed && inst.opcode == kInlineAsm) check_fixed(inst);
    if (const UnitMask clobbers = state_.clobbers(inst); clobbers != 0) {
      if (inst.opcode == kInlineAsm) state_.occupancy.reserve(clobbers, reads_at(step));
      state_.occupancy.reserve_clobbers(clobbers, writes_at(step));
    }
  }

  Use plain_use(const Operand& operand, u32 step) const {
    Use use{reads_at(step), cost_, WebId(), Reg::None, Use::kOperand | Use::kReads};
    if (operand.is_def()) {
      use.at = state_.values[operand.vreg()].def;
      use.flags = Use::kOperand | Use::kWrites | (is_gap(use.at) ? Use::kWide : 0);
    }
    return use;
  }

  void note_plain(const Inst& inst, const Operand& operand, u32 step) {
    Use use = plain_use(operand, step);
    if (inst.opcode == kCopy) {
      const Operand& other = inst[operand.is_def() ? 1 : 0];
      if (other.is_virtual() && other.reg == Reg::None) use.partner = state_.values[other.vreg()].web;
      if (other.is_virtual()) use.hint = other.reg;
    }
    add(operand.vreg(), use);
  }

  void note_tie(VReg source, VReg def, u32 step) {
    const Position gap = reads_at(step);
    const WebId from = state_.values[source].web;
    const WebId to = state_.values[def].web;
    if (state_.values[def].origin != Value::Origin::Tied) {
      add(source, {gap, cost_, to, Reg::None, Use::kOperand | Use::kReads});
      add(def, {writes_at(step), cost_, from, Reg::None, Use::kOperand | Use::kWrites});
      return;
    }
    Use use{gap, cost_, WebId(), Reg::None, Use::kOperand | Use::kWrites | Use::kWide};
    if (state_.is_fresh(source, gap)) {
      use.hint = state_.values[source].fixed;
    } else if (from == to) {
      use.flags |= Use::kReads;
    } else if (state_.webs[from].remat == nullptr || state_.is_live(source, gap - 1)) {
      use.partner = from;
      add(source, {gap - 1, cost_, to, Reg::None, Use::kReads});
    }
    add(def, use);
  }

  void note_fixed(const Operand& operand, u32 step) {
    const UnitMask units = state_.target[operand.reg].units;
    const VReg value = operand.vreg();
    if (!operand.is_def()) {
      state_.occupancy.reserve(units, reads_at(step));
      if (state_.web_of(value).remat == nullptr && !state_.is_fresh(value, reads_at(step)))
        add(value, {reads_at(step) - 1, cost_, WebId(), operand.reg, Use::kReads});
      return;
    }
    if ((operand.role & Operand::kEarly) != 0) state_.occupancy.reserve(units, reads_at(step));
    state_.occupancy.reserve(units, writes_at(step));
    if (state_.values[value].ends_block)
      add(value, {writes_at(step), cost_, WebId(), operand.reg, Use::kOperand | Use::kWrites | Use::kPinned});
    else
      add(value, {reads_at(step + 1), cost_, WebId(), operand.reg, Use::kWrites});
  }

  static bool may_share(const Inst& inst, const Operand& first, const Operand& second) {
    if (first.is_def() == second.is_def())
      return !first.is_def() && first.index == second.index && first.reg == second.reg;
    const Operand& def = first.is_def() ? first : second;
    const Operand& use = first.is_def() ? second : first;
    return (def.role & Operand::kEarly) == 0 || (use.is_tied() && &inst[use.variant] == &def);
  }

  void check_fixed(const Inst& inst) const {
    const auto units = [&](const Operand& operand) {
      return operand.is_virtual() && operand.reg != Reg::None ? state_.target[operand.reg].units : 0;
    };
    for (unsigned i = 0; i < inst.count; ++i) {
      for (unsigned j = 0; j < i; ++j) {
        if ((units(inst[i]) & units(inst[j])) != 0 && !may_share(inst, inst[i], inst[j]))
          unsupported("two operands of inline assembly need the register {}", state_.target[inst[i].reg].name);
      }
    }
  }

  Allocation& state_;
  Vec<WebId> live_{state_.arena};  // in the order of their first definitions
  float cost_ = 0;
};

}  // namespace

void collect_uses(Allocation& state) { UseCollector(state).run(); }

}  // namespace tessera::regalloc
