#include "driver/timer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tessera {

PassTimer::Row& PassTimer::row(std::string_view name) {
  const auto found = std::ranges::find(rows_, name, &Row::name);
  return found != rows_.end() ? *found : rows_.emplace_back(Row{name, {}});
}

void PassTimer::charge_now(std::string_view name) {
  const Clock::time_point now = Clock::now();
  row(name).time += now - std::exchange(last_, now);
}

void PassTimer::add(const PassTimer& other) {
  for (const Row& each : other.rows_) row(each.name).time += each.time;
}

std::string PassTimer::report() const {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  Milliseconds total{};
  for (const Row& each : rows_) total += each.time;
  std::string text = "Time in each pass, summed over threads:\n";
  const auto add_row = [&](std::string_view name, Milliseconds time) {
    text += fmt::format("  {:<14}{:>10.3f} ms{:>7.1f}%\n", name, time.count(), 100 * time / total);
  };
  for (const Row& each : rows_) add_row(each.name, each.time);
  add_row("total", total);
  return text;
}

}  // namespace tessera
