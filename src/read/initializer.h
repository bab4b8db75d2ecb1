// Turns constants into the bytes and relocations of a global's initialiser.
#pragma once

#include "read/module_builder.h"

namespace tessera::read {

// The readers walk through aggregates themselves, in rising order of offset, and hand over what they find inside.
class InitializerWriter {
 public:
  InitializerWriter(ModuleBuilder& context, const Graph& constants) : context_(context), graph_(constants) {}

  // A scalar or a vector.
  void write(u64 offset, NodeId constant);
  void write_integer(u64 offset, u64 value, unsigned bytes);
  void write_bytes(u64 offset, std::string_view bytes);
  Initializer take() { return std::move(result_); }

 private:
  u8* room(u64 offset, u64 count);
  void write_scalar(u64 offset, NodeId constant);
  void write_words(u64 offset, std::span<const u64> words, unsigned bits);
  std::vector<u64> words_of(NodeId constant) const;

  ModuleBuilder& context_;
  const Graph& graph_;
  Initializer result_;
};

// The symbol and the offset from it that a constant pointer stands for.
std::pair<SymbolId, i64> symbol_and_offset(const Graph& graph, NodeId constant, const Module& module);

void set_personality(Global& function, const Graph& graph, NodeId constant, const Module& module);

// The value of a constant pointer that names no global.
std::optional<i64> plain_address(const Graph& graph, NodeId constant, const Module& module);

}  // namespace tessera::read
