#include "targets/arm/special_registers.h"

#include <algorithm>
#include <charconv>

#include "lower/abi/calling_state.h"
#include "lower/abi/register_pairs.h"
#include "lower/integer/integers.h"
#include "lower/intrinsic/intrinsics.h"
#include "support/error.h"
#include "targets/arm/lowering_hooks.h"

namespace tessera::arm {
namespace {

using intrinsics::fail_signature;

constexpr i64 kFpscr = 1, kRoundingShift = 22;

// The operations that reach a register, and the number by which they do.
struct Found {
  Op read, write;
  i64 which;
  Type type = kI32;
};

std::optional<i64> number_in(std::span<const SpecialRegister> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &SpecialRegister::name);
  return found == table.end() ? std::nullopt : std::optional<i64>(found->number);
}

// From the coprocessor, the first opcode, CRn, CRm and the second opcode; or, for a pair, all but CRn and the last.
std::optional<Found> in_coprocessor(std::span<const u64> fields) {
  struct Place {
    u8 at, bits;
  };
  constexpr Place kOfWord[] = {{8, 4}, {21, 3}, {16, 4}, {0, 4}, {5, 3}}, kOfPair[] = {{8, 4}, {4, 4}, {0, 4}};
  if (fields.size() != std::size(kOfWord) && fields.size() != std::size(kOfPair)) return std::nullopt;
  const bool is_pair = fields.size() == std::size(kOfPair);
  u64 which = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Place place = is_pair ? kOfPair[i] : kOfWord[i];
    if (fields[i] >> place.bits != 0) return std::nullopt;
    which |= fields[i] << place.at;
  }
  return is_pair ? Found{op::read_coprocessor_pair, op::write_coprocessor_pair, static_cast<i64>(which), kI64}
                 : Found{op::read_coprocessor, op::write_coprocessor, static_cast<i64>(which)};
}

// Such as "cp15:0:c13:c0:3".
std::optional<Found> by_fields(std::string_view name) {
  std::vector<u64> fields;
  while (!name.empty()) {
    std::string_view field = name.substr(0, name.find(':'));
    name.remove_prefix(std::min(name.size(), field.size() + 1));
    field.remove_prefix(std::min(field.find_first_not_of("cp"), field.size()));
    const auto [end, error] = std::from_chars(field.begin(), field.end(), fields.emplace_back());
    if (error != std::errc() || end != field.end()) return std::nullopt;
  }
  return in_coprocessor(fields);
}

bool has_register(const Lowering& lowering, std::string_view name) {
  if (name.ends_with("_ns") && !has(lowering, feature::security)) return false;
  if (name.starts_with("basepri") || name.starts_with("faultmask")) return has(lowering, feature::wide_set);
  return name.find("lim") == name.npos || has(lowering, feature::v8m) || has(lowering, feature::baseline);
}

std::optional<Found> of_cortex_m(const Lowering& lowering, std::string_view name, bool writes) {
  for (size_t mask = writes ? std::size(kFlagSuffixes) : 1; mask-- > 0;) {
    if (!name.ends_with(kFlagSuffixes[mask])) continue;
    const std::optional<i64> number =
        number_in(kCortexMRegisters, name.substr(0, name.size() - kFlagSuffixes[mask].size()));
    if (!number || (mask != 0 && *number > kLastWithFlags) || (mask % 2 != 0 && !has(lowering, feature::dsp)) ||
        !has_register(lowering, name))
      continue;
    return Found{op::read_special, op::write_special,
                 *number | static_cast<i64>(!writes     ? 0
                                            : mask == 0 ? 2
                                                        : mask)
                               << 10};
  }
  return std::nullopt;
}

std::optional<Found> of_status(std::string_view name, bool writes) {
  constexpr i64 kFlagsByte = 8, kGreaterByte = 4, kControlByte = 1;
  const std::string_view stem = name.substr(0, 4), suffix = name.substr(stem.size());
  if ((stem != "apsr" && stem != "cpsr" && stem != "spsr") || (!suffix.empty() && (!writes || suffix[0] != '_')))
    return std::nullopt;
  i64 mask = 0;
  if (writes && stem == "apsr") {
    if (std::ranges::count(kFlagSuffixes, suffix) == 0) return std::nullopt;
    mask = (suffix != "_g" ? kFlagsByte : 0) | (suffix.ends_with('g') ? kGreaterByte : 0);
  } else if (writes && (suffix.empty() || suffix == "_all")) {
    mask = kFlagsByte | kControlByte;
  } else if (writes) {
    for (const char letter : suffix.substr(1))
      mask |= i64{1} << std::min(kStatusBytes.find(letter), kStatusBytes.size());
    if (mask == 0 || mask > 15) return std::nullopt;
  }
  return Found{op::read_status, op::write_status, mask | (stem == "spsr" ? kSavedStatus : 0)};
}

std::optional<Found> find_register(const Lowering& lowering, std::string_view name, bool writes) {
  if (name.find(':') != std::string_view::npos) return by_fields(name);
  if (const auto number = number_in(kFloatRegisters, name)) {
    const bool exists = has(lowering, feature::fpregs) && (name != "mvfr2" || has(lowering, feature::fp_armv8)) &&
                        !(writes && name.starts_with("mvfr"));
    return exists ? std::optional(Found{op::read_float_state, op::write_float_state, *number}) : std::nullopt;
  }
  if (has(lowering, feature::mclass)) return of_cortex_m(lowering, name, writes);
  if (const auto number = number_in(kBankedRegisters, name); number && has(lowering, feature::virtualization))
    return Found{op::read_banked, op::write_banked, *number};
  return of_status(name, writes);
}

// Writes `value`, unless that is none.
NodeId access(Lowering& lowering, const Found& found, NodeId value = {}) {
  const NodeId args[] = {lowering.constant(kI32, found.which), value};
  return value ? make_with_pairs(lowering, found.write, kVoid, args)
               : make_with_pairs(lowering, found.read, found.type, {args, 1});
}

NodeId access_by_name(Lowering& lowering, const IntrinsicCall& call, std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const NodeId value = call.args.size() > 1 ? call.args[1] : NodeId();
  const Type type = value ? lowering.type_of(value) : call.type;
  if (name == "sp" && type == kI32) {
    if (!value) return stack_pointer(lowering);
    set_stack_pointer(lowering, value);
    return {};
  }
  const std::optional<Found> found = find_register(lowering, name, static_cast<bool>(value));
  if (!found || found->type != type)
    unsupported("{} of the register '{}' is not supported on this CPU", call.name, name);
  const NodeId result = access(lowering, *found, value);
  return value ? NodeId() : result;
}

// The words to write stand among the fields, after the second.
NodeId access_coprocessor(Lowering& lowering, const IntrinsicCall& call, size_t written, Type type) {
  std::vector<u64> fields;
  for (size_t i = 0; i < call.args.size(); ++i) {
    if (lowering.type_of(call.args[i]) != kI32) fail_signature(call);
    if (i < 2 || i >= 2 + written) fields.push_back(lowering.constant_value(call.args[i]).value_or(-1));
  }
  const std::optional<Found> found = in_coprocessor(fields);
  if (!found || found->type != type) fail_signature(call);
  const NodeId result =
      access(lowering, *found, written != 0 ? join_limbs(lowering, type, call.args.subspan(2, written)) : NodeId());
  if (written != 0 || type == kI32) return written != 0 ? NodeId() : result;
  const Limbs words = limbs_of(lowering, result);
  return intrinsics::pair(lowering, call, words[0], words[1]);
}

// FLT_ROUNDS counts towards zero, nearest, up and down. The hardware has the first of those last.
std::optional<NodeId> access_float_state(Lowering& lowering, const IntrinsicCall& call) {
  const Found state{op::read_float_state, op::write_float_state, kFpscr};
  const bool gets_mode = call.name == "llvm.get.rounding" || call.name == "llvm.flt.rounds";
  if (!has(lowering, feature::fpregs)) return gets_mode ? std::optional(lowering.constant(kI32, 1)) : std::nullopt;
  if (call.name == "llvm.arm.get.fpscr") return access(lowering, state);
  if (gets_mode)
    return lowering.binary(
        Op::And, lowering.binary(Op::Add, lowering.binary(Op::LShr, access(lowering, state), kRoundingShift), 1), 3);
  if (call.name != "llvm.arm.set.fpscr" && call.name != "llvm.set.rounding") return std::nullopt;
  if (call.args.size() != 1 || lowering.type_of(call.args[0]) != kI32) fail_signature(call);
  NodeId value = call.args[0];
  if (call.name == "llvm.set.rounding") {
    const NodeId mode =
        lowering.binary(Op::Shl, lowering.binary(Op::And, lowering.binary(Op::Sub, value, 1), 3), kRoundingShift);
    value =
        lowering.binary(Op::Or, lowering.binary(Op::And, access(lowering, state), ~(i64{3} << kRoundingShift)), mode);
  }
  access(lowering, state, value);
  return NodeId();
}

}  // namespace

std::optional<NodeId> lower_register_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  if (const auto name = register_named(lowering, call)) return access_by_name(lowering, call, std::string(*name));
  if (call.name == "llvm.arm.mrc") return access_coprocessor(lowering, call, 0, kI32);
  if (call.name == "llvm.arm.mcr") return access_coprocessor(lowering, call, 1, kI32);
  if (call.name == "llvm.arm.mrrc") return access_coprocessor(lowering, call, 0, kI64);
  if (call.name == "llvm.arm.mcrr") return access_coprocessor(lowering, call, 2, kI64);
  return access_float_state(lowering, call);
}

}  // namespace tessera::arm
