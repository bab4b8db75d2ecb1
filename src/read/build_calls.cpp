// Calls of functions, intrinsics and inline assembly.
#include <charconv>

#include "ir/requests.h"
#include "read/builder.h"
#include "read/initializer.h"

namespace tessera::read {
namespace {

bool is_trap(std::string_view name) {
  return name == "llvm.trap" || name == "llvm.debugtrap" || name == "llvm.ubsantrap";
}

// Upgrades a call to an old memcpy, memmove or memset. The operands start with the callee.
void move_alignment_to_pointers(const Graph& graph, Vec<NodeId>& operands, CallInfo& call) {
  const NodeId is_volatile = operands.pop_back();
  const u64 align = graph[std::exchange(operands.back(), is_volatile)].unsigned_imm();
  const std::span<ParamAttrs> params = graph.arena.copy(call.params.first(operands.size() - 1));
  for (size_t i = 0; i < params.size(); ++i)
    if (graph[operands[i + 1]].type.is_pointer() && std::has_single_bit(align) && align <= UINT16_MAX)
      params[i].align = align;
  call.params = params;
}

CallRecord::Kind record_kind(std::string_view intrinsic) {
  using Kind = CallRecord::Kind;
  constexpr std::string_view kStem = "llvm.experimental.";
  constexpr std::pair<std::string_view, Kind> kKinds[] = {{"stackmap", Kind::Map},
                                                          {"patchpoint", Kind::PatchPoint},
                                                          {"gc.statepoint", Kind::Statepoint},
                                                          {"deoptimize", Kind::Deoptimise}};
  if (!intrinsic.starts_with(kStem)) return Kind::None;
  for (const auto& [name, kind] : kKinds)
    if (intrinsic.substr(kStem.size()).starts_with(name)) return kind;
  return Kind::None;
}

// As in llc, an attribute that is no number is ignored.
template <class Number>
void read_number(const FunctionAttrs* attrs, std::string_view name, Number& number) {
  if (const auto text = attrs != nullptr ? attrs->find(name) : std::nullopt)
    std::from_chars(text->begin(), text->end(), number);
}

}  // namespace

void Bundles::add(std::string_view tag, Nodes values) {
  if (tag == "kcfi") {
    if (values.size() != 1) fail("the operand bundle \"kcfi\" does not hold one value");
    type_id = values[0];
  } else if (tag == "deopt" || tag == "gc-live") {
    (tag == "deopt" ? state : live) = values;
  } else {
    has_transition = true;  // no collector here has any code for it
  }
}

CallingConv checked_convention(u64 number) {
  if (number > 1023) fail("{} is not a calling convention", number);
  return static_cast<CallingConv>(number);
}

NodeId Builder::landing_pad(Type type, bool is_cleanup, Nodes clauses) {
  if (type != kToken) check_value_type(type);
  if (graph_.schedule.size() != graph_[block_].first) fail("a landingpad is not the first instruction of its block");
  const auto type_named = [&](NodeId constant) {
    if (graph_[constant].op == Op::Const && graph_[constant].imm == 0) return SymbolId();
    const auto [symbol, offset] = symbol_and_offset(graph_, constant, module_);
    if (offset != 0) fail("a landingpad's clause names the middle of a global");
    return symbol;
  };
  Vec<LandingPad::Clause> read(graph_.arena);
  for (const NodeId& clause : clauses) {
    const Node& node = graph_[clause];
    const bool is_filter = node.type.is_composite();
    const Nodes listed = !is_filter ? Nodes(&clause, 1) : node.op == Op::Parts ? graph_.args(node) : Nodes();
    const std::span<SymbolId> types = graph_.arena.array<SymbolId>(is_filter ? module_.composite(node.type).count : 1);
    std::ranges::transform(listed, types.begin(), type_named);
    read.push_back({is_filter, types});
  }
  graph_.landing_pads.push_back({is_cleanup, read});
  return add(Op::LandingPad, type, 0, graph_.landing_pads.size() - 1);
}

void Builder::check_arguments(const CallSite& site, bool is_intrinsic) const {
  const CompositeType& signature = module_.composite(site.signature);
  const size_t fixed = signature.members.size() - 1;
  if (site.arguments.size() < fixed || (site.arguments.size() > fixed && !signature.variadic))
    fail("a call of type {} cannot have {} arguments", module_.type_name(site.signature), site.arguments.size());
  for (size_t i = 0; i < site.arguments.size(); ++i) {
    if (i < fixed) expect_type(site.arguments[i], signature.members[i + 1]);
    if (type_of(site.arguments[i]) == kMetadata && (!is_intrinsic || i >= fixed))
      fail("only an intrinsic's parameters can be metadata");
  }
  if (!signature.members[0].is_void() && signature.members[0] != kToken) check_value_type(signature.members[0]);
}

NodeId Builder::call_operation(const CallSite& site, IntrinsicInfo intrinsic) {
  const Type type = module_.composite(site.signature).members[0];
  const Nodes operands = site.arguments.first(site.arguments.size() - std::popcount(intrinsic.constant_arguments));
  Op op = intrinsic.op;
  if ((op == Op::Ctlz || op == Op::Cttz) && site.arguments.size() > 1 && graph_[site.arguments[1]].imm != 0)
    op = op == Op::Ctlz ? Op::CtlzNonzero : Op::CttzNonzero;
  return add_with(op, type, type.is_float() ? site.flags : 0, 0, operands);
}

CallInfo Builder::describe_call(const CallSite& site, const Global* callee) const {
  const AttributeList& own = *site.attributes;
  CallInfo info{.signature = site.signature,
                .convention = checked_convention(site.convention),
                .tail = site.tail,
                .result = own.result,
                .assembly = site.assembly};
  for (const FunctionAttrs* attrs : {own.function, callee != nullptr ? callee->attrs : nullptr}) {
    if (attrs == nullptr) continue;
    info.hints.join(attrs->hints);
    info.no_return |= attrs->no_return;
    info.no_unwind |= attrs->no_unwind;
    info.returns_twice |= attrs->returns_twice;
    info.no_builtin |= attrs->no_builtin;
    info.cold |= attrs->cold;
    info.no_cf_check |= attrs->no_cf_check;
    info.keeps_no_registers |= attrs->keeps_no_registers;
    if (attrs->refused_in_call != nullptr) unsupported("{}", attrs->refused_in_call->refusal());
  }
  if (own.function != nullptr && own.function->non_secure) {
    if (info.convention != CallingConv::C || info.tail == CallInfo::Tail::Must)
      unsupported("a non-secure call with musttail, or with a convention of its own, is not supported");
    info.convention = CallingConv::NonSecure;
    info.tail = CallInfo::Tail::Never;
    info.hints.no_merge = true;
  }
  if (site.bundles.type_id) {
    if (graph_[site.bundles.type_id].op != Op::Const) fail("the operand bundle \"kcfi\" does not hold a constant");
    info.type_id = static_cast<u32>(graph_[site.bundles.type_id].imm);
    info.hints.no_merge = true;
  }
  if (info.result.zero_ext || info.result.sign_ext)
    context_.check_attributes(info.result, module_.composite(site.signature).members[0]);
  std::span<const ParamAttrs> declared;
  if (callee != nullptr && callee->type == site.signature) {
    join(info.result, callee->result_attrs);
    declared = callee->param_attrs;
  }
  if (own.params.empty() && declared.size() == site.arguments.size()) {
    info.params = declared;
    return info;
  }
  const std::span<ParamAttrs> params = graph_.arena.array<ParamAttrs>(site.arguments.size());
  std::copy(declared.begin(), declared.end(), params.begin());
  for (auto [parameter, attrs] : own.params) {
    if (parameter >= params.size()) fail("a call has attributes past its last argument");
    context_.check_attributes(attrs, type_of(site.arguments[parameter]));
    join(attrs, params[parameter]);
    params[parameter] = attrs;
  }
  info.params = params;
  return info;
}

CallNotes& Builder::add_notes() {
  notes_ = graph_.calls.back().notes = graph_.arena.array<CallNotes>(1, {static_cast<u32>(position)}).data();
  return *notes_;
}

// Of the latest call. Nothing may copy it, drop it or look into it, whatever its callee promises.
void Builder::add_record(const CallSite& site, CallRecord::Kind kind) {
  constexpr u64 kUsualId = 0xABCDEF0F;
  const Nodes state = site.bundles.state.value_or(Nodes()), live = site.bundles.live.value_or(Nodes());
  CallRecord& record = add_notes().record;
  record = {
      .kind = kind, .state = static_cast<u32>(state.size()), .live = static_cast<u32>(live.size()), .id = kUsualId};
  read_number(site.attributes->function, "statepoint-id", record.id);
  read_number(site.attributes->function, "statepoint-num-patch-bytes", record.bytes);
  scratch_.append(state);
  scratch_.append(live);
  for (const NodeId operand : scratch_) check_value_type(type_of(operand));
  CallInfo& info = graph_.calls.back();
  if (info.tail == CallInfo::Tail::Must) unsupported("musttail is not supported on a call with a stack map");
  const std::span<ParamAttrs> params = graph_.arena.array<ParamAttrs>(scratch_.size() - 1);
  std::ranges::copy(info.params, params.begin());
  info.params = params;
  info.tail = CallInfo::Tail::Never;
  info.no_builtin = true;
  info.hints = {.no_inline = true, .no_duplicate = true, .no_merge = true};
}

NodeId Builder::call(const CallSite& site) {
  const Global* callee = nullptr;
  IntrinsicInfo intrinsic;
  if (site.callee) {
    expect_pointer(site.callee);
    if (const Node& node = graph_[site.callee]; node.op == Op::Address) {
      intrinsic = context_.intrinsic(node.symbol().id);
      if (module_[node.symbol().id].kind == Global::Kind::Function) callee = &module_[node.symbol().id];
    }
  }
  const bool is_intrinsic = intrinsic.kind != IntrinsicInfo::Kind::None;
  check_arguments(site, is_intrinsic);
  const Type type = module_.composite(site.signature).members[0];
  if (is_intrinsic) {
    if (intrinsic.kind == IntrinsicInfo::Kind::Malformed || callee->type != site.signature)
      fail("the intrinsic '{}' cannot have type {}", callee->name, module_.type_name(site.signature));
    if (intrinsic.kind == IntrinsicInfo::Kind::Dropped) return {};
    for (unsigned left = intrinsic.constant_arguments; left != 0; left &= left - 1)
      if (graph_[site.arguments[std::countr_zero(left)]].op != Op::Const)
        fail("argument {} of '{}' is not a constant", std::countr_zero(left) + 1, callee->name);
  }
  using Kind = CallRecord::Kind;
  const Bundles& bundles = site.bundles;
  Kind record = intrinsic.kind == IntrinsicInfo::Kind::Other ? record_kind(callee->name) : Kind::None;
  if (bundles.state && !is_intrinsic && site.callee) record = Kind::WithState;
  if (type == kToken && record != Kind::Statepoint) check_value_type(type);
  if (bundles.state && record < Kind::Statepoint) unsupported("the operand bundle \"deopt\" is not supported here");
  if ((bundles.live || bundles.has_transition) && record != Kind::Statepoint)
    unsupported("the operand bundles \"gc-live\" and \"gc-transition\" are not supported but on a statepoint");
  const FunctionAttrs* own = site.attributes->function;
  const bool calls_for_trap = is_intrinsic && own != nullptr && own->names_trap && is_trap(callee->name);
  NodeId result;
  if (intrinsic.kind == IntrinsicInfo::Kind::Operation && !calls_for_trap) {
    result = call_operation(site, intrinsic);
  } else {
    graph_.calls.push_back(describe_call(site, callee));
    if (calls_for_trap) add_notes().trap_function = graph_.arena.copy(own->find("trap-func-name").value_or(""));
    if (!site.callee || (callee != nullptr && callee->attrs->forbids_calls && !is_intrinsic)) add_notes();
    scratch_.clear();
    if (site.callee) scratch_.push_back(site.callee);
    scratch_.append(site.arguments);
    if (intrinsic.has_alignment_argument) move_alignment_to_pointers(graph_, scratch_, graph_.calls.back());
    if (record != Kind::None) add_record(site, record);
    const Op op = is_intrinsic && !calls_for_trap && record == Kind::None ? Op::Intrinsic
                  : site.callee                                           ? Op::Call
                                                                          : Op::InlineAsm;
    result = add_with(op, type, type.is_float() ? site.flags : 0, graph_.calls.size() - 1, scratch_);
  }
  return type.is_void() ? NodeId() : result;
}

}  // namespace tessera::read
