// Which accesses may touch the same bytes, from facts that are cheap to find.
//
// A pointer reaches only the object that it was derived from. So two accesses are apart if they have one base and
// disjoint offsets, or are derived from distinct objects, or if one is to an alloca whose address goes nowhere.
#pragma once

#include "optimise/shape.h"

namespace tessera::optimise {

struct Extent {
  static constexpr u64 kUnknownSize = ~u64{0};

  NodeId base;    // none for all memory but the private allocas
  NodeId object;  // what `base` is derived from; none if that is too far back to tell
  i64 offset = 0;
  u64 size = kUnknownSize;
};

Extent extent_of(const Function& function, NodeId address, u64 size);
// Of a load, a store, or one side of a copy or fill whose size is the node `size`.
Extent extent_of_access(const Function& function, const Node& access);
Extent extent_of_bytes(const Function& function, NodeId address, NodeId size);
bool is_volatile_call(const Function& function, const Node& copy_or_fill);

// The size of the alloca or the variable that a node is the address of, if that is certain.
std::optional<u64> size_of_object(const Function& function, NodeId object);

// What a node may write, and what it may read; none if it does not.
std::optional<Extent> written_by(const Function& function, const Node& node);
std::optional<Extent> read_by(const Function& function, const Node& node);

class Aliases {
 public:
  Aliases(Function& function, const Shape& shape);

  bool may_overlap(const Extent& a, const Extent& b) const;
  // Whether it is an alloca whose bytes are reached only by plain loads, stores, copies and fills of known addresses.
  bool is_private(NodeId object) const {
    return object && function_[object].op == Op::Alloca && (object.index >= escapes_.size() || !escapes_[object]);
  }
  bool has_escapes() const { return has_escapes_; }

 private:
  void find_escapes(const Shape& shape);
  bool is_identified(NodeId object) const;

  Function& function_;
  Table<NodeId, bool> escapes_;
  bool has_escapes_ = false;
};

}  // namespace tessera::optimise
