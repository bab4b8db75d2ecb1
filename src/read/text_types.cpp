// The parser's tokens, types, attributes and metadata.
#include <charconv>

#include "ir/requests.h"
#include "read/text.h"

namespace tessera::read {
namespace {

// Joining groups copies their attributes.
constexpr size_t kMaxStringAttributes = 1024;

template <class T>
void add_words(Keywords<T>& keywords, std::string_view words, T meaning) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    keywords.emplace(word, meaning);
    words.remove_prefix(std::min(word.size() + 1, words.size()));
  }
}

template <class Number>
Keywords<Number> numbers_of(Request::Kind kind) {
  Keywords<Number> table(2 * requests_of(kind).size());
  for (const Request& request : requests_of(kind)) table.emplace(request.name, static_cast<Number>(request.number));
  return table;
}

const Keywords<Attribute>& attribute_names() {
  static const auto names = numbers_of<Attribute>(Request::Kind::Keyword);
  return names;
}

const Keywords<u16>& convention_names() {
  static const auto names = numbers_of<u16>(Request::Kind::Convention);
  return names;
}

std::optional<u64> whole_number(std::string_view text, int base = 10) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace

Parser::Parser(const TextModule& tables, Builder& builder, size_t offset)
    : tables_(tables),
      module_(tables.context.module),
      types_(tables.context.types),
      builder_(builder),
      arena_(builder.graph().arena),
      lexer_(tables.source, offset, builder.position) {}

Token Parser::take(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_here("expected {}", what);
  const Token taken = token();
  lexer_.advance();
  return taken;
}

u64 Parser::take_unsigned() {
  std::optional<u64> value = token().number;
  if (!at(Token::Number) || token().number == Token::kNamed) {
    if (at(Token::Number) && token().text.ends_with('x')) lexer_.shorten(token().text.size() - 1);
    const bool is_hexadecimal = at(Token::Word) && token().text.starts_with("u0x");
    value = is_hexadecimal      ? whole_number(token().text.substr(3), 16)
            : at(Token::Number) ? whole_number(token().text)
                                : std::nullopt;
  }
  if (!value) fail_here("expected an unsigned integer of at most 64 bits");
  lexer_.advance();
  return *value;
}

void Parser::skip() {
  if (at(Token::End)) fail_here("the input ends too soon");
  if (at('(') || at('[') || at('{'))
    lexer_.skip_group();
  else
    lexer_.advance();
}

SymbolId Parser::skip_item() {
  const SymbolId* global = nullptr;
  for (int angles = 0; angles > 0 || !(at(',') || at(')') || at('}')); skip()) {
    angles += at('<') ? 1 : at('>') ? -1 : 0;
    global = at(Token::Global) ? tables_.globals.find(token(), arena_) : nullptr;
  }
  return global != nullptr ? *global : SymbolId();
}

// The type that the current word names, if it needs no more.
std::optional<Type> Parser::simple_type() const {
  using Other = Type::OtherType;
  static const Keywords<Type> names = {{"void", kVoid},
                                       {"half", kF16},
                                       {"float", kF32},
                                       {"double", kF64},
                                       {"x86_fp80", kF80},
                                       {"fp128", kF128},
                                       {"label", kLabel},
                                       {"metadata", kMetadata},
                                       {"token", Type::other(Other::Token)},
                                       {"bfloat", kBF16},
                                       {"ppc_fp128", Type::other(Other::PpcFp128)},
                                       {"x86_mmx", kI64.with_lanes(1)},
                                       {"x86_amx", Type::other(Other::X86Amx)}};
  const std::string_view word = token().text;
  if (const std::optional<u64> bits = word[0] == 'i' ? whole_number(word.substr(1)) : std::nullopt) {
    if (*bits == 0 || *bits > kMaxIntegerBits) builder_.position = lexer_.offset();
    return TypeTable::integer(*bits);
  }
  const auto found = names.find(word);
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

unsigned Parser::parse_address_space() {
  if (!accept("addrspace")) return 0;
  expect('(');
  // A name stands for one of the data layout's spaces, which are all zero.
  const u64 space = accept(Token::String) ? 0 : take_unsigned();
  expect(')');
  return types_.pointer(space).address_space();
}

Vec<Type> Parser::parse_members(bool packed) {
  Vec<Type> members(arena_);
  expect('{');
  parse_list('}', [&] { members.push_back(parse_type()); });
  if (packed) expect('>');
  return members;
}

Type Parser::named_type(const Token& name) {
  TextModule::NamedType* const* found = tables_.types.find(name, arena_);
  if (found == nullptr) fail_at(name, "the type '%{}' is not defined", name.text);
  TextModule::NamedType& entry = **found;
  if (entry.type) return *entry.type;
  if (entry.started) fail_at(name, "the type '%{}' contains itself", name.text);
  entry.started = true;
  const Lexer resume = lexer_;
  const bool was_in_definition = std::exchange(in_type_definition_, true);
  seek(entry.offset);
  const std::string_view text = name.number == Token::kNamed ? unescape(name, arena_) : "";
  if (accept("opaque")) {
    entry.type = types_.opaque(text);
  } else if (at('{') || (at('<') && lexer_.peek() == '{')) {
    const bool packed = accept('<');
    entry.type = types_.named_structure(text, parse_members(packed), packed);
  } else {
    entry.type = parse_type();
  }
  entry.offset = lexer_.offset();
  in_type_definition_ = was_in_definition;
  lexer_ = resume;
  return *entry.type;
}

Type Parser::parse_base_type() {
  if (accept("ptr")) return at("addrspace") ? Type::pointer(parse_address_space()) : kPointer;
  if (const std::optional<Type> type = at(Token::Word) ? simple_type() : std::nullopt) {
    lexer_.advance();
    return *type;
  }
  if (const size_t sign = at(Token::Word) ? token().text.find('-') : 0; sign != 0 && sign != std::string_view::npos) {
    lexer_.shorten(sign);
    return parse_base_type();
  }
  const Nested nested(*this);
  if (at(Token::Local)) return named_type(take(Token::Local, "a type"));
  if (at('{')) return types_.structure(parse_members(false), false);
  if (accept("target")) {
    skip();
    return Type::other(Type::OtherType::TargetExtension);
  }
  const bool is_array = accept('[');
  if (!is_array && !accept('<')) fail_here("expected a type");
  if (!is_array && at('{')) return types_.structure(parse_members(true), true);
  const bool is_scalable = !is_array && accept("vscale");
  if (is_scalable) expect("x");
  const u64 count = take_unsigned();
  expect("x");
  const Type element = parse_type();
  expect(is_array ? ']' : '>');
  if (is_scalable) return Type::other(Type::OtherType::Scalable);
  return is_array ? types_.array(count, element) : types_.vector(count, element);
}

Type Parser::parse_function_type(Type result) {
  const Nested nested(*this);
  Vec<Type> members(arena_, {result});
  bool variadic = false;
  expect('(');
  parse_list(')', [&] {
    if (variadic) fail_here("expected ')'");
    variadic = accept("...");
    if (!variadic) members.push_back(parse_type());
  });
  return types_.function(members, variadic);
}

// What a typed pointer points to may be the very type that is being defined, so it is passed over unread.
bool Parser::skip_pointee() {
  if (at("ptr")) return false;
  const Lexer start = lexer_;
  int angles = 0;
  do {
    angles += at('<') ? 1 : at('>') ? -1 : 0;
    skip();
  } while (angles > 0 || at('('));
  if (at('*') || at("addrspace")) return true;
  lexer_ = start;
  return false;
}

Type Parser::parse_type() {
  Type type = in_type_definition_ && skip_pointee() ? kI8 : parse_base_type();
  for (;;) {
    if (at('(')) {
      type = parse_function_type(type);
    } else if (at('*') || at("addrspace")) {
      type = Type::pointer(parse_address_space());
      expect('*');
    } else {
      return type;
    }
  }
}

u64 Parser::parse_convention() {
  if (accept("cc")) return take_unsigned();
  if (at(Token::Word) && token().text.starts_with("cc")) {
    if (const std::optional<u64> number = whole_number(token().text.substr(2))) {
      lexer_.advance();
      return *number;
    }
  }
  const u16* number = accept_one_of(convention_names());
  if (number == nullptr && at(Token::Word) && token().text.ends_with("cc"))
    unsupported_here("the calling convention '{}' is not supported", token().text);
  return number != nullptr ? *number : 0;
}

void Parser::parse_attribute_argument(Attribute attribute, u64& number, Type& type) {
  if (attribute == Attribute::Align || attribute == Attribute::AlignStack) {
    const bool is_bracketed = !accept('=') && accept('(');
    number = take_unsigned();
    if (is_bracketed) expect(')');
  } else if (attribute == Attribute::ByVal || attribute == Attribute::Sret || attribute == Attribute::ElementType ||
             attribute == Attribute::InAlloca) {
    expect('(');
    type = parse_type();
    expect(')');
  } else if (attribute == Attribute::Memory) {
    for (expect('('); !accept(')'); skip()) {
      if (at("read") || at("readwrite")) number |= kMemoryReads;
      if (at("write") || at("readwrite")) number |= kMemoryWrites;
    }
  } else if (at('(')) {
    skip();
  }
}

ParamAttrs Parser::parse_param_attributes() {
  ParamAttrs attrs;
  for (;;) {
    if (const Attribute* attribute = accept_one_of(attribute_names())) {
      u64 number = 0;
      Type type;
      parse_attribute_argument(*attribute, number, type);
      apply(attrs, *attribute, number, type);
    } else if (accept(Token::String)) {
      if (accept('=')) take_string();
    } else {
      return attrs;
    }
  }
}

const FunctionAttrs* Parser::parse_function_attributes(FunctionAttrs& storage) {
  const FunctionAttrs* result = nullptr;
  const auto own = [&]() -> FunctionAttrs& {
    if (result != &storage) storage = result != nullptr ? *result : FunctionAttrs();
    result = &storage;
    return storage;
  };
  for (;;) {
    if (at(Token::AttributeGroup)) {
      // As in LLVM, a group that is never defined is empty.
      if (const FunctionAttrs* const* group = tables_.attribute_groups.find(token(), arena_)) {
        if (result == nullptr)
          result = *group;
        else
          join(own(), **group);
      }
      lexer_.advance();
    } else if (at(Token::String)) {
      const std::string_view key = take_string();
      apply(own(), std::string(key), std::string(accept('=') ? take_string() : ""));
    } else if (const Attribute* attribute = at("align") ? nullptr : accept_one_of(attribute_names())) {
      u64 number = 0;
      Type type;
      parse_attribute_argument(*attribute, number, type);
      apply(own(), *attribute, number);
    } else {
      return result;
    }
    if (storage.strings.size() > kMaxStringAttributes)
      fail_here("there are more than {} attributes", kMaxStringAttributes);
  }
}

u8 Parser::parse_flags() {
  static const Keywords<u8> names = [] {
    Keywords<u8> table = {
        {"nnan", kNoNans}, {"nsz", kNoSignedZeros}, {"reassoc", kReassociate}, {"fast", kPoisonFlags}};
    add_words<u8>(table, "nuw exact disjoint nneg", kNoUnsignedWrap);
    add_words<u8>(table, "nsw inbounds", kNoSignedWrap);
    add_words<u8>(table, "ninf arcp contract afn samesign nusw", 0);
    return table;
  }();
  u8 flags = 0;
  while (const u8* flag = accept_one_of(names)) flags |= *flag;
  return flags;
}

MetadataItem Parser::parse_metadata() {
  MetadataItem item;
  accept("distinct");
  if (at(Token::Metadata)) {
    const Token name = take(Token::Metadata, "metadata");
    if (name.number == Token::kNamed) {
      if (!at('(')) fail_here("expected '('");
      skip();
    } else if (const size_t* offset = tables_.tuples.find(name, arena_)) {
      item.tuple = *offset;
    }
  } else if (!accept('!')) {
    fail_here("expected metadata");
  } else if (at('{')) {
    item.tuple = lexer_.offset();
    skip();
  } else {
    item.string = take_string();
  }
  return item;
}

Vec<MetadataItem> Parser::tuple_at(size_t offset) {
  const Lexer resume = lexer_;
  seek(offset + 1);
  Vec<MetadataItem> items(arena_);
  parse_list('}', [&] {
    if (at(Token::Metadata) || at('!') || at("distinct")) return items.push_back(parse_metadata());
    items.push_back({});
    const std::optional<Type> type = at(Token::Word) ? simple_type() : std::nullopt;
    if (type && type->is_integer() && type->bits() <= 64 && lexer_.peek() != '*') {
      const Builder::ConstantScope scope(builder_);
      const Node value = builder_.graph()[parse_typed_value()];
      if (value.op == Op::Const) items.back().integer = value.imm;
    }
    items.back().global = skip_item();
  });
  lexer_ = resume;
  return items;
}

MetadataReader Parser::metadata_reader() {
  return {[this](u64 offset) -> MetadataReader::Items { return tuple_at(offset); }, arena_};
}

}  // namespace tessera::read
