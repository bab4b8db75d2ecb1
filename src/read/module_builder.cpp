#include "read/module_builder.h"

#include "ir/requests.h"
#include "read/initializer.h"
#include "support/error.h"

namespace tessera::read {
namespace {

constexpr u64 kMaxSpentBytes = u64{1} << 30;

u64 label_key(SymbolId function, u32 block_key) { return u64{block_key} << 32 | function.index; }

void check_linkage(const Global& global) {
  const Linkage linkage = global.linkage;
  if (!global.defined && linkage != Linkage::External && linkage != Linkage::ExternWeak)
    fail("'{}' has a linkage that needs a definition", global.name);
  if (global.defined && linkage == Linkage::ExternWeak) fail("'{}' is both extern_weak and defined", global.name);
  if (global.kind != Global::Kind::Variable && (linkage == Linkage::Common || linkage == Linkage::Appending))
    fail("'{}' has a linkage that only a variable can have", global.name);
  if (global.name.find('\0') != std::string::npos) fail("a global's name holds a zero byte");
}

}  // namespace

void check_collector(const Global& function, std::string_view name) {
  if (function.defined && find_request(Request::Kind::Collector, name) == nullptr)
    refuse_property(function, fmt::format("collector \"{}\"", name));
}

void refuse_property(const Global& global, std::string_view property) {
  unsupported("the {} of '{}' is not supported", property, global.name);
}

void ModuleBuilder::set_layout(std::string_view text, const LayoutChooser& choose_layout) {
  module.layout = DataLayout::parse(choose_layout(module.triple, text));
}

void ModuleBuilder::check_attributes(const ParamAttrs& attrs, Type type) const {
  if ((attrs.zero_ext || attrs.sign_ext) && (!type.is_integer() || attrs.zero_ext == attrs.sign_ext))
    fail("zeroext or signext does not suit a value of type {}", module.type_name(type));
  const bool is_in_memory = attrs.byval || attrs.role == ParamAttrs::Role::InAlloca;
  if (!is_in_memory && !attrs.sret && attrs.role != ParamAttrs::Role::SwiftError) return;
  if (!type.is_pointer() || type.is_vector())
    fail("byval, inalloca, swifterror or sret does not suit a value of type {}", module.type_name(type));
  if (is_in_memory && (!types.is_sized(attrs.pointee) || !fits_unsigned(module.alloc_size(attrs.pointee), 30)))
    fail("{} cannot be passed by value", module.type_name(attrs.pointee));
}

void ModuleBuilder::set_attributes(Global& function, const AttributeList& attributes) const {
  const std::vector<Type>& members = module.composite(function.type).members;
  function.attrs = attributes.function != nullptr ? attributes.function : no_attributes();
  function.result_attrs = attributes.result;
  check_attributes(attributes.result, members[0]);
  function.param_attrs.resize(members.size() - 1);
  for (const auto& [parameter, attrs] : attributes.params) {
    if (parameter >= function.param_attrs.size()) fail("'{}' has attributes past its last parameter", function.name);
    check_attributes(attrs, members[parameter + 1]);
    function.param_attrs[parameter] = attrs;
  }
}

void ModuleBuilder::complete(SymbolId symbol) {
  Global& global = module.globals[symbol.index];
  check_linkage(global);
  const bool is_local = global.linkage == Linkage::Internal || global.linkage == Linkage::Private;
  if (is_local) global.visibility = Visibility::Default;
  if (is_local || (global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak))
    global.dso_local = true;
  if (global.kind == Global::Kind::Variable) {
    const bool has_valid_type = types.is_sized(global.type) || (!global.defined && global.type.is_composite() &&
                                                                !types.is(global.type, CompositeType::Kind::Function));
    if (!has_valid_type) fail("the variable '{}' cannot have type {}", global.name, module.type_name(global.type));
    if (global.linkage == Linkage::Appending && !types.is(global.type, CompositeType::Kind::Array))
      fail("the appending variable '{}' is not an array", global.name);
  }
  if (!global.is_intrinsic()) return;
  if (global.defined) fail("the intrinsic '{}' has a body", global.name);
  if (intrinsics_.size() <= symbol.index) intrinsics_.resize(module.globals.size());
  intrinsics_[symbol.index] = classify_intrinsic(global, module);
}

void ModuleBuilder::set_target(Global& global, const Graph& graph, NodeId constant) {
  const std::optional<i64> number = plain_address(graph, constant, module);
  if (number && global.kind == Global::Kind::Alias) {
    marks_of(global).is_absolute = true;
    global.target_offset = *number;
  } else {
    std::tie(global.target, global.target_offset) = symbol_and_offset(graph, constant, module);
  }
}

void ModuleBuilder::check_target(SymbolId symbol) {
  const Global& global = module[symbol];
  alias_ends_.resize(module.globals.size());
  SymbolId end = global.target;
  for (size_t steps = 0; module[end].kind == Global::Kind::Alias; ++steps) {
    if (steps > module.globals.size()) fail("the alias '{}' leads to a cycle", global.name);
    if (!module[end].target) unsupported("the alias '{}' of an absolute symbol is not supported", global.name);
    end = alias_ends_[end.index] ? alias_ends_[end.index] : module[end].target;
  }
  for (SymbolId link = global.target; link != end && !alias_ends_[link.index]; link = module[link].target)
    alias_ends_[link.index] = end;
  const Global& target = module[end];
  const bool is_emitted = target.defined && (target.linkage != Linkage::AvailableExternally ||
                                             global.linkage == Linkage::AvailableExternally);
  if (!is_emitted || target.linkage == Linkage::Common || target.kind == Global::Kind::Label)
    fail("'{}' does not lead to a definition", global.name);
  if (global.kind == Global::Kind::Ifunc && target.kind != Global::Kind::Function)
    fail("the resolver of '{}' is not a function", global.name);
}

GlobalMarks& ModuleBuilder::marks_of(Global& global) {
  GlobalMarks& marks = arena.array(1, *global.marks)[0];
  global.marks = &marks;
  return marks;
}

void ModuleBuilder::add_debug_unit(const DebugNode& unit) {
  if (unit[Number::Emission] != 0) module.debug.units.push_back(&unit);
}

SymbolId ModuleBuilder::label(SymbolId function, u32 block_key) {
  if (module[function].kind != Global::Kind::Function || !module[function].defined)
    fail("blockaddress names '{}', which is not a defined function", module[function].name);
  const auto [entry, is_new] = label_symbols_.try_emplace(label_key(function, block_key), module.globals.size());
  if (is_new) {
    module.globals.push_back({.kind = Global::Kind::Label,
                              .linkage = Linkage::Private,
                              .defined = true,
                              .dso_local = true,
                              .type = kI8,
                              .target = function});
    labels_[function.index].push_back({entry->second, block_key});
  }
  return entry->second;
}

SymbolId ModuleBuilder::find_label(SymbolId function, u32 block_key) const {
  const auto found = label_symbols_.find(label_key(function, block_key));
  return found == label_symbols_.end() ? SymbolId() : found->second;
}

std::span<const LabelRequest> ModuleBuilder::labels_in(SymbolId function) const {
  const auto found = labels_.find(function.index);
  return found == labels_.end() ? std::span<const LabelRequest>() : found->second;
}

void ModuleBuilder::spend(u64 bytes) {
  spent_ += bytes;
  if (spent_ > kMaxSpentBytes) unsupported("the module's data is larger than the limit of 1 GiB");
}

}  // namespace tessera::read
