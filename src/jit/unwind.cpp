#include "jit/unwind.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace tessera::jit {
namespace {

struct SearchEntry {
  u32 code, description;
};

struct SearchHeader {
  u8 version = 1;
  u8 encodings[3] = {0x1B, 0x03, 0x3B};  // all of four bytes: from the place, plain, and from this header
  i32 frames;
  u32 entries;
};

// An .eh_frame that describes no bytes, for the entries of code that cannot be unwound.
struct EmptyFrames {
  u32 common_length = 12, common_id = 0;
  u8 common[8] = {1, 0, 1, 1};  // the version, no augmentation, and both alignments
  u32 length = sizeof(u32) + 2 * sizeof(Address), to_common = 20;
  Address start = 0, bytes = 0;
  u32 end = 0;
};
static_assert(sizeof(EmptyFrames) <= SearchTable::kLeadBytes);

constexpr size_t kHeaderBytes = kIndexesExceptions ? 0 : sizeof(SearchHeader);
constexpr u32 kCannotUnwind = 1, kIsShortForm = 1U << 31;

u32 word_in(std::string_view bytes, size_t offset) {
  u32 word = 0;
  std::memcpy(&word, &bytes[offset], sizeof word);
  return word;
}

// Gives the offset of each function's record in an .eh_frame. Its third word is the distance to its code.
template <class Visit>
void for_each_frame(std::string_view frames, Visit visit) {
  for (u64 at = 0; at + 3 * sizeof(u32) <= frames.size(); at += u64{sizeof(u32)} + word_in(frames, at))
    if (word_in(frames, at) != 0 && word_in(frames, at + sizeof(u32)) != 0) visit(static_cast<size_t>(at));
}

}  // namespace

size_t count_unwindables(std::string_view section) {
  if (kIndexesExceptions) return section.size() / sizeof(SearchEntry);
  size_t count = 0;
  for_each_frame(section, [&](size_t) { ++count; });
  return count;
}

void list_unwindables(Extent section, std::vector<Unwindable>& functions) {
  const std::string_view bytes(pointer(section.start), section.bytes);
  const auto target = [&](size_t at, unsigned bits) -> Address {
    return section.start + at + sign_extend(word_in(bytes, at), bits);
  };
  if (!kIndexesExceptions)
    return for_each_frame(bytes, [&](size_t at) {
      if (word_in(bytes, at) >= 3 * sizeof(u32) && at + 4 * sizeof(u32) <= bytes.size() &&
          word_in(bytes, at + 3 * sizeof(u32)) != 0)  // one of no bytes would hide the next, at the same address
        functions.push_back({target(at + 2 * sizeof(u32), 32), section.start + at});
    });
  for (size_t at = 0; at + sizeof(SearchEntry) <= bytes.size(); at += sizeof(SearchEntry)) {
    const u32 second = word_in(bytes, at + sizeof(u32));
    const bool is_short = second == kCannotUnwind || (second & kIsShortForm) != 0;
    functions.push_back({target(at, 31) & ~Address{1}, is_short ? 0 : target(at + sizeof(u32), 31), second});
  }
}

size_t SearchTable::bytes_for(size_t code_bytes) { return kHeaderBytes + code_bytes / kGrain * sizeof(SearchEntry); }

SearchTable::SearchTable(Extent code, Address table) : code_(code.start), table_(table) {
  if (kIndexesExceptions) return;
  new (pointer(table - kLeadBytes)) EmptyFrames;
  new (pointer(table)) SearchHeader{.frames = -static_cast<i32>(kLeadBytes + offsetof(SearchHeader, frames)),
                                    .entries = static_cast<u32>(code.bytes / kGrain)};
}

Unwindable SearchTable::nothing_at(size_t index) const {
  const Address empty = table_ - kLeadBytes + offsetof(EmptyFrames, length);
  return {code_ + index * kGrain, kIndexesExceptions ? 0 : empty, kCannotUnwind};
}

void SearchTable::set_entry(size_t index, const Unwindable& function) const {
  SearchEntry& entry = reinterpret_cast<SearchEntry*>(table_ + kHeaderBytes)[index];
  const auto distance = [&](const u32& word, Address to) -> u32 {
    return kIndexesExceptions ? (to - reinterpret_cast<Address>(&word)) & ~kIsShortForm : to - table_;
  };
  entry.description =
      function.description != 0 ? distance(entry.description, function.description) : function.short_form;
  std::atomic_ref(entry.code).store(distance(entry.code, function.code), std::memory_order_relaxed);
}

// The first entry is for any bytes before the first function, and the last function's is repeated to the end.
void SearchTable::set(Extent code, std::span<const Unwindable> functions) {
  const size_t first = (code.start - code_) / kGrain, count = code.bytes / kGrain;
  for (; written_ < first; ++written_) set_entry(written_, nothing_at(written_));
  for (size_t i = 0; i < count; ++i)
    set_entry(first + i,
              i == 0 || functions.empty() ? nothing_at(first + i) : functions[std::min(i, functions.size()) - 1]);
  written_ = std::max(written_, first + count);
}

}  // namespace tessera::jit
