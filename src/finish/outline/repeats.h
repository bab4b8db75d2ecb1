// Finds the sequences of instructions that take fewer bytes as functions of their own.
#pragma once

#include <vector>

#include "finish/outline/draft.h"

namespace tessera::outline {

struct Letter {
  u32 word;  // numbered in the order of their first use; zero stays where it is, and ends each function
  Role role;
  u8 bytes;
  u8 call_bytes;  // in its function
  u8 return_bytes;
  bool may_call;  // see Piece
  bool may_jump;
};

struct Repeat {
  u32 length;
  std::vector<u32> starts;  // in rising order
};

// No two of the places overlap. The text starts with a zero.
std::vector<Repeat> choose_repeats(std::span<const Letter> text, u32 word_count);

}  // namespace tessera::outline
