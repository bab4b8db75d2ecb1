// Charges one thread's time to the passes, and to the work around them, for -time-passes.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace tessera {

class PassTimer {
 public:
  explicit PassTimer(bool enabled) : enabled_(enabled) { restart(); }

  void restart() {
    if (enabled_) last_ = Clock::now();
  }
  // The time since the last call belongs to `name`, which must outlive the timer.
  void charge(std::string_view name) {
    if (enabled_) charge_now(name);
  }
  void add(const PassTimer& other);
  // A row for each name, in the order in which they were first charged.
  std::string report() const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Row {
    std::string_view name;
    Clock::duration time;
  };

  void charge_now(std::string_view name);
  Row& row(std::string_view name);

  bool enabled_;
  Clock::time_point last_;
  std::vector<Row> rows_;
};

}  // namespace tessera
