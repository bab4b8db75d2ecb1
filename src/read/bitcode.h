// The bitcode reader's tables for a whole module, which the bodies of its functions refer to by number.
//
// Values are numbered: the globals, the module's constants, and then in each function its parameters, its constants
// and the results of its instructions.
#pragma once

#include "read/bitcode_codes.h"
#include "read/bitcode_metadata.h"
#include "read/builder.h"
#include "read/metadata.h"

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

struct AttachmentKind {
  enum class Use : u8 { None, Profile, Loop, Source, Hint, Other };  // the last is honoured on a global, or refused
  Use use = Use::None;
  std::string_view name;
};
inline constexpr AttachmentKind kUnusedAttachment;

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
  bool mentions_loop_align(const BlockExtent& block) const {
    return memmem(bytes.data() + block.start / 8, (block.end - block.start) / 8, kLoopAlign.data(),
                  kLoopAlign.size()) != nullptr;
  }
  // One that the module does not name has no use.
  const AttachmentKind& attachment_kind(u64 number) const {
    return number < attachment_kinds.size() ? attachment_kinds[number] : kUnusedAttachment;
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
  std::span<const DebugNode> debug_nodes;        // by number, if there is debug information
  std::vector<AttachmentKind> attachment_kinds;  // by number
  bool shares_loop_align = false;                // the module's own metadata has kLoopAlign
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

// Reads one function's attachments, or those of the module's other globals, and its named metadata.
class AttachmentReader {
 public:
  // `block` is the function's metadata block; it is absent for the module.
  AttachmentReader(const BitcodeModule& module, const BlockExtent& block, const ConstantPool& constants, Arena& arena,
                   size_t position);

  MetadataItem item(u64 number);
  MetadataReader::Items items(std::span<const u64> numbers, u64 bias);
  MetadataReader reader();
  // `pairs` are each a kind and a node. Gives `marks` if they add nothing to them.
  const GlobalMarks* read_marks(std::span<const u64> pairs, const GlobalMarks* marks, Arena& kept);

 private:
  MetadataIndex::Item get(u64 number);

  const BitcodeModule& module_;
  const BlockExtent& block_;
  const ConstantPool& constants_;
  Arena& arena_;
  size_t position_;
  std::optional<MetadataIndex> own_;  // made when it is first needed
};

void read_attachment_kinds(BitcodeModule& module, Cursor cursor);

Initializer read_initializer(BitcodeModule& module, ConstantPool& pool, const Graph& graph, u64 number, Type type);

}  // namespace tessera::read
