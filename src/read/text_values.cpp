// Constants, and the operations that are spelled alike as instructions and as constant expressions.
#include <charconv>

#include "read/text.h"

namespace tessera::read {
namespace {

using Form = Operation::Form;

// The bits of a double in a narrower format, if it holds the same value or NaN payload exactly.
std::optional<u64> narrow(u64 bits, unsigned exponent_bits, unsigned fraction_bits) {
  const u64 sign = bits >> 63 << (exponent_bits + fraction_bits);
  const int exponent = static_cast<int>(bits >> 52 & 0x7ff);
  u64 fraction = bits & low_bits(52);
  if (exponent == 0) return fraction == 0 ? std::optional(sign) : std::nullopt;
  const int highest = (1 << exponent_bits) - 1;
  int field = exponent == 0x7ff ? highest : exponent - 1023 + highest / 2;
  if (exponent != 0x7ff && field >= highest) return std::nullopt;
  unsigned dropped = 52 - fraction_bits;
  if (field <= 0) {
    fraction |= u64{1} << 52;
    dropped += 1 - std::exchange(field, 0);
  }
  if ((fraction & low_bits(dropped)) != 0) return std::nullopt;
  return sign | static_cast<u64>(field) << fraction_bits | fraction >> dropped;
}

std::optional<u64> hexadecimal(std::string_view digits) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, 16);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

std::optional<u64> double_bits(std::string_view text) {
  if (text.starts_with("0x")) return hexadecimal(text.substr(2));
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool is_valid = error == std::errc() && end == text.end() && text.find('.') != std::string_view::npos;
  return is_valid ? std::optional(std::bit_cast<u64>(value)) : std::nullopt;
}

// The low and the high word of a float.
std::pair<std::optional<u64>, std::optional<u64>> float_words(std::string_view text, Type type) {
  if (type == kF80 && text.starts_with("0xK") && text.size() == 23)
    return {hexadecimal(text.substr(7)), hexadecimal(text.substr(3, 4))};
  if (type == kF128 && text.starts_with("0xL") && text.size() >= 35 && text.find_first_not_of('0', 35) == text.npos)
    return {hexadecimal(text.substr(3, 16)), hexadecimal(text.substr(19, 16))};
  if (type.is_short_float() && text.starts_with(type == kF16 ? "0xH" : "0xR") && text.size() <= 7)
    return {hexadecimal(text.substr(3)), 0};
  const std::optional<u64> bits = double_bits(text);
  if (!bits || type.bits() > 64) return {};
  if (type == kBF16) return {narrow(*bits, 8, 7), 0};
  return {type == kF64 ? bits : type == kF32 ? narrow(*bits, 8, 23) : narrow(*bits, 5, 10), 0};
}

// Reads digits into words, least significant first, dropping what does not fit.
bool read_digits(std::string_view digits, unsigned base, std::span<u64> words) {
  for (const char& digit : digits) {
    u64 carry = digit - '0';
    if (carry > 9 && std::from_chars(&digit, &digit + 1, carry, static_cast<int>(base)).ec != std::errc()) return false;
    for (u64& word : words) {
      const u128 product = u128{word} * base + carry;
      word = product;
      carry = product >> 64;
    }
  }
  return !digits.empty();
}

void negate(std::span<u64> words) {
  bool carry = true;
  for (u64& word : words) {
    word = ~word + (carry ? 1 : 0);
    carry = carry && word == 0;
  }
}

}  // namespace

NodeId Parser::local_value(const Token& name, Type) { fail_at(name, "expected a constant"); }

std::optional<BlockRef> Parser::own_block(SymbolId, const Token&) { return std::nullopt; }

SymbolId Parser::global_named(const Token& name) const {
  const SymbolId* symbol = tables_.globals.find(name, arena_);
  if (symbol == nullptr) fail_at(name, "'@{}' is not defined", name.text);
  return *symbol;
}

NodeId Parser::parse_value(Type type) {
  if (!at(Token::Local)) return parse_constant(type);
  const NodeId value = local_value(token(), type);
  lexer_.advance();
  return value;
}

NodeId Parser::parse_integer(Type type) {
  if (!type.is_integer() || type.is_vector()) fail_here("an integer cannot have type {}", module_.type_name(type));
  std::string_view text = token().text;
  u64 storage[kMaxIntegerBits / 64];
  const std::span<u64> words(storage, (type.bits() + 63) / 64);
  std::ranges::fill(words, 0);
  const bool is_negative = text[0] == '-';
  const bool is_hexadecimal = at(Token::Word);
  if (!read_digits(text.substr(is_hexadecimal ? 3 : is_negative ? 1 : 0), is_hexadecimal ? 16 : 10, words))
    fail_here("expected an integer");
  if (is_negative) negate(words);
  if (text[0] == 's') {
    // The highest bit that is set is the sign.
    size_t top = words.size() - 1;
    while (top != 0 && words[top] == 0) --top;
    if (words[top] != 0) {
      words[top] = sign_extend(words[top], std::bit_width(words[top]));
      std::ranges::fill(words.subspan(top + 1), ~u64{0});
    }
  }
  lexer_.advance();
  return builder_.number(type, words);
}

NodeId Parser::parse_float(Type type) {
  const auto [low, high] = float_words(token().text, type);
  if (!low || !high || type.is_vector()) fail_here("this is not exactly a value of type {}", to_string(type));
  lexer_.advance();
  const u64 words[] = {*low, *high};
  return builder_.number(type, words);
}

// Calls `each` with the index and the type of each member of a constant aggregate or vector, once past that type.
template <class Each>
void Parser::parse_members_of(Type type, Each each) {
  const Nested nested(*this);
  const bool is_aggregate = types_.is_aggregate(type);
  if (!is_aggregate && !type.is_vector()) fail_here("expected a value of type {}", module_.type_name(type));
  const CompositeType* aggregate = is_aggregate ? &module_.composite(type) : nullptr;
  const bool is_packed = is_aggregate && aggregate->packed;
  const std::string_view brackets = !is_aggregate ? "<>" : aggregate->kind == CompositeType::Kind::Array ? "[]" : "{}";
  const u64 count = is_aggregate ? aggregate->count : type.lanes();
  if (is_packed) expect('<');
  expect(brackets[0]);
  for (u64 index = 0; index < count; ++index) {
    if (at(brackets[1])) fail_here("a constant of type {} needs more elements", module_.type_name(type));
    if (index != 0) expect(',');
    const Type member = is_aggregate ? aggregate->member(index) : type.element();
    const Token start = token();
    if (parse_type() != member) fail_at(start, "expected an element of type {}", module_.type_name(member));
    each(index, member);
  }
  expect(brackets[1]);
  if (is_packed) expect('>');
}

std::string_view Parser::parse_characters(Type type) {
  const Token start = token();
  const std::string_view characters = take_string();
  if (!types_.is(type, CompositeType::Kind::Array) || module_.composite(type).members[0] != kI8 ||
      module_.composite(type).count != characters.size())
    fail_at(start, "a string of {} bytes cannot have type {}", characters.size(), module_.type_name(type));
  return characters;
}

void Parser::parse_initializer(Type type, u64 offset, InitializerWriter& writer) {
  if (accept("zeroinitializer") || accept("undef") || accept("poison")) return;
  if (accept("c")) return writer.write_bytes(offset, parse_characters(type));
  if (type.is_composite() && !at(Token::Word)) {
    if (!types_.is_sized(type)) fail_here("a value cannot have type {}", module_.type_name(type));
    return parse_members_of(type, [&](u64 index, Type member) {
      parse_initializer(member, offset + module_.member_offset(type, index), writer);
    });
  }
  builder_.position = lexer_.offset();
  Graph& graph = builder_.graph();
  const u32 node_count = graph.nodes.size();
  writer.write(offset, parse_constant(type));
  graph.nodes.resize(node_count);
}

std::pair<SymbolId, Token> Parser::parse_block_address() {
  expect('(');
  const SymbolId function = global_named(take(Token::Global, "a function"));
  expect(',');
  const Token block = take(Token::Local, "a block");
  expect(')');
  return {function, block};
}

NodeId Parser::parse_word_constant(Type type) {
  const Token word = token();
  if (accept("undef") || accept("poison") || accept("none")) return builder_.undefined(type);
  if (accept("zeroinitializer") || (type.is_pointer() && !type.is_vector() && accept("null")))
    return builder_.zero(type);
  if (type == kI1 && (accept("true") || accept("false"))) return builder_.scalar(type, word.text == "true" ? 1 : 0);
  if (word.text.starts_with("u0x") || word.text.starts_with("s0x")) return parse_integer(type);
  const Nested nested(*this);
  const Builder::ConstantScope scope(builder_);
  if (const Operation* operation = accept_operation()) {
    const NodeId value = parse_operation(*operation, true);
    if (builder_.type_of(value) != type) fail_at(word, "expected a value of type {}", module_.type_name(type));
    return value;
  }
  if (accept("splat")) {
    expect('(');
    const NodeId element = parse_typed_value();
    expect(')');
    return builder_.splat(type, element);
  }
  if (accept("c")) {
    Vec<NodeId> bytes(arena_);
    for (const char byte : parse_characters(type)) bytes.push_back(builder_.scalar(kI8, byte));
    return builder_.aggregate(type, bytes);
  }
  if (accept("dso_local_equivalent") || accept("no_cfi")) {
    const NodeId function = builder_.address(global_named(take(Token::Global, "a function")), type);
    return word.text == "no_cfi" ? function : builder_.local_equivalent(function);
  }
  if (accept("blockaddress")) {
    const auto [function, name] = parse_block_address();
    if (const std::optional<BlockRef> block = own_block(function, name)) return builder_.block_address(*block, type);
    const u32* key = tables_.label_keys.find(name, arena_);
    const SymbolId label = key != nullptr ? tables_.context.find_label(function, *key) : SymbolId();
    if (!label) fail_at(word, "a blockaddress is out of place");
    return builder_.address(label, type);
  }
  if (at("ptrauth")) unsupported_here("'ptrauth' is not supported");
  fail_here("expected a value of type {}", module_.type_name(type));
}

NodeId Parser::parse_constant(Type type) {
  if (at(Token::Word)) return parse_word_constant(type);
  if (at(Token::Global)) return builder_.address(global_named(take(Token::Global, "a global")), type);
  if (at(Token::Number)) {
    if (type.kind() == Type::Kind::Other) return builder_.undefined(type);  // which names the type
    return type.is_float() ? parse_float(type) : parse_integer(type);
  }
  const Builder::ConstantScope scope(builder_);
  Vec<NodeId> members(arena_);
  parse_members_of(type, [&](u64, Type member) { members.push_back(parse_constant(member)); });
  return builder_.aggregate(type, members);
}

const Operation* Parser::accept_operation() {
  const auto binary = [](Op op) { return std::pair(kOpNames[static_cast<size_t>(op)], Operation{Form::Binary, op}); };
  const auto cast = [](std::string_view name, CastKind kind) {
    return std::pair(name, Operation{Form::Cast, {}, kind});
  };
  static const Keywords<Operation> operations = {binary(Op::Add),
                                                 binary(Op::Sub),
                                                 binary(Op::Mul),
                                                 binary(Op::UDiv),
                                                 binary(Op::SDiv),
                                                 binary(Op::URem),
                                                 binary(Op::SRem),
                                                 binary(Op::And),
                                                 binary(Op::Or),
                                                 binary(Op::Xor),
                                                 binary(Op::Shl),
                                                 binary(Op::LShr),
                                                 binary(Op::AShr),
                                                 binary(Op::FAdd),
                                                 binary(Op::FSub),
                                                 binary(Op::FMul),
                                                 binary(Op::FDiv),
                                                 binary(Op::FRem),
                                                 cast("trunc", CastKind::Trunc),
                                                 cast("zext", CastKind::ZExt),
                                                 cast("sext", CastKind::SExt),
                                                 cast("fptoui", CastKind::FpToUi),
                                                 cast("fptosi", CastKind::FpToSi),
                                                 cast("uitofp", CastKind::UiToFp),
                                                 cast("sitofp", CastKind::SiToFp),
                                                 cast("fptrunc", CastKind::FpTrunc),
                                                 cast("fpext", CastKind::FpExt),
                                                 cast("ptrtoint", CastKind::PtrToInt),
                                                 cast("inttoptr", CastKind::IntToPtr),
                                                 cast("bitcast", CastKind::Bitcast),
                                                 cast("addrspacecast", CastKind::AddrSpaceCast),
                                                 cast("ptrtoaddr", CastKind::PtrToAddr),
                                                 {"fneg", {Form::Negate}},
                                                 {"freeze", {Form::Freeze}},
                                                 {"icmp", {Form::IntegerCompare}},
                                                 {"fcmp", {Form::FloatCompare}},
                                                 {"select", {Form::Select}},
                                                 {"getelementptr", {Form::ElementPointer}},
                                                 {"extractvalue", {Form::ExtractValue}},
                                                 {"insertvalue", {Form::InsertValue}},
                                                 {"extractelement", {Form::ExtractLane}},
                                                 {"insertelement", {Form::InsertLane}},
                                                 {"shufflevector", {Form::Shuffle}}};
  return accept_one_of(operations);
}

NodeId Parser::parse_operation(const Operation& operation, bool is_constant) {
  static constexpr std::string_view kIntegerPredicates[] = {"eq",  "ne",  "ugt", "uge", "ult",
                                                            "ule", "sgt", "sge", "slt", "sle"};
  static constexpr std::string_view kFloatPredicates[] = {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                                          "uno",   "ueq", "ugt", "uge", "ult", "ule", "une", "true"};
  const auto take_predicate = [&](std::span<const std::string_view> names) -> u64 {
    for (size_t i = 0; i < names.size(); ++i)
      if (accept(names[i])) return i;
    fail_here("expected a comparison's predicate");
  };
  const u8 flags = parse_flags();
  u64 predicate = 0;
  if (operation.form == Form::IntegerCompare) predicate = kIntegerEqual + take_predicate(kIntegerPredicates);
  if (operation.form == Form::FloatCompare) predicate = take_predicate(kFloatPredicates);
  if (is_constant && accept("inrange")) skip();
  if (is_constant) expect('(');
  const NodeId result = operation.form == Form::ElementPointer
                            ? parse_element_pointer(flags, is_constant)
                            : parse_operands(operation, predicate, flags, is_constant);
  if (is_constant) expect(')');
  return result;
}

NodeId Parser::parse_element_pointer(u8 flags, bool is_constant) {
  const Type element = parse_type();
  expect(',');
  const NodeId base = parse_typed_value();
  Vec<NodeId> indices(arena_);
  while (accept_comma()) {
    if (is_constant) accept("inrange");
    indices.push_back(parse_typed_value());
  }
  return builder_.element_pointer(element, base, indices, (flags & kNoSignedWrap) != 0);
}

Vec<u64> Parser::parse_path() {
  Vec<u64> path(arena_);
  while (accept_comma()) path.push_back(take_unsigned());
  return path;
}

NodeId Parser::parse_operands(const Operation& operation, u64 predicate, u8 flags, bool is_constant) {
  const NodeId first = parse_typed_value();
  switch (operation.form) {
    case Form::Negate: return builder_.negate(first, flags);
    case Form::Freeze: return builder_.freeze(first);
    case Form::ExtractValue: return builder_.extract_value(first, parse_path());
    case Form::Cast: expect("to"); return builder_.cast(operation.cast, first, parse_type(), flags);
    default: break;
  }
  expect(',');
  const bool shares_type =
      operation.form == Form::Binary || operation.form == Form::IntegerCompare || operation.form == Form::FloatCompare;
  const NodeId second = shares_type && !is_constant ? parse_value(builder_.type_of(first)) : parse_typed_value();
  switch (operation.form) {
    case Form::Binary: return builder_.binary(operation.op, first, second, flags);
    case Form::IntegerCompare:
    case Form::FloatCompare: return builder_.compare(predicate, first, second, flags);
    case Form::InsertValue: return builder_.insert_value(first, second, parse_path());
    case Form::ExtractLane: return builder_.extract_lane(first, second);
    default: break;
  }
  expect(',');
  const NodeId third = parse_typed_value();
  if (operation.form == Form::Select) return builder_.select(first, second, third, flags);
  return operation.form == Form::Shuffle ? builder_.shuffle(first, second, third)
                                         : builder_.insert_lane(first, second, third);
}

}  // namespace tessera::read
