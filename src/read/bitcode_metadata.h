// Random access to the few metadata nodes that code generation needs, without reading the rest.
#pragma once

#include <optional>
#include <vector>

#include "read/bitstream.h"

namespace tessera::read {

inline constexpr u64 kDebugAttachment = 0;  // the kind that !dbg has in every module

// Appends those of a Strings record.
void read_strings(const Record& record, Arena& arena, size_t& position, Vec<std::string_view>& strings);

// Knows where each item of one metadata block lies. A function's items are numbered on from its module's.
class MetadataIndex {
 public:
  struct Item {
    std::optional<std::string_view> string;
    std::optional<u64> value;  // a constant, by its number
    bool is_node = false;
    std::span<const u64> operands;  // of a node: each item's number plus one, or zero for none
  };

  struct Name {
    std::string_view text;
    std::span<const u64> nodes;
  };

  // `block` may be absent. `outer` is the module's index, if this is a function's.
  MetadataIndex(std::string_view bytes, const BlockExtent& block, const BlockInfo& info, const MetadataIndex* outer,
                Arena& arena, size_t& position);

  // Many threads may call this at once, each with its own arena.
  Item get(u64 number, Arena& arena, size_t& position) const;
  std::span<const Name> names() const { return names_; }
  // Each is a global's number, and then pairs of a kind and a node.
  std::span<const std::span<const u64>> attachments() const { return attachments_; }
  std::span<const u64> named(std::string_view name) const;
  u64 end() const { return first_ + strings_.size() + bits_.size(); }  // of its numbers

 private:
  void read_index(Cursor& cursor);

  std::string_view bytes_;
  BlockExtent block_;
  BlockInfo info_;  // with all the abbreviations that the block comes to define
  const MetadataIndex* outer_;
  u64 first_;
  Vec<std::string_view> strings_;  // they come first
  Vec<u64> bits_;                  // where each other item's record starts
  Vec<Name> names_;
  Vec<std::span<const u64>> attachments_;
};

}  // namespace tessera::read
