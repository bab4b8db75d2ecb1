// A few instructions that stand for a function whose address is not known yet, or may change.
#pragma once

#include <atomic>

#include "jit/host.h"

namespace tessera::jit {

constexpr size_t kGateCodeBytes = 32;

// The part that changes, in writable memory near the code. The assembly in gate.cpp knows the order of its members.
class Gate {
 public:
  // Gives the address at which one call goes on. It may throw.
  using Asker = Address (*)(Gate& gate);

  // It starts closed. Its code goes to `code`, whose bytes the caller then loads.
  Gate(Place code, Asker ask, void* context);

  // Calls then jump to `target`. With zero the gate is closed, and they ask, with all their arguments kept.
  void open_to(Address target) { target_.store(target != 0 ? target : closed_, std::memory_order_release); }
  bool is_open() const { return target_.load(std::memory_order_acquire) != closed_; }
  Address ask() { return ask_(*this); }
  void* context() const { return context_; }

 private:
  static Address ask_for_call(Gate& gate);

  std::atomic<Address> target_;
  Gate* const self_ = this;
  const Address trampoline_;
  const Asker ask_for_call_ = ask_for_call;
  const Address has_wide_registers_;
  Address closed_;
  const Asker ask_;
  void* const context_;
};

}  // namespace tessera::jit
