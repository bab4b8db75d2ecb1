// Instructions, and the operands of inline assembly, as text for GNU as.
#include <fmt/core.h>

#include <iterator>

#include "machine/print.h"
#include "object/assembly_writer.h"
#include "targets/riscv/constants.h"
#include "targets/riscv/encoder.h"

namespace tessera::riscv {
namespace {

constexpr std::string_view kRelations[] = {"eq", "ne", "", "", "lt", "ge", "ltu", "geu"};
constexpr std::string_view kRoundings[] = {"rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"};
constexpr std::string_view kOrders[] = {"", ".aq", ".rl", ".aqrl"};
constexpr std::string_view kAccesses[] = {"", "w", "r", "rw"};

class Printer {
 public:
  Printer(const EmitContext& context, std::string& text) : context_(context), text_(text) {}

  // Some styles also print the operand that follows.
  void operand(Style style, const Operand* operand) {
    const i64 value = operand->imm;
    switch (style) {
      case Style::reg: return put("{}", name(*operand));
      case Style::imm: return put("{}", value);
      case Style::sym: return symbol(*operand);
      case Style::edge: return context_.is_long ? put("7001f") : context_.print_name(*operand, text_);
      case Style::relation: return put("{}", kRelations[value]);
      case Style::rounding: return put("{}", kRoundings[value]);
      case Style::order: return put("{}", kOrders[value]);
      case Style::reserving: return put("{}", kOrders[value == 2 ? 0 : value]);
      case Style::releasing: return put("{}", kOrders[value & 2]);
      case Style::accesses: return put("{}", kAccesses[value]);
      case Style::constant: return constant(name(*operand), operand[1].imm);
      case Style::pointer: return put("({})", name(*operand));
      case Style::sum: put("{}, ", name(operand[kBase])); return displacement(operand[kDisplacement]);
      case Style::address: displacement(operand[kDisplacement]); return put("({})", name(operand[kBase]));
    }
  }

  void symbol(const Operand& operand) {
    context_.print_name(operand, text_);
    object::print_addend(operand.imm, text_);
  }

 private:
  std::string_view name(const Operand& operand) const { return context_.info.target[operand.reg].name; }

  template <class... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    fmt::vformat_to(std::back_inserter(text_), format, fmt::make_format_args(args...));
  }

  void displacement(const Operand& operand) {
    if (operand.kind != Operand::Kind::Symbol) return put("{}", operand.imm);
    put("{}(", kVariantTexts[operand.variant]);
    symbol(operand);
    put(")");
  }

  void constant(std::string_view to, i64 value) {
    // By ConstantPlan::Kind.
    static constexpr std::string_view kTexts[] = {"li\t{0}, {1}",        "lui\t{0}, {1}",       "addiw\t{0}, {0}, {1}",
                                                  "addi\t{0}, {0}, {1}", "slli\t{0}, {0}, {1}", "srli\t{0}, {0}, {1}",
                                                  "slli\tt1, {0}, {1}",  "add\t{0}, {0}, t1"};
    const ConstantPlan plan = ConstantPlan::of(value);
    for (const ConstantPlan::Step& step : plan.steps()) {
      if (&step != plan.steps().data()) text_ += "\n\t";
      put(fmt::runtime(kTexts[static_cast<u8>(step.kind)]), to, step.number);
    }
  }

  const EmitContext& context_;
  std::string& text_;
};

}  // namespace

// The assembler lengthens a branch as far as a jump reaches. In a longer function each goes through a register.
void print(EmitContext& context, const Inst& inst, std::string& text) {
  const auto jump = [&](const Operand& edge) {
    context.print_name(edge, text += context.is_long ? "jump\t" : "j\t");
    if (context.is_long) text += ", t1";
  };
  if (inst.opcode == kJump) return jump(inst[0]);
  const bool is_far = context.is_long && context.info.target[inst].is(InstInfo::kConditional);
  Printer printer(context, text);
  expand_text(text_of(inst.opcode), text, [&](unsigned style, unsigned index, unsigned /*bytes*/) {
    const Operand opposite = number(inst[0].imm ^ 1);
    printer.operand(static_cast<Style>(style), is_far && index == 0 ? &opposite : &inst[index]);
  });
  if (!is_far) return;
  text += "\n\t";
  jump(inst[inst.count - 1]);
  text += "\n7001:";
}

// The modifier z names the zero register for a zero, i gives that letter for a constant, and N a register's number.
bool print_asm_operand(const EmitContext& context, const AsmReference& reference, std::string& text) {
  const Operand& operand = reference.operands[0];
  const char modifier = reference.modifier;
  if (reference.kind == AsmReference::Kind::Memory) {
    text += fmt::format("0({})", context.info.target[operand.reg].name);
    return modifier == '\0';
  }
  const bool is_register = reference.kind == AsmReference::Kind::Register;
  if (modifier == 'i') {
    text += is_register ? "" : "i";
  } else if (is_register) {
    text += modifier == 'N' ? std::to_string(number_of(operand.reg)) : context.info.target[operand.reg].name;
    return modifier == '\0' || modifier == 'z' || modifier == 'N';
  } else if (operand.kind != Operand::Kind::Imm) {
    Printer(context, text).symbol(operand);
    return modifier == '\0' || modifier == 'c' || modifier == 'l';
  } else if (modifier == 'z' && operand.imm == 0) {
    text += "zero";
  } else {
    text += std::to_string(modifier == 'n' ? static_cast<i64>(0 - static_cast<u64>(operand.imm)) : operand.imm);
  }
  return modifier == '\0' || std::string_view("cinz").find(modifier) != std::string_view::npos;
}

}  // namespace tessera::riscv
