#include "optimise/duplicate.h"

#include "analysis/fold.h"
#include "optimise/builder.h"
#include "optimise/costs.h"

namespace tessera::optimise {
namespace {

constexpr unsigned kDeepestEvaluation = 5;
constexpr u32 kMostCopiedNodes = 96;  // even if they are free

class Isolator {
 public:
  Isolator(Function& function, std::span<const BlockId> blocks)
      : function_(function),
        is_isolated_(function.arena, function.graph.blocks.size()),
        homes_(function.arena, function.graph.nodes.size()),
        latest_loads_(function.arena, function.graph.nodes.size()),
        stored_(function.arena),
        out_(function.arena) {
    for (const BlockId id : blocks) is_isolated_[id] = true;
  }

  void run(const Shape& shape) {
    for (const BlockId id : shape.order) {
      load_operands(id);
      if (function_.has_notes()) update_notes(id);
    }
    if (stored_.empty()) return;
    Body entry(function_.arena);
    for (const NodeId value : stored_) {
      entry.push_back(homes_[value]);
      function_.insert_at_end(function_[value].block,
                              function_.make(Op::Store, kVoid, {value, homes_[value]}, Access().imm(), {}));
    }
    entry.append(function_.body(BlockId(0)));
    function_.body(BlockId(0)) = entry;
  }

 private:
  bool is_foreign(NodeId value, BlockId user) const {
    const BlockId home = function_[value].block;
    return home && home != user && is_isolated_[home];
  }

  NodeId load(NodeId value, BlockId block) {
    const Type type = function_.type_of(value);
    if (!homes_[value]) {
      homes_[value] = function_.make_alloca({function_.module.alloc_size(type)});
      stored_.push_back(value);
    }
    out_.push_back(function_.make(Op::Load, type, {homes_[value]}, Access().imm(), {}));
    function_[out_.back()].block = block;
    return latest_loads_[value] = out_.back();
  }

  // A record may not add a load, since that would change the code. Any in its block gives the same value.
  void update_notes(BlockId id) {
    for (const NodeId each : function_.body(id)) {
      if (function_[each].op != Op::Note) continue;
      for (DebugOperand& operand : function_.record_of(function_[each]).operands) {
        const NodeId value = operand.node ? function_.resolve(operand.node) : NodeId();
        if (!value || !is_foreign(value, id)) continue;
        const NodeId loaded = latest_loads_[value];
        operand.node = loaded && function_[loaded].block == id ? loaded : NodeId();
      }
    }
  }

  void load_operands(BlockId id) {
    const Nodes body = function_.body(id);
    const size_t last = body.size() - (function_.ending(id) == Op::Continue ? 2 : 1);
    out_.clear();
    for (size_t i = 0; i < body.size(); ++i) {
      for (size_t operand = 0; operand < function_.graph.args(body[i]).size(); ++operand) {
        const NodeId value = function_.graph.args(body[i])[operand];
        if (!is_foreign(value, id)) continue;
        const NodeId loaded = load(value, id);
        function_.graph.mutable_args(body[i])[operand] = loaded;
      }
      if (i == last)
        for (const Edge& edge : function_[id].edges)
          for (NodeId& arg : edge.args) arg = is_foreign(arg, id) ? load(arg, id) : arg;
      out_.push_back(body[i]);
    }
    if (out_.size() == body.size()) return;
    function_.body(id).clear();
    function_.body(id).append(out_);
  }

  Function& function_;
  Table<BlockId, bool> is_isolated_;
  Table<NodeId, NodeId> homes_;  // allocas, by value
  Table<NodeId, NodeId> latest_loads_;
  Vec<NodeId> stored_;
  Body out_;
};

}  // namespace

std::optional<u32> cost_of_copy(const Function& function, BlockId id) {
  if (id == BlockId(0) || function.has_address(id) || !function.may_redirect(id)) return {};
  u32 cost = 0, count = function[id].phis.size();
  for (const NodeId each : function.body(id)) {
    const Node& node = function[each];
    if (node.op == Op::Note) continue;
    if (node.op == Op::Alloca || node.op == Op::LandingPad || node.op == Op::InlineAsm || ++count > kMostCopiedNodes)
      return {};
    if (is_call(node)) {
      const CallInfo& info = function.info_of(node);
      if (info.returns_twice || info.hints.no_duplicate || info.notes != nullptr ||
          concerns_frame(function.known(node)))
        return {};
    }
    cost += cost_of(function, node);
  }
  return cost;
}

void isolate(Function& function, const Shape& shape, std::span<const BlockId> blocks) {
  Isolator(function, blocks).run(shape);
}

BlockId duplicate(Function& function, BlockId original) {
  const BlockId id = function.add_block();
  tsl::robin_map<u32, NodeId> copies(2 * (function.body(original).size() + function[original].phis.size()));
  const auto copy_of = [&](NodeId value) {
    const auto found = copies.find(function.resolve(value).index);
    return found != copies.end() ? found->second : value;
  };
  const std::span<NodeId> phis = function.arena.copy<NodeId>(function[original].phis);
  for (NodeId& phi : phis) {
    const NodeId made = function.make_phi(id, function.type_of(phi));
    phi = copies[phi.index] = made;
  }
  function[id].phis = phis;
  for (const NodeId each : Nodes(function.body(original))) {
    Node node = function[each];
    if (node.op == Op::Note) {
      DebugRecord record = function.record_of(node);
      record.operands = function.arena.copy<DebugOperand>(record.operands);
      function.append(id, function.make_note(record, each));
      continue;
    }
    const std::span<NodeId> args = function.arena.copy(function.graph.args(node));
    std::ranges::transform(args, args.begin(), copy_of);
    function.graph.set_args(node, args);
    if (is_call(node)) {
      function.graph.calls.push_back(CallInfo(function.info_of(node)));
      node.imm = function.graph.calls.size() - 1;
    }
    function.append(id, copies[each.index] = function.add(node, each));
  }
  // A record may name a load that follows it.
  for (const NodeId each : function.body(id))
    if (function[each].op == Op::Note)
      for (DebugOperand& operand : function.record_of(function[each]).operands)
        operand.node = operand.node ? copy_of(operand.node) : NodeId();
  const std::span<Edge> edges = function.arena.copy<Edge>(function[original].edges);
  for (Edge& edge : edges) {
    edge = function.copy_of(edge);
    std::ranges::transform(edge.args, edge.args.begin(), copy_of);
  }
  function[id].edges = edges;
  return id;
}

NodeId argument_for(const Function& function, BlockId block, Nodes args, NodeId id) {
  if (function[id].op != Op::Phi || function[id].block != block) return id;
  const Nodes phis = function[block].phis;
  return args[std::ranges::find(phis, id) - phis.begin()];
}

std::optional<i64> evaluate(const Function& function, BlockId block, Nodes args, NodeId id, unsigned depth) {
  const Node& node = function[id];
  if (node.op == Op::Const || node.op == Op::Phi) {
    const NodeId value = argument_for(function, block, args, id);
    return value ? function.constant_value(value) : std::nullopt;
  }
  const auto is_scalar = [](Type type) {
    return !type.is_vector() && (type.is_pointer() || (type.is_integer() && type.bits() <= 64));
  };
  if (node.block != block || node.has(kIsPinned) || depth == kDeepestEvaluation || node.count == 0 ||
      node.count == Node::kPooled)
    return {};
  const Type from = function.type_of(node.arg[0]);
  if (!is_scalar(node.type) || !is_scalar(from)) return {};
  const auto operand = [&](unsigned index) { return evaluate(function, block, args, node.arg[index], depth + 1); };
  if (node.op == Op::Select) {
    const std::optional<i64> condition = operand(0);
    return condition ? operand(*condition != 0 ? 1 : 2) : std::nullopt;
  }
  if ((node.op == Op::Eq || node.op == Op::Ne) && from.is_pointer() && function.constant_value(node.arg[1]) == 0) {
    const NodeId pointer = argument_for(function, block, args, node.arg[0]);
    if (pointer && is_never_null(function, pointer)) return node.op == Op::Ne ? -1 : 0;
  }
  i64 values[Node::kInline];
  for (unsigned i = 0; i < node.count; ++i) {
    const std::optional<i64> value = operand(i);
    if (!value) return {};
    values[i] = *value;
  }
  if (node.type.is_pointer()) return {};
  return fold_integer(node.op, node.type.bits(), from.is_pointer() ? function.word.bits() : from.bits(),
                      {values, node.count});
}

}  // namespace tessera::optimise
