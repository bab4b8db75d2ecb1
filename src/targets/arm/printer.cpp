// Instructions, and the operands of inline assembly, as text for GNU as.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "machine/print.h"
#include "object/assembly_writer.h"
#include "targets/arm/encoder.h"
#include "targets/arm/special_registers.h"
#include "targets/arm/target.h"

namespace tessera::arm {
namespace {

constexpr std::string_view kConditionNames[] = {"eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc",
                                                "hi", "ls", "ge", "lt", "gt", "le", ""};
constexpr std::string_view kShiftNames[] = {"lsl", "lsr", "asr", "ror"};
constexpr std::string_view kHintNames[] = {"nop", "yield", "wfe", "wfi", "sev"};

Reg part_of(Reg reg, unsigned index) { return target()[reg].parts[index]; }
std::string_view name_of(Reg reg) { return target()[is_pair(reg) ? part_of(reg, 0) : reg].name; }

std::string_view name_in(std::span<const SpecialRegister> table, i64 number) {
  return std::ranges::find(table, number, &SpecialRegister::number)->name;
}

class Printer {
 public:
  Printer(const EmitContext& context, const Inst& inst, std::string& text)
      : context_(context), inst_(inst), text_(text), thumb_(is_thumb(context.info)) {}

  // Some styles also print the operands that follow, or use the last.
  void operand(Style style, const Operand* operand, unsigned bytes) {
    const i64 value = operand->imm, last = inst_[inst_.count - 1].imm;
    const Reg reg = operand->reg;
    switch (style) {
      case Style::reg: return put("{}", name_of(reg));
      case Style::imm: return put("{}", value);
      case Style::sym: return symbol(*operand);
      case Style::edge: return context_.print_name(*operand, text_);
      case Style::value: return operand->kind == Operand::Kind::Imm ? put("#{}", value) : put("{}", name_of(reg));
      case Style::first: return put("{}", name_of(part_of(reg, 0)));
      case Style::second: return put("{}", name_of(part_of(reg, 1)));
      case Style::halves: return put("{{{}, {}}}", name_of(part_of(reg, 0)), name_of(part_of(reg, 1)));
      case Style::in_half: return lane_in_half(reg, last);
      case Style::as_lane: return put("d{}[{}]", number_of(reg) / 2, number_of(reg) % 2);
      case Style::negated: return put("{}", -value);
      case Style::alignment: return put("{}", value == 8 ? ":64" : "");
      case Style::float_lane: return float_lane(reg, last);
      case Style::frame_pointer: return put("{}", name_of(frame_pointer_for(context_.info.features)));
      case Style::cc: return put("{}", kConditionNames[value]);
      case Style::block: return block(value, last);
      case Style::shift: return put("{}", kShiftNames[value]);
      case Style::hint: return put("{}", kHintNames[value]);
      case Style::later_hint:  // as its bits, since the assembler takes few of their names
        return is_thumb(context_.info) ? put(".inst.w\t{:#x}", 0xF3AF8000 | value)
                                       : put(".inst\t{:#x}", 0xE320F000 | value);
      case Style::negation: return put("{}", value != 0 ? "n" : "");
      case Style::real: return real(value);
      case Style::constant: return constant(reg, last);
      case Style::sum: return sum(reg, operand + 1);
      case Style::list: return list(value);
      case Style::doubles: return value == 1 ? put("{{d8}}") : put("{{d8-d{}}}", 7 + value);
      case Style::writeback: return writeback(reg, operand[2].imm, last != 0);
      case Style::address: return address(operand);
      case Style::offset:
      case Style::place: return displaced(reg, operand[kDisplacement].imm);
      case Style::pointer: return displaced(reg, 0);
      case Style::aligned_pointer: return put("[{}:128]", name_of(reg));
      case Style::next_word: return displaced(reg, bytes / 2);
      case Style::next_double: return displaced(reg, operand[kDisplacement].imm + bytes / 2);
      case Style::label: return label(value);
      case Style::anchor: return label(value + 1), put(":\n\t");
      case Style::from_pc: return thumb_ ? put("pc") : put("pc, {}", name_of(reg));
      case Style::entry:
        return thumb_ ? put("add\t{0}, pc\n\tldr\t{0}, [{0}]", name_of(reg)) : put("ldr\t{0}, [pc, {0}]", name_of(reg));
      case Style::word: return word(*operand, last);
      case Style::status: return status(value);
      case Style::banked: return put("{}", name_in(kBankedRegisters, value));
      case Style::float_state: return put("{}", name_in(kFloatRegisters, value));
      case Style::special:
        return put("{}{}", name_in(kCortexMRegisters, value & 0xff),
                   kFlagSuffixes[(value & 0xff) <= kLastWithFlags ? value >> 10 : 0]);
      case Style::written_back: return put("{}{}", name_of(reg), operand[2].imm != 0 ? "!" : "");
      case Style::barrier: return barrier(value);
      case Style::by_table: return by_table(reg, last == 2);
      case Style::coprocessor: return coprocessor(reg, last);
    }
  }

  void symbol(const Operand& operand) {
    context_.print_name(operand, text_);
    text_ += kVariantTexts[operand.variant];
    object::print_addend(operand.imm, text_);
  }

 private:
  template <class... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    fmt::vformat_to(std::back_inserter(text_), format, fmt::make_format_args(args...));
  }

  void label(i64 number) { context_.print_label(Label(number), text_); }

  void word(const Operand& value, i64 anchor) {
    if (value.kind == Operand::Kind::Imm) return put("{:#x}", value.imm);
    symbol(value);
    if (anchor == 0) return;
    text_ += value.variant == variant::none ? "-(" : "+(.-";
    label(anchor);
    put("{:+})", value.variant == variant::none ? pc_lead(thumb_) : -pc_lead(thumb_));
  }

  // The size of a lane is the last number of the mnemonic.
  void lane_in_half(Reg quad, i64 lane) {
    const std::string_view pattern = text_of(inst_.opcode);
    const i64 lanes = pattern.find("32\t") != pattern.npos ? 2 : pattern.find("16\t") != pattern.npos ? 4 : 8;
    put("{}[{}]", name_of(part_of(quad, lane / lanes)), lane % lanes);
  }

  void float_lane(Reg quad, i64 lane) {
    const bool is_wide = inst_.opcode == QINSF_v2f64 || inst_.opcode == QLANEF_v2f64;
    put("{}", name_of(is_wide ? part_of(quad, lane) : part_of(part_of(quad, lane / 2), lane % 2)));
  }

  void block(i64 condition, i64 mask) {
    text_ += "it";
    for (; (mask & 7) != 0; mask = mask << 1 & 15) text_ += mask >> 3 == (condition & 1) ? 't' : 'e';
    put("\t{}", kConditionNames[condition]);
  }

  void real(i64 code) {
    const double size = std::ldexp(16 + (code & 15), static_cast<int>(sign_extend(code >> 4, 3)) - 3);
    put("#{:#}", (code & 128) != 0 ? -size : size);
  }

  void constant(Reg to, u32 value) {
    const Making making = making_of(value, thumb_);
    if (making == Making::Move) return put("mov\t{}, #{}", name_of(to), value);
    if (making == Making::Invert) return put("mvn\t{}, #{}", name_of(to), ~value);
    put("movw\t{}, #{}", name_of(to), value & 0xffff);
    if (making == Making::Halves) put("\n\tmovt\t{}, #{}", name_of(to), value >> 16);
  }

  void sum(Reg to, const Operand* place) {
    const i64 offset = place[kDisplacement].imm;
    put("{}\t{}, {}", offset == 0 ? "mov" : offset < 0 ? "sub" : "add", name_of(to), name_of(place[kBase].reg));
    if (offset != 0) put(", #{}", std::abs(offset));
  }

  void list(u32 mask) {
    for (const char* before = "{"; mask != 0; mask &= mask - 1, before = ", ")
      put("{}{}", before, name_of(static_cast<Reg>(std::countr_zero(mask))));
    text_ += '}';
  }

  void writeback(Reg base, i64 by, bool first) {
    first ? put("[{}, #{}]!", name_of(base), by) : put("[{}], #{}", name_of(base), by);
  }
  void displaced(Reg base, i64 offset) {
    offset == 0 ? put("[{}]", name_of(base)) : put("[{}, #{}]", name_of(base), offset);
  }

  void address(const Operand* address) {
    if (address[kIndex].kind != Operand::Kind::Physical)
      return displaced(address[kBase].reg, address[kDisplacement].imm);
    const i64 shift = address[kShift].imm;
    put("[{}, {}{}", name_of(address[kBase].reg), shift == kSubtracted ? "-" : "", name_of(address[kIndex].reg));
    shift % kSubtracted != 0 ? put(", lsl #{}]", shift) : put("]");
  }

  void barrier(i64 scope) {
    const auto [name, operation] = inst_.opcode == DMB   ? std::pair("dmb", "c10, 5")
                                   : inst_.opcode == DSB ? std::pair("dsb", "c10, 4")
                                                         : std::pair("isb", "c5, 4");
    has_barriers(context_.info) ? put("{}\t#{}", name, scope) : put("mcr\tp15, 0, r0, c7, {}", operation);
  }

  void by_table(Reg index, bool has_halves) {
    if (!is_thumb1(context_.info))
      return has_halves ? put("tbh\t[pc, {}, lsl #1]", name_of(index)) : put("tbb\t[pc, {}]", name_of(index));
    put("{}add\tr3, pc\n\tldr{}\tr3, [r3, #4]\n\tlsls\tr3, r3, #1\n\tadd\tpc, r3",
        has_halves ? "lsls\tr3, r3, #1\n\t" : "", has_halves ? 'h' : 'b');
  }

  void status(i64 which) {
    put("{}psr{}", (which & kSavedStatus) != 0 ? 's' : 'c', (which & 15) != 0 ? "_" : "");
    for (unsigned bit = 4; bit-- > 0;)
      if ((which >> bit & 1) != 0) text_ += kStatusBytes[bit];
  }

  void coprocessor(Reg reg, i64 fields) {
    const auto at = [&](unsigned bit, unsigned count) { return fields >> bit & low_bits(count); };
    if (is_pair(reg))
      return put("p{}, {}, {}, {}, c{}", at(8, 4), at(4, 4), name_of(reg), name_of(part_of(reg, 1)), at(0, 4));
    put("p{}, {}, {}, c{}, c{}, {}", at(8, 4), at(21, 3), name_of(reg), at(16, 4), at(0, 4), at(5, 3));
  }

  const EmitContext& context_;
  const Inst& inst_;
  std::string& text_;
  bool thumb_;
};

// Gives each line the suffix of its condition, which an `it` before it may state. ARM needs no `it` and no `.w`.
void finish_lines(std::string_view lines, const Inst& inst, bool thumb, bool changes_flags, std::string& text) {
  unsigned condition = condition_of(inst);
  bool alternates = false, is_first = true;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find("\n\t"));
    lines.remove_prefix(std::min(lines.size(), line.size() + 2));
    const size_t end = std::min(line.find_first_of(".\t"), line.size());
    std::string_view mnemonic = line.substr(0, end), rest = line.substr(end);
    const bool opens = mnemonic == "it" || mnemonic == "ite";
    if (opens) {
      condition = std::ranges::find(kConditionNames, rest.substr(1)) - kConditionNames;
      alternates = mnemonic == "ite";
      if (!thumb || is_predicated(inst)) continue;
    }
    if (!thumb && rest.starts_with(".w\t")) rest.remove_prefix(2);
    text.append(std::exchange(is_first, false) ? "" : "\n\t").append(mnemonic).append(changes_flags ? "s" : "");
    text.append(opens ? "" : kConditionNames[condition]).append(rest);
    condition ^= alternates && !opens ? 1 : 0;
  }
}

bool print_asm_register(Reg reg, char modifier, std::string& text) {
  const auto is_one_of = [&](std::string_view letters) { return letters.find(modifier) != std::string_view::npos; };
  if (modifier == '\0' || (is_double(reg) && modifier == 'P') || (is_quad(reg) && modifier == 'q')) {
    text += name_of(reg);
  } else if ((is_pair(reg) && is_one_of("QRH")) || (is_quad(reg) && is_one_of("ef"))) {
    text += name_of(part_of(reg, is_one_of("Qe") ? 0 : 1));
  } else if (is_general(reg) && is_one_of("aM")) {
    text += fmt::format(fmt::runtime(modifier == 'a' ? "[{}]" : "{{{}}}"), name_of(reg));
  } else if (is_pair(reg) && modifier == 'M') {
    text += fmt::format("{{{}, {}}}", name_of(reg), name_of(part_of(reg, 1)));
  } else if (is_single(reg) && modifier == 'y') {
    text += fmt::format("d{}[{}]", number_of(reg) / 2, number_of(reg) % 2);
  } else {
    return false;
  }
  return true;
}

}  // namespace

void print(EmitContext& context, const Inst& inst, std::string& text) {
  if (inst.opcode == kJump) return context.print_name(inst[0], text += "b\t");
  std::string lines;
  Printer printer(context, inst, lines);
  expand_text(text_of(inst.opcode), lines, [&](unsigned style, unsigned index, unsigned bytes) {
    printer.operand(static_cast<Style>(style), &inst[index], bytes);
  });
  const bool thumb = is_thumb(context.info);
  finish_lines(lines, inst, thumb, thumb && (inst.flags & kMayChangeFlags) != 0 && encode(context, inst), text);
}

bool print_asm_operand(const EmitContext& context, const AsmReference& reference, std::string& text) {
  const Operand& operand = reference.operands[0];
  const char modifier = reference.modifier;
  if (reference.kind == AsmReference::Kind::Register) {
    const bool starts_pair = reference.type == kI64 && operand.reg < reg::r12;
    return print_asm_register(starts_pair ? register_after(reg::r0_r1, number_of(operand.reg) / 2) : operand.reg,
                              modifier, text);
  }
  if (reference.kind == AsmReference::Kind::Memory)
    return (modifier == '\0' || modifier == 'm' || modifier == 'A') &&
           print_asm_register(operand.reg, modifier == 'm' ? '\0' : 'a', text);
  if (operand.kind != Operand::Kind::Imm) {
    const Inst none;
    Printer(context, none, text).symbol(operand);
    return modifier == '\0' || modifier == 'c' || modifier == 'l' || modifier == 'a';
  }
  const u64 value = operand.imm;
  switch (modifier) {
    case '\0': text += fmt::format("#{}", operand.imm); return true;
    case 'a':
    case 'c': text += std::to_string(operand.imm); return true;
    case 'n': text += std::to_string(static_cast<i64>(0 - value)); return true;
    case 'B': text += std::to_string(~operand.imm); return true;
    case 'L': text += std::to_string(value & 0xffff); return true;
    default: return false;
  }
}

}  // namespace tessera::arm
