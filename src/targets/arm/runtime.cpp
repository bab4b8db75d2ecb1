// The helpers of ARM's run-time ABI, which always have the base convention.
#include <fmt/core.h>

#include <algorithm>

#include "lower/abi/calling_state.h"
#include "targets/arm/lowering_hooks.h"

namespace tessera::arm {
namespace {

// How libgcc's result follows from the helper's.
enum class Result : u8 {
  Same,
  Remainder,  // it comes after the quotient
  Inverted,   // these three are for a comparison, which gives 1 if it holds
  Negated,
  LessOne,
};

struct Helper {
  std::string_view routine;
  std::string_view name;
  Result result = Result::Same;
};

constexpr Helper kHelpers[] = {
    {"__adddf3", "dadd"},
    {"__addsf3", "fadd"},
    {"__ashldi3", "llsl"},
    {"__ashrdi3", "lasr"},
    {"__divdf3", "ddiv"},
    {"__divdi3", "ldivmod"},
    {"__divsf3", "fdiv"},
    {"__divsi3", "idiv"},
    {"__eqdf2", "dcmpeq", Result::Inverted},
    {"__eqsf2", "fcmpeq", Result::Inverted},
    {"__extendhfsf2", "h2f"},
    {"__extendsfdf2", "f2d"},
    {"__fixdfdi", "d2lz"},
    {"__fixdfsi", "d2iz"},
    {"__fixsfdi", "f2lz"},
    {"__fixsfsi", "f2iz"},
    {"__fixunsdfdi", "d2ulz"},
    {"__fixunsdfsi", "d2uiz"},
    {"__fixunssfdi", "f2ulz"},
    {"__fixunssfsi", "f2uiz"},
    {"__floatdidf", "l2d"},
    {"__floatdisf", "l2f"},
    {"__floatsidf", "i2d"},
    {"__floatsisf", "i2f"},
    {"__floatundidf", "ul2d"},
    {"__floatundisf", "ul2f"},
    {"__floatunsidf", "ui2d"},
    {"__floatunsisf", "ui2f"},
    {"__gedf2", "dcmpge", Result::LessOne},
    {"__gesf2", "fcmpge", Result::LessOne},
    {"__gtdf2", "dcmpgt"},
    {"__gtsf2", "fcmpgt"},
    {"__ledf2", "dcmple", Result::Inverted},
    {"__lesf2", "fcmple", Result::Inverted},
    {"__lshrdi3", "llsr"},
    {"__ltdf2", "dcmplt", Result::Negated},
    {"__ltsf2", "fcmplt", Result::Negated},
    {"__moddi3", "ldivmod", Result::Remainder},
    {"__modsi3", "idivmod", Result::Remainder},
    {"__muldf3", "dmul"},
    {"__muldi3", "lmul"},
    {"__mulsf3", "fmul"},
    {"__nedf2", "dcmpeq", Result::Inverted},
    {"__nesf2", "fcmpeq", Result::Inverted},
    {"__subdf3", "dsub"},
    {"__subsf3", "fsub"},
    {"__truncdfhf2", "d2h"},
    {"__truncdfsf2", "d2f"},
    {"__truncsfhf2", "f2h"},
    {"__udivdi3", "uldivmod"},
    {"__udivsi3", "uidiv"},
    {"__umoddi3", "uldivmod", Result::Remainder},
    {"__umodsi3", "uidivmod", Result::Remainder},
    {"__unorddf2", "dcmpun"},
    {"__unordsf2", "fcmpun"},
};
static_assert(std::ranges::is_sorted(kHelpers, {}, &Helper::routine));

// GCC's library has the conversions of halves under names of its own.
std::string full_name(const Lowering& lowering, std::string_view name) {
  const bool is_gnu = has(lowering, feature::gnu) && (name.starts_with('h') || name.ends_with('h'));
  return is_gnu ? fmt::format("__gnu_{}_ieee", name) : fmt::format("__aeabi_{}", name);
}

}  // namespace

NodeId Aapcs::call_routine(Lowering& lowering, std::string_view name, Type result, Nodes args) const {
  const Helper* helper = std::ranges::lower_bound(kHelpers, name, {}, &Helper::routine);
  if (helper == std::end(kHelpers) || helper->routine != name) return {};
  const Type given = helper->result == Result::Remainder ? Type::integer(2 * result.bits()) : result;
  const NodeId value = call_by_convention(lowering, full_name(lowering, helper->name), CallingConv::Aapcs, given, args);
  switch (helper->result) {
    case Result::Same: break;
    case Result::Remainder: return lowering.convert(Op::Trunc, result, lowering.binary(Op::LShr, value, result.bits()));
    case Result::Inverted: return lowering.binary(Op::Xor, value, 1);
    case Result::Negated: return lowering.binary(Op::Sub, lowering.constant(result, 0), value);
    case Result::LessOne: return lowering.binary(Op::Sub, value, 1);
  }
  return value;
}

}  // namespace tessera::arm
