// Instructions, and the operands of inline assembly, as text for GNU as.
#include <fmt/core.h>

#include <cmath>
#include <iterator>

#include "machine/print.h"
#include "object/assembly_writer.h"
#include "targets/aarch64/encoder.h"

namespace tessera::aarch64 {
namespace {

constexpr std::string_view kConditionNames[] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs",
                                                "vc", "hi", "ls", "ge", "lt", "gt", "le"};
constexpr std::string_view kShiftNames[] = {"lsl", "lsr", "asr", "ror"};

std::string register_name(Reg reg, unsigned bytes) {
  if (reg == reg::sp) return "sp";
  const char letter = is_general(reg) ? (bytes == 8 ? 'x' : 'w') : "bhsdq"[std::countr_zero(bytes)];
  return letter + std::to_string(number_of(reg));
}

class Printer {
 public:
  Printer(const EmitContext& context, std::string& text) : context_(context), text_(text) {}

  // Some styles also print the operands that follow.
  void operand(Style style, const Operand* operand, unsigned bytes) {
    const i64 value = operand->imm;
    switch (style) {
      case Style::reg: return put("{}", register_name(operand->reg, bytes));
      case Style::imm: return put("{}", value);
      case Style::sym: return symbol(*operand);
      case Style::edge: return context_.is_long ? put(".+8") : context_.print_name(*operand, text_);
      case Style::value:
        return is_register(*operand) ? put("{}", register_name(operand->reg, bytes)) : put("#{}", value);
      case Style::v: return put("v{}", number_of(operand->reg));
      case Style::cc: return put("{}", kConditionNames[value]);
      case Style::shift: return put("{}", kShiftNames[value]);
      case Style::left_shift: return value != 0 ? put(", lsl #{}", value) : void();
      case Style::amount: return value != 0 ? put(" #{}", value) : void();
      case Style::sign: return put("{}", value != 0 ? 's' : 'u');
      case Style::negation: return put("{}", value != 0 ? "n" : "");
      case Style::acquire: return put("{}", (value & 1) != 0 ? "a" : "");
      case Style::release: return put("{}", (value & 2) != 0 ? "l" : "");
      case Style::add_or_sub: return put("{}", value < 0 ? "sub" : "add");
      case Style::cmp_or_cmn: return put("{}", value < 0 ? "cmn" : "cmp");
      case Style::magnitude: return put("#{}", magnitude(value));
      case Style::mask: return put("#{:#x}", operand[1].imm & low_bits(8 * bytes));
      case Style::real: return real(value);
      case Style::constant: return constant(operand->reg, bytes, operand[1].imm & low_bits(8 * bytes));
      case Style::sum: return sum(operand->reg, operand + 1);
      case Style::writeback: return writeback(operand->reg, operand[2].imm, operand[3].imm != 0);
      case Style::address1: return address(operand, 0);
      case Style::address2: return address(operand, 1);
      case Style::address4: return address(operand, 2);
      case Style::address8: return address(operand, 3);
      case Style::address16: return address(operand, 4);
      case Style::pair4:
      case Style::pair8:
      case Style::pair16: return displaced(operand);
      case Style::pointer: return put("[{}]", register_name(operand->reg, 8));
    }
  }

  void symbol(const Operand& operand) {
    text_ += kVariantTexts[operand.variant];
    context_.print_name(operand, text_);
    object::print_addend(operand.imm, text_);
  }

 private:
  static bool is_register(const Operand& operand) { return operand.kind == Operand::Kind::Physical; }

  template <class... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    fmt::vformat_to(std::back_inserter(text_), format, fmt::make_format_args(args...));
  }

  void real(i64 code) {
    const double size = std::ldexp(16 + (code & 15), static_cast<int>(sign_extend(code >> 4, 3)) - 3);
    put("#{:#}", (code & 128) != 0 ? -size : size);
  }

  void constant(Reg to, unsigned bytes, u64 value) {
    const std::string name = register_name(to, bytes);
    const u64 first = plan_constant(value, 8 * bytes).first;
    put("{}, #{}", name, sign_extend(first, 8 * bytes));
    for (unsigned at = 0; at < 8 * bytes; at += 16)
      if (const u16 bits = value >> at; bits != static_cast<u16>(first >> at))
        put("\n\tmovk\t{}, #{}, lsl #{}", name, bits, at);
  }

  void sum(Reg to, const Operand* place) {
    const i64 offset = place[kDisplacement].imm;
    put("{}\t{}, {}, #{}", offset < 0 ? "sub" : "add", register_name(to, 8), register_name(place[kBase].reg, 8),
        magnitude(offset));
  }

  void writeback(Reg base, i64 by, bool first) {
    first ? put("[{}, #{}]!", register_name(base, 8), by) : put("[{}], #{}", register_name(base, 8), by);
  }

  void displaced(const Operand* address) {
    const Operand& displacement = address[kDisplacement];
    put("[{}", register_name(address[kBase].reg, 8));
    if (displacement.kind == Operand::Kind::Symbol) {
      text_ += ", ";
      symbol(displacement);
    } else if (displacement.imm != 0) {
      put(", #{}", displacement.imm);
    }
    text_ += ']';
  }

  void address(const Operand* address, unsigned scale) {
    if (!is_register(address[kIndex])) return displaced(address);
    const i64 mode = address[kMode].imm;
    const bool is_whole = (mode & 2) != 0, is_scaled = (mode & 1) != 0;
    put("[{}, {}", register_name(address[kBase].reg, 8), register_name(address[kIndex].reg, is_whole ? 8 : 4));
    if (!is_whole || is_scaled) put(", {}", is_whole ? "lsl" : (mode & 8) != 0 ? "sxtw" : "uxtw");
    if (is_scaled) put(" #{}", scale);
    text_ += ']';
  }

  const EmitContext& context_;
  std::string& text_;
};

bool print_asm_register(Reg reg, char modifier, std::string& text) {
  const size_t scale = std::string_view("bhsdq").find(modifier);
  if (is_general(reg) && (modifier == '\0' || modifier == 'x' || modifier == 'w')) {
    text += register_name(reg, modifier == 'w' ? 4 : 8);
  } else if (is_general(reg) && modifier == 'a') {
    text += fmt::format("[{}]", register_name(reg, 8));
  } else if (!is_general(reg) && modifier == '\0') {
    text += fmt::format("v{}", number_of(reg));
  } else if (!is_general(reg) && scale != std::string_view::npos) {
    text += register_name(reg, 1 << scale);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void print(EmitContext& context, const Inst& inst, std::string& text) {
  if (inst.opcode == kJump) return context.print_name(inst[0], text += "b\t");
  // The assembler lengthens no branch, so in a long function each takes the other way over a jump.
  const bool is_far = context.is_long && context.info.target[inst].is(InstInfo::kConditional);
  Printer printer(context, text);
  expand_text(text_of(inst.opcode), text, [&](unsigned style, unsigned index, unsigned bytes) {
    const Operand opposite = number(inst[0].imm ^ 1);
    printer.operand(static_cast<Style>(style), is_far && index == 0 ? &opposite : &inst[index], bytes);
  });
  if (is_far) context.print_name(inst[inst.count - 1], text += "\n\tb\t");
}

bool print_asm_operand(const EmitContext& context, const AsmReference& reference, std::string& text) {
  const Operand& operand = reference.operands[0];
  const char modifier = reference.modifier;
  if (reference.kind == AsmReference::Kind::Register) return print_asm_register(operand.reg, modifier, text);
  if (reference.kind == AsmReference::Kind::Memory)
    return (modifier == '\0' || modifier == 'a') && print_asm_register(operand.reg, 'a', text);
  if (modifier != '\0' && std::string_view("aclnwx").find(modifier) == std::string_view::npos) return false;
  if (operand.kind != Operand::Kind::Imm) {
    Printer(context, text).symbol(operand);
    return modifier != 'n';
  }
  if (operand.imm == 0 && (modifier == 'w' || modifier == 'x'))
    text += {modifier, 'z', 'r'};
  else
    text += std::to_string(modifier == 'n' ? static_cast<i64>(0 - static_cast<u64>(operand.imm)) : operand.imm);
  return true;
}

}  // namespace tessera::aarch64
