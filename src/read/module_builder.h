// The part of reading a module that does not depend on whether it is text or bitcode.
#pragma once

#include <tsl/robin_map.h>

#include "read/arena_map.h"
#include "read/attribute_list.h"
#include "read/intrinsics.h"
#include "read/reader.h"
#include "read/types.h"

namespace tessera::read {

// A block whose address is taken outside its function. Each reader has its own way to name blocks.
struct LabelRequest {
  SymbolId symbol;
  u32 block_key = 0;
};

// These refuse what a global may ask for in fields of its own.
void check_collector(const Global& function, std::string_view name);
[[noreturn]] void refuse_property(const Global& global, std::string_view property);

// Once the globals are read, any thread may use its const members and `types`.
class ModuleBuilder {
 public:
  ModuleBuilder() : types(module) { module.attribute_sets.emplace_back(); }

  void set_layout(std::string_view text, const LayoutChooser& choose_layout);
  const FunctionAttrs* no_attributes() const { return &module.attribute_sets.front(); }
  // Gives a function, whose type is set, its attributes.
  void set_attributes(Global& function, const AttributeList& attributes) const;
  // Checks that the attributes suit a parameter or an argument of this type.
  void check_attributes(const ParamAttrs& attrs, Type type) const;
  // Checks a global whose properties are all set, and fills in what they imply.
  void complete(SymbolId symbol);
  // Of an alias or an ifunc.
  void set_target(Global& global, const Graph& graph, NodeId constant);
  // Checks where an alias or an ifunc leads, once every global is complete.
  void check_target(SymbolId symbol);

  // To add to a global's marks.
  GlobalMarks& marks_of(Global& global);
  // Whether the module's flags say that its debug metadata is of the version that is understood.
  bool has_debug_metadata() const { return module.flag("Debug Info Version") == 3; }
  void add_debug_unit(const DebugNode& unit);

  // May add a global, so that references into the module's table of them lapse.
  SymbolId label(SymbolId function, u32 block_key);
  // None unless label() has made it.
  SymbolId find_label(SymbolId function, u32 block_key) const;
  std::span<const LabelRequest> labels_in(SymbolId function) const;

  IntrinsicInfo intrinsic(SymbolId symbol) const {
    return symbol.index < intrinsics_.size() ? intrinsics_[symbol.index] : IntrinsicInfo();
  }
  // Counts memory and work that the input's size does not bound, against one limit for the module.
  void spend(u64 bytes);

  Module module;
  mutable TypeTable types;
  Arena arena;  // for what the module points to

 private:
  std::vector<IntrinsicInfo> intrinsics_;
  std::vector<SymbolId> alias_ends_;  // where each alias already checked leads in the end
  tsl::robin_map<u64, SymbolId, MixingHash> label_symbols_;
  tsl::robin_map<u32, std::vector<LabelRequest>, MixingHash> labels_;
  u64 spent_ = 0;
};

}  // namespace tessera::read
