// Numbers the steps and notes where each value is defined and used. On the way it replaces copies by their sources,
// which is sound because the order puts each definition before its uses.
#include <algorithm>

#include "regalloc/allocation.h"
#include "support/error.h"

namespace tessera::regalloc {
namespace {

constexpr Cost kSizeCost = 8;
constexpr float kHighestFrequency = 1e7F;  // keeps sums of costs far from overflow

class Numberer {
 public:
  explicit Numberer(Allocation& state) : state_(state), function_(state.function) {}

  void run() {
    link_blocks();
    state_.defined.reserve(state_.values.size());
    for (block_ = 0; block_ < state_.blocks.size(); ++block_) number_block(state_.blocks[block_]);
  }

 private:
  Cost cost_of(float frequency) const {
    const float bounded = frequency < kHighestFrequency ? frequency : kHighestFrequency;
    if (state_.info.opt_size || state_.info.min_size) return kEntryCost + static_cast<Cost>(bounded * kSizeCost);
    return kSizeCost + static_cast<Cost>(bounded * kEntryCost);
  }

  void link_blocks() {
    Arena& arena = state_.arena;
    state_.blocks = arena.array<Block>(function_.order.size());
    const std::span<u32> numbers = arena.array<u32>(function_.blocks.size());
    const std::span<u32> arrivals = arena.array<u32>(function_.blocks.size());
    size_t steps = 0;
    size_t edge_count = 0;
    for (u32 number = 0; const BlockId id : function_.order) {
      MachineBlock& block = function_.blocks[id];
      state_.blocks[number].machine = &block;
      numbers[id.index] = number++;
      steps += block.insts.size() + 2;
      edge_count += block.edges.size();
      for (const MachineEdge& edge : block.edges) ++arrivals[edge.to.index];
    }
    state_.steps.reserve(steps);
    state_.edge_count = edge_count;
    Edge** in = arena.uninitialised<Edge*>(edge_count);
    for (u32 number = 0; const BlockId id : function_.order) {
      state_.blocks[number++].in = {in, size_t{0}};
      in += arrivals[id.index];
    }
    Edge* out = arena.uninitialised<Edge>(edge_count);
    for (u32 number = 0; Block & block : state_.blocks) {
      block.cost = cost_of(block.machine->frequency);
      block.out = {out, block.machine->edges.size()};
      for (MachineEdge& edge : block.machine->edges) {
        const bool critical = block.out.size() > 1 && arrivals[edge.to.index] > 1;
        *out = {&edge, number, numbers[edge.to.index], cost_of(edge.frequency) * (critical ? 2 : 1)};
        std::span<Edge*>& list = state_.blocks[out->to].in;
        list = {list.data(), list.size() + 1};
        list.back() = out++;
      }
      ++number;
    }
  }

  bool is_terminator(const Inst& inst) const {
    if (inst.opcode == kInlineAsm)
      return std::ranges::any_of(inst.operands(), [](const Operand& each) { return each.kind == Operand::Kind::Edge; });
    return inst.opcode == kJump || state_.target[inst].is(InstInfo::kTerminator) || state_.info.is_invoke(inst.site);
  }

  u32 add_step(Inst* first, size_t count) {
    state_.steps.push_back({.first = first, .block = block_, .count = static_cast<u32>(count)});
    return state_.steps.size() - 1;
  }

  void number_block(Block& block) {
    block.start = reads_at(add_step(nullptr, 0));
    for (u32 number = 0; const VReg param : block.machine->params) {
      define(param, Value::Origin::Param, block.start, block.start + 2).source = number++;
      state_.web_of(param).use_capacity = block.in.size();
    }
    Inst* inst = block.machine->insts.begin();
    Inst* const end = block.machine->insts.end();
    for (; inst != end && !is_terminator(*inst); ++inst) {
      if (inst->opcode == kNop || (inst->opcode == kCopy && propagate(*inst))) continue;
      const u32 step = add_step(inst, 1);
      state_.steps[step].is_simple = note_operands(*inst, step, false);
    }
    const u32 last = add_step(inst, end - inst);
    bool is_simple = true;
    for (; inst != end; ++inst) is_simple &= note_operands(*inst, last, true) && state_.steps[last].virtuals == 0;
    state_.steps[last].is_simple = is_simple;
    block.end = reads_at(last + 1);
    for (const MachineEdge& edge : block.machine->edges) {
      for (VReg& arg : edge.args) {
        if (!arg) continue;
        arg = resolve(arg);
        if (state_.web_of(arg).remat == nullptr) use(arg, block.end);
      }
    }
  }

  VReg resolve(VReg id) const {
    const Value& value = state_.values[id];
    if (value.origin != Value::Origin::None) return id;
    const bool defined_before_use = value.source != kNone;
    TESSERA_CHECK(defined_before_use);
    return VReg(value.source);
  }

  static bool is_plain(const Operand& operand) {
    return operand.is_virtual() && operand.reg == Reg::None && operand.part() == 0;
  }

  bool propagate(const Inst& copy) {
    if (!is_plain(copy[0]) || !is_plain(copy[1])) return false;
    const VReg source = resolve(copy[1].vreg());
    VRegInfo& info = state_.web_of(source).info;
    const VRegInfo wanted = function_.vregs[copy[0].vreg()];
    const RegClassId common = state_.common_class(info.reg_class, wanted.reg_class);
    if (common == RegClassId::None) return false;
    info = {common, std::max(info.bytes, wanted.bytes)};
    state_.values[copy[0].vreg()].source = source.index;
    if (state_.info.debug != nullptr) state_.info.debug->rename(copy[0].vreg(), source);
    return true;
  }

  Value& define(VReg id, Value::Origin origin, Position at, Position end) {
    Value& value = state_.values[id];
    const bool defined_once = value.origin == Value::Origin::None;
    TESSERA_CHECK(defined_once);
    value = {.def = at, .end = end, .block = block_, .web = WebId(id.index), .origin = origin};
    Web& web = state_.webs[value.web];
    web.info = function_.vregs[id];
    web.use_capacity = 1;
    state_.defined.push_back(id);
    return value;
  }

  void use(VReg id, Position end) {
    Value& value = state_.values[id];
    ++state_.webs[value.web].use_capacity;
    if (value.block == block_) {
      value.end = std::max(value.end, end);
    } else if (value.far_uses != kNone && state_.far_uses[value.far_uses].block == block_) {
      Position& known = state_.far_uses[value.far_uses].end;
      known = std::max(known, end);
    } else {
      state_.far_uses.push_back({end, block_, value.far_uses});
      value.far_uses = state_.far_uses.size() - 1;
    }
  }

  // Whether it would make a simple step.
  bool note_operands(Inst& inst, u32 step, bool ends_block) {
    constexpr unsigned kMostSimpleOperands = 16;
    bool is_simple = inst.count <= kMostSimpleOperands && (inst.opcode >= kFirstOpcode || inst.opcode == kJump) &&
                     inst.site == 0 && state_.target[inst].clobbers == 0;
    const Operand* defs = nullptr;
    const Operand* last_def = nullptr;
    u32 virtuals = 0, bit = 1;
    for (Operand *operand = inst.data, *end = operand + inst.count; operand != end; ++operand, bit <<= 1) {
      if (!operand->is_virtual()) {
        if (operand->is_def()) is_simple = false;
        continue;
      }
      virtuals |= bit;
      if (operand->reg != Reg::None || operand->imm != 0) is_simple = false;
      if (!operand->is_def()) {
        note_use(inst, *operand, step);
        continue;
      }
      if (defs == nullptr) defs = operand;
      last_def = operand;
    }
    state_.steps[step].virtuals |= virtuals;
    for (; defs != nullptr && defs <= last_def; ++defs)
      if (defs->is_virtual() && defs->is_def()) note_def(inst, *defs, step, ends_block);
    return is_simple;
  }

  // A move from a value that can be made again is no use of it, since making it costs no more.
  void note_use(Inst& inst, Operand& operand, u32 step) {
    operand.index = resolve(operand.vreg()).index;
    bool moved = operand.reg != Reg::None;
    if (operand.is_tied()) {
      Operand& def = inst[operand.variant];
      if (def.reg != Reg::None || moved) {
        if (moved && def.reg != Reg::None && def.reg != operand.reg) fail("tied operands need different registers");
        def.reg = operand.reg = moved ? operand.reg : def.reg;
        moved = true;
      } else {
        state_.ties.push_back({&inst, step, static_cast<u32>(&operand - inst.data)});
        const InstInfo& facts = state_.target[inst];
        const bool always_moved = facts.commutes[0] == facts.commutes[1] && !state_.may_untie(inst);
        if (Web& web = state_.web_of(operand.vreg()); always_moved && web.remat != nullptr) {
          ++web.use_capacity;
          return;
        }
      }
    }
    if (!moved)
      use(operand.vreg(), writes_at(step));
    else if (state_.web_of(operand.vreg()).remat == nullptr)
      use(operand.vreg(), reads_at(step));
  }

  void note_def(const Inst& inst, const Operand& operand, u32 step, bool ends_block) {
    const Position next = reads_at(step + 1);
    if (operand.reg != Reg::None && !ends_block) {
      define(operand.vreg(), Value::Origin::Fixed, next, next).fixed = operand.reg;
      return;
    }
    const bool early = (operand.role & Operand::kEarly) != 0 && operand.reg == Reg::None;
    Value& value = define(operand.vreg(), Value::Origin::Plain, early ? reads_at(step) : writes_at(step), next);
    value.ends_block = ends_block;
    if (inst.opcode == kUndefined ||
        (state_.target[inst].is(InstInfo::kRemat) && is_plain(operand) &&
         (state_.clobbers(inst) & ~state_.info.policy.reserved) == 0 && is_rematerialisable(function_, inst))) {
      state_.webs[value.web].remat = &inst;
      value.end = value.def;
    }
  }

  Allocation& state_;
  MachineFunction& function_;
  u32 block_ = 0;
};

}  // namespace

void number_steps(Allocation& state) { Numberer(state).run(); }

}  // namespace tessera::regalloc
