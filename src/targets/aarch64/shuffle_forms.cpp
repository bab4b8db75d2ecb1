// What the shuffles of vector.tess do, for the shared search. A table look-up does whatever they cannot.
#include "targets/aarch64/description.h"
#include "targets/aarch64/hooks.h"

namespace tessera::aarch64 {
namespace {

class Forms {
 public:
  Forms() {
    for (const int unit : {8, 4, 2, 1}) {
      const int lanes = 16 / unit;
      const Type type = Type::integer(8 * unit).with_lanes(lanes);
      for (int lane = 0; lane < (unit >= 4 ? lanes : 1); ++lane)
        add(
            op::repeat_lane, type, 1, unit, [=](int) { return lane; }, lane);
      for (const int second : {0, 1}) {
        add(second != 0 ? op::zip2 : op::zip1, type, 2, unit,
            [=](int i) { return i / 2 + i % 2 * lanes + second * lanes / 2; });
        if (unit == 8) continue;
        add(second != 0 ? op::uzp2 : op::uzp1, type, 2, unit, [=](int i) { return 2 * i + second; });
        add(second != 0 ? op::trn2 : op::trn1, type, 2, unit,
            [=](int i) { return i - i % 2 + second + i % 2 * lanes; });
      }
      if (unit != 8) add(op::rev64, type, 1, unit, [=](int i) { return i ^ (lanes / 2 - 1); });
    }
    for (int bytes = 1; bytes < 16; ++bytes) {
      const int unit = bytes & -bytes;
      add(
          op::ext, kI8.with_lanes(16), 2, unit, [=](int i) { return i + bytes / unit; }, bytes);
    }
  }

  std::span<const ShuffleForm> all() const { return {forms_.data(), count_}; }

 private:
  template <class Source>
  void add(Op op, Type type, u8 inputs, int unit, Source source, int immediate = ShuffleForm::kNoImmediate) {
    ShuffleForm& form = forms_[count_++];
    form = {op, type, inputs, static_cast<u8>(unit), {}, static_cast<i16>(immediate)};
    for (int index = 0; index < 16 / unit; ++index) form.source[index] = static_cast<i8>(source(index));
  }

  std::array<ShuffleForm, 48> forms_ = {};
  size_t count_ = 0;
};

}  // namespace

std::span<const ShuffleForm> shuffle_forms() {
  static const Forms forms;
  return forms.all();
}

}  // namespace tessera::aarch64
