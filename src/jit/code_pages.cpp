#include "jit/code_pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "jit/reservation.h"

namespace tessera::jit {
namespace {

constexpr size_t kMostSeams = 512;
constexpr int kRunnable = PROT_READ | PROT_EXEC;

}  // namespace

CodePages::CodePages(Extent all) : start_(all.start), is_filled_(all.bytes / page_bytes()) {
  if (!map_zeros(all.start, all.bytes, PROT_NONE)) throw std::bad_alloc();
}

size_t CodePages::number(Address address) const { return (address - start_) / page_bytes(); }
Address CodePages::start_of(size_t page) const { return start_ + page * page_bytes(); }

// If it fails, nothing has changed.
bool CodePages::replace(size_t first, size_t end, Address place, std::string_view bytes) {
  const size_t size = (end - first) * page_bytes();
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  char* const copy = static_cast<char*>(memory);
  for (size_t page = first; page < end; ++page)
    if (is_filled_[page]) std::memcpy(copy + (page - first) * page_bytes(), pointer(start_of(page)), page_bytes());
  bytes.copy(copy + (place - start_of(first)), bytes.size());
  __builtin___clear_cache(copy, copy + size);
  if (mprotect(copy, size, kRunnable) == 0 &&
      mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, pointer(start_of(first))) != MAP_FAILED)
    return true;
  munmap(copy, size);
  return false;
}

void CodePages::write(Address place, std::string_view bytes) {
  const size_t first = number(place), last = number(place + bytes.size() - 1);
  const size_t size = (last + 1 - first) * page_bytes();
  const auto pages = is_filled_.begin();
  const size_t filled = std::count(pages + first, pages + last + 1, true);
  if (filled == 0) {
    if (!map_zeros(start_of(first), size, PROT_READ | PROT_WRITE)) throw std::bad_alloc();
    bytes.copy(pointer(place), bytes.size());
  }
  // It is by this call that perf learns of a page with code, since it does not follow mremap.
  if (filled != last + 1 - first) protect(start_of(first), size, kRunnable);
  if (filled != 0 && !replace(first, last + 1, place, bytes)) throw std::bad_alloc();
  __builtin___clear_cache(pointer(place), pointer(place + bytes.size()));
  std::fill(pages + first, pages + last + 1, true);
  add_seams(first, last);
}

void CodePages::release(Extent pages) {
  if (!map_zeros(pages.start, pages.bytes, PROT_NONE)) return;
  const size_t first = number(pages.start), end = number(pages.end());
  std::fill(is_filled_.begin() + first, is_filled_.begin() + end, false);
  add_seams(first, end - 1);
}

void CodePages::add_seams(size_t first, size_t last) {
  for (const size_t page : {first, last}) {
    u64& seams = seams_[page / kSlabPages];
    const u64 bit = u64{1} << page % kSlabPages;
    seam_count_ += (seams & bit) == 0;
    seams |= bit;
    if (seam_count_ > kMostSeams) mend_worst_slab();
  }
}

void CodePages::mend_worst_slab() {
  const auto worst = std::ranges::max_element(seams_, {}, [](const auto& slab) { return std::popcount(slab.second); });
  const size_t first = worst->first * kSlabPages, end = first + kSlabPages;
  const bool is_empty = std::count(is_filled_.begin() + first, is_filled_.begin() + end, true) == 0;
  const bool is_mended = is_empty ? map_zeros(start_of(first), kSlabPages * page_bytes(), PROT_NONE)
                                  : replace(first, end, start_of(first), {});
  if (!is_mended) return;
  seam_count_ -= std::popcount(worst->second);
  seams_.erase(worst);
}

}  // namespace tessera::jit
