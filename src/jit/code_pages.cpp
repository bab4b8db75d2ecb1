#include "jit/code_pages.h"

#include <sys/mman.h>
#include <sys/single_threaded.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>
#include <new>
#include <utility>

#include "jit/reservation.h"

namespace tessera::jit {
namespace {

constexpr size_t kMostSeams = 512;
constexpr int kRunnable = PROT_READ | PROT_EXEC, kWritable = PROT_READ | PROT_WRITE;

// For a process with one thread.
bool write_in_place(Extent pages, Address place, std::string_view bytes) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const bool is_writable = mprotect(pointer(pages.start), pages.bytes, kWritable) == 0;
  if (is_writable) std::memmove(pointer(place), bytes.data(), bytes.size());  // a patch may come from the same code
  const bool is_runnable = mprotect(pointer(pages.start), pages.bytes, kRunnable) == 0;
  __builtin___clear_cache(pointer(place), pointer(place + bytes.size()));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return is_writable && is_runnable;
}

}  // namespace

CodePages::CodePages(Extent all) : start_(all.start), is_filled_(all.bytes / page_bytes()) {
  if (!map_zeros(all.start, all.bytes, PROT_NONE)) throw std::bad_alloc();
}

size_t CodePages::number(Address address) const { return (address - start_) / page_bytes(); }
Address CodePages::start_of(size_t page) const { return start_ + page * page_bytes(); }

// If it fails, nothing has changed.
bool CodePages::replace(size_t first, size_t end, Address place, std::string_view bytes) {
  const size_t size = (end - first) * page_bytes();
  void* const memory = mmap(nullptr, size, kWritable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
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

// Says whether it was among these pages, which are about to change.
bool CodePages::take_spare(size_t first, size_t end) {
  if (!spare_ || *spare_ < first || *spare_ >= end) return false;
  spare_.reset();
  return true;
}

// Most of the time of mprotect goes to cutting a page out of its mapping and joining it again. Advice that the
// neighbours lack, and that means nothing for code, keeps the page that is being filled in a mapping of its own.
void CodePages::set_apart(size_t page) {
  if (apart_ == page) return;
  if (apart_) madvise(pointer(start_of(*apart_)), page_bytes(), MADV_NORMAL);
  madvise(pointer(start_of(page)), page_bytes(), MADV_RANDOM);
  apart_ = page;
}

void CodePages::write(Address place, std::string_view bytes) {
  const size_t first = number(place), end = number(place + bytes.size() - 1) + 1;
  const Extent pages{start_of(first), (end - first) * page_bytes()};
  const size_t filled = std::count(is_filled_.begin() + first, is_filled_.begin() + end, true);
  const bool is_spare = take_spare(first, end) && end - first == 1;
  if (filled == 0) {
    if (!is_spare && !map_zeros(pages.start, pages.bytes, kWritable)) throw std::bad_alloc();
    bytes.copy(pointer(place), bytes.size());
    protect(pages.start, pages.bytes, kRunnable);
  } else if (__libc_single_threaded != 0) {
    set_apart(end - 1);
    if (!write_in_place(pages, place, bytes)) throw std::bad_alloc();
  } else {
    // It is by this call that perf learns of a page with code, since it does not follow mremap.
    if (filled != end - first) protect(pages.start, pages.bytes, kRunnable);
    if (!replace(first, end, place, bytes)) throw std::bad_alloc();
  }
  __builtin___clear_cache(pointer(place), pointer(place + bytes.size()));
  std::fill(is_filled_.begin() + first, is_filled_.begin() + end, true);
  add_seams(first, end - 1);
}

void CodePages::discard(size_t first, size_t end) {
  if (!map_zeros(start_of(first), (end - first) * page_bytes(), PROT_NONE)) return;
  std::fill(is_filled_.begin() + first, is_filled_.begin() + end, false);
  add_seams(first, end - 1);
}

void CodePages::release(Extent pages) {
  const size_t first = number(pages.start), end = number(pages.end());
  take_spare(first, end);
  if (end - first != 1 || mprotect(pointer(pages.start), pages.bytes, kWritable) != 0) return discard(first, end);
  std::memset(pointer(pages.start), 0, pages.bytes);
  is_filled_[first] = false;
  if (const auto earlier = std::exchange(spare_, first)) discard(*earlier, *earlier + 1);
  add_seams(first, first);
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
  take_spare(first, end);
  const bool is_mended = is_empty ? map_zeros(start_of(first), kSlabPages * page_bytes(), PROT_NONE)
                                  : replace(first, end, start_of(first), {});
  if (!is_mended) return;
  seam_count_ -= std::popcount(worst->second);
  seams_.erase(worst);
}

}  // namespace tessera::jit
