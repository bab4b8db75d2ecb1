// Finds what uses a loop's inductions, and if a plan is cheaper than the loop as it is, rewrites it.
//
// A root is overwritten where it stands, so its users need not be found again. The other inductions are then dead.
#include "analysis/fold.h"
#include "lower/loop/derive.h"
#include "lower/loop/loops.h"
#include "lower/loop/plan.h"

namespace tessera {
namespace loop {
namespace {

constexpr size_t kMostStreams = 128;
constexpr unsigned kStreamOffsetBits = 20;

class Reducer {
 public:
  Reducer(Graph& graph, const InnerLoops& loops, const Dominators& dominators, Table<NodeId, u32>& uses, Type word,
          const LoopFacts& facts)
      : graph_(graph),
        arena_(graph.arena),
        dominators_(dominators),
        uses_(uses),
        facts_(facts),
        builder_(graph, word),
        inductions_(graph, loops, builder_),
        usages_(arena_),
        prepared_(arena_) {}

  // What must be lowered before the loop, if it has been changed.
  std::optional<Nodes> reduce(const InnerLoop& loop) {
    loop_ = &loop;
    test_next_value();
    inductions_.analyse(loop);
    if (inductions_.all().empty()) return {};
    const std::optional<LoopCount>& count = inductions_.count();
    test_ = count && uses_[count->test] == 1 ? count->test : NodeId();
    find_usages();
    int least = present_cost();
    if (least <= kInstruction) return {};
    std::optional<Plan> best;
    std::span<const Stream> chosen;
    for (const bool replaces_test : {false, true}) {
      if (replaces_test && !test_) break;
      const std::span<const Stream> streams = find_streams(replaces_test);
      if (streams.size() > kMostStreams) return {};
      Plan plan = make_plan({loop, inductions_, builder_, facts_, streams, most_variables(), has_undefined()},
                            replaces_test, arena_);
      if (!replaces_test) plan.cost += cost_of_test();
      if (plan.cost >= least) continue;
      least = plan.cost;
      best = plan;
      chosen = streams;
    }
    if (!best) return {};
    rewrite(*best, chosen);
    return arena_.copy<NodeId>(prepared_);
  }

 private:
  struct Usage {
    Root root;
    u32 uses_within = 0;
    bool has_value_user = false;  // which may be an induction
    bool is_increment = false;
  };

  int weight_of(BlockId block) const {
    return dominators_.dominates(block, loop_->latch) ? kInstruction : kInstruction / 2;
  }
  Usage* usage_of(NodeId id) {
    const std::optional<u32> place = inductions_.place_of(id);
    return place ? &usages_[*place] : nullptr;
  }

  // A test of a phi itself keeps that alive beside its next value. Unless the step can wrap, that will do as well.
  void test_next_value() {
    const Node branch = graph_[graph_.terminator(loop_->latch)];
    if (branch.op != Op::Branch || !is_integer_compare(graph_[branch.arg[0]].op) || uses_[branch.arg[0]] != 1) return;
    const Node test = graph_[branch.arg[0]];
    const Nodes phis = graph_[loop_->header].phis;
    const size_t place = std::ranges::find(phis, test.arg[0]) - phis.begin();
    if (place == phis.size() || test.block != loop_->latch) return;
    const NodeId next = loop_->back->args[place];
    const Node step = graph_[next];
    if (step.op != Op::Add || step.arg[0] != test.arg[0] || graph_[step.arg[1]].op != Op::Const ||
        step.type.bits() < 32 || step.type.bits() > builder_.word.bits() ||
        (step.block == test.block && !comes_before(next, branch.arg[0])))
      return;
    const i64 by = graph_[step.arg[1]].imm;
    const bool stays_if_true = graph_[loop_->latch].edges[0].to == loop_->header;
    const Op stays_if = stays_if_true ? test.op : inverse_compare(test.op);
    const auto is_small = [&](NodeId id) { return bits_.sign_bits(id) > 2; };
    if (!fits_signed(by, 16) || stays_if != (by > 0 ? Op::Slt : Op::Sgt) || !is_small(test.arg[1]) ||
        !is_small(loop_->entry->args[place]))
      return;
    const bool is_constant = graph_[test.arg[1]].op == Op::Const;
    if (!is_constant && std::abs(by) != 1) return;
    const NodeId limit = is_constant ? builder_.constant(graph_[test.arg[1]].imm + by, step.type) : test.arg[1];
    const Op now = is_constant ? stays_if : (by > 0 ? Op::Sle : Op::Sge);
    overwrite(branch.arg[0], {.op = stays_if_true ? now : inverse_compare(now), .count = 2, .arg = {next, limit}});
    graph_[next].flags &= ~kNoUnsignedWrap;
    --uses_[test.arg[0]];
    ++uses_[next];
  }

  bool comes_before(NodeId first, NodeId second) const {
    const Nodes body = graph_.body(graph_[first].block);
    return std::ranges::find(body, first) < std::ranges::find(body, second);
  }

  // Poison has some fixed bits by the time that it is in a register, but what lowering makes of undef need not.
  bool has_undefined() {
    if (has_undefined_) return *has_undefined_;
    bool has_hidden = false, may_reveal = false;
    has_undefined_ = true;
    for (const Node& node : graph_.nodes.slice(0, uses_.size())) {
      const bool is_scalar = !node.type.is_vector() && (node.type.is_integer() || node.type.is_pointer());
      if (is_scalar && (node.op == Op::ExtractLane || (node.op == Op::Undef && node.has(kIsFloating) &&
                                                       uses_[NodeId(&node - graph_.nodes.data())] != 0)))
        return true;
      has_hidden |= node.op == Op::Shuffle || (node.op == Op::Undef && !is_scalar);
      may_reveal |= is_scalar && (node.op == Op::ExtractValue || node.op == Op::Bitcast);
    }
    return *(has_undefined_ = has_hidden && may_reveal);
  }

  unsigned most_variables() const {
    if (!loop_->has_calls) return facts_.most_variables;
    const auto is_phi = [&](const Inductions::Induction& each) { return graph_[each.node].op == Op::Phi; };
    return std::ranges::count_if(inductions_.all(), is_phi);
  }

  void find_usages() {
    usages_.clear();
    for (u32 i = 0; i < inductions_.all().size(); ++i) usages_.push_back({.root = {.induction = i}});
    for (const BlockId block : loop_->blocks) {
      const int weight = weight_of(block);
      for (const NodeId id : graph_.body(block)) note_operands(id, block, weight);
      for (const Edge& edge : graph_[block].edges) {
        for (size_t i = 0; i < edge.args.size(); ++i) {
          Usage* usage = usage_of(edge.args[i]);
          if (usage == nullptr) continue;
          ++usage->uses_within;
          usage->has_value_user = true;
          if (&edge == loop_->back && usage_of(graph_[edge.to].phis[i]) != nullptr) {
            usage->is_increment = true;
          } else if (block != loop_->latch || &edge == loop_->back || !loop_->is_plain) {
            usage->root.value_weight = std::max(usage->root.value_weight, weight);
          } else {
            --usage->uses_within;
          }
        }
      }
    }
  }

  void note_operands(NodeId id, BlockId block, int weight) {
    const Node& node = graph_[id];
    const Nodes operands = graph_.args(node);
    for (size_t i = 0; i < operands.size(); ++i) {
      Usage* usage = usage_of(operands[i]);
      if (usage == nullptr) continue;
      ++usage->uses_within;
      if (node.op == Op::Load || (node.op == Op::Store && i == 1)) {
        note_access(usage->root, node, block, weight);
      } else if (usage_of(id) != nullptr) {
        usage->has_value_user |= node.op != Op::Offset && node.op != Op::Index;
      } else {
        usage->has_value_user = true;
        if (id != test_) usage->root.value_weight = std::max(usage->root.value_weight, weight);
      }
    }
  }

  void note_access(Root& root, const Node& access, BlockId block, int weight) {
    const Type type = access.op == Op::Load ? access.type : graph_[access.arg[0]].type;
    const bool is_known = type.is_pointer() || type.is_integer() || type.is_float();
    const u32 bytes = !is_known ? 0 : (type.is_pointer() ? type.with_element(builder_.word) : type).store_bytes();
    root.access_bytes = root.address_weight == 0 || root.access_bytes == bytes ? bytes : 0;
    root.address_weight = std::max(root.address_weight, weight);
    root.accesses_floats |= !is_known || type.is_float() || type.is_vector();
    root.is_always_accessed |= weight == kInstruction && bytes != 0 && access.access().address_space == 0;
    if (block == loop_->latch) root.last_access = ++accesses_;
  }

  int cost_of_test() const {
    if (!test_ || facts_.compares_in_branch) return 0;
    const Node &test = graph_[test_], &limit = graph_[test.arg[1]];
    return test.op <= Op::Ne && limit.op == Op::Const && limit.imm == 0 ? 0 : kInstruction;
  }

  // A rough count of the instructions that the inductions take as they are.
  int present_cost() const {
    int total = cost_of_test();
    for (const Usage& usage : usages_) {
      const NodeId id = inductions_.all()[usage.root.induction].node;
      total += instructions_for(graph_[id], usage, uses_[id]) * weight_of(graph_[id].block);
    }
    return total;
  }

  int instructions_for(const Node& node, const Usage& usage, u32 uses) const {
    switch (node.op) {
      case Op::Phi: return usage.is_increment ? 1 : 0;
      case Op::Trunc:
      case Op::PointerCast: return 0;
      case Op::ZExt:
      case Op::SExt: return facts_.scales_by_size && !usage.has_value_user ? 0 : 1;
      case Op::Offset:
        if (usage.is_increment && facts_.steps_base)
          return usages_[*inductions_.place_of(node.arg[0])].root.last_access != 0 ? 0 : 1;
        return usage.has_value_user ? 1 : 0;
      case Op::Index: {
        if (!inductions_.place_of(node.arg[1])) return 1;
        if (!std::has_single_bit(u64(node.imm))) return 3;
        const bool has_scale =
            (node.imm & facts_.index_scales) != 0 || (facts_.scales_by_size && node.imm == usage.root.access_bytes);
        const bool is_folded = has_scale && !usage.has_value_user &&
                               (facts_.displaces_index || (usage.root.address_weight != 0 && uses == 1)) &&
                               (facts_.indexes_floats || !usage.root.accesses_floats);
        return is_folded ? 0 : (node.imm > 8 && facts_.displaces_index ? 2 : 1);
      }
      case Op::Add:
      case Op::Or:
        return facts_.displaces_index && uses == 1 && !usage.has_value_user && graph_[node.arg[1]].op == Op::Const ? 0
                                                                                                                   : 1;
      case Op::Mul: return 2;
      default: return 1;
    }
  }

  std::span<const Stream> find_streams(bool replaces_test) {
    Vec<Stream> streams(arena_);
    for (const Usage& usage : usages_) {
      const auto& [id, form] = inductions_.all()[usage.root.induction];
      Root root = usage.root;
      if (test_ && !replaces_test && id == inductions_.count()->counter) root.value_weight = kInstruction;
      if (root.address_weight + root.value_weight == 0 && usage.uses_within == uses_[id]) continue;
      Stream* stream = std::ranges::find_if(streams, [&](const Stream& each) {
        return each.form.step == form.step && each.form.start.has_terms_of(form.start) &&
               fits_signed(u64(form.start.constant) - each.form.start.constant, kStreamOffsetBits);
      });
      if (stream == streams.end()) {
        streams.push_back({form, 0, Vec<Root>(arena_)});
        stream = &streams.back();
      }
      stream->bits = std::max(stream->bits, inductions_.bits_of(id));
      root.offset = form.start.constant - stream->form.start.constant;
      stream->roots.push_back(root);
      if (streams.size() > kMostStreams) return {streams.data(), streams.size()};
    }
    for (Stream& stream : streams) {
      if (facts_.steps_base) start_at_last_access(stream);
      adopt_phi(stream);
    }
    const auto rank = [](const Stream& stream) {
      const bool has_value = std::ranges::any_of(stream.roots, &Root::value_weight);
      const bool has_address = std::ranges::any_of(stream.roots, &Root::address_weight);
      const u64 step = stream.form.step.is_constant()
                           ? std::min(u64(stream.form.step.constant), -u64(stream.form.step.constant))
                           : ~u64{0};
      return std::tuple(!has_value, !has_address, step, stream.roots[0].induction);
    };
    std::ranges::sort(streams, {}, rank);
    return {streams.data(), streams.size()};
  }

  // That access can then take the step: after it if it is the only one, and otherwise before it.
  void start_at_last_access(Stream& stream) const {
    const Root& last = *std::ranges::max_element(stream.roots, {}, &Root::last_access);
    if (stream.roots.size() == 1 || last.last_access == 0 || last.accesses_floats || !stream.form.step.is_constant() ||
        !fits_signed(stream.form.step.constant, 8))
      return;
    const i64 shift = last.offset - stream.form.step.constant;
    for (Root& root : stream.roots) root.offset -= shift;
    stream.form.start.constant = builder_.wrap(u64(stream.form.start.constant) + shift);
  }

  // A stream starts where a phi does, if it can: that saves an addition, and a debugger can still show the phi.
  void adopt_phi(Stream& stream) const {
    for (const auto& [id, form] : inductions_.all()) {
      if (graph_[id].op != Op::Phi) return;
      const auto shift = static_cast<i64>(u64(stream.form.start.constant) - form.start.constant);
      if (inductions_.bits_of(id) < stream.bits || form.step != stream.form.step ||
          !form.start.has_terms_of(stream.form.start) || !fits_signed(shift, kStreamOffsetBits))
        continue;
      for (Root& root : stream.roots) root.offset += shift;
      stream.form = form;
      stream.bits = inductions_.bits_of(id);
      stream.phi = id;
      return;
    }
  }

  NodeId prepare(const Linear& sum, Type type) {
    prepared_.push_back(builder_.resized(builder_.value_of(sum), type));
    return prepared_.back();
  }

  void rewrite(const Plan& plan, std::span<const Stream> streams) {
    prepared_.clear();
    Vec<NodeId> phis(arena_), starts(arena_), nexts(arena_);
    for (size_t i = 0; i < loop_->back->args.size(); ++i) {
      if (inductions_.place_of(graph_[loop_->header].phis[i])) continue;
      phis.push_back(graph_[loop_->header].phis[i]);
      starts.push_back(loop_->entry->args[i]);
      nexts.push_back(loop_->back->args[i]);
    }
    const u32 first = phis.size();
    for (const Variable& variable : plan.variables) {
      const Type type = Type::integer(variable.bits);
      const Node phi{.op = Op::Phi, .flags = kIsPinned, .type = type, .block = loop_->header};
      phis.push_back(variable.phi ? variable.phi : graph_.nodes.add(phi));
      starts.push_back(variable.phi ? start_of(variable.phi)
                                    : builder_.resized(builder_.value_of(variable.form.start), type));
      nexts.push_back(builder_.make(Op::Add, type, phis.back(), prepare(variable.form.step, type)));
    }
    for (const auto& [id, form] : inductions_.all())
      if (std::ranges::count(phis, id) == 0) overwrite(id, {.op = Op::Undef});
    for (size_t i = 0; i < streams.size(); ++i) {
      const Plan::Choice& choice = plan.choices[i];
      rewrite_stream(streams[i], choice, choice.times != 0 ? phis[first + choice.variable] : NodeId());
    }
    if (!graph_.source_map.records.empty())
      derive_removed(graph_, inductions_, builder_, plan, phis.slice(first, plan.variables.size()),
                     nexts.slice(first, plan.variables.size()));
    if (plan.tested) {
      const NodeId next = nexts[first + *plan.tested];
      const NodeId end = prepare(plan.end, graph_[next].type);
      overwrite(test_, {.op = inductions_.count()->stays_if_true ? Op::Ne : Op::Eq, .count = 2, .arg = {next, end}});
    }
    graph_[loop_->header].phis = phis;
    loop_->entry->args = starts;
    loop_->back->args = nexts;
  }

  NodeId start_of(NodeId phi) const {
    const Nodes phis = graph_[loop_->header].phis;
    return loop_->entry->args[std::ranges::find(phis, phi) - phis.begin()];
  }

  // What was a phi is in no block's list, so it now belongs to none.
  void overwrite(NodeId id, Node node) {
    node.type = graph_[id].type;
    if (graph_[id].op != Op::Phi) node.block = graph_[id].block;
    graph_[id] = node;
  }

  void rewrite_stream(const Stream& stream, Plan::Choice choice, NodeId variable) {
    const bool keeps_constant =
        variable && (facts_.displaces_index || stream.roots.size() != 1 || choice.base.is_constant());
    i64 displacement = stream.roots[0].offset;
    if (keeps_constant && fits_signed(choice.base.constant, facts_.displaces_index ? 12 : 8)) {
      displacement = -std::exchange(choice.base.constant, 0);
    } else {
      choice.base.constant = builder_.wrap(u64(choice.base.constant) + displacement);
    }
    Type type = builder_.word;
    NodeId sum;
    if (!variable) {
      sum = builder_.value_of(choice.base);
    } else if (choice.times == 1 && choice.base.is_zero()) {
      sum = variable;
      type = Type::integer(inductions_.bits_of(variable));
    } else {
      const NodeId index =
          inductions_.bits_of(variable) == type.bits() ? variable : builder_.make(Op::AnyExt, type, variable);
      sum = builder_.add_multiple(choice.base.is_zero() ? NodeId() : prepare(choice.base, type), index, choice.times);
    }
    for (const Root& root : stream.roots) {
      const NodeId id = inductions_.all()[root.induction].node;
      if (id == variable) continue;
      const NodeId value =
          builder_.make(Op::Offset, type, sum, {}, sign_extend(root.offset - displacement, type.bits()));
      overwrite(id, {.op = Op::PointerCast, .count = 1, .arg = {value}});
      if (!variable) graph_.source_map.repurposed.push_back(id);
    }
  }

  Graph& graph_;
  Arena& arena_;
  const Dominators& dominators_;
  Table<NodeId, u32>& uses_;
  const LoopFacts& facts_;
  BitAnalysis bits_{graph_};
  LinearBuilder builder_;
  Inductions inductions_;
  const InnerLoop* loop_ = nullptr;
  NodeId test_;        // that of the count, if it can be replaced
  Vec<Usage> usages_;  // by induction
  Vec<NodeId> prepared_;
  u32 accesses_ = 0;
  std::optional<bool> has_undefined_;
};

}  // namespace
}  // namespace loop

std::span<const Preparation> reduce_strength(Graph& source, const InnerLoops& loops, const Dominators& dominators,
                                             Table<NodeId, u32>& uses, Type word, const LoopFacts& facts) {
  loop::Reducer reducer(source, loops, dominators, uses, word, facts);
  Vec<Preparation> preparations(source.arena);
  for (const InnerLoop& loop : loops.all())
    if (const std::optional<Nodes> values = reducer.reduce(loop)) preparations.push_back({loop.header, *values});
  uses.resize(source.nodes.size(), 1);
  return {preparations.data(), preparations.size()};
}

}  // namespace tessera
