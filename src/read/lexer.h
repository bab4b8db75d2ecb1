// Splits IR text into tokens. A lexer is cheap to copy, which is how the parser looks ahead.
#pragma once

#include "support/arena.h"

namespace tessera::read {

struct Token {
  // Any other character stands for itself.
  enum Kind : u16 {
    End = 256,
    Word,
    Number,  // an integer or a float
    String,
    Label,           // name:
    Local,           // %name
    Global,          // @name
    Comdat,          // $name
    Metadata,        // !name
    AttributeGroup,  // #number
    DebugRecord,     // #name
  };
  static constexpr u32 kNamed = ~0U;

  u16 kind = End;
  bool is_quoted = false;
  u32 number = kNamed;    // of a name that is all digits
  std::string_view text;  // without its sigil, quotes or colon
  const char* start = nullptr;
};

class Lexer {
 public:
  // `position` is set to the offset of any fault.
  Lexer(std::string_view source, size_t offset, size_t& position);

  const Token& token() const { return token_; }
  size_t offset() const { return token_.start - begin_; }
  void advance();
  // Leaves all but the first `length` characters of a word or a number for the next token, as in `4x` or `i8-1`.
  void shorten(size_t length);
  // The first character of the next token, or zero.
  char peek() const;
  // From an opening (, [ or { to the token after its partner, far faster than by tokens.
  void skip_group();

 private:
  const char* skip_blanks(const char* at) const;
  const char* skip_comment(const char* at) const;
  const char* closing_quote(const char* opening) const;
  const char* find_any(const char* at, char open, char close) const;
  void read_name(const char* at);
  void read_bare(const char* at);
  [[noreturn]] void fail_at(const char* at, std::string_view message) const;

  const char* begin_;
  const char* end_;
  const char* next_;
  size_t* position_;
  Token token_;
};

// What a token's text stands for, with its escapes undone.
std::string_view unescape(const Token& token, Arena& arena);

// "name:line:column: error: message", then the line and a caret.
std::string describe_fault(std::string_view name, std::string_view source, size_t offset, std::string_view message);

// "name:line:column"
std::string place_in(std::string_view name, std::string_view source, size_t offset);

}  // namespace tessera::read
