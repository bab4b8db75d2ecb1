#include "read/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "support/error.h"

namespace tessera::read {
namespace {

enum CharacterClass : u8 { kBlank = 1, kDigit = 2, kInName = 4 };

constexpr std::array<u8, 256> kClasses = [] {
  std::array<u8, 256> classes{};
  for (const char c : std::string_view(" \t\r\n")) classes[c] = kBlank;
  for (const char c : std::string_view("-$._")) classes[c] = kInName;
  for (char c = '0'; c <= '9'; ++c) classes[c] = kDigit | kInName;
  for (char c = 'a'; c <= 'z'; ++c) classes[c] = classes[c - 'a' + 'A'] = kInName;
  return classes;
}();

bool is(char c, CharacterClass wanted) { return (kClasses[static_cast<u8>(c)] & wanted) != 0; }

u32 number_in(std::string_view name) {
  if (name.empty() || !is(name[0], kDigit) || name.size() > 9) return Token::kNamed;
  u32 number = 0;
  for (const char c : name) {
    if (!is(c, kDigit)) return Token::kNamed;
    number = number * 10 + (c - '0');
  }
  return number;
}

}  // namespace

Lexer::Lexer(std::string_view source, size_t offset, size_t& position)
    : begin_(source.data()), end_(begin_ + source.size()), next_(begin_ + offset), position_(&position) {
  advance();
}

void Lexer::fail_at(const char* at, std::string_view message) const {
  *position_ = at - begin_;
  fail("{}", message);
}

// Gives `at` if no comment starts there.
const char* Lexer::skip_comment(const char* at) const {
  const std::string_view rest(at, end_);
  if (rest.starts_with(';')) return std::find_if(at, end_, [](char c) { return c == '\n' || c == '\r'; });
  if (!rest.starts_with("/*")) return at;
  const size_t close = rest.find("*/", 2);
  if (close == std::string_view::npos) fail_at(at, "this comment has no end");
  return at + close + 2;
}

inline const char* Lexer::skip_blanks(const char* at) const {
  while (at != end_) {
    if (is(*at, kBlank)) {
      ++at;
    } else {
      const char* after = *at == ';' || *at == '/' ? skip_comment(at) : at;
      if (after == at) break;
      at = after;
    }
  }
  return at;
}

char Lexer::peek() const {
  const char* at = skip_blanks(next_);
  return at == end_ ? '\0' : *at;
}

const char* Lexer::closing_quote(const char* opening) const {
  const void* quote = std::memchr(opening + 1, '"', end_ - opening - 1);
  if (quote == nullptr) fail_at(opening, "this string has no end");
  return static_cast<const char*>(quote);
}

inline void Lexer::read_name(const char* at) {
  if (at != end_ && *at == '"') {
    token_.text = {at + 1, closing_quote(at)};
    token_.is_quoted = true;
    next_ = token_.text.end() + 1;
    return;
  }
  const char* stop = at;
  while (stop != end_ && is(*stop, kInName)) ++stop;
  token_.text = {at, stop};
  token_.number = number_in(token_.text);
  next_ = stop;
}

// A token without a sigil.
inline void Lexer::read_bare(const char* at) {
  read_name(at);
  if (next_ != end_ && *next_ == ':') {
    token_.kind = Token::Label;
    ++next_;
  } else if (token_.is_quoted) {
    token_.kind = Token::String;
  } else if (is(*at, kDigit) || *at == '-') {
    token_.kind = Token::Number;
    if (next_ == end_ || *next_ != '+') return;
    for (++next_; next_ != end_ && is(*next_, kDigit);) ++next_;
    token_.text = {at, next_};
    token_.number = Token::kNamed;
  } else if (*at == '$') {
    token_.kind = Token::Comdat;
    read_name(at + 1);
  } else {
    token_.kind = Token::Word;
  }
}

void Lexer::advance() {
  const char* at = skip_blanks(next_);
  token_ = {.start = at};
  if (at == end_) return;
  if (is(*at, kInName) || *at == '"') return read_bare(at);
  next_ = at + 1;
  const bool name_follows = next_ != end_ && is(*next_, kInName);
  token_.kind = static_cast<u8>(*at);
  switch (*at) {
    case '%':
    case '@':
      token_.kind = *at == '%' ? Token::Local : Token::Global;
      read_name(next_);
      if (token_.text.empty() && !(token_.is_quoted && *at == '@')) fail_at(at, "expected a name");
      break;
    case '!':
      if (!name_follows) break;
      token_.kind = Token::Metadata;
      read_name(next_);
      while (next_ != end_ && *next_ == '\\') read_name(next_ + 1);
      break;
    case '+':
      if (!name_follows || !is(*next_, kDigit)) break;
      read_bare(next_);
      token_.text = {at, token_.text.end()};
      token_.number = Token::kNamed;
      break;
    case '#':
      if (!name_follows) break;
      read_name(next_);
      token_.kind = token_.number == Token::kNamed ? Token::DebugRecord : Token::AttributeGroup;
      break;
    default: break;
  }
}

void Lexer::shorten(size_t length) {
  token_.text = token_.text.substr(0, length);
  token_.number = number_in(token_.text);
  next_ = token_.text.end();
}

// The first bracket, quote or possible start of a comment.
inline const char* Lexer::find_any(const char* at, char open, char close) const {
  using Chunk = char __attribute__((vector_size(16)));
  const auto wanted = [&](auto c) { return (c == open) | (c == close) | (c == '"') | (c == ';') | (c == '/'); };
  for (; std::endian::native == std::endian::little && end_ - at >= 16; at += 16) {
    Chunk chunk;
    std::memcpy(&chunk, at, sizeof chunk);
    const auto hits = std::bit_cast<std::array<u64, 2>>(wanted(chunk));
    if ((hits[0] | hits[1]) == 0) continue;
    return at + (hits[0] != 0 ? std::countr_zero(hits[0]) : 64 + std::countr_zero(hits[1])) / 8;
  }
  while (at != end_ && wanted(*at) == 0) ++at;
  return at;
}

void Lexer::skip_group() {
  const char open = *token_.start;
  const char close = open == '(' ? ')' : open == '[' ? ']' : '}';
  const char* at = next_;
  for (size_t depth = 1; depth != 0;) {
    at = find_any(at, open, close);
    if (at == end_) fail_at(token_.start, "this bracket is never closed");
    if (*at == '"') {
      at = closing_quote(at) + 1;
    } else if (*at == open || *at == close) {
      depth += *at++ == open ? 1 : -1;
    } else {
      at = std::max(skip_comment(at), at + 1);
    }
  }
  next_ = at;
  advance();
}

std::string_view unescape(const Token& token, Arena& arena) {
  const std::string_view text = token.text;
  if (!token.is_quoted || (text.find('\\') == std::string_view::npos && text.find('\r') == std::string_view::npos))
    return text;
  char* const result = arena.uninitialised<char>(text.size());
  char* out = result;
  for (const char* at = text.begin(); at != text.end(); ++at) {
    const std::string_view rest(at, text.end());
    u8 byte = 0;
    if (rest.starts_with("\\\\") || rest.starts_with("\r\n")) {
      *out++ = *++at;
    } else if (*at == '\\' && rest.size() >= 3 && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3) {
      *out++ = static_cast<char>(byte);
      at += 2;
    } else {
      *out++ = *at;
    }
  }
  return {result, out};
}

std::string place_in(std::string_view name, std::string_view source, size_t offset) {
  const std::string_view before = source.substr(0, offset);
  return fmt::format("{}:{}:{}", name, std::ranges::count(before, '\n') + 1, offset - before.rfind('\n'));
}

std::string describe_fault(std::string_view name, std::string_view source, size_t offset, std::string_view message) {
  constexpr size_t kContext = 120;  // characters shown on each side of the fault
  const std::string_view before = source.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  const size_t line_end = std::min(source.find_first_of("\r\n", offset), source.size());
  const size_t first = offset - std::min(offset - line_start, kContext);
  std::string line(source.substr(first, std::min(line_end, offset + kContext) - first));
  std::string indent;
  for (size_t i = 0; i < line.size(); ++i) {
    const u8 byte = line[i];
    if ((byte < ' ' && byte != '\t') || byte == 0x7f) line[i] = '?';
    const bool continues_character = (byte & 0xc0) == 0x80;
    if (i < offset - first && !continues_character) indent += byte == '\t' ? '\t' : ' ';
  }
  return fmt::format("{}: error: {}\n{}\n{}^", place_in(name, source, offset), message, line, indent);
}

}  // namespace tessera::read
