// Split DWARF. The entries go to sections that the linker leaves out, in the same file or another, and a skeleton unit
// leads to them. Those sections have no relocations: they name each address by its index in a table that stays behind.
//
// In text only the assembler knows a distance between labels, so a range is given by two indices. But gdb 13 reads a
// location of DWARF 5 only as an index and a length. If those lists belong in another file, they are therefore
// assembled with the code, in a section that the linker leaves out, and copied from there.
#pragma once

#include <tsl/robin_map.h>

#include <utility>

#include "debug/section.h"

namespace tessera::debug {

inline constexpr std::string_view kSplitLocations = ".debug_loclists.dwo", kAssembledLocations = ".split_locations";

// `image` is what the assembler made of `file`, whose split sections go to another.
void copy_assembled_locations(std::string_view image, const object::ObjectFile& file);

class Split {
 public:
  Split(object::ObjectFile& file, unsigned version, bool in_text)
      : home(file.split_debug.file != nullptr ? *file.split_debug.file : file),
        is_text(in_text),
        version_(version),
        addresses_(file, {".debug_addr"}) {
    if (version >= 5) {
      addresses_.integer(0, 4);  // length
      addresses_.integer(version, 2);
      addresses_.byte(addresses_.word);
      addresses_.byte(0);  // no segments
    }
    first_address = addresses_.here();
  }

  static object::Section header(std::string_view name) { return {.name = name, .flags = object::Section::kExcluded}; }

  // With a `type`, the index of a thread-local variable's offset.
  u32 index_of(Address address, RelocType type = 0) {
    const auto [found, is_new] = indices_.try_emplace({address.symbol.index, address.offset}, indices_.size());
    if (is_new) {
      addresses_.relocate({.addend = address.offset, .symbol = address.symbol, .type = type, .bytes = addresses_.word});
      addresses_.integer(0, addresses_.word);
    }
    return found->second;
  }

  void finish() {
    if (version_ >= 5) addresses_.close_length(0);
    addresses_.finish();
  }

  object::ObjectFile& home;  // of the split sections
  const bool is_text;
  Address first_address;

 private:
  using Key = std::pair<u32, i64>;
  struct KeyHash {
    size_t operator()(Key key) const { return ((u64{key.first} * 0x10001 + key.second) * 0x9e3779b97f4a7c15) >> 32; }
  };

  unsigned version_;
  Section addresses_;
  tsl::robin_map<Key, u32, KeyHash> indices_;
};

}  // namespace tessera::debug
