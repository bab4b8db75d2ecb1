// A sequence's last instruction decides how it is entered and left, so sequences grow towards the left. The places
// where equal ones end are neighbours in `ends_`, and each step to the left parts such a group by one more word. A
// group is a candidate at each length where it is about to part, so the work is linear in the text and the longest
// sequence.
//
// The candidate that saves most is taken first. What it takes may lessen another's saving, so each is counted again
// when its turn comes, and waits if it has fallen behind.
#include "finish/outline/repeats.h"

#include <algorithm>
#include <numeric>
#include <queue>

namespace tessera::outline {
namespace {

constexpr u32 kLongest = 48;

class RepeatFinder {
 public:
  RepeatFinder(std::span<const Letter> text, u32 word_count)
      : text_(text), ends_(text.size()), spare_(text.size()), counts_(word_count), is_taken_(text.size()) {}

  std::vector<Repeat> run() {
    std::iota(ends_.begin(), ends_.end(), 0);
    part({.last = static_cast<u32>(ends_.size())});
    std::vector<Repeat> chosen;
    while (!queue_.empty()) {
      Group group = queue_.top();
      queue_.pop();
      Repeat repeat{group.length, free_starts(group)};
      group.saving = saving(group, repeat.starts.size());
      if (group.saving <= 0) continue;
      if (!queue_.empty() && group < queue_.top()) {
        queue_.push(group);
        continue;
      }
      for (const u32 start : repeat.starts) std::fill_n(is_taken_.begin() + start, repeat.length, true);
      chosen.push_back(std::move(repeat));
    }
    return chosen;
  }

 private:
  struct Group {
    i64 saving = 0;
    u32 length = 0;
    u32 first = 0;  // in `ends_`
    u32 last = 0;
    u32 bytes = 0;
    friend auto operator<=>(const Group&, const Group&) = default;
  };

  const Letter& end_of(const Group& group) const { return text_[ends_[group.first]]; }

  // Zero if the sequence that ends there cannot grow.
  u32 next_word(u32 end, u32 length) const {
    const Letter& next = text_[end - length];
    if (length == 0) return next.role == Role::Epilogue ? 0 : next.word;
    return next.role == Role::Plain || (next.role == Role::Epilogue && text_[end].role == Role::Exit) ? next.word : 0;
  }

  bool may_start(u32 end, u32 length) const {
    const Letter& first = text_[end + 1 - length];
    return text_[end].role == Role::Plain ? first.may_call : first.may_jump;
  }

  i64 saving(const Group& group, size_t places) const {
    const Letter& end = end_of(group);
    return static_cast<i64>(places) * (i64{group.bytes} - end.call_bytes) - group.bytes -
           (end.role == Role::Plain ? end.return_bytes : 0);
  }

  // Sorts the group by its next word, by counting.
  void part(const Group& group) {
    const std::span<u32> ends = std::span(ends_).subspan(group.first, group.last - group.first);
    const size_t first_word = seen_.size();
    for (const u32 end : ends)
      if (const u32 word = next_word(end, group.length); counts_[word]++ == 0) seen_.push_back({word, 0});
    u32 at = 0;
    for (auto& [word, count] : std::span(seen_).subspan(first_word)) at += count = std::exchange(counts_[word], at);
    for (const u32 end : ends) spare_[counts_[next_word(end, group.length)]++] = end;
    std::copy_n(spare_.begin(), ends.size(), ends.begin());
    for (const auto& [word, count] : std::span(seen_).subspan(first_word)) counts_[word] = 0;

    const bool stays_whole = seen_.size() == first_word + 1 && seen_.back().first != 0 && group.length < kLongest &&
                             std::ranges::all_of(ends, [&](u32 end) { return may_start(end, group.length + 1); });
    if (group.length != 0 && !stays_whole) offer(group);
    at = group.first;
    for (size_t i = first_word; i < seen_.size() && group.length < kLongest; ++i) {
      const auto [word, count] = seen_[i];
      if (word != 0 && count > 1)
        part({.length = group.length + 1,
              .first = at,
              .last = at + count,
              .bytes = group.bytes + text_[ends_[at] - group.length].bytes});
      at += count;
    }
    seen_.resize(first_word);
  }

  void offer(Group group) {
    group.saving = saving(group, group.last - group.first);
    if (group.saving > 0) queue_.push(group);
  }

  std::vector<u32> free_starts(const Group& group) const {
    std::vector<u32> starts;
    for (const u32 end : std::span(ends_).subspan(group.first, group.last - group.first)) {
      const auto taken = is_taken_.begin() + end + 1;
      if (may_start(end, group.length) && std::find(taken - group.length, taken, true) == taken)
        starts.push_back(end + 1 - group.length);
    }
    std::ranges::sort(starts);
    size_t kept = 0;
    for (const u32 start : starts)
      if (kept == 0 || start >= starts[kept - 1] + group.length) starts[kept++] = start;
    starts.resize(kept);
    return starts;
  }

  std::span<const Letter> text_;
  std::vector<u32> ends_;
  std::vector<u32> spare_;
  std::vector<u32> counts_;                // by word; all zero between calls of `part`
  std::vector<std::pair<u32, u32>> seen_;  // the next words of the groups being parted, and how many have each
  std::vector<u8> is_taken_;
  std::priority_queue<Group> queue_;
};

}  // namespace

std::vector<Repeat> choose_repeats(std::span<const Letter> text, u32 word_count) {
  return RepeatFinder(text, word_count).run();
}

}  // namespace tessera::outline
