// The pieces that x86 encodings are made of. An instruction's `bits` clause calls these.
#pragma once

#include "finish/emit/emit_hooks.h"
#include "finish/format/formats.h"
#include "mode.h"

namespace tessera::TESSERA_MODE {

// The places of an address's parts among its operands.
enum AddressPart : u8 { kBase, kIndex, kScale, kDisplacement, kSegment, kAddressParts };
inline constexpr i64 kGsSpace = 256, kFsSpace = 257, kSsSpace = 258;
// Every other address space is the flat one.
inline bool has_segment(const Operand* address) {
  return address[kSegment].imm >= kGsSpace && address[kSegment].imm <= kSsSpace;
}
struct Segment {
  std::string_view name;
  u8 prefix;
};
inline Segment segment_of(const Operand* address) {
  constexpr Segment kSegments[] = {{"gs", 0x65}, {"fs", 0x64}, {"ss", 0x36}};
  return kSegments[address[kSegment].imm - kGsSpace];
}

inline std::array<Operand, kAddressParts> moved(const Operand* address, i64 bytes) {
  std::array<Operand, kAddressParts> parts;
  std::copy_n(address, kAddressParts, parts.begin());
  parts[kDisplacement].imm += bytes;
  return parts;
}
inline bool is_windows(const FunctionInfo& info) { return &info.target.emit->format() == &coff_format(); }

void encode(EmitContext& context, const Inst& inst);
void print(EmitContext& context, const Inst& inst, std::string& text);

void print_register(Reg reg, unsigned bytes, std::string& text);  // with no %
void print_address(const EmitContext& context, const Operand* address, std::string& text);
void print_constant(const EmitContext& context, const Operand& operand, std::string& text);  // an Imm or a Symbol
// Whether an address counts from the next instruction.
bool is_rip_relative(const Operand* address);

// Whether an SSE instruction takes its VEX encoding.
inline bool uses_vex(const FunctionInfo& info, const Inst& inst) {
  return info.target.is_three_address(inst.opcode, info.features);
}
// The vector that such an instruction reads in the place of the one before it, which it writes. Null if there is none.
const Operand* untied_source(const FunctionInfo& info, const Inst& inst);

// `size` is the operand size in bits. An `opcode` includes its escape bytes, as in 0x0F38F0.
class Encoder {
 public:
  // A register, or a number that extends the opcode.
  struct Field {
    Field(const Operand& operand)
        : number(index_of(operand.reg) % 16), is_register(true) {}  // NOLINT(google-explicit-constructor)
    Field(i64 code) : number(code), is_register(false) {}           // NOLINT(google-explicit-constructor)
    unsigned number;
    bool is_register;
  };
  // A register, or the first operand of an address.
  struct Place {
    Place(const Operand& operand) : first(&operand), is_memory(false) {}  // NOLINT(google-explicit-constructor)
    Place(const Operand* address) : first(address), is_memory(true) {}    // NOLINT(google-explicit-constructor)
    const Operand* first;
    bool is_memory;
  };

  Encoder(EmitContext& context, const Inst& inst);

  static i64 number(const Operand& operand) { return Field(operand).number; }
  void field(i64 value, unsigned bits) { out_.little_endian(value, bits / 8); }
  void immediate(i64 value, unsigned bytes) { out_.little_endian(value, bytes); }
  void immediate(const Operand& symbol, unsigned bytes);
  void relative(const Operand& target);  // the 32-bit distance to a symbol or an edge
  void lock() { locked_ = true; }        // applies to the next instruction
  bool has_vex() const { return uses_vex_; }
  static Operand frame_pointer() { return Operand::physical(reg::rbp); }
  void narrow_addresses() { kLongMode ? out_.byte(0x67) : void(); }
  void distance(const Operand& symbol, i64 since);    // in 64 bits, from that many bytes before the field
  void sum(const Operand& to, const Operand& index);  // by LEA
  void retpoline(const Operand& callee);
  void table_distance(Field reg, const Operand& table);
  // The halves of a pair of registers, and of eight bytes of memory.
  Operand low(const Operand& pair) const { return Operand::physical(context_.info.target[pair.reg].parts[0]); }
  Operand high(const Operand& pair) const { return Operand::physical(context_.info.target[pair.reg].parts[1]); }
  const Operand* upper(const Operand* address) { return upper_.emplace(moved(address, 4)).data(); }
  void jump(i64 condition, const Operand& edge);
  void jump(const Operand& edge);

  void opcode(unsigned size, u32 code);
  void plus_register(unsigned size, u32 code, Field reg);
  // `value` is an immediate of `bytes` bytes that ends the instruction.
  void modrm(unsigned size, u32 code, Field reg, Place place, i64 value = 0, unsigned bytes = 0);
  void extending(unsigned size, unsigned source_size, u32 code, Field reg, Place place);
  void prefixed(u8 prefix, unsigned size, u32 code, Field reg, Place place, i64 value = 0, unsigned bytes = 0);
  void sse(u8 prefix, u32 code, Field reg, Place place) { prefixed(prefix, 32, code, reg, place); }
  void sse(u8 prefix, u32 code, Field reg, Place place, i64 byte) { prefixed(prefix, 32, code, reg, place, byte, 1); }
  // One that writes only part of its register. With VEX, the rest comes from `merged`.
  void merging(u8 prefix, unsigned size, u32 code, Field reg, Field merged, Place place);
  void without_vex(u8 prefix, u32 code, Field reg, Place place) { legacy(prefix, 32, false, code, reg, place, 0); }
  // A size of 64 sets VEX.W. A code such as 0x8F09C1 is one of AMD's XOP instructions, with its map in the middle.
  void vex(u8 prefix, unsigned size, u32 code, Field reg, Field second, Place place, std::optional<i64> byte = {});
  void gather(unsigned size, u32 code, Field reg, Field mask, const Operand& base, const Operand& index, i64 scale);
  void length(unsigned bits) { next_is_long_ = bits == 256; }  // of the next VEX instruction
  void doubled() { all_are_long_ = true; }
  void flag_as_number(i64 condition, const Operand& result);

 private:
  void legacy(u8 prefix, unsigned size, bool force_rex, u32 code, Field reg, Place place, unsigned trailing);
  void operands(u8* next, unsigned reg, Place place, unsigned trailing, bool may_relax, bool has_rex);

  EmitContext& context_;
  Fragments& out_;
  bool uses_vex_;
  const Operand* source_;  // see untied_source
  std::optional<std::array<Operand, kAddressParts>> upper_;
  bool locked_ = false;
  bool next_is_long_ = false, all_are_long_ = false;
};

}  // namespace tessera::TESSERA_MODE
