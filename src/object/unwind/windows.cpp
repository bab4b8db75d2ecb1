// A program has the prologue's size and the frame pointer's number, and then the steps, last first.
#include "object/unwind/windows.h"

#include <fmt/core.h>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera::object {
namespace {

enum PrologueCode : u8 { kPush, kAllocateLarge, kAllocateSmall, kSetFrame, kSaveVector = 8, kSaveVectorFar };
constexpr u8 kVersion = 1, kHasHandlers = 3 << 3;
constexpr i64 kMostSmall = 128;

SectionId section_beside(ObjectFile& file, std::string_view stem, SectionId code) {
  const GroupId group = file[code].group;
  const std::string name = group ? fmt::format("{}${}", stem, file[group].name) : std::string(stem);
  return file.section({name, Section::Kind::Bytes, Section::kAllocated, 0, group});
}

Reloc image_relative(u64 offset, SymbolId symbol, i64 addend = 0) {
  return {offset, addend, symbol, {}, kImageRelative, 4};
}

}  // namespace

void encode_prologue_step(u32 offset, const UnwindStep& step, std::string& program) {
  TESSERA_CHECK(fits_unsigned(offset, 8));
  std::string slots;
  ByteWriter out(slots, false);
  const auto code = [&](PrologueCode kind, u64 detail) { out.byte(kind | detail << 4); };
  // In units if that fits in one more slot, and else in bytes.
  const auto with_number = [&](i64 unit, PrologueCode near, u64 near_detail, PrologueCode far, u64 far_detail) {
    const bool fits = fits_unsigned(step.offset / unit, 16);
    fits ? code(near, near_detail) : code(far, far_detail);
    out.integer(fits ? step.offset / unit : step.offset, fits ? 2 : 4);
  };
  out.byte(offset);
  switch (step.kind) {
    case UnwindStep::Kind::Pushed: code(kPush, step.reg); break;
    case UnwindStep::Kind::Allocated:
      step.offset <= kMostSmall ? code(kAllocateSmall, step.offset / 8 - 1)
                                : with_number(8, kAllocateLarge, 0, kAllocateLarge, 1);
      break;
    case UnwindStep::Kind::FrameSet: code(kSetFrame, 0); break;
    case UnwindStep::Kind::VectorSaved: with_number(16, kSaveVector, step.reg, kSaveVectorFar, step.reg); break;
    default: out.byte(step.reg);
  }
  program.insert(0, slots);
}

void print_prologue_step(const UnwindStep& step, std::string& text) {
  constexpr std::string_view kNames[] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di",
                                         "8",  "9",  "10", "11", "12", "13", "14", "15"};
  switch (step.kind) {
    case UnwindStep::Kind::Pushed: text += fmt::format("\t.seh_pushreg\t%r{}\n", kNames[step.reg]); break;
    case UnwindStep::Kind::Allocated: text += fmt::format("\t.seh_stackalloc\t{}\n", step.offset); break;
    case UnwindStep::Kind::FrameSet: text += fmt::format("\t.seh_setframe\t%r{}, 0\n", kNames[step.reg]); break;
    case UnwindStep::Kind::VectorSaved:
      text += fmt::format("\t.seh_savexmm\t%xmm{}, {}\n", step.reg, step.offset);
      break;
    default: text += "\t.seh_endprologue\n";
  }
}

void add_function_entry(ObjectFile& file, SymbolId start, std::span<const u8> program, Handler handler) {
  const Atom code = file[file[start].atom];
  const std::span<const u8> slots = program.subspan(2);
  std::string bytes;
  ByteWriter out(bytes, false);
  out.byte(kVersion | (handler.personality ? kHasHandlers : 0));
  out.byte(program[0]);
  out.byte(slots.size() / 2);
  out.byte(program[1]);
  out.bytes(as_text(slots));
  out.align(4);
  Atom description{section_beside(file, ".xdata", code.section), 4, file.add(Symbol{})};
  if (handler.personality) {
    description.relocs = file.arena.array(1, image_relative(out.size(), handler.personality));
    out.integer(0, 4);
  }
  description.size = bytes.size();
  description.bytes = file.arena.copy(as_bytes(bytes));
  file.add(description);
  handler.table.section = description.section;
  if (handler.personality) file.add(handler.table);

  const Reloc fields[] = {image_relative(0, start), image_relative(4, start, static_cast<i64>(code.size)),
                          image_relative(8, description.symbol)};
  file.add(Atom{.section = section_beside(file, ".pdata", code.section),
                .align = 4,
                .size = 12,
                .relocs = file.arena.copy<Reloc>(fields)});
}

}  // namespace tessera::object
