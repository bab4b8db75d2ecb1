#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <numeric>

#include "driver/compile.h"
#include "driver/threads.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr std::string_view kModule = "define i32 @next(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n";

TEST(Compile, ManyThreadsMayCompileInMemoryAtOnce) {
  const auto object = [] { return compile(kModule, "memory", {.file_type = FileType::Object}).output; };
  std::future<std::string> other = std::async(std::launch::async, object);
  const std::string own = object();
  EXPECT_TRUE(own.starts_with("\177ELF"));
  EXPECT_EQ(own, other.get());
}

TEST(Compile, ErrorsAreExceptionsThatNameTheInput) {
  try {
    compile(kModule, "memory", {.triple = "vax"});
    FAIL();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    EXPECT_TRUE(message.starts_with("memory:")) << message;
    EXPECT_NE(message.find("error: the target 'vax'"), std::string_view::npos) << message;
  }
}

TEST(RunJobs, EachJobRunsOnce) {
  std::vector<std::atomic<int>> runs(1000);
  run_jobs(std::vector<size_t>(runs.size(), 1), 4, [&](unsigned worker, size_t job) { runs[job] += worker < 4; });
  for (const std::atomic<int>& count : runs) EXPECT_EQ(count, 1);
}

TEST(RunJobs, TheLowestFailureWinsThoughItRunsLast) {
  std::vector<size_t> costs(100);
  std::iota(costs.begin(), costs.end(), 0);
  try {
    run_jobs(costs, 4, [](unsigned, size_t job) {
      if (job % 10 == 3) fail("{}", job);
    });
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "3");
  }
}

}  // namespace
}  // namespace tessera
