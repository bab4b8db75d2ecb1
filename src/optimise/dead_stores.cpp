// A write is dead if it is to a private alloca that nothing reads, or if later in its block the same bytes are written
// again, or their alloca's life ends, with nothing between that may read them or leave the block.
#include "optimise/aliases.h"
#include "optimise/costs.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr u32 kMostFollowed = 16;

class DeadStores {
 public:
  explicit DeadStores(Function& function)
      : function_(function),
        shape_(function),
        aliases_(function, shape_),
        is_read_(function.arena, function.graph.nodes.size()),
        overwritten_(function.arena) {}

  void run() {
    for (const BlockId block : shape_.order) {
      for (const NodeId id : function_.body(block)) {
        const std::optional<Extent> read = read_by(function_, function_[id]);
        if (!read || !read->base) continue;
        if (read->object) is_read_[read->object] = true;
        may_read_any_ |= !read->object;
      }
    }
    for (const BlockId block : shape_.order) drop_from(block);
  }

 private:
  void drop_from(BlockId block) {
    Body& body = function_.body(block);
    overwritten_.clear();
    is_frame_dead_ = function_.ending(block) == Op::Return;
    for (size_t i = body.size() - 1; i-- > 0;)
      if (is_dead(function_[body[i]])) body[i] = {};
    body.resize(std::remove(body.begin(), body.end(), NodeId()) - body.begin());
  }

  bool is_dead(const Node& node) {
    const std::optional<Extent> written = written_by(function_, node);
    const Known known = function_.known(node);
    if (written && written->base && !is_marker(known) && is_unseen(*written)) return true;
    if (written && written->base && overwritten_.size() < kMostFollowed) {
      if (written->size != Extent::kUnknownSize) overwritten_.push_back(*written);
      if (known == Known::LifetimeEnd && covers_alloca(node, *written))
        overwritten_.push_back({written->base, written->base, 0, *size_of_object(function_, written->base)});
    }
    if (const std::optional<Extent> read = read_by(function_, node)) {
      const auto is_seen = [&](const Extent& each) { return aliases_.may_overlap(each, *read); };
      overwritten_.resize(std::remove_if(overwritten_.begin(), overwritten_.end(), is_seen) - overwritten_.begin());
      is_frame_dead_ = false;
      // After a call that unwinds or jumps away, the function may go on elsewhere.
      if (!read->base) overwritten_.clear();
    }
    return false;
  }

  bool covers_alloca(const Node& marker, const Extent& extent) const {
    const Nodes args = function_.graph.args(marker);
    if (function_[extent.base].op != Op::Alloca || extent.offset != 0) return false;
    const std::optional<u64> size = size_of_object(function_, extent.base);
    return size && (args.size() == 2 || static_cast<u64>(function_[args[1]].imm) >= *size);
  }

  bool is_unseen(const Extent& written) const {
    if (aliases_.is_private(written.object) && !is_read_[written.object] && !may_read_any_) return true;
    if (is_frame_dead_ && written.object && function_[written.object].op == Op::Alloca) return true;
    return std::ranges::any_of(overwritten_, [&](const Extent& later) {
      return later.base == written.base && written.size <= later.size &&
             static_cast<u64>(written.offset) - later.offset <= later.size - written.size;
    });
  }

  Function& function_;
  const Shape shape_;
  const Aliases aliases_;
  Table<NodeId, bool> is_read_;
  bool may_read_any_ = false;
  Vec<Extent> overwritten_;  // by what follows in the block
  bool is_frame_dead_ = false;
};

}  // namespace

void drop_dead_stores(Function& function) { DeadStores(function).run(); }

}  // namespace tessera::optimise
