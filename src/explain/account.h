// The explorer's account of one function: what each pass made, and where each line of that comes from.
#pragma once

#include <string>
#include <vector>

#include "explain/reasons.h"
#include "finish/emit/symbol_names.h"
#include "ir/print.h"
#include "ir/statement.h"
#include "machine/machine.h"
#include "machine/pass.h"

namespace tessera::explain {

struct Column {
  enum class Kind : u8 { Graph, Tiled, Code };  // the nodes of a tiled graph know their tiles
  std::string title;
  Kind kind = Kind::Graph;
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

// Follows a function through the passes, by its trail.
class Recorder {
 public:
  Recorder(FunctionInfo& info, DebugTrail& trail, std::span<const Statement> statements, Account& account);

  void add(std::string_view pass, Progress progress, const Graph& graph);
  void add(std::string_view pass, Progress progress, MachineFunction& function);
  void add_assembly(const MachineFunction& function, const SymbolNames& names);

 private:
  void draw_tiles();

  const FunctionInfo& info_;
  DebugTrail& trail_;
  Account& account_;
  Progress progress_ = Progress::Source;  // after the last pass
  Sources sources_;
  Reasons reasons_;
  std::vector<std::pair<NodeId, size_t>> drawn_;  // the latest graph's nodes, with their lines
};

std::string print_graph_of(const FunctionInfo& info, const Graph& graph, const LineObserver& observe = {});

}  // namespace tessera::explain
