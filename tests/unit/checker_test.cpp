// The checker behind -verify-machineinstrs, given targets into which a fault has been put.
#include <gtest/gtest.h>

#include "driver/pipeline.h"
#include "driver/targets.h"
#include "select/selector.h"
#include "setup/hooks.h"
#include "support/error.h"
#include "targets/x86/description.h"

namespace tessera {
namespace {

// Of the module's first function; empty if it passes.
std::string complaint(std::string_view text, const Target& target) {
  const Options options;
  const CodeOptions code{.triple = "x86_64-linux-gnu", .features = "+cx16", .verify = true};
  const auto reader =
      open_module(text, "test", [&](auto, auto) { return std::string(target.setup->facts.data_layout); });
  const ModuleSetup setup(reader->module(), target, code);
  const SymbolNames names(reader->module(), code);
  outline::Vocabulary vocabulary;
  const ModuleContext context{options, *reader, target, code, setup, names, vocabulary};
  try {
    Pipeline(context).compile(SymbolId(0), Syntax::Text);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

class Checker : public testing::Test {
 protected:
  void expect_caught(std::string_view text, std::string_view fault) const {
    EXPECT_EQ(complaint(text, sound_), "");
    EXPECT_PRED_FORMAT2(testing::IsSubstring, std::string(fault), complaint(text, faulty_));
  }

  const Target& sound_ = find_target("x86_64-linux-gnu", "");
  Target faulty_ = sound_;
};

constexpr std::string_view kSwap = R"(
define void @f(ptr %p, ptr %q) {
  %a = load x86_fp80, ptr %p
  %b = load x86_fp80, ptr %q
  store x86_fp80 %b, ptr %p
  store x86_fp80 %a, ptr %q
  ret void
})";

TEST_F(Checker, ALoadThatIsFoldedPastAStore) {
  faulty_.select = [](Selector& m, NodeId n) {
    if (m[n].op != Op::Store) return x86::select(m, n);
    Operand from[5], to[5];
    x86::match_address(m, m[m[n].arg[0]].arg[0], 0, from);
    x86::match_address(m, m[n].arg[1], 0, to);
    m.emit(x86::FLD_f80, std::span<const Operand>(from));
    m.emit(x86::FSTP_f80, std::span<const Operand>(to));
    return true;
  };
  expect_caught(kSwap, "after select: internal error: a load has moved across an effect");
}

TEST_F(Checker, AStoreThatALaterStageMovesPastALoad) {
  faulty_.rewrite = [](MachineFunction& function, Inst& inst, bool) {
    if (inst.opcode != x86::MOVI_i32_m) return;
    Vec<Inst>& insts = function.blocks[BlockId(0)].insts;
    Inst* load = std::ranges::find(insts, x86::MOV_i32_rm, &Inst::opcode);
    if (load < &inst) std::swap(inst, *load);
  };
  expect_caught(R"(
define i32 @f(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  store i32 1, ptr %q
  ret i32 %a
})",
                "after rewrite: internal error: an access has moved across an effect");
}

TEST_F(Checker, AStackArgumentThatIsInvariantThoughATailCallWritesIt) {
  faulty_.select = [](Selector& m, NodeId n) {
    if (m[n].op == Op::Load) {
      Access access = m[n].access();
      access.invariant = true;
      const_cast<Node&>(m[n]).imm = access.imm();
    }
    return x86::select(m, n);
  };
  expect_caught(R"(
define void @f([6 x i64] %r, i64 %a, i64 %b) {
  tail call void @f([6 x i64] %r, i64 %b, i64 %a)
  ret void
})",
                "is overwritten, but may be loaded again");
}

constexpr std::string_view kChoice = R"(
define i32 @f(i32 %a, i32 %b, i32 %c) {
  %less = icmp slt i32 %a, %b
  %r = select i1 %less, i32 %c, i32 0
  ret i32 %r
})";

TEST_F(Checker, AConstantThatIsMadeBetweenACompareAndItsUse) {
  faulty_.select = [](Selector& m, NodeId n) {
    if (m[n].op != Op::Const) return x86::select(m, n);
    m.define(m.emit(x86::CLEAR)[0]);
    return true;
  };
  expect_caught(kChoice, "after select: internal error: flags are clobbered");
}

TEST_F(Checker, ARewriteThatTakesLiveFlagsForDead) {
  faulty_.rewrite = [](MachineFunction& function, Inst& inst, bool) { x86::rewrite(function, inst, false); };
  expect_caught(kChoice, "after rewrite: internal error: flags are clobbered");
}

constexpr std::string_view kRealigned = R"(
define i32 @f(i64 %n, ptr %p) {
  %fixed = alloca i32, align 32
  %grown = alloca i8, i64 %n
  cmpxchg ptr %p, i128 5, i128 6 seq_cst seq_cst
  call i32 @f(i64 0, ptr %grown)
  %r = load volatile i32, ptr %fixed
  ret i32 %r
})";

// The same, with an exchange that takes no callee-saved register.
std::string realigned_with_words() {
  std::string text(kRealigned);
  const std::string_view wide = "i128 5, i128 6";
  return text.replace(text.find(wide), wide.size(), "i64 5, i64 6");
}

TEST_F(Checker, AnInstructionThatTakesTheBasePointer) {
  faulty_.select = [](Selector& m, NodeId n) {
    m.function.info.reserve_base_pointer(x86::reg::rbx);
    return x86::select(m, n);
  };
  EXPECT_EQ(complaint(realigned_with_words(), faulty_), "");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a reserved register is written", complaint(kRealigned, faulty_));
}

TEST_F(Checker, ACallThatClobbersTheBasePointer) {
  faulty_.rewrite = [](MachineFunction& function, Inst& inst, bool) {
    FunctionInfo& info = function.info;
    if (inst.site != 0) info.sites[inst.site - 1].clobbers |= info.target[info.registers().base_pointer].units;
  };
  expect_caught(realigned_with_words(), "after frame: internal error: a reserved register is read after it was");
}

TEST_F(Checker, ACalleeSavedRegisterThatALaterStageTakes) {
  faulty_.rewrite = [](MachineFunction&, Inst& inst, bool) {
    if (inst.opcode == x86::MOVI_i32_r) inst[0].reg = x86::reg::r12;
  };
  expect_caught(kChoice, "a callee-saved register is written, but not saved");
}

}  // namespace
}  // namespace tessera
