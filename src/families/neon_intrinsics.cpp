#include "families/neon_intrinsics.h"

#include <algorithm>

#include "lower/intrinsic/instructions.h"
#include "lower/intrinsic/intrinsics.h"
#include "lower/vector/vector.h"

namespace tessera {
namespace {

using intrinsics::fail_signature;
using vectors::shuffle_by;

enum class Layout : u8 {
  Interleaved,  // each structure has one lane of each vector
  Consecutive,  // one vector after another
  OneLane,      // one structure
  AllLanes,     // one structure, repeated
};

// For one structure. A single vector needs no instruction of its own.
std::optional<Service> service_for(bool loads, unsigned ways, Layout layout) {
  constexpr Service kRepeatedLoads[] = {Service::RepeatedLoad2, Service::RepeatedLoad3, Service::RepeatedLoad4};
  constexpr Service kLaneLoads[] = {Service::LaneLoad2, Service::LaneLoad3, Service::LaneLoad4};
  constexpr Service kLaneStores[] = {Service::LaneStore2, Service::LaneStore3, Service::LaneStore4};
  if (ways == 1) return std::nullopt;
  if (layout == Layout::AllLanes) return kRepeatedLoads[ways - 2];
  return loads ? kLaneLoads[ways - 2] : kLaneStores[ways - 2];
}

// A load or a store of up to four vectors. AArch64 has the address last; ARM has it first, and often an alignment last.
class Transfer {
 public:
  Transfer(Lowering& lowering, const IntrinsicCall& call, bool loads, unsigned ways, Layout layout)
      : lowering_(lowering), call_(call), loads_(loads), ways_(ways), layout_(layout) {
    const size_t given = !loads || layout == Layout::OneLane ? ways : 0, lanes = layout == Layout::OneLane ? 1 : 0;
    if (call.args.size() < given + lanes + 1) fail_signature(call);
    const bool address_is_first = lowering.type_of(call.args[0]) == lowering.target.pointer;
    address_ = address_is_first ? call.args.front() : call.args.back();
    const Nodes rest = call.args.subspan(address_is_first ? 1 : 0, call.args.size() - 1);
    members_ = rest.first(given);
    type_ = loads ? result_member() : lowering.type_of(members_[0]);
    if (lanes != 0) lane_ = lowering.constant_value(rest[given]).value_or(-1);
    if (const u64 align = rest.size() > given + lanes ? lowering.constant_value(rest.back()).value_or(1) : 1;
        std::has_single_bit(align))
      access_ = Access::aligned(align);
    if (lowering.type_of(address_) != lowering.target.pointer || !type_.is_vector() || type_.bits() < 8 ||
        lane_ >= type_.lanes() || (type_.total_bits() != 64 && type_.total_bits() != 128) ||
        loads == call.type.is_void() ||
        std::ranges::any_of(members_, [&](NodeId member) { return lowering.type_of(member) != type_; }))
      fail_signature(call);
  }

  NodeId lower() {
    const std::span<NodeId> results = lowering_.arena.array<NodeId>(ways_);
    if (layout_ == Layout::Interleaved) {
      loads_ ? load_interleaved(results) : store_interleaved();
    } else if (layout_ == Layout::Consecutive || !by_instruction(results)) {
      for (unsigned way = 0; way < ways_; ++way) results[way] = transfer_member(way);
    }
    return !loads_ ? NodeId() : ways_ == 1 ? results[0] : lowering_.append(Op::Parts, call_.type, results);
  }

 private:
  Type result_member() const {
    if (ways_ == 1 || !call_.type.is_composite()) return ways_ == 1 ? call_.type : kVoid;
    const CompositeType& result = lowering_.module.composite(call_.type);
    const bool is_uniform =
        result.count == ways_ && std::ranges::count(result.members, result.member(0)) == std::ssize(result.members);
    return is_uniform ? lowering_.lowered_type(result.member(0)) : kVoid;
  }

  void load_interleaved(std::span<NodeId> results) {
    const NodeId all = lowering_.load(type_.with_lanes(type_.lanes() * ways_), address_, access_);
    for (unsigned way = 0; way < ways_; ++way)
      results[way] = shuffle_by(lowering_, all, {}, type_.lanes(), [&](unsigned lane) { return lane * ways_ + way; });
  }

  void store_interleaved() {
    const unsigned lanes = type_.lanes();
    const auto join = [&](unsigned first) {
      return shuffle_by(lowering_, members_[std::min(first, ways_ - 1)], members_[std::min(first + 1, ways_ - 1)],
                        2 * lanes, [](unsigned lane) { return lane; });
    };
    const NodeId low = join(0), high = join(2);
    const auto source = [&](unsigned lane) { return lane % ways_ * lanes + lane / ways_; };
    lowering_.store(shuffle_by(lowering_, low, high, lanes * ways_, source), address_, access_);
  }

  NodeId transfer_member(unsigned way) {
    const bool is_whole = layout_ == Layout::Consecutive;
    const Type part = is_whole ? type_ : type_.element();
    const unsigned offset = way * part.store_bytes();
    const NodeId at = lowering_.offset(address_, offset);
    if (!loads_) {
      lowering_.store(is_whole ? members_[way] : vectors::lane_of(lowering_, members_[way], lane_), at,
                      access_.at_offset(offset));
      return {};
    }
    const NodeId value = lowering_.load(part, at, access_.at_offset(offset));
    if (layout_ != Layout::OneLane) return is_whole ? value : vectors::splat(lowering_, type_, value);
    return vectors::insert_lane(lowering_, members_[way], value, lowering_.constant(kI32, static_cast<i64>(lane_)));
  }

  bool by_instruction(std::span<NodeId> results) {
    if (!vectors::is_dense(lowering_, type_)) return false;
    const Type piece = vectors::integer_piece(type_.bits());
    Vec<NodeId> args(lowering_.arena);
    args.push_back(address_);
    for (const NodeId member : members_)
      args.push_back(vectors::cast_piece(lowering_, piece, vectors::pieces_of(lowering_, member)[0]));
    if (layout_ == Layout::OneLane) args.push_back(lowering_.constant(kI32, static_cast<i64>(lane_)));
    const std::optional<Service> service = service_for(loads_, ways_, layout_);
    if (!service) return false;
    const std::optional<Nodes> made =
        use_instruction(lowering_, *service, lowering_.arena.array(loads_ ? ways_ : 0, piece), args);
    for (size_t way = 0; made && way < made->size(); ++way) {
      const NodeId member = vectors::cast_piece(lowering_, vectors::piece_type(lowering_, type_), (*made)[way]);
      results[way] = vectors::from_pieces(lowering_, type_, {&member, 1});
    }
    return made.has_value();
  }

  Lowering& lowering_;
  const IntrinsicCall& call_;
  bool loads_;
  unsigned ways_;
  Layout layout_;
  Type type_;
  NodeId address_;
  Nodes members_;
  u64 lane_ = 0;
  Access access_;
};

// The q in a name says so: on AArch64 after the letters for the signs, and on ARM after the v of its family.
bool saturates(std::string_view name) {
  if (name.starts_with("scalar.")) name.remove_prefix(name.find('.') + 1);
  const size_t after_signs = name.find_first_not_of("su");
  return after_signs != std::string_view::npos && name[after_signs] == 'q';
}

}  // namespace

// The names of transfers are such as ld3, st1x2, ld4r and vld2lane.
std::optional<NodeId> lower_neon_intrinsic(Lowering& lowering, const IntrinsicCall& call, std::string_view family) {
  if (!call.name.starts_with(family)) return std::nullopt;
  if (saturates(call.name.substr(family.size()))) return lower_target_intrinsic(lowering, call, Padding::Zeros);
  const std::string_view name = call.name.substr(family.size(), call.name.find('.', family.size()) - family.size());
  if (name.size() < 3 || (!name.starts_with("ld") && !name.starts_with("st")) || name[2] < '1' || name[2] > '4')
    return std::nullopt;
  const std::string_view rest = name.substr(3);
  const auto lower = [&](char ways, Layout layout) {
    return Transfer(lowering, call, name[0] == 'l', ways - '0', layout).lower();
  };
  if (rest.empty()) return lower(name[2], name[2] == '1' ? Layout::Consecutive : Layout::Interleaved);
  if (rest == "x2" || rest == "x3" || rest == "x4") return lower(rest[1], Layout::Consecutive);
  if (rest == "lane") return lower(name[2], Layout::OneLane);
  if (name[0] == 'l' && (rest == "r" || rest == "dup")) return lower(name[2], Layout::AllLanes);
  return std::nullopt;
}

}  // namespace tessera
