// The source files, and the table from addresses to lines. In text the assembler makes it, from directives.
#pragma once

#include "debug/function_debug.h"
#include "debug/section.h"

namespace tessera::debug {

class LineTable {
 public:
  LineTable(object::ObjectFile& file, const DebugNode& primary, unsigned version);

  Address start() const { return start_; }
  u32 number_of(const DebugNode& file);

  // In both, `labels` are the function's own, from the first: as offsets in its code, or in its text.
  void add(const FunctionDebug& function, object::SymbolId code, std::span<const u32> labels);
  std::string_view annotate(const FunctionDebug& function, std::string_view text, std::span<const u32> labels);

  void finish(bool is_text);

 private:
  void write_header();
  void advance(u64 bytes, i64 lines);

  object::ObjectFile& file_;
  unsigned version_;
  std::string_view directory_;
  Section out_;
  Address start_;
  std::vector<std::string_view> paths_;  // from number 1, which DWARF 5 also calls 0
  tsl::robin_map<std::string_view, u32> by_path_;
  tsl::robin_map<const DebugNode*, u32, NodeHash> by_node_;
  std::string program_;
  object::ByteWriter steps_;
  std::vector<object::Reloc> starts_;  // in the program
};

}  // namespace tessera::debug
