// Finds the allocas that can become values, and cuts each into cells.
//
// An alloca qualifies if it is only loaded, stored, copied and filled, at constant offsets within it. It is cut at both
// ends of every access, so an access always covers whole cells. A copy between two such allocas passes the cuts of each
// to the other, so that it mostly moves cell to cell.
#pragma once

#include "optimise/variables.h"

namespace tessera::optimise {

struct Cell {
  u32 offset, size;
  Type type;
  VariableId variable;
};

// A place in a candidate.
struct Spot {
  u32 candidate = 0;  // one more than its number, or zero
  i64 offset = 0;
};

// Whether a value can be taken for the bits of its bytes, and be made from them.
bool is_plain_bits(Type type);

class Cells {
 public:
  struct Field {
    u32 offset, size;
    Type type;  // void for the bytes of a copy or a fill
  };
  struct Candidate {
    NodeId alloca;
    u32 size;
    Vec<Field> fields;
    bool is_promoted = true;
    std::span<Cell> cells;  // by rising offset
    NodeId declaration;     // a Note that says which variable it holds
  };

  Cells(Function& function, const Shape& shape);

  bool promotes_any() const { return std::ranges::any_of(candidates, &Candidate::is_promoted); }
  // Zero unless the pointer is into an alloca that is promoted.
  Spot spot_of(NodeId pointer) const {
    const Spot spot = pointer.index < spots_.size() ? spots_[pointer] : Spot();
    return spot.candidate != 0 && candidates[spot.candidate - 1].is_promoted ? spot : Spot();
  }
  // Those that overlap these bytes.
  std::span<const Cell> cells_at(Spot spot, u64 size) const;

  Vec<Candidate> candidates;

 private:
  struct Copy {
    Spot to, from;
    u32 size;
  };

  void survey(NodeId id);
  void note_bytes(const Node& call, Known known);
  void refuse(NodeId pointer);
  void add_access(NodeId pointer, u64 size, Type type);
  bool add_field(Candidate& candidate, const Field& field);
  bool share_fields(Spot to, Spot from, u32 size);
  bool cut(Candidate& candidate);
  std::optional<Type> type_for(const Candidate& candidate, u32 offset, u32 size) const;

  Function& function_;
  Table<NodeId, Spot> spots_;
  Vec<Copy> copies_;
};

}  // namespace tessera::optimise
