// Gives every branch of a fragment stream its size, and every label its place.
#pragma once

#include "object/object_file.h"

namespace tessera::object {

struct Code {
  static constexpr u32 kUnbound = ~u32{0};

  std::span<const u8> bytes;
  // Their symbols are numbered as in the stream; a relocation with none refers to the start of this code.
  std::span<Reloc> relocs;
  std::span<const u8> unwind_program;
  std::span<const u32> labels;  // offsets, or kUnbound; these alone are in the scratch arena
  std::span<const ContentChange> contents;
  u32 align = 1;  // the most that the stream asks for
};

// Fills a gap that follows such content.
void pad(const Architecture& architecture, Content content, std::span<u8> bytes);

// Where an unwind step takes effect, and where the one before it did.
struct StepPlace {
  u32 offset;
  u32 previous;
};
// Appends a step to a function's program.
using StepEncoder = void (*)(const Architecture& architecture, StepPlace place, const UnwindStep& step,
                             std::string& program);

// The code will start `skew` bytes past an address that is aligned to Code::align.
Code relax(const Fragments& stream, const Architecture& architecture, StepEncoder encode_step, u32 skew, Arena& scratch,
           Arena& result);

}  // namespace tessera::object
