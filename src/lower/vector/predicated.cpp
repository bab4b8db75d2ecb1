// The llvm.vp.* that work lane by lane. A lane that the mask or the length leaves out is poison, so each is the plain
// operation, but that a division must not trap there.
#include <algorithm>

#include "lower/intrinsic/intrinsics.h"
#include "support/error.h"

namespace tessera::intrinsics {
namespace {

struct PredicatedRow {
  std::string_view names;  // separated by spaces, and as in ops.def but for those of kRenamedPredicated
  // The result and then the operands. I, F: integers and floats. T: the result's type. W, N: its kind, but wider or
  // narrower. c: a flag that only allows poison.
  std::string_view types;
};

constexpr PredicatedRow kPredicatedRows[] = {
    {" add sub mul udiv sdiv urem srem and or xor shl lshr ashr smin smax umin umax sadd_sat uadd_sat ssub_sat "
     "usub_sat ",
     "ITT"},
    {" ctpop bswap bitreverse ", "IT"},
    {" abs ctlz cttz ", "ITc"},
    {" fshl fshr ", "ITTT"},
    {" fadd fsub fmul fdiv frem copysign minnum maxnum minimum maximum ", "FTT"},
    {" fneg fabs sqrt floor ceil ftrunc round roundeven rint nearbyint ", "FT"},
    {" fma fmuladd ", "FTTT"},
    {" trunc ", "IW"},
    {" zext sext ", "IN"},
    {" fptrunc ", "FW"},
    {" fpext ", "FN"},
    {" fptosi fptoui lrint ", "IF"},
    {" sitofp uitofp ", "FI"},
    {" pointer_cast ", "II"},
};

constexpr std::pair<std::string_view, std::string_view> kRenamedPredicated[] = {
    {"sadd", "sadd_sat"},      {"uadd", "uadd_sat"}, {"ssub", "ssub_sat"},         {"usub", "usub_sat"},
    {"roundtozero", "ftrunc"}, {"llrint", "lrint"},  {"inttoptr", "pointer_cast"}, {"ptrtoint", "pointer_cast"}};

bool is_as_wanted(char letter, Type type, Type result) {
  if (letter == 'c') return type == kI1;
  if (!type.is_vector() || type.lanes() != result.lanes()) return false;
  switch (letter) {
    case 'I': return type.is_integer();
    case 'F': return type.is_float();
    case 'W': return type.is_float() == result.is_float() && type.bits() > result.bits();
    case 'N': return type.is_float() == result.is_float() && type.bits() < result.bits();
    default: return type == result;
  }
}

NodeId lanes_in_use(Lowering& lowering, NodeId mask, NodeId length) {
  const Type counts = lowering.type_of(mask).with_element(kI32);
  const std::span<NodeId> numbers = lowering.arena.array<NodeId>(counts.lanes());
  for (u32 i = 0; i < numbers.size(); ++i) numbers[i] = lowering.constant(kI32, i);
  const NodeId steps = lowering.make(Op::BuildVector, counts, numbers);
  return lowering.binary(Op::And, mask, lowering.compare(Op::Ult, steps, lowering.make(Op::Splat, counts, {length})));
}

// Past the length, a merge gives its second operand and a select poison.
NodeId merge_predicated(Lowering& lowering, const IntrinsicCall& call) {
  const Type wanted[] = {call.type.with_element(kI1), call.type, call.type, kI32};
  if (!std::ranges::equal(wanted, call.args, {}, {}, [&](NodeId arg) { return lowering.type_of(arg); }))
    fail_signature(call);
  return lowering.select(lanes_in_use(lowering, call.args[0], call.args[3]), call.args[1], call.args[2]);
}

}  // namespace

NodeId predicated(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  std::string_view name = call.name.substr(std::min(call.name.size(), std::string_view("llvm.vp.").size()));
  name = name.substr(0, name.find('.'));
  if (call.type.is_vector() && (name == "merge" || name == "select")) return merge_predicated(lowering, call);
  for (const auto& [given, own] : kRenamedPredicated)
    if (name == given) name = own;
  const std::string word = fmt::format(" {} ", name);
  const auto* row = std::ranges::find_if(
      kPredicatedRows, [&](const PredicatedRow& each) { return each.names.find(word) != std::string_view::npos; });
  const auto* known = std::ranges::find(kOpNames, name);
  if (row == std::end(kPredicatedRows) || known == std::end(kOpNames))
    unsupported("the intrinsic {} is not supported", call.name);

  const Nodes operands = call.args.first(call.args.size() - 2);
  const NodeId mask = call.args[operands.size()], length = call.args.back();
  if (operands.size() + 1 != row->types.size() || !is_as_wanted(row->types[0], call.type, call.type) ||
      lowering.type_of(mask) != call.type.with_element(kI1) || lowering.type_of(length) != kI32)
    fail_signature(call);
  for (size_t i = 0; i < operands.size(); ++i)
    if (!is_as_wanted(row->types[i + 1], lowering.type_of(operands[i]), call.type)) fail_signature(call);

  const auto op = static_cast<Op>(known - std::begin(kOpNames));
  if (op == Op::Bswap && call.type.bits() % 16 != 0) fail_signature(call);
  if (op == Op::PointerCast) return lowering.resize(Op::ZExt, call.type, operands[0]);
  if (!is_division(op)) return lowering.make(op, call.type, row->types.ends_with('c') ? operands.first(1) : operands);
  const NodeId in_use = lanes_in_use(lowering, mask, length);
  return lowering.binary(op, operands[0], lowering.select(in_use, operands[1], lowering.constant(call.type, 1)));
}

}  // namespace tessera::intrinsics
