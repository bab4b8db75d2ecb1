// The IR's debug expressions, and the DWARF expressions that are made of them.
#pragma once

#include <functional>

#include "debug/dwarf.h"
#include "ir/module.h"
#include "object/byte_writer.h"

namespace tessera::debug {

// Some bits of a variable, by their place in memory.
struct Fragment {
  static constexpr u64 kWhole = ~u64{0};
  bool is_whole() const { return size == kWhole; }
  bool overlaps(const Fragment& other) const {
    return offset - other.offset < other.size || other.offset - offset < size;
  }

  u64 offset = 0;
  u64 size = kWhole;
};

struct Formula {
  explicit Formula(const DebugNode& expression);

  std::span<const DebugField> steps;  // but for those that the next two stand for
  Fragment fragment;
  bool is_value = false;  // and not the address of one
  bool ends_in_load = false;
  bool names_operands = false;  // if not, it starts with the only one on the stack
  bool is_understood = true;
};

// DWARF 4 stands in for the earlier versions.
inline unsigned dwarf_version(const Module& module) { return module.flag("Dwarf Version") >= 5 ? 5 : 4; }

class ExpressionWriter : public object::ByteWriter {
 public:
  ExpressionWriter(std::string& bytes, const DataLayout& layout)
      : ByteWriter(bytes, layout.big_endian), text_(bytes), word_bits_(layout.pointer_bits) {}

  void constant(i64 value);
  void in_register(u16 number);
  void based(u16 number, i64 offset);
  // Extends the low `bits` of the top of the stack.
  void extend(u64 bits, bool is_signed);
  // `push` is given an operand's number. If it fails, or a step cannot be written, so does this.
  bool steps(const Formula& formula, const std::function<bool(u64)>& push);

  // Adds what `locate` writes, unless that fails, as the location of a fragment. They must come by rising offset.
  bool piece(const Fragment& fragment, const std::function<bool()>& locate);

 private:
  void end_piece(u64 bits);

  std::string& text_;
  unsigned word_bits_;
  u64 covered_ = 0;  // bits of the variable
};

}  // namespace tessera::debug
