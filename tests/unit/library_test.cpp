// The C interface, as a host uses it.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <tessera.h>

#include <fstream>
#include <memory>
#include <thread>

#include "jit_fixture.h"

namespace {

// The output and the message.
std::pair<std::string, std::string> compile(std::string_view ir, Words options = {}) {
  options.push_back(nullptr);
  size_t size = 0;
  char* message = nullptr;
  void* output = tessera_compile(ir.data(), ir.size(), options.data(), &size, &message);
  const std::unique_ptr<void, void (*)(void*)> owner(output, tessera_free);
  return {output != nullptr ? std::string(static_cast<char*>(output), size) : "", take(message)};
}

TEST(Compile, TakesTheCommandLinesOptions) {
  EXPECT_NE(compile(returning("f", 77)).first.find("$77"), std::string::npos);
  const auto [object, message] = compile(returning("f", 77), {"-filetype=obj", "-O0"});
  EXPECT_TRUE(object.starts_with("\177ELF"));
  EXPECT_EQ(message, "");
  EXPECT_NE(compile(returning("f", 1), {"-mcpu=abacus"}).second.find("warning"), std::string::npos);
  EXPECT_NE(compile(returning("f", 1), {"-print-after=read"}).second.find("after read"), std::string::npos);
}

TEST(Compile, GivesErrorsAsValues) {
  EXPECT_TRUE(compile("define", {"mine.ll"}).second.starts_with("mine.ll:1:"));
  EXPECT_NE(compile("BC\xC0\xDE!!!!").second, "");
  EXPECT_TRUE(compile("", {"-nonsense"}).second.starts_with("unknown option"));
  for (const char* option : {"-o=file", "-split-dwarf-output=file", "-explain=file", "-help", "-run"})
    EXPECT_NE(compile("", {option}).second.find("only for the program"), std::string::npos);
  EXPECT_EQ(tessera_compile("define", 6, nullptr, nullptr, nullptr), nullptr);
}

TEST_F(Jit, OptimisesWhenAsked) {
  const std::string ir = R"(define internal i32 @twice(i32 %x) { %r = add i32 %x, %x
                              ret i32 %r }
                            define i32 @f() { %r = call i32 @twice(i32 21)
                              ret i32 %r })";
  EXPECT_EQ(compile(ir).first.find("$42"), std::string::npos);
  EXPECT_NE(compile(ir, {"-optimize"}).first.find("$42"), std::string::npos);
  const Words options = {"-optimize", "-print-after=optimize", nullptr};
  char* message = nullptr;
  ASSERT_TRUE(tessera_jit_add(jit, ir.data(), ir.size(), options.data(), &message));
  EXPECT_EQ(take(message).find("twice"), std::string::npos);
  EXPECT_EQ(call("f"), 42);
}

TEST_F(Jit, FindsSymbolsInModulesTheCallbackAndTheProcess) {
  ASSERT_TRUE(add(returning("first", 3)) && add(calling("second", "first")) && add(calling("third", "late")));
  EXPECT_EQ(call("second"), 3);
  EXPECT_EQ(call("third"), 9);
  ASSERT_TRUE(add(R"(@variable = external hidden global i32
                     @absent = extern_weak global i32
                     declare dso_local i32 @toupper(i32)
                     define i32 @f() { %v = load i32, ptr @variable
                       %letter = add i32 %v, 57
                       %upper = call i32 @toupper(i32 %letter)
                       %none = ptrtoint ptr @absent to i32
                       %r = add i32 %upper, %none
                       ret i32 %r })"));
  EXPECT_EQ(call("f"), 'A');
  EXPECT_EQ(tessera_jit_lookup(jit, "toupper"), nullptr);
}

TEST_F(Jit, SharesWeakDefinitionsAndKeepsWhatIsUsed) {
  const auto counter = [](std::string_view name) {
    return fmt::format(R"(@count = linkonce_odr dso_local global i32 0, align 8192
                          define i32 @{}() {{ %r = atomicrmw add ptr @count, i32 1 monotonic
                            ret i32 %r }})",
                       name);
  };
  tessera_module* first = add(counter("a"));
  ASSERT_TRUE(add(counter("b")));
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tessera_jit_lookup(jit, "count")) % 8192, 0U);
  EXPECT_EQ(call("a"), 0);
  tessera_jit_remove(jit, first);
  EXPECT_EQ(tessera_jit_lookup(jit, "a"), nullptr);
  EXPECT_EQ(call("b"), 1);
  ASSERT_TRUE(add(returning("a", 6)));
  EXPECT_EQ(call("a"), 6);
}

TEST_F(Jit, RunsConstructorsAndDestructorsInOrder) {
  std::string ir = R"(declare void @note(i32)
    declare i32 @atexit(ptr)
    %entry = type { i32, ptr, ptr }
    @llvm.global_ctors = appending global [3 x %entry] [%entry { i32 65535, ptr @arrange, ptr null },
        %entry { i32 1000, ptr @n2, ptr null }, %entry { i32 200, ptr @n1, ptr null }]
    @llvm.global_dtors = appending global [2 x %entry] [%entry { i32 200, ptr @n5, ptr null },
        %entry { i32 65535, ptr @n4, ptr null }]
    define internal void @arrange() { call i32 @atexit(ptr @n3)
      ret void })";
  for (int n = 1; n <= 5; ++n) ir += fmt::format("\ndefine void @n{0}() {{ call void @note(i32 {0})\n ret void }}", n);
  events.clear();
  tessera_module* module = add(ir);
  EXPECT_EQ(events, (std::vector{1, 2}));
  tessera_jit_remove(jit, module);
  EXPECT_EQ(events, (std::vector{1, 2, 3, 4, 5}));
}

TEST_F(Jit, LetsExceptionsThrough) {
  for (int round = 0; round < 2; ++round) {
    tessera_module* module = add(calling("f", "throws"));
    EXPECT_THROW(call("f"), int);
    tessera_jit_remove(jit, module);
  }
}

TEST_F(Jit, GivesEachThreadItsOwnVariablesAndDestroysThem) {
  tessera_module* owner = add(R"(@t = thread_local global i32 5
    @__dso_handle = external hidden global i8
    declare i32 @__cxa_thread_atexit(ptr, ptr, ptr)
    declare void @note(i32)
    define internal void @destroy(ptr %p) { %v = load i32, ptr %p
      call void @note(i32 %v)
      ret void }
    define i32 @arrange() { %r = call i32 @__cxa_thread_atexit(ptr @destroy, ptr @t, ptr @__dso_handle)
      ret i32 %r })");
  tessera_module* user = add(R"(@t = external thread_local(initialexec) global i32
    define i32 @next() { %r = atomicrmw add ptr @t, i32 1 monotonic
      ret i32 %r })");
  events.clear();
  EXPECT_EQ(call("next"), 5);
  EXPECT_EQ(call("next"), 6);
  std::thread([&] {
    EXPECT_EQ(call("next"), 5);
    call("arrange");
    tessera_jit_remove(jit, user);
    tessera_jit_remove(jit, owner);
  }).join();
  EXPECT_EQ(events, std::vector{6});
}

TEST_F(Jit, RefusesWhatItCannotLoad) {
  ASSERT_TRUE(add(returning("f", 1)));
  const std::pair<std::string, std::string_view> cases[] = {
      {returning("g", 1) + returning("f", 2), "'f' is defined by another module"},
      {calling("g", "nowhere"), "'nowhere' is not defined"},
      {"@f = external thread_local global i32\ndefine ptr @g() { ret ptr @f }", "thread-local variable 'f'"},
      {"@environ = external thread_local global ptr\ndefine ptr @g() { ret ptr @environ }", "variable 'environ'"},
      {"@big = global [3000000000 x i8] zeroinitializer", "GiB"},
      {"target triple = \"x86_64-w64-mingw32\"", "another target"},
      {R"(module asm ".section .both,\22awx\22; .byte 1")", "both writable and executable"},
      {calling("g", "throws") +
           "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @g, ptr null}]",
       "constructor threw"}};
  for (const auto& [ir, wanted] : cases) {
    const std::string message = refusal(ir);
    EXPECT_NE(message.find(wanted), std::string::npos) << message;
    EXPECT_EQ(tessera_jit_lookup(jit, "g"), nullptr);
  }
  EXPECT_EQ(call("f"), 1);
}

// The rights of the mapping that holds an address, or nothing.
std::string rights_at(const void* address) {
  std::ifstream maps("/proc/self/maps");
  uintptr_t start = 0, end = 0;
  char dash = 0;
  for (std::string rights, rest; maps >> std::hex >> start >> dash >> end >> rights && std::getline(maps, rest);)
    if (reinterpret_cast<uintptr_t>(address) - start < end - start) return rights;
  return "";
}

TEST_F(Jit, GivesEachPageItsLeastRightsAndFreesIt) {
  tessera_module* module = add(returning("f", 1) + "@c = constant i32 1\n@v = global i32 1");
  const void* code = tessera_jit_lookup(jit, "f");
  EXPECT_EQ(rights_at(code), "r-xp");
  EXPECT_EQ(rights_at(tessera_jit_lookup(jit, "c")), "r--p");
  EXPECT_EQ(rights_at(tessera_jit_lookup(jit, "v")), "rw-p");
  tessera_jit_remove(jit, module);
  EXPECT_NE(rights_at(code), "r-xp");
}

TEST_F(Jit, ServesManyThreads) {
  ASSERT_TRUE(add(returning("shared", 8)));
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 6; ++thread)
    threads.emplace_back([this, name = fmt::format("f{}", thread)] {
      for (int round = 0; round < 30; ++round) {
        tessera_module* module = add(calling(name, "shared"));
        EXPECT_EQ(call(name), 8);
        EXPECT_NE(compile(returning("a", 1) + returning("b", 2), {"-threads=2"}).first, "");
        tessera_jit_remove(jit, module);
      }
    });
}

}  // namespace
