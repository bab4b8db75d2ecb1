// The stages of a compilation, by the names that -print-after and -time-passes use.
#pragma once

#include <array>
#include <chrono>
#include <string>

#include "support/bits.h"

namespace tessera {

enum class Stage : u8 { Module, Read, Lower, Place, Select, Simplify, Allocate, Rewrite, Frame, Layout, Emit, Write };

inline constexpr std::array<std::string_view, 12> kStageNames = {"module", "read",     "lower",    "place",
                                                                 "select", "simplify", "allocate", "rewrite",
                                                                 "frame",  "layout",   "emit",     "write"};
inline constexpr size_t kPrintableStages = static_cast<size_t>(Stage::Emit);  // what comes after is the output

using StageSet = u32;
constexpr StageSet stage_bit(Stage stage) { return StageSet{1} << static_cast<unsigned>(stage); }

// Charges one thread's time to stages.
class StageTimer {
 public:
  explicit StageTimer(bool enabled) : enabled_(enabled) { restart(); }

  void restart() {
    if (enabled_) last_ = Clock::now();
  }
  // The time since the last call belongs to `stage`.
  void charge(Stage stage);
  void add(const StageTimer& other);
  std::string report() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  Clock::time_point last_;
  std::array<Clock::duration, kStageNames.size()> totals_{};
};

}  // namespace tessera
