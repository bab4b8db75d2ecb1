#include "finish/asm/statement.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "machine/inline_asm.h"
#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr std::string_view kBlanks = " \t\r";
constexpr std::string_view kDigits = "0123456789";

// Removes and returns the first `count` characters, or all of them.
std::string_view take(std::string_view& text, size_t count) {
  const std::string_view head = text.substr(0, count);
  text.remove_prefix(head.size());
  return head;
}

// Removes and returns what stands before the next separator, and removes that too.
std::string_view take_until(std::string_view& text, std::string_view separators) {
  const std::string_view head = take(text, text.find_first_of(separators));
  take(text, 1);
  return head;
}

std::string_view trim(std::string_view text) {
  take(text, text.find_first_not_of(kBlanks));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::optional<u32> parse_number(std::string_view text) {
  u32 value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// Of the string, character constant or bracketed comment that the text starts with; else one.
size_t token_length(std::string_view text) {
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
  if (text[0] == '\'' && text.size() > 2 && text[2] == '\'') return 3;
  if (text[0] != '"') return 1;
  size_t end = 1;
  while (end < text.size() && text[end] != '"' && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

class Expander {
 public:
  Expander(EmitContext& context, const Inst& inst, u32 serial)
      : context_(context), inst_(inst), statement_(statement_of(context.info, inst)), serial_(serial) {}

  std::string run() && {
    std::string_view rest = statement_.text;
    while (true) {
      add(take(rest, rest.find('$')));
      if (take(rest, 1).empty()) break;
      expand_escape(rest);
    }
    if (alternative_) refuse("'$(' has no '$)'");
    return std::move(text_);
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail("in the inline assembly \"{}\": {}", statement_.text, reason);
  }

  bool is_chosen() const { return !alternative_ || *alternative_ == (statement_.intel_dialect ? 1U : 0U); }
  void add(std::string_view text) {
    if (is_chosen()) text_ += text;
  }

  // `rest` is what follows a dollar sign.
  void expand_escape(std::string_view& rest) {
    const std::string_view digits = take(rest, rest.find_first_not_of(kDigits));
    if (!digits.empty()) return add_operand(digits, "");
    const std::string_view escape = take(rest, 1);
    if (escape == "$") {
      add(statement_.intel_dialect ? "" : "$");
    } else if (escape == "(") {
      if (alternative_) refuse("alternatives cannot be nested");
      alternative_ = 0;
    } else if (escape == "|" && alternative_) {
      ++*alternative_;
    } else if (escape == ")" && alternative_) {
      alternative_.reset();
    } else if (escape == "|" || escape == ")") {
      add(escape == "|" ? "|" : "}");
    } else if (escape == "{" && rest.find('}') != std::string_view::npos) {
      std::string_view modifier = take_until(rest, "}");
      const std::string_view number = take_until(modifier, ":");
      number.empty() ? add_special(modifier) : add_operand(number, modifier);
    } else {
      refuse("a '$' is followed by no operand");
    }
  }

  void add_special(std::string_view name) {
    if (name == "uid") {
      // The last digits say where the serial number starts, so no two statements of a module get the same number.
      const std::string serial = std::to_string(serial_);
      add(fmt::format("{}{}{}", context_.info.symbol.index + 1, serial, serial.size()));
    } else if (name == "comment") {
      add(context_.info.target.emit->facts.comment);
    } else if (name == "private") {
      add(".L");
    } else {
      refuse(fmt::format("'${{:{}}}' is unknown", name));
    }
  }

  void add_operand(std::string_view digits, std::string_view modifier) {
    const std::optional<u32> number = parse_number(digits);
    if (!number || *number >= statement_.operands.size()) refuse(fmt::format("there is no operand {}", digits));
    if (!is_chosen()) return;
    const AsmOperand& operand = statement_.operands[*number];
    const bool is_register = operand.kind == AsmOperand::Kind::Input || operand.kind == AsmOperand::Kind::Output;
    const AsmReference reference{.kind = is_register                                ? AsmReference::Kind::Register
                                         : operand.kind == AsmOperand::Kind::Memory ? AsmReference::Kind::Memory
                                                                                    : AsmReference::Kind::Constant,
                                 .operands = inst_.operands().subspan(operand.first, operand.count),
                                 .type = operand.starts_pair ? Type::integer(2 * operand.type.bits()) : operand.type,
                                 .modifier = modifier.empty() ? '\0' : modifier[0],
                                 .intel_dialect = statement_.intel_dialect};
    if (operand.count == 0) refuse(fmt::format("operand {} cannot be named", digits));
    if (modifier.size() > 1 || !context_.info.target.emit->print_asm_operand(context_, reference, text_))
      refuse(fmt::format("the modifier '{}' does not suit operand {}", modifier, digits));
  }

  EmitContext& context_;
  const Inst& inst_;
  const AsmStatement& statement_;
  u32 serial_;
  std::optional<unsigned> alternative_;  // inside "$( ... $| ... $)"
  std::string text_;
};

// What a simple line puts in the code.
struct SimpleLine {
  std::string_view bytes;
  u32 align_log2 = 0;
  u32 most_padding = ~u32{0};
};

// ".p2align N" or ".balign N", with an optional ",,MOST".
std::optional<SimpleLine> parse_alignment(std::string_view line) {
  constexpr u32 kMaxAlignLog2 = 16;
  const std::string_view directive = take_until(line, kBlanks);
  const std::string_view digits = trim(take_until(line, ","));
  std::optional<u32> amount = parse_number(digits);
  if (!amount || digits.starts_with('0') || !trim(take_until(line, ",")).empty()) return std::nullopt;
  if (directive == ".balign" && std::has_single_bit(*amount)) {
    amount = std::countr_zero(*amount);
  } else if (directive != ".p2align") {
    return std::nullopt;
  }
  const std::optional<u32> most = line.empty() ? ~u32{0} : parse_number(trim(line));
  if (!most || trim(line).starts_with('0') || *amount > kMaxAlignLog2) return std::nullopt;
  return SimpleLine{.align_log2 = *amount, .most_padding = *most};
}

}  // namespace

std::string expand_statement(EmitContext& context, const Inst& inst, u32 serial) {
  return for_gnu_assembler(Expander(context, inst, serial).run(), *context.info.target.emit);
}

std::string for_gnu_assembler(std::string_view text, const EmitHooks& hooks) {
  constexpr std::string_view kIntel = ".intel_syntax";
  const std::string_view comment = hooks.facts.comment;
  std::string result;
  bool switches = false;
  while (!text.empty()) {
    if (text.starts_with("//")) {
      take(text, text.find('\n'));
    } else if (text.starts_with(comment)) {
      result += take(text, text.find('\n'));
    } else if (text.starts_with(kIntel)) {
      switches = true;
      result += take(text, kIntel.size());
      const std::string_view argument = trim(text);
      if (!argument.starts_with("prefix") && !argument.starts_with("noprefix")) result += " noprefix";
    } else {
      result += take(text, token_length(text));
    }
  }
  if (switches) result.append("\n\t").append(hooks.dialect_directive(false));
  return result;
}

std::string in_dialect(const EmitContext& context, const Inst& inst, std::string_view text) {
  if (!statement_of(context.info, inst).intel_dialect) return std::string(text);
  const EmitHooks& hooks = *context.info.target.emit;
  return fmt::format("{}; {}\n\t{}", hooks.dialect_directive(true), text, hooks.dialect_directive(false));
}

bool encode_simple_statement(std::string_view text, EmitContext& context) {
  const EmitHooks& hooks = *context.info.target.emit;
  Fragments& out = context.out;
  std::vector<SimpleLine> lines;
  while (!text.empty()) {
    std::string_view rest = take_until(text, "\n");
    rest = rest.substr(0, rest.find(hooks.facts.comment));
    while (!rest.empty()) {
      const std::string_view line = trim(take_until(rest, ";"));
      if (line.empty()) continue;
      const std::string_view bytes = hooks.encode_mnemonic(line, context.info.features);
      const std::optional<SimpleLine> simple = bytes.empty() ? parse_alignment(line) : SimpleLine{bytes};
      if (!simple) return false;
      lines.push_back(*simple);
    }
  }
  for (const SimpleLine& line : lines) {
    if (line.align_log2 != 0) out.align(line.align_log2, line.most_padding);
    out.bytes(object::as_bytes(line.bytes));
  }
  return true;
}

bool is_self_contained(std::string_view text) {
  constexpr std::string_view kHarmless[] = {".",      ".byte",  ".short",        ".word",      ".long", ".quad",
                                            ".2byte", ".4byte", ".8byte",        ".inst",      ".rept", ".endr",
                                            ".fill",  ".skip",  ".intel_syntax", ".att_syntax"};
  while (!text.empty()) {
    const std::string_view word = take_until(text, " \t\r\n;:,+-/");
    const bool is_directive = word.starts_with('.') && !word.starts_with(".L");
    if (is_directive && std::ranges::find(kHarmless, word) == std::end(kHarmless)) return false;
  }
  return true;
}

}  // namespace tessera
