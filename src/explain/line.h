// A line of the explorer's page, and what ties it to the others.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "machine/machine.h"

namespace tessera::explain {

// A rule, and one of the instructions that it chose.
struct Cause {
  u16 rule;
  Opcode opcode;
  friend auto operator<=>(Cause, Cause) = default;
};

template <class T>
void add_new(std::vector<T>& to, const std::vector<T>& items) {
  for (const T& item : items)
    if (std::ranges::count(to, item) == 0) to.push_back(item);
}

struct Links {
  void add(const Links& other) {
    add_new(values, other.values);
    add_new(tiles, other.tiles);
    add_new(causes, other.causes);
    if (note.empty()) note = other.note;
    is_spill |= other.is_spill;
  }

  std::vector<u32> values;    // the instructions of the input that it comes from
  std::vector<NodeId> tiles;  // by their roots. The first gives it its colour.
  std::vector<Cause> causes;
  std::string note;  // what no rule explains
  bool is_spill = false;
};

struct Line {
  std::string text;
  Links links = {};
};

}  // namespace tessera::explain
