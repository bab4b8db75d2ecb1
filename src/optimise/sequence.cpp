#include "optimise/sequence.h"

#include "optimise/inline_choice.h"
#include "optimise/library.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr unsigned kInliningRounds = 2;  // the second is for the calls whose callee the first has made known
constexpr unsigned kThreadingRounds = 3;

class Sequence {
 public:
  explicit Sequence(Function& function) : function_(function) {}

  void prepare() {
    weigh_expected_branches(function_);
    run("promote", promote_allocas);
    clean();
  }

  void inline_required() {
    if (run("inline", [](Function& each) { return inline_calls(each, true); })) run("sweep", sweep);
  }

  void improve() {
    for (unsigned round = 0; round < kInliningRounds; ++round) {
      const bool has_inlined = run("inline", [](Function& each) { return inline_calls(each, false); });
      if (!has_inlined && round != 0) break;
      run("sweep", sweep);
      const u32 indirect = count_indirect_calls();
      if (run("promote", promote_allocas)) run("sweep", sweep);
      clean();
      if (run("promote", promote_allocas)) clean();
      if (count_indirect_calls() >= indirect) break;
    }
    for (unsigned round = 0; round < kThreadingRounds && run("thread", thread_jumps); ++round) rejoin();
    if (run("rotate", rotate_loops)) rejoin();
    if (run("selects", make_selects)) {
      run("sweep", sweep);
      run("tidy", tidy_blocks);
      clean();
    }
    if (run("unroll", unroll_loops)) {
      rejoin();
      if (run("promote", promote_allocas)) clean();
    }
    if (run("hoist", hoist_invariants)) clean();
    run("dead stores", drop_dead_stores);
    run("sweep", sweep);
    allow_tail_calls(function_);
  }

  bool has_open_questions() const {
    return std::ranges::any_of(function_.graph.nodes, [&](const Node& node) {
      const Known known = function_.known(node);
      return known == Known::IsConstant || known == Known::ObjectSize;
    });
  }

  void settle() {
    run("settle", [](Function& each) { simplify(each, true); });
    run("sweep", sweep);
    run("tidy", tidy_blocks);
    run("thread", thread_jumps);
    rejoin();
  }

 private:
  template <class Step>
  bool run(std::string_view name, Step step) {
    bool has_changed = true;
    if constexpr (std::is_void_v<decltype(step(function_))>) {
      step(function_);
    } else {
      has_changed = step(function_);
    }
    if (function_.facts.verifies) verify(function_, name);
    return has_changed;
  }

  void clean() {
    run("simplify", [](Function& each) { simplify(each); });
    run("sweep", sweep);
    run("tidy", tidy_blocks);
  }

  // After blocks have been copied.
  void rejoin() {
    const NodeId first_new(function_.graph.nodes.size());
    if (run("promote", promote_allocas)) note_new_phis(function_, first_new);
    clean();
  }

  u32 count_indirect_calls() const {
    u32 count = 0;
    for (const Node& node : function_.graph.nodes) count += node.op == Op::Call && !function_.callee_of(node) ? 1 : 0;
    return count;
  }

  Function& function_;
};

bool is_optimised(const Function& function) { return function.policy.optimise && !function.global.attrs->naked; }

}  // namespace

void prepare(Function& function) {
  mark_calls_that_are_no_builtins(function);
  if (is_optimised(function)) Sequence(function).prepare();
}

void finish(Function& function, Summary& summary) {
  Sequence sequence(function);
  if (is_optimised(function)) {
    sequence.improve();
  } else {
    sequence.inline_required();
  }
  summary.settled = summary.graph = function.save(function.kept);
  summarise(function, summary);
  if (!is_optimised(function) || !sequence.has_open_questions()) return;
  sequence.settle();
  summary.settled = function.save(function.kept);
  // Only its size is taken from the settled form, since a caller may keep what that has lost.
  Summary settled = summary;
  summarise(function, settled);
  summary.size = settled.size;
}

}  // namespace tessera::optimise
