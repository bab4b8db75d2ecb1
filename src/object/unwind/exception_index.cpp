#include "object/unwind/exception_index.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>

#include "object/byte_writer.h"

namespace tessera::object {
namespace {

enum : u8 {
  kAdd = 0x00,
  kSubtract = 0x40,
  kPopMask = 0x80,
  kFromRegister = 0x90,
  kPopRun = 0xA0,
  kFinish = 0xB0,
  kAddLong = 0xB2,
  kPopDoubles = 0xC9,
};
constexpr u16 kStackPointer = 13, kLink = 14, kFirstDouble = 256;
constexpr u32 kCannotUnwind = 1;
constexpr u8 kShortForm = 0x80, kLongForm = 0x81;
constexpr size_t kMostInShortForm = 3;

void move_pointer(ByteWriter& out, i64 by) {
  constexpr i64 kLongestStep = 256, kLongBias = 0x204;
  if (by >= kLongBias) {
    out.byte(kAddLong);
    return out.unsigned_leb((by - kLongBias) / 4);
  }
  for (i64 left = std::abs(by); left > 0; left -= kLongestStep)
    out.byte((by < 0 ? kSubtract : kAdd) | (std::min(left, kLongestStep) / 4 - 1));
}

// The mask starts at r4.
void pop_words(ByteWriter& out, u32 mask) {
  const u32 link = 1 << (kLink - 4), run = mask & ~link;
  if (run != 0 && run <= 0xff && std::has_single_bit(run + 1))
    return out.byte(kPopRun | ((mask & link) != 0 ? 8 : 0) | (std::popcount(run) - 1));
  out.byte(kPopMask | mask >> 8);
  out.byte(mask);
}

// Pops the first few of `saves` with one opcode, and returns how many.
size_t pop(ByteWriter& out, std::span<const UnwindStep> saves) {
  const bool doubles = saves[0].reg >= kFirstDouble;
  size_t count = 1;
  for (; count < saves.size(); ++count) {
    const UnwindStep &last = saves[count - 1], &next = saves[count];
    if (next.offset != last.offset + (doubles ? 8 : 4) ||
        (doubles ? next.reg != last.reg + 1 : next.reg < last.reg || next.reg >= kFirstDouble))
      break;
  }
  if (doubles) {
    out.byte(kPopDoubles);
    out.byte((saves[0].reg - kFirstDouble) << 4 | (count - 1));
  } else {
    u32 mask = 0;
    for (const UnwindStep& save : saves.first(count)) mask |= 1 << (save.reg - 4);
    pop_words(out, mask);
  }
  return count;
}

// Opcodes fill each word from its top.
std::string as_words(std::string opcodes) {
  opcodes.resize(align_up(opcodes.size(), 4), static_cast<char>(kFinish));
  for (auto word = opcodes.begin(); word != opcodes.end(); word += 4) std::reverse(word, word + 4);
  return opcodes;
}

SectionId section_beside(ObjectFile& file, std::string_view stem, Section::Kind kind, SectionId code) {
  const Section& described = file[code];
  const std::string name = fmt::format("{}{}", stem, described.name == ".text" ? "" : described.name);
  return file.section({name, kind, Section::kAllocated, 0, described.group,
                       kind == Section::Kind::ExceptionIndex ? code : SectionId()});
}

}  // namespace

std::span<const u8> encode_index_program(std::span<const UnwindStep> prologue, Arena& arena) {
  u16 base = kStackPointer;
  i64 at = 0;  // where the unwinder's pointer is, from the caller's stack pointer
  std::vector<UnwindStep> saves;
  for (const UnwindStep& step : prologue) {
    if (step.kind == UnwindStep::Kind::Saved) saves.push_back(step);
    if (step.kind == UnwindStep::Kind::Cfa || step.kind == UnwindStep::Kind::CfaRegister) base = step.reg;
    if (step.kind == UnwindStep::Kind::Cfa || step.kind == UnwindStep::Kind::CfaOffset) at = -step.offset;
  }
  std::ranges::sort(saves, {}, &UnwindStep::offset);
  std::string program;
  ByteWriter out(program, false);
  if (base != kStackPointer) out.byte(kFromRegister | base);
  for (std::span<const UnwindStep> rest = saves; !rest.empty();) {
    move_pointer(out, rest[0].offset - at);
    const size_t count = pop(out, rest);
    at = rest[count - 1].offset + (rest[0].reg >= kFirstDouble ? 8 : 4);
    rest = rest.subspan(count);
  }
  move_pointer(out, -at);
  return arena.copy(as_bytes(program));
}

void print_index_entry(bool unwinds, std::span<const u8> program, std::string_view handler, std::string& text) {
  if (!unwinds) text += "\t.cantunwind\n";
  if (!program.empty()) {
    text += "\t.unwind_raw\t0";
    for (const u8 opcode : program) text += fmt::format(", {:#x}", opcode);
    text += '\n';
  }
  text.append(handler).append("\t.fnend\n");
}

void add_index_entry(ObjectFile& file, SymbolId start, bool unwinds, std::span<const u8> program,
                     const Handler& handler, const std::function<SymbolId(std::string_view)>& routine) {
  const SectionId code = file[file[start].atom].section;
  const bool is_short = program.size() <= kMostInShortForm;
  Vec<Reloc> relocs(file.arena, {{.symbol = start, .type = R_ARM_PREL31}});
  std::string entry(8, '\0');
  const auto add_table = [&](const std::string& table, std::span<const Reloc> within) {
    const SymbolId symbol = file.add(Symbol{});
    file.add(Atom{section_beside(file, ".ARM.extab", Section::Kind::Bytes, code), 4, symbol, table.size(),
                  file.arena.copy(as_bytes(table)), within});
    relocs.push_back({.offset = 4, .symbol = symbol, .type = R_ARM_PREL31});
  };
  // This relocation only makes the linker bring in the routine that reads the opcodes.
  if (unwinds && !handler.personality)
    relocs.push_back(
        {.symbol = routine(is_short ? "__aeabi_unwind_cpp_pr0" : "__aeabi_unwind_cpp_pr1"), .type = R_ARM_NONE});
  if (!unwinds) {
    store_integer(&entry[4], kCannotUnwind, 4, false);
  } else if (handler.personality) {
    const std::string opcodes = as_words(static_cast<char>(program.size() / 4) + std::string(as_text(program)));
    const std::string head = std::string(4, '\0') + opcodes;
    Vec<Reloc> table_relocs(file.arena, {{.symbol = handler.personality, .type = R_ARM_PREL31}});
    for (const Reloc& type : handler.table.relocs)
      table_relocs.push_back({.offset = head.size() + type.offset, .symbol = type.symbol, .type = R_ARM_TARGET2});
    add_table(head + std::string(as_text(handler.table.bytes)), table_relocs);
  } else if (is_short) {
    entry.replace(4, 4, as_words(static_cast<char>(kShortForm) + std::string(as_text(program))));
  } else {
    const std::string head = {static_cast<char>(kLongForm), static_cast<char>((program.size() + 1) / 4)};
    add_table(as_words(head + std::string(as_text(program))) + std::string(4, '\0'), {});
  }
  file.add(Atom{section_beside(file, ".ARM.exidx", Section::Kind::ExceptionIndex, code),
                4,
                {},
                entry.size(),
                file.arena.copy(as_bytes(entry)),
                relocs});
}

}  // namespace tessera::object
