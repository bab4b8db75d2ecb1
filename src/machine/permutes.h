// The shuffles of rules/families/lanes.tess, for the shared search. A table look-up does whatever they cannot.
#pragma once

#include <span>

#include "machine/shuffle_form.h"

namespace tessera {

class Permutes {
 public:
  // Op::Undef stands for one that the target lacks.
  struct Ops {
    Op repeat_lane, zip[2], unzip[2], transpose[2], reverse_in_halves, extract;
  };

  explicit Permutes(const Ops& ops);
  std::span<const ShuffleForm> forms() const { return {forms_.data(), count_}; }

 private:
  template <class Source>
  void add(Op op, Type type, u8 inputs, int unit, Source source, int immediate = ShuffleForm::kNoImmediate);

  std::array<ShuffleForm, 48> forms_ = {};
  size_t count_ = 0;
};

}  // namespace tessera
