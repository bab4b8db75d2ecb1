// The bitcode reader's tables for a whole module, which the bodies of its functions refer to by number.
//
// Values are numbered: the globals, the module's constants, and then in each function its parameters, its constants
// and the results of its instructions.
#pragma once

#include "read/bitcode_codes.h"
#include "read/bitcode_metadata.h"
#include "read/builder.h"

namespace tessera::read {

// A constant as its record has it. It becomes a node when it is used, since constants may refer ahead.
struct ConstantRecord {
  u32 code = 0;
  u32 type = 0;
  u64 size = 0;
  union {
    u64 only_field = 0;
    const u64* fields;
    const char* characters;  // of a string
  };

  Record record() const { return {code, std::span(size == 1 ? &only_field : fields, size)}; }
};

struct BitcodeModule {
  // A type that cannot be compiled is an error only where it is used.
  struct TypeEntry {
    Type type;
    const Error* error = nullptr;
  };

  Type type(u64 number) const {
    if (number >= types.size() || types[number].error != nullptr) [[unlikely]]
      fail_type(number);
    return types[number].type;
  }
  [[noreturn]] void fail_type(u64 number) const;
  Type signature(u64 number) const;
  const AttributeList& attributes(u64 number) const;
  // Shared abbreviations hold only for the blocks after them, and Zig puts them after the module's metadata.
  const BlockInfo& info_for(const BlockExtent& block) const {
    static constexpr BlockInfo kNone;
    return block.start > block_info_start ? block_info : kNone;
  }
  Cursor open(const BlockExtent& block, Arena& memory, size_t& position) const {
    return {bytes, block, info_for(block), memory, position};
  }
  // A search of the raw bytes, where metadata strings lie whole.
  bool mentions_weights(const BlockExtent& block) const {
    return memmem(bytes.data() + block.start / 8, (block.end - block.start) / 8, kBranchWeights.data(),
                  kBranchWeights.size()) != nullptr;
  }
  u64 value_count() const { return global_count + constants.size(); }

  std::string_view bytes;
  Arena arena;
  ModuleBuilder context;
  BlockInfo block_info;
  u64 block_info_start = 0;
  std::vector<TypeEntry> types;
  std::deque<Error> type_errors;
  std::vector<AttributeList> attribute_lists{1};  // number 0 is the empty one
  u32 global_count = 0;                           // without labels
  Vec<ConstantRecord> constants{arena};
  std::vector<BlockExtent> bodies;  // by symbol
  std::vector<std::string> bundle_tags;
  std::optional<MetadataIndex> metadata;
  std::span<const DebugNode> debug_nodes;  // by number, if there is debug information
  std::optional<u64> profile_kind;
  bool shares_weights = false;  // the module's own metadata has the string that leads branch weights
};

void read_types(BitcodeModule& module, Cursor cursor);
void read_attributes(BitcodeModule& module, const BlockExtent& groups, const BlockExtent& lists, size_t& position);
void read_constants(Cursor cursor, Vec<ConstantRecord>& constants, Arena& arena);
void read_body(const BitcodeModule& module, SymbolId function, Builder& builder, Arena& kept);

// Numbers with the sign in the lowest bit.
constexpr u64 decode_signed(u64 field) {
  return field == 1 ? u64{1} << 63 : (field & 1) != 0 ? -(field >> 1) : field >> 1;
}
u8 decode_fast_math(u64 field);
NodeId build_binary(Builder& builder, u64 opcode, NodeId left, NodeId right, u64 flags);
NodeId build_cast(Builder& builder, u64 opcode, NodeId value, Type to, u64 flags);

// Makes nodes for globals and constants as they are needed, once each.
class ConstantPool {
 public:
  // `function` is none outside a function.
  ConstantPool(const BitcodeModule& module, Builder& builder, SymbolId function);

  void read_local(Cursor cursor, u64 first_number);
  u32 local_count() const { return locals_.size(); }

  NodeId get(u64 number);
  // Null for a global, or for what is no constant.
  const ConstantRecord* find(u64 number) const;
  std::optional<i64> integer(u64 number) const;

 private:
  NodeId make(const ConstantRecord& constant);
  NodeId make_number(const Record& record, Type type);
  NodeId make_sequence(const ConstantRecord& constant, Type type);
  NodeId make_element_pointer(const Record& record);
  NodeId make_block_address(const Record& record, Type type);
  NodeId make_expression(const Record& record, Type type);

  const BitcodeModule& module_;
  Builder& builder_;
  SymbolId function_;
  u64 first_local_ = 0;
  Vec<ConstantRecord> locals_;
  Vec<NodeId> local_nodes_;
  ArenaMap<u32, NodeId> module_nodes_;
  unsigned depth_ = 0;
};

Initializer read_initializer(BitcodeModule& module, ConstantPool& pool, const Graph& graph, u64 number, Type type);

}  // namespace tessera::read
