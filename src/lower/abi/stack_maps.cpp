#include "lower/abi/stack_maps.h"

#include <tsl/robin_set.h>

#include <algorithm>
#include <utility>

#include "lower/abi/addresses.h"
#include "lower/abi/call_lowering.h"
#include "lower/build/legalise.h"
#include "support/error.h"

namespace tessera {
namespace {

using Kind = CallRecord::Kind;

// The arguments that come before those for the callee.
constexpr size_t kMapHead = 2, kPatchPointHead = 4, kStatepointHead = 5;
constexpr i64 kUndefinedValue = 0xFEFEFEFE;
constexpr u64 kMostPatchBytes = 1 << 20;
constexpr size_t kMostLocations = 0xffff;
constexpr unsigned kCollectedSpace = 1;

// Each register once, at its widest.
std::span<const StackMap::Survivor> survivors_among(const Lowering& lowering, UnitMask kept) {
  Vec<StackMap::Survivor> all(lowering.info.arena);
  for (const Type type : {kI32.with_lanes(8), kI32.with_lanes(4), kF64, lowering.target.pointer}) {
    if (!lowering.is_legal(type)) continue;
    for (const Reg reg : lowering.target[lowering.target.class_of(type, lowering.info.features)].registers) {
      const RegInfo& described = lowering.target[reg];
      if ((described.units & ~kept) == 0 && std::ranges::count(all, described.dwarf, &StackMap::Survivor::dwarf) == 0)
        all.push_back({described.dwarf, static_cast<u8>(type.store_bytes())});
    }
  }
  std::ranges::sort(all, {}, &StackMap::Survivor::dwarf);
  return all.slice(0, all.size());
}

}  // namespace

StackMaps::StackMaps(Lowering& lowering, const Graph& source, std::function<NodeId(NodeId)> value)
    : lowering_(lowering), source_(source), value_(std::move(value)) {
  if (lowering.target.lowering->facts.patching == nullptr)
    unsupported("stack maps, patch points and statepoints are not supported on this target");
  survey();
}

StackMaps::Parts StackMaps::take_apart(NodeId call) const {
  const CallInfo& info = source_.calls[source_[call].imm];
  const CallRecord& record = info.notes->record;
  const Nodes operands = source_.args(call).subspan(1);
  const size_t count = operands.size() - record.state - record.live;
  return {info, record, operands.first(count), operands.subspan(count, record.state), operands.last(record.live)};
}

u64 StackMaps::number(const Parts& parts, size_t index) const {
  const Node* node = index < parts.arguments.size() ? &source_[parts.arguments[index]] : nullptr;
  if (node == nullptr || node->op != Op::Const || !node->type.is_integer())
    fail("argument {} of a stack map, a patch point or a statepoint is not a constant", index + 1);
  return node->unsigned_imm();
}

bool StackMaps::is_statepoint(NodeId id) const {
  const CallNotes* notes = source_[id].op == Op::Call ? source_.calls[source_[id].imm].notes : nullptr;
  return notes != nullptr && notes->record.kind == Kind::Statepoint;
}

void StackMaps::note_projection(NodeId id, NodeId statepoint) {
  const Nodes args = source_.args(id);
  if (!statepoint) fail("a landingpad whose token is used must be that of one statepoint");
  const Parts parts = take_apart(statepoint);
  Projection made{id};
  if (args.size() == 4) {
    const auto live = [&](NodeId index) {
      if (source_[index].op != Op::Const || source_[index].unsigned_imm() >= parts.live.size())
        fail("gc.relocate names no value of its statepoint's bundle \"gc-live\"");
      return parts.live[source_[index].imm];
    };
    made = {id, live(args[2]), live(args[3])};
    if (lowering_.lowered_type(source_[made.derived].type) != lowering_.lowered_type(source_[id].type))
      fail("gc.relocate does not have the type of its pointer");
  } else if (args[1] != statepoint) {
    fail("gc.result takes the token of a statepoint");
  }
  projections_[args[1].index].push_back(made);
}

void StackMaps::survey() {
  tsl::robin_map<u32, NodeId> statepoint_before;  // by landing pad; none if there are several
  for (BlockId block(0); block.index < source_.blocks.size(); ++block.index) {
    const Nodes body = source_.body(block);
    if (body.size() < 2 || source_[body.back()].op != Op::Continue || source_[block].edges.size() != 2) continue;
    const NodeId call = body[body.size() - 2], pad = source_.body(source_[block].edges[1].to).front();
    if (source_[pad].op != Op::LandingPad || source_[pad].type != kToken) continue;
    const bool is_sole = statepoint_before.count(pad.index) == 0 && is_statepoint(call);
    statepoint_before[pad.index] = is_sole ? call : NodeId();
    pad_after_[call.index] = pad;
  }
  for (BlockId block(0); block.index < source_.blocks.size(); ++block.index) {
    for (const NodeId id : source_.body(block)) {
      const Nodes args = source_.args(id);
      const auto is_token = [&](NodeId arg) { return source_[arg].type == kToken; };
      if (std::ranges::none_of(args, is_token)) continue;
      const std::string_view name =
          source_[id].op == Op::Intrinsic ? lowering_.module[source_[args[0]].symbol().id].name : std::string_view();
      const size_t expected = is_named(name, "llvm.experimental.gc.relocate") ? 4
                              : is_named(name, "llvm.experimental.gc.result") ? 2
                                                                              : 0;
      if (args.size() != expected || !is_token(args[1]))
        unsupported("values of type token are not supported, but in gc.result and gc.relocate");
      note_projection(id, is_statepoint(args[1]) ? args[1] : statepoint_before[args[1].index]);
    }
  }
}

SlotId StackMaps::take_cell(u32 bytes) {
  Cells& cells = cells_[bytes];
  if (cells.used == cells.slots.size()) {
    const u32 align = std::min(std::bit_ceil(bytes), lowering_.info.policy.stack_align);
    cells.slots.push_back(lowering_.info.slots.add({.align = align, .size = bytes}));
  }
  return cells.slots[cells.used++];
}

// An aggregate has a location for each of its members.
void StackMaps::locate_in_cell(NodeId lowered) {
  const Type type = lowering_.type_of(lowered);
  if (type.is_composite()) {
    for (u64 i = 0; i < lowering_.module.composite(type).count; ++i) locate_in_cell(member_of(lowering_, lowered, i));
    return;
  }
  const SlotId cell = take_cell(type.store_bytes());
  lowering_.store(lowered, lowering_.slot_address(cell), Access::aligned(lowering_.info.slots[cell].align));
  locations_.push_back({.kind = Location::Kind::Memory, .bytes = static_cast<u16>(type.store_bytes()), .slot = cell});
}

void StackMaps::add_location(NodeId id) {
  if (const auto known = located_.find(id.index); known != located_.end()) return locations_.push_back(known->second);
  const Node& node = source_[id];
  if (node.op == Op::Const && !node.type.is_float())
    return locations_.push_back({.number = node.type == kI1 ? node.imm & 1 : node.imm});
  if (node.op == Op::Undef && !node.type.is_composite()) return locations_.push_back({.number = kUndefinedValue});
  const NodeId lowered = value_(id);
  if (lowering_[lowered].op == Op::Slot) {
    const SlotRef place = lowering_[lowered].slot();
    return locations_.push_back({.kind = Location::Kind::Address, .slot = place.id, .number = place.offset});
  }
  locate_in_cell(lowered);
  if (!node.type.is_composite()) located_[id.index] = locations_.back();
}

// A base and a derived pointer for each that the collector may move, and then the frame's own variables.
void StackMaps::add_pointers(NodeId call, const Parts& parts) {
  tsl::robin_set<u32> listed;
  const auto add_pair = [&](NodeId base, NodeId derived) {
    if (!listed.insert(derived.index).second) return;
    add_location(base);
    add_location(derived);
  };
  const auto pad = pad_after_.find(call.index);
  for (const NodeId token : {call, pad != pad_after_.end() ? pad->second : NodeId()}) {
    for (Projection& each : projections_[token.index]) {
      if (!each.derived) continue;
      add_pair(each.base, each.derived);
      if (const auto known = located_.find(each.derived.index); known != located_.end()) each.cell = known->second.slot;
    }
  }
  for (const NodeId id : parts.state)
    if (const Type type = source_[id].type; type.is_pointer() && type.address_space() == kCollectedSpace)
      add_pair(id, id);
  for (const NodeId id : parts.live)
    if (source_[id].op == Op::Alloca && lowering_[value_(id)].op == Op::Slot) add_location(id);
}

void StackMaps::add_registers(const CallLowering& call, size_t count) {
  if (call.results().size() > 1 || call.arguments().size() != count)
    unsupported("anyregcc is not supported with a value that does not fill exactly one register");
  std::vector<Location> first;
  for (const std::span<const Parcel> parcels : {call.results(), call.arguments()})
    for (const Parcel& parcel : parcels)
      first.push_back({Location::Kind::Register, parcel.reg, static_cast<u16>(parcel.type.store_bytes())});
  locations_.insert(locations_.begin(), first.begin(), first.end());
}

void StackMaps::project(NodeId token, NodeId result) {
  for (const Projection& each : projections_[token.index]) {
    const Type type = lowering_.lowered_type(source_[each.node].type);
    if (!each.derived && (!result || lowering_.type_of(result) != type))
      fail("gc.result does not have the type of its call's result");
    NodeId& value = projected_[each.node.index];
    if (each.cell) {
      const Access access = Access::aligned(lowering_.info.slots[each.cell].align);
      value = lowering_.load(type, lowering_.slot_address(each.cell), access);
    } else {
      value = each.derived ? value_(each.derived) : result;
    }
  }
}

void StackMaps::enter_pad(NodeId pad) { project(pad, {}); }

NodeId StackMaps::projection(NodeId intrinsic) const { return projected_.at(intrinsic.index); }

void StackMaps::finish() {
  CallingState& state = lowering_.calling;
  const UnitMask units = lowering_.target[lowering_.info.policy.frame_register].units;
  if (has_patches_ && ((state.named_by_assembly | state.passed | state.lost) & units) == 0)
    state.needs_frame_pointer = true;
}

void StackMaps::attach(StackMap& map, CallSite& site) {
  const Patching& patching = *lowering_.target.lowering->facts.patching;
  if (map.bytes % patching.granule != 0) fail("{} bytes are no whole number of instructions", map.bytes);
  if (locations_.size() > kMostLocations)
    unsupported("a stack map of more than {} locations is not supported", kMostLocations);
  map.locations = lowering_.info.arena.copy<Location>(locations_);
  map.pushed_bytes = lowering_.target.lowering->facts.return_address_bytes;
  site.map = &map;
  site.stays_apart = true;
  lowering_.calling.frame.has_stack_maps = true;
}

// Where other code takes the call's place, any callee will do: the function names itself.
NodeId StackMaps::call_target(StackMap& map, NodeId target, const CallInfo& info, Nodes arguments, Invoke* invoke) {
  const std::span<NodeId> values = lowering_.arena.copy(arguments);
  for (NodeId& argument : values) argument = value_(argument);
  NodeId callee = bare_symbol(lowering_, lowering_.info.symbol);
  if (map.keeps_call && !target) {
    callee = lower_callee(lowering_, library_symbol(lowering_, "__llvm_deoptimize"));
  } else if (map.keeps_call) {
    const Node& node = source_[target];
    const bool is_direct = node.op == Op::Address && node.symbol().offset == 0;
    callee = is_direct ? lower_callee(lowering_, node.symbol().id) : value_(target);
  }
  const CompositeType& signature = lowering_.module.composite(info.signature);
  if (lowering_.calling.has_wider_vectors)
    for (const NodeId argument : values) check_foreign_signature(lowering_, lowering_.type_of(argument));
  CallLowering call(lowering_, info, signature.members[0], signature.variadic && map.is_statepoint);
  const NodeId result = call.lower(callee, values, signature.variadic && map.is_statepoint, false, invoke).value;
  if (!map.is_statepoint) {
    if (info.convention == CallingConv::AnyRegister) add_registers(call, values.size());
    const UnitMask scratch = lowering_.target.lowering->facts.patching->scratch;
    UnitMask kept = ~(call.site().clobbers |= scratch) | call.site().half_kept;
    for (const Parcel& parcel : call.results())
      if (parcel.reg != Reg::None) kept |= lowering_.target[parcel.reg].units;
    map.survivors = survivors_among(lowering_, kept);
  }
  attach(map, call.site());
  return result;
}

NodeId StackMaps::lower_patch_point(StackMap& map, const Parts& parts, Invoke* invoke) {
  const u64 count = number(parts, kPatchPointHead - 1);
  if (count > parts.arguments.size() - kPatchPointHead) fail("a patch point has fewer arguments than it says");
  const NodeId target = parts.arguments[2];
  const Node* address = &source_[target];
  if (address->op == Op::PointerCast) address = &source_[address->arg[0]];
  map.keeps_call = address->op != Op::Const;
  if (!map.keeps_call && address->imm != 0) {
    Vec<u8> code(lowering_.info.arena);
    lowering_.target.lowering->facts.patching->call(address->type.is_integer() ? address->unsigned_imm() : address->imm,
                                                    code);
    map.code = code;
  }
  for (const NodeId id : parts.arguments.subspan(kPatchPointHead + count)) add_location(id);
  CallInfo info = parts.info;
  info.params = info.params.subspan(kPatchPointHead);
  return call_target(map, target, info, parts.arguments.subspan(kPatchPointHead, count), invoke);
}

NodeId StackMaps::lower_statepoint(StackMap& map, NodeId call, const Parts& parts, Invoke* invoke) {
  CallInfo info = parts.info;
  NodeId target = parts.record.kind == Kind::Deoptimise ? NodeId() : source_.args(call)[0];
  Nodes arguments = parts.arguments;
  u64 flags = 0;
  if (parts.record.kind == Kind::Statepoint) {
    const u64 count = number(parts, kStatepointHead - 2);
    flags = number(parts, kStatepointHead - 1);
    target = arguments[2];
    info.signature = info.params[2].pointee;
    info.params = info.params.subspan(kStatepointHead);
    const CompositeType* signature =
        info.signature.is_composite() ? &lowering_.module.composite(info.signature) : nullptr;
    if (signature == nullptr || signature->kind != CompositeType::Kind::Function ||
        count > arguments.size() - kStatepointHead || source_[target].type.element() != source_[target].type ||
        !source_[target].type.is_pointer())
      fail("a statepoint does not give its callee, the callee's type or all its arguments");
    arguments = arguments.subspan(kStatepointHead, count);
  }
  map.is_statepoint = true;
  map.keeps_call = map.bytes == 0;
  for (const u64 each : {static_cast<u64>(info.convention), flags, u64{parts.state.size()}})
    locations_.push_back({.number = static_cast<i64>(each)});
  for (const NodeId id : parts.state) {
    if (source_[id].type.is_composite()) unsupported("an aggregate in the bundle \"deopt\" is not supported");
    add_location(id);
  }
  add_pointers(call, parts);
  const NodeId result = call_target(map, target, info, arguments, invoke);
  project(call, result);
  return parts.record.kind == Kind::Statepoint ? NodeId() : result;
}

NodeId StackMaps::lower_call(NodeId call, Invoke* invoke) {
  locations_.clear();
  located_ = {};
  for (auto each = cells_.begin(); each != cells_.end(); ++each) each.value().used = 0;
  const Parts parts = take_apart(call);
  const Kind kind = parts.record.kind;
  const bool is_intrinsic = kind != Kind::WithState && kind != Kind::Deoptimise;
  const u64 bytes = is_intrinsic ? number(parts, 1) : parts.record.bytes;
  if (bytes > kMostPatchBytes) unsupported("more than {} bytes for patching are not supported", kMostPatchBytes);
  StackMap& map = lowering_.info.arena.array<StackMap>(1)[0];
  map.id = is_intrinsic ? number(parts, 0) : parts.record.id;
  map.bytes = bytes;
  if (kind != Kind::Map && kind != Kind::PatchPoint) return lower_statepoint(map, call, parts, invoke);

  has_patches_ = true;
  if (kind == Kind::PatchPoint) return lower_patch_point(map, parts, invoke);
  for (const NodeId id : parts.arguments.subspan(kMapHead)) add_location(id);
  append_call(lowering_, bare_symbol(lowering_, lowering_.info.symbol), {}, {}, 0);
  attach(map, lowering_.info.sites.back());
  return {};
}

}  // namespace tessera
