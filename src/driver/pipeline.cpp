#include "driver/pipeline.h"

#include "check/registers.h"
#include "finish/finish.h"
#include "lower/lower.h"
#include "machine/print.h"
#include "machine/verify.h"
#include "regalloc/regalloc.h"
#include "select/select.h"
#include "support/error.h"

namespace tessera {
namespace {

struct MachineStage {
  Stage stage;
  void (*run)(MachineFunction&);
};

constexpr MachineStage kMachineStages[] = {
    {Stage::Simplify, simplify_machine_code},  //
    {Stage::Allocate, allocate_registers},     //
    {Stage::Rewrite, rewrite_instructions},    //
    {Stage::Frame, lay_out_frame},             //
    {Stage::Layout, lay_out_blocks},
};

std::string_view name_of(Stage stage) { return kStageNames[static_cast<size_t>(stage)]; }

}  // namespace

EmittedFunction Pipeline::run_stages(SymbolId function, Syntax syntax, explain::Account* account) {
  FunctionInfo info(scratch_, context_.reader.module(), function, context_.target, context_.code);

  Graph source(scratch_);
  context_.reader.read_function(function, source, kept_);
  Graph lowered(scratch_);
  DebugTrail trail(source, lowered);
  if (account != nullptr) recorder_.emplace(info, trail, context_.reader.statements(function), *account);
  finish(Stage::Read, info, source);

  const bool is_described = debug::is_described(source);
  const bool checks = context_.code.verify && !recorder_ && !is_repeat_;
  if (checks) {
    trail.add(Reason{});
    info.debug = &trail;
  } else if (!recorder_ && is_described) {
    info.debug = &trail;
    trail.follows_values = debug::needs_values(source);
  }
  info.marks = source.marks;
  info.loop_align = source.loop_align;
  info.aligns_by_hand = aligns_by_hand_;
  context_.setup.prepare(info);
  lower(source, info, lowered);
  needs_base_pointer_ = info.needs_base_pointer();
  finish(Stage::Lower, info, lowered);
  if (checks) accesses_.emplace(lowered);

  const Placement placement = place(lowered, info);
  finish(Stage::Place, info, lowered);

  MachineFunction machine(info);
  select_instructions(lowered, placement, machine);
  finish(Stage::Select, machine);

  for (const auto& [stage, run] : kMachineStages) {
    run(machine);
    finish(stage, machine);
  }

  if (checks) {
    // An instruction's origin has room for its reason or for its line, so debug information takes a second run.
    accesses_.reset();
    info.debug = nullptr;
    is_repeat_ = is_described;
    if (is_repeat_) return run_stages(function, syntax, account);
  }
  context_.target.emit->prepare(machine);
  if (recorder_) {
    recorder_->add_assembly(machine, context_.names);
    return {};
  }
  const EmittedFunction emitted = emit_function(machine, context_.names, syntax, kept_);
  timer_.charge(Stage::Emit);
  return emitted;
}

// If the code can spare no register for a base pointer, it is made again for a frame that needs none.
EmittedFunction Pipeline::attempt(SymbolId function, Syntax syntax, explain::Account* account) {
  recorder_.reset();
  accesses_.reset();
  is_repeat_ = needs_base_pointer_ = false;
  scratch_.reset();
  try {
    return run_stages(function, syntax, account);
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

void Pipeline::finish(Stage stage, const FunctionInfo& info, const Graph& graph) {
  timer_.charge(stage);
  if (recorder_) recorder_->add(name_of(stage), graph);
  if (!prints(stage)) return;
  print(stage, info, explain::print_graph_of(info, graph));
  timer_.restart();
}

void Pipeline::finish(Stage stage, MachineFunction& function) {
  timer_.charge(stage);
  if (recorder_) recorder_->add(name_of(stage), function);
  if (prints(stage)) print(stage, function.info, print_machine(function));
  try {
    if (context_.code.verify) verify_machine(function);
    if (accesses_) check_meaning(stage, function);
  } catch (const Error& error) {
    fail("after {}: {}", name_of(stage), error.what());
  }
  timer_.restart();
}

void Pipeline::check_meaning(Stage stage, const MachineFunction& function) {
  using Leeway = check::AccessOrder::Leeway;
  if (stage == Stage::Select) {
    accesses_->learn(function);
    flags_.emplace(function);
  }
  flags_->check(function);
  if (stage <= Stage::Frame) accesses_->check(function, stage == Stage::Frame ? Leeway::Frame : Leeway::None);
  if (stage < Stage::Allocate) check::check_fixed_operands(function);
  if (stage == Stage::Rewrite) check::check_saved_registers(function);
  if (stage == Stage::Frame) check::check_frame_pointers(function);
}

void Pipeline::print(Stage stage, const FunctionInfo& info, std::string_view text) const {
  context_.options.log(fmt::format("*** {} after {}\n{}\n", context_.names[info.symbol], name_of(stage), text));
}

}  // namespace tessera
