// Stack maps, patch points and statepoints: calls that record where values are, for a runtime to read or to change.
//
// Invariants:
//   - A recorded value is a constant, a slot's address, or lies in a cell: a slot that is written just before the call.
//     Only the arguments and the result of anyregcc are recorded in registers.
//   - All such calls share the cells. So a relocated pointer is loaded as soon as its call has returned, or first thing
//     in its landing pad, wherever its gc.relocate stands.
//   - A token has no lowered value. Only gc.result and gc.relocate may use one.
#pragma once

#include <tsl/robin_map.h>

#include <functional>
#include <vector>

#include "lower/abi/calls.h"
#include "machine/stack_map.h"

namespace tessera {

class CallLowering;

class StackMaps {
 public:
  // `value` lowers a node of the source.
  StackMaps(Lowering& lowering, const Graph& source, std::function<NodeId(NodeId)> value);

  // These take nodes of the source: a call with CallNotes::record, a landing pad that gives a token, and a gc.result or
  // a gc.relocate.
  NodeId lower_call(NodeId call, Invoke* invoke);
  void enter_pad(NodeId pad);
  NodeId projection(NodeId intrinsic) const;
  // Before the frame is settled. Stack maps and patch points get a frame pointer, as from llc, if its register is free.
  void finish();

 private:
  using Location = StackMap::Location;
  struct Projection {
    NodeId node;
    NodeId base;  // these two are none for a gc.result
    NodeId derived;
    SlotId cell;  // none if the pointer cannot move
  };
  struct Cells {
    std::vector<SlotId> slots;
    size_t used = 0;
  };
  // A call, with its operands sorted out.
  struct Parts {
    const CallInfo& info;
    const CallRecord& record;
    Nodes arguments;  // of the node, but for the callee and the bundles
    Nodes state;      // the bundle "deopt"
    Nodes live;       // the bundle "gc-live"
  };

  Parts take_apart(NodeId call) const;
  u64 number(const Parts& parts, size_t index) const;
  bool is_statepoint(NodeId id) const;
  void note_projection(NodeId id, NodeId statepoint);
  void survey();

  SlotId take_cell(u32 bytes);
  void locate_in_cell(NodeId lowered);
  void add_location(NodeId id);
  void add_pointers(NodeId call, const Parts& parts);
  void add_registers(const CallLowering& call, size_t count);
  void project(NodeId token, NodeId result);

  NodeId call_target(StackMap& map, NodeId target, const CallInfo& info, Nodes arguments, Invoke* invoke);
  void attach(StackMap& map, CallSite& site);
  NodeId lower_patch_point(StackMap& map, const Parts& parts, Invoke* invoke);
  NodeId lower_statepoint(StackMap& map, NodeId call, const Parts& parts, Invoke* invoke);

  Lowering& lowering_;
  const Graph& source_;
  std::function<NodeId(NodeId)> value_;
  tsl::robin_map<u32, NodeId> pad_after_;                     // by statepoint, if the pad gives a token
  tsl::robin_map<u32, std::vector<Projection>> projections_;  // by token
  tsl::robin_map<u32, NodeId> projected_;                     // by gc.result or gc.relocate
  tsl::robin_map<u32, Cells> cells_;                          // by size
  bool has_patches_ = false;
  // Of the call at hand.
  std::vector<Location> locations_;
  tsl::robin_map<u32, Location> located_;  // by node of the source
};

}  // namespace tessera
