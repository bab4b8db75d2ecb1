// What many modules cost, by counts and by memory. bench/jit_scale.cpp has the full size.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <tessera.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <fstream>
#include <list>
#include <random>
#include <semaphore>
#include <set>
#include <thread>

#include "jit/memory.h"
#include "jit/module.h"
#include "jit/reservation.h"
#include "jit_fixture.h"

namespace {

using namespace tessera::jit;
using Scale = Jit;

// Of the mappings whose line has this in it.
size_t count_mappings(std::string_view rights) {
  std::ifstream maps("/proc/self/maps");
  size_t count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find(rights) != line.npos;
  return count;
}

// A sanitiser's allocator does not count, so it is zero there.
long heap_bytes() {
  const auto info = mallinfo2();
  return info.uordblks + info.hblkhd;
}

void expect_bytes_kept_in_few_mappings() {
  struct Filled {
    Memory memory;
    std::string bytes;
  };
  std::mt19937 random(1);
  std::list<Filled> all;
  const size_t before = count_mappings("");
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 3000; ++i) {
      Filled& made = all.emplace_back();
      made.bytes.assign(1 + random() % (2 * page_bytes()), static_cast<char>(1 + i % 200));
      const Memory::Need need{made.bytes.size(), tessera::u64{1} << random() % 10};
      made.memory.allocate({need, need, need});
      for (const Part part : {kCode, kConstants, kData}) ASSERT_EQ(made.memory[part].start % need.align, 0U);
      char* const data = pointer(made.memory[kData].start);
      ASSERT_EQ(std::string_view(data, made.bytes.size()), std::string(made.bytes.size(), 0));
      made.bytes.copy(data, made.bytes.size());
      made.memory.write_constants(made.bytes);
      made.memory.write_code(made.bytes, {});
    }
    all.remove_if([&](const Filled&) { return random() % 2 == 0; });
    for (const Filled& each : all)
      for (const Part part : {kCode, kConstants, kData})
        ASSERT_EQ(std::string_view(pointer(each.memory[part].start), each.bytes.size()), each.bytes);
  }
  EXPECT_LT(count_mappings(" r-xp") + count_mappings(" r--p"), before + 1500);
}

// These come first, since pages are written in place only until a second thread starts.
class OneThread : public Jit {
  void SetUp() override {
    if (__libc_single_threaded == 0) GTEST_SKIP() << "the process has had other threads";
  }
};

TEST_F(OneThread, MemoryKeepsItsBytesInFewMappings) { expect_bytes_kept_in_few_mappings(); }

TEST_F(OneThread, ASignalHandlerRunsCodeOnThePageThatIsWritten) {
  ASSERT_TRUE(add(returning("g", 3)));
  static const auto g = reinterpret_cast<int (*)()>(tessera_jit_lookup(jit, "g"));
  static std::atomic<int> sum;
  std::signal(SIGALRM, [](int) { sum += g(); });
  ualarm(200, 200);
  while (sum < 3000) tessera_jit_remove(jit, add(returning("f", 1)));
  ualarm(0, 0);
  EXPECT_EQ(sum % 3, 0);
}

TEST_F(OneThread, AFreedPageDoesNotRunAndServesAgain) {
  for (int round = 0; round < 3; ++round) {
    tessera_module* module = add(returning("f", round));
    const auto f = reinterpret_cast<int (*)()>(tessera_jit_lookup(jit, "f"));
    EXPECT_EQ(f(), round);
    tessera_jit_remove(jit, module);
    EXPECT_DEATH(f(), "");
  }
}

TEST_F(Scale, SmallModulesSharePagesAndTakeLittleHeap) {
  constexpr long kCount = 300;
  ASSERT_TRUE(add(calling("first", "throws")));
  std::set<Address> pages;
  const long before = heap_bytes();
  for (int i = 0; i < kCount; ++i) {
    const std::string name = fmt::format("f{}", i);
    ASSERT_TRUE(add(calling(name, "first")));
    pages.insert(reinterpret_cast<Address>(tessera_jit_lookup(jit, name.c_str())) / page_bytes());
  }
  EXPECT_LT((heap_bytes() - before) / kCount, 850);
  EXPECT_LE(pages.size(), kCount * 100 / page_bytes() + 2);
  EXPECT_EQ(count_mappings(" rwx"), 0U);
  EXPECT_EQ(count_mappings("xs "), 0U);  // nor is code writable by another address
  for (int i = 0; i < kCount; ++i) EXPECT_THROW(call(fmt::format("f{}", i)), int);
}

TEST_F(Scale, CodeRunsAndUnwindsWhileItsPageIsWritten) {
  tessera_module* before = add(calling("before", "throws"));
  ASSERT_TRUE(add(calling("f", "throws") + returning("g", 3) + "@c = constant i32 4"));
  tessera_jit_remove(jit, before);
  const auto f = reinterpret_cast<int (*)()>(tessera_jit_lookup(jit, "f"));
  const auto g = reinterpret_cast<int (*)()>(tessera_jit_lookup(jit, "g"));
  const auto* c = static_cast<const volatile int*>(tessera_jit_lookup(jit, "c"));
  const std::jthread runs([=](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      ASSERT_THROW(f(), int);
      for (int i = 0; i < 1000; ++i) ASSERT_EQ(g() + *c, 7);
    }
  });
  for (int round = 0; round < 50; ++round) {
    tessera_module* pair[] = {add(calling("h", "throws")), add(calling("i", "h") + "@d = constant i32 5")};
    EXPECT_THROW(call("i"), int);
    for (tessera_module* module : pair) tessera_jit_remove(jit, module);
  }
}

TEST_F(Scale, ThreadLocalsGoWithTheirModule) {
  const std::string ir = R"(@big = thread_local global [100000 x i32] zeroinitializer
    @small = thread_local global i32 5
    define i32 @f() { %a = atomicrmw add ptr @big, i32 1 monotonic
      %b = atomicrmw add ptr @small, i32 1 monotonic
      %r = add i32 %a, %b
      ret i32 %r })";
  constexpr int kRounds = 40;
  std::binary_semaphore added(0), called(0);
  const std::jthread other([&] {
    for (int round = 0; round < kRounds; ++round) {
      added.acquire();
      EXPECT_EQ(call("f"), 5);
      called.release();
    }
    added.acquire();
  });
  long early = 0;
  for (int round = 0; round < kRounds; ++round) {
    tessera_module* module = add(ir);
    added.release();
    EXPECT_EQ(call("f"), 5);
    EXPECT_EQ(call("f"), 7);
    called.acquire();
    tessera_jit_remove(jit, module);
    if (round == 4) early = heap_bytes();
  }
  EXPECT_LT(heap_bytes() - early, 100000);
  added.release();
}

TEST_F(Scale, TheRemovingThreadsObjectsAreDestroyedAtOnce) {
  tessera_module* owner = add(R"(@__dso_handle = external hidden global i8
    declare i32 @__cxa_thread_atexit(ptr, ptr, ptr)
    declare void @note(i32)
    define i32 @f() { call i32 @__cxa_thread_atexit(ptr @note, ptr inttoptr (i32 2 to ptr), ptr @__dso_handle)
      %r = call i32 @__cxa_thread_atexit(ptr @note, ptr inttoptr (i32 1 to ptr), ptr @__dso_handle)
      ret i32 %r })");
  tessera_module* user = add(calling("g", "f"));
  events.clear();
  call("g");
  tessera_jit_remove(jit, owner);
  EXPECT_TRUE(events.empty());
  tessera_jit_remove(jit, user);
  EXPECT_EQ(events, (std::vector{1, 2}));
}

TEST_F(Scale, AForkedProcessHasItsOwnCode) {
  tessera_module* module = add(returning("f", 1));
  ASSERT_TRUE(add(returning("neighbour", 2)));
  const pid_t child = fork();
  if (child == 0) {
    tessera_jit_remove(jit, module);
    _exit(add(returning("f", 3)) != nullptr ? call("f") : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 3);
  EXPECT_EQ(call("f"), 1);
}

TEST(Memory, KeepsItsBytesInFewMappings) { expect_bytes_kept_in_few_mappings(); }

TEST(Module, ALongChainIsFreedWithNoRecursion) {
  auto last = std::make_shared<Module>();
  const std::weak_ptr<Module> first = last;
  for (int i = 0; i < 100000; ++i) {
    const auto next = std::make_shared<Module>();
    next->use(*last);
    last = next;
  }
  last.reset();
  EXPECT_TRUE(first.expired());
}

}  // namespace
