// What object files need to know about a machine.
#pragma once

#include <array>

#include "object/fragments.h"

namespace tessera {

// The facts of the unwind tables' common entry.
struct UnwindBasics {
  u8 code_align;
  i8 data_align;
  u8 return_address;                  // a DWARF register number
  std::span<const UnwindStep> entry;  // the state at a function's first instruction
};

// A call or a jump to a function that is shorter than the usual one, and whose reach linkers do not extend.
struct ShortCall {
  RelocType type = 0;
  u32 reach = 0;          // in bytes
  std::string_view stub;  // a jump to anywhere
  RelocType stub_type = 0;
};

class Architecture {
 public:
  struct Facts {
    u16 elf_machine;
    u32 elf_flags;
    u32 unwind_section_type;
    u8 pointer_bytes;
    bool big_endian;
    UnwindBasics unwind;
    // If the ABI asks for them: the symbols that say what follows them in an executable section, by Content.
    std::array<std::string_view, 3> markers = {};
    u8 least_symbol_align = 1;          // unless a variable states its own
    bool has_addends_in_place = false;  // and not in the relocations; `apply` then adds to what a field holds
    bool has_large_sections = false;    // for the data that a medium code model need not reach quickly
    // If the linkers have one: the relocation for a word with a thread-local variable's offset, and its text.
    std::pair<RelocType, std::string_view> tls_offset = {};
    // Likewise for 32 bits that lead to a function's entry in a linkage table, and its name.
    std::pair<RelocType, std::string_view> stub_distance = {};
    bool marks_conventions = false;        // see Symbol::keeps_vectors
    bool has_odd_compact_symbols = false;  // a function's address says that it is Content::CompactCode
    // The relocations that name the place of another, whose value they complete. A symbol must stand at that place.
    std::span<const RelocType> second_halves = {};
    bool hides_code_distances = false;  // the assembler leaves them to the linker, so none can be a LEB128
    ShortCall short_call = {};          // see finish/emit/short_calls.h
  };

  explicit constexpr Architecture(const Facts& given) : facts(given) {}

  virtual void fill_with_nops(std::span<u8> bytes) const = 0;
  virtual void fill_with_compact_nops(std::span<u8> /*bytes*/) const {}
  // The relocation for data that hold an address or, if `relative`, its distance from themselves; zero if none fits.
  virtual RelocType data_relocation(unsigned bytes, bool relative) const = 0;
  // Whether the relocation's value is only the distance from its field to its referent, once that is in the same
  // section and cannot be preempted. The linker is then not needed.
  virtual bool is_distance(RelocType type) const = 0;
  // Fills in the field of such a relocation; `distance` includes the addend.
  virtual void apply(RelocType type, u8* field, i64 distance) const = 0;
  // Whether the relocation may name a local symbol by its section and an offset.
  virtual bool may_use_section(RelocType type) const = 0;
  // Of a branch that `has_longer`: makes its far form the near one, and gives it the next as its far one.
  virtual void lengthen(Branch& /*forms*/) const {}

  const Facts facts;

 protected:
  ~Architecture() = default;
};

}  // namespace tessera
