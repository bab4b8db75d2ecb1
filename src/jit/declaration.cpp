#include "jit/declaration.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "jit/image.h"

namespace tessera::jit {

Declaration::Declaration(Memory& memory, Definer define) : define_(std::move(define)) {
  memory.allocate({{{kGateCodeBytes, kStubBytes}, {}, {sizeof(Gate), alignof(Gate)}}});
  std::string code(kGateCodeBytes, 0);
  gate_ = new (pointer(memory[kData].start)) Gate({memory[kCode].start, code.data()}, first_call, this);
  memory.write_code(code, {});
}

Address Declaration::last_body() const {
  const std::lock_guard lock(mutex_);
  return bodies_.empty() ? 0 : bodies_.back().definition->address;
}

Address Declaration::first_call(Gate& gate) {
  auto& self = *static_cast<Declaration*>(gate.context());
  const std::lock_guard lock(self.defining_);
  if (const Address body = self.last_body()) return body;
  const Address stand_in = self.define_ ? self.define_() : 0;
  if (const Address body = self.last_body()) return body;
  if (stand_in == 0) std::abort();  // there is no way to return to a caller of unknown type
  return stand_in;
}

void Declaration::open_gate() {
  const auto last = std::find_if(bodies_.rbegin(), bodies_.rend(), [](const Body& body) { return body.is_ready; });
  gate_->open_to(last != bodies_.rend() ? last->definition->address : 0);
}

void Declaration::add_body(const Definition& body) {
  const std::lock_guard lock(mutex_);
  bodies_.push_back({&body, false});
}

void Declaration::set_ready(const Definition& body) {
  const std::lock_guard lock(mutex_);
  std::find_if(bodies_.rbegin(), bodies_.rend(), [&](const Body& each) { return each.definition == &body; })->is_ready =
      true;
  open_gate();
}

void Declaration::remove_body(const Definition& body) {
  const std::lock_guard lock(mutex_);
  std::erase_if(bodies_, [&](const Body& each) { return each.definition == &body; });
  open_gate();
}

size_t Declaration::body_bytes() const {
  const std::lock_guard lock(mutex_);
  return bodies_.empty() ? 0 : bodies_.back().definition->bytes;
}

}  // namespace tessera::jit
