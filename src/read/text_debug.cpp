// Debug metadata in text. Words and fields that are not known are passed over, since each LLVM adds some.
#include <charconv>

#include "read/debug_words.h"
#include "read/text.h"

namespace tessera::read {
namespace {

using Kind = DebugNode::Kind;

DebugNode list_of(Kind kind, std::span<const DebugField> items, Arena& kept) {
  return {.kind = kind, .size = static_cast<u32>(items.size()), .fields = kept.copy(items).data()};
}

// Text leaves out a tag that is the usual one.
u64 usual_tag(Kind kind) {
  return kind == Kind::BasicType        ? debug_word("DW_TAG_base_type").value_or(0)
         : kind == Kind::ValueParameter ? debug_word("DW_TAG_template_value_parameter").value_or(0)
                                        : 0;
}

}  // namespace

const DebugNode& Parser::parse_debug_node(Arena& kept) {
  if (at(Token::Metadata) && token().number != Token::kNamed) {
    DebugNode* const* known = tables_.debug_nodes.find(take(Token::Metadata, "metadata"), arena_);
    return known != nullptr ? **known : kNoDebugNode;
  }
  const DebugNode made = parse_debug_contents(kept);
  return made ? kept.array(1, made)[0] : kNoDebugNode;
}

DebugNode Parser::parse_debug_contents(Arena& kept) {
  const Nested nested(*this);
  accept("distinct");
  if (at(Token::Metadata)) return parse_specialised_node(kept);
  const bool is_marked = accept('!');
  if (at(Token::String)) {
    const std::string_view text = unescape(take(Token::String, "a string"), kept);
    return {.kind = Kind::String, .size = static_cast<u32>(text.size()), .characters = text.data()};
  }
  if (at(Token::Number)) return {Kind::Constant, 64, {static_cast<i64>(parse_debug_number())}};
  if (!is_marked) return parse_debug_constant();
  Vec<DebugField> items(arena_);
  expect('{');
  parse_list('}', [&] { items.push_back({.node = &parse_debug_node(kept)}); });
  return list_of(Kind::Tuple, items, kept);
}

// A type and a value. No node of the graph outlasts it.
DebugNode Parser::parse_debug_constant() {
  DebugNode made;
  const std::optional<Type> type = at("ptr") ? Type::pointer() : at(Token::Word) ? simple_type() : std::nullopt;
  if (type) lexer_.advance();
  if (type && at(Token::Global)) {
    if (const SymbolId* symbol = tables_.globals.find(token(), arena_)) made = {Kind::Symbol, 0, {symbol->index}};
  } else if (type && type->is_pointer()) {
    if (at("null")) made = {Kind::Constant, module_.layout.pointer_bits};
  } else if (type && (type->is_integer() || type->is_float()) && type->bits() <= 64 &&
             (at(Token::Number) || at("true") || at("false"))) {
    Graph& graph = builder_.graph();
    const u32 count = graph.nodes.size();
    made = {Kind::Constant, type->bits(), {graph[parse_constant(*type)].imm}};
    graph.nodes.resize(count);
  }
  skip_item();
  return made;
}

u64 Parser::parse_debug_number() {
  u64 sum = 0;
  do {
    const std::string_view text = token().text;
    if (at(Token::Number)) {
      u64 size = 0;
      std::from_chars(text.begin() + (text[0] == '-' ? 1 : 0), text.end(), size);
      sum |= text[0] == '-' ? -size : size;
    } else if (at(Token::Word)) {
      sum |= debug_word(text).value_or(0);
    } else {
      skip_item();
      break;
    }
    lexer_.advance();
  } while (accept('|'));
  return sum;
}

DebugNode Parser::parse_specialised_node(Arena& kept) {
  const std::string_view name = take(Token::Metadata, "metadata").text;
  const auto* layout = std::ranges::find(kDebugLayouts, name, &DebugLayout::name);
  if (!at('(')) fail_here("expected '('");
  if (name == "DIExpression") {
    Vec<DebugField> operations(arena_);
    expect('(');
    parse_list(')', [&] { operations.push_back({parse_debug_number()}); });
    return list_of(Kind::Expression, operations, kept);
  }
  if (layout == kDebugLayouts.end()) {
    skip();
    return {};
  }
  const DebugNode node{.kind = static_cast<Kind>(layout - kDebugLayouts.begin()),
                       .fields = kept.array<DebugField>(layout->count).data()};
  for (unsigned i = 0; i < layout->count; ++i)
    if (DebugLayout::is_link(layout->fields[i])) node.fields[i].node = &kNoDebugNode;
  if (DebugField* tag = find_field(node, Number::Tag)) tag->number = usual_tag(node.kind);
  expect('(');
  parse_list(')', [&] {
    const u8 which = debug_field_named(take(Token::Label, "a field's name").text);
    DebugField* field = which == DebugLayout::kAbsent ? nullptr : find_field(node, which);
    if (field == nullptr)
      skip_item();
    else if (DebugLayout::is_link(which))
      field->node = &parse_debug_node(kept);
    else
      field->number = parse_debug_number();
  });
  return node;
}

std::span<DebugOperand> BodyDebugParser::parse_operands() {
  Vec<DebugOperand> operands(arena_);
  const auto parse_one = [&] {
    // The name of a local is the last token, and a type that is itself a name is never the only one.
    const Lexer start = parser_.lexer();
    Token last;
    for (int angles = 0; angles > 0 || !(parser_.at(',') || parser_.at(')')); parser_.skip()) {
      last = parser_.token();
      angles += parser_.at('<') ? 1 : parser_.at('>') ? -1 : 0;
    }
    if (last.kind == Token::Local) {
      names_.push_back(last);
      return operands.push_back({NodeId(names_.size() - 1)});
    }
    parser_.lexer() = start;
    const DebugNode& given = parser_.parse_debug_node(kept_);
    operands.push_back({.constant = given.kind == Kind::Constant ? &given : nullptr});
  };
  if (parser_.at(Token::Metadata) && parser_.token().text == "DIArgList") {
    parser_.skip();
    parser_.expect('(');
    parser_.parse_list(')', parse_one);
  } else {
    parse_one();
  }
  return operands.slice(0, operands.size());
}

void BodyDebugParser::parse_record(DebugRecord::Kind kind) {
  DebugRecord record{kind, graph_.schedule.size()};
  unsigned argument = kind == DebugRecord::Kind::Label ? 1 : 0;
  parser_.expect('(');
  parser_.parse_list(')', [&] {
    is_intrinsic_ = parser_.accept("metadata");
    const bool is_last = argument >= (kind == DebugRecord::Kind::Label ? 2 : kind == DebugRecord::Kind::Assign ? 6 : 3);
    if (is_last) return void(record.inlined_at = &parser_.parse_debug_node(kept_)[Link::InlinedAt]);
    switch (argument++) {
      case 0: record.operands = parse_operands(); break;
      case 1: record.subject = &parser_.parse_debug_node(kept_); break;
      case 2: record.expression = &parser_.parse_debug_node(kept_); break;
      case 4: record.address = parse_operands(); break;
      case 5: record.address_expression = &parser_.parse_debug_node(kept_); break;
      default: parser_.skip_item();
    }
  });
  graph_.source_map.records.push_back(record);
}

void BodyDebugParser::parse_location() {
  const SourceLocation location = SourceLocation::of(parser_.parse_debug_node(kept_));
  if (is_intrinsic_) graph_.source_map.records.back().inlined_at = location.inlined_at;
  graph_.source_map.locate(first_node_, graph_.schedule.size(), location);
}

void BodyDebugParser::finish(const DebugNode& subprogram, const std::function<NodeId(const Token&)>& value_named) {
  graph_.source_map.subprogram = &subprogram;
  for (const DebugRecord& record : graph_.source_map.records)
    for (const std::span<DebugOperand> list : {record.operands, record.address})
      for (DebugOperand& operand : list)
        if (operand.node) operand.node = value_named(names_[operand.node.index]);
}

}  // namespace tessera::read
