#include "driver/stages.h"

#include <fmt/core.h>

#include <numeric>
#include <utility>

namespace tessera {

void StageTimer::charge(Stage stage) {
  if (!enabled_) return;
  const Clock::time_point now = Clock::now();
  totals_[static_cast<size_t>(stage)] += now - std::exchange(last_, now);
}

void StageTimer::add(const StageTimer& other) {
  for (size_t i = 0; i < totals_.size(); ++i) totals_[i] += other.totals_[i];
}

std::string StageTimer::report() const {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const Milliseconds total = std::accumulate(totals_.begin(), totals_.end(), Clock::duration());
  std::string text = "Time in each stage, summed over threads:\n";
  const auto add_row = [&](std::string_view name, Milliseconds time) {
    text += fmt::format("  {:<9}{:>10.3f} ms{:>7.1f}%\n", name, time.count(), 100 * time / total);
  };
  for (size_t i = 0; i < totals_.size(); ++i) add_row(kStageNames[i], totals_[i]);
  add_row("total", total);
  return text;
}

}  // namespace tessera
