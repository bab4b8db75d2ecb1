// What loading code needs to know about the machine that this process runs on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>

#include "support/bits.h"
#include "support/host_machine.h"

namespace tessera::jit {

using Address = std::uintptr_t;

inline char* pointer(Address address) { return reinterpret_cast<char*>(address); }

// Whether it unwinds by ARM's index, and not by DWARF.
constexpr bool kIndexesExceptions = kHostMachine == EM_ARM;
// A function's address may also say that it is in Thumb.
constexpr Address first_byte(Address function) { return kHostMachine == EM_ARM ? function & ~Address{1} : function; }

// Memory is given out in multiples of this.
constexpr size_t kGrain = 32;

struct Extent {
  Address end() const { return start + bytes; }

  Address start = 0;
  size_t bytes = 0;
};

// Where some bytes will be once they are loaded, and where they are meanwhile.
struct Place {
  Place operator+(size_t offset) const { return {address + offset, bytes + offset}; }

  Address address;
  char* bytes;
};

// Eight bytes that jump, and then the symbol's address, which is also its entry in the global offset table.
// RISC-V's jump is longer, and comes after the address.
constexpr size_t kStubBytes = kHostMachine == EM_RISCV ? 32 : 16;
// Whether a relocation could need one.
constexpr bool may_use_stub(u32 type) {
  return kHostMachine != EM_RISCV || type == R_RISCV_CALL || type == R_RISCV_CALL_PLT || type == R_RISCV_JAL ||
         type == R_RISCV_GOT_HI20;
}

// One relocation to apply.
struct Fixup {
  u32 type;
  Place place;
  Address symbol;
  i64 addend;  // unless the machine keeps it in the place
  bool is_function;
  bool is_far;                           // outside this image
  Address table;                         // from which entries of the global offset table are counted
  Place stub;                            // room for one, unless the symbol is a section's
  std::map<Address, i64>& first_halves;  // the distances that later relocations complete, by their places
};

struct Host {
  std::string_view triple;
  std::string_view features;  // which loaded code needs
  u16 machine;                // ELF's number
  void (*apply)(const Fixup&);
};

// Throws Error on a machine that Tessera has no target for.
const Host& host();

}  // namespace tessera::jit
