#pragma once

#include <functional>
#include <span>

namespace tessera {

// How many cores this process may use.
unsigned available_cores();

// How many threads to use for jobs of these sizes, in bytes of input. `wanted` is zero for as many as pay.
unsigned count_workers(std::span<const size_t> sizes, unsigned wanted);

// Calls `run(worker, job)` for each job, on up to `workers` threads, this one among them. Costly jobs start first.
// If any throw, this throws what the lowest-numbered of them threw, just as a plain loop would.
void run_jobs(std::span<const size_t> costs, unsigned workers, const std::function<void(unsigned, size_t)>& run);

}  // namespace tessera
