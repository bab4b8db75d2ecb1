// Writing code to pages on which other threads may be running.
//
// A page on which code may run is never made writable, at its own address or any other. Its bytes are copied to a new
// page, which gets the new code, becomes executable, and then takes its place in one step, by mremap. The pages are
// private, so a forked process keeps its own.
//
// That is several times as slow as changing a page's rights and back. So a page is written in place if no code can run
// on it meanwhile: if it holds none, or if the process has one thread, whose signals then wait.
//
// The kernel never joins a moved page to its neighbours' mapping, and limits the number of mappings. So the pages that
// may begin or end one, the seams, are counted, and when there are too many a whole slab is copied and moved as one.
#pragma once

#include <map>
#include <optional>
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
  // Frees whole pages. A stray jump to them then faults. The last to be freed alone stays in memory for the next write.
  void release(Extent pages);

 private:
  size_t number(Address address) const;
  Address start_of(size_t page) const;
  bool take_spare(size_t first, size_t end);
  void set_apart(size_t page);
  void discard(size_t first, size_t end);
  bool replace(size_t first, size_t end, Address place, std::string_view bytes);
  void add_seams(size_t first, size_t last);
  void mend_worst_slab();

  const Address start_;
  std::vector<bool> is_filled_;  // by the page's number
  std::map<size_t, u64> seams_;  // by the slab's, a bit for each page
  size_t seam_count_ = 0;
  std::optional<size_t> spare_;  // a page of writable zeros
  std::optional<size_t> apart_;  // the last that was written in place
};

}  // namespace tessera::jit
