// A function with an address of its own, whose body comes later and may change while other threads call it.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "jit/gate.h"
#include "jit/memory.h"

namespace tessera::jit {

struct Definition;

class Declaration {
 public:
  // Runs when the function is called with no body. Unless it adds one, it gives where that one call goes.
  using Definer = std::function<Address()>;

  // The gate takes `memory`. `define` may be empty. Throws Error.
  Declaration(Memory& memory, Definer define);

  // Calls go to the last body that is ready. Until one is, they wait for any definer, and then go to the last of all.
  void add_body(const Definition& body);
  void set_ready(const Definition& body);
  void remove_body(const Definition& body);
  size_t body_bytes() const;

 private:
  struct Body {
    const Definition* definition;
    bool is_ready;
  };

  static Address first_call(Gate& gate);
  Address last_body() const;
  void open_gate();

  const Definer define_;
  Gate* gate_ = nullptr;
  std::recursive_mutex defining_;  // the body's constructors may call it
  mutable std::mutex mutex_;       // a definer may wait for another thread to add the body
  std::vector<Body> bodies_;
};

}  // namespace tessera::jit
