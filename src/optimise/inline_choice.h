// Which calls may be inlined, and which are worth it.
#pragma once

#include "optimise/function.h"

namespace tessera::optimise {

// Fills in what callers want to know of a finished function, but for its graphs.
void summarise(Function& function, Summary& summary);

// One caller's budgets. All that it inlines is bounded by a multiple of its own size, or is paid for by the removal of
// a callee of bounded size, so the whole module's work and code stay near-linear.
class InlineChooser {
 public:
  InlineChooser(Function& caller, bool only_required);

  // The callee, if the call is to be inlined. That is then charged to the budgets.
  const Summary* choose(const Node& call, bool is_cold);

 private:
  bool is_allowed(const Node& call, SymbolId callee, const Summary& summary) const;
  u32 limit_for(const Node& call, bool is_cold) const;

  Function& caller_;
  bool only_required_;
  i64 size_ = 0;
  i64 growth_left_ = 0;
  u64 stack_left_;
};

}  // namespace tessera::optimise
