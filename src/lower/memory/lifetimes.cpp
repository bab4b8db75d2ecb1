// An alloca with a lifetime.start is dead until one runs, and again after a lifetime.end. Two conflict if one may be
// alive where the other starts. Only the 64 largest are followed, so that a set of them is one word.
#include "lower/memory/lifetimes.h"

#include <algorithm>
#include <array>

#include "lower/abi/calls.h"

namespace tessera {
namespace {

constexpr u32 kMostFollowed = 64;
constexpr u64 kLeastBytes = 32;
constexpr u64 kLeastTotalBytes = 128;  // every offset in a smaller frame is short already
constexpr unsigned kMostPasses = 12;

class Lifetimes {
 public:
  Lifetimes(const Module& module, const Graph& source, const DepthFirstSearch& search)
      : followed(source.arena), module_(module), source_(source), search_(search), markers_(source.arena) {}

  // Says whether the conflicts are known.
  bool analyse(bool is_for_size) { return choose_allocas(is_for_size) && find_markers() && propagate(); }

  Vec<u32> followed;  // numbers of allocas, the largest first; sets have a bit for each
  u64 started = 0;
  std::array<u64, kMostFollowed> alive_at_start;

 private:
  struct Marker {
    u8 bit;
    bool starts;
  };
  struct BlockState {
    u32 first_marker = 0;
    u32 markers = 0;
    u64 alive_on_entry = 0;
  };

  // For size even the smallest count: ways that use the same slots may share their code.
  bool choose_allocas(bool is_for_size) {
    const auto size_of = [&](u32 number) { return source_.allocas[number].element_size; };
    u64 total = 0;
    for (const NodeId id : source_.body(BlockId(0))) {
      const Node& node = source_[id];
      if (node.op != Op::Alloca || size_of(node.imm) < (is_for_size ? 1 : kLeastBytes)) continue;
      if (const Node& count = source_[node.arg[0]]; count.op != Op::Const || count.imm != 1) continue;
      if (source_.allocas[node.imm].holds_arguments) continue;
      followed.push_back(node.imm);
      total += size_of(node.imm);
    }
    if (followed.size() < 2 || (total < kLeastTotalBytes && !is_for_size)) return false;
    std::ranges::sort(followed,
                      [&](u32 a, u32 b) { return size_of(a) != size_of(b) ? size_of(a) > size_of(b) : a < b; });
    followed.resize(std::min(followed.size(), kMostFollowed));
    return true;
  }

  // Null unless the pointer is plainly an alloca's own address.
  const Node* alloca_at(NodeId pointer) const {
    constexpr unsigned kMostCasts = 4;
    for (unsigned i = 0; i <= kMostCasts; ++i, pointer = source_[pointer].arg[0]) {
      const Node& node = source_[pointer];
      if (node.op == Op::Alloca) return &node;
      if (node.op != Op::Bitcast && (node.op != Op::Offset || node.imm != 0)) break;
    }
    return nullptr;
  }

  bool note_marker(const Node& call) {
    const Nodes args = source_.args(call);
    const std::string_view name = module_[source_[args[0]].symbol().id].name;
    if (!name.starts_with("llvm.lifetime.")) return true;
    const Node* alloca = alloca_at(args.back());
    if (alloca == nullptr) return false;
    const auto bit = static_cast<u8>(std::ranges::find(followed, alloca->imm) - followed.begin());
    if (bit == followed.size()) return true;
    // Older markers give a size, and may cover only a part.
    if (args.size() == 3 && static_cast<u64>(source_[args[1]].imm) < source_.allocas[alloca->imm].element_size)
      return false;
    const bool starts = name.starts_with("llvm.lifetime.start");
    markers_.push_back({bit, starts});
    started |= u64{starts} << bit;
    return true;
  }

  bool find_markers() {
    // A second return makes paths that the graph does not show.
    if (std::ranges::any_of(source_.calls, &CallInfo::returns_twice)) return false;
    blocks_ = source_.arena.array<BlockState>(source_.blocks.size());
    for (const BlockId block : search_.reverse_postorder) {
      const u32 first = markers_.size();
      for (const NodeId id : source_.body(block)) {
        const Node& node = source_[id];
        if (node.op != Op::Intrinsic) continue;
        if (module_[source_[source_.args(node)[0]].symbol().id].name == "llvm.eh.sjlj.setjmp" || !note_marker(node))
          return false;
      }
      blocks_[block.index] = {first, markers_.size() - first};
    }
    return std::popcount(started) >= 2;
  }

  u64 alive_on_exit(const BlockState& block) {
    u64 alive = block.alive_on_entry;
    for (const Marker& marker : markers_.slice(block.first_marker, block.markers)) {
      if (marker.starts) alive_at_start[marker.bit] |= alive;
      alive = (alive & ~(u64{1} << marker.bit)) | u64{marker.starts} << marker.bit;
    }
    return alive;
  }

  bool propagate() {
    alive_at_start.fill(0);
    for (unsigned pass = 0; pass < kMostPasses; ++pass) {
      bool changed = false;
      for (const BlockId block : search_.reverse_postorder) {
        const u64 alive = alive_on_exit(blocks_[block.index]);
        for (const Edge& edge : source_[block].edges) {
          u64& on_entry = blocks_[edge.to.index].alive_on_entry;
          changed |= (alive & ~on_entry) != 0;
          on_entry |= alive;
        }
      }
      if (!changed) return true;
    }
    return false;
  }

  const Module& module_;
  const Graph& source_;
  const DepthFirstSearch& search_;
  Vec<Marker> markers_;
  std::span<BlockState> blocks_;
};

}  // namespace

struct SharedAllocas::Group {
  AllocaInfo extent;
  u64 members = 0;
  u64 conflicts = 0;  // alive where a member starts
  NodeId address;
};

SharedAllocas::SharedAllocas(Lowering& lowering, const Graph& source, const DepthFirstSearch& search)
    : lowering_(lowering) {
  if (source.allocas.size() < 2 || !lowering.info.optimise) return;
  Lifetimes lifetimes(lowering.module, source, search);
  if (!lifetimes.analyse(lowering.info.opt_size)) return;
  group_of_ = lowering.arena.array<Group*>(source.allocas.size());
  const std::span<Group> groups = lowering.arena.array<Group>(lifetimes.followed.size());
  for (u64 rest = lifetimes.started; rest != 0; rest &= rest - 1) {
    const unsigned bit = std::countr_zero(rest);
    const u64 conflicts = lifetimes.alive_at_start[bit];
    Group& group = *std::ranges::find_if(
        groups, [&](const Group& each) { return (each.members & conflicts) == 0 && (each.conflicts >> bit & 1) == 0; });
    const AllocaInfo& alloca = source.allocas[lifetimes.followed[bit]];
    group.extent = {std::max(group.extent.element_size, alloca.element_size),
                    std::max(group.extent.align, alloca.align), group.extent.has_array || alloca.has_array};
    group.members |= u64{1} << bit;
    group.conflicts |= conflicts;
    group_of_[lifetimes.followed[bit]] = &group;
  }
}

NodeId SharedAllocas::address(const Node& alloca) {
  Group* group = group_of_.empty() ? nullptr : group_of_[alloca.imm];
  if (group == nullptr) return {};
  if (!group->address) group->address = lower_alloca(lowering_, group->extent, lowering_.constant(kI32, 1), true);
  return group->address;
}

}  // namespace tessera
