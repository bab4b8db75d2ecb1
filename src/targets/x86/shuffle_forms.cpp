#include "targets/x86/shuffle_forms.h"

#include "mode.h"

namespace tessera::TESSERA_MODE {
namespace {

constexpr i8 kZero = ShuffleForm::kZero;
constexpr Type kBytes = kI8.with_lanes(16), kWords = kI16.with_lanes(8), kDwords = kI32.with_lanes(4),
               kQwords = kI64.with_lanes(2), kFloats = kF32.with_lanes(4);

// A form whose unit N is unit `source(N)`.
template <class Source>
constexpr ShuffleForm fixed(Op op, Type type, u8 inputs, int unit, Source source) {
  ShuffleForm form{.op = op, .type = type, .inputs = inputs, .unit = static_cast<u8>(unit), .source = {}};
  for (int index = 0; index < 16 / unit; ++index) form.source[index] = static_cast<i8>(source(index));
  return form;
}

constexpr ShuffleForm choosing(Op op, Type type, u8 inputs, std::array<i8, 16> source, u8 chosen, u8 field_bits,
                               u8 stride = 1) {
  return {op, type, inputs, static_cast<u8>(type.bits() / 8), source, 0, chosen, field_bits, stride};
}

constexpr ShuffleForm unpack(Op op, Type type, bool high) {
  const int lanes = static_cast<int>(type.lanes());
  return fixed(op, type, 2, 16 / lanes, [=](int lane) { return lane / 2 + lane % 2 * lanes + (high ? lanes / 2 : 0); });
}

constexpr ShuffleForm alternate(Op op, Type type, int first) {
  ShuffleForm form = fixed(op, type, 2, static_cast<int>(type.bits() / 8), [=](int lane) { return 2 * lane + first; });
  form.cost = 3;
  return form;
}

constexpr ShuffleForm zero_extend(Op op, Type type, int factor) {
  return fixed(op, type, 1, static_cast<int>(type.bits() / 8),
               [=](int lane) { return lane % factor == 0 ? lane / factor : kZero; });
}

constexpr int unit_for(int bytes) { return bytes & -bytes; }

// Moves bytes up, or down if `bytes` is negative, within each group of `group`.
constexpr ShuffleForm shift(Op op, Type type, int group, int bytes) {
  const int unit = unit_for(bytes), distance = bytes < 0 ? -bytes : bytes;
  ShuffleForm form = fixed(op, type, 1, unit, [=](int index) {
    const int from = index * unit % group - bytes;
    return from >= 0 && from < group ? index - bytes / unit : kZero;
  });
  form.immediate = static_cast<i16>(group == 16 ? distance : 8 * distance);
  return form;
}

constexpr ShuffleForm align(int bytes) {
  const int unit = unit_for(bytes), units = 16 / unit;
  ShuffleForm form =
      fixed(op::palignr, kBytes, 2, unit, [=](int index) { return (index + bytes / unit + units) % (2 * units); });
  form.immediate = static_cast<i16>(bytes);
  return form;
}

class Forms {
 public:
  constexpr Forms() {
    add(choosing(op::pshufd, kDwords, 1, {0, 0, 0, 0}, 0x0F, 2));
    add(choosing(op::pshuflw, kWords, 1, {0, 0, 0, 0, 4, 5, 6, 7}, 0x0F, 2));
    add(choosing(op::pshufhw, kWords, 1, {0, 1, 2, 3, 4, 4, 4, 4}, 0xF0, 2));
    add(fixed(op::low_qword, kQwords, 1, 8, [](int lane) { return lane == 0 ? 0 : kZero; }));
    for (const ShuffleForm& form : {zero_extend(op::pmovzxbw, kBytes, 2), zero_extend(op::pmovzxbd, kBytes, 4),
                                    zero_extend(op::pmovzxbq, kBytes, 8), zero_extend(op::pmovzxwd, kWords, 2),
                                    zero_extend(op::pmovzxwq, kWords, 4), zero_extend(op::pmovzxdq, kDwords, 2)})
      add(form, feature::sse41);
    for (const bool high : {false, true}) {
      add(unpack(high ? op::punpckhqdq : op::punpcklqdq, kQwords, high));
      add(unpack(high ? op::punpckhdq : op::punpckldq, kDwords, high));
      add(unpack(high ? op::punpckhwd : op::punpcklwd, kWords, high));
      add(unpack(high ? op::punpckhbw : op::punpcklbw, kBytes, high));
    }
    add_shifts();
    add(choosing(op::pblendw, kWords, 2, {0, 1, 2, 3, 4, 5, 6, 7}, 0xFF, 1, 8), feature::sse41);
    add(choosing(op::shufps, kFloats, 2, {0, 0, 4, 4}, 0x0F, 2));
    add(fixed(op::merge_dword, kFloats, 2, 4, [](int lane) { return lane == 0 ? 4 : lane; }));
    for (int bytes = 1; bytes < 16; ++bytes) add(align(bytes), feature::ssse3);
    for (const int first : {0, 1}) {
      add(alternate(first == 0 ? op::even_words : op::odd_words, kWords, first));
      add(alternate(first == 0 ? op::even_bytes : op::odd_bytes, kBytes, first));
    }
  }

  constexpr std::span<const ShuffleForm> all() const { return {forms_.data(), count_}; }

 private:
  constexpr void add(ShuffleForm form, Features features = 0) {
    form.features = features;
    forms_[count_++] = form;
  }

  constexpr void add_shifts() {
    for (const Type type : {kWords, kDwords, kQwords, kBytes}) {
      const int group = type == kBytes ? 16 : static_cast<int>(type.bits() / 8);
      for (int bytes = 1; bytes < group; ++bytes) {
        add(shift(group == 16 ? op::pslldq : Op::ShlAll, type, group, bytes));
        add(shift(group == 16 ? op::psrldq : Op::LShrAll, type, group, -bytes));
      }
    }
  }

  std::array<ShuffleForm, 96> forms_ = {};
  size_t count_ = 0;
};

constexpr Forms kForms;

}  // namespace

std::span<const ShuffleForm> shuffle_forms() { return kForms.all(); }

}  // namespace tessera::TESSERA_MODE
