// One function's code as its encoder writes it: bytes, and marks at places among them.
//
// Branches and padding take no room in the bytes, since their sizes are known only after relaxation.
#pragma once

#include <endian.h>

#include "support/arena.h"

namespace tessera {

using Label = Id<struct LabelTag>;
using RelocType = u16;  // the target's ELF relocation number

inline constexpr size_t kMaxFunctionBytes = size_t{1} << 30;

// What a fixup points at: a label of this stream, or a symbol in the numbering of whoever owns the stream.
struct Referent {
  enum class Kind : u8 { Label, Symbol };
  Kind kind = Kind::Label;
  u32 index = 0;

  static Referent label(Label which) { return {Kind::Label, which.index}; }
  static Referent symbol(u32 number) { return {Kind::Symbol, number}; }
};

// One encoding of a branch. The field at `field` is filled in like a fixup with this `type` and `addend`.
struct BranchForm {
  u8 bytes[12];
  u8 size;
  u8 field;
  i8 addend;
  RelocType type;
};

struct Branch {
  BranchForm near;
  BranchForm far;
  i32 lowest;  // the reach of the near form, counted from its first byte
  i32 highest;
  bool has_longer = false;  // the far form has a limit too: see Architecture::lengthen
};

// What a stretch of an executable section holds. Compact code is a second instruction set, such as Thumb.
enum class Content : u8 { Code, CompactCode, Data };

// A change in how to find the caller's frame. The CFA is the stack pointer's value before the call.
struct UnwindStep {
  enum class Kind : u8 {
    Cfa,          // the CFA is `reg` + `offset`
    CfaRegister,  // the same offset from `reg`
    CfaOffset,    // `offset` from the same register
    Saved,        // the caller's `reg` is at CFA + `offset`
    Restored,     // `reg` is as on entry
    RememberState,
    RestoreState,
    ToggleSigning,  // of the return address
    ShadowPushed,   // the caller's `reg` is a word less
    // Windows describes only the prologue, and numbers registers as instructions do.
    Pushed,       // `reg`
    Allocated,    // `offset` bytes
    FrameSet,     // `reg` is now what the stack pointer is
    VectorSaved,  // `reg`, at `offset` from that
    PrologueEnd,  // `reg` is the frame pointer, or zero
  };
  Kind kind = Kind::Cfa;
  u16 reg = 0;  // a DWARF number
  i64 offset = 0;
};

class Fragments {
 public:
  struct Mark {
    enum class Kind : u8 { Label, Fixup, Origin, Branch, Align, Unwind, Content };
    Kind kind;
    u8 detail = 0;  // a fixup's Referent::Kind, an alignment's logarithm, an UnwindStep::Kind or a Content
    u16 type = 0;   // a fixup's relocation, or an unwind step's register
    u32 at = 0;     // among the bytes
    u32 index = 0;  // a label, or a fixup's referent
    union {
      i64 value = 0;  // an addend, the most padding allowed, or an unwind step's offset
      const Branch* forms;
    };
  };

  struct Position {
    u32 byte = 0;
    u32 mark = 0;
  };

  // Labels 0 to `labels` - 1 exist from the start.
  Fragments(Arena& arena, u32 labels) : arena_(arena), marks_(arena), labels_(labels) {}

  void byte(u8 value) { *extend(1) = value; }
  void bytes(std::span<const u8> values) {
    if (!values.empty()) std::memcpy(extend(values.size()), values.data(), values.size());
  }
  // The low `count` bytes of `value`, at most eight.
  void little_endian(u64 value, unsigned count) {
    value = htole64(value);
    std::memcpy(room(sizeof value), &value, sizeof value);
    next_ += count;
  }
  void big_endian(u64 value, unsigned count) { little_endian(__builtin_bswap64(value << (64 - 8 * count)), count); }

  // For a burst of bytes with one check: write at most `count` at room(count), then commit their end.
  u8* room(size_t count) {
    if (count > static_cast<size_t>(end_ - next_)) [[unlikely]]
      grow(count);
    return next_;
  }
  void commit(u8* end) { next_ = end; }

  Label new_label() { return Label(labels_++); }
  Label new_labels(u32 count) { return Label((labels_ += count) - count); }
  void bind(Label label) { add({.kind = Mark::Kind::Label, .index = label.index, .value = 0}); }
  // The field that starts at the next byte, which the caller then writes as zeros, refers to `to` + `addend`.
  void fixup(RelocType type, Referent to, i64 addend) {
    add({.kind = Mark::Kind::Fixup,
         .detail = static_cast<u8>(to.kind),
         .type = type,
         .index = to.index,
         .value = addend});
  }
  // The next fixup, a relative one, counts from this label and not from its own field.
  void origin(Label label) { add({.kind = Mark::Kind::Origin, .index = label.index, .value = 0}); }
  // Until the first of these, the stream holds Content::Code.
  void content(Content what) { add({.kind = Mark::Kind::Content, .detail = static_cast<u8>(what), .value = 0}); }
  // Marks the instruction of `size` bytes that has just been written. A linker that replaces it must meet this after
  // the instruction's own fixups.
  void mark_last(RelocType type, Referent to, u32 size) {
    fixup(type, to, 0);
    marks_.back().at -= size;
  }
  // `forms` must outlive the stream.
  void branch(const Branch& forms, Label to) { add({.kind = Mark::Kind::Branch, .index = to.index, .forms = &forms}); }
  // For forms that depend on the instruction's operands: the stream keeps a copy.
  void own_branch(const Branch& forms, Label to) { branch(arena_.array(1, forms)[0], to); }
  // Pads with no-ops, unless that takes more than `most` bytes.
  void align(unsigned log2, u32 most = ~u32{0}) {
    add({.kind = Mark::Kind::Align, .detail = static_cast<u8>(log2), .value = most});
  }
  void unwind(const UnwindStep& step) {
    add({.kind = Mark::Kind::Unwind, .detail = static_cast<u8>(step.kind), .type = step.reg, .value = step.offset});
  }

  // Of an empty stream.
  void reserve(Position size) {
    first_ = next_ = arena_.uninitialised<u8>(size.byte);
    end_ = first_ + size.byte;
    marks_.reserve(size.mark);
  }
  // Copies a stretch of a stream that numbers its labels and symbols as this one does.
  void append(const Fragments& source, Position from, Position to);

  Position position() const { return {static_cast<u32>(next_ - first_), marks_.size()}; }
  std::span<const u8> data() const { return {first_, next_}; }
  std::span<const Mark> marks() const { return marks_; }
  u32 label_count() const { return labels_; }

 private:
  u8* extend(size_t count) {
    u8* start = room(count);
    next_ += count;
    return start;
  }
  void add(Mark mark) {
    mark.at = next_ - first_;
    marks_.push_back(mark);
  }
  void grow(size_t count);

  Arena& arena_;
  u8* first_ = nullptr;
  u8* next_ = nullptr;
  u8* end_ = nullptr;
  Vec<Mark> marks_;
  u32 labels_;
};

}  // namespace tessera
