#include "debug/scopes.h"

#include <algorithm>
#include <ranges>

#include "debug/dwarf.h"

namespace tessera::debug {
namespace {

// Those that lack the field take it from the next that has it, or else from the last.
template <class Field>
void spread(std::span<Provenance> block, Field Provenance::*field) {
  const auto last = std::find_if(block.rbegin(), block.rend(), [&](const Provenance& each) { return each.*field; });
  if (last == block.rend()) return;
  Field known = *last.*field;
  for (Provenance& each : std::views::reverse(block)) known = each.*field = each.*field ? each.*field : known;
}

class LineTracer {
 public:
  LineTracer(const MachineFunction& function, ScopeTree& tree)
      : function_(function),
        arena_(function.info.arena),
        map_(function.info.debug->source.source_map),
        tree_(tree),
        insts_(arena_),
        blocks_(arena_, function.blocks.size()) {}

  std::span<const Provenance> run(Arena& kept, FunctionDebug& result) {
    size_t count = 0;
    for (const BlockId id : function_.order) count += function_.blocks[id].insts.size();
    insts_.reserve(count);
    for (const BlockId id : function_.order) add_block(id);
    for (const BlockId id : function_.order) inherit(id);
    cover_prologue();
    for (Provenance& inst : insts_)
      if (inst.location != nullptr) inst.scope = tree_.number_of(*inst.location);
    result.end = Point::before(insts_.size());
    result.rows = kept.copy<LineRow>(rows());
    find_ranges(kept);
    return insts_;
  }

 private:
  struct Stretch {
    u32 first = 0;
    u32 count = 0;
    u32 arrivals = 0;
    BlockId predecessor;
  };

  std::span<Provenance> insts_of(BlockId id) { return insts_.slice(blocks_[id].first, blocks_[id].count); }

  void add_block(BlockId id) {
    blocks_[id].first = insts_.size();
    for (const Inst& inst : function_.blocks[id].insts) {
      if (!takes_room(inst)) continue;
      const bool is_located = inst.origin - 1 < map_.locations.size() && map_.locations[inst.origin - 1];
      insts_.push_back({.origin = inst.origin, .location = is_located ? &map_.locations[inst.origin - 1] : nullptr});
    }
    blocks_[id].count = insts_.size() - blocks_[id].first;
    std::span<Provenance> own = insts_of(id);
    spread(own, &Provenance::origin);
    if (id == function_.order[0]) {
      while (prologue_ < own.size() && (own[prologue_].location == nullptr || own[prologue_].location->line == 0))
        own[prologue_++].location = nullptr;
      own = own.subspan(prologue_);
    }
    spread(own, &Provenance::location);
    for (const MachineEdge& edge : function_.blocks[id].edges) {
      ++blocks_[edge.to].arrivals;
      blocks_[edge.to].predecessor = id;
    }
  }

  void inherit(BlockId id) {
    if (blocks_[id].arrivals != 1 || insts_of(blocks_[id].predecessor).empty()) return;
    const Provenance& last = insts_of(blocks_[id].predecessor).back();
    for (Provenance& inst : insts_of(id)) {
      if (inst.origin == 0) inst.origin = last.origin;
      if (inst.location == nullptr) inst.location = last.location;
    }
  }

  // A prologue may have blocks of its own.
  void cover_prologue() {
    const Graph& source = function_.info.debug->source;
    Provenance* first = std::ranges::find_if(insts_, &Provenance::origin);
    if (first == insts_.end() || source[source.schedule[first->origin - 1]].block != BlockId(0)) return;
    for (Provenance& inst : std::span(insts_.begin(), first)) inst.origin = first->origin;
  }

  Vec<LineRow> rows() const {
    const DebugNode& subprogram = *map_.subprogram;
    const u32 opening = subprogram[subprogram[Number::ScopeLine] != 0 ? Number::ScopeLine : Number::Line];
    Vec<LineRow> rows(arena_, {{Point(), opening, 0, true, false, &subprogram[Link::File]}});
    rows.reserve(insts_.size() + 1);
    bool is_in_prologue = true;
    for (u32 i = prologue_; i < insts_.size(); ++i) {
      if (i != prologue_ && insts_[i].location == insts_[i - 1].location) continue;
      const LineRow& last = rows.back();
      LineRow row{Point::before(i), 0, 0, false, false, last.file};
      if (const SourceLocation* location = insts_[i].location; location != nullptr && location->line != 0) {
        row = {row.point,
               location->line,
               location->column,
               false,
               std::exchange(is_in_prologue, false),
               &(*location->scope)[Link::File]};
        row.is_statement = row.ends_prologue || row.line != last.line || row.file != last.file;
      }
      if (row.is_statement || row.line != last.line || row.column != last.column) rows.push_back(row);
    }
    return rows;
  }

  // A parent's number is below its child's, so the greater of two is never their common ancestor.
  void find_ranges(Arena& kept) {
    const std::span<Vec<CodeRange>> ranges = arena_.array(tree_.scopes.size(), Vec<CodeRange>(arena_));
    ranges[0].push_back({Point(), Point::before(insts_.size())});
    u32 current = 0;
    for (u32 i = 0; i <= insts_.size() && ranges.size() > 1; ++i) {
      u32 entered = i < insts_.size() ? insts_[i].scope : 0;
      for (u32 left = std::exchange(current, entered); left != entered;) {
        if (left > entered) {
          ranges[left].back().end = Point::before(i);
          left = tree_.scopes[left].parent;
        } else {
          ranges[entered].push_back({Point::before(i), {}});
          entered = tree_.scopes[entered].parent;
        }
      }
    }
    for (u32 i = 0; i < ranges.size(); ++i) tree_.scopes[i].ranges = kept.copy<CodeRange>(ranges[i]);
  }

  const MachineFunction& function_;
  Arena& arena_;
  const SourceMap& map_;
  ScopeTree& tree_;
  Vec<Provenance> insts_;
  Table<BlockId, Stretch> blocks_;
  u32 prologue_ = 0;  // its length
};

}  // namespace

u32 ScopeTree::number_of(const DebugNode& scope, const DebugNode& inlined_at, u32 depth) {
  using Kind = DebugNode::Kind;
  const bool is_call = scope.kind == Kind::Subprogram && inlined_at;
  if ((!is_call && scope.kind != Kind::Block && scope.kind != Kind::BlockFile) || depth > kDeepestScope) return 0;
  const auto [found, is_new] = numbers_.try_emplace({&scope, &inlined_at}, 0);
  if (!is_new) return found->second;
  u32 number = is_call ? number_of(inlined_at[Link::Scope], inlined_at[Link::InlinedAt], depth + 1)
                       : number_of(scope[Link::Scope], inlined_at, depth + 1);
  if (scope.kind != Kind::BlockFile) {
    scopes.push_back({&scope, &inlined_at, number});
    number = scopes.size() - 1;
  }
  return numbers_[{&scope, &inlined_at}] = number;
}

std::span<const Provenance> trace_lines(const MachineFunction& function, ScopeTree& tree, Arena& kept,
                                        FunctionDebug& result) {
  return LineTracer(function, tree).run(kept, result);
}

}  // namespace tessera::debug
