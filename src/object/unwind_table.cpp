#include "object/unwind_table.h"

#include <fmt/core.h>

#include <iterator>

#include "object/byte_writer.h"

namespace tessera::object {
namespace {

// DWARF's call frame instructions. The first three hold an operand in their low six bits.
enum : u8 {
  kAdvance = 0x40,
  kOffset = 0x80,
  kRestore = 0xc0,
  kAdvance1 = 0x02,
  kAdvance2 = 0x03,
  kAdvance4 = 0x04,
  kRestoreExtended = 0x06,
  kRememberState = 0x0a,
  kRestoreState = 0x0b,
  kDefineCfa = 0x0c,
  kDefineCfaRegister = 0x0d,
  kDefineCfaOffset = 0x0e,
  kSignedOffset = 0x11,
};
constexpr unsigned kInlineOperandBits = 6;
constexpr u8 kRelativeFourBytes = 0x1b;  // how an entry names its function

void encode_advance(ByteWriter& out, u32 units) {
  if (units == 0) return;
  if (fits_unsigned(units, kInlineOperandBits)) return out.byte(kAdvance | units);
  const unsigned bytes = fits_unsigned(units, 8) ? 1 : fits_unsigned(units, 16) ? 2 : 4;
  out.byte(bytes == 1 ? kAdvance1 : bytes == 2 ? kAdvance2 : kAdvance4);
  out.integer(units, bytes);
}

void encode_saved(ByteWriter& out, u16 reg, i64 units) {
  if (units >= 0 && fits_unsigned(reg, kInlineOperandBits)) {
    out.byte(kOffset | reg);
    return out.unsigned_leb(units);
  }
  out.byte(kSignedOffset);
  out.unsigned_leb(reg);
  out.signed_leb(units);
}

void encode_step(ByteWriter& out, const UnwindBasics& basics, const UnwindStep& step) {
  switch (step.kind) {
    case UnwindStep::Kind::Cfa:
      out.byte(kDefineCfa);
      out.unsigned_leb(step.reg);
      return out.unsigned_leb(step.offset);
    case UnwindStep::Kind::CfaRegister: out.byte(kDefineCfaRegister); return out.unsigned_leb(step.reg);
    case UnwindStep::Kind::CfaOffset: out.byte(kDefineCfaOffset); return out.unsigned_leb(step.offset);
    case UnwindStep::Kind::Saved: return encode_saved(out, step.reg, step.offset / basics.data_align);
    case UnwindStep::Kind::Restored:
      if (fits_unsigned(step.reg, kInlineOperandBits)) return out.byte(kRestore | step.reg);
      out.byte(kRestoreExtended);
      return out.unsigned_leb(step.reg);
    case UnwindStep::Kind::RememberState: return out.byte(kRememberState);
    case UnwindStep::Kind::RestoreState: return out.byte(kRestoreState);
  }
}

// Pads the entry that began at `start` with no-ops, and fills in its length.
void close_entry(ByteWriter& out, size_t start, unsigned align) {
  out.align(align);
  out.patch(start, out.size() - start - 4, 4);
}

void write_common_entry(ByteWriter& out, const UnwindBasics& basics) {
  out.integer(0, 4);  // length
  out.integer(0, 4);  // marks the common entry
  out.byte(1);        // version
  out.bytes(std::string_view("zR", sizeof "zR"));
  out.unsigned_leb(basics.code_align);
  out.signed_leb(basics.data_align);
  out.byte(basics.return_address);
  out.unsigned_leb(1);  // bytes of augmentation data
  out.byte(kRelativeFourBytes);
  for (const UnwindStep& step : basics.entry) encode_step(out, basics, step);
  close_entry(out, 0, 4);
}

}  // namespace

void encode_unwind_step(const Architecture& architecture, u32 advance, const UnwindStep& step, std::string& program) {
  ByteWriter out(program, architecture.facts.big_endian);
  encode_advance(out, advance / architecture.facts.unwind.code_align);
  encode_step(out, architecture.facts.unwind, step);
}

void print_unwind_step(const UnwindStep& step, std::string& text) {
  const auto out = std::back_inserter(text);
  switch (step.kind) {
    case UnwindStep::Kind::Cfa: fmt::format_to(out, "\t.cfi_def_cfa {}, {}\n", step.reg, step.offset); break;
    case UnwindStep::Kind::CfaRegister: fmt::format_to(out, "\t.cfi_def_cfa_register {}\n", step.reg); break;
    case UnwindStep::Kind::CfaOffset: fmt::format_to(out, "\t.cfi_def_cfa_offset {}\n", step.offset); break;
    case UnwindStep::Kind::Saved: fmt::format_to(out, "\t.cfi_offset {}, {}\n", step.reg, step.offset); break;
    case UnwindStep::Kind::Restored: fmt::format_to(out, "\t.cfi_restore {}\n", step.reg); break;
    case UnwindStep::Kind::RememberState: text += "\t.cfi_remember_state\n"; break;
    case UnwindStep::Kind::RestoreState: text += "\t.cfi_restore_state\n"; break;
  }
}

void add_unwind_table(ObjectFile& file, std::span<const UnwoundFunction> functions) {
  if (functions.empty()) return;
  const Architecture::Facts& facts = file.architecture.facts;
  const SymbolId table = file.add(Symbol{});
  Vec<Reloc> relocs(file.arena);
  relocs.reserve(functions.size());
  std::string bytes;
  ByteWriter out(bytes, facts.big_endian);
  write_common_entry(out, facts.unwind);
  for (const UnwoundFunction& function : functions) {
    const size_t start = out.size();
    out.integer(0, 4);           // length
    out.integer(out.size(), 4);  // back to the common entry
    const i64 field = static_cast<i64>(out.size());
    relocs.push_back({.offset = out.size(), .addend = -field, .symbol = function.start, .minus = table, .bytes = 4});
    out.integer(0, 4);
    out.integer(function.size, 4);
    out.unsigned_leb(0);  // bytes of augmentation data
    out.bytes(as_text(function.program));
    // Padding after the last entry would read as the table's end, so that entry includes it.
    close_entry(out, start, &function == &functions.back() ? facts.pointer_bytes : 4);
  }
  file.add(Atom{.section = file.section({".eh_frame", Section::Kind::Unwind, Section::kAllocated}),
                .align = facts.pointer_bytes,
                .symbol = table,
                .size = bytes.size(),
                .bytes = file.arena.copy(as_bytes(bytes)),
                .relocs = relocs});
}

}  // namespace tessera::object
