// What metadata asks of the code, apart from debug information. Both readers hand theirs over in this one form.
#pragma once

#include <functional>
#include <optional>

#include "ir/graph.h"

namespace tessera::read {

// At most one of these is set.
struct MetadataItem {
  std::optional<std::string_view> string;
  std::optional<i64> integer;
  SymbolId global;
  std::optional<u64> tuple;  // the reader's own handle for it
};

// The loops of a module that lacks this string need no search for it.
inline constexpr std::string_view kLoopAlign = "llvm.loop.align";

class MetadataReader {
 public:
  using Items = std::span<const MetadataItem>;

  // `open` gives the items of a tuple. They and the results here may be in `arena`.
  MetadataReader(std::function<Items(u64 tuple)> open, Arena& arena) : open_(std::move(open)), arena_(arena) {}

  // Whether read_named has any use for the nodes. Throws a refusal for a name that the table of requests refuses.
  static bool wants_named(std::string_view name);
  void read_named(std::string_view name, Items nodes, Module& module) const;

  // The same for an attachment of a global, whose strings are copied to `kept`.
  static bool wants_attachment(std::string_view kind);
  void read_attachment(std::string_view kind, const MetadataItem& node, Arena& kept, GlobalMarks& marks) const;

  // For an instruction's !prof, !llvm.loop and !srcloc. Each is empty or zero if the node has none.
  std::span<const float> weights(const MetadataItem& node) const;
  u32 loop_align(const MetadataItem& node) const;
  std::span<const u64> numbers(const MetadataItem& node) const;
  // For an intrinsic's argument: a string, or a tuple that holds just one.
  std::optional<std::string_view> sole_string(const MetadataItem& item) const;

 private:
  Items items_of(const MetadataItem& node) const { return node.tuple ? open_(*node.tuple) : Items(); }
  void read_flag(Items flag, Module& module) const;
  void read_profile_summary(const MetadataItem& summary, Module& module) const;

  std::function<Items(u64 tuple)> open_;
  Arena& arena_;
};

}  // namespace tessera::read
