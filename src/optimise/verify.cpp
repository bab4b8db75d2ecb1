#include <utility>

#include "optimise/costs.h"
#include "optimise/shape.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

class Verifier {
 public:
  Verifier(Function& function, std::string_view step)
      : function_(function),
        step_(step),
        shape_(function),
        dominators_(function.graph),
        is_defined_(function.arena, function.graph.nodes.size()),
        entered_from_(function.arena, function.graph.blocks.size()) {}

  void run() {
    require(shape_.arrivals(BlockId(0)).empty(), "an edge leads to the entry");
    for (const BlockId id : shape_.order) check_block(id);
  }

 private:
  void require(bool holds, std::string_view fault) const {
    if (!holds) fail("internal error: after the optimiser's step '{}', in block {}: {}", step_, block_.index, fault);
  }

  void define(NodeId id) {
    require(function_[id].block == block_ && !is_defined_[id], "a node is listed in the wrong block, or twice");
    is_defined_[id] = true;
  }

  Type check_use(NodeId id) const {
    id = function_.resolve(id);
    const BlockId home = function_[id].block;
    require(!home || (is_defined_[id] && dominators_.dominates(home, block_)),
            "a definition does not dominate its use");
    return function_.type_of(id);
  }

  void check_block(BlockId id) {
    block_ = id;
    for (const NodeId phi : function_[id].phis) define(phi);
    const Body& body = function_.body(id);
    for (u32 i = 0; i < body.size(); ++i) {
      const Node& node = function_[body[i]];
      require((node.op >= Op::Jump) == (i + 1 == body.size()), "the terminator is not last");
      require(node.op != Op::LandingPad || i == 0, "a landingpad is not first");
      check_operands(node);
      define(body[i]);
    }
    if (function_.ending(id) == Op::Continue)
      require(body.size() > 1 && is_call(function_[body[body.size() - 2]]), "no call comes before a continue");
    for (const Edge& edge : function_[id].edges) check_edge(edge);
  }

  void check_operands(const Node& node) const {
    const Nodes args = function_.graph.args(node);
    for (const NodeId arg : args) check_use(arg);
    const auto type_of = [&](unsigned index) { return function_.type_of(function_.resolve(args[index])); };
    if (node.op >= Op::Add && node.op <= Op::AShr)
      require(type_of(0) == node.type && type_of(1) == node.type, "types differ");
    if (is_compare(node.op)) require(type_of(0) == type_of(1), "a comparison's types differ");
    if (node.op == Op::Select) require(type_of(1) == node.type && type_of(2) == node.type, "a select's types differ");
    if (node.op == Op::Trunc) require(type_of(0).bits() > node.type.bits(), "a truncation does not narrow");
    if (node.op == Op::ZExt || node.op == Op::SExt)
      require(type_of(0).bits() < node.type.bits(), "an extension does not widen");
    if (node.op == Op::Load || node.op == Op::Store)
      require(type_of(args.size() - 1).is_pointer(), "an address is no pointer");
  }

  void check_edge(const Edge& edge) {
    const Nodes phis = function_[edge.to].phis;
    require(edge.args.size() == phis.size(), "an edge has the wrong number of arguments");
    for (size_t i = 0; i < phis.size(); ++i)
      require(check_use(edge.args[i]) == function_.type_of(phis[i]), "an argument has the wrong type");
    const std::span<const Edge> edges = function_[block_].edges;
    const bool unwinds = function_.ending(block_) == Op::Continue && &edge == &edges.back() && edges.size() == 2;
    require(unwinds || !function_.is_landing_pad(edge.to), "a plain edge leads to a landing pad");
    if (std::exchange(entered_from_[edge.to], block_) != block_ || function_.ending(block_) == Op::Continue) return;
    const auto resolved = [&](NodeId id) { return function_.resolve(id); };
    require(function_.ending(block_) == Op::Branch &&
                std::ranges::equal(edges[0].args, edges[1].args, {}, resolved, resolved),
            "two edges lead to one block");
  }

  Function& function_;
  std::string_view step_;
  const Shape shape_;
  const Dominators dominators_;
  Table<NodeId, bool> is_defined_;
  Table<BlockId, BlockId> entered_from_;
  BlockId block_{0};
};

}  // namespace

void verify(Function& function, std::string_view step) { Verifier(function, step).run(); }

}  // namespace tessera::optimise
