#include "driver/pipeline.h"

#include "finish/finish.h"
#include "ir/print.h"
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

EmittedFunction Pipeline::run_stages(SymbolId function, Syntax syntax) {
  FunctionInfo info(scratch_, context_.reader.module(), function, context_.target, context_.code);

  Graph source(scratch_);
  context_.reader.read_function(function, source, kept_);
  finish(Stage::Read, info, source);

  Graph lowered(scratch_);
  DebugTrail trail(source, lowered);
  if (debug::is_described(source)) {
    info.debug = &trail;
    trail.follows_values = debug::needs_values(source);
  }
  context_.setup.prepare(info);
  lower(source, info, lowered);
  finish(Stage::Lower, info, lowered);

  const Placement placement = place(lowered, info);
  finish(Stage::Place, info, lowered);

  MachineFunction machine(info);
  select_instructions(lowered, placement, machine);
  finish(Stage::Select, machine);

  for (const auto& [stage, run] : kMachineStages) {
    run(machine);
    finish(stage, machine);
  }

  context_.target.emit->prepare(machine);
  const EmittedFunction emitted = emit_function(machine, context_.names, syntax, kept_);
  timer_.charge(Stage::Emit);
  return emitted;
}

EmittedFunction Pipeline::compile(SymbolId function, Syntax syntax) {
  scratch_.reset();
  timer_.restart();
  try {
    return run_stages(function, syntax);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    const std::string& name = context_.reader.module()[function].name;
    fail("in function '{}': {}", name.empty() ? context_.names[function] : name, error.what());
  }
}

void Pipeline::finish(Stage stage, const FunctionInfo& info, const Graph& graph) {
  timer_.charge(stage);
  if (!prints(stage)) return;
  const auto name_target_op = [&](Op op) {
    return info.target.ops[static_cast<size_t>(op) - static_cast<size_t>(Op::FirstTarget)].name;
  };
  print(stage, info, print_graph(graph, info.module, name_target_op));
  timer_.restart();
}

void Pipeline::finish(Stage stage, const MachineFunction& function) {
  timer_.charge(stage);
  if (prints(stage)) print(stage, function.info, print_machine(function));
  try {
    if (context_.code.verify) verify_machine(function);
  } catch (const Error& error) {
    fail("after {}: {}", name_of(stage), error.what());
  }
  timer_.restart();
}

void Pipeline::print(Stage stage, const FunctionInfo& info, std::string_view text) const {
  context_.options.log(fmt::format("*** {} after {}\n{}\n", context_.names[info.symbol], name_of(stage), text));
}

}  // namespace tessera
