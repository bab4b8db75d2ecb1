// A region is one reservation: code, its search table, constants and data, in that order. There are few, since each is
// larger than the last, and they stay for good. A page goes back to the system as soon as nothing is on it, except
// that each part keeps the last that was freed alone: the next module would only fault it in again.
// Free data is all zeros.
#include "jit/memory.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "jit/code_pages.h"
#include "jit/extents.h"
#include "jit/reservation.h"
#include "support/error.h"

namespace tessera::jit {
namespace {

Address page_start(Address address) { return address & ~(page_bytes() - 1); }
Address page_end(Address address) { return align_up(address, page_bytes()); }

struct RegionPlan {
  std::array<Extent, kParts> parts;
  Address table;
};

// Reserves room for `needs`, and for more where that keeps all within reach.
RegionPlan reserve_region(const Memory::Needs& needs, size_t earlier) {
  constexpr u64 kLeast = 8 << 20, kMost = sizeof(Address) == 8 ? 256 << 20 : 32 << 20;
  constexpr u64 kReach = kIndexesExceptions ? 1U << 30 : 1U << 31;
  for (const u64 usual : {std::min(kLeast << std::min<size_t>(2 * earlier, 8), kMost), u64{0}}) {
    std::array<u64, kParts> sizes{};
    for (const Part part : {kCode, kConstants, kData})
      sizes[part] =
          align_up(std::max(needs[part].bytes + needs[part].align, usual), CodePages::kSlabPages * page_bytes());
    if (sizes[kCode] >= kReach) break;
    const size_t table = sizes[kCode] + SearchTable::kLeadBytes, table_bytes = SearchTable::bytes_for(sizes[kCode]);
    const u64 constants = align_up(table + table_bytes, page_bytes()), data = constants + sizes[kConstants];
    if (data + sizes[kData] >= kReach) continue;
    const Address start = reserve(data + sizes[kData], table, table_bytes);
    const auto extent = [&](u64 offset, Part part) { return Extent(start + offset, sizes[part]); };
    const RegionPlan plan{{extent(0, kCode), extent(constants, kConstants), extent(data, kData)}, start + table};
    if (!map_zeros(plan.parts[kCode].end(), constants - sizes[kCode], PROT_READ | PROT_WRITE) ||
        !map_zeros(start + constants, sizes[kConstants], PROT_READ) ||
        !map_zeros(start + data, sizes[kData], PROT_READ | PROT_WRITE))
      throw std::bad_alloc();
    return plan;
  }
  fail("a module of over {} GiB cannot be loaded", kReach >> 30);
}

}  // namespace

class Region {
 public:
  explicit Region(const RegionPlan& plan)
      : code(plan.parts[kCode]),
        table(plan.parts[kCode], plan.table),
        free_{Extents(plan.parts[kCode]), Extents(plan.parts[kConstants]), Extents(plan.parts[kData])} {}

  // All or nothing.
  bool take(const Memory::Needs& needs, Address (&starts)[kParts]) {
    for (size_t part = 0; part < kParts; ++part) {
      const auto start = needs[part].bytes != 0 ? free_[part].take(needs[part].bytes, needs[part].align) : Address{0};
      starts[part] = start.value_or(0);
      if (start && page_start(*start) <= spare_[part] && spare_[part] < *start + needs[part].bytes) spare_[part] = 0;
      if (start) continue;
      while (part-- > 0)
        if (starts[part] != 0) free_[part].give_back(Extent(starts[part], needs[part].bytes));
      return false;
    }
    return true;
  }

  void give_back(Part part, Extent extent, bool is_reused) {
    const Extent free = is_reused ? free_[part].give_back(extent) : extent;
    const Address first = std::max(page_start(extent.start), page_end(free.start));
    const Address end = std::min(page_end(extent.end()), page_start(free.end()));
    if (part == kCode) {
      table.set(extent, {});
      if (first < end) code.release({first, end - first});
      return;
    }
    const bool is_released = first < end && release(part, {first, end - first});
    if (part == kConstants) return;
    const auto clear = [](Address from, Address to) { std::memset(pointer(from), 0, from < to ? to - from : 0); };
    clear(extent.start, is_released ? first : extent.end());
    if (is_released) clear(end, extent.end());
  }

  CodePages code;
  SearchTable table;

 private:
  // Says whether they are now zeros. The call fails in a process whose memory is locked.
  bool release(Part part, Extent pages) {
    if (pages.bytes != page_bytes()) return madvise(pointer(pages.start), pages.bytes, MADV_DONTNEED) == 0;
    if (const Address earlier = std::exchange(spare_[part], pages.start))
      madvise(pointer(earlier), page_bytes(), MADV_DONTNEED);
    return false;
  }

  std::array<Extents, kParts> free_;
  Address spare_[kParts] = {};  // a page of constants and one of data, on which nothing is; or zero
};

namespace {

struct Regions {
  std::mutex mutex;  // for all that is in them too
  std::vector<std::unique_ptr<Region>> all;
};

// It is never freed, since destructors that run at exit may need it.
Regions& regions() {
  static Regions* const made = [] {
    const auto unlock = [] { regions().mutex.unlock(); };
    pthread_atfork([] { regions().mutex.lock(); }, unlock, unlock);
    return new Regions;
  }();
  return *made;
}

}  // namespace

void Memory::allocate(Needs needs) {
  for (Need& need : needs) need.bytes = align_up(need.bytes, kGrain);
  std::unique_lock lock(regions().mutex);
  auto& all = regions().all;
  for (size_t i = 0; region_ == nullptr; ++i) {
    if (i == all.size()) {
      lock.unlock();  // since the dynamic linker has a lock too, under which a library may add a module
      auto region = std::make_unique<Region>(reserve_region(needs, i));
      lock.lock();
      all.push_back(std::move(region));
    }
    if (all[i]->take(needs, starts_)) region_ = all[i].get();
  }
  for (const Part part : {kCode, kConstants, kData}) bytes_[part] = needs[part].bytes;
}

Memory::~Memory() {
  if (region_ == nullptr) return;
  const std::lock_guard lock(regions().mutex);
  try {
    for (const Part part : {kCode, kConstants, kData})
      if (bytes_[part] != 0) region_->give_back(part, (*this)[part], part != kCode || !keeps_addresses_);
  } catch (const std::bad_alloc&) {  // there is no room to note that it is free, so it stays taken
  }
}

bool Memory::holds(Address address) const {
  const auto is_in = [&](Part part) { return bytes_[part] != 0 && address - starts_[part] <= bytes_[part]; };
  return is_in(kCode) || is_in(kConstants) || is_in(kData);
}

// Others can still read the pages meanwhile.
void Memory::write_constants(std::string_view bytes) const {
  if (bytes.empty()) return;
  const Address first = page_start(starts_[kConstants]), end = page_end(starts_[kConstants] + bytes.size());
  const std::lock_guard lock(regions().mutex);
  protect(first, end - first, PROT_READ | PROT_WRITE);
  bytes.copy(pointer(starts_[kConstants]), bytes.size());
  protect(first, end - first, PROT_READ);
}

void Memory::write_code(std::string_view bytes, std::span<const Unwindable> functions) const {
  if (bytes.empty()) return;
  const std::lock_guard lock(regions().mutex);
  region_->code.write(starts_[kCode], bytes);
  region_->table.set((*this)[kCode], functions);
}

void Memory::patch_code(Address place, std::string_view bytes) const {
  if (bytes.empty()) return;
  const std::lock_guard lock(regions().mutex);
  region_->code.write(place, bytes);
}

}  // namespace tessera::jit
