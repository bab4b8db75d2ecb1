// Adds the moves, reloads and stores that join the holdings of each split web. The moves that the code itself asks for,
// into parameters, tied defs and fixed registers, are left to the rewriter, except for stores within a web.
//
// A value must be stored somewhere on each path from its definition to where it leaves its register. The cheapest
// places are a minimum cut through the holdings, with the definitions as sources and memory as the sink.
#include <algorithm>

#include "regalloc/allocation.h"
#include "regalloc/min_cut.h"

namespace tessera::regalloc {
namespace {

constexpr u32 kMemory = kNone;
constexpr u32 kDefinition = kNone - 1;
constexpr i64 kWorkPerPart = 64;

class Connector {
 public:
  explicit Connector(Allocation& state)
      : state_(state),
        cut_(state.arena),
        parts_(state.arena),
        stores_(state.arena),
        ends_(state.arena.array<Ends>(state.blocks.size())) {}

  void connect(WebId id) {
    id_ = id;
    web_ = &state_.webs[id];
    cut_.clear();
    parts_.clear();
    stores_.clear();
    const Holding* holding = web_->first_holding;
    const Holding* const end = holding + web_->holding_count;
    for (const Segment& segment : web_->segments()) {
      const Holding* first = holding;
      while (holding != end && holding->from < segment.to) ++holding;
      walk(segment, {first, holding});
    }
    for (u32 part = 0; part < parts_.size(); ++part) {
      const Block& block = state_.blocks[parts_[part].block];
      if (parts_[part].from == block.start) enter(part, block);
      if (parts_[part].to == block.end) leave(part, block);
    }
    if (web_->slot) place_stores();
  }

 private:
  // What a holding has in one block.
  struct Part {
    Position from;
    Position to;
    VReg value;
    u32 block;
    Reg reg;
    bool unstored = false;  // no store can come before it
    Cost drain = 0;
  };
  // It is made if `from` is on the definitions' side of the cut, and `to` is not.
  struct Store {
    u32 from;
    u32 to;
    Cost cost;
    u32* list;
    Location source;
  };
  struct Ends {
    WebId entered;
    WebId left;
    u32 last = 0;
  };

  Location in(Reg reg) const { return Location::in(reg, web_->info); }
  u32& gap_moves(Position gap) { return state_.steps[step_of(gap)].moves; }

  void offer_store(u32 from, u32 to, Cost cost, u32& list, const Location& source) {
    if (!web_->slot) return;
    stores_.push_back({from, to, cost, &list, source});
    if (to == kMemory)
      parts_[from].drain += cost;
    else if (from != kDefinition)
      cut_.link(from, to, cost, 0);
  }

  void walk(const Segment& segment, std::span<const Holding> holdings) {
    const Value& value = state_.values[segment.value];
    const bool starts_in_memory = holdings.empty() || holdings.front().from != segment.from;
    if (starts_in_memory && segment.from == value.def && value.origin == Value::Origin::Tied && !parts_.empty() &&
        parts_.back().to == segment.from && parts_.back().value.index == value.source)
      store_last_part();
    for (const Holding& holding : holdings) {
      u32 block = state_.steps[step_of(holding.from)].block;
      for (Position from = holding.from; from < holding.to;) {
        const Block& within = state_.blocks[block];
        // A join gets a part of its own, so that one store after it can serve all its edges.
        const Position to = from == within.start && within.in.size() > 1 ? from + 2 : std::min(holding.to, within.end);
        add_part({from, to, segment.value, block, holding.reg});
        from = to;
        block += to == within.end ? 1 : 0;
      }
      const bool adjoins = &holding != &holdings.back() && (&holding)[1].from == holding.to;
      if (holding.to != segment.to && !adjoins && holding.to != state_.block_at(holding.to - 1).end) store_last_part();
    }
  }

  void add_part(const Part& part) {
    const u32 id = cut_.add_node();
    parts_.push_back(part);
    const Block& block = state_.blocks[part.block];
    const Value& value = state_.values[part.value];
    if (part.to == block.end) {
      ends_[part.block].left = id_;
      ends_[part.block].last = id;
    }
    if (part.from == block.start) {
      ends_[part.block].entered = id_;
    } else if (part.from != value.def) {
      const bool follows = id != 0 && parts_[id - 1].to == part.from;
      const Location source = follows ? in(parts_[id - 1].reg) : state_.location_at(part.value, part.from - 1);
      if (source.reg != part.reg) state_.add_move(gap_moves(part.from), {in(part.reg), source});
      if (follows) offer_store(id - 1, id, block.cost, gap_moves(part.from), source);
    } else if (value.ends_block) {
      parts_[id].unstored = true;
    } else if (value.origin == Value::Origin::Fixed) {
      offer_store(kDefinition, id, block.cost, gap_moves(part.from), in(value.fixed));
    } else {
      offer_store(kDefinition, id, block.cost, gap_moves(reads_at(step_of(part.from) + 1)), in(part.reg));
    }
  }

  // A part that ends with a read is stored in the gap before that instruction.
  void store_last_part() {
    const Part& part = parts_.back();
    const Position gap = reads_at(step_of(part.to));
    const Location source = part.from < gap ? in(part.reg) : state_.source_at(part.value, gap);
    if (source.reg != Reg::None)
      offer_store(parts_.size() - 1, kMemory, state_.blocks[part.block].cost, gap_moves(gap), source);
  }

  void enter(u32 id, const Block& block) {
    const Part& part = parts_[id];
    const Value& value = state_.values[part.value];
    const bool is_param = value.def == part.from;
    for (Edge* edge : block.in) {
      const Position end = state_.blocks[edge->from].end;
      const VReg arg = is_param ? edge->machine->args[value.source] : part.value;
      if (!arg) continue;
      if (state_.values[arg].web != id_) {
        const Location source = state_.source_at(arg, end);
        offer_store(kDefinition, id, edge->cost * (source.reg == Reg::None ? 2 : 1), edge->moves, source);
      } else if (const Ends& ends = ends_[edge->from]; ends.left == id_) {
        const Reg reg = parts_[ends.last].reg;
        if (!is_param && reg != part.reg) state_.add_move(edge->moves, {in(part.reg), in(reg)});
        offer_store(ends.last, id, edge->cost, edge->moves, in(reg));
      } else if (!is_param) {
        state_.add_move(edge->moves, {in(part.reg), state_.location_at(arg, end - 1)});
      }
    }
  }

  void leave(u32 id, const Block& block) {
    if (!web_->slot) return;
    const std::span<Segment> segments = web_->segments();
    for (Edge& edge : block.out) {
      if (ends_[edge.to].entered == id_) continue;
      const Position start = state_.blocks[edge.to].start;
      const Segment* segment = segment_after(segments, start);
      if (segment == segments.data() + segments.size() || segment->from > start) continue;
      const Value& value = state_.values[segment->value];
      if (value.def != start || edge.machine->args[value.source] == parts_[id].value)
        offer_store(id, kMemory, edge.cost, edge.moves, in(parts_[id].reg));
    }
  }

  // Any cut is correct, so running out of work only costs stores.
  void place_stores() {
    i64 work = kWorkPerPart * parts_.size();
    const auto drain = [&](u32 part) { return parts_[part].drain; };
    for (u32 part = 0; part < parts_.size(); ++part) {
      if (parts_[part].unstored) cut_.add_source(part, MinCut::kEndless);
    }
    for (const Store& store : stores_) {
      if (store.from == kDefinition) cut_.add_source(store.to, store.cost);
    }
    cut_.solve(MinCut::kEndless, work, drain);
    const auto is_unstored = [&](u32 part) {
      return part == kDefinition || (part != kMemory && cut_.is_source_side(part));
    };
    for (const Store& store : stores_) {
      if (is_unstored(store.from) && !is_unstored(store.to))
        state_.add_move(*store.list, {Location::in(web_->slot, web_->info), store.source});
    }
  }

  Allocation& state_;
  MinCut cut_;
  Vec<Part> parts_;
  Vec<Store> stores_;
  std::span<Ends> ends_;
  WebId id_;
  const Web* web_ = nullptr;
};

}  // namespace

void connect_holdings(Allocation& state) {
  if (state.split_webs.empty()) return;
  Connector connector(state);
  for (const WebId id : state.split_webs) connector.connect(id);
}

}  // namespace tessera::regalloc
