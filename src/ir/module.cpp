#include "ir/module.h"

#include <fmt/core.h>

namespace tessera {
namespace {

// Literal types that share members can spell out to a length exponential in the input's.
constexpr size_t kLongestTypeName = 400;

void append_type(std::string& out, const Module& module, Type type);

void append_list(std::string& out, const Module& module, std::span<const Type> types) {
  for (size_t i = 0; i < types.size(); ++i) {
    if (i != 0) out += ", ";
    if (out.size() > kLongestTypeName) {
      out += "...";
      return;
    }
    append_type(out, module, types[i]);
  }
}

void append_type(std::string& out, const Module& module, Type type) {
  if (!type.is_composite()) {
    out += to_string(type);
    return;
  }
  const CompositeType& composite = module.composite(type);
  if (!composite.name.empty()) {
    out += '%' + composite.name;
    return;
  }
  switch (composite.kind) {
    case CompositeType::Kind::Opaque: out += "opaque"; break;
    case CompositeType::Kind::Array:
      out += fmt::format("[{} x ", composite.count);
      append_type(out, module, composite.members[0]);
      out += ']';
      break;
    case CompositeType::Kind::Struct:
      out += composite.packed ? "<{" : "{";
      append_list(out, module, composite.members);
      out += composite.packed ? "}>" : "}";
      break;
    case CompositeType::Kind::Function:
      append_type(out, module, composite.members[0]);
      out += " (";
      append_list(out, module, std::span(composite.members).subspan(1));
      if (composite.variadic) out += composite.members.size() > 1 ? ", ..." : "...";
      out += ')';
      break;
  }
}

std::string float_name(unsigned bits) {
  switch (bits) {
    case 16: return "half";
    case 32: return "float";
    case 64: return "double";
    case 80: return "x86_fp80";
    default: return fmt::format("fp{}", bits);
  }
}

}  // namespace

std::string to_string(Type type) {
  constexpr const char* kOtherNames[] = {"label",   "metadata",       "token",      "ppc_fp128",
                                         "x86_amx", "<vscale x ...>", "target(...)"};
  if (type.is_vector()) return fmt::format("<{} x {}>", type.lanes(), to_string(type.element()));
  switch (type.kind()) {
    case Type::Kind::Integer: return fmt::format("i{}", type.bits());
    case Type::Kind::Float: return float_name(type.bits());
    case Type::Kind::BFloat: return "bfloat";
    case Type::Kind::Pointer:
      return type.address_space() == 0 ? "ptr" : fmt::format("ptr addrspace({})", type.address_space());
    case Type::Kind::Composite: return "aggregate";
    case Type::Kind::Other: return kOtherNames[static_cast<unsigned>(type.other_type())];
    case Type::Kind::Void: break;
  }
  return "void";
}

std::string Module::type_name(Type type) const {
  std::string name;
  append_type(name, *this, type);
  return name;
}

std::optional<i64> Module::find_flag(std::string_view name) const {
  for (const auto& [key, value] : flags)
    if (key == name) return value;
  return std::nullopt;
}

std::string_view Module::string_flag(std::string_view name) const {
  for (const auto& [key, value] : string_flags)
    if (key == name) return value;
  return {};
}

}  // namespace tessera
