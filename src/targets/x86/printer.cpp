// Instructions as text, in the AT&T syntax of GNU as.
#include <fmt/core.h>

#include <iterator>

#include "machine/print.h"
#include "targets/x86/encoder.h"

namespace tessera::TESSERA_MODE {
namespace {

constexpr std::string_view kConditionNames[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                                "s", "ns", "p", "np", "l", "ge", "le", "g"};

// Only 32-bit mode has these styles.
template <class Styles>
bool print_half(EmitContext& context, Styles style, const Operand* operand, std::string& text) {
  if constexpr (requires { Styles::upper; }) {
    if (style == Styles::upper) print_address(context, moved(operand, 4).data(), text);
    if (style != Styles::low && style != Styles::high) return style == Styles::upper;
    print_register(context.info.target[operand->reg].parts[style == Styles::low ? 0 : 1], 4, text += '%');
    return true;
  }
  return false;
}

void print_operand(EmitContext& context, Style style, const Operand* operand, unsigned bytes, std::string& text) {
  if (style == Style::address) return print_address(context, operand, text);
  if (print_half(context, style, operand, text)) return;
  if (style == Style::cc) {
    text += kConditionNames[operand->imm];
  } else if (operand->kind == Operand::Kind::Physical) {
    text += '%';
    print_register(operand->reg, bytes, text);
  } else if (operand->kind == Operand::Kind::Edge) {
    context.print_label(context.label(*operand), text);
  } else {
    if (style == Style::value) text += '$';
    print_constant(context, *operand, text);
  }
}

// With VEX, each mnemonic that has a vector operand starts with a v.
void mark_vector_lines(std::string& text, size_t start) {
  while (start < text.size()) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = std::string_view(text).substr(start, end - start);
    const bool has_vector = line.find("%xmm") != std::string_view::npos || line.find("%ymm") != std::string_view::npos;
    if (has_vector) text.insert(start, 1, 'v');
    start = end + (has_vector ? 3 : 2);
  }
}

}  // namespace

void print_register(Reg reg, unsigned bytes, std::string& text) {
  static constexpr std::string_view kStems[] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
  const unsigned number = index_of(reg) % 16;
  const auto out = std::back_inserter(text);
  if (reg >= reg::xmm0) {
    fmt::format_to(out, "{}mm{}", bytes == 32 ? 'y' : 'x', number);
  } else if (number >= 8) {
    fmt::format_to(out, "r{}{}", number, bytes == 1 ? "b" : bytes == 2 ? "w" : bytes == 4 ? "d" : "");
  } else if (bytes == 1) {
    text.append(kStems[number].substr(0, number < 4 ? 1 : 2)).push_back('l');
  } else {
    text.append(bytes == 2 ? "" : bytes == 4 ? "e" : "r").append(kStems[number]);
  }
}

void print_constant(const EmitContext& context, const Operand& operand, std::string& text) {
  if (operand.kind != Operand::Kind::Symbol) {
    fmt::format_to(std::back_inserter(text), "{}", operand.imm);
    return;
  }
  context.print_name(operand, text);
  if (!is_windows(context.info)) {
    text += kVariantTexts[operand.variant];
  } else if (operand.variant == variant::dtpoff) {
    text += "@SECREL32";
  }
  if (operand.imm != 0) fmt::format_to(std::back_inserter(text), "{:+}", operand.imm);
}

void print_address(const EmitContext& context, const Operand* address, std::string& text) {
  const Operand &base = address[kBase], &index = address[kIndex], &displacement = address[kDisplacement];
  const bool has_base = base.kind == Operand::Kind::Physical, has_index = index.kind == Operand::Kind::Physical;
  if (has_segment(address)) text.append("%").append(segment_of(address).name).append(":");
  if (displacement.kind == Operand::Kind::Symbol || displacement.imm != 0 || !has_base)
    print_constant(context, displacement, text);
  if (is_rip_relative(address)) text += "(%rip)";
  if (!has_base && !has_index) return;
  text += has_base ? "(%" : "(";
  if (has_base) print_register(base.reg, kWord, text);
  if (has_index) {
    text += ",%";
    print_register(index.reg, kWord, text);
    fmt::format_to(std::back_inserter(text), ",{}", address[kScale].imm);
  }
  text += ')';
}

void print(EmitContext& context, const Inst& inst, std::string& text) {
  if (inst.opcode == kJump) {
    text += "jmp\t";
    return context.print_label(context.label(inst[0]), text);
  }
  const size_t start = text.size();
  const bool has_vex = uses_vex(context.info, inst);
  const Operand* source = untied_source(context.info, inst);
  expand_text(text_of(inst.opcode), text, [&](unsigned number, unsigned index, unsigned bytes) {
    const auto style = static_cast<Style>(number);
    if (style == Style::merged && !has_vex) return;
    print_operand(context, style, source != nullptr && index == 0 ? source : inst.data + index, bytes, text);
    if (style == Style::merged) text += ", ";
  });
  if (source != nullptr) {
    text += ", %";
    print_register(inst[0].reg, context.info.target[inst].operands[0].bytes, text);
  }
  if (has_vex) mark_vector_lines(text, start);
}

}  // namespace tessera::TESSERA_MODE
