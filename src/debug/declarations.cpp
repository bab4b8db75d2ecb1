#include "debug/declarations.h"

namespace tessera::debug {
namespace {

using Kind = DebugNode::Kind;

constexpr u64 kPassByReference = 4, kPassByValue = 5, kNormalConvention = 1, kVirtual = 1;

// Zero if it has no entry.
u16 tag_of(const DebugNode& node) {
  switch (node.kind) {
    case Kind::Subrange: return tag::kSubrange;
    case Kind::Enumerator: return tag::kEnumerator;
    case Kind::FunctionType: return tag::kFunctionType;
    case Kind::Subprogram: return tag::kSubprogram;
    case Kind::Block: return tag::kBlock;
    case Kind::Namespace: return tag::kNamespace;
    case Kind::TypeParameter: return tag::kTypeParameter;
    case Kind::GlobalVariable: return tag::kVariable;
    case Kind::LocalVariable: return node[Number::Argument] != 0 ? tag::kParameter : tag::kVariable;
    case Kind::Module: return tag::kModule;
    case Kind::Label: return tag::kLabel;
    case Kind::Import: return node[Link::Entity] ? node[Number::Tag] : 0;
    case Kind::BasicType: return node[Number::Tag] != 0 ? node[Number::Tag] : u64{tag::kBaseType};
    case Kind::ValueParameter: return node[Number::Tag] != 0 ? node[Number::Tag] : u64{tag::kValueParameter};
    default: return node[Number::Tag];
  }
}

// Equal ones are one node, but each owner needs an entry of its own.
bool is_part(const DebugNode& node) {
  if (node.kind == Kind::DerivedType) return !node.has(debug_flag::kStatic);
  return node.kind == Kind::Subrange || node.kind == Kind::Enumerator || node.kind == Kind::TypeParameter ||
         node.kind == Kind::ValueParameter;
}

bool is_pointer(u16 kind) {
  return kind == tag::kPointer || kind == tag::kReference || kind == tag::kRvalueReference ||
         kind == tag::kMemberPointer;
}

}  // namespace

Entry* Declarations::entry(const DebugNode& node) {
  Entry* result = refer(node);
  while (!unfilled_.empty()) {
    const auto [made, source] = unfilled_.back();
    unfilled_.pop_back();
    fill(*made, *source);
  }
  return result;
}

Entry* Declarations::refer(const DebugNode& node, Entry* parent, unsigned depth) {
  if (node.kind >= Kind::None || depth > kDeepestScope) return nullptr;
  if (has_entry(node)) return entries_[node.size];
  if (node.kind == Kind::BlockFile) return remember(node, refer(node[Link::Scope], nullptr, depth + 1));
  if (tag_of(node) == 0) return nullptr;
  const bool stands_apart = node.kind == Kind::Subprogram && node[Link::Declaration];
  if (parent == nullptr && !stands_apart) parent = refer(node[Link::Scope], nullptr, depth + 1);
  if (has_entry(node)) return entries_[node.size];
  Entry& made = *remember(node, &add(parent != nullptr ? *parent : tree_.unit, node));
  // At once, so that the members keep their order.
  if (node.kind == Kind::CompositeType && made.tag != tag::kVariantPart)
    children(made, node[Link::Elements], depth + 1);
  return &made;
}

Entry* Declarations::remember(const DebugNode& node, Entry* entry) {
  node.size = entries_.size();
  return entries_.emplace_back(entry);
}

Entry& Declarations::add(Entry& parent, const DebugNode& node) {
  return *unfilled_.emplace_back(&tree_.add(parent, tag_of(node)), &node).first;
}

void Declarations::name(Entry& entry, const DebugNode& node) {
  tree_.text(entry, Attribute::Name, node[Link::Name].text());
  if (node[Number::Line] == 0 || !node[Link::File]) return;
  tree_.number(entry, Attribute::File, lines_.number_of(node[Link::File]));
  tree_.number(entry, Attribute::Line, node[Number::Line]);
}

void Declarations::flags(Entry& entry, const DebugNode& node) {
  constexpr std::pair<u64, Attribute> kFlags[] = {
      {debug_flag::kDeclared, Attribute::Declaration},
      {debug_flag::kArtificial, Attribute::Artificial},
      {debug_flag::kExplicit, Attribute::Explicit},
      {debug_flag::kPrototyped, Attribute::Prototyped},
      {debug_flag::kVector, Attribute::GnuVector},
      {debug_flag::kReference, Attribute::Reference},
      {debug_flag::kRvalueReference, Attribute::RvalueReference},
      {debug_flag::kExportsSymbols, Attribute::ExportsSymbols},
      {debug_flag::kNoReturn, Attribute::NoReturn},
      {debug_flag::kEnumClass, Attribute::EnumClass},
  };
  tree_.unless_zero(entry, Attribute::Align, node[Number::Align] / 8);
  const u64 given = node[Number::Flags];
  if (given == 0) return;
  for (const auto& [flag, attribute] : kFlags) tree_.flag(entry, attribute, (given & flag) != 0);
  // The IR counts from private, and DWARF from public.
  tree_.unless_zero(entry, Attribute::Access, -given & debug_flag::kAccess);
}

// The form has no sign, so the debugger takes that from the type.
void Declarations::constant(Entry& entry, Attribute name, const DebugNode& value) {
  if (value.kind != Kind::Constant) return;
  const Form form = value.size <= 8    ? Form::Data1
                    : value.size <= 16 ? Form::Data2
                    : value.size <= 32 ? Form::Data4
                                       : Form::Data8;
  tree_.number(entry, name, value.size == 1 ? value.value & 1 : value.value, form);
}

void Declarations::children(Entry& entry, const DebugNode& list, unsigned depth) {
  for (const DebugField& item : list.items()) {
    if (tag_of(*item.node) == 0) continue;
    if (is_part(*item.node)) {
      add(entry, *item.node);
    } else {
      refer(*item.node, tag_of(*item.node) == tag::kVariantPart ? &entry : nullptr, depth);
    }
  }
}

void Declarations::parameters(Entry& entry, const DebugNode& function_type) {
  const std::span<const DebugField> types = function_type[Link::Elements].items();
  for (size_t i = 1; i < types.size(); ++i) {
    const DebugNode& given = *types[i].node;
    Entry& parameter = tree_.add(entry, given ? tag::kParameter : tag::kMoreParameters);
    type(parameter, given);
    tree_.flag(parameter, Attribute::Artificial, given.has(debug_flag::kArtificial));
    if (i == 1 && given.has(debug_flag::kObjectPointer)) tree_.link(entry, Attribute::ObjectPointer, &parameter);
  }
}

void Declarations::fill(Entry& entry, const DebugNode& node) {
  if (node.kind == Kind::Subprogram) return fill_subprogram(entry, node);
  if (node.kind == Kind::GlobalVariable) return fill_global(entry, node);
  name(entry, node);
  tree_.link(entry, entry.tag == tag::kFriend ? Attribute::Friend : Attribute::Type, refer(node[Link::Type]));
  if (!is_pointer(entry.tag)) flags(entry, node);
  switch (node.kind) {
    case Kind::DerivedType: return fill_derived(entry, node);
    case Kind::CompositeType: return fill_composite(entry, node);
    case Kind::Subrange: return fill_subrange(entry, node);
    case Kind::Import: return tree_.link(entry, Attribute::Import, refer(node[Link::Entity]));
    case Kind::Namespace: return tree_.flag(entry, Attribute::ExportsSymbols, node[Number::IsInline] != 0);
    case Kind::Enumerator:
      return tree_.number(entry, Attribute::Constant,
                          node[Link::Value].kind == Kind::Constant ? node[Link::Value].value : 0,
                          node[Number::IsUnsigned] != 0 ? Form::Unsigned : Form::Signed);
    case Kind::BasicType:
      if (entry.tag != tag::kBaseType) return;
      tree_.number(entry, Attribute::Encoding, node[Number::Encoding], Form::Data1);
      return tree_.number(entry, Attribute::ByteSize, (node[Number::Size] + 7) / 8);
    case Kind::FunctionType: {
      const std::span<const DebugField> types = node[Link::Elements].items();
      if (!types.empty()) type(entry, *types[0].node);
      tree_.flag(entry, Attribute::Prototyped,
                 !node.has(debug_flag::kPrototyped) && (types.size() != 2 || *types[1].node));
      if (node[Number::Convention] > kNormalConvention)
        tree_.number(entry, Attribute::Convention, node[Number::Convention]);
      return parameters(entry, node);
    }
    case Kind::TypeParameter:
    case Kind::ValueParameter:
      tree_.flag(entry, Attribute::IsDefault, node[Number::IsDefault] != 0);
      constant(entry, Attribute::Constant, node[Link::Value]);
      tree_.text(entry, Attribute::GnuTemplateName, node[Link::Value].text());
      // A pack holds no pack.
      if (entry.parent->tag != entry.tag)
        children(entry, entry.tag == tag::kParameterPack ? node[Link::Value] : kNoDebugNode);
      return;
    default: return;
  }
}

void Declarations::fill_derived(Entry& entry, const DebugNode& node) {
  if (node.has(debug_flag::kStatic)) {
    tree_.flag(entry, Attribute::External);
    tree_.flag(entry, Attribute::Declaration, !node.has(debug_flag::kDeclared));
    constant(entry, Attribute::Constant, node[Link::Value]);
  } else if (entry.tag == tag::kMember || entry.tag == tag::kInheritance) {
    fill_member(entry, node);
  } else if (entry.tag == tag::kMemberPointer) {
    tree_.link(entry, Attribute::ContainingType, refer(node[Link::Value]));
  } else if (!is_pointer(entry.tag)) {
    tree_.unless_zero(entry, Attribute::ByteSize, node[Number::Size] / 8);
  }
}

void Declarations::fill_member(Entry& entry, const DebugNode& node) {
  if (node.has(debug_flag::kVirtual)) {
    // The offset counts bytes back from the virtual table's address, to where that holds the base's.
    std::string bytes{op::kDup, op::kDeref, op::kUnsigned};
    object::ByteWriter(bytes, false).unsigned_leb(node[Number::Offset]);
    bytes += {op::kMinus, op::kDeref, op::kPlus};
    tree_.expression(entry, Attribute::MemberLocation, tree_.arena.copy(bytes));
    tree_.number(entry, Attribute::Virtuality, kVirtual);
  } else if (node.has(debug_flag::kBitField)) {
    tree_.number(entry, Attribute::BitSize, node[Number::Size]);
    tree_.number(entry, Attribute::BitOffset, node[Number::Offset]);
  } else {
    tree_.number(entry, Attribute::MemberLocation, node[Number::Offset] / 8);
  }
}

void Declarations::fill_composite(Entry& entry, const DebugNode& node) {
  if (entry.tag == tag::kVariantPart) return fill_variants(entry, node);
  const bool has_size = entry.tag == tag::kArray ? node.has(debug_flag::kVector)
                                                 : !node.has(debug_flag::kDeclared) || entry.tag == tag::kEnumeration;
  if (has_size) tree_.number(entry, Attribute::ByteSize, node[Number::Size] / 8);
  if (node.has(debug_flag::kPassedByValue | debug_flag::kPassedByReference))
    tree_.number(entry, Attribute::Convention, node.has(debug_flag::kPassedByValue) ? kPassByValue : kPassByReference);
  tree_.link(entry, Attribute::ContainingType, refer(node[Link::Holder]));
  children(entry, node[Link::Parameters]);
}

void Declarations::fill_variants(Entry& entry, const DebugNode& node) {
  if (const DebugNode& member = node[Link::Discriminator]; tag_of(member) == tag::kMember)
    tree_.link(entry, Attribute::Discriminant, &add(entry, member));
  for (const DebugField& item : node[Link::Elements].items()) {
    if (tag_of(*item.node) != tag::kMember || item.node->kind != Kind::DerivedType) continue;
    Entry& variant = tree_.add(entry, tag::kVariant);
    constant(variant, Attribute::DiscriminantValue, (*item.node)[Link::Value]);
    add(variant, *item.node);
  }
}

void Declarations::fill_subrange(Entry& entry, const DebugNode& node) {
  constexpr std::pair<Link, Attribute> kBounds[] = {{Link::LowerBound, Attribute::LowerBound},
                                                    {Link::Count, Attribute::Count},
                                                    {Link::UpperBound, Attribute::UpperBound}};
  for (const auto& [link, attribute] : kBounds) {
    const DebugNode& bound = node[link];
    if (bound.kind != Kind::Constant) {
      tree_.link(entry, attribute, refer(bound));
    } else if (link != Link::Count || bound.value >= 0) {
      tree_.number(entry, attribute, bound.value, bound.value < 0 ? Form::Signed : Form::Unsigned);
    }
  }
}

void Declarations::fill_subprogram(Entry& entry, const DebugNode& node) {
  const auto result_of = [](const DebugNode& subprogram) -> const DebugNode& {
    const std::span<const DebugField> types = subprogram[Link::Type][Link::Elements].items();
    return types.empty() ? kNoDebugNode : *types[0].node;
  };
  const DebugNode& declared = node[Link::Declaration];
  const u64 traits = node[Number::Traits];
  tree_.link(entry, Attribute::Specification, refer(declared));
  if (!declared || node[Number::Line] != declared[Number::Line] || &node[Link::File] != &declared[Link::File])
    name(entry, node);
  if (!declared[Link::LinkageName]) tree_.text(entry, Attribute::LinkageName, node[Link::LinkageName].text());
  if (&result_of(node) != &result_of(declared)) type(entry, result_of(node));
  if (!declared) {
    flags(entry, node);
    tree_.flag(entry, Attribute::External, (traits & debug_trait::kLocal) == 0);
    tree_.flag(entry, Attribute::Main, (traits & debug_trait::kMain) != 0);
    tree_.flag(entry, Attribute::Deleted, (traits & debug_trait::kDeleted) != 0);
    if (const u64 convention = node[Link::Type][Number::Convention]; convention > kNormalConvention)
      tree_.number(entry, Attribute::Convention, convention);
  }
  if (const u64 virtuality = traits & debug_trait::kVirtuality; virtuality != 0) {
    std::string slot{op::kUnsigned};
    object::ByteWriter(slot, false).unsigned_leb(node[Number::VirtualIndex]);
    tree_.number(entry, Attribute::Virtuality, virtuality);
    tree_.expression(entry, Attribute::VirtualSlot, tree_.arena.copy(slot));
    tree_.link(entry, Attribute::ContainingType, refer(node[Link::Holder]));
  }
  if ((traits & debug_trait::kDefinition) == 0) {
    tree_.flag(entry, Attribute::Declaration, !node.has(debug_flag::kDeclared));
    parameters(entry, node[Link::Type]);
  }
  // A variable of a block that has no code must not hide another.
  for (const DebugField& item : node[Link::Elements].items())
    if (&(*item.node)[Link::Scope] == &node || item.node->kind == Kind::Import) refer(*item.node);
  children(entry, node[Link::Parameters]);
}

void Declarations::fill_global(Entry& entry, const DebugNode& node) {
  const DebugNode& declared = node[Link::Declaration];
  tree_.link(entry, Attribute::Specification, refer(declared));
  if (!declared) name(entry, node);
  if (&node[Link::Type] != &declared[Link::Type]) type(entry, node[Link::Type]);
  tree_.text(entry, Attribute::LinkageName, node[Link::LinkageName].text());
  tree_.flag(entry, Attribute::External, !declared && node[Number::IsLocal] == 0);
  tree_.flag(entry, Attribute::Declaration, node[Number::IsDefinition] == 0);
  flags(entry, node);
  children(entry, node[Link::Parameters]);
}

}  // namespace tessera::debug
