// Every branch starts near and only ever grows, so the rounds end. Growing branches can push each other out of reach
// one at a time; after a few rounds, every branch that might still have to grow does, which bounds the work.
#include "object/relax.h"

#include <algorithm>

#include "object/byte_writer.h"
#include "support/error.h"

namespace tessera::object {
namespace {

using Mark = Fragments::Mark;

class Relaxer {
 public:
  Relaxer(const Fragments& stream, const Architecture& architecture, StepEncoder encode_step, u32 skew, Arena& scratch)
      : stream_(stream),
        architecture_(architecture),
        encode_step_(encode_step),
        skew_(skew),
        scratch_(scratch),
        gaps_(scratch),
        places_(scratch.array<Place>(stream.label_count())) {}

  Code run(Arena& result) {
    collect();
    choose_sizes();
    return write(result);
  }

 private:
  static constexpr unsigned kExactRounds = 12;

  // A branch or padding: the room that it takes among the bytes is not known at first.
  struct Gap {
    const Mark* mark;
    u32 size;
    bool settled;  // padding, or a branch that is far already
    Content content = Content::Code;
    const Branch* forms = nullptr;
  };
  // Where a label is, in terms that hold whatever the gaps' sizes.
  struct Place {
    u32 at = Code::kUnbound;
    u32 gaps_before = 0;
  };

  void collect() {
    Content content = Content::Code;
    for (const Mark& mark : stream_.marks()) {
      switch (mark.kind) {
        case Mark::Kind::Label: places_[mark.index] = {mark.at, gaps_.size()}; break;
        case Mark::Kind::Branch: gaps_.push_back({&mark, mark.forms->near.size, false, content, mark.forms}); break;
        case Mark::Kind::Align:
          gaps_.push_back({&mark, 0, true, content});
          align_ = std::max(align_, u32{1} << mark.detail);
          break;
        case Mark::Kind::Fixup: ++fixup_count_; break;
        case Mark::Kind::Content: content = static_cast<Content>(mark.detail); break;
        case Mark::Kind::Origin:
        case Mark::Kind::Unwind: break;
      }
    }
    shifts_ = scratch_.array<u32>(gaps_.size() + 1);
  }

  void choose_sizes() {
    for (unsigned round = 0; round < kExactRounds; ++round) {
      measure();
      if (!grow_branches()) return;
    }
    measure_worst_case();
    grow_branches();
    measure();
  }

  template <class SizeOf>
  void add_up(SizeOf size_of) {
    u64 shift = 0;
    for (u32 i = 0; i < gaps_.size(); ++i) {
      shift += size_of(gaps_[i], gaps_[i].mark->at + shift);
      shifts_[i + 1] = shift;
    }
    if (shift > kMaxFunctionBytes) fail("the function's code is larger than {} bytes", kMaxFunctionBytes);
  }

  void measure() {
    add_up([this](Gap& gap, u64 offset) {
      if (gap.mark->kind == Mark::Kind::Align) {
        const u64 padding = -(offset + skew_) & low_bits(gap.mark->detail);
        gap.size = padding <= static_cast<u64>(gap.mark->value) ? padding : 0;
      }
      return gap.size;
    });
  }

  void measure_worst_case() {
    add_up([](const Gap& gap, u64) -> u64 {
      if (gap.mark->kind == Mark::Kind::Align) return low_bits(gap.mark->detail);
      return gap.forms->has_longer ? sizeof gap.forms->far.bytes : gap.forms->far.size;
    });
  }

  u32 offset_of(u32 label) const {
    const Place& place = places_[label];
    TESSERA_CHECK(place.at != Code::kUnbound);
    return place.at + shifts_[place.gaps_before];
  }

  void grow(Gap& gap) {
    gap.size = gap.forms->far.size;
    gap.settled = !gap.forms->has_longer;
    if (gap.settled) return;
    Branch& longer = scratch_.array(1, *gap.forms)[0];
    architecture_.lengthen(longer);
    gap.forms = &longer;
  }

  bool grow_branches() {
    bool grew = false;
    for (u32 i = 0; i < gaps_.size(); ++i) {
      Gap& gap = gaps_[i];
      if (gap.settled) continue;
      const i64 distance = i64{offset_of(gap.mark->index)} - (gap.mark->at + shifts_[i]);
      while (!gap.settled && (distance < gap.forms->lowest || distance > gap.forms->highest)) {
        grow(gap);
        grew = true;
      }
    }
    return grew;
  }

  void fill_gap(const Gap& gap, u8* code, u32 offset) const {
    if (gap.mark->kind == Mark::Kind::Align) return pad(architecture_, gap.content, {code + offset, gap.size});
    const BranchForm& form = gap.settled ? gap.forms->far : gap.forms->near;
    std::copy_n(form.bytes, form.size, code + offset);
    const u32 field = offset + form.field;
    architecture_.apply(form.type, code + field, i64{offset_of(gap.mark->index)} + form.addend - field);
  }

  void write_bytes(u8* code) const {
    const std::span<const u8> data = stream_.data();
    u32 copied = 0;
    for (u32 i = 0; i < gaps_.size(); ++i) {
      const u32 at = gaps_[i].mark->at;
      std::copy(data.begin() + copied, data.begin() + at, code + copied + shifts_[i]);
      fill_gap(gaps_[i], code, at + shifts_[i]);
      copied = at;
    }
    std::copy(data.begin() + copied, data.end(), code + copied + shifts_.back());
  }

  void resolve_fixup(const Mark& mark, u8* code, u32 offset, Vec<Reloc>& relocs) const {
    Reloc reloc{.offset = offset, .addend = mark.value, .type = mark.type};
    if (&mark != stream_.marks().data() && (&mark)[-1].kind == Mark::Kind::Origin)
      reloc.addend += i64{offset} - offset_of((&mark)[-1].index);
    if (static_cast<Referent::Kind>(mark.detail) == Referent::Kind::Symbol) {
      reloc.symbol = SymbolId(mark.index);
    } else {
      reloc.addend += offset_of(mark.index);
      if (architecture_.is_distance(mark.type))
        return architecture_.apply(mark.type, code + offset, reloc.addend - offset);
    }
    relocs.push_back(reloc);
  }

  Code write(Arena& result) const {
    const size_t size = stream_.data().size() + shifts_.back();
    u8* code = result.uninitialised<u8>(size);
    write_bytes(code);

    Vec<Reloc> relocs(result);
    relocs.reserve(fixup_count_);
    const std::span<u32> labels = scratch_.array(places_.size(), Code::kUnbound);
    Vec<ContentChange> contents(result);
    std::string program;
    u32 gaps_passed = 0;
    u32 unwound_to = 0;
    for (const Mark& mark : stream_.marks()) {
      const u32 offset = mark.at + shifts_[gaps_passed];
      switch (mark.kind) {
        case Mark::Kind::Label: labels[mark.index] = offset; break;
        case Mark::Kind::Branch:
        case Mark::Kind::Align: ++gaps_passed; break;
        case Mark::Kind::Fixup: resolve_fixup(mark, code, offset, relocs); break;
        case Mark::Kind::Origin: break;
        case Mark::Kind::Content: contents.push_back({offset, static_cast<Content>(mark.detail)}); break;
        case Mark::Kind::Unwind:
          const UnwindStep step{static_cast<UnwindStep::Kind>(mark.detail), mark.type, mark.value};
          encode_step_(architecture_, {offset, unwound_to}, step, program);
          unwound_to = offset;
          break;
      }
    }
    return {{code, size}, relocs, result.copy(as_bytes(program)), labels, contents, align_};
  }

  const Fragments& stream_;
  const Architecture& architecture_;
  StepEncoder encode_step_;
  u32 skew_;
  Arena& scratch_;
  Vec<Gap> gaps_;
  std::span<Place> places_;  // by label
  std::span<u32> shifts_;    // the total size of the first N gaps
  u32 fixup_count_ = 0;
  u32 align_ = 1;
};

}  // namespace

void pad(const Architecture& architecture, Content content, std::span<u8> bytes) {
  if (content == Content::Code) return architecture.fill_with_nops(bytes);
  if (content == Content::CompactCode) return architecture.fill_with_compact_nops(bytes);
  std::ranges::fill(bytes, 0);
}

Code relax(const Fragments& stream, const Architecture& architecture, StepEncoder encode_step, u32 skew, Arena& scratch,
           Arena& result) {
  return Relaxer(stream, architecture, encode_step, skew, scratch).run(result);
}

}  // namespace tessera::object
