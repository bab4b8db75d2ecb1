// include/tessera_builder.h, as a host uses it.
#include <gtest/gtest.h>
#include <tessera_builder.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using Value = tessera_value;
using Types = std::vector<tessera_type>;
using Words = std::vector<const char*>;

std::string take(char* message) {
  const std::string text = message != nullptr ? message : "";
  tessera_free(message);
  return text;
}

// A builder, and the JITs that its module has been added to.
struct Built {
  explicit Built(const char* triple = nullptr) : b(tessera_builder_new(triple)) {}
  Built(const Built&) = delete;
  ~Built() {
    for (tessera_jit* jit : jits) tessera_jit_free(jit);
    tessera_builder_free(b);
  }

  tessera_type signature(tessera_type result, const Types& parameters = {}) const {
    return tessera_signature(b, result, parameters.data(), parameters.size(), 0);
  }
  Value begin(const char* name, tessera_type result, const Types& parameters = {}, unsigned flags = 0) const {
    const Value function = tessera_function(b, name, signature(result, parameters), flags);
    tessera_begin(b, function);
    return function;
  }
  Value in(size_t index) const { return tessera_parameter(b, index); }
  Value number(int64_t value) const { return tessera_integer(b, TESSERA_I64, value); }
  Value binary(int op, Value left, Value right) const { return tessera_binary(b, op, left, right); }
  Value call(Value function, const std::vector<Value>& arguments) const {
    return tessera_call(b, function, arguments.data(), arguments.size());
  }

  void load(bool optimises) {
    jits.push_back(tessera_jit_new(nullptr, nullptr, nullptr));
    const char* options[] = {"-verify-machineinstrs", optimises ? "-optimize" : nullptr, nullptr};
    char* message = nullptr;
    const bool is_added = tessera_jit_add_built(jits.back(), b, options, &message) != nullptr;
    const std::string text = take(message);
    if (!is_added) throw std::runtime_error(text);
  }
  template <class T>
  T* find(const std::string& name) const {
    return reinterpret_cast<T*>(tessera_jit_lookup(jits.back(), name.c_str()));
  }

  // The output, or else the message.
  std::string compile(Words options = {}) const {
    options.push_back(nullptr);
    size_t size = 0;
    char* message = nullptr;
    char* bytes = static_cast<char*>(tessera_compile_built(b, options.data(), &size, &message));
    const std::string text = take(message), output = bytes != nullptr ? std::string(bytes, size) : text;
    tessera_free(bytes);
    return output;
  }

  tessera_builder* const b;
  std::vector<tessera_jit*> jits;
};

// With the optimiser and without.
class Builder : public testing::TestWithParam<bool>, protected Built {};
INSTANTIATE_TEST_SUITE_P(Both, Builder, testing::Bool());

TEST_P(Builder, EachBinaryOperationIsThatOfC) {
  constexpr int kLast = TESSERA_UGE;
  const auto name = [](const char* kind, int op) { return kind + std::to_string(op); };
  const auto has_floats = [](int op) { return op <= TESSERA_REM || (op >= TESSERA_EQ && op <= TESSERA_GE); };
  for (int op = TESSERA_ADD; op <= kLast; ++op) {
    for (const tessera_type type : {TESSERA_I64, TESSERA_F64}) {
      if (type == TESSERA_F64 && !has_floats(op)) continue;
      begin(name(type == TESSERA_F64 ? "float" : "integer", op).c_str(), type, {type, type});
      tessera_return(b, tessera_convert(b, binary(op, in(0), in(1)), type));
    }
  }
  load(GetParam());
  for (const int64_t x : {-77, 5, 90}) {
    const int64_t y = 5;
    const uint64_t u = x, v = y;
    const int64_t expected[] = {x + y,  x - y, x * y,  x / y,  x % y,           int64_t(u / v), int64_t(u % v), x & y,
                                x | y,  x ^ y, x << y, x >> y, int64_t(u >> v), x == y,         x != y,         x < y,
                                x <= y, y < x, x >= y, u < v,  u <= v,          v < u,          u >= v};
    for (int op = TESSERA_ADD; op <= kLast; ++op)
      EXPECT_EQ(find<int64_t(int64_t, int64_t)>(name("integer", op))(x, y), expected[op - TESSERA_ADD]) << op;
  }
  for (const double x : {-7.5, 2.0, 9.0, std::nan("")}) {
    const double y = 2, arithmetic[] = {x + y, x - y, x * y, x / y, std::fmod(x, y)};
    const bool comparisons[] = {x == y, x != y, x < y, x <= y, y < x, x >= y};
    for (int op = TESSERA_ADD; op <= kLast; ++op) {
      if (!has_floats(op)) continue;
      const double got = find<double(double, double)>(name("float", op))(x, y);
      const double expected = op < TESSERA_EQ ? arithmetic[op - TESSERA_ADD] : comparisons[op - TESSERA_EQ];
      EXPECT_TRUE(got == expected || (std::isnan(got) && std::isnan(expected))) << op;
    }
  }
}

TEST_P(Builder, ConvertsAsCDoes) {
  const auto define = [&](const char* name, tessera_type from, tessera_type to, auto convert) {
    begin(name, to, {from});
    tessera_return(b, convert(b, in(0), to));
  };
  define("widen", TESSERA_I8, TESSERA_I64, tessera_convert);
  define("widen_unsigned", TESSERA_U8, TESSERA_I64, tessera_convert_unsigned);
  define("narrow", TESSERA_I64, TESSERA_I8, tessera_convert);
  define("truth", TESSERA_I64, TESSERA_BOOL, tessera_convert);
  define("from_bool", TESSERA_BOOL, TESSERA_F32, tessera_convert);
  define("to_float", TESSERA_U32, TESSERA_F64, tessera_convert_unsigned);
  define("from_float", TESSERA_F64, TESSERA_I32, tessera_convert);
  define("round", TESSERA_F64, TESSERA_F32, tessera_convert);
  define("to_pointer", TESSERA_I16, TESSERA_POINTER, tessera_convert);
  define("bits", TESSERA_F32, TESSERA_I32, tessera_bitcast);
  begin("negated", TESSERA_F32, {TESSERA_BOOL});
  const Value minus_three = tessera_convert(b, tessera_negate(b, number(3)), TESSERA_F32);
  tessera_return(b, tessera_select(b, in(0), tessera_negate(b, tessera_float(b, TESSERA_F32, 0.1)), minus_three));
  begin("high", TESSERA_I64);
  const Value wide = tessera_integer(b, TESSERA_I128, -2), half = tessera_integer(b, TESSERA_I128, 64);
  tessera_return(b, tessera_convert(b, binary(TESSERA_USHR, wide, half), TESSERA_I64));
  load(GetParam());
  EXPECT_EQ(find<int64_t(int8_t)>("widen")(-3), -3);
  EXPECT_EQ(find<int64_t(uint8_t)>("widen_unsigned")(253), 253);
  EXPECT_EQ(find<int8_t(int64_t)>("narrow")(0x1fe), -2);
  EXPECT_TRUE(find<bool(int64_t)>("truth")(256));
  EXPECT_EQ(find<float(bool)>("from_bool")(true), 1);
  EXPECT_EQ(find<double(uint32_t)>("to_float")(4000000000), 4e9);
  EXPECT_EQ(find<int(double)>("from_float")(-2.9), -2);
  EXPECT_EQ(find<float(double)>("round")(0.1), 0.1F);
  EXPECT_EQ(reinterpret_cast<intptr_t>(find<void*(int16_t)>("to_pointer")(-1)), -1);
  EXPECT_EQ(find<int(float)>("bits")(1), 0x3f800000);
  EXPECT_EQ(find<float(bool)>("negated")(true), -0.1F);
  EXPECT_EQ(find<float(bool)>("negated")(false), -3);
  EXPECT_EQ(find<int64_t()>("high")(), -1);
}

TEST_P(Builder, LaysOutMemoryAsCDoes) {
  struct Record {
    char tag;
    double weight;
    int16_t cells[3];
  };
  const tessera_type cells = tessera_array_type(b, TESSERA_I16, 3), members[] = {TESSERA_I8, TESSERA_F64, cells};
  const tessera_type record = tessera_struct_type(b, members, 3);
  EXPECT_EQ(tessera_size_of(b, record), sizeof(Record));
  EXPECT_EQ(tessera_offset_of(b, record, 2), offsetof(Record, cells));
  begin("move", TESSERA_I16, {TESSERA_POINTER, TESSERA_I32});
  const Value whole = tessera_load(b, record, tessera_element(b, record, in(0), in(1)), 0);
  EXPECT_EQ(tessera_type_of(b, whole), record);
  const Value slot = tessera_slot(b, record);
  tessera_store(b, slot, tessera_insert(b, whole, 1, tessera_float(b, TESSERA_F64, 2.5)), 0);
  tessera_store(b, in(0), tessera_load(b, record, slot, TESSERA_UNALIGNED), 0);
  const Value last = tessera_member(b, cells, tessera_member(b, record, slot, 2), 2);
  tessera_return(b, binary(TESSERA_ADD, tessera_load(b, TESSERA_I16, last, TESSERA_VOLATILE),
                           tessera_extract(b, tessera_extract(b, whole, 2), 0)));
  const tessera_type quad = tessera_vector_type(b, TESSERA_I32, 4);
  begin("lanes", TESSERA_I32, {TESSERA_POINTER});
  const Value tripled =
      binary(TESSERA_MUL, tessera_load(b, quad, in(0), TESSERA_UNALIGNED), tessera_integer(b, quad, 3));
  tessera_store(b, in(0), tessera_insert(b, tripled, 1, tessera_zero(b, TESSERA_I32)), TESSERA_UNALIGNED);
  tessera_return(b, tessera_extract(b, tripled, 1));
  load(GetParam());
  Record records[] = {{'a', 1, {10, 20, 30}}, {'b', 0, {}}};
  EXPECT_EQ(find<int16_t(Record*, int)>("move")(records + 1, -1), 40);
  EXPECT_TRUE(records[1].tag == 'a' && records[1].weight == 2.5 && records[1].cells[1] == 20);
  alignas(16) std::array numbers = {0, 1, 2, 3, 4};
  EXPECT_EQ(find<int(int*)>("lanes")(&numbers[1]), 6);
  EXPECT_EQ(numbers, (std::array{0, 3, 0, 9, 12}));
}

TEST_P(Builder, FillsGlobalsAndCallsThroughThem) {
  const Value twice = begin(nullptr, TESSERA_I64, {TESSERA_I64}, TESSERA_INTERNAL | TESSERA_NO_INLINE);
  const tessera_block in_twice = tessera_current_block(b);
  const tessera_type members[] = {TESSERA_POINTER, TESSERA_I64, TESSERA_I32}, type = tessera_struct_type(b, members, 3);
  const Value table = tessera_global(b, "table", type, TESSERA_READ_ONLY);
  tessera_put_constant(b, table, 0, twice);
  tessera_put_constant(b, table, tessera_offset_of(b, type, 1), number(21));
  tessera_put_bytes(b, table, tessera_offset_of(b, type, 2), "%ld", 3);
  begin("print", TESSERA_I32, {TESSERA_POINTER});
  const tessera_block in_print = tessera_current_block(b);
  const Value argument = tessera_load(b, TESSERA_I64, tessera_member(b, type, table, 1), 0);
  tessera_move_to(b, in_twice);
  tessera_return(b, binary(TESSERA_ADD, in(0), in(0)));
  tessera_move_to(b, in_print);
  const Value result = tessera_call_pointer(b, signature(TESSERA_I64, {TESSERA_I64}),
                                            tessera_load(b, TESSERA_POINTER, table, 0), &argument, 1);
  const Value root = call(tessera_function(b, "llvm.sqrt.f64", signature(TESSERA_F64, {TESSERA_F64}), 0),
                          {tessera_float(b, TESSERA_F64, 6.25)});
  const tessera_type fixed[] = {TESSERA_POINTER, TESSERA_POINTER};
  tessera_return(b, call(tessera_function(b, "sprintf", tessera_signature(b, TESSERA_I32, fixed, 2, 1), 0),
                         {in(0), tessera_string(b, "%lld %g %s"), result, root, tessera_member(b, type, table, 2)}));
  begin("output", TESSERA_POINTER);
  tessera_return(b,
                 tessera_load(b, TESSERA_POINTER, tessera_global(b, "stdout", TESSERA_POINTER, TESSERA_IMPORTED), 0));
  load(GetParam());
  char text[32];
  EXPECT_EQ(find<int(char*)>("print")(text), 10);
  EXPECT_STREQ(text, "42 2.5 %ld");
  EXPECT_EQ(find<FILE*()>("output")(), stdout);
}

TEST_P(Builder, HasAtomicsAndThreadLocals) {
  const Value shared = tessera_global(b, "shared", TESSERA_I64, 0);
  const Value own = tessera_global(b, "own", TESSERA_I64, TESSERA_THREAD_LOCAL);
  begin("count", TESSERA_I64);
  tessera_atomic(b, TESSERA_ADD, shared, number(1));
  tessera_store(b, own, binary(TESSERA_ADD, tessera_load(b, TESSERA_I64, own, 0), number(1)), 0);
  tessera_return(b, tessera_load(b, TESSERA_I64, own, 0));
  begin("each", TESSERA_I64);
  tessera_store(b, shared, number(100), TESSERA_ATOMIC);
  for (const int op : {TESSERA_SUB, TESSERA_OR, TESSERA_XOR})
    tessera_atomic(b, op, shared, number(op == TESSERA_XOR ? 5 : 3));  // 97, 99, 102
  tessera_atomic(b, TESSERA_AND, shared, number(62));
  tessera_compare_exchange(b, shared, number(1), number(2));
  const Value old = tessera_compare_exchange(b, shared, number(38), number(1000));
  tessera_return(b, binary(TESSERA_ADD, old, tessera_atomic(b, TESSERA_EXCHANGE, shared, number(0))));
  load(GetParam());
  EXPECT_EQ(find<int64_t()>("each")(), 1038);
  const auto work = [count = find<int64_t()>("count")] {
    for (int i = 1; i <= 1000; ++i) ASSERT_EQ(count(), i);
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(*find<int64_t>("shared"), 2000);
}

TEST_P(Builder, ExceptionsPassThrough) {
  begin("through", TESSERA_I64, {TESSERA_POINTER});
  tessera_call_pointer(b, signature(TESSERA_VOID), in(0), nullptr, 0);
  tessera_return(b, number(0));
  load(GetParam());
  EXPECT_THROW(find<int64_t(void (*)())>("through")([] { throw 1; }), int);
}

// Any graph, reducible or not, with its blocks filled in any order. Each block spends some fuel, or else leaves.
class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed) : random_(seed), blocks_(1 + below(12)) {
    for (Block& block : blocks_) {
      for (size_t count = below(4); count != 0; --count)
        block.moves.push_back({below(kVariables), below(kVariables), below(kVariables + 2)});
      for (size_t count = 1 + below(3); count != 0; --count) block.targets.push_back(below(blocks_.size()));
      block.tested = below(kVariables);
    }
  }

  uint64_t interpret(uint64_t input) const {
    uint64_t values[kVariables] = {}, sum = 0;
    const Block* block = blocks_.data();
    for (int spent = 0; spent < kFuel; ++spent) {
      for (const auto [to, from, other] : block->moves)
        values[to] = other < kVariables ? values[from] * 3 + values[other] + input : values[from];
      block = &blocks_[block->targets[values[block->tested] % block->targets.size()]];
    }
    for (const uint64_t value : values) sum = sum * 31 + value;
    return sum;
  }

  void build(Built& to, const std::string& name) {
    tessera_builder* b = to.b;
    to.begin(name.c_str(), TESSERA_I64, {TESSERA_I64});
    std::vector<tessera_block> made = {tessera_current_block(b)};
    while (made.size() < blocks_.size()) made.push_back(tessera_new_block(b));
    tessera_variable variables[kVariables], spent = tessera_new_variable(b, TESSERA_I64);
    for (tessera_variable& variable : variables) variable = tessera_new_variable(b, TESSERA_I64);
    const auto get = [&](size_t index) { return tessera_get(b, variables[index]); };
    const auto blend = [&](Value a, int factor, Value c) {
      return to.binary(TESSERA_ADD, to.binary(TESSERA_MUL, a, to.number(factor)), c);
    };
    const tessera_block exit = tessera_new_block(b);
    tessera_move_to(b, exit);
    Value sum = to.number(0);
    for (size_t i = 0; i < kVariables; ++i) sum = blend(sum, 31, get(i));
    tessera_return(b, sum);
    for (size_t left = made.size(), start = below(left); left != 0; --left) {
      const size_t index = (start + left) % made.size();
      const Block& block = blocks_[index];
      const tessera_block body = tessera_new_block(b);
      tessera_move_to(b, body);
      tessera_set(b, spent, to.binary(TESSERA_ADD, tessera_get(b, spent), to.number(1)));
      for (const auto [set, from, other] : block.moves)
        tessera_set(b, variables[set],
                    other < kVariables ? to.binary(TESSERA_ADD, blend(get(from), 3, get(other)), to.in(0)) : get(from));
      std::vector<tessera_case> cases;
      for (const size_t target : block.targets) cases.push_back({static_cast<int64_t>(cases.size()), made[target]});
      const Value choice = to.binary(TESSERA_UREM, get(block.tested), to.number(cases.size()));
      if (cases.size() == 1)
        tessera_jump(b, cases[0].block);
      else if (cases.size() == 2)
        tessera_branch(b, tessera_convert(b, choice, TESSERA_BOOL), cases[1].block, cases[0].block);
      else
        tessera_switch(b, choice, cases.data(), cases.size() - 1, cases.back().block);
      tessera_move_to(b, made[index]);
      tessera_branch(b, to.binary(TESSERA_LT, tessera_get(b, spent), to.number(kFuel)), body, exit);
    }
  }

 private:
  static constexpr size_t kVariables = 4;
  static constexpr int kFuel = 40;
  struct Block {
    std::vector<std::array<size_t, 3>> moves;
    std::vector<size_t> targets;
    size_t tested = 0;
  };

  size_t below(size_t limit) { return random_() % limit; }

  std::mt19937 random_;
  std::vector<Block> blocks_;
};

TEST_P(Builder, VariablesHoldWhatAnInterpreterGivesThem) {
  constexpr unsigned kPrograms = 60;
  for (unsigned seed = 0; seed < kPrograms; ++seed) RandomProgram(seed).build(*this, "f" + std::to_string(seed));
  load(GetParam());
  for (unsigned seed = 0; seed < kPrograms; ++seed)
    for (const uint64_t input : {1, 2, 12345})
      EXPECT_EQ(find<uint64_t(uint64_t)>("f" + std::to_string(seed))(input), RandomProgram(seed).interpret(input))
          << seed;
}

TEST(Built, CompilesAlikeEachTimeAndOnManyThreads) {
  Built built;
  RandomProgram(3).build(built, "f");
  const std::string plain = built.compile({"-filetype=obj"}), optimised = built.compile({"-optimize"});
  EXPECT_TRUE(plain.starts_with("\177ELF"));
  std::thread other([&] { EXPECT_EQ(built.compile({"-optimize"}), optimised); });
  EXPECT_EQ(built.compile({"-filetype=obj"}), plain);
  other.join();
}

TEST(Built, HasTheLayoutAndConventionOfItsTriple) {
  Built built("i686-linux-gnu");
  EXPECT_EQ(tessera_size_of(built.b, TESSERA_POINTER), 4U);
  const Value callee = tessera_function(built.b, "g", built.signature(TESSERA_VOID, {TESSERA_I8, TESSERA_U16}), 0);
  built.begin("f", TESSERA_VOID, {TESSERA_I8, TESSERA_I16});
  built.call(callee, {built.in(0), built.in(1)});
  tessera_return_void(built.b);
  const std::string text = built.compile();
  EXPECT_TRUE(text.find("movsb") != text.npos && text.find("movzw") != text.npos) << text;
  EXPECT_NE(built.compile({"-mtriple=x86_64-linux-gnu"}).find("was built for 'i686-linux-gnu'"), text.npos);
  char* message = nullptr;
  EXPECT_EQ(tessera_compile_built(Built("pdp11").b, nullptr, nullptr, &message), nullptr);
  EXPECT_TRUE(tessera_is_refusal(message));
  EXPECT_NE(take(message).find("'pdp11' is not supported"), text.npos);
}

TEST(Built, FlagsDecideWhatIsInlined) {
  const auto keeps_call = [](unsigned own_flags, unsigned callee_flags) {
    Built built;
    const Value callee = tessera_function(built.b, "outside", built.signature(TESSERA_I64), callee_flags);
    const Value inner = built.begin("inner", TESSERA_I64, {}, TESSERA_INTERNAL | own_flags);
    tessera_return(built.b, built.call(callee, {}));
    built.begin("outer", TESSERA_I64);
    tessera_return(built.b, built.call(inner, {}));
    return built.compile({"-optimize"}).find("inner") != std::string::npos;
  };
  EXPECT_FALSE(keeps_call(0, 0));
  EXPECT_TRUE(keeps_call(TESSERA_NO_INLINE, 0));
  EXPECT_TRUE(keeps_call(0, TESSERA_RETURNS_TWICE));
}

TEST(Misuse, HasAMessageThatSaysWhere) {
  Built built;
  built.begin("f", TESSERA_I64, {TESSERA_I32});
  EXPECT_EQ(tessera_builder_error(built.b), nullptr);
  tessera_return(built.b, built.binary(TESSERA_ADD, built.number(1), built.in(0)));
  const std::string error = "in function 'f', block 1: tessera_binary: expected i64, but the operand has type i32";
  EXPECT_EQ(tessera_builder_error(built.b), error);
  EXPECT_EQ(built.compile({"mine"}), "mine: error: " + error);
  EXPECT_EQ(tessera_integer(nullptr, TESSERA_I8, 1).id, 0U);
  EXPECT_EQ(tessera_compile_built(nullptr, nullptr, nullptr, nullptr), nullptr);
  EXPECT_EQ(tessera_jit_add_built(nullptr, built.b, nullptr, nullptr), nullptr);
}

// Each starts in the first block of `i64 f(i64)`.
TEST(Misuse, IsAnErrorOfEachKind) {
  const auto expect = [](const char* message, const std::function<void(Built&, tessera_builder*)>& misuse) {
    Built built;
    built.begin("f", TESSERA_I64, {TESSERA_I64});
    misuse(built, built.b);
    const std::string said = built.compile();
    EXPECT_NE(said.find(message), said.npos) << said;
  };
  expect("block 1 has no terminator", [](Built&, auto*) {});
  expect("has already ended",
         [](Built& m, auto* b) { tessera_unreachable(b), m.binary(TESSERA_OR, m.in(0), m.in(0)); });
  expect("must return i64", [](Built&, auto* b) { tessera_return_void(b); });
  expect("no parameter 1", [](Built& m, auto*) { m.in(1); });
  expect("not one that this builder gave", [](Built&, auto* b) { tessera_return(b, Built().number(1)); });
  expect("not one that this builder gave", [](Built&, auto* b) { tessera_jump(b, {}); });
  expect("not a signature", [](Built&, auto* b) { tessera_function(b, "g", TESSERA_I8, 0); });
  expect("mean nothing here", [](Built&, auto* b) { tessera_global(b, "g", TESSERA_I8, TESSERA_COLD); });
  expect("array is null", [](Built&, auto* b) { tessera_struct_type(b, nullptr, 2); });
  expect("cannot have type void", [](Built&, auto* b) { tessera_new_variable(b, TESSERA_VOID); });
  expect("already declared", [](Built&, auto* b) { tessera_global(b, "f", TESSERA_I8, 0); });
  expect("defined twice", [](Built& m, auto*) { m.begin("f", TESSERA_I64, {TESSERA_I64}); });
  expect("cannot have 0 arguments",
         [](Built& m, auto* b) { m.call(tessera_function(b, "g", m.signature(TESSERA_I8, {TESSERA_I8}), 0), {}); });
  expect("has no result", [](Built& m, auto* b) {
    tessera_return(b, m.call(tessera_function(b, "g", m.signature(TESSERA_VOID), 0), {}));
  });
  expect("no room for 8 at offset 1",
         [](Built& m, auto* b) { tessera_put_constant(b, tessera_global(b, "g", TESSERA_I64, 0), 1, m.number(1)); });
  expect("two cases for one value", [](Built& m, auto* b) {
    const tessera_case cases[] = {{1, tessera_current_block(b)}, {1, tessera_current_block(b)}};
    tessera_switch(b, m.in(0), cases, 2, cases[0].block);
  });
  expect("belongs to the function 'f'", [](Built& m, auto* b) {
    const Value outer = m.in(0);
    m.begin("g", TESSERA_I64);
    tessera_return(b, outer);
  });
  expect("block 3: error: in function 'f': an operand's definition does not dominate", [](Built& m, auto* b) {
    const tessera_block side = tessera_new_block(b), join = tessera_new_block(b);
    tessera_branch(b, tessera_convert(b, m.in(0), TESSERA_BOOL), side, join);
    tessera_move_to(b, side);
    const Value local = tessera_negate(b, m.in(0));
    tessera_jump(b, join);
    tessera_move_to(b, join);
    tessera_return(b, local);
  });
}

// Makes calls with whatever handles there are. Those that succeed are kept, so the modules grow.
class RandomCalls {
 public:
  // Gives whether the builder has taken it.
  bool call(Built& to, unsigned seed) {
    random_.seed(seed);
    tessera_builder* b = to.b;
    const Value v[] = {any(values_), any(values_), any(values_)};
    const tessera_type t[] = {any(types_), any(types_), any(types_)};
    const tessera_block block = any(blocks_), other = any(blocks_);
    const tessera_variable variable = any(variables_);
    const unsigned small = random_() % 3, op = random_() % 26, flags = random_() % 2 == 0 ? 0 : 1 << random_() % 12;
    const tessera_case cases[] = {{small, block}, {op, other}};
    const size_t block_count = blocks_.size();
    const auto fresh = [&] { return blocks_.emplace_back(tessera_new_block(b)); };
    switch (random_() % 32) {
      case 0: types_.push_back(tessera_struct_type(b, t, small)); break;
      case 1:
        types_.push_back(op < 13 ? tessera_array_type(b, t[0], small) : tessera_vector_type(b, t[0], small));
        break;
      case 2:
        values_.push_back(tessera_function(b, "g", to.signature(t[0], {t + 1, t + 1 + small}), flags & ~1U));
        break;
      case 3: values_.push_back(tessera_global(b, nullptr, t[0], flags | TESSERA_INTERNAL)); break;
      case 4: tessera_put_constant(b, v[0], small, v[1]); break;
      case 5: values_.push_back(tessera_integer(b, t[0], op)); break;
      case 6: values_.push_back(tessera_float(b, t[0], op)); break;
      case 7: values_.push_back(tessera_zero(b, t[0])); break;
      case 8: values_.push_back(tessera_parameter(b, small)); break;
      case 9: variables_.push_back(tessera_new_variable(b, t[0])); break;
      case 10: values_.push_back(tessera_get(b, variable)); break;
      case 11: tessera_set(b, variable, v[0]); break;
      case 12: values_.push_back(tessera_binary(b, op, v[0], v[small])); break;
      case 13: values_.push_back(tessera_negate(b, v[0])); break;
      case 14: values_.push_back(tessera_select(b, v[0], v[1], v[small])); break;
      case 15: values_.push_back(tessera_convert(b, v[0], t[0])); break;
      case 16: values_.push_back(tessera_bitcast(b, v[0], t[0])); break;
      case 17: values_.push_back(tessera_extract(b, v[0], small)); break;
      case 18: values_.push_back(tessera_insert(b, v[0], small, v[1])); break;
      case 19: values_.push_back(tessera_slot(b, t[0])); break;
      case 20: values_.push_back(tessera_element(b, t[0], v[0], v[1])); break;
      case 21: values_.push_back(tessera_member(b, t[0], v[0], small)); break;
      case 22: values_.push_back(tessera_load(b, t[0], v[0], flags)); break;
      case 23: tessera_store(b, v[0], v[1], flags); break;
      case 24: values_.push_back(tessera_atomic(b, op, v[0], v[1])); break;
      case 25: values_.push_back(tessera_compare_exchange(b, v[0], v[1], v[1])); break;
      case 26: values_.push_back(tessera_call(b, v[2], v, small)); break;
      case 27: values_.push_back(tessera_call_pointer(b, to.signature(t[0], {t[1]}), v[0], v + 1, 1)); break;
      case 28: tessera_jump(b, fresh()); break;
      case 29: tessera_branch(b, v[0], block, fresh()); break;
      case 30: tessera_switch(b, v[0], cases, small, fresh()); break;
      default: types_.push_back(tessera_type_of(b, v[0]));
    }
    if (blocks_.size() != block_count) tessera_move_to(b, blocks_.back());
    return tessera_builder_error(b) == nullptr;
  }

 private:
  template <class T>
  T any(const std::vector<T>& known) {
    return known.empty() || random_() % 64 == 0 ? T{random_()} : known[random_() % known.size()];
  }

  std::minstd_rand random_;
  Types types_ = {TESSERA_VOID, TESSERA_BOOL, TESSERA_U8, TESSERA_I64, TESSERA_I128, TESSERA_F32, TESSERA_POINTER};
  std::vector<Value> values_;
  std::vector<tessera_block> blocks_;
  std::vector<tessera_variable> variables_;
};

TEST(Misuse, NeverCrashes) {
  std::mt19937 seeds(1);
  int compiled = 0;
  for (int round = 0; round < 30; ++round) {
    std::vector<unsigned> good;
    for (int tries = 0; tries < 100; ++tries) {
      Built built;
      RandomCalls calls;
      built.begin("f", TESSERA_VOID, {TESSERA_POINTER, TESSERA_I64, TESSERA_BOOL});
      for (const unsigned seed : good) calls.call(built, seed);
      if (tries < 99) {
        for (unsigned seed = seeds(); calls.call(built, seed); seed = seeds()) good.push_back(seed);
        continue;
      }
      tessera_return_void(built.b);
      const std::string output = built.compile({"-verify-machineinstrs", round % 2 == 0 ? "-optimize" : "-O2"});
      EXPECT_EQ(output.find("internal"), output.npos) << output;
      compiled += output.find("error: ") == output.npos ? 1 : 0;
    }
  }
  EXPECT_GE(compiled, 5);
}

}  // namespace
