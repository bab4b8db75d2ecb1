// Writing code to pages on which other threads may be running.
//
// A page that holds code is never made writable, at its own address or any other. Its bytes are copied to a new page,
// which gets the new code, becomes executable, and then takes its place in one step, by mremap. The pages are private,
// so a forked process keeps its own.
//
// The kernel never joins a moved page to its neighbours' mapping, and limits the number of mappings. So the pages that
// may begin or end one, the seams, are counted, and when there are too many a whole slab is copied and moved as one.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "jit/host.h"

namespace tessera::jit {

class CodePages {
 public:
  static constexpr size_t kSlabPages = 64;

  // `all` is whole slabs.
  explicit CodePages(Extent all);

  void write(Address place, std::string_view bytes);  // throws Error
  // Frees whole pages. A stray jump to them then faults.
  void release(Extent pages);

 private:
  size_t number(Address address) const;
  Address start_of(size_t page) const;
  bool replace(size_t first, size_t end, Address place, std::string_view bytes);
  void add_seams(size_t first, size_t last);
  void mend_worst_slab();

  const Address start_;
  std::vector<bool> is_filled_;  // by the page's number
  std::map<size_t, u64> seams_;  // by the slab's, a bit for each page
  size_t seam_count_ = 0;
};

}  // namespace tessera::jit
