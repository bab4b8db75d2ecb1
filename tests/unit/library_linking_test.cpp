// How the JIT's modules find each other: groups, declared functions and ifuncs; and what it tells of a module.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <tessera.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <functional>
#include <map>
#include <thread>
#include <tuple>
#include <utility>

#include "jit_fixture.h"

namespace {

// Gives `at_zero` for zero, and else asks the other about one less.
std::string parity(std::string_view name, std::string_view other, int at_zero) {
  return fmt::format(R"(declare i32 @{1}(i32)
    define i32 @{0}(i32 %n) {{ %done = icmp eq i32 %n, 0
      br i1 %done, label %end, label %more
    more: %m = sub i32 %n, 1
      %r = call i32 @{1}(i32 %m)
      ret i32 %r
    end: ret i32 {2} }}
    )",
                     name, other, at_zero);
}

std::string running(std::string_view list, std::string_view function) {
  return fmt::format(
      "@llvm.global_{} = appending global [1 x {{i32, ptr, ptr}}] [{{i32, ptr, ptr}} {{i32 1, ptr @{}, ptr null}}]\n",
      list, function);
}

std::string noting(std::string_view name, std::string_view callee) {
  return fmt::format(R"(declare void @note(i32)
    define internal void @{}() {{ %r = call i32 @{}()
      call void @note(i32 %r)
      ret void }}
    )",
                     name, callee);
}

class Linking : public Jit {
 protected:
  Linking() { events.clear(); }

  tessera_module* add_group(const std::vector<std::string>& texts) {
    std::vector<tessera_source> sources;
    for (const std::string& text : texts) sources.push_back({text.data(), text.size(), nullptr});
    char* said = nullptr;
    tessera_module* module = tessera_jit_add_group(jit, sources.data(), sources.size(), &said);
    message = take(said);
    return module;
  }

  tessera_module* declare(const char* name) {
    const auto run = [](void* test, const char* wanted) { return static_cast<Linking*>(test)->define(wanted); };
    char* said = nullptr;
    tessera_module* module = tessera_jit_declare(jit, name, run, this, &said);
    message = take(said);
    return module;
  }

  template <class Function>
  Function* find(const char* name) {
    return reinterpret_cast<Function*>(tessera_jit_lookup(jit, name));
  }

  std::function<void*(const char*)> define = [](const char*) { return nullptr; };
  std::string message;
};

TEST_F(Linking, AGroupUsesItsOwnFunctionsAndVariables) {
  tessera_module* group = add_group({parity("even", "odd", 1) + "@b = external global ptr\n@a = global ptr @b",
                                     parity("odd", "even", 0) + "@a = external global ptr\n@b = global ptr @a"});
  ASSERT_TRUE(group) << message;
  EXPECT_EQ(find<int(int)>("even")(10), 1);
  EXPECT_EQ(find<int(int)>("even")(7), 0);
  EXPECT_EQ(*find<void*>("a"), find<void>("b"));
  EXPECT_EQ(*find<void*>("b"), find<void>("a"));
  tessera_jit_remove(jit, group);
  EXPECT_FALSE(find<void>("even") || find<void>("odd"));
  EXPECT_TRUE(add_group({}));
}

TEST_F(Linking, AGroupIsWholeBeforeItsConstructorsRunAndPrefersStrongDefinitions) {
  ASSERT_TRUE(add_group({"define weak i32 @f() { ret i32 1 }\n" + noting("start", "f") + running("ctors", "start"),
                         returning("f", 2), "define weak i32 @f() { ret i32 3 }"}));
  EXPECT_EQ(events, std::vector{2});
  EXPECT_EQ(call("f"), 2);
}

TEST_F(Linking, AGroupThatFailsLeavesNothing) {
  for (const auto& [second, wanted] : {std::pair{returning("f", 2), "'f' is defined by another"},
                                       {calling("g", "nowhere"), "'nowhere' is not defined"},
                                       {"define", "error"}}) {
    EXPECT_FALSE(add_group({returning("f", 1), second}));
    EXPECT_NE(message.find(wanted), std::string::npos) << message;
    EXPECT_FALSE(find<void>("f"));
  }
}

TEST_F(Linking, ModulesCallEachOtherThroughADeclaration) {
  ASSERT_TRUE(declare("odd") && add(parity("even", "odd", 1)) && add(parity("odd", "even", 0)));
  EXPECT_EQ(find<int(int)>("odd")(9), 1);
}

TEST_F(Linking, AFunctionIsCompiledOnceAtItsFirstCall) {
  std::atomic<int> asked = 0;
  tessera_module* body = nullptr;
  define = [&](const char* name) {
    ++asked;
    body = add(returning(name, 12) + noting("start", name) + running("ctors", "start"));
    return nullptr;
  };
  ASSERT_TRUE(declare("f") && add(calling("g", "f")));
  EXPECT_EQ(asked, 0);
  EXPECT_EQ(tessera_jit_size(jit, "f"), 0U);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 6; ++i) threads.emplace_back([this] { EXPECT_EQ(call("g"), 12); });
  }
  EXPECT_EQ(asked, 1);
  EXPECT_EQ(events, std::vector{12});
  EXPECT_NE(tessera_jit_size(jit, "f"), 0U);
  tessera_jit_remove(jit, body);
  EXPECT_EQ(call("g"), 12);
  EXPECT_EQ(asked, 2);
}

TEST_F(Linking, AFirstCallKeepsWideVectorsAndErrno) {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx")) GTEST_SKIP();
  define = [&](const char*) {
    add(R"(define double @last(<4 x double> %v) "target-features"="+avx" { %r = extractelement <4 x double> %v, i32 3
             ret double %r })");
    asm volatile("vzeroall" ::
                     : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                       "xmm12", "xmm13", "xmm14", "xmm15");
    errno = EIO;
    return nullptr;
  };
  ASSERT_TRUE(declare("last") && add(R"(declare double @last(<4 x double>)
    define double @f() "target-features"="+avx" {
      %r = call double @last(<4 x double> <double 1.0, double 2.0, double 3.0, double 4.5>)
      ret double %r })"));
  const auto f = find<double()>("f");
  errno = EDOM;
  EXPECT_EQ(f(), 4.5);
  EXPECT_EQ(errno, EDOM);
#endif
}

TEST_F(Linking, ADefinerMayGiveAStandInOrThrow) {
  int asked = 0;
  define = [&](const char* name) {
    if (++asked == 2) throw 'x';
    if (asked == 4) add(returning(name, 2));
    return reinterpret_cast<void*>(+[] { return 1; });
  };
  ASSERT_TRUE(declare("f") && add(calling("g", "f")));
  EXPECT_EQ(call("g"), 1);
  EXPECT_THROW(call("g"), char);
  for (const int result : {1, 2, 2}) EXPECT_EQ(call("g"), result);
  EXPECT_EQ(asked, 4);
}

TEST_F(Linking, ACallWithNowhereToGoAborts) {
  ASSERT_TRUE(tessera_jit_declare(jit, "f", nullptr, nullptr, nullptr));
  EXPECT_EXIT(call("f"), testing::KilledBySignal(SIGABRT), "");
}

TEST_F(Linking, AFunctionIsReplacedWhileThreadsRunIt) {
  constexpr int kLast = 40;
  ASSERT_TRUE(declare("f") && add(returning("f", 0)) && add(calling("g", "f")));
  const auto f = find<int()>("f"), g = find<int()>("g");
  std::vector<std::jthread> threads;
  for (const auto function : {f, g})
    threads.emplace_back([function] {
      for (int seen = 0; seen != kLast; std::this_thread::yield()) {
        const int now = function();
        ASSERT_GE(now, seen);
        seen = now;
      }
    });
  tessera_module* last = nullptr;
  for (int version = 1; version <= kLast; ++version) {
    last = add(returning("f", version));
    EXPECT_EQ(g(), version);
  }
  threads.clear();
  EXPECT_EQ(find<int()>("f"), f);
  tessera_jit_remove(jit, last);
  EXPECT_EQ(g(), kLast - 1);
}

TEST_F(Linking, ABodysOwnModuleFollowsAReplacementToo) {
  for (const std::string linkage : {"dso_local", "linkonce_odr"}) {
    tessera_module* declared = declare("f");
    const std::string ir = "define " + linkage + R"( i32 @f() { ret i32 1 }
      define i32 @g() { %r = call i32 @f()
        ret i32 %r }
      define ptr @address() { ret ptr @f })";
    const Words options = {"-optimize", nullptr};
    tessera_module* first = tessera_jit_add(jit, ir.data(), ir.size(), options.data(), nullptr);
    EXPECT_EQ(call("g"), 1);
    EXPECT_EQ(find<void*()>("address")(), find<void>("f"));
    tessera_module* second = add(returning("f", 2));
    EXPECT_EQ(call("g"), 2);
    for (tessera_module* module : {declared, first, second}) tessera_jit_remove(jit, module);
  }
}

TEST_F(Linking, DestructorsStillReachBodies) {
  ASSERT_TRUE(declare("f") && declare("g"));
  tessera_jit_remove(jit, add(returning("g", 4) + noting("end", "g") + running("dtors", "end")));
  ASSERT_TRUE(add("declare i32 @f()\n" + noting("end", "f") + running("dtors", "end")) && add(returning("f", 5)));
  tessera_jit_free(std::exchange(jit, nullptr));
  EXPECT_EQ(events, (std::vector{4, 5}));
}

TEST_F(Linking, RefusesAClashWithADeclaration) {
  ASSERT_TRUE(add(returning("defined", 1)) && declare("f"));
  EXPECT_FALSE(declare("defined"));
  EXPECT_NE(message.find("'defined' is defined by another module"), std::string::npos);
  EXPECT_FALSE(declare("f"));
  EXPECT_NE(message.find("'f' is already declared"), std::string::npos);
  EXPECT_FALSE(declare(""));
  EXPECT_NE(refusal("@f = global i32 0").find("'f' is already declared as a function"), std::string::npos);
  EXPECT_NE(refusal(returning("f", 1) + returning("defined", 2)), "");
  EXPECT_EQ(tessera_jit_size(jit, "f"), 0U);
}

TEST_F(Linking, ResolvesEachIfuncOnceBeforeTheConstructors) {
  ASSERT_TRUE(add(R"(@outer = ifunc i32 (), ptr @choose_outer
    @inner = internal ifunc i32 (), ptr @choose_inner
    @pointer = constant ptr @outer
    define internal i32 @seven() { ret i32 7 }
    define internal i32 @eight() { ret i32 8 }
    define internal ptr @choose_inner() { call void @note(i32 1)
      ret ptr @seven }
    define internal ptr @choose_outer() { %v = call i32 @inner()
      call void @note(i32 %v)
      ret ptr @eight }
    )" + noting("start", "outer") +
                  running("ctors", "start")));
  ASSERT_TRUE(add(calling("g", "outer")));
  EXPECT_EQ(call("g"), 8);
  EXPECT_EQ(*find<void*>("pointer"), find<void>("outer"));
  EXPECT_EQ(events, (std::vector{1, 7, 8}));
}

TEST_F(Linking, GivesEachFunctionsCodeAndSize) {
  const std::string ir = returning("f", 1) + R"(@v = global [10 x i32] zeroinitializer
    define internal void @hidden() { call void asm ".skip 100", ""()
      ret void })";
  tessera_module* module = add_group({ir, returning("g", 1)});
  std::map<std::string, std::pair<void*, size_t>> functions;
  void* code = nullptr;
  size_t size = 0;
  for (size_t i = 0; const char* name = tessera_module_function(module, i, &code, &size); ++i)
    functions[name] = {code, size};
  ASSERT_EQ(functions.size(), 3U);
  for (const char* name : {"f", "g"})
    EXPECT_EQ(functions[name], std::pair(find<void>(name), tessera_jit_size(jit, name)));
  EXPECT_TRUE(functions["f"].second > 0 && functions["f"].second < 16);
  EXPECT_TRUE(functions["hidden"].second > 100 && functions["hidden"].second < 116);
  EXPECT_EQ(tessera_jit_size(jit, "v"), 40U);
  EXPECT_EQ(tessera_jit_size(jit, "hidden"), 0U);
}

// The section of one function with one record.
struct StackMaps {
  uint8_t version;
  uint32_t functions, constants, records;
  char* function;
  uint64_t frame_bytes, own_records, id;
  uint32_t offset;
};

TEST_F(Linking, StackMapsLeadToThePatchpointsOfABody) {
  const std::string ir = R"(declare i64 @llvm.experimental.patchpoint.i64(i64, i32, ptr, i32, ...)
    define i64 @f() {
      %r = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 77, i32 16, ptr null, i32 0)
      ret i64 %r })";
  ASSERT_TRUE(declare("f"));
  tessera_module* module = add_group({returning("g", 1), ir});
  ASSERT_TRUE(module) << message;
  size_t size = 1;
  for (const size_t source : {0, 2}) EXPECT_TRUE(!tessera_module_stack_maps(module, source, &size) && size == 0);
  const auto* maps = static_cast<const StackMaps*>(tessera_module_stack_maps(module, 1, &size));
  ASSERT_GE(size, sizeof(StackMaps));
  EXPECT_EQ(std::tuple(maps->version, maps->functions, maps->records, maps->id), std::tuple(3, 1U, 1U, 77U));
  void* body = nullptr;
  EXPECT_STREQ(tessera_module_function(module, 1, &body, nullptr), "f");
  EXPECT_EQ(maps->function, body);
#ifdef __x86_64__
  // mov $42, %eax; jmp .+11
  EXPECT_TRUE(tessera_module_patch(module, maps->function + maps->offset, "\xB8\x2A\0\0\0\xEB\x09", 7, nullptr));
  EXPECT_EQ(find<int64_t()>("f")(), 42);
#endif
}

TEST_F(Linking, PatchesOnlyAModulesOwnCode) {
  tessera_module *first = add(returning("f", 1)), *second = add(returning("g", 2));
  void *f = find<void>("f"), *g = find<void>("g");
  EXPECT_EQ(tessera_module_patch(first, f, g, tessera_jit_size(jit, "g"), nullptr), f);
  EXPECT_EQ(call("f"), 2);
  char* said = nullptr;
  EXPECT_FALSE(tessera_module_patch(second, f, g, 1, &said));
  EXPECT_NE(take(said).find("not within the module's code"), std::string::npos);
  EXPECT_FALSE(tessera_module_patch(first, f, g, SIZE_MAX, nullptr));
}

}  // namespace
