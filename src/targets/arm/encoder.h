// The pieces that ARM and Thumb encodings are made of. An instruction's `bits` clause calls these.
#pragma once

#include <vector>

#include "finish/emit/emit_hooks.h"
#include "targets/arm/architecture.h"
#include "targets/arm/operands.h"

namespace tessera::arm {

// Returns whether it chose a narrow form that changes the flags though the instruction does not ask for that.
bool encode(EmitContext& context, const Inst& inst);
void print(EmitContext& context, const Inst& inst, std::string& text);
bool print_asm_operand(const EmitContext& context, const AsmReference& reference, std::string& text);

// How far the program counter is ahead of the instruction that reads it.
constexpr i64 pc_lead(bool thumb) { return thumb ? 4 : 8; }

inline bool has_barriers(const FunctionInfo& info) { return (info.features & (feature::v7 | feature::mclass)) != 0; }

// Where Thumb has several forms, this chooses the one that GNU as would.
class Encoder {
 public:
  // A register, or a number in a register's place.
  struct Field {
    Field(const Operand& operand) : number(number_of(operand.reg)) {}  // NOLINT(google-explicit-constructor)
    Field(i64 code) : number(code) {}                                  // NOLINT(google-explicit-constructor)
    operator u32() const { return number; }                            // NOLINT(google-explicit-constructor)
    u32 number;
  };

  Encoder(EmitContext& context, const Inst& inst)
      : context_(context),
        out_(context.out),
        inst_(inst),
        thumb_(is_thumb(context.info)),
        condition_(condition_of(inst)) {}

  static i64 number(const Operand& operand) { return number_of(operand.reg); }
  static i64 base_of(const Operand* address) { return number(address[kBase]); }
  i64 frame_pointer() const { return number_of(frame_pointer_for(context_.info.features)); }
  bool thumb() const { return thumb_; }
  // Whether a narrow form will do that sets the flags unless it is conditional.
  bool may_set() const { return thumb_ && (condition_ != kAlways || (inst_.flags & kMayChangeFlags) != 0); }
  bool lacks_barriers() const { return !has_barriers(context_.info); }
  bool changed_flags() const { return changed_flags_; }

  // Whole instructions. That of `a32` gets its condition here.
  void a32(u32 word) { out_.little_endian(condition_ << 28 | word, 4); }
  void t16(u32 half) { out_.little_endian(half, 2); }
  void zeros(size_t count) { out_.bytes(std::vector<u8>(count)); }
  void t16_setting(u32 half);
  void t32(u32 word);
  void either(u32 in_arm, u32 in_thumb) { thumb_ ? t32(in_thumb) : a32(in_arm); }
  void unconditional(u32 in_arm, u32 in_thumb) { thumb_ ? t32(in_thumb) : out_.little_endian(in_arm, 4); }
  // These are given as ARM has them.
  void vfp(u32 word) { either(word, kAlways << 28 | word); }
  void neon(u32 word) { unconditional(word, 0xEF000000 | (word >> 24 & 1) << 28 | (word & 0xffffff)); }
  void neon_access(u32 word) { unconditional(word, 0xF9000000 | (word & 0xffffff)); }

  // These make what follows conditional.
  void it(u32 condition);
  void it_else(u32 condition);
  void otherwise() { condition_ ^= 1; }

  // `op` is as integer.tess numbers them.
  void data(u32 op, Field to, Field a, const Operand& b);
  void data(u32 op, Field to, Field a, i64 value);
  void data_shifted(u32 op, Field to, Field a, Field b, u32 kind, u32 count);
  void wide_immediate(u32 op, Field to, Field a, u32 value);
  void copy(Field to, Field from);
  void constant(Field to, u32 value);
  void move_half(u32 top, Field to, u32 half);
  void by_bytes(Field to, const Operand& symbol);
  void absolute(Field to, const Operand& symbol);
  void sum(Field to, const Operand* place);

  // `kind` is as move.tess numbers them.
  void access(u32 kind, Field value, const Operand* address);
  void word_at(u32 kind, Field value, const Operand* pointer, i64 offset) {
    displaced(kind, value, pointer[kBase], offset);
  }
  void stepping(u32 kind, Field value, Field base, i64 by, i64 first);
  void double_access(u32 loads, Field first, Field second, const Operand* address);
  void whole_access(u32 loads, Field pair, const Operand* pointer) {
    double_access(loads, pair, i64{pair + 1}, std::array{*pointer, arm::number(0)}.data());
  }
  void float_offset(u32 opcode, const Operand* address, i64 further);
  void exclusive_offset(const Operand* address) { exclusive_offset_ = address[kDisplacement].imm / 4; }
  void multiple(u32 loads, Field base, u32 mask, u32 steps);
  void push_or_pop(u32 pops, u32 mask);

  // A `label` is a number that place.cpp has given. The next one after a literal's is its anchor.
  void literal(Field to, u32 label);
  void float_literal(u32 opcode, u32 label);
  void add_pc(Field to, u32 label);
  void load_entry(Field to, u32 label);
  void bind(u32 label) { out_.bind(Label(label)); }
  void island();
  void data_follows() { out_.content(Content::Data); }
  void table_entry(u32 bits, u32 to, u32 start, i64 bias);
  void short_table_jump(u32 bytes);
  void shore() { out_.content(thumb_ ? Content::CompactCode : Content::Code); }
  void word(const Operand& value, u32 anchor);
  void word(i64 value, u32 /*anchor*/) { out_.little_endian(value, 4); }

  void call(const Operand& symbol);
  void tail_call(const Operand& symbol);
  void exchange(Field to) { thumb_ ? t16(0x4700 | to << 3) : a32(0x012FFF10 | to); }
  void branch(u32 condition, const Operand& edge) { skip(condition, context_.label(edge).index); }
  void far_jump(u32 links, const Operand& edge);
  void skip(u32 condition, u32 label);
  void branch_on_zero(u32 opcode, const Operand& edge);
  void unless_equal(i64 distance);

 private:
  bool narrow_immediate(u32 op, bool sets, u32 to, u32 a, u32 value);
  bool narrow_register(u32 op, bool sets, u32 to, u32 a, u32 b);
  void wide(u32 op, u32 to, u32 a, u32 in_arm, u32 in_thumb);
  void displaced(u32 kind, u32 value, Field base, i64 offset);
  void arm_access(u32 kind, u32 value, u32 base, u32 mode, i64 offset);
  bool is_near() const { return (inst_.flags & kIsNear) != 0 || is_thumb1(context_.info); }
  void relocate(RelocType type, const Operand& symbol) { out_.fixup(type, context_.referent(symbol), symbol.imm); }

  EmitContext& context_;
  Fragments& out_;
  const Inst& inst_;
  bool thumb_;
  bool changed_flags_ = false;
  u32 condition_;
  u32 exclusive_offset_ = 0;
};

}  // namespace tessera::arm
