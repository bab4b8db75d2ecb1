#include "debug/expression.h"

#include <optional>

namespace tessera::debug {
namespace {

constexpr u64 kShortForms = 32;  // of literals and registers
constexpr u64 kSignedEncoding = 5, kSignedCharEncoding = 6;

std::optional<unsigned> operand_count(u64 step) {
  switch (step) {
    case op::kDeref:
    case op::kDup:
    case op::kDrop:
    case op::kOver:
    case op::kSwap:
    case op::kStackValue: return 0;
    case op::kUnsigned:
    case op::kSigned:
    case op::kPlusUnsigned:
    case op::kDerefSize:
    case op::kOperand: return 1;
    case op::kFragment:
    case op::kConvert:
    case op::kSignedBits:
    case op::kUnsignedBits: return 2;
    case op::kBranch:
    case op::kSkip: return std::nullopt;
    default: return step >= op::kAbs && step < op::kRegister0 ? std::optional(0) : std::nullopt;
  }
}

}  // namespace

Formula::Formula(const DebugNode& expression) {
  const std::span<const DebugField> all = expression.operations();
  for (size_t at = 0; at < all.size();) {
    const u64 step = all[at].number;
    const std::optional<unsigned> count = operand_count(step);
    if (!count || at + *count >= all.size()) {
      is_understood = false;
      return;
    }
    if (step == op::kFragment) {
      fragment = {all[at + 1].number, all[at + 2].number};
    } else if (step == op::kStackValue) {
      is_value = true;
    } else {
      steps = all.first(at + 1 + *count);
      ends_in_load = step == op::kDeref;
      names_operands |= step == op::kOperand;
    }
    at += 1 + *count;
  }
}

void ExpressionWriter::constant(i64 value) {
  if (static_cast<u64>(value) < kShortForms) return byte(op::kLiteral0 + value);
  byte(op::kSigned);
  signed_leb(value);
}

void ExpressionWriter::in_register(u16 number) {
  byte(number < kShortForms ? op::kRegister0 + number : op::kRegister);
  if (number >= kShortForms) unsigned_leb(number);
}

void ExpressionWriter::based(u16 number, i64 offset) {
  byte(number < kShortForms ? op::kBased0 + number : op::kBased);
  if (number >= kShortForms) unsigned_leb(number);
  signed_leb(offset);
}

void ExpressionWriter::extend(u64 bits, bool is_signed) {
  if (bits >= word_bits_) return;
  if (!is_signed) {
    constant(static_cast<i64>(low_bits(bits)));
    return byte(op::kAnd);
  }
  for (const u8 shift : {op::kShl, op::kShra}) {
    constant(static_cast<i64>(word_bits_ - bits));
    byte(shift);
  }
}

bool ExpressionWriter::steps(const Formula& formula, const std::function<bool(u64)>& push) {
  if (!formula.is_understood || (!formula.names_operands && !push(0))) return false;
  for (size_t at = 0; at < formula.steps.size(); at += 1 + operand_count(formula.steps[at].number).value_or(0)) {
    const auto field = [&](size_t index) { return formula.steps[at + index].number; };
    switch (field(0)) {
      case op::kOperand:
        if (!push(field(1))) return false;
        break;
      case op::kUnsigned:
      case op::kSigned: constant(static_cast<i64>(field(1))); break;
      case op::kPlusUnsigned:
      case op::kDerefSize:
        byte(field(0));
        unsigned_leb(field(1));
        break;
      case op::kConvert:
        if (field(1) > word_bits_) return false;
        extend(field(1), field(2) == kSignedEncoding || field(2) == kSignedCharEncoding);
        break;
      case op::kSignedBits:
      case op::kUnsignedBits:
        if (!formula.is_value) return false;
        constant(static_cast<i64>(field(1)));
        byte(op::kShr);
        extend(field(2), field(0) == op::kSignedBits);
        break;
      case op::kFragment:
      case op::kStackValue: return false;
      default: byte(field(0));
    }
  }
  if (formula.is_value) byte(op::kStackValue);
  return true;
}

bool ExpressionWriter::piece(const Fragment& fragment, const std::function<bool()>& locate) {
  if (fragment.offset < covered_ || fragment.size == 0) return false;
  const size_t start = size();
  if (fragment.offset > covered_) end_piece(fragment.offset - covered_);
  if (!locate()) {
    text_.resize(start);
    return false;
  }
  if (!fragment.is_whole()) end_piece(fragment.size);
  covered_ = fragment.offset + fragment.size;
  return true;
}

void ExpressionWriter::end_piece(u64 bits) {
  byte(bits % 8 == 0 ? op::kPiece : op::kBitPiece);
  unsigned_leb(bits % 8 == 0 ? bits / 8 : bits);
  if (bits % 8 != 0) unsigned_leb(0);
}

}  // namespace tessera::debug
