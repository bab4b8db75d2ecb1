// The texts are ASCII, and gen/cpp/rule_texts.py packs them. A byte over 0x80 gives the length of a copy of earlier
// text, and the next two how far back that starts.
#include "machine/rule_texts.h"

#include "support/bits.h"

namespace tessera {

std::string unpack_rule_texts(const char* packed) {
  constexpr unsigned kEnd = 0x80, kShortestCopy = 4;
  const auto next = [&]() -> unsigned { return static_cast<u8>(*packed++); };
  std::string text;
  for (unsigned byte = next(); byte != kEnd; byte = next()) {
    if (byte < kEnd) {
      text += static_cast<char>(byte);
      continue;
    }
    const unsigned high = next(), distance = high << 8 | next();
    for (unsigned left = byte - kEnd - 1 + kShortestCopy; left != 0; --left) text += text[text.size() - distance];
  }
  return text;
}

}  // namespace tessera
