#include "debug/line_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "debug/dwarf.h"
#include "object/assembly_writer.h"
#include "support/error.h"

namespace tessera::debug {
namespace {

enum Step : u8 {
  kExtended = 0,
  kAdvanceAddress = 2,
  kAdvanceLine = 3,
  kSetFile = 4,
  kSetColumn = 5,
  kToggleStatement = 6,
  kEndPrologue = 10,
  kFirstSpecial = 13,
};
enum ExtendedStep : u8 { kEndSequence = 1, kSetAddress = 2 };
constexpr u8 kOperandCounts[kFirstSpecial - 1] = {0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1};
constexpr i64 kLeastAdvance = -5, kAdvances = 14;  // of the line, in one special step
constexpr u8 kPathField = 1;

}  // namespace

LineTable::LineTable(object::ObjectFile& file, const DebugNode& primary, unsigned version)
    : file_(file),
      version_(version),
      directory_(primary[Link::Directory].text()),
      out_(file, {".debug_line"}),
      start_(out_.here()),
      steps_(program_, file.architecture.facts.big_endian) {
  number_of(primary);
}

u32 LineTable::number_of(const DebugNode& file) {
  if (const auto known = by_node_.find(&file); known != by_node_.end()) return known->second;
  if (!file[Link::Source].text().empty()) unsupported("source text in debug information is not supported");
  const std::string_view directory = file[Link::Directory].text();
  std::string_view path = file[Link::Name].text();
  if (!path.starts_with('/') && !directory.empty() && directory != directory_)
    path = file_.arena.copy(fmt::format("{}/{}", directory, path));
  path = path.substr(0, path.find('\0'));
  if (path.empty()) path = "<unknown>";
  const auto [found, is_new] = by_path_.try_emplace(path, paths_.size() + 1);
  if (is_new) paths_.push_back(path);
  return by_node_[&file] = found->second;
}

void LineTable::advance(u64 bytes, i64 lines) {
  if (lines < kLeastAdvance || lines >= kLeastAdvance + kAdvances) {
    steps_.byte(kAdvanceLine);
    steps_.signed_leb(std::exchange(lines, 0));
  }
  const u64 special = kFirstSpecial + lines - kLeastAdvance;
  if (special + bytes * kAdvances > 255) {
    steps_.byte(kAdvanceAddress);
    steps_.unsigned_leb(std::exchange(bytes, 0));
  }
  steps_.byte(special + bytes * kAdvances);
}

void LineTable::add(const FunctionDebug& function, object::SymbolId code, std::span<const u32> labels) {
  const auto extended = [&](ExtendedStep step, u8 operand_bytes) {
    for (const u8 byte : {u8{kExtended}, static_cast<u8>(1 + operand_bytes), u8{step}}) steps_.byte(byte);
  };
  const auto set = [&](Step step, u64 value) {
    steps_.byte(step);
    steps_.unsigned_leb(value);
  };
  extended(kSetAddress, out_.word);
  starts_.push_back({.offset = steps_.size(), .symbol = code, .bytes = out_.word});
  steps_.integer(0, out_.word);
  LineRow last{.line = 1, .is_statement = true};
  u32 address = 0;
  for (const LineRow& row : function.rows) {
    if (row.file != last.file) set(kSetFile, number_of(*row.file));
    if (row.column != last.column) set(kSetColumn, row.column);
    if (row.is_statement != last.is_statement) steps_.byte(kToggleStatement);
    if (row.ends_prologue) steps_.byte(kEndPrologue);
    const u32 next = labels[row.point.label()];
    advance(next - std::exchange(address, next), i64{row.line} - last.line);
    last = row;
  }
  set(kAdvanceAddress, labels[function.end.label()] - address);
  extended(kEndSequence, 0);
}

std::string_view LineTable::annotate(const FunctionDebug& function, std::string_view text,
                                     std::span<const u32> labels) {
  std::string result;
  size_t copied = 0;
  const LineRow* last = nullptr;
  for (const LineRow& row : function.rows) {
    const size_t at = labels[row.point.label()];
    result += text.substr(copied, at - copied);
    copied = at;
    fmt::format_to(std::back_inserter(result), "\t.loc\t{} {} {}", number_of(*row.file), row.line, row.column);
    if (row.ends_prologue) result += " prologue_end";
    if (last == nullptr || row.is_statement != last->is_statement)
      result += row.is_statement ? " is_stmt 1" : " is_stmt 0";
    result += '\n';
    last = &row;
  }
  return file_.arena.copy(result.append(text.substr(copied)));
}

void LineTable::write_header() {
  out_.integer(0, 4);
  out_.integer(version_, 2);
  if (version_ >= 5) {
    out_.byte(out_.word);
    out_.byte(0);  // no segments
  }
  const size_t header = out_.size();
  out_.integer(0, 4);
  // Addresses advance by bytes and by whole instructions, and a row is a statement unless it says otherwise.
  for (const i64 field : {i64{1}, i64{1}, i64{1}, kLeastAdvance, kAdvances, i64{kFirstSpecial}}) out_.byte(field);
  out_.bytes(object::as_text(kOperandCounts));
  if (version_ >= 5) {
    const auto start_table = [&](size_t count, std::string_view first) {
      for (const u8 byte : {u8{1}, kPathField, static_cast<u8>(Form::String)}) out_.byte(byte);
      out_.unsigned_leb(count);
      out_.string(first);
    };
    start_table(1, directory_);
    start_table(1 + paths_.size(), paths_[0]);
  } else {
    out_.byte(0);  // ends the directories
  }
  for (const std::string_view path : paths_) {
    out_.string(path);
    if (version_ < 5) out_.integer(0, 3);  // its directory, time and size
  }
  if (version_ < 5) out_.byte(0);
  out_.close_length(header);
}

void LineTable::finish(bool is_text) {
  if (is_text) {
    std::string text(file_.preamble);
    const auto declare = [&](size_t number, std::optional<std::string_view> directory, std::string_view name) {
      text += fmt::format("{}.file\t{} ", text.empty() ? "" : "\n\t", number);
      if (directory) object::print_string(*directory, text);
      object::print_string(name, text.append(directory ? " " : ""));
    };
    const std::string_view directory = directory_.substr(0, directory_.find('\0')), primary = paths_[0];
    if (version_ >= 5) {
      declare(0, directory, primary);
      // LLVM's assembler drops a file that is spelled as number 0 is.
      if (const size_t slash = primary.rfind('/'); slash != std::string_view::npos)
        declare(1, primary.substr(0, std::max<size_t>(slash, 1)), primary.substr(slash + 1));
      else
        declare(1, std::nullopt, fmt::format("{}/{}", directory.empty() ? "." : directory, primary));
    }
    for (size_t number = version_ >= 5 ? 2 : 1; number <= paths_.size(); ++number)
      declare(number, std::nullopt, paths_[number - 1]);
    file_.preamble = file_.arena.copy(text);
  } else {
    write_header();
    for (const object::Reloc& reloc : starts_) out_.relocate(reloc);
    out_.bytes(program_);
    out_.close_length(0);
  }
  out_.finish();
}

}  // namespace tessera::debug
