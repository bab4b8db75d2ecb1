// The explorer's account of one function: what each stage made, and where each line of that comes from.
#pragma once

#include <string>
#include <vector>

#include "finish/symbol_names.h"
#include "ir/print.h"
#include "ir/statement.h"
#include "machine/machine.h"

namespace tessera::explain {

struct Line {
  std::string text;
  u32 value = 0;  // the same on all lines that come from one instruction of the input, or zero
  u32 tile = 0;   // the same for the nodes that one rule covers, and its instructions; or zero
  u16 rule = 0;
  bool is_spill = false;
};

struct Column {
  std::string title;
  std::vector<Line> lines;
};

// A node of the graph that selection gets.
struct Box {
  Line line;
  std::vector<u32> operands;  // as indices of boxes
};

struct Account {
  std::string name;
  std::vector<Column> columns;
  std::vector<Box> graph;
};

// Follows a function through the stages, by its trail.
class Recorder {
 public:
  Recorder(FunctionInfo& info, DebugTrail& trail, std::span<const Statement> statements, Account& account);

  void add(std::string_view stage, const Graph& graph);
  void add(std::string_view stage, MachineFunction& function);
  void add_assembly(const MachineFunction& function, const SymbolNames& names);

 private:
  u32 value_of(const Graph& graph, NodeId id) const;
  Line describe(const Inst& inst, std::string text) const;
  void add_input(std::span<const Statement> statements);
  void find_tiles();
  void mark_spills(MachineFunction& function);

  const FunctionInfo& info_;
  DebugTrail& trail_;
  Account& account_;
  std::vector<u32> positions_;                    // of the source's nodes, as in DebugTrail::origins
  std::vector<u32> values_;                       // Line::value, by position
  std::vector<std::pair<NodeId, size_t>> drawn_;  // the latest graph's nodes, with their lines
  u32 own_slots_ = 0;                             // how many there were before allocation
};

std::string print_graph_of(const FunctionInfo& info, const Graph& graph, const LineObserver& observe = {});

}  // namespace tessera::explain
