#include "targets/x86/asm_operands.h"

#include <algorithm>
#include <array>

#include "support/error.h"
#include "targets/x86/encoder.h"

namespace tessera::TESSERA_MODE {
namespace {

// These choose a register's width. Any other kind of operand ignores them.
constexpr std::string_view kWidthModifiers = "bhwkqxtg";

bool is_one_of(char modifier, std::string_view choices) { return choices.find(modifier) != std::string_view::npos; }
bool is_plain(char modifier) { return modifier == '\0' || is_one_of(modifier, kWidthModifiers); }

bool print_vector_name(Reg reg, Type type, char modifier, std::string& text) {
  if (modifier != '\0' && !is_one_of(modifier, "xtgV")) return false;
  if (!is_one_of(modifier, "xtg") && type.total_bits() > 128) modifier = 't';
  text += modifier == 't' ? 'y' : modifier == 'g' ? 'z' : 'x';
  text += fmt::format("mm{}", index_of(reg) - index_of(reg::xmm0));
  return true;
}

bool print_general_name(Reg reg, Type type, char modifier, std::string& text) {
  unsigned bytes = std::bit_ceil(type.is_pointer() ? unsigned{kWord} : std::min<unsigned>(type.store_bytes(), kWord));
  switch (modifier) {
    case 'h':
      if (reg > reg::rbx) return false;
      text += {"acdb"[index_of(reg)], 'h'};
      return true;
    case 'b': bytes = 1; break;
    case 'w': bytes = 2; break;
    case 'k': bytes = 4; break;
    case 'q':
    case 'V': bytes = kWord; break;
    case 'a':
    case 'A':
    case 'c':
    case 'P':
    case '\0': break;
    default: return false;
  }
  print_register(reg, bytes, text);
  return true;
}

bool print_register_operand(const EmitContext& context, const AsmReference& reference, std::string& text) {
  const std::span<const Reg> halves = context.info.target[reference.operands[0].reg].parts;
  const Reg reg = halves.empty() ? reference.operands[0].reg : halves[0];
  const char modifier = reference.modifier;
  const bool is_intel = reference.intel_dialect;
  if (modifier == 'a') text += is_intel ? '[' : '(';
  if (modifier == 'A' && !is_intel) text += '*';
  if (modifier != 'V' && !is_intel) text += '%';
  const bool suits = reg >= reg::xmm0 ? print_vector_name(reg, reference.type, modifier, text)
                                      : print_general_name(reg, reference.type, modifier, text);
  if (modifier == 'a') text += is_intel ? ']' : ')';
  return suits;
}

void print_intel_address(const EmitContext& context, const Operand* address, std::string& text) {
  if (has_segment(address)) text.append(segment_of(address).name).append(":");
  text += is_rip_relative(address) ? "[rip+" : "[";
  if (address[kBase].kind == Operand::Kind::Physical) {
    print_register(address[kBase].reg, kWord, text);
    text += '+';
  }
  if (address[kIndex].kind == Operand::Kind::Physical) {
    print_register(address[kIndex].reg, kWord, text);
    text += fmt::format("*{}+", address[kScale].imm);
  }
  print_constant(context, address[kDisplacement], text);
  text += ']';
}

bool print_memory_operand(const EmitContext& context, const AsmReference& reference, std::string& text) {
  const char modifier = reference.modifier;
  if (!is_plain(modifier) && !is_one_of(modifier, "HPa")) return false;
  TESSERA_CHECK(reference.operands.size() == kAddressParts);
  const auto address = moved(reference.operands.data(), modifier == 'H' ? 8 : 0);  // the upper half of 16 bytes
  // A kernel puts a segment before such an address.
  const bool is_bare = reference.intel_dialect || context.info.options.relocation == Relocation::Static;
  if (modifier == 'P' && is_bare && address[kDisplacement].kind == Operand::Kind::Symbol &&
      !has_segment(address.data()) && address[kBase].kind == Operand::Kind::None &&
      address[kIndex].kind == Operand::Kind::None) {
    print_constant(context, address[kDisplacement], text);
  } else if (reference.intel_dialect) {
    print_intel_address(context, address.data(), text);
  } else {
    print_address(context, address.data(), text);
  }
  return true;
}

bool print_constant_operand(const EmitContext& context, const AsmReference& reference, std::string& text) {
  Operand operand = reference.operands[0];
  const char modifier = reference.modifier;
  const bool is_symbol = operand.kind == Operand::Kind::Symbol;
  if (!is_plain(modifier) && !is_one_of(modifier, "aclnpP")) return false;
  if (operand.kind == Operand::Kind::Edge) {
    context.print_name(operand, text);
    return true;
  }
  if (modifier == 'n') {
    if (is_symbol) return false;
    operand.imm = static_cast<i64>(-static_cast<u64>(operand.imm));
  }
  if (is_plain(modifier)) text += !reference.intel_dialect ? "$" : is_symbol ? "offset " : "";
  print_constant(context, operand, text);
  if (kLongMode && modifier == 'a' && is_symbol) text += reference.intel_dialect ? "[rip]" : "(%rip)";
  return true;
}

}  // namespace

bool print_asm_operand(const EmitContext& context, const AsmReference& reference, std::string& text) {
  switch (reference.kind) {
    case AsmReference::Kind::Register: return print_register_operand(context, reference, text);
    case AsmReference::Kind::Memory: return print_memory_operand(context, reference, text);
    case AsmReference::Kind::Constant: break;
  }
  return print_constant_operand(context, reference, text);
}

}  // namespace tessera::TESSERA_MODE
