// Instructions as text, in the syntax of GNU as.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "machine/print.h"
#include "targets/s390x/encoder.h"

namespace tessera::s390x {
namespace {

// By mask.
constexpr std::string_view kConditionNames[] = {"",  "o",   "h",  "nle", "l",  "nhe", "lh", "ne",
                                                "e", "nlh", "he", "nl",  "le", "nh",  "no"};

void print_register(Reg reg, unsigned beyond, std::string& text) {
  fmt::format_to(std::back_inserter(text), "%{}{}",
                 reg < reg::f0   ? 'r'
                 : reg < reg::v0 ? 'f'
                                 : 'v',
                 number_of(reg) + beyond);
}

void print_constant(const EmitContext& context, const Operand& operand, std::string& text) {
  if (operand.kind == Operand::Kind::Imm) {
    fmt::format_to(std::back_inserter(text), "{}", operand.imm);
    return;
  }
  context.print_name(operand, text);
  if (operand.kind == Operand::Kind::Edge) return;
  text += kVariantTexts[operand.variant];
  if (operand.imm != 0) fmt::format_to(std::back_inserter(text), "{:+}", operand.imm);
}

// `length`, unless zero, stands where an index would.
void print_address(const Operand* address, i64 length, std::string& text) {
  fmt::format_to(std::back_inserter(text), "{}(", address[kDisplacement].imm);
  if (length != 0) fmt::format_to(std::back_inserter(text), "{},", length);
  if (address[kIndex].kind == Operand::Kind::Physical) {
    print_register(address[kIndex].reg, 0, text);
    text += ',';
  }
  print_register(address[kBase].reg, 0, text);
  text += ')';
}

class Printer {
 public:
  Printer(EmitContext& context, std::string& text) : context_(context), text_(text) {}

  void print(const Inst& inst) {
    const size_t start = text_.size();
    is_turned_ = context_.is_long && inst.opcode != BRC && context_.info.target[inst].is(InstInfo::kConditional);
    if (inst.opcode >= CLC_i8 && inst.opcode <= CLC_i64) length_ = context_.info.target[inst].operands[0].bytes;
    expand_text(text_of(inst.opcode), text_,
                [&](unsigned style, unsigned index, unsigned) { add(static_cast<Style>(style), inst.data + index); });
    const size_t mark = text_.find_first_of("?\t", start);
    if (mark != std::string::npos && text_[mark] == '?') {
      text_[mark] = 'y';
      if (!has_long_displacement_) text_.erase(mark, 1);
    }
    if (!is_turned_) return;
    text_ += "\n\tjg\t";
    context_.print_name(inst[1], text_);
  }

 private:
  void add(Style style, const Operand* operand) {
    const auto out = std::back_inserter(text_);
    switch (style) {
      case Style::address:
      case Style::short_address:
      case Style::based:
      case Style::short_based:
        has_long_displacement_ = !is_short_displacement(operand[kDisplacement].imm);
        return print_address(operand, std::exchange(length_, 0), text_);
      case Style::length: length_ = operand->imm; return;
      case Style::rotated:
        print_register(operand->reg, 0, text_);
        fmt::format_to(out, ", {}, {}, {}", operand[1].imm, operand[2].imm, operand[3].imm);
        return;
      case Style::jump: text_ += context_.is_long ? "jg" : "j"; [[fallthrough]];
      case Style::cc: text_ += kConditionNames[operand->imm]; return;
      case Style::relation: text_ += kConditionNames[2 * (operand->imm ^ (is_turned_ ? kAllRelations : 0))]; return;
      case Style::second: return print_register(operand->reg, 2, text_);
      case Style::v: fmt::format_to(out, "%v{}", number_of(operand->reg)); return;
      default: break;
    }
    if (operand->kind != Operand::Kind::Physical) {
      if (is_turned_ && style == Style::edge)
        text_ += ".+12";
      else
        print_constant(context_, *operand, text_);
    } else if (style == Style::count) {
      fmt::format_to(out, "0(%r{})", number_of(operand->reg));
    } else {
      print_register(operand->reg, 0, text_);
    }
  }

  EmitContext& context_;
  std::string& text_;
  i64 length_ = 0;  // for the next address
  bool has_long_displacement_ = false;
  bool is_turned_ = false;  // a compare and branch goes the opposite way, over a long jump
};

}  // namespace

void print(EmitContext& context, const Inst& inst, std::string& text) {
  if (inst.opcode != kJump) return Printer(context, text).print(inst);
  text += context.is_long ? "jg\t" : "j\t";
  context.print_name(inst[0], text);
}

bool print_asm_operand(EmitContext& context, const AsmReference& reference, std::string& text) {
  Operand operand = reference.operands[0];
  const char modifier = reference.modifier;
  switch (reference.kind) {
    case AsmReference::Kind::Register: {
      const bool is_general = operand.reg < reg::f0;
      const bool is_pair = is_general ? reference.type == kI128 : operand.reg >= reg::q0 && operand.reg < reg::v0;
      if (modifier == 'a') text += "0(";
      print_register(operand.reg, modifier != 'N' ? 0 : is_general ? 1 : 2, text);
      if (modifier == 'a') text += ')';
      return modifier == 0 || modifier == 'a' || (modifier == 'N' && is_pair);
    }
    case AsmReference::Kind::Memory:
      if (modifier == 'O')
        text += '0';
      else if (modifier == 'R')
        print_register(operand.reg, 0, text);
      else
        print_address(reference.operands.data(), 0, text);
      return modifier == 0 || modifier == 'a' || modifier == 'O' || modifier == 'R';
    case AsmReference::Kind::Constant: break;
  }
  if (modifier == 'n' && operand.kind != Operand::Kind::Imm) return false;
  if (modifier == 'n') operand.imm = static_cast<i64>(-static_cast<u64>(operand.imm));
  print_constant(context, operand, text);
  return modifier == 0 || std::string_view("acln").find(modifier) != std::string_view::npos;
}

}  // namespace tessera::s390x
