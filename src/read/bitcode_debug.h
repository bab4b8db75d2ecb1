// Debug information in bitcode: the metadata, and a function's locations and records.
#pragma once

#include "read/bitcode.h"

namespace tessera::read {

void read_module_debug(BitcodeModule& module, Cursor metadata, const ConstantPool& constants, size_t& position);

// Fills in the source map of the function that `builder` is making.
class BodyDebugReader {
 public:
  BodyDebugReader(const BitcodeModule& module, Builder& builder, Arena& kept)
      : module_(module), builder_(builder), graph_(builder.graph()), map_(graph_.source_map), kept_(kept) {}

  void read_metadata(Cursor cursor, const ConstantPool& constants);
  void begin_instruction() {
    first_node_ = graph_.schedule.size();
    is_intrinsic_ = false;
  }
  // These are about the latest instruction. Operands count back from `next_value`.
  void read_record(const Record& record, u32 next_value, const ConstantPool& constants);
  void read_intrinsic(DebugRecord::Kind kind, std::span<const u64> arguments, u32 next_value);
  // `values` are the function's own, which are numbered from `first_value`.
  void finish(const BlockExtent& attachments, Nodes values, u32 first_value);

 private:
  const DebugNode& node(u64 number) const;
  std::span<DebugOperand> operands(const DebugNode& list) const;
  DebugRecord& add(DebugRecord::Kind kind, const DebugNode& subject);

  const BitcodeModule& module_;
  Builder& builder_;
  Graph& graph_;
  SourceMap& map_;
  Arena& kept_;
  std::span<const DebugNode> nodes_;
  SourceLocation location_;
  u32 first_node_ = 0;
  bool is_intrinsic_ = false;  // so that the latest record takes the next location
};

}  // namespace tessera::read
