// The entries for what the source declares, which do not depend on the code. Each is made when first wanted.
#pragma once

#include "debug/entries.h"
#include "debug/line_table.h"

namespace tessera::debug {

class Declarations {
 public:
  Declarations(EntryTree& tree, LineTable& lines) : tree_(tree), lines_(lines) {}

  // Null if the node declares nothing.
  Entry* entry(const DebugNode& node);
  bool has_entry(const DebugNode& node) const { return node.kind < DebugNode::Kind::None && node.size != 0; }

 private:
  // These two leave the new entry's values and children for later, since types can lead to types without end.
  Entry* refer(const DebugNode& node, Entry* parent = nullptr, unsigned depth = 0);
  Entry* remember(const DebugNode& node, Entry* entry);
  Entry& add(Entry& parent, const DebugNode& node);

  void fill(Entry& entry, const DebugNode& node);
  void name(Entry& entry, const DebugNode& node);
  void type(Entry& entry, const DebugNode& node) { tree_.link(entry, Attribute::Type, refer(node)); }
  void flags(Entry& entry, const DebugNode& node);
  void constant(Entry& entry, Attribute name, const DebugNode& value);
  void children(Entry& entry, const DebugNode& list, unsigned depth = 0);
  void parameters(Entry& entry, const DebugNode& function_type);

  void fill_derived(Entry& entry, const DebugNode& node);
  void fill_member(Entry& entry, const DebugNode& node);
  void fill_composite(Entry& entry, const DebugNode& node);
  void fill_variants(Entry& entry, const DebugNode& node);
  void fill_subrange(Entry& entry, const DebugNode& node);
  void fill_subprogram(Entry& entry, const DebugNode& node);
  void fill_global(Entry& entry, const DebugNode& node);

  EntryTree& tree_;
  LineTable& lines_;
  std::vector<Entry*> entries_{nullptr};  // by DebugNode::size
  std::vector<std::pair<Entry*, const DebugNode*>> unfilled_;
};

}  // namespace tessera::debug
