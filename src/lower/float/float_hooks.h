// For a target with a unit that computes in a wider format than the operands have. Each hook gets a node that no rule
// selects, before any shared way down, and gives none to leave it to those.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

class FloatHooks {
 public:
  // The features of a function whose float and double results may keep more precision until they are stored.
  virtual Features widening_features() const = 0;

  // Scalars only.
  virtual NodeId from_integer(Lowering& lowering, const Node& node) const = 0;  // SiToFp and UiToFp
  virtual NodeId to_integer(Lowering& lowering, const Node& node) const = 0;    // FpToSi and FpToUi
  virtual NodeId resize(Lowering& lowering, const Node& node) const = 0;        // FpExt and FpTrunc
  virtual NodeId compute(Lowering& lowering, const Node& node) const = 0;  // arithmetic, Sqrt, Rint and comparisons
  // An operation of rules/families/strict.tess, on any type.
  virtual NodeId compute_strictly(Lowering& lowering, const Node& node) const = 0;

 protected:
  ~FloatHooks() = default;
};

}  // namespace tessera
