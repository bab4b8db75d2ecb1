// The names that a module's globals have in the output, and those of the labels that code generation adds.
#pragma once

#include <tsl/robin_map.h>

#include <string>
#include <vector>

#include "machine/function_info.h"

namespace tessera {

// Whether the output holds the global's definition.
bool is_emitted(const Global& global);

class SymbolNames {
 public:
  SymbolNames(const Module& module, const CodeOptions& options);

  std::string_view operator[](SymbolId id) const { return names_[id.index]; }
  SymbolId find(std::string_view name) const;
  // Globals whose names differ only in the IR are one symbol; this is the one that stands for them.
  SymbolId canonical(SymbolId id) const { return canonical_[id.index]; }
  // Whether code must reach the global through a local alias. A linker lets no code in a shared object refer directly
  // to an exported symbol, even one that the module promises is never replaced.
  bool needs_local_alias(SymbolId id) const;

  // A global or one of the function's own symbols, as code refers to it.
  void print(const FunctionInfo& info, SymbolId id, std::string& text) const;
  static void print_block(SymbolId function, u32 label, std::string& text);
  static std::string block_prefix(SymbolId function);            // which the label's number follows
  static std::string local_name(SymbolId function, u32 number);  // of a constant or a jump table
  static std::string local_alias(SymbolId id);
  static std::string stub(SymbolId id);  // of a word that holds the global's address
  static std::string exception_table(SymbolId function);
  static std::string beside(SymbolId function, u32 number);  // of its preface, and its parts of lists
  // Whether the name could be one of those that are made up here.
  static bool is_reserved(std::string_view name);

 private:
  std::string_view choose_name(SymbolId id);

  const Module& module_;
  bool shared_;
  Arena arena_;
  std::vector<std::string_view> names_;
  std::vector<SymbolId> canonical_;
  tsl::robin_map<std::string_view, SymbolId> by_name_;
};

}  // namespace tessera
