// How a target's code reaches globals, callees and thread-local storage. addresses.cpp decides which way a symbol
// needs.
#pragma once

#include <utility>

#include "lower/build/builder.h"

namespace tessera {

class AddressHooks {
 public:
  struct Facts {
    Op got;  // (symbol): its address, from the global offset table
    Op thread_pointer;
    std::optional<Op> absolute = {};    // (symbol): its address as a constant, for static code
    std::span<const Op> by_model = {};  // (symbol): its address, under the other code models
    // If position-independent code needs a base in a register: the floating operation, which is selected only once.
    std::optional<Op> global_base = {};
    bool reaches_pool_as_global = false;  // by `near_address`, since no instruction takes a bare Address node
  };

  explicit constexpr AddressHooks(const Facts& given) : facts(given) {}

  // Whether code can name a global that is in its own image, with no help from the global offset table.
  virtual bool can_address(const Module& /*module*/, const Global& /*global*/) const { return true; }
  // Such a global's address from its Address node, and that of any other.
  virtual NodeId near_address(Lowering& lowering, NodeId symbol) const;
  virtual NodeId far_address(Lowering& lowering, SymbolId symbol) const;

  // The first operand of a call, if it is not the Address node; else none.
  virtual NodeId special_callee(Lowering& /*lowering*/, SymbolId /*symbol*/, bool /*is_near*/) const { return {}; }
  // With a `global_base`: its register and its value, if this callee expects it. The callee's operand is then its
  // symbol.
  virtual std::pair<Reg, NodeId> callee_base(Lowering& /*lowering*/, NodeId /*callee*/) const {
    return {Reg::None, {}};
  }

  // `symbol` is a bare Address node.
  virtual NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const = 0;
  virtual NodeId thread_pointer(Lowering& lowering) const;
  // The word at an offset from the thread pointer, or from the register that a module flag names.
  virtual NodeId load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const;

  const Facts facts;

 protected:
  ~AddressHooks() = default;
};

}  // namespace tessera
