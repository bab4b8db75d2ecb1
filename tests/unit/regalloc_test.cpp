// Random functions must compute the same before and after allocation, and must satisfy the checker.
#include "regalloc/regalloc.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "mock_machine.h"
#include "regalloc/allocation.h"
#include "regalloc/checker.h"
#include "support/error.h"

namespace tessera::mock {
namespace {

Operand tied(VReg value, u8 def, Reg fixed = Reg::None) {
  return {Operand::Kind::Virtual, Operand::kTied, fixed, def, value.index};
}

Operand early(VReg value) {
  return {Operand::Kind::Virtual, Operand::kDef | Operand::kEarly, Reg::None, 0, value.index};
}

// Every block falls to the next, and may also branch anywhere, so loops can be irreducible.
class Generator {
 public:
  Generator(Program& program, u32 seed) : program_(program), function_(program.function), random_(seed) {}

  void run() {
    program_.info.settle({.calls_returns_twice = chance(12)}, program_.info.registers(), {});
    const u32 count = 1 + below(14);
    for (u32 i = 0; i < count; ++i) program_.block(i == 0 ? 1 : static_cast<float>(1 << below(10)) / 16);
    choose_edges();
    available_.resize(count);
    for (u32 i = 0; i < count; ++i) fill(BlockId(i));
    for (u32 i = 0; i < count; ++i) pass_arguments(BlockId(i));
  }

 private:
  u32 below(u32 limit) { return random_() % limit; }
  bool chance(u32 one_in) { return below(one_in) == 0; }
  bool is_pair(VReg value) const { return function_.vregs[value].reg_class == kPair; }

  void choose_edges() {
    const u32 count = function_.blocks.size();
    dominators_.assign(count, ~u32{0});
    dominators_[0] = 1;
    for (u32 i = 0; i + 1 < count; ++i) {
      MachineBlock& block = function_.blocks[BlockId(i)];
      block.edges = program_.arena.array<MachineEdge>(1 + below(3));
      for (MachineEdge& edge : block.edges)
        edge = {BlockId(1 + below(count - 1)), block.frequency / static_cast<float>(1 + below(4))};
      block.edges[0].to = BlockId(i + 1);
    }
    for (u32 round = 0; round < count; ++round) {
      for (u32 i = 0; i < count; ++i) {
        for (const MachineEdge& edge : function_.blocks[BlockId(i)].edges)
          dominators_[edge.to.index] &= dominators_[i] | 1U << edge.to.index;
      }
    }
  }

  VReg fresh(bool pair, u8 bytes = 4) {
    return pair ? program_.value(kPair, 8) : program_.value(chance(8) ? kFew : chance(3) ? kMost : kAny, bytes);
  }

  // Recent values are likelier, so that some die young.
  VReg pick(bool pair, u8 bytes = 4) {
    for (;;) {
      const u32 size = live_.size();
      const VReg value = live_[size - 1 - below(chance(2) ? size : std::min(size, 3U))];
      if (is_pair(value) == pair && function_.vregs[value].bytes >= bytes) return value;
    }
  }

  void fill(BlockId id) {
    live_.clear();
    for (u32 i = 0; i < id.index; ++i) {
      if ((dominators_[id.index] >> i & 1) != 0) live_ = available_[i];
    }
    MachineBlock& block = function_.blocks[id];
    if (id.index == 0) {
      live_ = {fresh(false), fresh(true)};
      program_.add(id, kEntry, {Operand::def(live_[0], Reg{2}), Operand::def(live_[1], Reg{program_.machine.count()})});
      program_.add(id, kUndefined, {Operand::def(undefined_ = fresh(false))});
      arguments_ = live_;
      live_ = {fresh(false), fresh(true)};
      program_.add(id, kMix, {Operand::def(live_[0]), Operand::def(live_[1])});
    } else {
      block.params = program_.arena.array<VReg>(below(chance(4) ? 12 : 4));
      for (VReg& param : block.params) live_.push_back(param = fresh(chance(6)));
    }
    for (u32 count = below(12); count != 0; --count) add_instruction(id);
    add_terminators(id);
    available_[id.index] = live_;
  }

  void add_instruction(BlockId id) {
    const VReg result = fresh(false);
    switch (below(10)) {
      case 0: program_.add(id, kConstant, {Operand::def(result), Operand::immediate(below(1000))}); break;
      case 1: program_.add(id, kAdd, {Operand::def(result), tied(pick(false), 0), Operand::use(pick(false))}); break;
      case 2:
        program_.add(id, kLooseAdd, {Operand::def(result), tied(pick(false), 0), Operand::use(pick(false))});
        break;
      case 3:
        program_.add(id, kFreeAdd, {Operand::def(result), Operand::use(pick(false)), Operand::use(pick(false))});
        break;
      case 4: program_.add(id, kCopy, {Operand::def(result), chance(3) ? half() : Operand::use(pick(false))}); break;
      case 5: return add_call(id, result);
      case 6:
        program_.add(id, kMix, {early(result), chance(2) ? tied(pick(false), 0) : half(), Operand::use(pick(false))});
        break;
      case 7: return add_fixed(id, result);
      case 8: {
        const VReg pair = fresh(true);
        program_.add(id, kMix,
                     {Operand::def(pair), chance(2) ? tied(pick(true), 0) : half(), Operand::use(pick(false, 2))});
        return live_.push_back(pair);
      }
      default: {
        const VReg narrow = fresh(false, 2);
        program_.add(id, kMix, {Operand::def(narrow), Operand::use(pick(false, 2)), unread()});
        return live_.push_back(narrow);
      }
    }
    live_.push_back(result);
  }

  Operand half() {
    Operand operand = Operand::use(pick(true));
    operand.imm = 1 + below(2);
    return operand;
  }

  // A use whose bytes the interpreter ignores, which only the checker can judge.
  Operand unread() {
    Operand operand = Operand::use(chance(2) ? undefined_ : arguments_[0]);
    operand.variant = kUnread;
    return operand;
  }

  void add_call(BlockId id, VReg result) {
    std::vector<Operand> operands = {Operand::def(result, Reg{0})};
    for (u8 i = 0, count = below(4); i < count; ++i) operands.push_back(Operand::use(pick(false, 2), Reg{i}));
    if (chance(3)) operands.push_back(Operand::use(pick(false)));
    if (operands.size() == 5 && operands.back().reg == Reg::None) operands.erase(operands.begin() + 1);
    program_.add(id, kMix, operands, program_.call_clobbers());
    live_.push_back(result);
  }

  void add_fixed(BlockId id, VReg result) {
    const Reg reg{static_cast<u8>(below(program_.machine.count()))};
    if (chance(2))
      program_.add(id, kMix, {Operand::def(result), tied(pick(false), 0), Operand::use(pick(false), reg)});
    else
      program_.add(id, kMix, {Operand::def(result, reg), tied(pick(false), 0), Operand::use(pick(false))});
    live_.push_back(result);
  }

  void add_terminators(BlockId id) {
    const size_t edges = function_.blocks[id].edges.size();
    if (edges == 0) return program_.add(id, kReturn, {Operand::use(pick(false), Reg{0}), Operand::use(pick(false))});
    if (edges == 2 && id.index % 4 == 0 && chance(2)) {
      const VReg result = fresh(false);
      program_.add(id, kInlineAsm,
                   {Operand::def(result, chance(2) ? Reg{1} : Reg::None), Operand::use(pick(false)), Operand::edge(1)},
                   UnitMask{1});
      live_.push_back(result);
    } else {
      for (u32 i = 1; i < edges; ++i) program_.add(id, kBranch, {Operand::use(pick(false, 2)), Operand::edge(i)});
    }
    program_.add(id, kJump, {Operand::edge(0)});
  }

  void pass_arguments(BlockId id) {
    live_ = available_[id.index];
    for (MachineEdge& edge : function_.blocks[id].edges) {
      const std::span<const VReg> params = function_.blocks[edge.to].params;
      edge.args = program_.arena.array<VReg>(params.size());
      for (size_t i = 0; i < params.size(); ++i) {
        const VReg sibling = params[below(params.size())];
        const bool rotates =
            chance(2) && is_pair(sibling) == is_pair(params[i]) && std::ranges::count(live_, sibling) != 0;
        edge.args[i] = rotates ? sibling : pick(is_pair(params[i]));
      }
    }
  }

  Program& program_;
  MachineFunction& function_;
  std::mt19937 random_;
  std::vector<u32> dominators_;  // a bit for each block
  std::vector<std::vector<VReg>> available_;
  std::vector<VReg> live_;
  std::vector<VReg> arguments_;
  VReg undefined_;
};

// TESSERA_SEEDS asks for a longer search.
template <class LimitFor>
void check_random_functions(LimitFor limit_for) {
  const char* wanted = std::getenv("TESSERA_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  const u32 seeds = wanted != nullptr ? std::stoul(wanted) : 1000;
  for (u32 seed = 0; seed < seeds; ++seed) {
    Program program(std::array<u8, 3>{6, 8, 12}[seed % 3], /*optimise=*/seed % 8 != 0);
    Generator(program, seed).run();
    const auto digests = [&] {
      std::vector<u64> all;
      for (u64 input = 0; input < 4; ++input) all.push_back(Interpreter(program.function).run(input, 40));
      return all;
    };
    const std::vector<u64> before = digests();
    ASSERT_NO_THROW(allocate_registers(program.function, limit_for(seed))) << "seed " << seed;
    ASSERT_EQ(digests(), before) << "seed " << seed;
  }
}

TEST(Regalloc, RandomFunctionsKeepTheirMeaning) {
  check_random_functions([](u32) { return WorkLimit(); });
}

TEST(Regalloc, RandomFunctionsKeepTheirMeaningWhenTheWorkRunsOut) {
  check_random_functions([](u32 seed) { return WorkLimit{.base = seed % 100, .per_step = seed % 2}; });
}

// Each value that competes for a register costs work all along its life.
TEST(Regalloc, WorkGrowsWithTheCodeAndNotWithWhatIsLive) {
  constexpr WorkLimit kLimit{.base = 0};
  for (const u32 block_count : {1, 2000}) {
    constexpr u32 kValues = 2000;
    Program program(8);
    BlockId block = program.block(1);
    std::vector<VReg> values(kValues);
    for (VReg& value : values) program.add(block, kMix, {Operand::def(value = program.value())});
    for (u32 i = 1; i < block_count; ++i) {
      const BlockId next = program.block(1);
      program.add(block, kJump, {Operand::edge(0)});
      program.function.blocks[block].edges = program.arena.array<MachineEdge>(1, {next, 1});
      block = next;
    }
    for (const VReg value : values) program.add(block, kMix, {Operand::use(value)});
    program.add(block, kReturn, {});

    regalloc::Allocation state(program.function, kLimit);
    const auto count_competing = [&] {
      return std::ranges::count_if(values, [&](VReg value) { return !state.web_of(value).stays_in_memory; });
    };
    number_steps(state);
    find_live_segments(state);
    EXPECT_LE(count_competing() * (block_count - 1), 2 * state.allowed_work());
    coalesce(state);
    collect_uses(state);
    assign_registers(state);
    EXPECT_LT(count_competing(), kValues / 4);
    EXPECT_GT(count_competing(), 64);
  }
}

// A loop with `carried` counters, and a call on a path of its own that no run takes.
void build_loop_with_cold_call(Program& program, u32 carried) {
  MachineFunction& function = program.function;
  const BlockId entry = program.block(1), head = program.block(100), cold = program.block(0.01F),
                latch = program.block(100);
  const auto edges = [&](std::initializer_list<MachineEdge> list) { return program.arena.copy<MachineEdge>(list); };
  const std::span<VReg> first = program.arena.array<VReg>(carried), next = program.arena.array<VReg>(carried);
  function.blocks[head].params = program.arena.array<VReg>(carried);
  for (u32 i = 0; i < carried; ++i) {
    const VReg counter = function.blocks[head].params[i] = program.value();
    program.add(entry, kMix, {Operand::def(first[i] = program.value())});
    program.add(latch, kAdd, {Operand::def(next[i] = program.value()), tied(first[0], 0), Operand::use(counter)});
  }
  program.add(entry, kJump, {Operand::edge(0)});
  function.blocks[entry].edges = edges({{head, 1, first}});
  program.add(head, kBranch, {Operand::use(first[0]), Operand::edge(0)});
  program.add(head, kJump, {Operand::edge(0)});
  function.blocks[head].edges = edges({{latch, 100}, {cold, 0.01F}});
  program.add(cold, kMix, {}, program.call_clobbers());
  program.add(cold, kJump, {Operand::edge(0)});
  function.blocks[cold].edges = edges({{latch, 0.01F}});
  program.add(latch, kJump, {Operand::edge(0)});
  function.blocks[latch].edges = edges({{head, 100, next}});
}

TEST(Regalloc, ColdCallCostsTheLoopNothing) {
  Program program(8);
  build_loop_with_cold_call(program, 6);
  allocate_registers(program.function);
  Interpreter once(program.function);
  Interpreter often(program.function);
  once.run(0, 1);
  often.run(0, 50);
  EXPECT_EQ(often.added, once.added);
  EXPECT_EQ(often.accesses, once.accesses);
}

TEST(Regalloc, ConstantsAreMadeAgainRatherThanStored) {
  Program program(6);
  const BlockId entry = program.block(1);
  std::vector<VReg> constants(20);
  for (VReg& value : constants)
    program.add(entry, kConstant, {Operand::def(value = program.value()), Operand::immediate(value.index)});
  for (const VReg value : constants) program.add(entry, kMix, {Operand::use(value)}, program.call_clobbers());
  program.add(entry, kReturn, {});
  allocate_registers(program.function);
  EXPECT_TRUE(program.info.slots.empty());
  EXPECT_EQ(program.function.blocks[entry].insts.size(), 2 * constants.size() + 1);
}

TEST(Regalloc, RefusesImpossibleInlineAssembly) {
  for (const bool fixed : {false, true}) {
    Program program(6);
    const BlockId entry = program.block(1);
    std::vector<Operand> results(fixed ? 2 : 7);
    for (Operand& result : results) result = Operand::def(program.value(), fixed ? Reg{1} : Reg::None);
    program.add(entry, kInlineAsm, results);
    program.add(entry, kReturn, {});
    EXPECT_THROW(allocate_registers(program.function), Error);
  }
}

// Each value goes into register 0, so the first is lost if it is still needed.
void check_with_one_register(bool first_is_read) {
  Program program(6);
  const BlockId entry = program.block(1);
  const VReg first = program.value(), second = program.value();
  program.add(entry, kMix, {Operand::def(first)});
  program.add(entry, kMix, {Operand::def(second)});
  program.add(entry, kReturn, {Operand::use(first_is_read ? first : second)});
  regalloc::Trace trace(program.function);
  for (u32 index = 0; const Inst& inst : program.function.blocks[entry].insts) {
    inst[0] = Operand::physical(Reg{0}, inst[0].role);
    trace.add_original(entry, index++, inst, SlotId(), nullptr);
  }
  program.function.written = 1;
  check_allocation(program.function, trace);
}

TEST(RegallocChecker, NoticesAnOverwrittenValue) {
  EXPECT_NO_THROW(check_with_one_register(false));
  EXPECT_THROW(check_with_one_register(true), Error);
}

}  // namespace
}  // namespace tessera::mock
