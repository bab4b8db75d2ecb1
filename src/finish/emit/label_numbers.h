// The labels that have a number in the place of an address, since no jump to them may be indirect.
#pragma once

#include <tsl/robin_map.h>

#include "finish/emit/emit.h"

namespace tessera {

struct Contents {
  std::span<const u8> bytes;
  std::span<const DataReloc> relocs;
};

class LabelNumbers {
 public:
  LabelNumbers(const EmittedModule& emitted, Arena& kept);

  // With the numbers among the bytes, and no relocations for them.
  Contents put_into(const Initializer& initializer) const;
  // Code gets a number only as it is lowered, in the label's own function.
  void check_unnumbered(SymbolId symbol) const {
    if (!numbers_.empty() && numbers_.contains(symbol.index)) refuse();
  }

 private:
  [[noreturn]] static void refuse();

  bool big_endian_;
  Arena& kept_;
  tsl::robin_map<u32, i64> numbers_;
};

}  // namespace tessera
