// The names by which a module asks things of a code generator. requests.def is the table.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "support/bits.h"

namespace tessera {

struct Request {
  enum class Kind : u8 { Keyword, String, Convention, Collector, Flag, Attachment, Named, System };
  enum class Treatment : u8 {
    Honoured,
    Harmless,       // the code is right without it
    RefusedInBody,  // it changes only the code of a function that has it, so a call or a module of data may have it
    Refused,
  };

  bool is_refused() const { return treatment >= Treatment::RefusedInBody; }
  std::string refusal() const;  // the message

  Kind kind = Kind::Keyword;
  Treatment treatment = Treatment::Harmless;
  u16 number = 0;
  std::string_view name;
};

std::span<const Request> requests_of(Request::Kind kind);
// These give null if the table has no such row.
const Request* find_request(Request::Kind kind, std::string_view name);
const Request* numbered_request(Request::Kind kind, u64 number);

// Throws a refusal if the table says so.
void check_request(Request::Kind kind, std::string_view name);

// Whether an attribute with this value asks for nothing.
bool is_off(std::string_view value);

}  // namespace tessera
