#include "lower/intrinsic/composed.h"

#include <algorithm>
#include <bit>
#include <string>

namespace tessera::intrinsics {
namespace {

bool lists(std::string_view names, std::string_view name) {
  while (!names.empty()) {
    const std::string_view listed = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(listed.size() + 1, names.size()));
    if (listed.ends_with('*') ? name.starts_with(listed.substr(0, listed.size() - 1))
                              : name.starts_with(listed) && (name == listed || name[listed.size()] == '.'))
      return true;
  }
  return false;
}

bool has_letter(const Lowering& lowering, const IntrinsicCall& call, char letter, Type type) {
  const auto is_power_within = [](unsigned n, unsigned least, unsigned most) {
    return std::has_single_bit(n) && n >= least && n <= most;
  };
  const bool is_number = (type.is_integer() || type.is_float()) && is_power_within(type.bits(), 8, 64);
  const bool is_scalar = is_number && !type.is_vector();
  const bool is_vector = is_number && type.is_vector() && is_power_within(type.total_bits(), 64, 256);
  switch (letter) {
    case 'I': return is_vector && type.is_integer();
    case 'F': return is_vector && type.is_float();
    case 'V': return is_vector;
    case 'i':
    case 'c': return is_scalar && type.is_integer();
    case 'f': return is_scalar && type.is_float();
    case 'p': return type == lowering.target.pointer;
    case 'T': return type == call.type;
    case 'S': return type == lowering.type_of(call.args[0]);
    case 's': return type.is_composite();
    default: return type.is_void();
  }
}

bool has_letters(const Lowering& lowering, const IntrinsicCall& call, std::string_view signature) {
  return has_letter(lowering, call, signature[0], call.type) &&
         std::ranges::equal(signature.substr(1), call.args, [&](char letter, NodeId arg) {
           return has_letter(lowering, call, letter, lowering.type_of(arg)) &&
                  (letter != 'c' || lowering.constant_value(arg));
         });
}

}  // namespace

std::optional<NodeId> compose(Lowering& lowering, const IntrinsicCall& call, std::span<const Composed> rows) {
  if (!call.name.starts_with(lowering.target.intrinsic_prefix)) return std::nullopt;
  const std::string_view name = call.name.substr(lowering.target.intrinsic_prefix.size());
  bool is_listed = false;
  for (const Composed& row : rows) {
    if (!lists(row.names, name)) continue;
    if (has_letters(lowering, call, row.signature)) return row.handler(lowering, call, row.detail);
    is_listed = true;
  }
  if (is_listed) fail_signature(call);
  return std::nullopt;
}

NodeId as_operation(Lowering& lowering, const IntrinsicCall& call, int detail) {
  return lowering.make(static_cast<Op>(detail), call.type, call.args);
}

NodeId call_other(Lowering& lowering, std::string_view name, Type type, std::initializer_list<NodeId> args) {
  const std::string whole = std::string(lowering.target.intrinsic_prefix).append(name);
  return lower_intrinsic(lowering, {.name = whole, .type = type, .args = {args.begin(), args.size()}});
}

}  // namespace tessera::intrinsics
