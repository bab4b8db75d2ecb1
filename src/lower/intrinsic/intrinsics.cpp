// Finds an intrinsic by its name, and checks the call's types.
#include "lower/intrinsic/intrinsics.h"

#include <algorithm>

#include "lower/abi/register_pairs.h"
#include "lower/float/floats.h"
#include "lower/hooks.h"
#include "lower/intrinsic/instructions.h"
#include "support/error.h"

namespace tessera {
namespace intrinsics {
namespace {

constexpr std::string_view kPrefix = "llvm.";

// Whether `name` is `stem`, with or without type suffixes.
constexpr bool has_stem(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && (name.size() == stem.size() || name[stem.size()] == '.');
}

NodeId nothing(Lowering& /*lowering*/, const IntrinsicCall& /*call*/, int /*detail*/) { return {}; }
NodeId first_argument(Lowering& /*lowering*/, const IntrinsicCall& call, int /*detail*/) { return call.args[0]; }

NodeId fixed_value(Lowering& lowering, const IntrinsicCall& call, int value) {
  if (!call.type.is_integer()) fail_signature(call);
  return lowering.constant(call.type, value);
}

// Nothing is known of any object by now. The second argument asks for a lower bound rather than an upper one.
NodeId object_size(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  return fixed_value(lowering, call, lowering[call.args[1]].imm != 0 ? 0 : -1);
}

NodeId is_constant(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const Op op = lowering[call.args[0]].op;
  return fixed_value(lowering, call, op == Op::Const || op == Op::WideConst ? 1 : 0);
}

NodeId mask_pointer(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  if (lowering.type_of(call.args[1]).lanes() != call.type.lanes() || lowering.type_of(call.args[0]) != call.type)
    fail_signature(call);
  return lowering.binary(Op::And, call.args[0], lowering.resize(Op::ZExt, call.type, call.args[1]));
}

NodeId load_relative(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const Type pointer = lowering.target.pointer;
  const NodeId entry = lowering.binary(Op::Add, call.args[0], lowering.resize(Op::SExt, pointer, call.args[1]));
  const NodeId distance = lowering.load(kI32, entry, Access::aligned(4));
  return lowering.binary(Op::Add, call.args[0], lowering.convert(Op::SExt, pointer, distance));
}

// The slot has no special place in the frame, so only the function's own guard protects it.
NodeId store_guard(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  if (!lowering.info.global.attrs->stack_protector)
    unsupported("{} is not supported without ssp, sspstrong or sspreq", call.name);
  lowering.store(call.args[0], call.args[1], {.is_volatile = true});
  return {};
}

NodeId clear_cache(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  lowering.target.lowering->clear_cache(lowering, call.args);
  return {};
}

NodeId call_target_op(Lowering& lowering, const IntrinsicCall& call, Op op) {
  const TargetOp& described = lowering.target.ops[static_cast<size_t>(op) - static_cast<size_t>(Op::FirstTarget)];
  const auto type_of = [&](NodeId arg) { return lowering.type_of(arg); };
  if (described.result != call.type || !std::ranges::equal(described.operands, call.args, {}, {}, type_of))
    fail_signature(call);
  if (!lowering.supports(op, call.type, call.args.empty() ? kVoid : type_of(call.args[0]))) {
    const Node node = lowering.draft(op, call.type, call.args, node_flags(described.traits));
    if (const NodeId expanded = lowering.target.expand(lowering, node)) return expanded;
  }
  const bool gives_pair = call.type == Type::integer(2 * lowering.target.pointer.bits());
  return gives_pair ? make_with_pairs(lowering, op, call.type, call.args) : lowering.make(op, call.type, call.args);
}

// For an intrinsic that means something on every target, and more on some.
template <Handler* kOtherwise>
NodeId target_or(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const std::optional<Op> op = find_target_op(lowering.target, call.name);
  return op ? call_target_op(lowering, call, *op) : kOtherwise(lowering, call, detail);
}

NodeId prefetch(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const bool is_write = lowering[call.args[1]].imm != 0, is_data = lowering[call.args[3]].imm != 0;
  std::optional<Op> op = is_write ? lowering.target.op_for(Service::PrefetchWrite) : std::nullopt;
  if (!op || !lowering.supports(*op, kVoid, lowering.target.pointer))
    op = lowering.target.op_for(Service::PrefetchRead);
  if (op && is_data) lowering.make(*op, kVoid, {call.args[0], lowering.constant(kI32, lowering[call.args[2]].imm & 3)});
  return {};
}

NodeId trap(Lowering& lowering, const IntrinsicCall& /*call*/, int /*detail*/) {
  return lowering.make(Op::Trap, kVoid, {});
}

template <Handler* kScalar>
NodeId per_lane(Lowering& lowering, const IntrinsicCall& call, int detail) {
  return lane_by_lane(lowering, call, kScalar, detail);
}

struct Row {
  std::string_view stem;
  // A letter for each argument: p is a pointer, i an integer, c a constant one; I and F are integers and floats, or
  // vectors of them; T has the type of the first; ? is anything. A final * allows any more.
  std::string_view arguments;
  Handler* handler;
  int detail = 0;
};

constexpr Row math_row(std::string_view name, std::string_view arguments = "F") {
  return {name, arguments, math, static_cast<int>(std::ranges::find(kMathFunctions, name) - kMathFunctions)};
}

constexpr Row overflow_row(std::string_view name, Op test) {
  return {name, "IT", with_overflow, static_cast<int>(test)};
}

constexpr Row kRows[] = {
    math_row("acos"),
    {"allow.runtime.check", "*", fixed_value, 1},
    {"allow.ubsan.check", "*", fixed_value, 1},
    {"annotation", "i*", first_argument},
    {"arithmetic.fence", "F", first_argument},
    math_row("asin"),
    {"assume", "*", nothing},
    math_row("atan"),
    math_row("atan2", "FT"),
    {"canonicalize", "F", canonicalise},
    {"clear_cache", "pp", clear_cache},
    {"codeview.annotation", "*", nothing},
    {"convert.from.fp16", "i", from_half_bits},
    {"convert.to.fp16", "F", to_half_bits},
    math_row("cos"),
    math_row("cosh"),
    {"dbg", "*", nothing},
    {"donothing", "", nothing},
    math_row("exp"),
    math_row("exp10"),
    math_row("exp2"),
    {"expect", "IT*", first_argument},
    {"experimental.constrained", "?*", constrained},
    {"experimental.noalias.scope.decl", "*", nothing},
    {"experimental.widenable.condition", "", fixed_value, 1},
    {"fake.use", "*", nothing},
    {"frexp", "F", per_lane<split_exponent>},
    {"get.fpenv", "", get_float_state, kEnvironment},
    {"get.fpmode", "", get_float_state, kMode},
    {"invariant.end", "*", nothing},
    {"invariant.start", "*", fixed_value},
    {"is.constant", "?", is_constant},
    {"is.fpclass", "Fc", classify},
    {"launder.invariant.group", "p", first_argument},
    {"ldexp", "FI", per_lane<scale_by_power>},
    {"load.relative", "pi", load_relative},
    math_row("log"),
    math_row("log10"),
    math_row("log2"),
    {"memcpy", "ppic", copy, kMayCall},
    {"memcpy.inline", "ppic", copy, kNeverCalls},
    {"memmove", "ppic", move},
    {"memset", "piic", fill, kMayCall},
    {"memset.inline", "piic", fill, kNeverCalls},
    {"modf", "F", per_lane<split_fraction>},
    {"objectsize", "pc*", object_size},
    {"pcmarker", "*", nothing},
    math_row("pow", "FT"),
    {"powi", "Fi", per_lane<integer_power>},
    {"prefetch", "pccc", prefetch},
    {"pseudoprobe", "*", nothing},
    {"ptr.annotation", "p*", first_argument},
    {"ptrmask", "II", mask_pointer},
    {"readcyclecounter", "", target_or<fixed_value>},
    {"readsteadycounter", "", target_or<fixed_value>},
    {"reset.fpenv", "", reset_float_state, kEnvironment},
    {"reset.fpmode", "", reset_float_state, kMode},
    overflow_row("sadd.with.overflow", Op::SAddOverflow),
    {"sdiv.fix", "ITc", per_lane<divide_fixed>, kSigned},
    {"sdiv.fix.sat", "ITc", per_lane<divide_fixed>, kSigned | kSaturates},
    {"set.fpenv", "i", set_float_state, kEnvironment},
    {"set.fpmode", "i", set_float_state, kMode},
    {"sideeffect", "", nothing},
    math_row("sin"),
    {"sincos", "F", per_lane<sine_and_cosine>},
    math_row("sinh"),
    {"smul.fix", "ITc", per_lane<multiply_fixed>, kSigned},
    {"smul.fix.sat", "ITc", per_lane<multiply_fixed>, kSigned | kSaturates},
    overflow_row("smul.with.overflow", Op::SMulOverflow),
    {"ssa.copy", "?", first_argument},
    overflow_row("ssub.with.overflow", Op::SSubOverflow),
    {"stackprotector", "pp", store_guard},
    {"strip.invariant.group", "p", first_argument},
    math_row("tan"),
    math_row("tanh"),
    {"threadlocal.address", "p", first_argument},
    {"type.test", "p?", fixed_value, 1},
    overflow_row("uadd.with.overflow", Op::UAddOverflow),
    {"ubsantrap", "c", target_or<trap>},
    {"udiv.fix", "ITc", per_lane<divide_fixed>},
    {"udiv.fix.sat", "ITc", per_lane<divide_fixed>, kSaturates},
    {"umul.fix", "ITc", per_lane<multiply_fixed>},
    {"umul.fix.sat", "ITc", per_lane<multiply_fixed>, kSaturates},
    overflow_row("umul.with.overflow", Op::UMulOverflow),
    overflow_row("usub.with.overflow", Op::Ult),
    {"var.annotation", "*", nothing},
    {"vp", "??*", predicated},
};
static_assert(std::ranges::is_sorted(kRows, {}, &Row::stem));

// A stem sorts before the names that it begins, and a longer stem after a shorter one.
const Row* find_row(std::string_view name) {
  const Row* row = std::ranges::upper_bound(kRows, name, {}, &Row::stem);
  while (row != kRows && (--row)->stem[0] == name[0])
    if (has_stem(name, row->stem)) return row;
  return nullptr;
}

bool is_of_kind(const Lowering& lowering, char kind, NodeId arg, NodeId first) {
  const Type type = lowering.type_of(arg);
  switch (kind) {
    case 'p': return type == lowering.target.pointer;
    case 'i': return type.is_integer() && !type.is_vector();
    case 'c': return type.is_integer() && lowering[arg].op == Op::Const;
    case 'I': return type.is_integer();
    case 'F': return type.is_float();
    case 'T': return type == lowering.type_of(first);
    default: return true;
  }
}

void check_arguments(const Lowering& lowering, const IntrinsicCall& call, std::string_view kinds) {
  const bool allows_more = kinds.ends_with('*');
  if (allows_more) kinds.remove_suffix(1);
  if (allows_more ? call.args.size() < kinds.size() : call.args.size() != kinds.size()) fail_signature(call);
  for (size_t i = 0; i < kinds.size(); ++i)
    if (!is_of_kind(lowering, kinds[i], call.args[i], call.args[0])) fail_signature(call);
}

NodeId dispatch(Lowering& lowering, const IntrinsicCall& call) {
  const std::string_view name = call.name.substr(kPrefix.size());
  if (const Row* row = name.empty() || name.starts_with("lifetime.") ? nullptr : find_row(name)) {
    check_arguments(lowering, call, row->arguments);
    return row->handler(lowering, call, row->detail);
  }
  if (const std::optional<NodeId> result = lower_frame_intrinsic(lowering, call)) return *result;
  if (const std::optional<NodeId> result = lower_vector_intrinsic(lowering, call)) return *result;
  if (const std::optional<Op> op = find_target_op(lowering.target, call.name))
    return call_target_op(lowering, call, *op);
  if (const std::optional<NodeId> result = lower_target_intrinsic(lowering, call)) return *result;
  unsupported("the intrinsic {} is not supported", call.name);
}

Type member_type(const Lowering& lowering, const IntrinsicCall& call, unsigned index) {
  if (!call.type.is_composite() || lowering.module.composite(call.type).count != 2) fail_signature(call);
  return lowering.lowered_type(lowering.module.composite(call.type).member(index));
}

NodeId gather_lanes(Lowering& lowering, const IntrinsicCall& call, Type type, Nodes lanes) {
  if (type != lowering.type_of(lanes[0]).with_lanes(lanes.size())) fail_signature(call);
  return lowering.make(Op::BuildVector, type, lanes);
}

}  // namespace

void fail_signature(const IntrinsicCall& call) { fail("the call to {} has the wrong types", call.name); }

NodeId pair(Lowering& lowering, const IntrinsicCall& call, NodeId first, NodeId second) {
  const NodeId members[] = {first, second};
  for (unsigned i = 0; i < 2; ++i)
    if (member_type(lowering, call, i).element() != lowering.type_of(members[i]).element()) fail_signature(call);
  return lowering.append(Op::Parts, call.type, members);
}

// One lane of a struct of vectors keeps the struct's type until the lanes are gathered.
NodeId lane_by_lane(Lowering& lowering, const IntrinsicCall& call, Handler* handler, int detail) {
  const unsigned count = lowering.type_of(call.args[0]).lanes();
  for (const NodeId arg : call.args)
    if (const Type type = lowering.type_of(arg); type.is_vector() && type.lanes() != count) fail_signature(call);
  if (count == 0) return handler(lowering, call, detail);

  const std::span<NodeId> args = lowering.arena.copy(call.args);
  IntrinsicCall scalar = call;
  scalar.args = args;
  if (call.type.is_vector()) scalar.type = call.type.element();
  Vec<NodeId> firsts(lowering.arena), seconds(lowering.arena);
  for (unsigned lane = 0; lane < count; ++lane) {
    const NodeId index = lowering.constant(lowering.target.pointer, lane);
    for (size_t i = 0; i < args.size(); ++i)
      if (const Type type = lowering.type_of(call.args[i]); type.is_vector())
        args[i] = lowering.make(Op::ExtractLane, type.element(), {call.args[i], index});
    const NodeId result = handler(lowering, scalar, detail);
    const bool is_pair = lowering.type_of(result).is_composite();
    firsts.push_back(is_pair ? member_of(lowering, result, 0) : result);
    if (is_pair) seconds.push_back(member_of(lowering, result, 1));
  }
  if (seconds.empty()) return gather_lanes(lowering, call, call.type, firsts);
  const NodeId first = gather_lanes(lowering, call, member_type(lowering, call, 0), firsts);
  return pair(lowering, call, first, gather_lanes(lowering, call, member_type(lowering, call, 1), seconds));
}

std::optional<Op> find_target_op(const Target& target, std::string_view intrinsic) {
  for (size_t i = 0; i < target.ops.size(); ++i)
    if (target.ops[i].intrinsic == intrinsic) return static_cast<Op>(static_cast<size_t>(Op::FirstTarget) + i);
  return std::nullopt;
}

}  // namespace intrinsics

NodeId lower_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  IntrinsicCall lowered = call;
  lowered.type = lowering.lowered_type(call.type);
  const NodeId result = intrinsics::dispatch(lowering, lowered);
  if ((result ? lowering.type_of(result) : kVoid) != lowered.type) intrinsics::fail_signature(call);
  if (lowered.type.is_composite()) {
    const CompositeType& composite = lowering.module.composite(lowered.type);
    for (u64 i = 0; i < composite.count; ++i)
      if (lowering.type_of(member_of(lowering, result, i)) != lowering.lowered_type(composite.member(i)))
        intrinsics::fail_signature(call);
  }
  return lowered.type.is_void() ? NodeId() : result;
}

}  // namespace tessera
