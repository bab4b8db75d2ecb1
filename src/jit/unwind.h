// The table in which an unwinder looks up loaded code: an .eh_frame_hdr, or on ARM an .ARM.exidx.
//
// Unwinders search it by halves with no lock, so it must stay sorted while it changes, and no entry can move. It has
// one entry for each kGrain bytes of code, and an entry only ever names an address within the extent that owns it.
// So whichever value a search reads from another module's entry, the comparison comes out the same. An entry that was
// never written names the table itself, which lies after all the code.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "jit/host.h"

namespace tessera::jit {

struct Unwindable {
  Address code;
  Address description;  // or zero if ARM's entry holds it
  u32 short_form;       // which is then this
};

// The most functions that an unwind section may describe.
size_t count_unwindables(std::string_view section);
// Of such a section, once it is loaded and relocated.
void list_unwindables(Extent section, std::vector<Unwindable>& functions);

class SearchTable {
 public:
  // What must lie before the table, and its own size.
  static constexpr size_t kLeadBytes = 64;
  static size_t bytes_for(size_t code_bytes);
  // The least code that owns enough entries.
  static size_t code_bytes_for(size_t functions) { return functions == 0 ? 0 : (functions + 1) * kGrain; }

  // `table` is writable zeros.
  SearchTable(Extent code, Address table);

  // `functions` is sorted, and empty for code that is gone.
  void set(Extent code, std::span<const Unwindable> functions);

 private:
  void set_entry(size_t index, const Unwindable& function) const;
  Unwindable nothing_at(size_t index) const;

  const Address code_, table_;
  size_t written_ = 0;  // entries
};

}  // namespace tessera::jit
