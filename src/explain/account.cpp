#include "explain/account.h"

#include <algorithm>
#include <numeric>

#include "finish/asm_statement.h"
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
    : info_(info),
      trail_(trail),
      account_(account),
      positions_(trail.source.nodes.size()),
      values_(trail.source.schedule.size() + 1) {
  info.debug = &trail;
  trail.add(Reason{});
  for (u32 position = 0; const NodeId id : trail.source.schedule) positions_[id.index] = ++position;
  std::iota(values_.begin(), values_.end(), 0);
  if (!statements.empty()) add_input(statements);
}

// A statement's value is that of its last node.
void Recorder::add_input(std::span<const Statement> statements) {
  std::vector<Line>& lines = account_.columns.emplace_back(Column{"IR"}).lines;
  for (u32 first = 0; const auto& [text, is_label, end] : statements) {
    std::string shown(text.substr(0, text.find_last_not_of(" \t\r\n") + 1));
    std::erase(shown, '\r');
    std::fill(values_.begin() + first + 1, values_.begin() + end + 1, end);
    lines.push_back({(is_label ? "" : "  ") + shown, first == end ? 0 : end});
    first = end;
  }
}

u32 Recorder::value_of(const Graph& graph, NodeId id) const {
  if (&graph == &trail_.source) return values_[positions_[id.index]];
  return id.index < trail_.origins.size() ? values_[trail_.origins[id]] : 0;
}

void Recorder::add(std::string_view stage, const Graph& graph) {
  drawn_.clear();
  const std::string text = print_graph_of(info_, graph, [&](NodeId id, size_t at) { drawn_.emplace_back(id, at); });
  Column& column = account_.columns.emplace_back(cut(account_.columns.empty() ? "IR" : stage, text, drawn_));
  for (const auto& [id, line] : drawn_) column.lines[line].value = value_of(graph, id);
}

// A node that is the root of no rule belongs to the tile of a user that folded it.
void Recorder::find_tiles() {
  const Graph& graph = trail_.lowered;
  std::vector<Line*> lines(graph.nodes.size());
  std::vector<u32> boxes(graph.nodes.size());
  for (u32 box = 0; const auto& [id, line] : drawn_) {
    lines[id.index] = &account_.columns.back().lines[line];
    boxes[id.index] = box++;
  }
  std::vector<NodeId> pending;
  for (const Reason& reason : trail_.reasons) {
    Line* root = reason.root ? lines[reason.root.index] : nullptr;
    if (root == nullptr) continue;
    if (std::exchange(root->tile, reason.root.index + 1) == 0) pending.push_back(reason.root);
    if (reason.rule != 0) root->rule = reason.rule;
  }
  const auto drawn_operands = [&](NodeId id, auto visit) {
    for (const NodeId operand : graph.args(id))
      if (operand && lines[operand.index] != nullptr) visit(operand);
  };
  while (!pending.empty()) {
    const NodeId user = pending.back();
    pending.pop_back();
    drawn_operands(user, [&](NodeId operand) {
      Line& line = *lines[operand.index];
      if (line.tile != 0 || graph[operand].op == Op::Argument || graph[operand].op == Op::Result) return;
      line.tile = lines[user.index]->tile;
      line.rule = lines[user.index]->rule;
      pending.push_back(operand);
    });
  }
  for (const auto& [id, line] : drawn_) {
    Box& box = account_.graph.emplace_back(Box{*lines[id.index]});
    drawn_operands(id, [&](NodeId operand) { box.operands.push_back(boxes[operand.index]); });
  }
}

// The mark goes with an instruction's origin, which outlives its slots.
void Recorder::mark_spills(MachineFunction& function) {
  const auto is_spilled = [&](const Operand& each) {
    return each.kind == Operand::Kind::Slot && each.index >= own_slots_;
  };
  for (const BlockId id : function.order)
    for (Inst& inst : function.blocks[id].insts) {
      if (std::ranges::none_of(inst.operands(), is_spilled)) continue;
      Reason reason = trail_.reasons[inst.origin];
      reason.is_spill = true;
      inst.origin = trail_.add(reason);
    }
}

Line Recorder::describe(const Inst& inst, std::string text) const {
  const Reason& reason = trail_.reasons[inst.origin];
  if (!reason.user) return {.text = std::move(text), .rule = reason.rule, .is_spill = reason.is_spill};
  return {std::move(text), value_of(trail_.lowered, reason.user), reason.user.index + 1, reason.rule, reason.is_spill};
}

void Recorder::add(std::string_view stage, MachineFunction& function) {
  if (stage == "select") find_tiles();
  if (stage == "simplify") own_slots_ = info_.slots.size();
  if (stage == "allocate") mark_spills(function);
  std::vector<std::pair<const Inst*, size_t>> starts;
  const std::string text =
      print_machine(function, [&](const Inst& inst, size_t at) { starts.emplace_back(&inst, at); });
  Column& column = account_.columns.emplace_back(cut(stage, text, starts));
  for (const auto& [inst, line] : starts) column.lines[line] = describe(*inst, column.lines[line].text);
}

void Recorder::add_assembly(const MachineFunction& function, const SymbolNames& names) {
  std::vector<Line>& lines = account_.columns.emplace_back(Column{"assembly"}).lines;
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
      if (!text.empty()) lines.push_back(describe(inst, "  " + text));
    }
  }
}

}  // namespace tessera::explain
