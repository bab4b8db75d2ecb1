#include "driver/passes.h"

#include <algorithm>

#include "finish/finish.h"
#include "lower/lower.h"
#include "machine/target.h"
#include "regalloc/regalloc.h"
#include "select/select.h"

namespace tessera {
namespace {

void run_lower(Job& job) { lower(job.source, job.info, job.lowered, job.aligns_by_hand); }
void run_place(Job& job) { job.placement.emplace(place(job.lowered, job.info)); }
void run_select(Job& job) { select_instructions(job.lowered, *job.placement, job.machine); }

constexpr Pass kShared[] = {
    {.name = "lower", .progress = Progress::Lowered, .run_on_job = run_lower},
    {.name = "place", .progress = Progress::Placed, .run_on_job = run_place},
    {.name = "select", .progress = Progress::Ssa, .run_on_job = run_select},
    {"simplify", Progress::Ssa, simplify_machine_code},
    {"allocate", Progress::Allocated, allocate_registers},
    {"rewrite", Progress::Allocated, rewrite_instructions},
    {"frame", Progress::Framed, lay_out_frame},
    {"layout", Progress::Ordered, lay_out_blocks},
};

}  // namespace

std::vector<Pass> passes_of(const Target& target) {
  std::vector<Pass> passes(std::begin(kShared), std::end(kShared));
  for (const TargetPass& own : target.passes)
    passes.insert(std::ranges::upper_bound(passes, own.progress, {}, &Pass::progress),
                  {own.name, own.progress, own.run});
  return passes;
}

}  // namespace tessera
