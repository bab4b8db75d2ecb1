// Walks the final code with the variables' bindings and the values' places, and notes where the two meet.
#include "debug/function_debug.h"

#include "debug/locator.h"

namespace tessera::debug {
namespace {

bool describes_calls(const Graph& source) { return source.source_map.subprogram->has(debug_flag::kDescribesCalls); }

class Describer {
 public:
  Describer(const MachineFunction& function, Arena& kept)
      : function_(function),
        trail_(*function.info.debug),
        arena_(function.info.arena),
        kept_(kept),
        result_(kept.array(1, FunctionDebug{trail_.source.source_map.subprogram})[0]),
        tree_(arena_, *result_.subprogram),
        insts_(trace_lines(function, tree_, kept, result_)),
        bindings_(trail_, tree_),
        places_(function),
        locator_(function, places_),
        budget_(insts_.size() + bindings_.all.size()),
        tracks_(arena_.array(bindings_.variables.size(), Track{Vec<Located>(arena_)})),
        live_(arena_),
        chosen_(arena_),
        call_nodes_(arena_),
        calls_(arena_) {}

  FunctionDebug& run() {
    find_homes();
    if (trail_.follows_values) follow_values();
    place_labels();
    finish_variables();
    result_.scopes = kept_.copy<Scope>(tree_.scopes);
    result_.calls = kept_.copy<Call>(calls_);
    mark_points();
    return result_;
  }

 private:
  struct Track {
    Vec<Located> ranges;
    bool is_open = false;  // its last range
    ValueMask consulted = 0;
  };

  // A variable stays in the frame if one record puts all of it there, or if every record puts a part there.
  void find_homes() {
    struct Homes {
      Vec<const Binding*> parts;
      const Binding* whole = nullptr;
      bool strays = false;
    };
    const std::span<Homes> homes = arena_.array(tracks_.size(), Homes{Vec<const Binding*>(arena_)});
    for (const Binding& binding : bindings_.all) {
      Homes& own = homes[binding.variable];
      own.strays |= !binding.is_home;
      if (binding.is_home) own.parts.push_back(&binding);
      if (binding.is_home && binding.formula.fragment.is_whole()) own.whole = &binding;
    }
    for (size_t i = 0; i < homes.size(); ++i) {
      auto& [parts, whole, strays] = homes[i];
      if (whole != nullptr || !strays)
        bindings_.variables[i].home =
            kept_.copy(locator_.locate(whole != nullptr ? std::span(&whole, 1) : parts, true));
    }
  }

  void follow_values() {
    bindings_.propagate();
    if (describes_calls(trail_.source)) find_call_nodes();
    u32 index = 0;
    for (const BlockId id : function_.order) {
      places_.enter(id);
      bindings_.forget_position();
      for (const Inst& inst : function_.blocks[id].insts) {
        if (!budget_.spend(1 + live_.size() + places_.size())) return update(Point::before(index), {});
        const bool is_counted = takes_room(inst);
        if (is_counted && (bindings_.seek(insts_[index].origin, budget_) || places_.moved != 0))
          update(Point::before(index), bindings_.facts());
        places_.destroy(inst);
        if (is_counted && inst.site != 0 && inst.opcode != kInlineAsm) pass_call(inst, index);
        places_.complete(inst);
        index += is_counted ? 1 : 0;
      }
    }
    update(result_.end, {});
  }

  static Facts take_variable(Facts& facts, u32 variable) {
    size_t count = 0;
    while (count < facts.size() && subject_of(facts[count]) == variable) ++count;
    return std::exchange(facts, facts.subspan(count)).first(count);
  }

  void update(Point point, const Facts facts) {
    Facts before = live_, after = facts;
    while (!before.empty() || !after.empty()) {
      const u32 variable =
          subject_of(std::min(before.empty() ? ~Fact{0} : before[0], after.empty() ? ~Fact{0} : after[0]));
      const Facts old = take_variable(before, variable), now = take_variable(after, variable);
      if ((tracks_[variable].consulted & places_.moved) != 0 || !std::ranges::equal(old, now))
        relocate(tracks_[variable], now, point);
    }
    live_.clear();
    live_.append(facts);
    places_.moved = 0;
  }

  void relocate(Track& track, Facts facts, Point point) {
    constexpr size_t kLongestExpression = 0xffff;  // that DWARF 4 can list
    chosen_.clear();
    for (const Fact each : facts) chosen_.push_back(&bindings_.all[known_of(each)]);
    const std::string_view expression = locator_.locate(chosen_, false);
    budget_.spend(facts.size() * places_.size() / 4 + expression.size());
    track.consulted = locator_.consulted;
    if (track.is_open && track.ranges.back().expression == expression) return;
    if (track.is_open) track.ranges.back().range.end = point;
    track.is_open = !expression.empty() && expression.size() <= kLongestExpression;
    if (track.is_open) track.ranges.push_back({{point, point}, kept_.copy(expression)});
  }

  void find_call_nodes() {
    call_nodes_.resize(function_.info.sites.size());
    for (const Node& node : trail_.lowered.nodes)
      if (node.op == Op::Call || node.op == Op::TailCall) call_nodes_[node.imm] = &node;
  }

  // The call has destroyed what it does, and has not yet given its results.
  void pass_call(const Inst& inst, u32 index) {
    const bool leaves = function_.info.target[inst].is(InstInfo::kLeaves);
    if (!leaves) update(Point::last_byte_of(index), bindings_.facts());
    if (inst.site > call_nodes_.size() || call_nodes_[inst.site - 1] == nullptr) return;
    if (function_.info.sites[inst.site - 1].map != nullptr) return;  // a runtime may change its callee
    Call call{.returns_to = Point::after(index), .is_tail_call = leaves};
    for (const Operand& operand : inst.operands())
      if (operand.kind == Operand::Kind::Symbol && function_.info.module.is_global(SymbolId(operand.index)))
        call.callee = SymbolId(operand.index);
    const std::span<const Reg> registers = function_.info.sites[inst.site - 1].uses;
    const Nodes arguments = trail_.lowered.args(*call_nodes_[inst.site - 1]).last(registers.size());
    Vec<Call::Argument> known(arena_);
    for (size_t i = 0; i < arguments.size() && call.callee && !leaves; ++i)
      if (const std::string_view value = locator_.compute(arguments[i]); !value.empty())
        known.push_back({function_.info.target[registers[i]].dwarf, kept_.copy(value)});
    call.arguments = kept_.copy<Call::Argument>(known);
    calls_.push_back(call);
  }

  // A label is at the first instruction that comes from the rest of its block.
  void place_labels() {
    const Graph& source = trail_.source;
    const Vec<DebugRecord>& records = source.source_map.records;
    Vec<Fact> by_origin(arena_);
    for (u32 i = 0; i < records.size(); ++i) {
      if (records[i].kind != DebugRecord::Kind::Label || records[i].position >= source.schedule.size()) continue;
      if (by_origin.empty()) {
        for (u32 index = 0; index < insts_.size(); ++index) by_origin.push_back(fact(insts_[index].origin, index));
        std::ranges::sort(by_origin);
      }
      const Fact* next = std::ranges::lower_bound(by_origin, fact(records[i].position + 1, 0));
      const auto block_at = [&](u32 position) { return source[source.schedule[position]].block; };
      if (next == by_origin.end() || block_at(subject_of(*next) - 1) != block_at(records[i].position)) continue;
      const Point point = Point::before(known_of(*next));
      tracks_[bindings_.all[i].variable].ranges.push_back({{point, point}, {}});
    }
  }

  void finish_variables() {
    Vec<Variable> variables(arena_), locals(arena_);
    for (u32 i = 0; Variable variable : bindings_.variables) {
      const Vec<Located>& ranges = tracks_[i++].ranges;
      const std::span<const CodeRange> scope = tree_.scopes[variable.scope].ranges;
      const DebugNode::Kind kind = variable.node->kind;
      if (scope.empty() || (kind != DebugNode::Kind::LocalVariable && kind != DebugNode::Kind::Label)) continue;
      const auto covers = [&](const Located& each) {
        return each.range.begin <= scope.front().begin && each.range.end >= scope.back().end;
      };
      if (const Located* all = std::ranges::find_if(ranges, covers); all != ranges.end() && !all->expression.empty())
        variable.home = all->expression;
      if (variable.home.empty()) variable.ranges = kept_.copy<Located>(ranges);
      ((*variable.node)[Number::Argument] != 0 ? variables : locals).push_back(variable);
    }
    // Parameters come first, in their order.
    std::ranges::sort(variables, {}, [](const Variable& each) { return (*each.node)[Number::Argument]; });
    for (const Variable& local : locals) variables.push_back(local);
    result_.variables = kept_.copy<Variable>(variables);
  }

  void mark_points() {
    const std::span<bool> is_wanted = kept_.array<bool>(result_.end.label() + 1);
    const auto mark = [&](CodeRange range) { is_wanted[range.begin.label()] = is_wanted[range.end.label()] = true; };
    for (const LineRow& row : result_.rows) is_wanted[row.point.label()] = true;
    for (const Call& call : result_.calls) is_wanted[call.returns_to.label()] = true;
    for (const Scope& scope : result_.scopes) std::ranges::for_each(scope.ranges, mark);
    for (const Variable& variable : result_.variables) std::ranges::for_each(variable.ranges, mark, &Located::range);
    result_.is_wanted = is_wanted;
  }

  const MachineFunction& function_;
  const DebugTrail& trail_;
  Arena& arena_;
  Arena& kept_;
  FunctionDebug& result_;
  ScopeTree tree_;
  std::span<const Provenance> insts_;
  Bindings bindings_;
  Places places_;
  Locator locator_;
  Budget budget_;
  std::span<Track> tracks_;  // by variable
  Vec<Fact> live_;           // the bindings that they follow
  Vec<const Binding*> chosen_;
  Vec<const Node*> call_nodes_;  // by site
  Vec<Call> calls_;
};

}  // namespace

bool is_described(const Graph& source) {
  const DebugNode& subprogram = *source.source_map.subprogram;
  return subprogram.kind == DebugNode::Kind::Subprogram && subprogram[Link::Unit][Number::Emission] != 0;
}

bool needs_values(const Graph& source) {
  const auto is_settled = [&](const DebugRecord& record) {
    const NodeId address = record.operands.empty() ? NodeId() : record.operands[0].node;
    if (record.kind != DebugRecord::Kind::Declare || !address) return record.kind == DebugRecord::Kind::Label;
    const Node& node = source[address];
    return node.op == Op::Alloca && node.block == BlockId(0) && source[node.arg[0]].op == Op::Const;
  };
  return describes_calls(source) || !std::ranges::all_of(source.source_map.records, is_settled);
}

FunctionDebug& describe_function(const MachineFunction& function, Arena& kept) {
  return Describer(function, kept).run();
}

}  // namespace tessera::debug
