// One call on its way into the graph. The members are defined by topic, in the files named here.
//
// Invariants:
//   - Every argument has its value and its place before anything is stored to the outgoing area, which all calls share.
//     From then until the Call node, nothing is made that could need a call which uses that area.
//   - The Result nodes follow their Call at once, since the next call may overwrite their registers.
//   - A tail call is decided on after the arguments are placed, and before any is stored.
#pragma once

#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"

namespace tessera {

class CallLowering {
 public:
  CallLowering(Lowering& lowering, const CallInfo& call, Type result_type, bool variadic)
      : lowering_(lowering),
        state_(lowering.calling),
        call_(call),
        convention_(convention_for(lowering, call.convention, variadic)),
        result_type_(result_type),
        result_(place_result(lowering, convention_, result_type, {}, call.result)),
        placer_(lowering, convention_) {}

  LoweredCall lower(NodeId callee, Nodes args, bool variadic, bool in_tail_position, Invoke* invoke = nullptr);

  // Once it is lowered, and is no tail call.
  CallSite& site() const { return lowering_.info.sites[site_]; }
  std::span<const Parcel> arguments() const { return placer_.parcels; }
  std::span<const Parcel> results() const { return result_.parcels; }

 private:
  // The bytes of a byval argument that go on the stack.
  struct Byval {
    NodeId from;
    u32 offset;
    u64 size;
    Access access;
  };

  UnitMask clobbers() const {
    const bool gives_address = result_address_ && convention_.returned_address != Reg::None;
    return convention_.clobbered | result_.taken | also_clobbered_ |
           (gives_address ? lowering_.target[convention_.returned_address].units : 0);
  }

  // calls.cpp. Those that are inline serve only `lower`.
  inline void note_byval(NodeId from, const ParamAttrs& attrs);
  NodeId note_role(NodeId argument, const ParamAttrs& attrs, bool must);
  inline void place_arguments(Nodes args, bool variadic, bool must);
  inline NodeId pass_global_base(NodeId callee, bool must);
  inline void store_outgoing();
  inline NodeId read_result();
  inline NodeId make_call(NodeId callee, Invoke* invoke);
  void copy(const Byval& byval, NodeId to, Access access);
  void store(const Parcel& parcel, NodeId (*address)(Lowering&, i32));

  // tail_calls.cpp
  bool keeps_saved_registers() const;
  bool fits_callers_frame() const;
  bool returns_for_caller() const;
  bool is_guaranteed() const;
  bool replaces_arguments() const;
  bool may_be_tail_call() const;
  bool is_in_place(const Parcel& parcel, size_t index) const;
  i32 shift_arguments();
  void tail_call(NodeId callee);

  // exceptions.cpp
  void append_invoke(NodeId callee, Invoke& invoke, NodeId stack_pointer);

  Lowering& lowering_;
  CallingState& state_;
  const CallInfo& call_;
  const Convention& convention_;
  Type result_type_;
  ResultPlaces result_;
  ArgumentPlacer placer_;
  Vec<Byval> byvals_{lowering_.arena};
  NodeId result_address_;
  NodeId error_cell_;      // the swifterror argument, if a register carries what it leads to
  NodeId argument_block_;  // the inalloca argument: the call is made with the stack pointer there
  UnitMask also_clobbered_ = 0;
  u32 site_ = 0;
  bool is_indirect_ = false;
};

}  // namespace tessera
