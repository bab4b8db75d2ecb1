#include "object/unwind/dwarf.h"

#include <fmt/core.h>

#include <array>
#include <iterator>

#include "object/byte_writer.h"
#include "support/error.h"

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
  kValueExpression = 0x16,
  kToggleSigning = 0x2d,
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

// The expression is two bytes: a register, and eight less.
std::array<u8, 5> shadow_push(u16 reg) {
  constexpr u8 kFromRegister = 0x70, kLessEight = 0x78;
  return {kValueExpression, static_cast<u8>(reg), 2, static_cast<u8>(kFromRegister + reg), kLessEight};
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
    case UnwindStep::Kind::ToggleSigning: return out.byte(kToggleSigning);
    case UnwindStep::Kind::ShadowPushed: return out.bytes(as_text(shadow_push(step.reg)));
    default: return;
  }
}

void begin_common_entry(ByteWriter& out, const UnwindBasics& basics, u32 mark, std::string_view augmentation) {
  out.integer(0, 4);  // length
  out.integer(mark, 4);
  out.byte(1);  // version
  out.bytes(augmentation);
  out.byte(0);
  out.unsigned_leb(basics.code_align);
  out.signed_leb(basics.data_align);
  out.byte(basics.return_address);
}

// Pads the entry that began at `start` with no-ops, and fills in its length.
void close_entry(ByteWriter& out, size_t start, unsigned align) {
  out.align(align);
  out.patch(start, out.size() - start - 4, 4);
}

class TableWriter {
 public:
  explicit TableWriter(ObjectFile& file)
      : file_(file),
        facts_(file.architecture.facts),
        table_(file.add(Symbol{})),
        relocs_(file.arena),
        out_(bytes_, facts_.big_endian) {}

  void add(const UnwoundFunction& function, bool is_last) {
    const u64 key = u64{function.personality.index} << 1 | (function.signs_with_second_key ? 1 : 0);
    const auto [common, is_new] = common_entries_.try_emplace(key, out_.size());
    if (is_new) add_common_entry(function.personality, function.signs_with_second_key);
    const size_t start = out_.size();
    out_.integer(0, 4);  // length
    out_.integer(out_.size() - common->second, 4);
    distance_to(function.start);
    out_.integer(function.size, 4);
    out_.unsigned_leb(function.personality ? 4 : 0);  // bytes of augmentation data
    if (function.personality) distance_to(function.table);
    out_.bytes(as_text(function.program));
    // Padding after the last entry would read as the table's end, so that entry includes it.
    close_entry(out_, start, is_last ? facts_.pointer_bytes : 4);
  }

  void finish() {
    file_.add(Atom{.section = file_.section({".eh_frame", Section::Kind::Unwind, Section::kAllocated}),
                   .align = facts_.pointer_bytes,
                   .symbol = table_,
                   .size = bytes_.size(),
                   .bytes = file_.arena.copy(as_bytes(bytes_)),
                   .relocs = relocs_});
  }

 private:
  void distance_to(SymbolId symbol) {
    relocs_.push_back({.offset = out_.size(),
                       .addend = -static_cast<i64>(out_.size()),
                       .symbol = symbol,
                       .minus = table_,
                       .bytes = 4});
    out_.integer(0, 4);
  }

  void add_common_entry(SymbolId personality, bool signs_with_second_key) {
    const size_t start = out_.size();
    begin_common_entry(out_, facts_.unwind, 0,
                       fmt::format("z{}R{}", personality ? "PL" : "", signs_with_second_key ? "B" : ""));
    out_.unsigned_leb(personality ? 7 : 1);  // bytes of augmentation data
    if (personality) {
      out_.byte(kIndirectRelative);
      distance_to(personality);
      out_.byte(kRelativeFourBytes);
    }
    out_.byte(kRelativeFourBytes);
    for (const UnwindStep& step : facts_.unwind.entry) encode_step(out_, facts_.unwind, step);
    close_entry(out_, start, 4);
  }

  ObjectFile& file_;
  const Architecture::Facts& facts_;
  SymbolId table_;
  Vec<Reloc> relocs_;
  std::string bytes_;
  ByteWriter out_;
  tsl::robin_map<u64, size_t> common_entries_;  // by personality and key
};

}  // namespace

void encode_unwind_step(const Architecture& architecture, StepPlace place, const UnwindStep& step,
                        std::string& program) {
  ByteWriter out(program, architecture.facts.big_endian);
  encode_advance(out, (place.offset - place.previous) / architecture.facts.unwind.code_align);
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
    case UnwindStep::Kind::ToggleSigning: text += "\t.cfi_negate_ra_state\n"; break;
    case UnwindStep::Kind::ShadowPushed:
      for (const u8 byte : shadow_push(step.reg)) fmt::format_to(out, "\t.cfi_escape {}\n", byte);
      break;
    default: fail("internal error: DWARF has no such unwind step");
  }
}

void print_personality(std::string_view stub, std::string_view table, std::string& text) {
  fmt::format_to(std::back_inserter(text), "\t.cfi_personality {}, {}\n\t.cfi_lsda {}, {}\n", kIndirectRelative, stub,
                 kRelativeFourBytes, table);
}

void add_unwind_table(ObjectFile& file, std::span<const UnwoundFunction> functions) {
  if (functions.empty()) return;
  TableWriter writer(file);
  for (const UnwoundFunction& function : functions) writer.add(function, &function == &functions.back());
  writer.finish();
}

void add_debug_frames(ObjectFile& file, std::span<const UnwoundFunction> functions) {
  if (functions.empty()) return;
  const Architecture::Facts& facts = file.architecture.facts;
  const SymbolId table = file.add(Symbol{});
  Vec<Reloc> relocs(file.arena);
  std::string bytes;
  ByteWriter out(bytes, facts.big_endian);
  const auto address_of = [&](SymbolId symbol, u8 size) {
    relocs.push_back({.offset = out.size(), .symbol = symbol, .bytes = size});
    out.integer(0, size);
  };
  begin_common_entry(out, facts.unwind, ~u32{0}, "");
  for (const UnwindStep& step : facts.unwind.entry) encode_step(out, facts.unwind, step);
  close_entry(out, 0, facts.pointer_bytes);
  for (const UnwoundFunction& function : functions) {
    const size_t start = out.size();
    out.integer(0, 4);  // length
    address_of(table, 4);
    address_of(function.start, facts.pointer_bytes);
    out.integer(function.size, facts.pointer_bytes);
    out.bytes(as_text(function.program));
    close_entry(out, start, facts.pointer_bytes);
  }
  file.add(Atom{file.section({".debug_frame"}), facts.pointer_bytes, table, bytes.size(),
                file.arena.copy(as_bytes(bytes)), relocs});
}

}  // namespace tessera::object
