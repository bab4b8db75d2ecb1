#include "driver/pipeline.h"

#include "machine/print.h"
#include "machine/verify.h"
#include "support/error.h"

namespace tessera {

EmittedFunction Pipeline::run_passes(SymbolId function, Syntax syntax, explain::Account* account) {
  const Options& options = context_.options;
  FunctionInfo info(scratch_, context_.reader.module(), function, context_.target, context_.code,
                    context_.setup.policy_for(function));
  Job job(info, graphs_);
  context_.reader.read_function(function, job.source, kept_);
  DebugTrail trail(job.source, job.lowered);
  if (account != nullptr) recorder_.emplace(info, trail, context_.reader.statements(function), *account);
  if (options.records && !recorder_) record_.emplace(info, job.source);
  const bool is_observed =
      recorder_ || record_ || context_.code.verify || options.time_passes || !options.print_after.empty();
  if (is_observed) observe(options.optimises ? kOptimising : kReading, job);

  const bool is_described = debug::is_described(job.source);
  const bool checks = context_.code.verify && !recorder_ && !is_repeat_;
  if (checks) {
    trail.add(Reason{});
    info.debug = &trail;
  } else if (!recorder_ && (is_described || record_)) {
    info.debug = &trail;
    trail.follows_values = is_described && debug::needs_values(job.source);
  }
  job.aligns_by_hand = aligns_by_hand_;

  for (const Pass& pass : context_.passes) {
    pass.run(job);
    if (pass.progress == Progress::Lowered) {
      needs_base_pointer_ = info.frame().needs_base_pointer();
      if (checks) checker_.emplace(job.lowered);
    }
    if (is_observed) observe(pass, job);
    if (pass.progress == Progress::Ssa && info.debug == nullptr) graphs_.reset();
  }

  if (record_) records_ += record_->finish(job.machine);
  if (checks) {
    // An instruction's origin has room for its reason or for its line, so debug information takes a second run.
    checker_.reset();
    info.debug = nullptr;
    is_repeat_ = is_described;
    if (is_repeat_) return run_passes(function, syntax, account);
  }
  if (recorder_) {
    recorder_->add_assembly(job.machine, context_.names);
    return {};
  }
  const EmittedFunction emitted = emit_function(job.machine, context_.names, syntax, kept_, &context_.vocabulary);
  timer_.charge("emit");
  return emitted;
}

void Pipeline::release() {
  recorder_.reset();
  record_.reset();
  checker_.reset();
  graphs_.reset();
  scratch_.reset();
}

// If the code can spare no register for a base pointer, it is made again for a frame that needs none.
EmittedFunction Pipeline::attempt(SymbolId function, Syntax syntax, explain::Account* account) {
  release();
  is_repeat_ = needs_base_pointer_ = false;
  try {
    const EmittedFunction emitted = run_passes(function, syntax, account);
    release();
    return emitted;
  } catch (const Error& error) {
    if (!error.is_refusal() || !needs_base_pointer_ || aligns_by_hand_) throw;
  }
  aligns_by_hand_ = true;
  if (account != nullptr) *account = {account->name};
  return attempt(function, syntax, account);
}

EmittedFunction Pipeline::compile(SymbolId function, Syntax syntax, explain::Account* account) {
  aligns_by_hand_ = false;
  timer_.restart();
  try {
    return attempt(function, syntax, account);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    const std::string& name = context_.reader.module()[function].name;
    throw Error(fmt::format("in function '{}': {}", name.empty() ? context_.names[function] : name, error.what()),
                error.is_refusal());
  }
}

void Pipeline::observe(const Pass& pass, Job& job) {
  timer_.charge(pass.name);
  const bool is_code = pass.progress >= Progress::Ssa;
  const Graph& graph = pass.progress == Progress::Source ? job.source : job.lowered;
  if (recorder_ && is_code) {
    recorder_->add(pass.name, pass.progress, job.machine);
  } else if (recorder_) {
    recorder_->add(pass.name, pass.progress, graph);
  } else if (context_.options.prints_after(pass.name) && !is_repeat_) {
    context_.options.log(fmt::format("*** {} after {}\n{}\n", context_.names[job.info.symbol], pass.name,
                                     is_code ? print_machine(job.machine) : explain::print_graph_of(job.info, graph)));
  }
  if (is_code && record_ && context_.options.records_stages) record_->add(pass.name, pass.progress, job.machine);
  if (is_code && context_.code.verify) verify(pass, job);
  timer_.restart();
}

void Pipeline::verify(const Pass& pass, const Job& job) {
  try {
    verify_machine(job.machine, pass.progress);
    if (checker_) checker_->check(pass.progress, job.machine);
  } catch (const Error& error) {
    fail("after {}: {}", pass.name, error.what());
  }
}

}  // namespace tessera
