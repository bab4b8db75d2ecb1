#include "machine/permutes.h"

namespace tessera {

template <class Source>
void Permutes::add(Op op, Type type, u8 inputs, int unit, Source source, int immediate) {
  if (op == Op::Undef) return;
  ShuffleForm& form = forms_[count_++];
  form = {op, type, inputs, static_cast<u8>(unit), {}, static_cast<i16>(immediate)};
  for (int index = 0; index < 16 / unit; ++index) form.source[index] = static_cast<i8>(source(index));
}

Permutes::Permutes(const Ops& ops) {
  for (const int unit : {8, 4, 2, 1}) {
    const int lanes = 16 / unit;
    const Type type = Type::integer(8 * unit).with_lanes(lanes);
    for (int lane = 0; lane < (unit >= 4 ? lanes : 1); ++lane)
      add(
          ops.repeat_lane, type, 1, unit, [=](int) { return lane; }, lane);
    for (const int second : {0, 1}) {
      add(ops.zip[second], type, 2, unit, [=](int i) { return i / 2 + i % 2 * lanes + second * lanes / 2; });
      if (unit == 8) continue;
      add(ops.unzip[second], type, 2, unit, [=](int i) { return 2 * i + second; });
      add(ops.transpose[second], type, 2, unit, [=](int i) { return i - i % 2 + second + i % 2 * lanes; });
    }
    if (unit != 8) add(ops.reverse_in_halves, type, 1, unit, [=](int i) { return i ^ (lanes / 2 - 1); });
  }
  for (int bytes = 1; bytes < 16; ++bytes) {
    const int unit = bytes & -bytes;
    add(
        ops.extract, kI8.with_lanes(16), 2, unit, [=](int i) { return i + bytes / unit; }, bytes);
  }
}

}  // namespace tessera
