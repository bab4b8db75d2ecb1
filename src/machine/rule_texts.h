#pragma once

#include <string>

namespace tessera {

// Of Target::rule_texts. For each selection rule, from number 1: lines for its place, its proof's status, and its text;
// then a zero.
std::string unpack_rule_texts(const char* packed);

}  // namespace tessera
