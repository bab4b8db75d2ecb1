#include "driver/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

namespace tessera {
namespace {

class JobQueue {
 public:
  JobQueue(std::span<const size_t> costs, const std::function<void(unsigned, size_t)>& run)
      : run_(run), order_(costs.size()), first_failed_(costs.size()) {
    std::iota(order_.begin(), order_.end(), size_t{0});
    std::ranges::sort(order_, std::greater(), [costs](size_t job) { return costs[job]; });
  }

  void work() {
    const unsigned worker = next_worker_++;
    for (size_t position = next_job_++; position < order_.size(); position = next_job_++) {
      const size_t job = order_[position];
      try {
        if (job < first_failed_) run_(worker, job);
      } catch (...) {
        record_failure(job);
      }
    }
  }

  void rethrow_first_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void record_failure(size_t job) {
    const std::lock_guard lock(failure_mutex_);
    if (job > first_failed_) return;
    first_failed_ = job;
    failure_ = std::current_exception();
  }

  const std::function<void(unsigned, size_t)>& run_;
  std::vector<size_t> order_;
  std::atomic<unsigned> next_worker_ = 0;
  std::atomic<size_t> next_job_ = 0;
  std::atomic<size_t> first_failed_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
};

// std::thread cannot choose the size of its stack, and some C libraries make it very small. If the system allows
// fewer threads than `count`, the others do the work.
std::vector<pthread_t> start_helpers(JobQueue& queue, unsigned count) {
  constexpr size_t kStackBytes = size_t{16} << 20;
  const auto work = [](void* jobs) -> void* {
    static_cast<JobQueue*>(jobs)->work();
    return nullptr;
  };
  std::vector<pthread_t> helpers;
  helpers.reserve(count);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  for (pthread_t helper{}; helpers.size() < count && pthread_create(&helper, &attributes, work, &queue) == 0;)
    helpers.push_back(helper);
  pthread_attr_destroy(&attributes);
  return helpers;
}

}  // namespace

unsigned available_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

unsigned count_workers(std::span<const size_t> sizes, unsigned wanted) {
  constexpr size_t kBytesWorthAThread = 16384;
  const size_t worthwhile = 1 + std::accumulate(sizes.begin(), sizes.end(), size_t{0}) / kBytesWorthAThread;
  if (wanted == 0) wanted = worthwhile == 1 ? 1 : std::min<size_t>(available_cores(), worthwhile);
  return std::clamp<size_t>(sizes.size(), 1, wanted);
}

void run_jobs(std::span<const size_t> costs, unsigned workers, const std::function<void(unsigned, size_t)>& run) {
  if (workers <= 1) {
    for (size_t job = 0; job < costs.size(); ++job) run(0, job);
    return;
  }
  JobQueue queue(costs, run);
  const std::vector<pthread_t> helpers = start_helpers(queue, workers - 1);
  queue.work();
  for (const pthread_t helper : helpers) pthread_join(helper, nullptr);
  queue.rethrow_first_failure();
}

}  // namespace tessera
