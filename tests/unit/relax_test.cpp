#include "object/relax.h"

#include <elf.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "driver/targets.h"
#include "finish/emit/emit_hooks.h"
#include "object/byte_writer.h"
#include "object/unwind/dwarf.h"

namespace tessera::object {
namespace {

constexpr u8 kNear = 0xEB, kFar = 0xE9;
constexpr Branch kForms{{{kNear}, 2, 1, -1, R_X86_64_PC8}, {{kFar}, 5, 1, -4, R_X86_64_PC32}, -126, 129};

const Architecture& architecture() { return find_target("x86_64", "").emit->architecture(); }

// A stream that remembers its branches, so that they can be decoded afterwards.
class Program {
 public:
  explicit Program(u32 labels) : stream(arena_, labels) {}

  void pad(size_t count) { stream.bytes(std::vector<u8>(count, 0xCC)); }
  void branch(u32 to) {
    const Label here = stream.new_label();
    stream.bind(here);
    stream.branch(kForms, Label(to));
    branches_.emplace_back(here.index, to);
  }
  Code relax(u32 skew = 0) { return object::relax(stream, architecture(), nullptr, skew, arena_, arena_); }

  bool branches_arrive(const Code& code) const {
    for (const auto& [from, to] : branches_) {
      const u32 at = code.labels[from];
      const unsigned bytes = code.bytes[at] == kNear ? 1 : 4;
      const i64 distance = sign_extend(load_integer(&code.bytes[at + 1], bytes, false), 8 * bytes);
      if (at + 1 + bytes + distance != code.labels[to]) return false;
    }
    return true;
  }

 private:
  Arena arena_;
  std::vector<std::pair<u32, u32>> branches_;

 public:
  Fragments stream;
};

TEST(Relax, NearFormsAreUsedToTheEndsOfTheirReach) {
  for (const auto& [gap, opcode] : {std::pair(127, kNear), std::pair(128, kFar)}) {
    Program forward(1);
    forward.branch(0);
    forward.pad(gap);
    forward.stream.bind(Label(0));
    EXPECT_EQ(forward.relax().bytes[0], opcode);

    Program backward(1);
    backward.stream.bind(Label(0));
    backward.pad(gap - 1);
    backward.branch(0);
    EXPECT_EQ(backward.relax().bytes[gap - 1], opcode);
  }
}

TEST(Relax, BranchesArriveAndAlignmentHolds) {
  EXPECT_TRUE(rc::check([] {
    const u32 blocks = *rc::gen::inRange(1U, 200U), skew = *rc::gen::inRange(0U, 16U);
    Program program(blocks);
    for (u32 block = 0; block < blocks; ++block) {
      if (block % 5 == 0) program.stream.align(4);
      program.stream.bind(Label(block));
      program.pad(*rc::gen::inRange(0, 40));
      program.branch((block + blocks * 8 + *rc::gen::inRange(-8, 8)) % blocks);
    }
    const Code code = program.relax(skew);
    RC_ASSERT(program.branches_arrive(code));
    for (u32 block = 0; block < blocks; block += 5) RC_ASSERT((code.labels[block] + skew) % 16 == 0U);
  }));
}

// Each branch is pushed out of reach only by the growth of the next, so exact rounds would take quadratic time.
TEST(Relax, ACascadeEndsQuickly) {
  constexpr u32 kCount = 200000;
  Program program(kCount + 1);
  for (u32 i = 0; i < kCount; ++i) {
    program.branch(i + 1);
    program.stream.bind(Label(i));
    program.pad(i + 1 < kCount ? 125 : 128);
  }
  program.stream.bind(Label(kCount));
  const Code code = program.relax();
  EXPECT_EQ(code.bytes[0], kFar);
  EXPECT_TRUE(program.branches_arrive(code));
}

TEST(Relax, OnlyDistancesToLabelsNeedNoLinker) {
  Program program(1);
  program.stream.fixup(R_X86_64_PC32, Referent::label(Label(0)), -4);
  program.stream.little_endian(0, 4);
  program.stream.fixup(R_X86_64_32S, Referent::label(Label(0)), 1);
  program.stream.little_endian(0, 4);
  program.stream.bind(Label(0));
  const Code code = program.relax();
  EXPECT_EQ(code.bytes[0], 4);
  ASSERT_EQ(code.relocs.size(), 1U);
  EXPECT_EQ(code.relocs[0].offset, 4U);
  EXPECT_EQ(code.relocs[0].addend, 9);
  EXPECT_FALSE(code.relocs[0].symbol);
}

TEST(UnwindTable, StepsUseTheShortestEncoding) {
  const auto encode = [](u32 advance, const UnwindStep& step) {
    std::string program;
    encode_unwind_step(architecture(), {advance, 0}, step, program);
    return std::vector<u8>(program.begin(), program.end());
  };
  using Kind = UnwindStep::Kind;
  EXPECT_EQ(encode(0, {Kind::Saved, 3, -16}), (std::vector<u8>{0x83, 2}));
  EXPECT_EQ(encode(63, {Kind::Saved, 64, 8}), (std::vector<u8>{0x7f, 0x11, 64, 0x7f}));
  EXPECT_EQ(encode(64, {Kind::CfaOffset, 0, 128}), (std::vector<u8>{0x02, 64, 0x0e, 0x80, 1}));
  EXPECT_EQ(encode(256, {Kind::Restored, 64}), (std::vector<u8>{0x03, 0, 1, 0x06, 64}));
  EXPECT_EQ(encode(65536, {Kind::Cfa, 6, 16}), (std::vector<u8>{0x04, 0, 0, 1, 0, 0x0c, 6, 16}));
}

}  // namespace
}  // namespace tessera::object
