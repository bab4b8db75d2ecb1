// The memory of one loaded object. All objects of the process share pages, and no page is ever writable and executable.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "jit/host.h"
#include "jit/unwind.h"

namespace tessera::jit {

enum Part : u8 { kCode, kConstants, kData, kParts };

class Region;

// Its parts are within 2 GiB of each other. The data is writable zeros, and the other two are written whole.
class Memory {
 public:
  struct Need {
    u64 bytes = 0, align = 1;
  };
  using Needs = std::array<Need, kParts>;

  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  void allocate(Needs needs);  // throws Error

  Extent operator[](Part part) const { return {starts_[part], bytes_[part]}; }
  bool holds(Address address) const;  // or ends there

  void write_constants(std::string_view bytes) const;
  // `functions` is sorted.
  void write_code(std::string_view bytes, std::span<const Unwindable> functions) const;
  // Other threads see all of the old bytes or all of the new.
  void patch_code(Address place, std::string_view bytes) const;
  // No later code will have this code's addresses.
  void keep_addresses() { keeps_addresses_ = true; }

 private:
  Region* region_ = nullptr;
  Address starts_[kParts] = {};
  u32 bytes_[kParts] = {};
  bool keeps_addresses_ = false;
};

}  // namespace tessera::jit
