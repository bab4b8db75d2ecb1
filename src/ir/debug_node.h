// Debug metadata. Every node is a row of fields in the order of its bitcode record, and one table says what they are.
//
// The input may link any node to any other, so no access can fail: a field that a node lacks is zero, or no node.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "support/id.h"

namespace tessera {

struct DebugNode;

union DebugField {
  u64 number;
  const DebugNode* node;
};

// The fields that lead to another node.
enum class Link : u8 {
  Name,
  LinkageName,
  Scope,
  File,
  Directory,
  Producer,
  Type,
  Elements,
  Holder,  // of the virtual table
  Parameters,
  Discriminator,
  Declaration,
  Unit,
  Value,
  InlinedAt,
  Count,
  LowerBound,
  UpperBound,
  Enumerations,
  Globals,
  Imports,
  Entity,
  Expression,
  Source,  // the text of a file
  End,
};

enum class Number : u8 {
  Tag = static_cast<u8>(Link::End),
  Line,
  Column,
  ScopeLine,
  Size,  // in bits, as are the next two
  Align,
  Offset,
  Encoding,
  Flags,
  Traits,  // of a subprogram
  Convention,
  VirtualIndex,
  Argument,
  Language,
  Emission,
  IsLocal,
  IsDefinition,
  IsDefault,
  IsUnsigned,
  IsInline,
  End,
};

namespace debug_flag {
enum : u64 {
  kAccess = 3,
  kDeclared = 1 << 2,
  kVirtual = 1 << 5,
  kArtificial = 1 << 6,
  kExplicit = 1 << 7,
  kPrototyped = 1 << 8,
  kObjectPointer = 1 << 10,
  kVector = 1 << 11,
  kStatic = 1 << 12,
  kReference = 1 << 13,
  kRvalueReference = 1 << 14,
  kExportsSymbols = 1 << 15,
  kBitField = 1 << 19,
  kNoReturn = 1 << 20,
  kPassedByValue = 1 << 22,
  kPassedByReference = 1 << 23,
  kEnumClass = 1 << 24,
  kDescribesCalls = 1 << 29,
};
}

namespace debug_trait {
enum : u64 { kVirtuality = 3, kLocal = 4, kDefinition = 8, kMain = 256, kDeleted = 512 };
}

struct DebugNode {
  enum class Kind : u8 {
    // These have the fields that kDebugLayouts lists.
    Location,
    Subrange,
    Enumerator,
    BasicType,
    File,
    DerivedType,
    CompositeType,
    FunctionType,
    Unit,
    Subprogram,
    Block,
    BlockFile,  // only changes the file
    Namespace,
    TypeParameter,
    ValueParameter,
    GlobalVariable,
    LocalVariable,
    Import,
    Module,
    GlobalExpression,
    Label,

    None,
    String,      // `size` characters
    Constant,    // `value`, sign-extended from `size` bits
    Symbol,      // the address of global number `value`
    Local,       // in bitcode: the function's value number `value`
    Tuple,       // `size` nodes
    Expression,  // `size` numbers
  };

  explicit operator bool() const { return kind != Kind::None; }
  const DebugNode& operator[](Link link) const;
  u64 operator[](Number number) const;
  bool has(u64 flag) const { return ((*this)[Number::Flags] & flag) != 0; }
  std::string_view text() const { return kind == Kind::String ? std::string_view(characters, size) : ""; }
  std::span<const DebugField> items() const { return {fields, kind == Kind::Tuple ? size : 0}; }
  std::span<const DebugField> operations() const { return {fields, kind == Kind::Expression ? size : 0}; }

  Kind kind = Kind::None;
  mutable u32 size = 0;  // a node with fields has none, and the writer of DWARF notes its entry's number here
  union {
    i64 value = 0;
    const char* characters;
    DebugField* fields;
  };
};

inline constexpr DebugNode kNoDebugNode;

struct DebugLayout {
  static constexpr u8 kAbsent = 255;
  static bool is_link(u8 field) { return field < static_cast<u8>(Link::End); }

  std::string_view name;  // in text
  u8 code = 0;            // in bitcode
  u8 count = 0;
  std::array<u8, 16> fields{};                            // each is a Link or a Number
  std::array<u8, 16> positions{};                         // in the record
  std::array<u8, static_cast<u8>(Number::End)> places{};  // the reverse of `fields`
};

extern const std::array<DebugLayout, static_cast<size_t>(DebugNode::Kind::None)> kDebugLayouts;

// The Link or Number that text calls so; DebugLayout::kAbsent if it is of no use here.
u8 debug_field_named(std::string_view name);

// Null if the node has no such field.
template <class Field>
DebugField* find_field(const DebugNode& node, Field field) {
  if (node.kind >= DebugNode::Kind::None) return nullptr;
  const u8 place = kDebugLayouts[static_cast<size_t>(node.kind)].places[static_cast<u8>(field)];
  return place == DebugLayout::kAbsent ? nullptr : node.fields + place;
}

inline const DebugNode& DebugNode::operator[](Link link) const {
  const DebugField* field = find_field(*this, link);
  return field != nullptr ? *field->node : kNoDebugNode;
}

inline u64 DebugNode::operator[](Number number) const {
  const DebugField* field = find_field(*this, number);
  return field != nullptr ? field->number : 0;
}

// All that the module as a whole has of it. With no units, there is none.
struct ModuleDebug {
  struct Attachment {
    u32 global;
    const DebugNode* node;  // a variable's GlobalExpression, or a declared function's Subprogram
  };
  std::vector<const DebugNode*> units;
  std::vector<Attachment> attachments;
};

}  // namespace tessera
