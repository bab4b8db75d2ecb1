#include "ir/debug_node.h"

#include <algorithm>

namespace tessera {
namespace {

// By Link and then by Number: the names that text has for each.
constexpr std::string_view kFieldNames[] = {
    "name filename",
    "linkageName",
    "scope",
    "file",
    "directory",
    "producer",
    "type baseType",
    "elements types retainedNodes retainedTypes",
    "vtableHolder containingType",
    "templateParams",
    "discriminator",
    "declaration",
    "unit",
    "value extraData",
    "inlinedAt",
    "count",
    "lowerBound",
    "upperBound",
    "enums",
    "globals",
    "imports",
    "entity var",
    "expr",
    "source",
    "tag",
    "line",
    "column",
    "scopeLine",
    "size",
    "align",
    "offset",
    "encoding",
    "flags",
    "spFlags",
    "cc",
    "virtualIndex",
    "arg",
    "language",
    "emissionKind",
    "isLocal",
    "isDefinition",
    "defaulted",
    "isUnsigned",
    "exportSymbols",
};
static_assert(std::size(kFieldNames) == static_cast<size_t>(Number::End));

constexpr std::string_view take_word(std::string_view& words) {
  const std::string_view word = words.substr(0, words.find(' '));
  words.remove_prefix(std::min(word.size() + 1, words.size()));
  return word;
}

struct NamedField {
  std::string_view name;
  u8 field;
};

constexpr auto kFieldsByName = [] {
  std::array<NamedField, 64> table{};
  size_t count = 0;
  for (u8 field = 0; std::string_view names : kFieldNames) {
    while (!names.empty()) table[count++] = {take_word(names), field};
    ++field;
  }
  std::ranges::sort(table, {}, &NamedField::name);
  return table;
}();

constexpr u8 field_named(std::string_view name) {
  const auto* found = std::ranges::lower_bound(kFieldsByName, name, {}, &NamedField::name);
  return found != kFieldsByName.end() && found->name == name ? found->field : DebugLayout::kAbsent;
}

// `record` has a word for each of its fields, or a dash for one that is of no use here.
constexpr DebugLayout layout(std::string_view name, u8 code, std::string_view record) {
  DebugLayout made{name, code};
  made.places.fill(DebugLayout::kAbsent);
  for (u8 position = 0; !record.empty(); ++position) {
    const std::string_view word = take_word(record);
    if (word == "-") continue;
    made.places.at(made.fields[made.count] = field_named(word)) = made.count;
    made.positions[made.count++] = position;
  }
  return made;
}

}  // namespace

constexpr std::array<DebugLayout, static_cast<size_t>(DebugNode::Kind::None)> kDebugLayouts = {
    layout("DILocation", 7, "- line column scope inlinedAt"),
    layout("DISubrange", 13, "- count lowerBound upperBound"),
    layout("DIEnumerator", 14, "isUnsigned - name value"),
    layout("DIBasicType", 15, "- tag name size - encoding"),
    layout("DIFile", 16, "- filename directory - - source"),
    layout("DIDerivedType", 17, "- tag name file line scope baseType size align offset flags extraData"),
    layout("DICompositeType", 18,
           "- tag name file line scope baseType size align - flags elements - vtableHolder templateParams - "
           "discriminator"),
    layout("DISubroutineType", 19, "- flags types cc"),
    layout("DICompileUnit", 20, "- language file producer - - - - emissionKind enums retainedTypes - globals imports"),
    layout("DISubprogram", 21,
           "- scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags unit "
           "templateParams declaration retainedNodes"),
    layout("DILexicalBlock", 22, "- scope file"),
    layout("DILexicalBlockFile", 23, "- scope file"),
    layout("DINamespace", 24, "exportSymbols scope name"),
    layout("DITemplateTypeParameter", 25, "- name type defaulted"),
    layout("DITemplateValueParameter", 26, "- tag name type defaulted value"),
    layout("DIGlobalVariable", 27,
           "- scope name linkageName file line type isLocal isDefinition declaration templateParams align"),
    layout("DILocalVariable", 28, "- scope name file line type arg flags align"),
    layout("DIImportedEntity", 31, "- tag scope entity line name file"),
    layout("DIModule", 32, "- file scope name"),
    layout("DIGlobalVariableExpression", 37, "- var expr"),
    layout("DILabel", 40, "- scope name file line"),
};

u8 debug_field_named(std::string_view name) { return field_named(name); }

}  // namespace tessera
