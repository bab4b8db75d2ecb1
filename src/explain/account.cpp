#include "explain/account.h"

#include <map>
#include <utility>

#include "finish/asm/statement.h"
#include "machine/print.h"
#include "machine/target.h"

namespace tessera::explain {
namespace {

// A column of the text's lines. `starts` are offsets in the text, and become numbers of lines.
template <class Subject>
Column cut(std::string_view title, std::string_view text, std::vector<std::pair<Subject, size_t>>& starts) {
  Column column{std::string(title)};
  auto next = starts.begin();
  for (size_t at = 0, end; (end = text.find('\n', at)) != text.npos; at = end + 1) {
    if (next != starts.end() && next->second == at) next++->second = column.lines.size();
    column.lines.push_back({std::string(text.substr(at, end - at))});
  }
  return column;
}

}  // namespace

std::string print_graph_of(const FunctionInfo& info, const Graph& graph, const LineObserver& observe) {
  const auto name_target_op = [&](Op op) {
    return info.target.ops[static_cast<size_t>(op) - static_cast<size_t>(Op::FirstTarget)].name;
  };
  return print_graph(graph, info.module, name_target_op, observe);
}

Recorder::Recorder(FunctionInfo& info, DebugTrail& trail, std::span<const Statement> statements, Account& account)
    : info_(info), trail_(trail), account_(account), sources_(trail), reasons_(trail, sources_) {
  info.debug = &trail;
  trail.follows_values = true;
  trail.add(Reason{});
  if (!statements.empty()) account_.columns.push_back({.title = "IR", .lines = sources_.number(statements)});
}

void Recorder::add(std::string_view pass, Progress progress, const Graph& graph) {
  if (std::exchange(progress_, progress) != progress && progress == Progress::Placed) sources_.fold_vanished();
  drawn_.clear();
  const std::string text = print_graph_of(info_, graph, [&](NodeId id, size_t at) { drawn_.emplace_back(id, at); });
  Column& column = account_.columns.emplace_back(cut(account_.columns.empty() ? "IR" : pass, text, drawn_));
  for (const auto& [id, line] : drawn_) column.lines[line].links.values = sources_.of(graph, id);
}

void Recorder::draw_tiles() {
  Column& placed = account_.columns.back();
  placed.kind = Column::Kind::Tiled;
  std::map<NodeId, u32> boxes;
  for (const auto& [id, line] : drawn_) {
    placed.lines[line].links.add(reasons_.of(id));
    boxes[id] = account_.graph.size();
    account_.graph.push_back({placed.lines[line]});
  }
  for (const auto& [id, box] : boxes)
    for (const NodeId operand : trail_.lowered.args(id))
      if (boxes.contains(operand)) account_.graph[box].operands.push_back(boxes.at(operand));
}

void Recorder::add(std::string_view pass, Progress progress, MachineFunction& function) {
  const bool is_new = std::exchange(progress_, progress) != progress;
  if (is_new && progress == Progress::Ssa) {
    reasons_.note_selection(function);
    draw_tiles();
  }
  if (progress == Progress::Ssa) reasons_.note_virtual_code(function);
  if (is_new && progress == Progress::Allocated) reasons_.note_allocation(function);
  if (is_new && progress == Progress::Framed) reasons_.note_frame(function);
  std::vector<std::pair<const Inst*, size_t>> starts;
  const std::string text =
      print_machine(function, [&](const Inst& inst, size_t at) { starts.emplace_back(&inst, at); });
  Column& column = account_.columns.emplace_back(cut(pass, text, starts));
  column.kind = Column::Kind::Code;
  for (const auto& [inst, line] : starts) column.lines[line].links = reasons_.of(*inst);
}

void Recorder::add_assembly(const MachineFunction& function, const SymbolNames& names) {
  std::vector<Line>& lines = account_.columns.emplace_back(Column{"assembly", Column::Kind::Code}).lines;
  EmitContext context(function, names);
  u32 statements = 0;
  for (const BlockId id : function.order) {
    context.block = id;
    context.print_label(Label(id.index), lines.emplace_back().text);
    lines.back().text += ':';
    for (const Inst& inst : function.blocks[id].insts) {
      std::string text;
      if (inst.opcode >= kFirstOpcode || inst.opcode == kJump) info_.target.emit->print(context, inst, text);
      if (inst.opcode == kInlineAsm) text = expand_statement(context, inst, statements++);
      if (!text.empty()) lines.push_back({"  " + text, reasons_.of(inst)});
    }
  }
}

}  // namespace tessera::explain
