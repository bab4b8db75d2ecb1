#include "explain/record.h"

#include <fmt/core.h>

#include "machine/target.h"

namespace tessera::explain {
namespace {

constexpr u64 kMostRecordedBytes = 4096;  // of a constant
constexpr u64 kMostRecordedMembers = 64;

// Each byte is the character with its number.
std::string json_text(std::string_view text) {
  std::string out = "\"";
  for (const char each : text) {
    if (each >= ' ' && each <= '~' && each != '"' && each != '\\')
      out += each;
    else
      out += fmt::format("\\u{:04x}", static_cast<u8>(each));
  }
  return out + '"';
}

std::string json_bytes(std::span<const u8> bytes) {
  return json_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

template <class Range, class Show>
std::string json_list(const Range& range, Show show) {
  std::string out = "[";
  for (const auto& each : range) out.append(out.size() > 1 ? "," : "").append(show(each));
  return out + ']';
}

template <class Tag>
std::string json_id(Id<Tag> id) {
  return id ? std::to_string(id.index) : "null";
}

template <class Range>
std::string json_ids(const Range& ids) {
  return json_list(ids, [](auto id) { return json_id(id); });
}

template <class Range>
std::string json_numbers(const Range& numbers) {
  return json_list(numbers, [](i64 number) { return std::to_string(number); });
}

std::string json_type(const Module& module, Type type) {
  if (!type.is_composite()) return std::to_string(type.raw());
  const CompositeType& composite = module.composite(type);
  if (!composite.sized) return "null";
  std::string members;
  for (u64 i = 0; i < composite.count && composite.leaves <= kMostRecordedMembers; ++i)
    members += fmt::format("{}[{},{}]", i == 0 ? "" : ",", module.member_offset(type, i),
                           json_type(module, composite.member(i)));
  return fmt::format("[{},{},{},[{}]]", composite.size, composite.align, composite.count, members);
}

std::string json_attributes(const Module& module, const ParamAttrs& attrs) {
  const bool is_special = attrs.in_reg || attrs.nest || attrs.role != ParamAttrs::Role::None || attrs.stack_align != 0;
  return fmt::format("[{},{},{},{},{},{},{}]", +attrs.zero_ext, +attrs.sign_ext, +attrs.sret,
                     attrs.byval ? module.alloc_size(attrs.pointee) : 0, attrs.align, +attrs.returned, +is_special);
}

std::string json_signature(const Module& module, Type type, CallingConv convention, const ParamAttrs& result,
                           std::span<const ParamAttrs> params) {
  const CompositeType& signature = module.composite(type);
  return fmt::format("[{},{},{},{},{}]", static_cast<unsigned>(convention), signature.variadic,
                     json_list(signature.members, [&](Type each) { return json_type(module, each); }),
                     json_attributes(module, result),
                     json_list(params, [&](const ParamAttrs& each) { return json_attributes(module, each); }));
}

std::string json_global(const Module& module, const Global& global, const Neighbour& place) {
  const bool is_variable = global.kind == Global::Kind::Variable;
  const bool is_sized = is_variable && (!global.type.is_composite() || module.composite(global.type).sized);
  const u64 size = is_sized ? module.alloc_size(global.type) : 0;
  const bool is_final = global.defined && !global.externally_initialized &&
                        (global.is_odr || (global.linkage != Linkage::Weak && global.linkage != Linkage::LinkOnce));
  const bool is_known = global.constant && is_final && global.initializer.relocs.empty() && size <= kMostRecordedBytes;
  const bool is_local = global.linkage == Linkage::Internal || global.linkage == Linkage::Private;
  return fmt::format("[{},{},{},{},{},{},{},{},{},{},{},{}]", json_text(global.name),
                     static_cast<unsigned>(global.kind), global.defined, is_local,
                     global.linkage == Linkage::ExternWeak, global.tls != TlsModel::None, global.constant, size,
                     global.align == 0 && is_sized ? module.align_of(global.type) : global.align,
                     is_known ? json_bytes(global.initializer.bytes) : "null", json_id(place.anchor), place.offset);
}

std::string json_graph(const FunctionInfo& info, const Graph& graph) {
  const auto node = [&](const Node& each) {
    const size_t op = static_cast<size_t>(each.op), own = op - static_cast<size_t>(Op::FirstTarget);
    return fmt::format("[\"{}\",{},{},{},{}]", each.op < Op::FirstTarget ? kOpNames[op] : info.target.ops[own].name,
                       json_type(info.module, each.type), each.flags & kPoisonFlags, json_ids(graph.args(each)),
                       each.imm);
  };
  const auto block = [&](const Block& each) {
    const auto edge = [](const Edge& out) { return fmt::format("[{},{}]", out.to.index, json_ids(out.args)); };
    return fmt::format("[{},{},{}]", json_ids(each.phis), json_ids(graph.schedule.slice(each.first, each.count)),
                       json_list(each.edges, edge));
  };
  const auto call = [&](const CallInfo& each) {
    return fmt::format(
        "[{},{},{},{}]", json_signature(info.module, each.signature, each.convention, each.result, each.params),
        each.tail == CallInfo::Tail::May || each.tail == CallInfo::Tail::Must, each.no_return,
        each.returns_twice || (each.notes != nullptr && each.notes->record.kind != CallRecord::Kind::None));
  };
  const auto cases = [](std::span<const SwitchCase> all) {
    return json_list(all, [](const SwitchCase& each) { return fmt::format("[{},{}]", each.value.index, each.edge); });
  };
  const auto alloca = [](const AllocaInfo& each) { return fmt::format("[{},{}]", each.element_size, each.align); };
  return fmt::format("[{},{},{},{},{},{}]", json_list(graph.nodes, node), json_list(graph.blocks, block),
                     json_list(graph.calls, call), json_list(graph.allocas, alloca), json_list(graph.switches, cases),
                     json_list(graph.masks, json_numbers<std::span<const i32>>));
}

std::string json_register(const Target& target, Reg reg) {
  return reg == Reg::None ? "null" : json_text(target[reg].name);
}

std::string json_code(const MachineFunction& function) {
  const Target& target = function.info.target;
  const auto operand = [&](const Operand& each) {
    return fmt::format("[{},{},{},{},{},{}]", static_cast<unsigned>(each.kind), each.role,
                       json_register(target, each.reg), each.variant, each.index, each.imm);
  };
  const auto inst = [&](const Inst& each) {
    return fmt::format("[\"{}\",{},{}]", target.inst_name(each.opcode), each.flags,
                       json_list(each.operands(), operand));
  };
  const auto edge = [](const MachineEdge& each) { return fmt::format("[{},{}]", each.to.index, json_ids(each.args)); };
  const auto table = [&](const LocalSymbol& each) {
    return json_list(each.entries, [&](u32 number) { return json_id(function.blocks[each.block].edges[number].to); });
  };
  const std::string blocks = json_list(function.order, [&](BlockId id) {
    const MachineBlock& block = function.blocks[id];
    return fmt::format("[{},{},{},{}]", id.index, json_ids(block.params), json_list(block.insts, inst),
                       json_list(block.edges, edge));
  });
  return fmt::format("[{},{}]", blocks, json_list(function.info.locals, table));
}

std::string json_local(const LocalSymbol& local) {
  return fmt::format("[{},{},{},{},{},{}]", static_cast<unsigned>(local.kind), json_text(local.name), local.align,
                     json_bytes(local.bytes), json_id(local.block), json_id(local.global));
}

}  // namespace

std::string record_module(const Module& module, const Target& target, const CodeOptions& options,
                          std::span<const Neighbour> neighbours) {
  const auto global = [&](const Global& each) {
    const size_t index = &each - module.globals.data();
    return json_global(module, each, index < neighbours.size() ? neighbours[index] : Neighbour{});
  };
  return fmt::format("[{},{},{}]\n", json_text(target.name), json_text(options.triple),
                     json_list(module.globals, global));
}

FunctionRecord::FunctionRecord(const FunctionInfo& info, const Graph& source)
    : info_(info), source_nodes_(source.nodes.size()), source_(json_graph(info, source)) {}

void FunctionRecord::add(std::string_view pass, Progress progress, const MachineFunction& function) {
  stages_ += fmt::format("{}[\"{}\",{},{}]", stages_.empty() ? "" : ",", pass, static_cast<unsigned>(progress),
                         json_code(function));
}

std::string FunctionRecord::finish(const MachineFunction& function) const {
  const DebugTrail& trail = *info_.debug;
  const Global& global = info_.global;
  const auto registers = [&](std::span<const Reg> all) {
    return json_list(all, [&](Reg each) { return json_register(info_.target, each); });
  };
  const auto site = [&](const CallSite& each) {
    return fmt::format("[{},{}]", registers(each.uses), registers(each.defs));
  };
  const auto slot = [&](const FrameSlot& each) {
    const bool is_placed = trail.slots[SlotId(&each - info_.slots.data())].base != Reg::None;
    return fmt::format("[{},{},{},{},{}]", static_cast<unsigned>(each.kind), each.size, each.align, each.offset,
                       is_placed);
  };
  const auto label = [](const BlockLabel& each) { return fmt::format("[{},{}]", each.symbol.index, each.block.index); };
  const auto header = [](const auto& each) { return fmt::format("[{},{}]", each.first.index, each.second.index); };
  std::string allocas;
  for (NodeId id(0); id.index < source_nodes_; ++id.index) {
    const NodeId made = trail.source[id].op == Op::Alloca ? trail.lowered_as[id] : NodeId();
    if (!made || trail.lowered[made].op != Op::Slot) continue;
    const SlotRef place = trail.lowered[made].slot();
    allocas += fmt::format("{}[{},{},{}]", allocas.empty() ? "" : ",", id.index, place.id.index, place.offset);
  }
  std::vector<std::string_view> features;
  for (size_t bit = 0; bit < info_.target.feature_names.size(); ++bit)
    if ((info_.features >> bit & 1) != 0) features.push_back(info_.target.feature_names[bit]);
  return fmt::format(
      "[{},{},{},{},{},[{}],{},{},{},{},{},[{}],{},{},{},{}]\n", info_.symbol.index,
      json_signature(info_.module, global.type, global.convention, global.result_attrs, global.param_attrs),
      json_list(features, json_text), source_, json_code(function), stages_, json_list(info_.locals, json_local),
      json_list(info_.labels, label), json_list(info_.numbered_labels, label), json_list(info_.sites, site),
      json_list(info_.slots, slot), allocas, json_list(trail.repeated_as, header), trail.locals_depth,
      info_.frame().stack_align != 0 || info_.frame().has_dynamic_stack,
      json_list(function.vregs, [](const VRegInfo& each) { return std::to_string(each.bytes); }));
}

}  // namespace tessera::explain
