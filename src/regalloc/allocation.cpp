#include "regalloc/allocation.h"

#include <algorithm>

namespace tessera::regalloc {
namespace {

// Added to each range's size, so that chance differences in length do not decide between short ones.
constexpr float kSizeBias = 50;
// What a register saves at one end of a move, where memory would need no further instruction.
constexpr float kMoveBenefit = 0.5F;
// A value that is made again needs neither a store nor a slot.
constexpr float kRematBenefit = 0.5F;
constexpr size_t kAmpleRegisters = 6;

float benefit_of(const Use& use) {
  if (!use.is(Use::kOperand)) return use.cost * kMoveBenefit;
  return use.is(Use::kReads) && use.is(Use::kWrites) ? 2 * use.cost : use.cost;
}

}  // namespace

Allocation::Allocation(MachineFunction& code, WorkLimit work_limit)
    : function(code),
      info(code.info),
      target(info.target),
      arena(info.arena),
      limit(work_limit),
      steps(arena),
      values(arena, code.vregs.size()),
      defined(arena),
      far_uses(arena),
      ties(arena),
      webs(arena, code.vregs.size()),
      ranges(arena),
      split_webs(arena),
      moves(arena),
      class_choices(arena.array<std::span<const Choice>>(target.classes.size())),
      occupancy(arena) {}

std::span<const Choice> Allocation::list_choices(RegClassId id) {
  const std::span<const Reg> registers = target[id].registers;
  Choice* list = arena.uninitialised<Choice>(registers.size() + 1);
  size_t count = 0;
  const UnitMask is_long = info.opt_size ? info.policy.cpu.long_registers : 0;
  for (unsigned rank = 0; rank < (is_long != 0 ? 4 : 2); ++rank) {
    for (const Reg reg : registers) {
      const UnitMask units = target[reg].units;
      const unsigned own = ((units & is_long) != 0 ? 2 : 0) + ((units & info.registers().callee_saved) != 0 ? 1 : 0);
      if (own == rank && (units & info.registers().reserved) == 0)
        list[count++] = {units, reg, static_cast<u8>(*Units(units)), (units & (units - 1)) == 0};
    }
  }
  return class_choices[index_of(id)] = {list, count};
}

RegClassId Allocation::common_class(RegClassId first, RegClassId second) const {
  if (first == second) return first;
  const RegClassId common = target[first].overlaps[index_of(second)];
  if (common == RegClassId::None || target[common].registers.size() < kAmpleRegisters) return RegClassId::None;
  return common;
}

RangeId Allocation::add_range(WebId web, std::span<const Segment> segments, std::span<const Use> uses, unsigned depth) {
  u32 size = 0;
  for (const Segment& segment : segments) size += segment.to - segment.from;
  float benefit = 0;
  bool hinted = false;
  for (const Use& use : uses) {
    benefit += benefit_of(use);
    hinted |= use.partner || use.hint != Reg::None;
  }
  if (webs[web].remat != nullptr) benefit *= kRematBenefit;
  new (ranges.grow_by_one()) Range{.segments = segments,
                                   .uses = uses,
                                   .web = web,
                                   .benefit = benefit,
                                   .weight = benefit / (static_cast<float>(size) + kSizeBias),
                                   .size = size,
                                   .depth = static_cast<u8>(depth),
                                   .hinted = hinted};
  return RangeId(ranges.size() - 1);
}

bool Allocation::is_free(const Range& range, UnitMask units) const {
  for (const unsigned unit : Units(units)) {
    for (const Segment& segment : range.segments) {
      if (occupancy.is_busy(unit, segment.from, segment.to)) return false;
    }
  }
  return true;
}

void Allocation::assign(RangeId id, Reg reg) {
  Range& range = ranges[id];
  range.reg = webs[range.web].reg = reg;
  taken |= target[reg].units;
  for (const unsigned unit : Units(target[reg].units)) {
    for (const Segment& segment : range.segments) occupancy.occupy(unit, segment.from, segment.to, id);
  }
}

void Allocation::unassign(RangeId id) {
  Range& range = ranges[id];
  for (const unsigned unit : Units(target[range.reg].units)) {
    for (const Segment& segment : range.segments) occupancy.release(unit, segment.from, segment.to);
  }
  range.reg = webs[range.web].reg = Reg::None;
}

Reg Allocation::holding_at(const Web& web, Position at) {
  const Holding* begin = web.first_holding;
  const Holding* end = begin + web.holding_count;
  const Holding* holding = std::partition_point(begin, end, [at](const Holding& each) { return each.to <= at; });
  return holding != end && holding->from <= at ? holding->reg : Reg::None;
}

Location Allocation::location_at(VReg value, Position at) const {
  const Web& web = web_of(value);
  const Reg reg = register_at(web, at);
  if (reg != Reg::None) return Location::in(reg, web.info);
  return web.remat != nullptr ? Location::made_by(web.remat, value, web.info) : Location::in(web.slot, web.info);
}

Location Allocation::source_at(VReg value, Position gap) const {
  if (is_fresh(value, gap)) return Location::in(values[value].fixed, web_of(value).info);
  const Web& web = web_of(value);
  if (web.remat != nullptr && !is_live(value, gap - 1)) return Location::made_by(web.remat, value, web.info);
  return location_at(value, gap - 1);
}

bool Allocation::is_live(VReg value, Position at) const {
  const std::span<Segment> segments = web_of(value).segments();
  const Segment* segment = segment_after(segments, at);
  return segment != segments.data() + segments.size() && segment->from <= at && segment->value == value;
}

Segment* segment_after(std::span<Segment> segments, Position at) {
  return std::partition_point(segments.data(), segments.data() + segments.size(),
                              [at](const Segment& each) { return each.to <= at; });
}

}  // namespace tessera::regalloc
